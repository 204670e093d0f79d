"""Making maps: of one scene, with a saved model, and of a batch."""

from collections.abc import Callable, Iterator, Sequence

from segment.base.accepted import (
    Bands,
    CreationOptions,
    KRange,
    Layers,
    MaskLike,
    Nodata,
    PathLike,
    Paths,
    Resolution,
    SampleCount,
    SceneLike,
    SizeLike,
)
from segment.base.methods import AlgorithmName, IndexName, StepName
from segment.base.options import FinishOptions, FitOptions, ReadOptions, RunOptions
from segment.base.workers import Progress
from segment.model.model import Model
from segment.runs.request import make_request, request_with_model
from segment.runs.result import BatchResult, DoneResult, Result
from segment.runs.start import sources_of, start_batch, start_scene


def run(
    scene: SceneLike,
    *,
    bands: Bands | None = ReadOptions.bands,
    nodata: Nodata | None = ReadOptions.nodata,
    mask: MaskLike | None = None,
    keep_clouds: bool = ReadOptions.keep_clouds,
    resolution: Resolution | None = ReadOptions.resolution,
    stack: bool | None = ReadOptions.stack,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    layer: Layers = ReadOptions.layer,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    index: IndexName = FitOptions.index,
    algorithm: AlgorithmName = FitOptions.algorithm,
    k: KRange = FitOptions.k,
    sample: SampleCount | None = FitOptions.sample,
    seed: int = FitOptions.seed,
    paper: bool = FitOptions.paper,
    without: StepName | Sequence[StepName] = FitOptions.without,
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
    per_scene: bool = FitOptions.per_scene,
    scheduler: str | None = RunOptions.scheduler,
    progress: Progress | None = None,
) -> DoneResult:
    """Fit a model on one scene, and label it.

    Parameters
    ----------
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        An array is (band, row, column), and may be masked.
    bands : int, str or list of them
        Numbers from 1, ranges, names or roles, such as "1-4" or ["red", "nir"]. By default, all that are useful.
    nodata : float or "none"
        The fill value, instead of the scene's own.
    mask : path, shapely geometry or array
        Map only inside these polygons, or where this raster or array is not 0. A geometry is in the scene's CRS.
    keep_clouds : bool
        Do not mask a product's cloud and shadow.
    resolution : float
        The pixel size in the units of the CRS. By default, that of the finest band.
    stack : bool
        Whether several files are the bands or the dates of one scene. By default this is worked out.
    band_names : str or list of str
        What each band is, in order, for a scene that does not say, such as "blue,green,red,nir" or "B02,B03,B04".
    sensor : str
        The sensor, for a scene that does not say, such as "sentinel-2" or "landsat-8".
    layer : path, str, list of them, or dict of them to weights
        Also cluster on a raster from any grid, or on an index such as "ndvi". "dem.tif:2" doubles its weight.
    mosaic : bool
        Map all the scenes as one area, with the median where they overlap.
    crs : str or int
        The CRS of a mosaic. By default, the commonest.
    index : {"sym", "ps", "i", "fvq", "xb", "hcvi"}
        The validity index that chooses K.
    algorithm : {"gak", "gaps", "fuzzy", "average", "auto"}
        How to cluster. "auto" tries each, and lets the index choose.
    k : int, str, pair of int, or range
        Exactly this many classes, or a range to search, such as "2-8" or (2, 8), which include both ends.
    sample : int or "all"
        How many pixels to fit on. By default it depends on the algorithm.
    seed : int
        The same seed gives the same map.
    paper : bool
        Follow the published procedure: raw values, and the published settings.
    without : str or list of str
        Steps of the default method to skip.
    sieve : int or str
        Dissolve patches smaller than this: a number of pixels, or an area such as "0.5ha" or "20m2".
    objects : int or str
        Cut the scene into objects of at least this size, in pixels or as an area, and give each one class.
    confidence : bool
        Also give how clearly each pixel belongs to its class.
    polygons : bool
        Also write a GeoPackage of the patches or, with `objects`, of the objects and their measures.
    cog : bool
        Write Cloud Optimized GeoTIFFs.
    co : dict, or list of "NAME=VALUE"
        GDAL creation options.
    labels_only : bool
        Write only the labels and the model.
    output : path
        The folder to write to. Without it nothing is written, and the labels are held in memory.
    overwrite : bool
        Do the work again, and replace the files.
    threads : int
        How many threads to use. By default, one for each core.
    per_scene, scheduler
        These are for `run_batch`, and change nothing for one scene.
    progress : function of (activity, done, total)
        Called as the work goes on.

    Returns
    -------
    Result
        With the `labels`, the `classes` and their areas, the `model`, and the paths of any `outputs`.

    Raises
    ------
    InputError
        If the scene or an option cannot be used. The message is one line, with the remedy.

    Examples
    --------
    >>> result = segment.run("sample_scenes/olinda_landsat7.tif", index="sym", k="2-8")
    >>> result.k, result.labels.shape
    (3, (352, 349))
    """
    request = make_request(scene, locals())
    return start_scene(sources_of(scene, request), request, progress)


def apply(
    model: Model | PathLike,
    scene: SceneLike,
    *,
    k: int | None = None,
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
    scheduler: str | None = RunOptions.scheduler,
    progress: Progress | None = None,
) -> DoneResult:
    """Label one scene with a model that is fitted already.

    Parameters
    ----------
    model : Model or path
        The model, or its file, which is never rewritten.
    scene : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        It must have the model's bands, which are matched by role, then by name, then by position.
    k : int
        Use this K of the model's sweep, with its own unedited legend.
    nodata, keep_clouds, resolution
        As for `run`, but by default those of the fit. `resolution="native"` is that of the finest band.
    mask, stack, band_names, sensor, layer, mosaic, crs
        As for `run`. The fit's mask is not repeated.
    sieve, objects, confidence, polygons, cog, co, labels_only
        What to make of the labels, as for `run`.
    output, overwrite, threads, scheduler, progress
        Where and how to work, as for `run`.

    Returns
    -------
    Result
        As from `run`. Its `poor_fit` says whether the scene is unlike the one that the model was fitted on.

    Raises
    ------
    InputError
        If the model, the scene or an option cannot be used, or the scene lacks the model's bands.

    Examples
    --------
    >>> model = segment.run("sample_scenes/olinda_landsat7.tif").model
    >>> segment.apply(model, "sample_scenes/olinda_landsat7.tif", k=5, sieve=10).k
    5
    """
    request = request_with_model(scene, locals(), model)
    return start_scene(sources_of(scene, request), request, progress)


def run_batch(
    tiles: Paths,
    output: PathLike,
    *,
    model: Model | PathLike | None = None,
    per_scene: bool = FitOptions.per_scene,
    scheduler: str | None = RunOptions.scheduler,
    on_tile: Callable[[Result], object] | None = None,
    bands: Bands | None = ReadOptions.bands,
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
    index: IndexName = FitOptions.index,
    algorithm: AlgorithmName = FitOptions.algorithm,
    k: KRange | None = None,
    sample: SampleCount | None = FitOptions.sample,
    seed: int = FitOptions.seed,
    paper: bool = FitOptions.paper,
    without: StepName | Sequence[StepName] = FitOptions.without,
    sieve: SizeLike = FinishOptions.sieve,
    objects: SizeLike | None = FinishOptions.objects,
    confidence: bool = FinishOptions.confidence,
    polygons: bool = FinishOptions.polygons,
    cog: bool = FinishOptions.cog,
    co: CreationOptions = FinishOptions.co,
    labels_only: bool = FinishOptions.labels_only,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> BatchResult:
    """Label many tiles with one model, so that a class means the same in all. The same call resumes after a stop.

    Parameters
    ----------
    tiles : path or list of paths
        Rasters, URLs, products, folders, globs, or a text list of them.
    output : path
        The folder to write to.
    model : Model or path
        The model to label with. By default one is fitted on a sample of all the tiles.
    per_scene : bool
        Fit each tile alone instead.
    scheduler : "local" or address
        Run on a Dask cluster. With "local", call this under ``if __name__ == "__main__":``.
    on_tile : function of Result
        Called for each tile in turn, whether it is done, skipped or failed.
    bands, nodata, mask, keep_clouds, resolution, stack, band_names, sensor, layer, mosaic, crs
        What counts as data, as for `run` or, with a model, as for `apply`.
    index, algorithm, k, sample, seed, paper, without
        How to fit, as for `run`. With a model only `k` may be given, as for `apply`.
    sieve, objects, confidence, polygons, cog, co, labels_only
        What to make of the labels, as for `run`.
    overwrite, threads, progress
        How to work, as for `run`.

    Returns
    -------
    BatchResult
        With the `model`, the `counts` of tiles, the tiles with `problems`, and the total areas of the `classes`.

    Raises
    ------
    InputError
        If an option cannot be used, or no tile can. A bad tile raises nothing: it is among the `problems`.

    Examples
    --------
    >>> batch = segment.run_batch(["sample_scenes/olinda_landsat7.tif"], "outputs/batch", labels_only=True)
    >>> batch.counts["done"], batch.problems
    (1, ())
    """
    keywords = dict(locals())
    if isinstance(tiles, Iterator):  # A glob can be gone through only once.
        tiles = list(tiles)
    request = make_request(tiles, keywords, model)
    return start_batch(sources_of(tiles, request), request, progress, on_tile)
