"""What a product's own metadata says: which bands it has, and how their numbers scale."""

import json
import math
import re
from dataclasses import dataclass, field
from typing import TypeAlias
from xml.etree import ElementTree

from segment.base.bands import Scaling, name_key
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.inputs.archives import read_text
from segment.inputs.fetching import fetch_text
from segment.inputs.names import base_name, is_metadata
from segment.inputs.sensors import SENTINEL2

_Groups: TypeAlias = dict[str, dict[str, str]]  # the values of an MTL file, by group and key

_MTL_LINE = re.compile(r'(?:^|(?<=\r))\s*(\w+)\s*=\s*"?([^"\r\n]*)', re.MULTILINE)
_MTL_END = re.compile(r"END_GROUP\s*=\s*\w+_METADATA_FILE")
_NOT_ACQUIRED = ("NULL", None)  # the factors of such a band
_COLLECTION_1_SURFACE_SCALE = 1e-4
_COLLECTION_1_SURFACE_BANDS = range(1, 8)


@dataclass(frozen=True)
class Metadata:
    """What we use of a product's metadata."""

    listed: tuple[str, ...] = ()  # the names of its band files
    scalings: dict[str, Scaling] = field(default_factory=dict)  # by the `name_key` of each band
    units: str | None = None


def read_metadata(paths: list[str]) -> Metadata:
    """Parse one metadata file among a product's, a text file for choice. Without one, it is empty."""
    found = [path for path in paths if is_metadata(path)]
    if not found:
        return Metadata()
    path = next((path for path in found if path.lower().endswith(".txt")), found[0])
    text = product_text(path)
    try:
        if SENTINEL2.owns_metadata(base_name(path)):
            return _sentinel2(ElementTree.fromstring(text))
        return _landsat(_mtl_groups(text), paths)
    except (ElementTree.ParseError, KeyError, ValueError, ZeroDivisionError) as error:
        raise InputError(f"{redact(path)} is damaged or incomplete ({error!r}). Download the product again.") from None


def product_text(path: str) -> str:
    """The text of one of a product's files, on disk, in an archive or on a server."""
    if is_remote(path):
        return fetch_text(path)
    return read_text(path)


def _mtl_groups(text: str) -> _Groups:
    """Parse an MTL file in any of its three formats. The groups matter, because Level 2 repeats keys among them."""
    start = text.lstrip()
    if start.startswith("{"):
        return dict(json.loads(text)["LANDSAT_METADATA_FILE"])
    if start.startswith("<"):
        return _xml_groups(text)
    return _text_groups(text)


def _xml_groups(text: str) -> _Groups:
    groups = {}
    for group in ElementTree.fromstring(text):
        groups[group.tag] = {item.tag: item.text or "" for item in group}
    return groups


def _text_groups(text: str) -> _Groups:
    if not _MTL_END.search(text):
        raise ValueError("it ends early")
    groups: _Groups = {}
    group: dict[str, str] = {}
    for key, value in _MTL_LINE.findall(text):
        if key == "GROUP":
            group = groups.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return groups


def _landsat(groups: _Groups, paths: list[str]) -> Metadata:
    contents = groups.get("PRODUCT_CONTENTS") or groups.get("PRODUCT_METADATA", {})
    listed = tuple(name for key, name in contents.items() if key.startswith("FILE_NAME_BAND"))

    # Collection 1, Level 2 comes with the MTL of its Level 1 source, and has one fixed scale.
    if any("_sr_band" in path.lower() for path in paths):
        fixed = Scaling(_COLLECTION_1_SURFACE_SCALE, 0.0)
        scalings = {name_key(f"B{number}"): fixed for number in _COLLECTION_1_SURFACE_BANDS}
        return Metadata(listed, scalings, "reflectance")

    factors = groups.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")
    sunlight = 1.0
    if not factors:
        factors = groups.get("LEVEL1_RADIOMETRIC_RESCALING") or groups.get("RADIOMETRIC_RESCALING", {})
        sunlight = _sine_of_sun(groups)
    factors = factors | groups.get("LEVEL2_SURFACE_TEMPERATURE_PARAMETERS", {})

    # Of several scalings for one band, the last wins.
    scalings = _landsat_scalings(factors, "RADIANCE")
    scalings |= _landsat_scalings(factors, "TEMPERATURE")
    scalings |= _landsat_scalings(factors, "REFLECTANCE", divisor=sunlight)
    if not scalings:
        return Metadata(listed)
    if any(key.startswith("REFLECTANCE") for key in factors):
        return Metadata(listed, scalings, "reflectance")
    return Metadata(listed, scalings, "radiance")


def _sine_of_sun(groups: _Groups) -> float:
    """The sine of the sun's elevation, or 1 at night and where it is not given."""
    elevation = float(groups.get("IMAGE_ATTRIBUTES", {}).get("SUN_ELEVATION", 90))
    if elevation > 0:
        return math.sin(math.radians(elevation))
    return 1.0


def _landsat_scalings(factors: dict[str, str], quantity: str, divisor: float = 1.0) -> dict[str, Scaling]:
    scalings = {}
    for key, value in factors.items():
        if value in _NOT_ACQUIRED:
            continue
        if match := re.fullmatch(rf"{quantity}_MULT_BAND_(?:ST_B)?(\w+)", key):
            scale = float(value)
            offset = float(factors[key.replace("MULT", "ADD")])
            scalings[name_key(f"B{match[1]}")] = Scaling(scale / divisor, offset / divisor)
    return scalings


def _sentinel2(root: ElementTree.Element) -> Metadata:
    quantifications = _elements(root, r"((L2A_)?BOA_)?QUANTIFICATION_VALUE")
    if not quantifications:
        raise KeyError("QUANTIFICATION_VALUE")
    quantification = float(quantifications[0].text or "")

    offsets = {}
    for element in _elements(root, r"(RADIO|BOA)_ADD_OFFSET"):
        offsets[int(element.attrib["band_id"])] = float(element.text or "")

    scalings = {}
    for band_id, name in enumerate(SENTINEL2.bands):  # The XML counts bands from 0, in the order of our table.
        offset = offsets.get(band_id, 0.0)
        scalings[name_key(name)] = Scaling(1 / quantification, offset / quantification)

    listed = tuple(f"{element.text}.jp2" for element in _elements(root, r"IMAGE_FILE(_2A)?"))
    return Metadata(listed, scalings, "reflectance")


def _elements(root: ElementTree.Element, tag_pattern: str) -> list[ElementTree.Element]:
    return [element for element in root.iter() if re.fullmatch(tag_pattern, element.tag)]
