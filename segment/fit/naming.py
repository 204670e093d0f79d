"""Suggest names for classes from their spectra, and make their legend."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.fit.colors import Painter
from segment.fit.palette import distinct_colors, to_oklab
from segment.model.legend import Class, Legend, Naming, numbered_name


class _Cover(NamedTuple):
    """A kind of cover, with the colours of its darkest class and of its brightest."""

    name: str
    dark: tuple[int, int, int]
    bright: tuple[int, int, int]


_WATER = _Cover("Water", (20, 70, 150), (120, 190, 235))
_DENSE_VEGETATION = _Cover("Dense vegetation", (16, 84, 44), (72, 170, 80))
_SPARSE_VEGETATION = _Cover("Sparse vegetation", (140, 170, 70), (215, 228, 140))
_BARE = _Cover("Bare or built", (150, 92, 70), (236, 196, 150))
_BRIGHT = _Cover("Bright or cloud", (215, 215, 222), (252, 252, 252))

_ONLY_SHADE = 0.4  # of the way from dark to bright, for the only class of a cover

_NEEDED_ROLES = {"green", "red", "nir"}
_USED_ROLES = _NEEDED_ROLES | {"blue", "swir1"}

# Cloud is bright in the green, and about as bright in the near infrared.
_BRIGHT_REFLECTANCE = 0.3
_BRIGHT_OVER_MEDIAN = 2.2
_BRIGHT_MOST_NDWI = 0.2
# NDWI is green against near infrared, and MNDWI green against short-wave infrared.
_WATER_NDWI_ALONE = 0.25
_WATER_NDWI = 0.12
_WATER_MNDWI = 0.3
_DIM_WATER_MNDWI = 0.2
_MARSH_NDWI = 0.15
_MARSH_MNDWI = 0.1
# Infrared is measured against the scene's median, and the near infrared also against its brightest.
_DIM_WATER_INFRARED = 0.6
_BLACK_INFRARED = 0.25
_DARK_INFRARED = 0.55
_DARK_NIR = 0.3
_THICK_HAZE = 0.17  # The darkest red is measured against the brightest near infrared too.
# NDVI is near infrared against red.
_DENSE_NDVI = 0.5
_SPARSE_NDVI = 0.3
_BARE_NDVI = 0.25
_DRY_BARE_NDVI = 0.4


class _Levels(NamedTuple):
    """How bright one band is over the scene."""

    darkest: float
    median: float
    brightest: float


class _Measures(NamedTuple):
    """What the rules look at in one spectrum."""

    ndwi: float
    mndwi: float | None  # None without a short-wave band
    ndvi: float
    infrared: float  # the brightest infrared band, over the scene's median


class Namer:
    """Names the clusters of one scene, of which it gets (bands, pixels) to judge their brightness by."""

    def __init__(self, band_set: BandSet, pixels: np.ndarray) -> None:
        # Layers are not light, and a time series has the look of its first date.
        first_date = band_set.bands[0].date
        self._count = sum(band.date == first_date for band in band_set.without_layers().bands)
        self._is_series = first_date is not None
        band_set = replace(band_set, bands=band_set.bands[: self._count])
        self._painter = Painter(band_set, pixels[: self._count])
        self._units = band_set.units
        self._bands = {band.role: at for at, band in enumerate(band_set.bands) if band.role in _USED_ROLES}
        self._levels = {}
        for role, at in self._bands.items():
            self._levels[role] = _Levels(*np.quantile(pixels[at], (0.005, 0.5, 0.995)))

    def by_brightness(self, spectra: np.ndarray) -> np.ndarray:
        """The numbers of some (clusters, bands) means, from dark to bright."""
        return np.argsort(spectra[:, : self._count].sum(axis=1), kind="stable")

    def legend(self, spectra: np.ndarray, taken: Sequence[str] = ()) -> Legend:
        """A class for each cluster, from their (clusters, bands) means, in other colours than those `taken`."""
        spectra = spectra[:, : self._count]
        covers = [self._cover(spectrum) for spectrum in spectra]
        colors = distinct_colors(self._colors(spectra, covers), taken)
        classes = []
        for cluster, (cover, color) in enumerate(zip(covers, colors, strict=True)):
            value = cluster + 1
            naming: Naming
            if cover is None:
                naming = "numbered"
                name = numbered_name(value)
            else:
                naming = "suggested"
                name = cover.name
                if covers.count(cover) > 1:
                    name += f" {covers[:value].count(cover)}"
            classes.append(Class(value=value, name=name, color=color, naming=naming, id=value, clusters=(cluster,)))
        return tuple(classes)

    def _colors(self, spectra: np.ndarray, covers: list[_Cover | None]) -> np.ndarray:
        """A shade of its cover for each cluster that has one, and its own colour for any other."""
        wanted = self._painter.colors(spectra)
        for cover in set(covers):
            if cover is not None:
                clusters = [cluster for cluster, own in enumerate(covers) if own == cover]
                wanted[clusters] = _shades(cover, len(clusters))
        return wanted

    def _cover(self, means: np.ndarray) -> _Cover | None:
        """The kind of cover that a spectrum shows, or None when unsure."""
        if self._is_series or not self._bands.keys() >= _NEEDED_ROLES:
            return None
        spectrum = {str(role): float(means[at]) for role, at in self._bands.items()}
        measures = self._measure(spectrum)

        if spectrum["green"] > self._bright_green() and abs(measures.ndwi) < _BRIGHT_MOST_NDWI:
            return _BRIGHT
        if _is_water(measures):
            return _WATER
        if measures.ndvi > _DENSE_NDVI:
            return _DENSE_VEGETATION

        dark_nir = spectrum["nir"] < _DARK_NIR * self._levels["nir"].brightest
        if dark_nir or measures.infrared < _DARK_INFRARED or _is_damp(measures):  # shadow, marsh, or a shore
            return None
        dry = not self._haze() and spectrum.get("swir1", 0) > spectrum["nir"]
        if measures.ndvi < _BARE_NDVI or (dry and measures.ndvi < _DRY_BARE_NDVI):
            return _BARE
        if measures.ndvi > _SPARSE_NDVI:
            return _SPARSE_VEGETATION
        return None

    def _measure(self, spectrum: dict[str, float]) -> _Measures:
        infrared = spectrum["nir"] / (self._levels["nir"].median or 1)
        mndwi = None
        if "swir1" in spectrum:
            infrared = max(infrared, spectrum["swir1"] / (self._levels["swir1"].median or 1))
            mndwi = _contrast(spectrum["green"], spectrum["swir1"])
        clear_red = spectrum["red"] - self._haze()
        clear_nir = spectrum["nir"] - min(self._haze() / 2, self._levels["nir"].darkest)
        return _Measures(
            ndwi=_contrast(spectrum["green"], spectrum["nir"]),
            mndwi=mndwi,
            ndvi=_contrast(clear_nir, clear_red),
            infrared=infrared,
        )

    def _haze(self) -> float:
        """How much haze lifts the red band of raw numbers.

        Imagery in bytes is never corrected for it. In any other, it matters where the darkest ground is bluish, and
        far from black.
        """
        if self._units != "raw numbers":
            return 0.0
        darkest = {role: levels.darkest for role, levels in self._levels.items()}
        is_bluish = darkest.get("blue", 0) > darkest["green"] > darkest["red"]
        brightest = self._levels["nir"].brightest
        if brightest <= 255 or (is_bluish and darkest["red"] > _THICK_HAZE * brightest):
            return darkest["red"]
        return 0.0

    def _bright_green(self) -> float:
        if self._units in ("reflectance", "fractions"):
            return _BRIGHT_REFLECTANCE
        return _BRIGHT_OVER_MEDIAN * self._levels["green"].median


def _contrast(one: float, other: float) -> float:
    """The normalised difference, from -1 to 1."""
    return (one - other) / (abs(one) + abs(other) or 1)


def _is_water(measures: _Measures) -> bool:
    if measures.mndwi is None:
        return measures.ndwi > _WATER_NDWI_ALONE
    # Snow has a high MNDWI too, but neither a high NDWI nor dim infrared.
    wet = measures.mndwi > _WATER_MNDWI and measures.ndwi > _WATER_NDWI
    dim = measures.mndwi > _DIM_WATER_MNDWI and measures.infrared < _DIM_WATER_INFRARED
    return wet or dim or measures.infrared < _BLACK_INFRARED


def _is_damp(measures: _Measures) -> bool:
    if measures.mndwi is None:
        return measures.ndwi > _MARSH_NDWI
    return measures.mndwi > _MARSH_MNDWI


def _shades(cover: _Cover, count: int) -> np.ndarray:
    """The OKLab colours for the `count` classes of a cover, from dark to bright."""
    shares = np.array([_ONLY_SHADE])
    if count > 1:
        shares = np.linspace(0, 1, count)
    rgb = cover.dark + np.outer(shares, np.subtract(cover.bright, cover.dark))
    return to_oklab(rgb / 255)
