"""Assess a map against a reference raster, polygons or points."""

from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np

from segment.base.urls import redact
from segment.base.workers import Map
from segment.compare import designs, measures
from segment.compare.assessment import Assessment
from segment.compare.class_names import numbers_first
from segment.compare.crosstab import NO_CLASS, check_class_count, values_at
from segment.compare.designs import Weighting
from segment.compare.maps import MapAreas, MapInMemory, measure_map, open_map
from segment.compare.matching import Matching, match_classes
from segment.compare.references import Observations, ReferenceCounts, count_reference
from segment.compare.statement import statement, taught_sentence, unsampled_sentence
from segment.compare.weighted import weighted_figures
from segment.errors import InputError
from segment.raster.access import Handles, environment
from segment.raster.attributes import without_numbered
from segment.raster.grid import Grid
from segment.raster.places import to_pixels

_CENSUS_SHARE = 0.95  # of the map; a wall-to-wall reference may still have gaps


def assess(
    drawn: str | MapInMemory,
    reference: str,
    field: str | None,
    map: Map,
    *,
    match: str | None = None,
    nodata: float | str | None = None,
    taught: np.ndarray | None = None,
) -> Assessment:
    """Compare a map, or the label raster at a path, with a reference in any CRS.

    `field` names the column of classes in a vector reference, and `nodata` is what a raster leaves unlabelled.
    `match` is "name" or "overlap" to match all classes in that way. `taught` is the (places, 2) x and y, in the map's
    coordinates, of the answers that taught it.
    """
    with environment(), closing(Handles()) as handles:
        labels, names = open_map(drawn, handles)
        names = without_numbered(names)
        counts = count_reference(labels, reference, field, nodata, handles, map)
        labelled = _on_labelled_pixels(counts.observations)
        if not labelled:
            raise InputError(_why_apart(redact(reference), labels.grid))
        classes, values, table = _table(labelled)
        matching = match_classes(table, classes, values, names, match)

        areas = measure_map(labels, map)
        pixels = sum(areas.pixels.values())
        point_count = len(counts.points.names)
        if point_count == labelled.total():
            paths = [path for path in (reference, drawn) if isinstance(path, str)]
            weighting = designs.of_points(counts.points, labels, areas, paths)
        elif point_count or labelled.total() < _CENSUS_SHARE * pixels:
            weighting = designs.of_patches(min(labelled.total() / pixels, 1))
        elif areas.weigh:
            hectares = count_reference(labels, reference, field, nodata, handles, map, areas.weigh).observations
            weighting = designs.of_census(_on_labelled_pixels(hectares), areas, pixel_size=1)
        else:
            weighting = designs.of_census(labelled, areas, pixel_size=areas.total / pixels)
        taught_count = count_taught(taught, counts, labels.grid)

    result = _assessment(table, classes, matching, names, weighting, areas, taught_count)
    unsampled = weighting.unsampled / areas.total
    return replace(
        result,
        statement=statement(result, weighting, unsampled, counts.blank),
        notes=_notes(counts, result, unsampled),
    )


def count_taught(taught: np.ndarray | None, reference: ReferenceCounts, grid: Grid) -> int:
    """How many of the pixels at some (places, 2), in the coordinates of a map's grid, a reference has a class for."""
    if taught is None or not len(taught):
        return 0
    pixels = np.unique(np.floor(to_pixels(np.asarray(taught, float), None, grid)), axis=0)
    columns, rows = pixels[grid.window.holds(pixels[:, 1], pixels[:, 0])].T
    points = reference.points
    point_codes = np.floor(points.rows) * grid.width + np.floor(points.columns)
    at_points = np.isin(rows * grid.width + columns, point_codes)
    in_areas = ~np.isnan(values_at(reference.read_areas, grid.window, rows, columns))
    return int(np.count_nonzero(at_points | in_areas))


def _why_apart(reference: str, grid: Grid) -> str:
    if not grid.crs:
        return (
            f"The map has no CRS, so {reference} cannot be placed on it. "
            "Assign the map its CRS, or give a reference that overlaps it in its own coordinates."
        )
    return f"{reference} has no class on any labelled pixel of the map. Check that they overlap."


def _on_labelled_pixels(observations: Observations) -> Observations:
    labelled: Observations = Counter()
    for (name, value), count in observations.items():
        if value != NO_CLASS:
            labelled[name, value] = count
    return labelled


def _table(observations: Observations) -> tuple[list[str], list[int], np.ndarray]:
    """The reference's classes, the map's values, and the counts with those as rows and columns."""
    classes = sorted({name for name, _ in observations}, key=numbers_first)
    values = sorted({value for _, value in observations})
    check_class_count(max(len(classes), len(values)))
    # In floats, because products of pixel counts would overflow integers.
    table = np.zeros((len(classes), len(values)))
    for row, name in enumerate(classes):
        table[row] = [observations[name, value] for value in values]
    return classes, values, table


def _assessment(
    table: np.ndarray,
    reference_classes: list[str],
    matching: Matching,
    names: dict[int, str],
    weighting: Weighting,
    areas: MapAreas,
    taught: int,
) -> Assessment:
    """Take every measure of a table with a row for each reference class, and a column for each matched value."""
    classes = list(dict.fromkeys([*reference_classes, *matching.classes.values()]))
    confusion = np.zeros((len(classes), len(classes)))
    for counts, name in zip(table.T, matching.classes.values(), strict=True):
        confusion[: len(counts), classes.index(name)] += counts
    # A value that no observation lies on has no match, but may have a name.
    weighted = weighted_figures(weighting, classes, names | matching.classes, areas)

    return Assessment(
        classes=classes,
        confusion=confusion.astype(np.int64).tolist(),
        overall_accuracy=measures.overall_accuracy(confusion),
        producers_accuracy=measures.producers_accuracy(confusion),
        users_accuracy=measures.users_accuracy(confusion),
        kappa=measures.kappa(confusion),
        ari=measures.adjusted_rand(table),
        nmi=measures.normalised_mutual_information(table),
        minkowski=measures.minkowski(table),
        matching=matching.classes,
        matched_by=matching.ways,
        observations=int(table.sum()),
        design=weighting.design,
        weighted_accuracy=weighted.accuracy.value,
        weighted_margin=weighted.accuracy.margin,
        areas=weighted.areas,
        taught=taught,
        statement="",
        notes=[*matching.notes, *weighting.notes, *weighted.notes],
    )


def _notes(counts: ReferenceCounts, result: Assessment, unsampled: float) -> list[str]:
    """An assessment's own notes, after those on its reference and before those on what weakens it."""
    notes = list(counts.notes)
    if left_out := counts.observations.total() - result.observations:
        notes.append(f"{left_out:,} reference observations lie on nodata in the map, and are left out.")
    notes += result.notes
    if unsampled:
        notes.append(unsampled_sentence(unsampled))
    if result.taught:
        notes.append(f"{taught_sentence(result.taught)} For a fair check, draw points with `segment.check_points`.")
    return notes
