"""Which files hold a dataset: the file in one of GDAL's paths, the sources of a VRT, and a format's companions."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from segment.raster import vsi

_ARCHIVE = re.compile(r"/vsi(zip|tar|7z|rar)/(?P<rest>.*)", re.DOTALL)
_WHOLE_FILE = re.compile(r"(/vsigzip/|/vsisubfile/[\d_]+,)(?P<file>.*)", re.DOTALL)
_VRT_OPTIONS = re.compile(r"vrt://(?P<file>[^?]*)", re.IGNORECASE)
_DRIVER_PREFIX = re.compile(r"[A-Za-z]\w+:(?!//)")
_QUOTED = re.compile(r'"(?P<file>.*)"')
_UP_TO_ARCHIVE = re.compile(r".*?\.(zip|kmz|tar|tgz|tar\.gz|7z|rar)(?=/|$)", re.IGNORECASE)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w+;)")  # GDAL lets one pass, as in a pasted URL.
_SIGNATURE_BYTES = 1024
_SOURCE_TAGS = ("sourcefilename", "sourcedataset")

# The files that a format cannot do without, by what takes the place of its suffix.
_COMPANIONS = {
    ".shp": (".dbf", ".shx", ".cpg", ".prj"),
    ".tab": (".dat", ".map", ".id"),
    ".mif": (".mid",),
    ".csv": (".csvt",),
    ".sdat": (".sgrd",),
    ".sgrd": (".sdat",),
    ".rst": (".rdc", ".ref"),
    ".img": (".ige",),
    ".ers": ("",),
    ".dim": (".data",),
    ".grd": (".gri",),
    ".jp2": (".j2w",),
    ".bil": (".blw",),
    ".bmp": (".bpw",),
    ".gif": (".gfw",),
}


def is_inline_vrt(path: str) -> bool:
    """Whether a path is the XML of a VRT."""
    return path.lstrip().startswith("<VRTDataset")


def holder(path: str, folder: str = "") -> str | None:
    """The file or folder, on disk or on a server, that holds a dataset. None if there is none, as in memory.

    A relative path counts from `folder`.
    """
    path = vsi.gdal_path(path)
    if vsi.is_on_server(path):
        return path
    if wrapped := _VRT_OPTIONS.match(path) or _WHOLE_FILE.match(path):
        return holder(wrapped["file"], folder)
    if archive := _ARCHIVE.match(path):
        return _archive_holder(archive["rest"], folder)
    if path.startswith("/vsi"):
        return None
    if _DRIVER_PREFIX.match(path) and not os.path.exists(os.path.join(folder, path)):
        return _subdataset_holder(path, folder)
    if folder and not os.path.isabs(path):
        return holder(_joined(folder, path))
    return path


def holders(path: str) -> Iterator[str | None]:
    """The holder of a dataset, and of each dataset behind it through VRTs at any depth. None for one that has none.

    A VRT is read only after its own holder has been yielded, so the caller can first have GDAL forget it.
    """
    waiting = deque([_Named(path, folder="")])
    read_vrts = set()
    while waiting:
        name, folder = waiting.popleft()
        if is_inline_vrt(name):
            sources = _vrt_sources(name, "")
        else:
            yield holder(name, folder)
            vrt = _vrt_path(name, folder)
            if vrt is None or vrt in read_vrts:
                continue
            read_vrts.add(vrt)
            sources = _vrt_sources(vsi.read(vrt, 0, vsi.size(vrt) or 0), os.path.dirname(vrt))
        if sources is None:
            yield None
        else:
            waiting += sources


def files_on_servers(path: str) -> list[str]:
    """The remote files that a dataset is read from."""
    with vsi.failed_statuses():
        files = dict.fromkeys(holders(path))
    return [file for file in files if file and vsi.is_on_server(file)]


class _Named(NamedTuple):
    """A dataset as a VRT names it."""

    name: str
    folder: str  # from which a relative name counts


def _vrt_path(name: str, folder: str) -> str | None:
    """The path of the VRT file that a dataset is, if it is one. It may be in an archive or on a server."""
    if options := _VRT_OPTIONS.match(name):
        name = options["file"]
    path = vsi.gdal_path(name)
    if folder and not os.path.isabs(path):
        path = _joined(folder, path)
    suffix = suffix_of(path)
    if suffix != ".vrt" and not (suffix in ("", ".xml") and _starts_as_vrt(path)):
        return None
    if path.startswith("/vsi"):
        return path
    if os.path.exists(path):
        return os.path.realpath(path)
    return None


def _starts_as_vrt(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    return b"<VRTDataset" in vsi.read(path, 0, _SIGNATURE_BYTES)


def _vrt_sources(xml: str | bytes, folder: str) -> list[_Named] | None:
    """Each dataset that a VRT in `folder` names. None if it is not XML."""
    if isinstance(xml, bytes):
        xml = xml.decode("utf-8-sig", errors="replace")
    try:
        root = ElementTree.fromstring(_BARE_AMPERSAND.sub("&amp;", xml.strip()))
    except ElementTree.ParseError:
        return None
    sources = []
    for element in root.iter():
        if element.tag.lower() in _SOURCE_TAGS and element.text:
            attributes = {name.lower(): value for name, value in element.attrib.items()}
            is_relative = attributes.get("relativetovrt", "0") != "0"
            sources.append(_Named(element.text.strip(), folder if is_relative else ""))
    return list(dict.fromkeys(sources))


def source_path(name: str, folder: str) -> str | None:
    """The path of a file that a VRT names, counting from `folder`. None if it names only a part or a view of one."""
    if _DRIVER_PREFIX.match(name) or is_inline_vrt(name) or _VRT_OPTIONS.match(name):
        return None
    if folder and not os.path.isabs(name):
        return _joined(folder, name)
    return name


def companions(path: str) -> list[str]:
    """The other files that the format of a file may keep its data in."""
    bare, suffix = os.path.splitext(path)
    others = _COMPANIONS.get(suffix.lower(), ())
    if suffix.isupper():
        return [bare + other.upper() for other in others]
    return [bare + other for other in others]


def suffix_of(path: str) -> str:
    """The suffix of a file or URL, in lower case."""
    if vsi.is_on_server(path):
        path, _, _ = path.partition("?")
    return os.path.splitext(path.rstrip("/"))[1].lower()


def _joined(folder: str, path: str) -> str:
    """A path in a folder. Outside the disk, its dots are resolved, so that a cycle of VRTs repeats its names."""
    if not folder.startswith("/vsi"):
        return os.path.join(folder, path)
    first, _, rest = posixpath.normpath(path).partition("/")
    if first == "..":
        return _joined(posixpath.dirname(folder), rest)
    return posixpath.join(folder, posixpath.normpath(path))


def _archive_holder(rest: str, folder: str) -> str | None:
    """The holder of the archive at the start of `rest`, which goes on to name a member."""
    if rest.startswith("{"):
        return holder(rest[1 : rest.rfind("}")], folder)
    if rest.startswith("vsi"):
        rest = "/" + rest
    if not rest.startswith("/vsi"):
        return _file_above(os.path.join(folder, rest))
    archive = _UP_TO_ARCHIVE.match(rest)
    return holder(archive[0] if archive else rest, folder)


def _file_above(path: str) -> str | None:
    """The start of a path that is a file."""
    while not os.path.isfile(path):
        parent = os.path.dirname(path)
        if parent == path:
            return None
        path = parent
    return path


def _subdataset_holder(path: str, folder: str) -> str | None:
    """The holder of a name such as NETCDF:"cube.nc":red or GPKG:tiles.gpkg:red. Drivers differ in where it stands."""
    if quoted := _QUOTED.search(path):
        return holder(quoted["file"], folder)
    fields = path.split(":")
    for start in range(1, len(fields)):
        if fields[start].startswith("/vsi"):
            return holder(re.sub(r":\w+$", "", ":".join(fields[start:])))
        for stop in range(len(fields), start, -1):
            file = os.path.join(folder, ":".join(fields[start:stop]))
            if fields[start] and os.path.exists(file):
                return file
    return None
