"""Passes over a scene that start again if what they see overturns a guess about what is data."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from segment.base.bands import BandSet
from segment.base.options import FinishOptions, FitOptions, ReadOptions
from segment.base.workers import Workers
from segment.fit.sample_size import sample_size
from segment.inputs.source import AnySource
from segment.model.model import Model
from segment.model.recipe import Recipe
from segment.raster.footprints import Footprint
from segment.runs.strip_files import StoredStrip, load_strips
from segment.scenes.census import Census, Validity
from segment.scenes.opening import open_scene
from segment.scenes.sample import Sample
from segment.scenes.sampling import Drawn, sample_scene
from segment.scenes.scene import Scene
from segment.scenes.strips import Surrounded

if TYPE_CHECKING:
    from segment.label.scene_map import SceneMap
    from segment.runs.parts import Parts

_MOST_CORRECTIONS = 4  # One is usual. Dropping a band can change what is fill, and that which bands are empty.


class SampledScene(NamedTuple):
    drawn: Drawn
    validity: Validity  # that it was drawn by
    footprint: Footprint | None


class Resampling(NamedTuple):
    """How to draw a second sample, of everything, while labelling."""

    share: float  # of the pixels
    size: int
    seed: int

    @classmethod
    def like(cls, sample: Sample, seed: int) -> Resampling:
        """As dense as a first sample was taken to be."""
        return cls(share=float(sample.keys.max()), size=len(sample), seed=seed)


class SceneReader(ExitStack):
    """A source, opened by the latest decisions on what is data. Use it as a context manager."""

    def __init__(
        self,
        source: AnySource,
        options: ReadOptions,
        workers: Workers,
        validity: Validity | None = None,
        wanted: BandSet | None = None,
        opened: Scene | None = None,  # by just these decisions, if that has been done already
        parts: Parts | None = None,
    ) -> None:
        super().__init__()
        self._source = source
        self._options = options
        self._workers = workers
        self._parts = parts
        self.corrections = 0
        self._wanted = wanted
        if opened:
            self.scene = opened
        else:
            self.reopen(validity, wanted)

    def reopen(self, validity: Validity | None, wanted: BandSet | None) -> None:
        """Open the scene again by these decisions, and with the bands of a model if they are `wanted`."""
        self.close()
        self._wanted = wanted
        self.scene = self.enter_context(open_scene(self._source, self._options, wanted, self._workers, validity))

    def corrected_by(self, census: Census) -> bool:
        """Open the scene again if a pass's census shows that it was read wrongly, and tell whether it was."""
        correction = self.scene.info.validity.correction(census)
        if correction is None or self.corrections == _MOST_CORRECTIONS:
            return False
        self.corrections += 1
        self.reopen(correction, self._wanted)
        return True

    def sample(self, options: FitOptions, *, ceiling: float = math.inf, tile: int = 0) -> SampledScene:
        while True:
            size = sample_size(options, self.scene.info.band_count)
            drawn = sample_scene(self.scene, size, options.seed, self._workers, ceiling=ceiling, tile=tile)
            if not self.corrected_by(drawn.census):
                return SampledScene(drawn, self.scene.info.validity, Footprint.of(self.scene.info.grid))

    def measure(self, bands: BandSet, sample: Sample, recipe: Recipe) -> Sample:
        """The sample with its features by a recipe for these bands, read from the scene again."""
        from segment.features.places import with_features

        self.narrow_to(bands)
        self._workers.progress("Measuring context", 0, 1)
        return with_features(self.scene, sample, recipe, self._workers.map)

    def narrow_to(self, bands: BandSet) -> None:
        """Read only the bands that a fit kept, as `apply` will."""
        if bands.bands != self.scene.info.band_set.bands:
            self.reopen(self.scene.info.validity, bands)

    def label_once(
        self,
        model: Model,
        options: FinishOptions,
        take_labels: Callable[[SceneMap], None],
        *,
        resampling: Resampling | None = None,
        tile: int = 0,
        thumbnail_side: int | None = None,
        strips: Sequence[StoredStrip] = (),
    ) -> tuple[SceneMap, Sample | None]:
        """Have `take_labels` go through the scene's map. Return that, and a sample of all of it if one is asked for."""
        from segment.label.resampling import WholeSample
        from segment.label.scene_map import THUMBNAIL_SIDE, SceneMap

        if self._workers.kept:
            self._workers.kept.in_whole_pass = True
        whole_sample = None
        if resampling:
            whole_sample = WholeSample(self.scene.info, *resampling, tile=tile)
        side = thumbnail_side or THUMBNAIL_SIDE
        scene = Surrounded(self.scene, load_strips(strips, self.scene.info))
        in_parts = partial(self._parts.outcomes, resampling) if self._parts else None
        scene_map = SceneMap(
            scene, model, options, self._workers, thumbnail_side=side, whole_sample=whole_sample, in_parts=in_parts
        )
        take_labels(scene_map)
        if whole_sample is None:
            return scene_map, None
        return scene_map, whole_sample.pool.drain()

    def label(self, label_once: Callable[[], tuple[SceneMap, Sample | None]]) -> tuple[SceneMap, Sample | None]:
        """Repeat a call of `label_once` until its census agrees with how the scene was read."""
        while True:
            scene_map, sample = label_once()
            if not self.corrected_by(scene_map.census):
                scene_map.check_not_empty()
                return scene_map, sample
