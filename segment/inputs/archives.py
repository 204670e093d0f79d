"""Files inside zip and tar archives, which GDAL reads in place."""

import os
import posixpath
import re
import tarfile
import zipfile

from segment.errors import InputError
from segment.inputs.formats import usable_files
from segment.inputs.names import without_previews

_MEMBER = re.compile(r"/vsi(?P<kind>zip|tar)/\{(?P<archive>.*)\}/(?P<name>.*)")
_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, EOFError, OSError)
_MAX_TEXT_BYTES = 64 * 2**20


def container(path: str) -> str:
    """The file on disk that holds a path: itself, or its archive."""
    if member := _MEMBER.fullmatch(path):
        return member["archive"]
    return path


def members(archive: str) -> list[str]:
    """GDAL's paths of the files in a product's archive, without its previews."""
    return without_previews(usable_members(archive))


def usable_members(archive: str) -> list[str]:
    """GDAL's paths of the usable files in an archive."""
    kind = "zip" if archive.lower().endswith(".zip") else "tar"
    try:
        names = _member_names(archive, kind)
    except _ARCHIVE_ERRORS as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{archive} is not a readable archive ({reason}). Copy or download it again.") from None
    root = f"/vsi{kind}/{{{os.path.abspath(archive)}}}"
    found = usable_files([f"{root}/{name}" for name in names])
    if found == [root]:  # The archive itself is a Zarr store.
        return [f'ZARR:"{root}"']
    if not found:
        raise InputError(f"{archive} holds no rasters. Give an archive of a product or a raster.")
    return found


def _member_names(archive: str, kind: str) -> list[str]:
    if kind == "zip":
        with zipfile.ZipFile(archive) as zipped:
            return zipped.namelist()
    with tarfile.open(archive) as tarred:
        return [posixpath.normpath(name) for name in tarred.getnames()]


def read_text(path: str) -> str:
    """Read a small text file, on disk or in an archive."""
    try:
        data = _read_start(path, _MAX_TEXT_BYTES)
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"{path} cannot be read ({error}). Check the file.") from None
    if len(data) == _MAX_TEXT_BYTES:
        raise InputError(f"{path} is past the limit of 64 MiB for a text file. Split it, or give a folder.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_start(path: str, size: int) -> bytes:
    member = _MEMBER.fullmatch(path)
    if not member:
        with open(path, "rb") as file:
            return file.read(size)
    if member["kind"] == "zip":
        with zipfile.ZipFile(member["archive"]) as zipped:
            return zipped.open(member["name"]).read(size)
    with tarfile.open(member["archive"]) as tarred:
        entry = next(entry for entry in tarred if posixpath.normpath(entry.name) == member["name"])
        content = tarred.extractfile(entry)
        if content is None:
            raise tarfile.ReadError("it is not a file")
        return content.read(size)
