"""Label one open scene, and write its files into a stage."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from segment.base.limits import MAX_POLYGONS
from segment.base.settings import Settings
from segment.base.window import Window
from segment.base.workers import Workers
from segment.errors import InputError
from segment.export import wording
from segment.label.areas import Census
from segment.label.labeller import Labelling
from segment.label.preview import Preview
from segment.label.summary import ClassSummary
from segment.model.model import Model
from segment.raster import writing
from segment.raster.attributes import write_attribute_table
from segment.raster.footprints import Footprint
from segment.runs.result import NO_CONFIDENCE, POOR_FIT
from segment.scenes.scene import Scene, empty_scene_error
from segment.scenes.walk import regroup

if TYPE_CHECKING:
    from segment.export.report import View

Pieces = Iterable[tuple[Window, np.ndarray]]
_SIEVE_WINDOW = 1024


class Drawing:
    """The labels of a scene, and what is counted while they are written."""

    def __init__(self, reader: Scene, model: Model, settings: Settings, effort: Workers, thumbnail: int = 280) -> None:
        scene = reader.info
        self.scene, self.model, self.settings, self.effort = scene, model, settings, effort
        self.preview = None if settings.labels_only else Preview(scene.extent, model, scene.scales, scene.offsets)
        self._labelling = Labelling(reader, model, settings.confidence, self.preview, thumbnail)
        self._census = Census(scene.grid, model.k)
        self._patches = 0

    def blocks(self, stage: Path) -> Iterator[tuple[Window, np.ndarray]]:
        """The finished labels, with confidence as a second layer if asked, a block of the output at a time."""
        pieces: Pieces = self._labelling.pieces(self.effort.map, self.effort.threads, self.effort.progress)
        if self.settings.sieve > 1:
            pieces = self._sieved(pieces, stage / "unsieved.tif")
        for window, layers in regroup(pieces, self.scene.extent, writing.BLOCK):
            self._count(window, layers[0])
            yield window, layers
        if not self._census.pixels.any():
            raise empty_scene_error(self.scene, self._labelling.cloudy > 0)

    def write_labels(self, paths: dict[str, Path]) -> None:
        """Write the labels, and their confidence if asked."""
        grid, palette = self.scene.grid, self.model.palette
        with ExitStack() as stack:
            writers = [
                stack.enter_context(writing.create(paths[kind], grid, self.settings, self.effort.threads, *style))
                for kind, style in (("labels", (0, palette)), ("confidence", (NO_CONFIDENCE, None)))
                if kind in paths
            ]
            for window, layers in self.blocks(paths["labels"].parent):
                for write, layer in zip(writers, layers, strict=True):
                    write(window, layer)
        write_attribute_table(paths["labels"], self.model.classes, self._census.pixels[1:].tolist())

    def write_derived(self, paths: dict[str, Path]) -> None:
        """Write the overlay and the polygons, if asked, from the finished labels."""
        grid, palette = self.scene.grid, self.model.palette
        if self.preview:
            from segment.export.overlay import write_overlay

            write_overlay(paths["overlay"], self.preview, palette, grid)
        if self.settings.polygons:
            from segment.export.geopackage import write_polygons

            self.effort.progress("Tracing polygons", 0, 1)
            write_polygons(paths["polygons"], paths["labels"], self.model.classes, grid)

    def _sieved(self, pieces: Pieces, path: Path) -> Pieces:
        from segment.label.sieve import sieved

        extent = self.scene.extent
        windows = list(extent.cut(_SIEVE_WINDOW, _SIEVE_WINDOW))
        with writing.spilled(
            path, regroup(pieces, extent, writing.BLOCK), extent, 1 + self.settings.confidence
        ) as read:

            def sieve(window: Window) -> tuple[Window, np.ndarray]:
                layers = sieved(lambda held: read(1, held), window, extent, self.settings.sieve)[None]
                if self.settings.confidence:  # A pixel that changed class does not belong to it by its spectrum.
                    layers = np.stack([layers[0], read(2, window) * (layers[0] == read(1, window))])
                return window, layers

            for done, piece in enumerate(self.effort.map(sieve, windows), 1):
                self.effort.progress("Sieving", done, len(windows))
                yield piece

    def _count(self, window: Window, labels: np.ndarray) -> None:
        self._census.add(window, labels)
        if self.preview:
            self.preview.add_labels(window, labels)
        if self.settings.polygons:
            from segment.label.sieve import count_patches

            self._patches += count_patches(labels)
            if self._patches > MAX_POLYGONS:
                raise InputError(
                    f"{self.scene.name} has more than {MAX_POLYGONS:,} patches, the limit for --polygons. "
                    f"Remove the small ones with --sieve {max(4 * self.settings.sieve, 50)} or more."
                )

    def classes(self) -> list[ClassSummary]:
        return [
            ClassSummary(
                entry.value,
                entry.name,
                entry.color,
                int(self._census.pixels[entry.value]),
                self._census.hectares(entry.value),
                *self._labelling.spectrum(entry.value),
            )
            for entry in self.model.classes
        ]

    def summary(self, notes: Iterable[str] = ()) -> dict[str, Any]:
        """What a `Result` needs, as plain values: a worker returns it, and the progress file keeps it."""
        labelling, labelled = self._labelling, int(self._census.pixels.sum())
        notes, far = [*self.scene.notes, *notes], labelling.far_share()
        if labelling.cloudy:
            share = labelling.cloudy / (labelling.cloudy + labelled)
            notes.append(
                f"Cloud and shadow, {share:.1%} of the data, are masked by the QA layer (--keep-clouds keeps them)."
            )
        if labelling.partial:
            notes.append(f"{labelling.partial:,} pixels have values in some bands only, and are left out.")
        if blank := self.scene.grid.window.size - labelled:
            notes.append(f"{labelled:,} pixels are labelled; {blank:,} are nodata or masked.")
        if far > POOR_FIT:
            notes.append(f"The model fits {self.scene.name} badly: {far:.0%} of its pixels are far from every class.")
        return {
            "classes": [vars(entry) for entry in self.classes()],
            "notes": notes,
            # Without counts, so that a batch can say once what holds for many tiles.
            "decisions": [
                *self.scene.notes,
                *["Cloud and shadow are masked by the QA layer."] * (labelling.cloudy > 0),
            ],
            "far_share": far,
            "footprint": Footprint.of(self.scene.grid),
        }

    def view(self, caption: str) -> "View":
        from segment.export.report import View

        assert self.preview is not None
        models = [self.model, *map(self.model.with_k, wording.runners_up(self.model))]
        return View(caption, self.preview, {model.chosen: self._labelling.thumbnail(model) for model in models})
