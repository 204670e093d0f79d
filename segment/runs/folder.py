"""The output folder: who may write to it, what is finished there, and how files appear whole.

Files are made in a staging folder inside it, and renamed into place.
"""

import os
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from segment.errors import InputError
from segment.inputs.paths import STATE_FOLDER
from segment.runs.identity import METHOD, Identity, digest
from segment.runs.keeping import Keeper, checksum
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
    keeper: Keeper
    # A batch goes on with its own model, so it takes the outputs of an earlier method. A single scene is fitted again.
    takes_earlier_methods: bool
    given_model: str | None  # the name of the model being applied, if it lies here; it is never replaced or removed

    def same_work(self, key: str, identity: Identity) -> Record | None:
        """The record of finished outputs from these very settings and input, whether or not they are still there."""
        record = self.progress.get(key)
        if self.overwrite or record is None or not record.complete or identity.input is None:
            return None
        if self._difference(record, identity):
            return None
        return record

    def finished(self, key: str, identity: Identity) -> Record | None:
        """The record of these very outputs, if all of them are there."""
        record = self.same_work(key, identity)
        if record is None or self._is_outdated(record, identity):
            return None
        if not all((self.path / name).exists() for name in record.files):
            return None
        return record

    def check_free(self, key: str, names: Iterable[str], identity: Identity) -> None:
        """Refuse to replace a file, unless the same work wrote it or its run was killed.

        An identity without an input may replace the map of anything that lay at the same place.
        """
        record = self.progress.get(key)
        replaceable: Collection[str] = ()
        origin = ""
        if record:
            difference = self._difference(record, identity)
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

    def _difference(self, record: Record, identity: Identity) -> str | None:
        """What else a record's outputs were made from, if anything."""
        if not identity.settings.matches(record.settings):
            return "other settings"
        if identity.input is None:
            if identity.location and record.location not in (None, identity.location):
                return "another scene of that name"
        elif not identity.input.matches(record.input):
            return "other input"
        return None

    def _is_outdated(self, record: Record, identity: Identity) -> bool:
        """Whether the same settings and input would now give another map: by another model, or by a new fit."""
        if identity.model is not None:
            return _has_other_model(record, identity)
        return record.method != METHOD and not self.takes_earlier_methods

    def is_as_written(self, name: str, record: Record | None) -> bool:
        """Whether a file is sure to be just as the record's run left it."""
        written = record.files.get(name) if record else None
        return written is not None and written == checksum(self.path / name)

    def release(self, keys: Iterable[str]) -> None:
        """Mark outputs as to be replaced, so that the rerun of a killed overwrite goes on replacing them."""
        with writing_to(self.path):
            self.progress.mark_incomplete(keys)

    def retire(self, key: str) -> None:
        """Set aside outputs that no longer belong with the rest of the folder, and that nothing replaces."""
        record = self.progress.get(key)
        if record is None:
            return
        with writing_to(self.path):
            self.progress.mark_incomplete([key])
            for name in sorted({*record.files, *_sidecars(record.files, with_styles=True)} - {self.given_model}):
                self.keeper.set_aside(self.path / os.path.basename(name))
            self.progress.delete(key)

    def publish(self, key: str, stage: Path, identity: Identity, summary: object) -> None:
        """Move a stage's files into place. Of the files that they replace or outdate, only our own are deleted."""
        with writing_to(self.path):
            old = self.progress.get(key)
            former = old.files if old else {}
            staged = set(os.listdir(stage)) - {self.given_model}
            if self._only_restores(key, identity):
                # The work was done again only because some files had gone. The others may have been edited.
                moved = {name for name in staged if not (self.path / name).exists()}
                outdated = set()
            else:
                moved = staged
                restyled = self.overwrite or (old is not None and self._has_other_legend(old, identity))
                outdated = {*former, *staged, *_sidecars(staged, with_styles=restyled)} - {self.given_model}

            files = {name: former[name] for name in former if name not in outdated}
            files |= {name: checksum(stage / name) for name in sorted(moved)}
            record = Record(
                settings=identity.settings.current,
                input=identity.input.current if identity.input else "",
                method=METHOD,
                model=identity.model,
                location=identity.location,
                files=files | former,
                summary=None,
            )
            self.progress.put(key, record)
            for name in sorted(outdated):
                self._clear(os.path.basename(name), old, is_replaced=name in moved)
            for name in sorted(moved):
                os.replace(stage / name, self.path / name)
            self.progress.put(key, replace(record, files=files, summary=msgspec.to_builtins(summary)))
            shutil.rmtree(stage)

    def _has_other_legend(self, old: Record, identity: Identity) -> bool:
        fitted_again = old.method != METHOD and not self.takes_earlier_methods
        return fitted_again or _has_other_model(old, identity)

    def _only_restores(self, key: str, identity: Identity) -> bool:
        record = self.same_work(key, identity)
        return record is not None and not self._has_other_legend(record, identity)

    def _clear(self, name: str, old: Record | None, is_replaced: bool) -> None:
        """Get an outdated file out of the way. One of ours that is to be replaced stays until that moment."""
        path = self.path / name
        if not os.path.lexists(path):
            return
        if not self.is_as_written(name, old):
            self.keeper.set_aside(path)
        elif not is_replaced:
            path.unlink()


def _has_other_model(record: Record, identity: Identity) -> bool:
    return record.model is not None and identity.model is not None and record.model != identity.model


def _sidecars(names: Iterable[str], with_styles: bool) -> set[str]:
    """The names of the files that may describe the rasters among these. A style suits any map with its legend."""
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
            keeper=Keeper(path),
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
            if _holds_no_record(state) and not any(state.glob("parts-*/*/*.part")):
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
