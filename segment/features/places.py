"""The features of a sample's pixels, exactly as labelling will see them, however wide the recipe looks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.features.chain import FeatureChain
from segment.model.recipe import Recipe
from segment.scenes.halo import HaloWindow, read_with_halo
from segment.scenes.sample import Sample
from segment.scenes.sampling import sampled_blocks
from segment.scenes.scene import Scene
from segment.scenes.walk import walk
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
        for chunk in chain.chunks(source.window):
            members = np.flatnonzero(chunk.holds(rows, columns))
            if members.size:
                features[:, members] = chain(source, chunk)[:, rows[members] - chunk.top, columns[members] - chunk.left]

    done: Iterator[None]
    is_striped = info.block_shape[1] > 2 * side  # Then a block cannot be decoded without its whole row.
    if is_sparse and not is_striped:
        done = map(lambda window: measure(read_with_halo(scene, window, recipe.halo)), inner_windows)
    else:
        done = walk(scene, plan_windows(info, threads=2, halo=recipe.halo), recipe.halo, measure, map)
    for _ in done:
        pass
    return replace(sample, features=features)


def _inner(block: Window, extent: Window, halo: int) -> Window:
    """The part of a block whose halo lies in the block, or beyond the scene."""
    inner = block.grow(-halo)
    sides = [own if own == limit else moved for own, moved, limit in zip(block, inner, extent, strict=True)]
    return Window(*sides)
