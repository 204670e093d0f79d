"""The features of a sample's pixels, exactly as labelling will see them, however wide the recipe looks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.features.chain import FeatureChain
from segment.model.recipe import Recipe
from segment.scenes.halo import HaloWindow
from segment.scenes.sample import Sample
from segment.scenes.sampling import patches_at, sampled_blocks
from segment.scenes.scene import Scene
from segment.scenes.walk import visit, walk
from segment.scenes.windows import plan_windows

_FEW_BLOCKS = 0.5  # of a scene's. For a sample from more, it is quicker to go through all of it.


def with_features(scene: Scene, sample: Sample, recipe: Recipe, map: Map) -> Sample:
    """The sample with its features.

    A sample from a few blocks loses the pixels near their sides, so that no other block need be read for a halo.
    """
    info = scene.info
    side = sampled_blocks(info.band_count).side
    _, rows, columns = sample.places
    corners = np.unique(sample.places[1:] // side * side, axis=1).T.tolist()
    blocks = [Window(top, top + side, left, left + side).clip(info.extent) for top, left in corners]
    is_sparse = sum(block.size for block in blocks) < _FEW_BLOCKS * info.extent.size
    inner_windows = [_inner(block, info.extent, recipe.halo) for block in blocks]
    if is_sparse:
        is_inner = np.any([window.holds(rows, columns) for window in inner_windows], axis=0)
        sample = sample.take(np.flatnonzero(is_inner))
        _, rows, columns = sample.places

    chain = FeatureChain.of(recipe, info)
    features = np.zeros((recipe.feature_count, len(sample)), np.float32)

    def measure(source: HaloWindow) -> None:
        members = np.flatnonzero(source.window.holds(rows, columns))
        features[:, members] = chain.at(source, rows[members], columns[members])

    done: Iterator[None]
    is_striped = info.block_shape[1] > 2 * side  # Then a block cannot be decoded without its whole row.
    if is_sparse and not is_striped:
        done = visit(scene, inner_windows, recipe.halo, measure, map)
    else:
        done = walk(scene, plan_windows(info, threads=2, halo=recipe.halo), recipe.halo, measure, map)
    for _ in done:
        pass
    return replace(sample, features=features)


def sample_at(scene: Scene, rows: np.ndarray, columns: np.ndarray, recipe: Recipe, map: Map) -> Sample | None:
    """Those of some pixels that are valid, in their order and with their features. Each one's key is its number."""
    info = scene.info
    chain = FeatureChain.of(recipe, info)
    halo = max(recipe.halo, 1)

    def pick(source: HaloWindow) -> Sample | None:
        members = np.flatnonzero(source.window.holds(rows, columns))
        members = members[source.valid[rows[members] - source.window.top, columns[members] - source.window.left]]
        if not members.size:
            return None
        places = np.stack([np.zeros_like(members), rows[members], columns[members]])
        sample = patches_at(info, source.pixels, source.held, places, keys=members)
        return replace(sample, features=chain.at(source, rows[members], columns[members]))

    windows = plan_windows(info, threads=2, halo=halo)
    boxes = [Window.holding(rows[held], columns[held]) for held in _members_by_window(windows, rows, columns)]
    if len(boxes) < _FEW_BLOCKS * len(windows):
        found = visit(scene, boxes, halo, pick, map)
    else:
        found = walk(scene, windows, halo, pick, map)
    parts = [part for part in found if part]
    if not parts:
        return None
    sample = Sample.joined(parts)
    return sample.take(np.argsort(sample.keys))


def _members_by_window(windows: list[Window], rows: np.ndarray, columns: np.ndarray) -> Iterator[np.ndarray]:
    for window in windows:
        members = np.flatnonzero(window.holds(rows, columns))
        if members.size:
            yield members


def _inner(block: Window, extent: Window, halo: int) -> Window:
    """The part of a block whose halo lies in the block, or beyond the scene."""
    inner = block.grow(-halo)
    sides = [own if own == limit else moved for own, moved, limit in zip(block, inner, extent, strict=True)]
    return Window(*sides)
