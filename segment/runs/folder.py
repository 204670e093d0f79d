"""The output folder: who may write to it, what is finished there, and how files appear whole.

Files are made in a staging folder inside it, and renamed into place.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from segment.errors import InputError
from segment.inputs.paths import STATE_FOLDER
from segment.runs.identity import METHOD, Digest, Identity, digest
from segment.runs.locks import lock
from segment.runs.progress import ProgressFile, Record
from segment.runs.staging import writing_to

_RASTER_SUFFIXES = (".tif", ".png", ".vrt")
_GDAL_SIDECARS = (".aux.xml", ".ovr", ".msk", ".vat.dbf")
_QGIS_STYLE = ".qml"


@dataclass(frozen=True, kw_only=True)
class Folder:
    """An output folder that this run has locked."""

    path: Path
    staging: Path
    overwrite: bool
    progress: ProgressFile
    # A batch goes on with its own model, so it takes the outputs of an earlier method. A single scene must not.
    takes_earlier_methods: bool
    given_model: str | None  # the name of the model being applied, if it lies here; it is never replaced or removed

    def finished(self, key: str, identity: Identity) -> Record | None:
        """The record of these very outputs, if all of them are there."""
        if self.overwrite:
            return None
        record = self.progress.get(key)
        if record is None or not record.complete or self._difference(record, identity.settings, identity.input):
            return None
        if not all((self.path / name).exists() for name in record.files):
            return None
        return record

    def check_free(self, key: str, names: Iterable[str], settings: Digest, input: Digest | None) -> None:
        """Refuse to replace a file, unless the same work wrote it or its run was killed. None stands for any input."""
        record = self.progress.get(key)
        replaceable = []
        origin = ""
        if record:
            difference = self._difference(record, settings, input)
            if difference and record.complete:
                origin = f" from {difference}"
            else:
                replaceable = record.files

        for name in names:
            if name == self.given_model:
                continue
            path = self.path / name
            if path.is_dir():
                raise InputError(f"{path} is a folder. Move it, or give another `output`.")
            if not self.overwrite and name not in replaceable and os.path.lexists(path):
                raise InputError(f"{path} exists{origin}. Give `overwrite=True` to replace it, or another `output`.")

    def _difference(self, record: Record, settings: Digest, input: Digest | None) -> str | None:
        """What else a record's outputs were made from, if anything."""
        if not settings.matches(record.settings):
            return "other settings"
        if input and not input.matches(record.input):
            return "other input"
        if record.method != METHOD and not self.takes_earlier_methods:
            return "another release's method"
        return None

    def release(self, keys: Iterable[str]) -> None:
        """Mark outputs as to be replaced, so that the rerun of a killed overwrite goes on replacing them."""
        with writing_to(self.path):
            self.progress.mark_incomplete(keys)

    def publish(self, key: str, stage: Path, identity: Identity, summary: object) -> None:
        """Move a stage's files into place, and remove what described the files that they replace."""
        with writing_to(self.path):
            names = set(os.listdir(stage)) - {self.given_model}
            old = self.progress.get(key)
            former = set(old.files) if old else set()
            if self._only_restores(old, identity):
                moved = {name for name in names if not (self.path / name).exists()}  # The others may have been edited.
                stale = set()
            else:
                moved = names
                stale = former | _sidecars(names, with_styles=self.overwrite or old is not None)

            record = Record(
                settings=identity.settings.current,
                input=identity.input.current,
                method=METHOD,
                files=sorted((names | former) - {self.given_model}),
                summary=None,
            )
            self.progress.put(key, record)
            for name in sorted(moved):
                os.replace(stage / name, self.path / name)
            for name in stale - names - {self.given_model}:
                (self.path / os.path.basename(name)).unlink(missing_ok=True)
            self.progress.put(key, replace(record, files=sorted(names), summary=msgspec.to_builtins(summary)))
            shutil.rmtree(stage)

    def _only_restores(self, old: Record | None, identity: Identity) -> bool:
        """Whether the work was done again only because some of its files had gone."""
        if self.overwrite or old is None or not old.complete:
            return False
        return not self._difference(old, identity.settings, identity.input)


def _sidecars(names: Iterable[str], with_styles: bool) -> set[str]:
    """The names of the files that may describe the rasters among these."""
    sidecars: set[str] = set()
    for name in names:
        if name.endswith(_RASTER_SUFFIXES):
            sidecars.update(name + suffix for suffix in _GDAL_SIDECARS)
            if with_styles:
                sidecars.add(os.path.splitext(name)[0] + _QGIS_STYLE)
    return sidecars


@contextmanager
def open_folder(output: str, scene: str | None, overwrite: bool, model_path: str | None = None) -> Iterator[Folder]:
    """Lock the folder for one scene, beside runs on other scenes, or wholly for a batch when `scene` is None."""
    path = Path(output)
    state = path / STATE_FOLDER
    staging = state / _staging_name(scene)
    created = [folder for folder in (state, path, *path.parents) if not os.path.lexists(folder)]
    with ExitStack() as stack:
        with writing_to(path):
            stack.callback(_remove_if_unused, state, created)
            state.mkdir(parents=True, exist_ok=True)
            stack.enter_context(lock(state / "lock", path, shared=scene is not None))
            stack.enter_context(lock(staging.with_suffix(".lock"), path, shared=False))

            abandoned = [staging] if scene else state.glob("staging-*/")
            for folder in abandoned:
                shutil.rmtree(folder, ignore_errors=True)
            staging.mkdir(exist_ok=True)
            stack.callback(shutil.rmtree, staging, ignore_errors=True)
            progress = stack.enter_context(closing(ProgressFile(state / "progress.sqlite")))

        yield Folder(
            path=path,
            staging=staging,
            overwrite=overwrite,
            progress=progress,
            takes_earlier_methods=scene is None,
            given_model=_name_in(path, model_path),
        )


def _staging_name(scene: str | None) -> str:
    """The same for names that differ in case, since some file systems give them the same outputs."""
    if scene is not None:
        scene = scene.lower()
    return f"staging-{digest(scene)[:12]}"


def _name_in(folder: Path, file: str | None) -> str | None:
    """The name of a file, if it lies in the folder."""
    if file is None:
        return None
    resolved = Path(file).resolve()
    if resolved.parent != folder.resolve():
        return None
    return resolved.name


def _remove_if_unused(state: Path, created: list[Path]) -> None:
    """Take away the folders that a run made, if it put nothing in them."""
    if state in created:
        with suppress(OSError, InputError, sqlite3.Error):
            if _holds_no_record(state):
                shutil.rmtree(state)
    for folder in created:
        with suppress(OSError):  # It is not empty.
            folder.rmdir()


def _holds_no_record(state: Path) -> bool:
    with lock(state / "lock", state, shared=False):
        try:
            with closing(ProgressFile(state / "progress.sqlite")) as progress:
                return progress.is_empty()
        except sqlite3.OperationalError:  # On a full disk, the table could not even be made.
            return True
