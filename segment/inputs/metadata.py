"""What a product's own metadata says: which bands it has, and how their numbers scale."""

import json
import math
import re
from dataclasses import dataclass
from xml.etree import ElementTree

from segment.errors import InputError
from segment.inputs import paths as files
from segment.inputs.sensors import SENSORS


@dataclass(frozen=True)
class Metadata:
    listed: tuple[str, ...] = ()  # file names
    scaling: tuple[tuple[str, float, float], ...] = ()  # band, scale, offset
    units: str | None = None


def read_metadata(paths: list[str]) -> Metadata:
    """Parse the first metadata file among a product's. Without one, the bands stay unscaled."""
    found = sorted(filter(files.is_metadata, paths), key=lambda path: not path.lower().endswith(".txt"))
    if not found:
        return Metadata()
    text = files.read_text(found[0])
    try:
        if files.base_name(found[0]).upper().startswith("MTD"):
            return _sentinel2(ElementTree.fromstring(text))
        return _landsat(_groups(text), surface_files=any("_sr_band" in path.lower() for path in paths))
    except InputError:
        raise
    except (ElementTree.ParseError, KeyError, ValueError, StopIteration, ZeroDivisionError) as error:
        raise InputError(f"{found[0]} is damaged or incomplete ({error!r}). Download the product again.") from None


def _groups(text: str) -> dict[str, dict[str, str]]:
    """An MTL file's values by group, from any of its three formats. Level 2 repeats keys from group to group."""
    if text.lstrip().startswith("{"):
        return dict(json.loads(text)["LANDSAT_METADATA_FILE"])
    if text.lstrip().startswith("<"):
        return {group.tag: {item.tag: item.text or "" for item in group} for group in ElementTree.fromstring(text)}
    if not re.search(r"END_GROUP\s*=\s*\w+_METADATA_FILE", text):
        raise ValueError("it ends early")
    groups: dict[str, dict[str, str]] = {}
    group: dict[str, str] = {}
    for key, value in re.findall(r'(?:^|(?<=\r))\s*(\w+)\s*=\s*"?([^"\r\n]*)', text, re.MULTILINE):
        if key == "GROUP":
            group = groups.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return groups


def _landsat(groups: dict[str, dict[str, str]], surface_files: bool) -> Metadata:
    contents = groups.get("PRODUCT_CONTENTS") or groups.get("PRODUCT_METADATA", {})
    listed = tuple(name for key, name in contents.items() if key.startswith("FILE_NAME_BAND"))
    if surface_files:  # Collection 1, Level 2 comes with the MTL of its Level 1 source, and has one fixed scale.
        return Metadata(listed, tuple((f"B{number}", 1e-4, 0.0) for number in range(1, 8)), "reflectance")
    sun = 1.0
    if not (factors := groups.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")):
        factors = groups.get("LEVEL1_RADIOMETRIC_RESCALING") or groups.get("RADIOMETRIC_RESCALING", {})
        elevation = float(groups.get("IMAGE_ATTRIBUTES", {}).get("SUN_ELEVATION", 90))
        sun = math.sin(math.radians(elevation)) if elevation > 0 else 1.0
    factors = factors | groups.get("LEVEL2_SURFACE_TEMPERATURE_PARAMETERS", {})
    scaling = {}
    for kind, divisor in (("RADIANCE", 1.0), ("TEMPERATURE", 1.0), ("REFLECTANCE", sun)):  # The last one wins.
        for key, value in factors.items():
            if match := re.fullmatch(rf"{kind}_MULT_BAND_(?:ST_B)?(\w+)", key):
                offset = float(factors[key.replace("MULT", "ADD")])
                scaling[match[1]] = (f"B{match[1]}", float(value) / divisor, offset / divisor)
    units = "reflectance" if any(key.startswith("REFLECTANCE") for key in factors) else "radiance"
    return Metadata(listed, tuple(scaling.values()), units if scaling else None)


def _sentinel2(root: ElementTree.Element) -> Metadata:
    def tagged(pattern: str) -> list[ElementTree.Element]:
        return [element for element in root.iter() if re.fullmatch(pattern, element.tag)]

    quantification = float(next(iter(tagged(r"((L2A_)?BOA_)?QUANTIFICATION_VALUE"))).text or "")
    offsets = {int(item.attrib["band_id"]): float(item.text or "") for item in tagged(r"(RADIO|BOA)_ADD_OFFSET")}
    scaling = tuple(  # The XML counts bands from 0, in the order of the sensor's table.
        (name, 1 / quantification, offsets.get(at, 0.0) / quantification) for at, name in enumerate(SENSORS[0].bands)
    )
    return Metadata(tuple(f"{item.text}.jp2" for item in tagged(r"IMAGE_FILE(_2A)?")), scaling, "reflectance")
