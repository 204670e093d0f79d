"""The finished labels of a whole scene, and all that is gathered while they are made."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segment.base.options import FinishOptions
from segment.base.window import Window, round_up
from segment.base.workers import Workers
from segment.label.areas import ClassAreas
from segment.label.labeller import Labeller
from segment.label.passes import Consumer, Outcome, label_scene, outcomes
from segment.label.patch_limit import PatchLimit
from segment.label.pieces import MapBlock, Piece, regroup
from segment.label.preview import Preview
from segment.label.reduction import Reduction
from segment.label.resampling import WholeSample
from segment.label.sizes import LeastSizes
from segment.label.statistics import ClassSpectra, LeftOut
from segment.label.summary import ClassSummary, SceneSummary, misfit, poor_fit_note
from segment.label.thumbnail import FeatureThumbnail
from segment.model.model import Model
from segment.raster.footprints import Footprint
from segment.raster.writing import BLOCK
from segment.scenes.census import Census
from segment.scenes.scene import Scene, empty_scene_error
from segment.scenes.windows import window_shape

if TYPE_CHECKING:
    from segment.objects.cutting import SceneObjects

THUMBNAIL_SIDE = 560


class SceneMap:
    """A scene's map by a model. Go through `blocks` once; the other members then describe the whole of it."""

    def __init__(
        self,
        scene: Scene,
        model: Model,
        options: FinishOptions,
        workers: Workers,
        *,
        thumbnail_side: int = THUMBNAIL_SIDE,
        whole_sample: WholeSample | None = None,
        in_parts: "Callable[[SceneMap], Iterator[Outcome]] | None" = None,
    ) -> None:
        """`in_parts` gives the outcomes of all the map's parts. Objects need the pixels, and do without it."""
        self._in_parts = in_parts
        self.info = scene.info
        self.model = model
        self.options = options
        self.workers = workers
        self.preview = None if options.labels_only else Preview(scene.info, model)
        self.areas = ClassAreas(scene.info.grid, model.k)
        reduction = Reduction(scene.info.extent, thumbnail_side)
        self.thumbnail = FeatureThumbnail(reduction, model.recipe.feature_count)

        self._sizes = LeastSizes.of(options, scene.info)
        self.objects = self._scene_objects()

        self._scene = scene
        probe = whole_sample.probe if whole_sample else None
        confidence = options.confidence or bool(self.objects and options.polygons)
        self._labeller = Labeller(model, scene.info, confidence=confidence, reduction=reduction, probe=probe)
        self._spectra = ClassSpectra(scene.info, model)
        self._left_out = LeftOut()
        self._whole_sample = whole_sample
        self._patches = PatchLimit(scene.info.name, self._sizes.sieve)

    def blocks(self, scratch: Path) -> Iterator[MapBlock]:
        """Yield the finished map, a block of its files at a time. A sieve and objects need a `scratch` folder."""
        if self.objects:
            blocks = self._object_blocks(self.objects, scratch)
        else:
            blocks = self._pixel_blocks(scratch)
        for block in blocks:
            piece = Piece(block.window, block.rasters["labels"][np.newaxis])
            self.areas.add(piece)
            if self.preview:
                self.preview.add_labels(piece)
            yield block

    def parts(self, side: int) -> list[Window]:
        """Squares that tile the scene, each of whole windows if those are no larger."""
        height, width = window_shape(self.info)
        return list(self.info.extent.cut(round_up(side, min(height, side)), round_up(side, min(width, side))))

    def outcomes(self, part: Window | None = None) -> Iterator[Outcome]:
        """Label all of the scene or one of its `parts`, but gather nothing yet."""
        return outcomes(self._scene, self._labeller, self._consumers(), self.workers, part)

    def _consumers(self) -> list[Consumer[Any]]:
        consumers: list[Consumer[Any]] = [self._spectra, self._left_out, self.thumbnail]
        if self._whole_sample:
            consumers.append(self._whole_sample)
        if self.preview:
            consumers.append(self.preview)
        return consumers

    def _pixel_blocks(self, scratch: Path) -> Iterator[MapBlock]:
        extent = self.info.extent
        found = self._in_parts(self) if self._in_parts else None
        pieces = label_scene(self._scene, self._labeller, self._consumers(), self.workers, found)
        if self._sizes.sieve > 1:
            from segment.label.sieving import sieve_pieces

            pieces = sieve_pieces(pieces, extent, self._sizes.sieve, self.options.confidence, scratch, self.workers)

        for block in regroup(pieces, extent, BLOCK):
            if self.options.polygons:
                self._patches.add(block.labels)
            yield MapBlock(block.window, dict(zip(("labels", "confidence"), block.planes, strict=False)))

    def _object_blocks(self, objects: "SceneObjects", scratch: Path) -> Iterator[MapBlock]:
        from segment.label.objects import ObjectFeed, object_blocks

        with objects.scratch_files(scratch):
            for _ in label_scene(self._scene, self._labeller, [*self._consumers(), ObjectFeed(objects)], self.workers):
                pass
            yield from object_blocks(objects, self.info.extent, self.options.confidence, self.workers)

    def _scene_objects(self) -> "SceneObjects | None":
        if not self._sizes.objects:
            return None
        from segment.objects.cutting import SceneObjects  # It imports scikit-image.

        # A patch is made of whole objects, so none is then under the sieve's size.
        size = max(self._sizes.objects, self._sizes.sieve)
        return SceneObjects(self.info, self.model, size, keep_table=self.options.polygons)

    @property
    def census(self) -> Census:
        return self._left_out.census

    def check_not_empty(self) -> None:
        if not self.areas.pixels.any():
            raise empty_scene_error(self.info, self._left_out.cloudy > 0, self.census)

    def summary(self, fit_notes: Iterable[str] = (), may_drift: bool = False) -> SceneSummary:
        drift = self.thumbnail.drift(self.model) if may_drift else 0.0
        far_share = self.thumbnail.far_share(self.model)
        decisions = [*self.info.notes, *self._notes_on_fill()]
        notes = [*decisions, *fit_notes, *self._notes_on_pixels(), *self._notes_on_objects()]
        if cause := misfit(far_share, drift):
            notes.append(poor_fit_note(self.info.name, cause))
        if self._left_out.cloudy:
            decisions.append("Cloud and shadow are masked by the QA layer.")
        return SceneSummary(
            classes=tuple(self._class_summaries()),
            notes=tuple(notes),
            decisions=tuple(decisions),
            far_share=far_share,
            drift=drift,
            footprint=Footprint.of(self.info.grid),
        )

    def _class_summaries(self) -> Iterator[ClassSummary]:
        for entry in self.model.classes:
            pixels = int(self.areas.pixels[entry.value])
            mean, spread = self._spectra.spectrum(entry.value)
            yield ClassSummary.of(entry, pixels, self.areas.hectares(entry.value), mean, spread)

    def _notes_on_fill(self) -> Iterator[str]:
        for value in self.info.validity.found_fills(self.census):
            yield f"An undeclared fill or collar of {value:g} is treated as nodata (`nodata='none'` keeps it)."

    def _notes_on_objects(self) -> Iterator[str]:
        if self.objects:
            yield f"Objects: {self.objects.count:,}, with a least size of {self.objects.size:,} pixels."

    def _notes_on_pixels(self) -> Iterator[str]:
        labelled = int(self.areas.pixels.sum())
        unlabelled = self.info.grid.window.size - labelled
        cloudy = self._left_out.cloudy
        if cloudy:
            share = cloudy / (cloudy + labelled)
            yield (
                f"Cloud and shadow, {share:.1%} of the data, are masked by the QA layer "
                "(`keep_clouds=True` keeps them)."
            )
        if unseen := self._left_out.unseen:
            hectares = sum(self.areas.hectares(entry.value) or 0 for entry in self.model.classes) * unseen / labelled
            amount = f"{hectares:,.1f} ha" if hectares else f"{unseen:,} pixels"
            yield f"{unseen / (unseen + labelled):.1%} of the boundary, or {amount}, has no clear imagery."
        if self._left_out.partial:
            yield f"{self._left_out.partial:,} pixels have values in some bands only, and are left out."
        if unlabelled:
            yield f"{labelled:,} pixels are labelled; {unlabelled:,} are nodata or masked."
