"""Checking a map against what is on the ground."""

from typing import Literal

from segment.base.accepted import Nodata, PathLike
from segment.base.options import CHECK_POINTS, FitOptions, RunOptions
from segment.base.parsing import parse_field, parse_options, parse_path, parse_point_count, refusal
from segment.base.workers import Progress
from segment.compare.assessment import Assessment
from segment.runs.change_result import ChangeResult
from segment.runs.points import PointsResult
from segment.runs.result import Result
from segment.runs.workforce import open_workers


def check_points(
    labels: Result | ChangeResult | PathLike,
    *,
    n: int = CHECK_POINTS,
    seed: int = FitOptions.seed,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> PointsResult:
    """Draw a stratified random sample of a map, to fill in and give to `assess`.

    Rare classes get more than their share of the points, and nothing in the files shows a point's mapped class.

    Parameters
    ----------
    labels : Result, ChangeResult or path
        The result of a run, a STEM_labels.tif file, or a batch's mosaic.
    n : int
        How many points to draw.
    seed : int
        The same seed gives the same points on the same map.
    output : path
        The folder to write STEM_check_points.csv to. Without it nothing is written.
    overwrite : bool
        Replace the files. One that has been filled in is set aside.
    threads, progress
        How to work, as for `run`.

    Returns
    -------
    PointsResult
        With the `points`, and the paths of any `outputs`.

    Raises
    ------
    InputError
        If the map cannot be read, `n` is too small for its classes, or a file is in the way.

    Examples
    --------
    >>> result = segment.run("sample_scenes/olinda_landsat7.tif")
    >>> sample = segment.check_points(result, n=150, output="outputs/checked")
    >>> len(sample.points), sample.points[0].id
    (150, 1)
    """
    from segment.runs.checking import CheckedMap, draw_check_points

    options = parse_options({"seed": seed, "output": output, "overwrite": overwrite, "threads": threads})
    count = parse_point_count(n)
    with open_workers(options.run, progress) as workers:
        counting = workers.reporting("Counting")
        return draw_check_points(CheckedMap.of(labels), count, options.fit.seed, options.run, counting)


def assess(
    labels: Result | ChangeResult | PathLike,
    reference: PathLike,
    *,
    field: str | None = None,
    match: Literal["name", "overlap"] | None = None,
    nodata: Nodata | None = None,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> Assessment:
    """Measure the accuracy of a map against a reference.

    Parameters
    ----------
    labels : Result, ChangeResult or path
        The result of a run, a STEM_labels.tif file, or a batch's mosaic.
    reference : path
        A raster, polygons or points, in any CRS, or a CSV of points.
    field : str
        The column that holds the class of each polygon or point. By default it is worked out.
    match : {"name", "overlap"}
        How the map's classes are matched to the reference's. By default, a class that you named is matched by name.
    nodata : float or "none"
        The value of a reference raster that is unlabelled, instead of its own.
    output : path
        The folder to write a paragraph and a table for a report to. Without it nothing is written.
    overwrite : bool
        Write those even where others lie, which are set aside.
    threads, progress
        How to work, as for `run`.

    Returns
    -------
    Assessment
        With the `confusion` matrix, the `overall_accuracy`, the adjusted `areas`, and a `statement` for a report.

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
    from segment.runs.checking import CheckedMap, write_assessment

    options = parse_options({"nodata": nodata, "output": output, "overwrite": overwrite, "threads": threads})
    if match not in (None, "name", "overlap"):
        raise refusal("match", match, "is not known", "Pick from name, overlap")
    field = parse_field(field)
    checked = CheckedMap.of(labels)
    model = checked.model()
    with open_workers(options.run, progress) as workers:
        assessment = accuracy.assess(
            checked.labels,
            parse_path("reference", reference),
            field,
            workers.reporting("Assessing"),
            match=match,
            nodata=options.read.nodata,
            taught=model.lesson.places if model and model.lesson else None,
        )
    return write_assessment(assessment, checked.stem, options.run)
