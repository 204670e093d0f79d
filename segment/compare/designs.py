"""Work out how a reference was chosen, and so which ground each of its observations stands for."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.base.urls import is_remote
from segment.compare.assessment import Design
from segment.compare.crosstab import NO_CLASS
from segment.compare.maps import MapAreas, ReadableMap, labels_at
from segment.compare.point_records import PointRecord, records_in
from segment.compare.references import Observations, ReferencePoints
from segment.raster.grid import Grid
from segment.raster.places import map_crs, regridded, stored_grid

_QUESTIONS = "_questions"  # in the name of their file
_FOLDERS_UP = 3  # A file that was set aside lies two folders below its record's.
_FEW_POINTS = 10
_SAME_AREA = 1e-6  # as a share


class Kind(NamedTuple):
    """What some observations have in common."""

    stratum: int
    value: int  # of the map, or `NO_CLASS` off it
    name: str  # of the reference class


@dataclass(frozen=True, kw_only=True)
class Weighting:
    """The observations of a reference by stratum, and the ground that they stand for."""

    design: Design
    counts: Mapping[Kind, float] = field(default_factory=dict)  # none, if nothing can be estimated
    sizes: Mapping[int, float] = field(default_factory=dict)  # by stratum
    unsampled: float = 0  # the area of the map for which no observation stands
    from_other_map: bool = False
    notes: Sequence[str] = ()


class _Draw(NamedTuple):
    """The points that we chose on one map, in one file or several."""

    grid: Grid
    strata: dict[tuple[int, int], int]  # by column and row
    sizes: dict[int, float] | None  # None for questions


def of_census(observations: Observations, areas: MapAreas, pixel_size: float) -> Weighting:
    """Weigh a reference that covers the map, whose observations each have this area."""
    counts = {Kind(value, value, name): count for (name, value), count in observations.items()}
    sizes: dict[int, float] = defaultdict(float)
    for kind, count in counts.items():
        sizes[kind.stratum] += count * pixel_size
    unsampled = _shortfall(areas.total, sum(sizes.values()))
    note = "The reference covers the map, so it is a census, and its figures have no sampling error."
    return Weighting(design="census", counts=counts, sizes=sizes, unsampled=unsampled, notes=[note])


def of_patches(covered: float) -> Weighting:
    """Say that nothing can be estimated from polygons or a raster that cover this share of the map."""
    note = (
        f"The reference is no probability sample, and covers {covered:.1%} of the map. Its figures describe only that "
        "part, and give no adjusted areas or intervals. For those, draw points with `segment.check_points`."
    )
    return Weighting(design="patches", notes=[note])


def of_points(points: ReferencePoints, drawn: ReadableMap, areas: MapAreas, paths: Sequence[str]) -> Weighting:
    """Weigh points. `paths` are those of their file and of the map, near which we may have a record of them."""
    pixels = np.column_stack([points.columns, points.rows])
    draw, strata = _best_draw(_draws_near(paths), pixels, drawn.grid, areas)
    if draw and draw.sizes:
        return _of_our_sample(points, strata, draw, drawn, areas)

    design: Design = "unknown"
    note = (
        "Nothing shows that these points are a probability sample. The weighted figures hold only if they were drawn "
        "at random over this whole map, or within each of its classes, as `segment.check_points` does."
    )
    if draw or _QUESTIONS in Path(paths[0]).stem:
        design = "questions"
        note = (
            "These points are questions from `segment.ask`, which are no probability sample, so the figures are not "
            "fit to publish. Draw points for that with `segment.check_points`."
        )
    values = points.values.tolist()
    counts = Counter(map(Kind, values, values, points.names))
    unsampled = sum(areas.sizes[value] for value in sorted(areas.sizes.keys() - values))
    notes = [note, *_notes_on_strata(counts, areas.sizes)]
    return Weighting(design=design, counts=counts, sizes=areas.sizes, unsampled=unsampled, notes=notes)


def _of_our_sample(
    points: ReferencePoints, strata: Sequence[int], draw: _Draw, drawn: ReadableMap, areas: MapAreas
) -> Weighting:
    """Weigh points by the classes of the map that they were drawn from, which may not be this one."""
    assert draw.sizes is not None
    kinds = map(Kind, strata, points.values.tolist(), points.names)
    answered = Counter(kind for kind in kinds if kind.stratum != NO_CLASS)
    notes = _notes_on_strata(answered, draw.sizes)
    if others := len(strata) - answered.total():
        notes.append(f"{others:,} points were added to the sample or moved, and are left out of the weighted figures.")

    columns, rows = regridded(np.array(list(draw.strata)) + 0.5, draw.grid, drawn.grid).T
    values_now = labels_at(drawn, rows, columns)
    values_then = np.array(list(draw.strata.values()))
    from_other_map = draw.sizes != areas.sizes or not np.array_equal(values_now, values_then)
    if from_other_map:
        notes.append("The points were drawn from another map. They are weighted by that map's classes.")
    if (values_now == NO_CLASS).any():
        notes.append("That map covered ground that this one lacks. The figures take this one to lie within it.")

    counts: dict[Kind, float] = dict(answered)
    points_in = _by_stratum(answered)
    unsampled = _shortfall(areas.total, sum(draw.sizes.values()))
    for stratum, size in draw.sizes.items():
        on_map = values_now[values_then == stratum] != NO_CLASS
        if not on_map.any():
            continue
        if not points_in[stratum]:
            unsampled += size * float(on_map.mean())
        elif not on_map.all():  # Those off this map count as if as many of them had been filled in.
            counts[Kind(stratum, NO_CLASS, "")] = points_in[stratum] * float((~on_map).sum() / on_map.sum())
    return Weighting(
        design="stratified",
        counts=counts,
        sizes=draw.sizes,
        unsampled=min(unsampled, areas.total),
        from_other_map=from_other_map,
        notes=notes,
    )


def _shortfall(whole: float, part: float) -> float:
    if math.isclose(whole, part, rel_tol=_SAME_AREA):
        return 0
    return max(whole - part, 0)


def _by_stratum(counts: Mapping[Kind, int]) -> Counter[int]:
    points: Counter[int] = Counter()
    for kind, count in counts.items():
        points[kind.stratum] += count
    return points


def _notes_on_strata(counts: Mapping[Kind, int], sizes: Iterable[int]) -> list[str]:
    points = _by_stratum(counts)
    notes = []
    if empty := [str(stratum) for stratum in sizes if not points[stratum]]:
        notes.append(f"These classes of the sampled map have no point with a class: {listing(empty)}.")
    if thin := [str(stratum) for stratum in sizes if 0 < points[stratum] < _FEW_POINTS]:
        notes.append(
            f"These classes of the sampled map have under {_FEW_POINTS} points, which makes the intervals unreliable: "
            f"{listing(thin)}."
        )
    return notes


def _draws_near(paths: Iterable[str]) -> list[_Draw]:
    """The points that we wrote near some files. Samples of one map are pooled, which is as good as one larger."""
    folders: list[Path] = []
    for path in paths:
        if not is_remote(path):
            folders.extend(Path(path).absolute().parents[:_FOLDERS_UP])
    draws: dict[str, _Draw] = {}
    for record in records_in(folders):
        sizes = record.strata.sizes if record.strata else None
        key = repr((record.transform, record.crs, sizes))
        draw = draws.setdefault(key, _Draw(stored_grid(record.transform, record.crs), {}, sizes))
        draw.strata.update(_strata_by_pixel(record))
    return list(draws.values())


def _strata_by_pixel(record: PointRecord) -> dict[tuple[int, int], int]:
    pixels = zip(record.columns, record.rows, strict=True)
    if record.strata is None:
        return dict.fromkeys(pixels, 1)
    return dict(zip(pixels, record.strata.values, strict=True))


def _best_draw(
    draws: Iterable[_Draw], pixels: np.ndarray, grid: Grid, areas: MapAreas
) -> tuple[_Draw | None, list[int]]:
    """The draw that over half of some places are from, if any, and the stratum of each place or `NO_CLASS`."""
    best: tuple[_Draw | None, list[int]] = (None, [])
    most = len(pixels) // 2
    for draw in sorted(draws, key=lambda draw: draw.sizes != areas.sizes):  # One of this very map wins a tie.
        if len(draw.strata) <= most or bool(draw.grid.crs) != bool(map_crs(grid)):
            continue
        own_pixels = np.floor(regridded(pixels, grid, draw.grid)).tolist()
        strata = [draw.strata.get((column, row), NO_CLASS) for column, row in own_pixels]
        found = len(strata) - strata.count(NO_CLASS)
        if found > most:
            best = (draw, strata)
            most = found
    return best
