"""Turning a model into the user's own: asking, teaching and splitting."""

from collections.abc import Sequence
from functools import partial

from segment.base.accepted import (
    CreationOptions,
    KRange,
    Layers,
    MaskLike,
    Nodata,
    PathLike,
    Resolution,
    SceneLike,
    SizeLike,
)
from segment.base.limits import MAX_QUESTIONS
from segment.base.methods import AlgorithmName, IndexName
from segment.base.options import PARTS, QUESTIONS, FinishOptions, FitOptions, ReadOptions, RunOptions
from segment.base.parsing import parse_field, parse_paths, parse_point_count
from segment.base.workers import Progress
from segment.model.edits import find_class
from segment.model.model import Model
from segment.runs.editing import map_by_edited
from segment.runs.points import PointsResult
from segment.runs.request import request_with_model
from segment.runs.result import DoneResult
from segment.runs.start import start_edit


def ask(
    model: Model | PathLike,
    scene: SceneLike,
    *,
    n: int = QUESTIONS,
    answers: PathLike | Sequence[PathLike] = (),
    field: str | None = None,
    nodata: Nodata | None = None,
    mask: MaskLike | None = None,
    keep_clouds: bool | None = None,
    resolution: Resolution | None = None,
    stack: bool | None = ReadOptions.stack,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    layer: Layers = ReadOptions.layer,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> PointsResult:
    """Choose the places of a scene whose class is most worth knowing, to fill in and give to `teach`.

    Parameters
    ----------
    model : Model or path
        A model of the scene, or its file.
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        It must have the model's bands.
    n : int
        How many places to choose.
    answers : path or list of paths
        All the answers so far, as for `teach`. The new places are then where those leave the most doubt.
    field : str
        The column that holds the class of each answer. By default it is worked out.
    mask : path, shapely geometry or array
        Ask only inside these polygons, or where this raster or array is not 0.
    nodata, keep_clouds, resolution, stack, band_names, sensor, layer, mosaic, crs
        What counts as data, as for `apply`.
    output : path
        The folder to write STEM_questions.csv to. Without it nothing is written.
    overwrite : bool
        Replace questions that are there. Any that were filled in are set aside.
    threads, progress
        How to work, as for `run`.

    Returns
    -------
    PointsResult
        With the `points`, the most telling first, and the paths of any `outputs`.

    Raises
    ------
    InputError
        If the model, the scene, the answers or an option cannot be used.

    Examples
    --------
    >>> model = segment.run("sample_scenes/olinda_landsat7.tif").model
    >>> questions = segment.ask(model, "sample_scenes/olinda_landsat7.tif", n=12, output="outputs/asked")
    >>> len(questions.points), questions.points[0].id
    (12, 1)
    """
    request = request_with_model(scene, locals(), model)
    count = parse_point_count(n, MAX_QUESTIONS)
    paths = parse_paths("answers", answers or ())

    from segment.runs.teaching import ask_questions

    return start_edit(partial(ask_questions, count, paths, parse_field(field)), scene, request, progress)


def teach(
    model: Model | PathLike,
    scene: SceneLike,
    points: PathLike | Sequence[PathLike],
    *,
    field: str | None = None,
    nodata: Nodata | None = None,
    mask: MaskLike | None = None,
    keep_clouds: bool | None = None,
    resolution: Resolution | None = None,
    stack: bool | None = ReadOptions.stack,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    layer: Layers = ReadOptions.layer,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    sieve: SizeLike = FinishOptions.sieve,
    objects: SizeLike | None = FinishOptions.objects,
    confidence: bool = FinishOptions.confidence,
    polygons: bool = FinishOptions.polygons,
    cog: bool = FinishOptions.cog,
    co: CreationOptions = FinishOptions.co,
    labels_only: bool = FinishOptions.labels_only,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> DoneResult:
    """Make a model and a map in your own classes, from places that you have named.

    Parameters
    ----------
    model : Model or path
        A model of the scene, or its file, which is never rewritten.
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        It must have the model's bands.
    points : path or list of paths
        All the answers: filled-in questions, tables of points, vector files of points or polygons, or label rasters.
    field : str
        The column that holds the class of each. By default it is worked out.
    nodata, mask, keep_clouds, resolution, stack, band_names, sensor, layer, mosaic, crs
        What counts as data, as for `apply`.
    sieve, objects, confidence, polygons, cog, co, labels_only
        What to make of the labels, as for `run`.
    output, overwrite, threads, progress
        Where and how to work, as for `run`.

    Returns
    -------
    Result
        As from `run`. Its model's `lesson` has the cross-validated accuracy, the thin classes and the contradictions.

    Raises
    ------
    InputError
        If the model, the scene, the answers or an option cannot be used, or the answers name only one class.

    Examples
    --------
    >>> scene = "sample_scenes/sentinel2_l1c_bands"
    >>> result = segment.teach(segment.run(scene).model, scene, "sample_scenes/sentinel2_answers.csv")
    >>> result.classes[0].name, result.model.lesson.thin
    ('Bare fields', ['Beach'])
    """
    request = request_with_model(scene, locals(), model)
    paths = parse_paths("points", points, at_least_one=True)

    from segment.runs.teaching import teach_model

    edit = partial(teach_model, paths, parse_field(field))
    return start_edit(partial(map_by_edited, edit), scene, request, progress)


def split(
    model: Model | PathLike,
    scene: SceneLike,
    class_: int | str,
    *,
    k: KRange = PARTS,
    index: IndexName | None = None,
    algorithm: AlgorithmName | None = None,
    seed: int = FitOptions.seed,
    nodata: Nodata | None = None,
    mask: MaskLike | None = None,
    keep_clouds: bool | None = None,
    resolution: Resolution | None = None,
    stack: bool | None = ReadOptions.stack,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    layer: Layers = ReadOptions.layer,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    sieve: SizeLike = FinishOptions.sieve,
    objects: SizeLike | None = FinishOptions.objects,
    confidence: bool = FinishOptions.confidence,
    polygons: bool = FinishOptions.polygons,
    cog: bool = FinishOptions.cog,
    co: CreationOptions = FinishOptions.co,
    labels_only: bool = FinishOptions.labels_only,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> DoneResult:
    """Divide one class by a search on its own pixels, and map the scene. No pixel of another class changes.

    Parameters
    ----------
    model : Model or path
        The model, or its file, which is never rewritten.
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        It must have the model's bands.
    class_ : int or str
        The value or the name of the class. Its darkest part keeps that value, and the others come after all classes.
    k : int, str, pair of int, or range
        Exactly this many parts, or a range to search.
    index, algorithm, seed
        How to search, as for `run`. By default the index and the algorithm are the model's.
    nodata, mask, keep_clouds, resolution, stack, band_names, sensor, layer, mosaic, crs
        What counts as data, as for `apply`.
    sieve, objects, confidence, polygons, cog, co, labels_only
        What to make of the labels, as for `run`.
    output, overwrite, threads, progress
        Where and how to work, as for `run`.

    Returns
    -------
    Result
        As from `run`, with the new model.

    Raises
    ------
    InputError
        If the model, the scene or an option cannot be used, or the class has too few distinct pixels.

    Examples
    --------
    >>> model = segment.run("sample_scenes/olinda_landsat7.tif").model
    >>> model.k, segment.split(model, "sample_scenes/olinda_landsat7.tif", 2, k=3).k
    (3, 5)
    """
    keywords = dict(locals())
    search = {name: keywords.pop(name) for name in ("k", "index", "algorithm", "seed")}
    request = request_with_model(scene, keywords, model)
    model = request.given_model
    value = find_class(model.classes, class_).value

    from segment.runs.splitting import split_model, split_options

    edit = partial(split_model, value, split_options(model, search))
    return start_edit(partial(map_by_edited, edit), scene, request, progress)
