"""The finished rasters of a comparison, and all that is gathered while they are made."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segment.base.options import Options
from segment.base.workers import Workers
from segment.changes.comparison import Comparison
from segment.changes.finding import ChangedPixels, Found, find_changes
from segment.changes.kinds import UNCHANGED, Kinds, fit_kinds
from segment.changes.legend import SharedLegend
from segment.changes.pair import AFTER, BEFORE
from segment.changes.tallies import Transition, Transitions
from segment.fit.sample_size import sample_size
from segment.label.areas import ClassAreas
from segment.label.patch_limit import PatchLimit
from segment.label.pieces import MapBlock, Piece, regroup
from segment.label.preview import Preview
from segment.label.sizes import LeastSizes
from segment.label.summary import ClassSummary
from segment.model.legend import Legend
from segment.raster.writing import BLOCK

LABEL_RASTERS = ("change", "before", "after")


@dataclass(frozen=True, kw_only=True)
class ChangeSummary:
    """What a comparison amounts to, in plain values that the progress file keeps."""

    kinds: tuple[ClassSummary, ...]  # unchanged ground first
    transitions: tuple[Transition, ...]
    shift: tuple[int, int]
    notes: tuple[str, ...]


class ChangeMap:
    """The change between two dates. Making it goes through the pair; then go through `blocks` once, to finish it."""

    def __init__(
        self, comparison: Comparison, legend: SharedLegend, options: Options, scratch: Path, workers: Workers
    ) -> None:
        self.info = legend.pair.info
        self.model = legend.model
        self.previews = []  # of each date
        if not options.finish.labels_only:
            self.previews = [Preview(legend.date(date).info, self.model) for date in (BEFORE, AFTER)]
        self._comparison = comparison
        self._legend = legend
        self._has_confidence = options.finish.confidence
        self._sieve = LeastSizes.of(options.finish, self.info).sieve
        self._patches = PatchLimit(self.info.name, self._sieve) if options.finish.polygons else None
        self._scratch = scratch
        self._workers = workers

        # What each window showed waits on disk, so that the dates are decoded only once.
        self._waiting = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115  (`close` closes it.)
        self._window_count = 0
        self.kinds = self._find(options)
        self.areas = ClassAreas(self.info.grid, len(self.kinds.legend))
        self._transitions = Transitions(self.info.grid, self.model.k)

    def _find(self, options: Options) -> Kinds:
        features = self._comparison.detector.feature_count
        changed = ChangedPixels(sample_size(options.fit, features).capacity, options.fit.seed, features)
        for found in find_changes(self._comparison, self._legend, self._has_confidence, self.previews, self._workers):
            changed.add(found)
            found.save(self._waiting)
            self._window_count += 1
        changed.trim()
        return fit_kinds(changed, self.model, options.fit, self._workers)

    def close(self) -> None:
        self._waiting.close()

    @property
    def legends(self) -> dict[str, Legend]:
        """The classes of each raster that has some."""
        return {"change": self.kinds.legend, "before": self.model.classes, "after": self.model.classes}

    def blocks(self) -> Iterator[MapBlock]:
        """Yield the finished rasters, a block of their files at a time."""
        extent = self.info.extent
        self._waiting.seek(0)
        pieces = self._workers.map(self._with_kinds, (Found.load(self._waiting) for _ in range(self._window_count)))
        if self._sieve > 1:
            from segment.label.sieving import sieve_pieces

            pieces = sieve_pieces(
                pieces, extent, self._sieve, self._has_confidence, self._scratch, self._workers, len(LABEL_RASTERS)
            )

        total = len(list(extent.cut(BLOCK, BLOCK)))
        reference = self._legend.reference
        for done, (window, planes) in enumerate(regroup(pieces, extent, BLOCK), 1):
            change, *labels = planes[: len(LABEL_RASTERS)]
            np.copyto(labels[1 - reference], labels[reference], where=change == UNCHANGED)
            self.areas.add(Piece(window, planes))
            self._transitions.add(window, *labels)
            if self._patches:
                self._patches.add(change)
            if self.previews:
                self.previews[AFTER].add_labels(Piece(window, planes))
            self._workers.progress("Writing", done, total)
            yield MapBlock(window, dict(zip((*LABEL_RASTERS, "confidence"), planes, strict=False)))

    def _with_kinds(self, found: Found) -> Piece:
        change = (found.planes[0] > 0).astype(np.uint8) * np.uint8(UNCHANGED)
        change.ravel()[found.places] = self.kinds.of(found.differences)
        return Piece(found.window, np.concatenate([change[np.newaxis], found.planes]))

    def summary(self) -> ChangeSummary:
        last = np.flatnonzero(self.areas.pixels)[-1]  # A sieve may have left nothing of the rarest kinds.
        kinds = tuple(
            ClassSummary.of(entry, int(self.areas.pixels[entry.value]), self.areas.hectares(entry.value), None, None)
            for entry in self.kinds.legend[:last]
        )
        notes = [*self._comparison.notes(), *self._legend.notes]
        compared = int(self.areas.pixels.sum())
        if left_out := self.info.grid.window.size - compared:
            notes.append(
                f"{compared:,} pixels are compared; {left_out:,} are cloudy, missing or masked on either date."
            )
        return ChangeSummary(
            kinds=kinds,
            transitions=tuple(self._transitions.table()),
            shift=self._comparison.pair.shift,
            notes=tuple(notes),
        )
