"""What was asked for, checked before any work starts."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from segment.base.options import Options, changed
from segment.base.parsing import parse_options, refusal
from segment.base.urls import redact
from segment.errors import UsageError, require_extra
from segment.model.model import Model
from segment.raster.writing import check_creation_options


class _Output(NamedTuple):
    """One kind of file that a scene can get."""

    kind: str
    suffix: str
    switch: str | None = None  # the option that asks for it, if it is not written by default
    essential: bool = False  # written with `labels_only` too
    for_tiles: bool = True  # False for what a tile shares with the rest of its batch


_OUTPUTS = (
    _Output("labels", "tif", essential=True),
    _Output("confidence", "tif", switch="confidence"),
    _Output("objects", "tif", switch="objects"),
    _Output("polygons", "gpkg", switch="polygons"),
    _Output("overlay", "png"),
    _Output("map", "png", for_tiles=False),
    _Output("indices", "png", for_tiles=False),
    _Output("classes", "csv", for_tiles=False),
    _Output("report", "html", for_tiles=False),
    _Output("model", "json", essential=True, for_tiles=False),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """A run, but for its sources."""

    arguments: tuple[str, ...]  # the scenes as typed, without any token; none for one in memory
    options: Options
    model: Model | None = None  # to apply, instead of fitting one
    model_path: str | None = None
    batch: bool = False

    @property
    def given_model(self) -> Model:
        """The model of a request that is sure to have one."""
        assert self.model is not None
        return self.model

    def without_pictures(self) -> "Request":
        """The same for a run that writes nothing, and so need gather nothing to draw."""
        finish = replace(self.options.finish, labels_only=True)
        return replace(self, options=replace(self.options, finish=finish))

    def output_paths(self, folder: Path, name: str) -> dict[str, Path]:
        """The files that the scene called `name` gets, by kind."""
        paths = {}
        for output in filter(self._wants, _OUTPUTS):
            paths[output.kind] = folder / f"{name}_{output.kind}.{output.suffix}"
        return paths

    def _wants(self, output: _Output) -> bool:
        shares_model = self.batch and not self.options.fit.per_scene
        if shares_model and not output.for_tiles:
            return False
        if output.kind == "indices" and self.model and self.model.lesson:  # No index chose its classes.
            return False
        if output.switch:
            return bool(getattr(self.options.finish, output.switch))
        return output.essential or not self.options.finish.labels_only


def make_request(scene: object, keywords: Mapping[str, object], model: object = None) -> Request:
    """Check the keywords and the model, if there is one to apply. `scene` is only recorded."""
    options = parse_options(keywords)
    check_outputs(options)
    request = Request(arguments=_as_typed(scene), options=options)
    if model is None:
        return request

    _check_nothing_to_fit(options)
    if isinstance(model, str | os.PathLike):
        request = replace(request, model_path=os.fspath(model))
        model = Model.load(model)
    if not isinstance(model, Model):
        raise refusal("model", model, "is not a model", "Give a Model, such as a result's, or the path of its file")
    if keywords.get("k") is not None:
        model = model.with_k(_single_k(keywords["k"], options))

    repeated = {name: value for name, value in model.reading.items() if keywords.get(name) is None}
    return replace(request, model=model, options=parse_options({**keywords, **repeated}))


def request_with_model(scene: object, keywords: Mapping[str, object], model: object) -> Request:
    """Check the keywords of a run that cannot do without its model."""
    if model is None:
        raise refusal("model", model, "is not a model", "Give one, or fit one with segment.run")
    return make_request(scene, keywords, model)


def _as_typed(scene: object) -> tuple[str, ...]:
    scenes = scene if isinstance(scene, list | tuple) else [scene]
    paths = [os.fspath(path) for path in scenes if isinstance(path, str | os.PathLike)]
    return tuple(map(redact, paths))


def check_outputs(options: Options) -> None:
    """Refuse finishing options whose files could not be written."""
    finish = options.finish
    if options.run.output is None and (finish.polygons or finish.cog or finish.co):
        raise UsageError("`polygons`, `cog` and `co` make files. Give `output`, the folder to write to.")
    if finish.polygons:
        require_extra("vector", "`polygons`", "pyogrio", "shapely")
    if finish.co:
        check_creation_options(finish)


def _check_nothing_to_fit(options: Options) -> None:
    fitting = changed(options.fit).keys() - {"k"}
    if options.read.bands:
        fitting.add("bands")
    if fitting:
        raise UsageError(f"`{min(fitting)}` shapes a fit, and the model is fitted already. Leave it out.")


def _single_k(given: object, options: Options) -> int:
    if len(options.fit.ks) > 1:
        raise refusal("k", given, "is a range, and a model is applied without a search", "Give one K")
    return options.fit.ks[0]
