"""Checking a map against what is on the ground."""

from typing import Literal

from segment.base.accepted import (
    Nodata,
    PathLike,
)
from segment.base.options import RunOptions
from segment.base.parsing import parse_field, parse_options, parse_path, refusal
from segment.base.workers import thread_map
from segment.compare.assessment import Assessment
from segment.runs.result import Result, map_to_assess


def assess(
    labels: Result | PathLike,
    reference: PathLike,
    *,
    field: str | None = None,
    match: Literal["name", "overlap"] | None = None,
    nodata: Nodata | None = None,
    threads: int | None = RunOptions.threads,
) -> Assessment:
    """Measure the accuracy of a map against a reference.

    Parameters
    ----------
    labels : Result or path
        The result of a run, a STEM_labels.tif file, or a batch's mosaic.
    reference : path
        A raster, polygons or points, in any CRS, or a CSV of points.
    field : str
        The column that holds the class of each polygon or point. By default it is worked out.
    match : {"name", "overlap"}
        How the map's classes are matched to the reference's. By default, a class that you named is matched by name.
    nodata : float or "none"
        The value of a reference raster that is unlabelled, instead of its own.
    threads : int
        How many threads to use. By default, one for each core.

    Returns
    -------
    Assessment
        With the `confusion` matrix, the `overall_accuracy`, and the other measures.

    Raises
    ------
    InputError
        If either cannot be read, they do not overlap, or the reference's classes cannot be found.

    Examples
    --------
    >>> result = segment.run("sample_scenes/olinda_landsat7.tif", output="outputs/assessed", labels_only=True)
    >>> segment.assess(result, reference=result.outputs["labels"]).overall_accuracy
    1.0
    """
    from segment.compare import accuracy

    options = parse_options({"nodata": nodata, "threads": threads})
    if match not in (None, "name", "overlap"):
        raise refusal("match", match, "is not known", "Pick from name, overlap")
    field = parse_field(field)
    drawn = map_to_assess(labels) if isinstance(labels, Result) else parse_path("labels", labels)
    with thread_map(options.run.cores) as map:
        return accuracy.assess(
            drawn, parse_path("reference", reference), field, map, match=match, nodata=options.read.nodata
        )
