"""What a file's name says: its format, its band, and what kind of layer it may be."""

import os
import re
import zlib
from collections.abc import Sequence
from urllib.parse import unquote

from segment.base.urls import is_remote, redact
from segment.inputs.band_words import is_helper, role_in
from segment.inputs.quality import quality_named
from segment.inputs.sensors import SENSORS

BAND_NUMBER = re.compile(r"(?<![a-z0-9])(?:band|b)[\W_]?(\d{1,3}a?(?:_vcid_\d)?)(?![a-z0-9])", re.I)

_RASTER = re.compile(r"\.(g?tiff?|jp2|j2k|img|vrt|nc4?|png|jpe?g|bil|bsq|bip|asc|hgt|hdf|h5|ecw|sid|ntf|pix)$", re.I)
_FORMAT_SUFFIX = re.compile(rf"{_RASTER.pattern}|\.(SAFE|dat|raw|txt|zarr|dim)$", re.I)
_RARER_SUFFIX = re.compile(r"\.(sdat|sg-grd-z|gpkg|envi|flt|bin|rst)$", re.I)
_ARCHIVE = re.compile(r"\.(zip|tar|tar\.gz|tgz)$", re.I)
_METADATA = re.compile(r"(_MTL\.(txt|xml|json)|^MTD_MSIL(1C|2A)\.xml)$", re.I)
_PREVIEW = re.compile(
    r"(?<![a-z])(thumb(nail)?|preview|browse|quick[\W_]?look|tci|pvi|ql|visual|(true|false|natural)[\W_]?colou?r"
    r"|classification)s?(?![a-z])",
    re.I,
)
_PICTURE = re.compile(r"\.(png|jpe?g)$", re.I)
_RESOLUTION_OR_LEVEL = re.compile(r"(\d\d)m\b|_(sr|toa)_")
_TRAILING_QUALIFIERS = re.compile(r"([\W_](\d\dm|clip|B\d\w))+$", re.I)
_PART_OF_FILE = re.compile(r'(NETCDF|HDF5|ZARR|GPKG):("(?P<quoted>.+)"|(?P<plain>[^"]+)):(?P<part>[^:"\\]+)', re.I)
_ZIPPED_STORE = re.compile(r'ZARR:"/vsi\w+/\{(.+)\}"')
_WRAPPED_URL = re.compile(r"/vsicurl\?(?:.*&)?url=([^&]+)")
_PARAMETERS = re.compile(r"[?;&#][\w-]+=.*")  # They may hold a token.
_UNFIT_FOR_FILE_NAMES = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f]')
_WINDOWS_DEVICE = re.compile(r"^(CON|PRN|AUX|NUL|COM\d|LPT\d)(?= *\.)", re.I)  # with any suffix
_MOST_NAME_BYTES = 232  # of 255, with room for _confidence.tif.aux.xml
_SHORTENED_BYTES = 100


def base_name(path: str) -> str:
    """The name of the file at a path or URL. That of a variable or table is joined to its file's."""
    if part := _PART_OF_FILE.fullmatch(path):
        _, slash, last = part["part"].rpartition("/")
        if slash:
            return last
        return f"{bare_name(file_of(path))}_{last}"
    if store := _ZIPPED_STORE.fullmatch(path):
        return os.path.basename(store[1])
    if not is_remote(path):
        return os.path.basename(path)
    if wrapped := _WRAPPED_URL.search(path):
        return base_name(unquote(wrapped[1]))
    name = unquote(redact(path)).rstrip("/").rsplit("/", 1)[-1]
    return _PARAMETERS.sub("", name)


def file_of(path: str) -> str:
    """The file in one of GDAL's names for a variable or a table, such as NETCDF:"cube.nc":red, or else the path."""
    if part := _PART_OF_FILE.fullmatch(path):
        return part["quoted"] or part["plain"]
    return path


def stem(path: str) -> str:
    """A file's name without its format's suffixes, of which it may have two."""
    name = _ARCHIVE.sub("", base_name(path))
    return _FORMAT_SUFFIX.sub("", name)


def bare_name(path: str) -> str:
    """A file's name without any format's suffix. A stem keeps the rarer ones, and outputs are named by it."""
    return _RARER_SUFFIX.sub("", stem(path))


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


def claims_folder(path: str) -> bool:
    """Whether a file is metadata without an ID, which makes its folder a product, whatever that is called."""
    return any(sensor.owns_metadata(base_name(path)) for sensor in SENSORS)


def has_raster_suffix(name: str) -> bool:
    """Whether a file's suffix is that of a common raster format."""
    return bool(_RASTER.search(name))


def is_picture(path: str) -> bool:
    """Whether a file is a PNG or a JPEG."""
    return bool(_PICTURE.search(base_name(path)))


def is_named_as_preview(path: str) -> bool:
    """Whether a file's name has a word for a rendering of a scene, such as thumb or true colour."""
    return bool(_PREVIEW.search(base_name(path)))


def may_be_preview(path: str) -> bool:
    """Whether a file's format or name is that of a preview."""
    return is_picture(path) or is_named_as_preview(path)


def without_previews(product_files: Sequence[str]) -> list[str]:
    """A product's files without its previews and pictures, unless it has no other rasters."""
    kept = [path for path in product_files if not may_be_preview(path)]
    if all(map(is_metadata, kept)):
        return list(product_files)
    return kept


def is_only_a_kind(path: str) -> bool:
    """Whether a file's whole name says what kind of file it is, as preview.tif and mask.tif do."""
    name = bare_name(path)
    return bool(_PREVIEW.fullmatch(name)) or all(map(is_helper, words_in(name)))


def is_quality_file(path: str) -> bool:
    """Whether a file is a QA layer that we can read."""
    return quality_named(base_name(path)) is not None


def is_helper_file(path: str) -> bool:
    """Whether a file's name ends like that of a QA, mask or angle layer. A scene may have "mask" elsewhere in its."""
    if is_quality_file(path):
        return True
    words = words_in(_TRAILING_QUALIFIERS.sub("", bare_name(path)))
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


def fit_name(name: str) -> str:
    """A name that can begin a file's name on Windows too. One that can stays as it is."""
    name = _UNFIT_FOR_FILE_NAMES.sub("_", name) or "scene"
    name = _WINDOWS_DEVICE.sub(r"\1_", name)
    encoded = os.fsencode(name)
    if len(encoded) <= _MOST_NAME_BYTES:
        return name
    start = encoded[:_SHORTENED_BYTES].decode(errors="ignore")
    return f"{start}_{zlib.crc32(encoded):08x}"
