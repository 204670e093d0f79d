"""Two dates, from their sources to the result of comparing them."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from segment.base.workers import Workers
from segment.changes.change_map import ChangeMap, ChangeSummary
from segment.changes.comparison import compare
from segment.changes.legend import fitted_legend, given_legend
from segment.changes.opening import open_pair
from segment.errors import InputError
from segment.inputs.names import fit_name
from segment.inputs.source import AnySource
from segment.label.sizes import LeastSizes
from segment.runs.change_outputs import change_paths, write_change
from segment.runs.change_result import ChangeResult
from segment.runs.identity import Identity, RunIdentity
from segment.runs.publishing import Staged, publish_once
from segment.runs.rasters import RasterArrays, RasterFiles, whole_rasters
from segment.runs.request import Request
from segment.runs.staging import new_stage


def run_change(
    strictness: float, before: AnySource, after: AnySource, request: Request, workers: Workers
) -> ChangeResult:
    """Compare two dates into the output folder or, without one, into memory."""
    name = fit_name(f"{before.name}_to_{after.name}")
    run = request.options.run
    if request.model and any(band.date or band.layer for band in request.model.band_set.bands):
        raise InputError(
            "The model has dates or layers, and change is found in bands alone. Give one without, or none."
        )

    @contextmanager
    def change_map(request: Request, scratch: Path) -> Iterator[ChangeMap]:
        options = request.options
        model = request.model
        wanted = model.band_set if model else None
        with open_pair(before, after, options.read, wanted, workers) as pair:
            LeastSizes.of(options.finish, pair.info)  # A size that does not suit the scene need not wait for a fit.
            comparison = compare(pair, options.fit, strictness, workers)
            legend = given_legend(model, comparison) if model else fitted_legend(name, comparison, options, workers)
            with closing(ChangeMap(comparison, legend, options, scratch, workers)) as found:
                yield found

    if run.output is None:
        request = request.without_pictures()
        with tempfile.TemporaryDirectory() as scratch, change_map(request, Path(scratch)) as found:
            grid = found.info.grid
            arrays = RasterArrays(before, whole_rasters(found.blocks(), grid), grid)
            return ChangeResult.of(name, found.model, found.summary(), arrays, outputs={}, reused=False)

    def stage(request: Request, identity: Identity, staging: Path) -> Staged[ChangeSummary]:
        with new_stage(staging) as folder, change_map(request, folder) as found:
            paths = change_paths(request, folder, name)
            summary = write_change(found, (before.name, after.name), paths, request, workers)
        return Staged(folder, found.model, summary)

    identity = RunIdentity(request).of_pair(before, after, strictness)
    paths_in = partial(change_paths, request)
    done = publish_once(name, request, identity, paths_in=paths_in, summary_type=ChangeSummary, stage=stage)
    return ChangeResult.of(name, done.model, done.summary, RasterFiles(before, done.paths), done.paths, done.reused)
