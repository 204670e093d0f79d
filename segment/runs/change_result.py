"""What a comparison of two dates gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segment.changes.change_map import ChangeSummary
    from segment.changes.tallies import Transition
    from segment.compare.maps import MapInMemory
    from segment.label.summary import ClassSummary
    from segment.model.model import Model
    from segment.runs.rasters import Raster, Rasters


@dataclass(frozen=True, eq=False, kw_only=True)
class ChangeResult:
    """What changed between two dates.

    Attributes
    ----------
    name : str
        What the names of its files begin with.
    change : array or DataArray
        0 for nodata, 1 for unchanged ground, and from 2 the kinds of change.
    before, after : array or DataArray
        Each date's labels. They differ only where there is change.
    confidence : array, DataArray or None
        How clearly each pixel is changed or unchanged, if that was asked for.
    kinds : tuple of ClassSummary
        The values of `change`, with their names and areas.
    transitions : tuple of Transition
        The ground that went from each class to each, in pixels and hectares.
    changed_pixels : int
    changed_ha : float or None
        None without a CRS.
    shift : (int, int)
        The rows and columns by which the later date lay further on, and was moved back.
    model : Model
        The legend of both dates.
    outputs : dict of str
        The path of each file that was written, by its kind.
    notes : tuple of str
        What the run decided.
    reused : bool
        Whether the files were there already, from the same input and settings.
    """

    name: str
    kinds: tuple[ClassSummary, ...]
    transitions: tuple[Transition, ...]
    shift: tuple[int, int]
    model: Model
    outputs: dict[str, str]
    notes: tuple[str, ...]
    reused: bool
    _rasters: Rasters = field(repr=False)

    @classmethod
    def of(
        cls,
        name: str,
        model: Model,
        summary: ChangeSummary,
        rasters: Rasters,
        outputs: Mapping[str, Path],
        reused: bool,
    ) -> ChangeResult:
        """The result of a comparison that is finished."""
        return cls(
            name=name,
            kinds=summary.kinds,
            transitions=summary.transitions,
            shift=summary.shift,
            model=model,
            outputs={kind: str(path) for kind, path in outputs.items()},
            notes=summary.notes,
            reused=reused,
            _rasters=rasters,
        )

    @cached_property
    def change(self) -> Raster:
        return self._rasters.get("change")

    @cached_property
    def before(self) -> Raster:
        return self._rasters.get("before")

    @cached_property
    def after(self) -> Raster:
        return self._rasters.get("after")

    @cached_property
    def confidence(self) -> Raster | None:
        return self._rasters.get("confidence") if "confidence" in self._rasters.kinds else None

    @property
    def changed_pixels(self) -> int:
        return sum(kind.pixels for kind in self.kinds[1:])

    @property
    def changed_ha(self) -> float | None:
        if self.kinds[0].area_ha is None:
            return None
        return round(sum((kind.area_ha or 0 for kind in self.kinds[1:]), 0.0), 10)

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        return {
            "status": "done",
            "changed_pixels": self.changed_pixels,
            "changed_ha": self.changed_ha,
            "kinds": [_facts(kind, "value", "name", "color", "pixels", "area_ha") for kind in self.kinds],
            "classes": [_facts(entry, "value", "name", "color", "suggested") for entry in self.model.classes],
            "transitions": [
                {"from": step.from_, **_facts(step, "to", "pixels", "area_ha")} for step in self.transitions
            ],
            "shift": list(self.shift),
            "outputs": self.outputs,
            "notes": list(self.notes),
            "error": None,
        }


def change_to_assess(result: ChangeResult) -> str | MapInMemory:
    """A result's change raster, in a form that `compare` takes."""
    return result._rasters.to_assess("change", names={})


def _facts(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}
