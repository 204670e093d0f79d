"""What a file's name says: its format, its band, and whether it is worth reading."""

import os
import re
from collections.abc import Sequence
from urllib.parse import unquote

from segment.base.urls import is_remote, redact
from segment.inputs.quality import quality_named
from segment.inputs.sensors import is_helper, role_in

BAND_NUMBER = re.compile(r"(?<![a-z0-9])(?:band|b)[\W_]?(\d{1,3}a?(?:_vcid_\d)?)(?![a-z0-9])", re.I)

_RASTER = re.compile(r"\.(g?tiff?|jp2|j2k|img|vrt|nc4?|png|jpe?g|bil|bsq|bip|asc|hgt|hdf|h5|ecw|sid|ntf|pix)$", re.I)
_FORMAT_SUFFIX = re.compile(rf"{_RASTER.pattern}|\.(SAFE|dat|raw|txt)$", re.I)
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.I)
_METADATA = re.compile(r"(_MTL\.(txt|xml|json)|^MTD_MSIL(1C|2A)\.xml)$", re.I)
_SIDECAR = re.compile(r"\.(ovr|msk|xml|prj|wld|tfw|pgw|jgw|j2w|qml|aux|json)$", re.I)
_PREVIEW = re.compile(r"thumb|preview|browse|quick_?look|(?<![a-z0-9])(tci|pvi|ql)(?![a-z0-9])", re.I)
_PICTURE = re.compile(r"\.(png|jpe?g)$", re.I)
_RESOLUTION_OR_LEVEL = re.compile(r"(\d\d)m\b|_(sr|toa)_")
_TRAILING_QUALIFIERS = re.compile(r"([\W_](\d\dm|clip|B\d\w))+$", re.I)


def base_name(path: str) -> str:
    """The name of the file at a path or URL."""
    if is_remote(path):
        return unquote(redact(path)).rsplit("/", 1)[-1]
    return os.path.basename(path)


def stem(path: str) -> str:
    """A file's name without its format's suffixes, of which it may have two."""
    name = _ARCHIVE.sub("", base_name(path))
    return _FORMAT_SUFFIX.sub("", name)


def words_in(text: str) -> list[str]:
    """The runs of letters and digits in a name."""
    return re.split(r"[\W_]+", text)


def natural_key(name: str) -> list[tuple[int, str]]:
    """A key that sorts B2 before B10, and B8A between B8 and B9."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.lower())
    return [(int(part), "") if part.isdecimal() else (-1, part) for part in parts]


def is_archive(path: str) -> bool:
    """Whether a path is a local zip or tar file."""
    return bool(_ARCHIVE.search(path)) and not is_remote(path)


def is_metadata(path: str) -> bool:
    """Whether a file is a product's metadata."""
    return bool(_METADATA.search(base_name(path)))


def is_sidecar(path: str) -> bool:
    """Whether a file only adds to a raster beside it."""
    return bool(_SIDECAR.search(path)) and not is_metadata(path)


def is_quality_file(path: str) -> bool:
    """Whether a file is a QA layer that we can read."""
    return quality_named(base_name(path)) is not None


def is_helper_file(path: str) -> bool:
    """Whether a file's name ends like that of a QA, mask or angle layer. A scene may have "mask" elsewhere in its."""
    if is_quality_file(path):
        return True
    words = words_in(_TRAILING_QUALIFIERS.sub("", stem(path)))
    ending = "_".join(words[-2:]).upper()
    return is_helper(words[-1]) or ending.startswith(("QA_", "MSK_"))


def band_word(path: str) -> str | None:
    """The band that a file's name says it holds, such as B04 or nir."""
    name = stem(path)
    if numbers := BAND_NUMBER.findall(name):
        return f"B{numbers[-1].upper()}"
    return role_in(name)


def repeats_bands(paths: Sequence[str]) -> bool:
    """Whether two files hold the same band at the same resolution, and so belong to different scenes."""
    kinds = []
    for path in paths:
        if word := band_word(path):
            kinds.append((word, *_RESOLUTION_OR_LEVEL.findall(path)))
    return len(set(kinds)) < len(kinds)


def usable_files(paths: Sequence[str]) -> list[str]:
    """The rasters, archives and product metadata in natural order, without previews, sidecars and hidden files."""
    described = {path[: -len(".hdr")] for path in paths if path.lower().endswith(".hdr")}
    rasters = []
    metadata = []
    for path in paths:
        name = base_name(path)
        if name.startswith("."):
            continue
        if _RASTER.search(name) or is_archive(path) or _has_header(path, described):
            rasters.append(path)
        elif is_metadata(path):
            metadata.append(path)
    return sorted(_without_previews(rasters) + metadata, key=natural_key)


def _has_header(path: str, described: set[str]) -> bool:
    """Whether a file has an ENVI header. `described` holds the paths of the headers without their suffix."""
    bare, suffix = os.path.splitext(path)
    return path in described or (bare in described and suffix in (".dat", ".raw"))


def _without_previews(paths: list[str]) -> list[str]:
    """Drop previews, and plain pictures that lie among other rasters, unless there is nothing else."""
    kept = [path for path in paths if not _PREVIEW.search(base_name(path))] or paths
    return [path for path in kept if not _PICTURE.search(path)] or kept
