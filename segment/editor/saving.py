"""Where a session keeps its edits, and writing them as the files that the commands would."""

import os
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from segment.base.options import EDITED_FOLDER
from segment.base.parsing import parse_options
from segment.base.workers import Workers
from segment.editor.drafts import Draft
from segment.editor.history import History
from segment.errors import InputError
from segment.inputs.paths import STATE_FOLDER
from segment.inputs.source import AnySource
from segment.raster.grid import Grid
from segment.runs.editing import check_not_given
from segment.runs.identity import digest, model_digest
from segment.runs.keeping import Keeper, checksum
from segment.runs.request import Request, check_outputs
from segment.runs.scene import run_scene

_SAVED_ENDINGS = ("model.json", "answers.csv", "labels.tif")


class Finishing(Struct, frozen=True):
    """The finishing options of a saved map, as they were typed."""

    sieve: str | None = None
    objects: str | None = None
    confidence: bool = False
    polygons: bool = False


class Save(Struct, frozen=True):
    """A request to write the model and the answers and, with `finishing`, the map."""

    revision: int
    finishing: Finishing | None = None


class Saved(NamedTuple):
    outputs: dict[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Place:
    """The output folder of a session."""

    folder: Path
    name: str  # the scene's stem
    key: str  # tells this model on this grid from any other

    @classmethod
    def of(cls, name: str, grid: Grid, request: Request) -> "Place":
        """The folder that was given, if it is free. By default, the first that is."""
        key = digest(name, model_digest(request.given_model), grid.window, grid.affine[:6])
        run = request.options.run
        if run.output is not None:
            place = cls(Path(run.output), name, key)
            check_not_given(str(place.file("model.json")), request.model_path)
            if (taken := place.taken_file()) and not run.overwrite:
                raise InputError(
                    f"{taken} exists. Give `overwrite=True` to let saving replace it, or another `output`."
                )
            return place

        folders = (EDITED_FOLDER if number == 1 else f"{EDITED_FOLDER}_{number}" for number in count(1))
        places = (cls(Path(folder), name, key) for folder in folders)
        return next(place for place in places if not place.taken_file() and not place._holds(request.model_path))

    @property
    def history_file(self) -> Path:
        return self.folder / STATE_FOLDER / "edits" / f"{self.key}.sqlite"

    def file(self, ending: str) -> Path:
        return self.folder / f"{self.name}_{ending}"

    def taken_file(self) -> Path | None:
        """A file that saving would replace, unless this session has been here before."""
        if self.history_file.exists():
            return None
        return next((self.file(ending) for ending in _SAVED_ENDINGS if os.path.lexists(self.file(ending))), None)

    def _holds(self, model_path: str | None) -> bool:
        return model_path is not None and self.file("model.json").resolve() == Path(model_path).resolve()


@dataclass(frozen=True, kw_only=True)
class Saver:
    """Writes drafts. A file that it did not write itself, or that has been changed since, is set aside."""

    place: Place
    history: History
    source: AnySource
    request: Request
    grid: Grid
    workers: Workers

    def save(self, draft: Draft, finishing: Finishing | None) -> Saved:
        request = None if finishing is None else self._request_to_apply(draft, finishing)
        keeper = Keeper(self.place.folder)
        staged = self.place.history_file.with_suffix(".partial")

        staged.write_text(draft.model.to_json(), encoding="utf-8")
        outputs = {"model": self._put(staged, "model.json", keeper)}
        if draft.answers:
            draft.write_answers(staged, self.grid)
            outputs["answers"] = self._put(staged, "answers.csv", keeper)
        else:
            keeper.set_aside(self.place.file("answers.csv"))

        if request:
            result = run_scene(self.source, request, self.workers)
            return Saved(outputs | result.outputs, [*keeper.notes(), *result.notes])
        notes = keeper.notes()
        if self.place.file("labels.tif").exists():
            notes.append("The map in that folder is as it was last saved.")
        return Saved(outputs, notes)

    def _put(self, staged: Path, ending: str, keeper: Keeper) -> str:
        path = self.place.file(ending)
        if not self.history.has_saved(path.name, checksum(path)):
            keeper.set_aside(path)
        self.history.note_saved(path.name, checksum(staged))
        os.replace(staged, path)
        return os.fspath(path)

    def _request_to_apply(self, draft: Draft, finishing: Finishing) -> Request:
        """What `apply` would be asked, with the saved model."""
        options = self.request.options
        options = replace(
            options,
            finish=parse_options(structs.asdict(finishing)).finish,
            run=replace(options.run, output=os.fspath(self.place.folder), overwrite=True),
        )
        check_outputs(options)
        model_path = os.fspath(self.place.file("model.json"))
        return replace(self.request, model=draft.model, model_path=model_path, options=options)
