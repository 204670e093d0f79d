"""Comparing two dates of one place."""

from collections.abc import Sequence
from functools import partial

from segment.base.accepted import (
    Bands,
    CreationOptions,
    KRange,
    MaskLike,
    Nodata,
    PathLike,
    Resolution,
    SampleCount,
    SceneLike,
    SizeLike,
)
from segment.base.methods import AlgorithmName, IndexName
from segment.base.options import STRICTNESS, FinishOptions, FitOptions, ReadOptions, RunOptions
from segment.base.parsing import parse_strictness
from segment.base.workers import Progress
from segment.model.model import Model
from segment.runs.change import run_change
from segment.runs.change_result import ChangeResult
from segment.runs.request import make_request
from segment.runs.start import one_source, start_edit


def change(
    before: SceneLike,
    after: SceneLike,
    *,
    model: Model | PathLike | None = None,
    strictness: float = STRICTNESS,
    bands: Bands | None = ReadOptions.bands,
    nodata: Nodata | None = None,
    mask: MaskLike | None = None,
    keep_clouds: bool | None = None,
    resolution: Resolution | None = None,
    band_names: str | Sequence[str] = ReadOptions.band_names,
    sensor: str | None = ReadOptions.sensor,
    mosaic: bool = ReadOptions.mosaic,
    crs: str | int | None = ReadOptions.crs,
    index: IndexName = FitOptions.index,
    algorithm: AlgorithmName = FitOptions.algorithm,
    k: KRange | None = None,
    sample: SampleCount | None = FitOptions.sample,
    seed: int = FitOptions.seed,
    sieve: SizeLike = FinishOptions.sieve,
    confidence: bool = FinishOptions.confidence,
    polygons: bool = FinishOptions.polygons,
    cog: bool = FinishOptions.cog,
    co: CreationOptions = FinishOptions.co,
    labels_only: bool = FinishOptions.labels_only,
    output: PathLike | None = RunOptions.output,
    overwrite: bool = RunOptions.overwrite,
    threads: int | None = RunOptions.threads,
    progress: Progress | None = None,
) -> ChangeResult:
    """Find what changed between two dates, into what, and how much.

    Parameters
    ----------
    before, after : path, URL, list of band files, array, DataArray, Dataset or open rasterio dataset
        Two scenes of one place. The outputs are on the grid of `before`.
    model : Model or path
        The legend of both dates, such as a taught one. By default one is fitted on both.
    strictness : float
        Times the strength that counts as change. 1.5 finds less, and 0.7 more.
    bands, nodata, mask, keep_clouds, resolution, band_names, sensor, mosaic, crs
        What counts as data on each date, as for `run` or, with a model, as for `apply`.
    index, algorithm, k, sample, seed
        How to fit the legend, as for `run`. All but `k` also shape the kinds of change.
    sieve, confidence, polygons, cog, co, labels_only
        What to make of the rasters, as for `run`. Confidence and polygons are those of the change.
    output, overwrite, threads, progress
        Where and how to work, as for `run`.

    Returns
    -------
    ChangeResult
        With the `change` raster, the labels `before` and `after`, `changed_ha`, and the from-to `transitions`.

    Raises
    ------
    InputError
        If the scenes do not overlap or share no band, or most of their ground differs.

    Examples
    --------
    >>> segment.change("sample_scenes/olinda_landsat7.tif", "sample_scenes/olinda_landsat7.tif").changed_ha
    0.0
    """
    request = make_request([before, after], locals(), model)
    compare_with = partial(run_change, parse_strictness(strictness), one_source(before, request))
    return start_edit(compare_with, after, request, progress)
