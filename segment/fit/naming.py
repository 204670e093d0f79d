"""Suggest names and natural colours for classes from their spectra."""

from collections import defaultdict

import numpy as np

from segment.base.bands import BandSet
from segment.model.legend import Class, Legend, distinct_color, plain_name

SUGGESTED = " (suggested)"
_SHADES = {  # for the darkest class of a kind, and for the brightest
    "Water": ((20, 70, 150), (120, 190, 235)),
    "Dense vegetation": ((16, 84, 44), (72, 170, 80)),
    "Sparse vegetation": ((140, 170, 70), (215, 228, 140)),
    "Bare or built": ((150, 92, 70), (236, 196, 150)),
    "Bright or cloud": ((215, 215, 222), (252, 252, 252)),
}
_UNSURE = ("#8e6bbf", "#d1495b", "#f0a830", "#ee9cc4", "#5d5d6b", "#7a2e6b")  # unlike any natural colour


def levels(band_set: BandSet, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """The darkest, median and brightest level of the bands that naming uses, from a (bands, pixels) sample."""
    used = ("green", "red", "nir", "swir1")
    return {
        band.role: np.quantile(own, (0.005, 0.5, 0.995))
        for band, own in zip(band_set.bands, pixels, strict=True)
        if band.role in used
    }


def suggest(band_set: BandSet, means: np.ndarray, scene: dict[str, np.ndarray]) -> Legend:
    """A legend for clusters with these (clusters, bands) means, in a scene with these `levels`."""
    roles = {band.role: at for at, band in enumerate(band_set.bands) if band.role}
    kinds: list[str | None] = [None] * len(means)
    if {"green", "red", "nir"} <= roles.keys():
        kinds = [_kind({role: mean[at] for role, at in roles.items()}, scene, band_set.units) for mean in means]
    members = defaultdict(list)
    for cluster, kind in enumerate(kinds):
        members[kind].append(cluster)
    classes = []
    for cluster, kind in enumerate(kinds):
        at, count = members[kind].index(cluster), len(members[kind])
        if kind is None:
            name = plain_name(cluster + 1)
            color = _UNSURE[at] if count < len(kinds) and count <= len(_UNSURE) else distinct_color(at)
        else:
            name = f"{kind}{f' {at + 1}' if count > 1 else ''}{SUGGESTED}"
            dark, bright = np.array(_SHADES[kind])
            color = (
                "#" + bytes((dark + (bright - dark) * (at / (count - 1) if count > 1 else 0.4)).astype(np.uint8)).hex()
            )
        classes.append(Class(cluster + 1, name, color, (cluster,)))
    return tuple(classes)


def _contrast(one: float, other: float) -> float:
    return (one - other) / (abs(one) + abs(other) or 1)


def _kind(spectrum: dict[str, float], scene: dict[str, np.ndarray], units: str | None) -> str | None:
    """The kind of cover, or None when unsure. `scene` holds each role's darkest, median and brightest level."""
    green, red, nir = spectrum["green"], spectrum["red"], spectrum["nir"]
    wet = _contrast(green, nir)
    soaked = _contrast(green, spectrum["swir1"]) if "swir1" in spectrum else None
    infrared = max(spectrum[role] / (scene[role][1] or 1) for role in ("nir", "swir1") if role in spectrum)
    haze = 0.0
    if units == "raw numbers" and scene["nir"][2] <= 255:  # Bytes are never corrected for haze, which lifts red most.
        haze = scene["red"][0]
    greenness = _contrast(nir - min(haze / 2, scene["nir"][0]), red - haze)
    if green > (0.3 if units in ("reflectance", "fractions") else 2.2 * scene["green"][1]) and abs(wet) < 0.2:
        return "Bright or cloud"
    if soaked is None and wet > 0.25:
        return "Water"
    # Snow is soaked too, but neither wet nor dark in the infrared.
    if soaked is not None and ((soaked > 0.3 and wet > 0.12) or (soaked > 0.2 and infrared < 0.6) or infrared < 0.25):
        return "Water"
    if greenness > 0.5:
        return "Dense vegetation"
    dark = infrared < 0.55 or nir < 0.3 * scene["nir"][2]
    if dark or (wet > 0.15 if soaked is None else soaked > 0.1):  # marsh, shadow, or a shore
        return None
    if greenness < 0.25 or (greenness < 0.4 and not haze and spectrum.get("swir1", 0) > nir):
        return "Bare or built"
    return "Sparse vegetation" if greenness > 0.3 else None
