"""A random sample of one class, from all of a scene, however rare the class is."""

from dataclasses import replace

import numpy as np

from segment.base.scrambling import place_keys
from segment.base.workers import Workers
from segment.features.chain import FeatureChain
from segment.label.labeller import LabelBlock, Labeller
from segment.label.passes import label_scene
from segment.label.statistics import LeftOut
from segment.model.model import Model
from segment.scenes.census import Census
from segment.scenes.sample import Pool, Sample
from segment.scenes.sampling import patches_at
from segment.scenes.scene import Scene, SceneInfo


def sample_of_class(
    scene: Scene, model: Model, value: int, size: int, seed: int, workers: Workers
) -> tuple[Sample | None, Census]:
    """Up to `size` pixels of a class with their features, and the census that the pass took."""
    sampler = _ClassSampler(scene.info, model, value, Pool(size), seed)
    left_out = LeftOut()
    for _ in label_scene(scene, Labeller(model, scene.info), [sampler, left_out], workers):
        pass
    return sampler.pool.drain(), left_out.census


class _ClassSampler:
    """Keeps the pixels of a class with the least keys. A key depends only on the seed and the place."""

    def __init__(self, info: SceneInfo, model: Model, value: int, pool: Pool, seed: int) -> None:
        self._info = info
        self._chain = FeatureChain.of(model.recipe, info)
        self._value = value
        self._seed = seed
        self.pool = pool

    def measure(self, block: LabelBlock) -> Sample | None:
        rows, columns = np.nonzero(block.labels == self._value)
        rows += block.window.top
        columns += block.window.left
        keys = place_keys(self._seed, rows, columns)
        chosen = np.flatnonzero(keys <= self.pool.ceiling)
        chosen = chosen[np.argsort(keys[chosen])[: self.pool.size]]
        if not chosen.size:
            return None
        places = np.stack([np.zeros_like(chosen), rows[chosen], columns[chosen]])
        sample = patches_at(self._info, block.source.pixels, block.source.held, places, keys[chosen])
        return replace(sample, features=self._chain.at(block.source, rows[chosen], columns[chosen]))

    def add(self, sample: Sample | None) -> None:
        if sample:
            self.pool.add(sample)
