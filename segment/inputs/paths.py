"""From what the user typed to a list of files: folders, globs, lists and archives."""

import glob
import os
import re
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from segment.base.urls import is_remote, redact
from segment.errors import InputError

STATE_FOLDER = ".segment"  # marks a folder that holds our outputs
_RASTER = re.compile(r"\.(g?tiff?|jp2|j2k|img|vrt|nc4?|png|jpe?g|bil|bsq|bip|asc|hgt|hdf|h5|ecw|sid|ntf|pix)$", re.I)
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.I)
_METADATA = re.compile(r"(_MTL\.(txt|xml|json)|^MTD_MSIL(1C|2A)\.xml)$", re.I)
_PREVIEW = re.compile(r"thumb|preview|browse|quick_?look|(?<![a-z0-9])(tci|pvi|ql)(?![a-z0-9])", re.I)
_PICTURE = re.compile(r"\.(png|jpe?g)$", re.I)
_OUR_OUTPUT = re.compile(r"_(labels\w*\.(tif|vrt)|confidence\.tif|(overlay|map|indices)\.png)$")
_MEMBER = re.compile(r"/vsi(zip|tar)/\{(.*)\}/(.*)")
_ARCHIVE_ERRORS = (zipfile.BadZipFile, tarfile.TarError, EOFError, OSError)
_MAX_TEXT_BYTES = 64 * 2**20


def base_name(path: str) -> str:
    return unquote(redact(path)).rsplit("/", 1)[-1] if is_remote(path) else os.path.basename(path)


def stem(path: str) -> str:
    """A file's name without its format's suffixes, of which it may have two."""
    name = _ARCHIVE.sub("", base_name(path))
    return re.sub(rf"{_RASTER.pattern}|\.(SAFE|dat|raw|txt)$", "", name, flags=re.I)


def is_archive(path: str) -> bool:
    return bool(_ARCHIVE.search(path)) and not is_remote(path)


def is_metadata(path: str) -> bool:
    return bool(_METADATA.search(base_name(path)))


def container(path: str) -> str:
    """The file on disk that holds a path: itself, or its archive."""
    member = _MEMBER.fullmatch(path)
    return member[2] if member else path


def natural_key(name: str) -> list[tuple[int, str]]:
    """Sorts B2 before B10, and B8A between B8 and B9."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.lower())
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def expand(argument: str, output: str | None) -> tuple[list[str], bool]:
    """The files that one argument stands for, and whether we found them rather than being told each one."""
    if is_remote(argument) or argument.startswith("/vsi") or re.match(r'[A-Za-z]\w+:["\w/]', argument):
        return [argument], False
    path = os.path.expanduser(argument)
    if os.path.isdir(path):
        if not (found := _usable(list(_walk(path, output)))):
            raise InputError(f"{argument} holds no rasters. Give a folder of GeoTIFF, JP2 or similar files.")
        return found, True
    if not os.path.exists(path):
        return _glob(path, output), True
    if is_metadata(path):
        product = base_name(path).rpartition("_MTL")[0]
        return [file for file in expand(os.path.dirname(path) or ".", output)[0] if product in base_name(file)], True
    if path.lower().endswith((".txt", ".lst", ".list", ".csv")):
        return [file for line in _listed(path) for file in _expand_line(line, output)], False
    if path.lower().endswith(".hdr"):
        return [_described_by(path)], False
    return [path], False


def _walk(folder: str, output: str | None) -> Iterator[str]:
    skipped, seen = os.path.realpath(output) if output else None, set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or (real == skipped and parent != folder):
            folders.clear()
            continue
        seen.add(real)
        ours = STATE_FOLDER in folders
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(parent, name) for name in names if not (ours and _OUR_OUTPUT.search(name)))


def _glob(pattern: str, output: str | None) -> list[str]:
    files: list[str] = []
    for match in glob.glob(pattern, recursive=True):
        if os.path.isdir(match):
            files += [] if output and os.path.realpath(match) == os.path.realpath(output) else _walk(match, output)
        elif not (_OUR_OUTPUT.search(match) and os.path.isdir(os.path.join(os.path.dirname(match), STATE_FOLDER))):
            files.append(match)
    if not (usable := _usable(files)):
        raise InputError(f"{pattern} {'matches no raster' if '*' in pattern else 'does not exist'}. Check the path.")
    return usable


def _usable(paths: Sequence[str]) -> list[str]:
    """Rasters, archives and product metadata, without previews and sidecars."""
    headers = {path[:-4] for path in paths if path.lower().endswith(".hdr")}
    rasters, others = [], []
    for path in paths:
        name = base_name(path)
        described = path in headers or (os.path.splitext(path)[0] in headers and name.endswith((".dat", ".raw")))
        if name.startswith("."):
            continue
        if _RASTER.search(name) or described or is_archive(path):
            rasters.append(path)
        elif is_metadata(path):
            others.append(path)
    return sorted(without_previews(rasters) + others, key=natural_key)


def without_previews(paths: list[str]) -> list[str]:
    """Drop previews, and plain pictures that lie among other rasters, unless there is nothing else."""
    kept = [path for path in paths if not _PREVIEW.search(base_name(path))] or paths
    return [path for path in kept if not _PICTURE.search(path)] or kept


def is_sidecar(path: str) -> bool:
    return bool(re.search(r"\.(ovr|msk|xml|prj|wld|tfw|pgw|jgw|j2w|qml|aux|json)$", path, re.I)) and not is_metadata(
        path
    )


def _described_by(header: str) -> str:
    for suffix in ("", ".img", ".dat", ".bil", ".bsq", ".bip", ".raw", ".bin"):
        for path in (header[:-4] + suffix, header[:-4] + suffix.upper()):
            if os.path.isfile(path):
                return path
    raise InputError(f"{header} is a header, and its data file is not beside it. Give the data file.")


def _listed(path: str) -> list[str]:
    """The entries of a text list. A relative one counts from the list's folder, or else from the current one."""
    entries = []
    for line in read_text(path).splitlines():
        entry = line.strip().strip(",;").strip().strip("\"'\u201c\u201d")
        if entry and not entry.startswith("#"):
            entry = entry if is_remote(entry) else os.path.expanduser(entry.replace("\\", os.sep))
            beside = os.path.join(os.path.dirname(path), entry)
            entries.append(beside if not is_remote(entry) and (os.path.exists(beside) or glob.glob(beside)) else entry)
    if not any(is_remote(entry) or os.path.exists(entry) or glob.glob(entry) for entry in entries):
        raise InputError(f"{path} names no scene that exists. Put one path or URL on each line.")
    return entries


def _expand_line(entry: str, output: str | None) -> list[str]:
    if entry.lower().endswith((".txt", ".lst", ".list", ".csv")) and not is_metadata(entry):
        return [entry]
    try:
        return expand(entry, output)[0]
    except InputError:  # It fails later as one tile, and the rest go on.
        return [entry]


def members(archive: str) -> list[str]:
    """GDAL's paths of the usable files in a zip or tar archive."""
    try:
        if archive.lower().endswith(".zip"):
            with zipfile.ZipFile(archive) as zipped:
                kind, names = "zip", zipped.namelist()
        else:
            with tarfile.open(archive) as tarred:
                kind, names = "tar", [os.path.normpath(name) for name in tarred.getnames()]
    except _ARCHIVE_ERRORS as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{archive} is not a readable archive ({reason}). Copy or download it again.") from None
    found = _usable([f"/vsi{kind}/{{{os.path.abspath(archive)}}}/{name}" for name in names])
    if not found:
        raise InputError(f"{archive} holds no rasters. Give an archive of a product or a raster.")
    return found


def read_text(path: str) -> str:
    """A small text file, on disk or in an archive."""
    try:
        if not (member := _MEMBER.fullmatch(path)):
            with Path(path).open("rb") as file:
                data = file.read(_MAX_TEXT_BYTES)
        elif member[1] == "zip":
            with zipfile.ZipFile(member[2]) as zipped:
                data = zipped.open(member[3]).read(_MAX_TEXT_BYTES)
        else:
            with tarfile.open(member[2]) as tarred:
                entry = next(entry for entry in tarred if os.path.normpath(entry.name) == member[3])
                data = tarred.extractfile(entry).read(_MAX_TEXT_BYTES)  # type: ignore[union-attr]
        if len(data) == _MAX_TEXT_BYTES:
            raise InputError(f"{path} is past the limit of 64 MiB for a text file. Split it, or give a folder.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except _ARCHIVE_ERRORS as error:
        raise InputError(f"{path} cannot be read ({error}). Check the file.") from None
