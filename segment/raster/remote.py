"""Files on servers: whether they have changed, which sidecars they have, and why a request failed.

Call these inside `access.environment`.
"""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from html import escape
from http import HTTPStatus

from rasterio.io import MemoryFile

from segment.raster import vsi
from segment.raster.buckets import is_on, setting
from segment.raster.holders import companions, suffix_of

_FETCHED_BYTES = 2**20
_LISTING = "GDAL_DISABLE_READDIR_ON_OPEN"
# Formats that are whole without another file, with the suffixes of their world files.
_WORLD_FILES = {
    ".tif": (".tfw",),
    ".tiff": (".tfw",),
    ".jp2": (".j2w",),
    ".png": (".pgw", ".wld"),
    ".jpg": (".jgw", ".wld"),
    ".jpeg": (".jgw", ".wld"),
}
_SIGNING_SETTINGS = {
    "/vsis3/": "AWS_NO_SIGN_REQUEST",
    "/vsigs/": "GS_NO_SIGN_REQUEST",
    "/vsiaz/": "AZURE_NO_SIGN_REQUEST",
}
_WITHOUT_SIDECARS = (".zip", ".tar", ".tgz", ".gz", ".txt", ".xml", ".json", ".geojson", ".kml", ".kmz", ".fgb", ".vrt")


@dataclass(frozen=True)
class RemoteFile:
    """What a server says of a file."""

    path: str
    size: int
    version: str | None  # its ETag, or else the time of its last change


# The sidecars that each file had when it was last asked for, since a run opens a tile several times.
_known_sidecars: dict[RemoteFile, list[RemoteFile]] = {}
_last_seen: dict[str, RemoteFile] = {}
_links: dict[str, MemoryFile] = {}
_links_lock = threading.Lock()


def look_up(path: str) -> RemoteFile | None:
    """Ask the server about a file now, and have GDAL forget what it read of it before. None if it is not served."""
    with vsi.failed_statuses() as statuses:
        file = _ask(path)
        if file is None and HTTPStatus.FORBIDDEN in statuses:  # A signature may hold for GET alone.
            with vsi.thread_option("CPL_VSIL_CURL_USE_HEAD", "NO"):
                file = _ask(path)
    return file


def _ask(path: str) -> RemoteFile | None:
    vsi.forget(path)
    headers = vsi.headers(path)
    size = vsi.size(path)  # GDAL knows this from the same answer.
    if size is None:
        return None
    return RemoteFile(path, size, headers.get("etag") or headers.get("last-modified"))


def find_sidecars(file: RemoteFile) -> list[RemoteFile]:
    """Ask the server for the few files that would be read with this one, unless it has said that there are none."""
    if _known_sidecars.get(file) == []:
        return []
    found = []
    for path in _sidecar_paths(file.path):
        with vsi.failed_statuses():
            sidecar = _ask(path)
        # A service may give the same file whatever the path.
        if sidecar and sidecar.size and replace(sidecar, path=file.path) != file:
            found.append(sidecar)
    _known_sidecars[file] = found
    return found


def forget_sidecars() -> None:
    """Have the next opening of each file ask for its sidecars again."""
    _known_sidecars.clear()
    _last_seen.clear()


def _sidecar_paths(path: str) -> list[str]:
    suffix = suffix_of(path)
    if suffix in _WITHOUT_SIDECARS or path.startswith("/vsicurl?") or setting(_LISTING) == "EMPTY_DIR":
        return []
    address, mark, query = path.partition("?")
    if mark and not suffix:  # a service, and not a file
        return []
    bare, _ = os.path.splitext(address)
    names = [address + ".msk", address + ".aux.xml"]
    if suffix in _WORLD_FILES:
        names += [bare + world_file for world_file in _WORLD_FILES[suffix]]
    else:
        names += [bare + ".hdr", address + ".hdr", bare + ".prj", *companions(address)]
    return [name + mark + query for name in dict.fromkeys(names)]


@contextmanager
def path_to_open(path: str, fresh: bool) -> Iterator[str]:
    """The path by which GDAL opens a remote file with its sidecars during a block, in few requests.

    Left to itself, GDAL asks for dozens of names, or for none if the URL has a query. With `fresh`, nothing that it
    has cached of the file is used.
    """
    file = _last_seen.get(path)
    if fresh or file is None:
        file = look_up(path)
    if file is None:
        yield path
        return

    _last_seen[path] = file
    sidecars = _known_sidecars.get(file)
    if sidecars is None or (fresh and sidecars):
        sidecars = find_sidecars(file)
        for sidecar in sidecars:  # rasterio would fetch these piecemeal, and stop all other threads meanwhile.
            vsi.read(sidecar.path, 0, min(sidecar.size, _FETCHED_BYTES))
    if suffix_of(path) not in _WORLD_FILES and "?" not in path:  # Its driver may need files that we do not know of.
        yield path
    elif sidecars:
        yield _linked([file, *sidecars])
    elif is_on(_LISTING):
        with vsi.thread_option(_LISTING, "EMPTY_DIR"):
            yield path
    else:
        yield path


def _linked(files: list[RemoteFile]) -> str:
    """Link to some remote files from a folder in memory, and return the path of the first link.

    There GDAL finds them by their plain names, and looks for others without a request. A link is a sparse file of one
    region, which stays in place because sidecars are opened late.
    """
    folder = "segment-" + hashlib.sha256(repr(files).encode()).hexdigest()
    paths = []
    for file in files:
        name = os.path.basename(file.path.partition("?")[0])
        xml = (
            f"<VSISparseFile><Length>{file.size}</Length><SubfileRegion>"
            f"<Filename>{escape(file.path)}</Filename><RegionLength>{file.size}</RegionLength>"
            "</SubfileRegion></VSISparseFile>"
        )
        path = f"/vsisparse//vsimem/{folder}/{name}"
        with _links_lock:
            if path not in _links:
                _links[path] = MemoryFile(xml.encode(), dirname=folder, filename=name)
        paths.append(path)
    return paths[0]


def refusal(path: str) -> str | None:
    """Why a server does not give a file, and what to do about it. None if it gives it now."""
    with vsi.thread_option("GDAL_HTTP_MAX_RETRY", "0"), vsi.thread_option("CPL_VSIL_CURL_USE_HEAD", "NO"):
        vsi.forget(path)
        with vsi.failed_statuses() as statuses:
            size = vsi.size(path)
            if size and vsi.read(path, size - 1, 1):
                return None
    if not statuses:
        return None
    return _explanation(path, statuses[-1])


def _explanation(path: str, status: int) -> str:
    answer = f"the server answered HTTP {status}"
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
        return f"{answer}, so it is failing or busy. Run again later."
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return f"{answer}, not found. Check the address."
    if status not in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return f"{answer}. Check the address, and that its token has not expired."
    for prefix, name in _SIGNING_SETTINGS.items():
        if path.startswith(prefix) and is_on(name):
            return f"{answer}, access denied, to an unsigned request. Set credentials, or {name}=NO to use a role."
    return f"{answer}, access denied. The token or credentials may have expired: renew them, and run again."
