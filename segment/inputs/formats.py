"""Which files and folders are rasters, and which only belong to one."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from segment.inputs.names import base_name, has_raster_suffix, is_archive, is_metadata, natural_key

# A folder that holds one of these is itself a raster: a Zarr store or an ESRI grid.
STORE_MARKERS = frozenset({".zgroup", ".zarray", ".zmetadata", "zarr.json", "hdr.adf", "HDR.ADF"})

# Headers, each with the usual suffixes of its data file: ENVI and ESRI, SAGA, Idrisi.
_DATA_SUFFIXES = {
    ".hdr": ("", ".img", ".dat", ".bil", ".bsq", ".bip", ".raw", ".bin", ".envi", ".flt"),
    ".sgrd": (".sdat",),
    ".rdc": (".rst",),
}
_OTHER_RASTER = re.compile(r"\.(gpkg|sdat|sg-grd-z)$", re.I)
_SIDECAR = re.compile(
    r"\.(ovr|msk|xml|prj|wld|(tf|tiff?|pg|png|jg|jpg|j2|bl|sd)w|qml|qmd|qlr|sld|lyrx?|aux|rrd|json|dbf|cpg|shp|shx|sb[nx]"
    r"|qix|mgrd|sta|stx|enp|clr|rpb|imd|ige|rde|md5|sha\d+|lock"
    r"|gpkg-(wal|shm)|geojson|km[lz]|qg[sz]|html?|md|log|ini|db)$",
    re.I,
)
_SNAP_BAND = re.compile(r"(?P<folder>.*\.data)[/\\][^/\\]+\.img")
_SNAP_TIE_POINTS = re.compile(r"\.data[/\\]tie_point_grids[/\\]")


def is_sidecar(path: str) -> bool:
    """Whether a file is of a kind that lies beside rasters, and is none itself."""
    return bool(_SIDECAR.search(base_name(path))) and not is_metadata(path)


def is_header(path: str) -> bool:
    """Whether a file is the header of a data file beside it."""
    return _suffix(path) in _DATA_SUFFIXES


def snap_folder(path: str) -> str | None:
    """The folder of a SNAP product, if a file is one of its bands."""
    if band := _SNAP_BAND.fullmatch(path):
        return band["folder"]
    return None


def usable_files(paths: Sequence[str]) -> list[str]:
    """The rasters, archives and product metadata in natural order, without sidecars and hidden files."""
    stores = _stores(paths)
    files = [path for path in paths if not _lies_in(path, stores)]
    described = set(data_files(files).values())
    usable = sorted(stores)
    for path in files:
        name = base_name(path)
        if name.startswith(".") or _SNAP_TIE_POINTS.search(path):
            continue
        is_raster = has_raster_suffix(name) or _OTHER_RASTER.search(name) or path in described
        if is_raster or is_archive(path) or is_metadata(path):
            usable.append(path)
    return sorted(usable, key=natural_key)


def data_files(paths: Sequence[str]) -> dict[str, str]:
    """The data file of each header among some files. That of an ENVI header may have any suffix."""
    headers = [path for path in paths if is_header(path)]
    if not headers:
        return {}
    by_bare_path = defaultdict(list)
    for path in paths:
        if not is_header(path) and not is_sidecar(path):
            for bare in {path, os.path.splitext(path)[0]}:
                by_bare_path[bare].append(path)
    found = {}
    for header in headers:
        bare, _ = os.path.splitext(header)
        if data := _data_file(header, by_bare_path[bare]):
            found[header] = data
    return found


def _data_file(header: str, namesakes: list[str]) -> str | None:
    """The file with a usual suffix, or else the largest, since notes and statistics may share its name."""
    bare, _ = os.path.splitext(header)
    by_suffix = {path[len(bare) :].lower(): path for path in namesakes}
    for suffix in _DATA_SUFFIXES[_suffix(header)]:
        if suffix in by_suffix:
            return by_suffix[suffix]
    if _suffix(header) != ".hdr":
        return None
    return max(namesakes, key=_size, default=None)


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _stores(paths: Sequence[str]) -> set[str]:
    """The folders that are rasters. Each array of a Zarr store has a marker too, so only the outermost count."""
    marked = {os.path.dirname(path) or "." for path in paths if os.path.basename(path) in STORE_MARKERS}
    return {folder for folder in marked if not _lies_in(folder, marked)}


def _lies_in(path: str, folders: set[str]) -> bool:
    while folders and (parent := os.path.dirname(path)) != path:
        if (parent or ".") in folders and path != ".":
            return True
        path = parent
    return False
