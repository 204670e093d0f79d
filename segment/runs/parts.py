"""Label a large mosaic in parts that wait on disk, so that a killed run goes on, and Dask can share them out.

A part holds what labelling its windows gave. Played back in order, the parts are just one pass over the scene.
"""

import os
import pickle
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import segment
from segment.base.window import Window
from segment.base.workers import Workers
from segment.errors import InputError
from segment.inputs.source import Source
from segment.model.model import Model
from segment.runs.identity import Identity, digest, model_digest
from segment.runs.reader import Resampling, SceneReader
from segment.runs.request import Request
from segment.runs.staging import writing_to
from segment.scenes.census import Validity

if TYPE_CHECKING:
    from segment.label.passes import Outcome
    from segment.label.scene_map import SceneMap

PART_SIDE = 8192  # Each part reads the last pixels of those before it again, which in smaller ones would cost more.

_ARRAY_MAKERS = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}
_RECORDS = {"Piece", "Window", "Picked", "Census", "FillCount", "Counter", "Sample", "ThumbnailPart"}


@dataclass(frozen=True, kw_only=True)
class Parts:
    """The parts of one mosaic in one output folder."""

    source: Source
    request: Request
    identity: Identity
    staging: Path

    @property
    def folder(self) -> Path:
        return self.staging.with_name(self.staging.name.replace("staging", "parts"))

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def outcomes(self, resampling: Resampling | None, scene_map: "SceneMap") -> Iterator["Outcome"]:
        """What labelling each window of a map gives: from its part if that is there, and else by doing it."""
        windows = scene_map.parts(PART_SIDE)
        if len(windows) == 1:
            yield from scene_map.outcomes()
            return
        task = _PartTask(
            self._prepared_folder(), self.source, self.request, scene_map.model, scene_map.info.validity, resampling
        )
        missing = [window for window in windows if not task.path(window).exists()]
        with ExitStack() as stack:
            elsewhere = None
            if self.request.options.run.scheduler and missing:
                elsewhere = self._on_dask(task, missing, stack)
            for window in windows:
                if window in missing and elsewhere is None:
                    yield from _kept(scene_map.outcomes(window), task.path(window))
                    continue
                if window in missing and elsewhere is not None:
                    next(elsewhere)
                yield from _played_back(task.path(window))

    def _prepared_folder(self) -> Path:
        """A folder for this very work. The parts of any other are of no more use."""
        known_input = self.identity.input.current if self.identity.input else uuid.uuid4().hex
        own = self.folder / digest(segment.__version__, self.identity.settings.current, known_input)
        with writing_to(self.folder):
            if not own.exists():
                self.discard()
            own.mkdir(parents=True, exist_ok=True)
        return own.absolute()

    def _on_dask(self, task: "_PartTask", windows: list[Window], stack: ExitStack) -> Iterator[None]:
        from segment.runs.dask_cluster import open_dask_map
        from segment.runs.tile_work import request_to_send

        task = replace(task, source=self.source.absolute(), request=request_to_send(self.request))
        map_parts = stack.enter_context(open_dask_map([task.source], task.request.options, self.staging.absolute()))
        for failure in map_parts(task, windows):
            if failure:
                raise InputError(failure.message)
            yield


@dataclass(frozen=True)
class _PartTask:
    """Labels any part by one model, in any process."""

    folder: Path
    source: Source
    request: Request
    model: Model
    validity: Validity
    resampling: Resampling | None

    def path(self, window: Window) -> Path:
        return self.folder / f"{digest(model_digest(self.model), self.resampling, window)}.part"

    def __call__(self, window: Window, workers: Workers) -> None:
        options = self.request.options

        def keep(scene_map: "SceneMap") -> None:
            for _ in _kept(scene_map.outcomes(window), self.path(window)):
                pass

        with SceneReader(self.source, options.read, workers, self.validity, self.model.band_set) as reader:
            reader.label_once(self.model, options.finish, keep, resampling=self.resampling)


def _kept(outcomes: Iterable["Outcome"], path: Path) -> Iterator["Outcome"]:
    """Pass outcomes on, and put them in a file that appears once it has them all."""
    unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
    with writing_to(path.parent), unfinished.open("wb") as file:
        for outcome in outcomes:
            pickle.dump(outcome, file, pickle.HIGHEST_PROTOCOL)
            yield outcome
        pickle.dump(None, file)
    os.replace(unfinished, path)


def _played_back(path: Path) -> Iterator["Outcome"]:
    with path.open("rb") as file:
        try:
            while outcome := _PlainUnpickler(file).load():
                yield outcome
            return
        except (pickle.UnpicklingError, EOFError):
            pass
    path.unlink()
    raise InputError(f"{path}, a part of the map from an earlier try, was damaged. Run again, and it will be redone.")


class _PlainUnpickler(pickle.Unpickler):
    """Makes only arrays and plain records, since others may be able to write to an output folder."""

    def find_class(self, module: str, name: str) -> object:
        package = module.partition(".")[0]
        is_array = package == "numpy" and name in _ARRAY_MAKERS
        if is_array or (package in ("segment", "collections") and name in _RECORDS):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(name)
