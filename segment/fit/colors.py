"""The colour that each class has on the ground, from its spectrum.

Colours are rows of OKLab: a lightness, and a tint of two parts, green to red and blue to yellow.
"""

import numpy as np

from segment.base.bands import BandSet
from segment.base.composite import GAMMA
from segment.fit.light import Light, find_light
from segment.fit.palette import to_oklab

_MOST_PIXELS = 1000  # Enough for a colour, and quick with hundreds of bands.
_STRETCH_QUANTILES = (0.005, 0.98)
_HAZE_SHARE = 0.85  # of a band's darkest value. The rest is the light of the darkest ground.

# A map is lighter and more colourful than its picture, since a mean is greyer than the pixels that it is made of.
_PICTURE_LIGHTNESS = (0.2, 1)
_MAP_LIGHTNESS = (0.32, 0.93)
_CHROMA_GAIN = 1.5
_BLACK_LEVEL = 0.05  # Nearer to black, the least difference between bands would be a strong hue.

_SOIL_TINT = (0.003, 0.028)  # To stretch each band alone makes bare ground grey, and this gives its warmth back.
_LEAF_TINT = (-0.09, 0.075)
_LEAF_NDVI = (0.3, 0.65)  # where the tint sets in, and where it is full
_WATER_TINT = (-0.035, -0.09)
_WATER_NIR = (0.15, 0.3)  # where the tint is full, and where it ends, as shares of the brightest near infrared
_BARE_QUANTILE = 0.95  # The ground that is redder than this is taken to be bare.
_MOST_NIR_GAIN = 2.5

# Without natural colour, the classes run from navy through purple and red to yellow.
_RAMP_LIGHTNESS = (0.33, 0.92)
_RAMP_HUES = (255, 460)  # degrees
_RAMP_CHROMA = 0.13


class Painter:
    """Finds the colours of the clusters of one scene, of which it gets (bands, pixels) to judge their light by."""

    def __init__(self, band_set: BandSet, pixels: np.ndarray) -> None:
        pixels = pixels[:, :_MOST_PIXELS]
        stretch = np.quantile(pixels, _STRETCH_QUANTILES, axis=1)
        self._darkest, self._brightest = stretch
        self._light = find_light(band_set, pixels, stretch)
        self._infrared = None
        if self._light and self._light.nir is not None:
            self._infrared = _Infrared(pixels, stretch, self._light.red, self._light.nir)

    def colors(self, spectra: np.ndarray) -> np.ndarray:
        """A colour for each of the (clusters, bands) means, which run from dark to bright. Some may be alike."""
        if self._light is None:
            return _ramp(len(spectra))
        colors = to_oklab(self._levels(spectra, self._light) ** GAMMA)
        lightness = np.interp(colors[:, 0], _PICTURE_LIGHTNESS, _MAP_LIGHTNESS)
        tints = _CHROMA_GAIN * colors[:, 1:]
        if self._infrared:
            tints += _SOIL_TINT
            tints = _blend(tints, _LEAF_TINT, self._infrared.leaf_shares(spectra))
            tints = _blend(tints, _WATER_TINT, self._infrared.water_shares(spectra))
        return np.column_stack([lightness, tints])

    def _levels(self, spectra: np.ndarray, light: Light) -> np.ndarray:
        """The red, green and blue of each spectrum, from 0 to 1."""
        visible = [light.red, light.green, light.blue]
        black = self._darkest[visible]
        white = self._brightest[visible]
        if light.nir is None:
            # A camera has balanced its bands. To stretch each alone would turn a green field grey.
            black = (black + black.min()) / 2
            white = np.full(len(visible), white.max())
        span = np.where(white > black, white - black, 1)
        levels = np.clip((spectra[:, visible] - black) / span, 0, 1)
        return _BLACK_LEVEL + (1 - _BLACK_LEVEL) * levels


class _Infrared:
    """Tells leaves from water by the near infrared, since both are nearly black to the eye."""

    def __init__(self, pixels: np.ndarray, stretch: np.ndarray, red: int, nir: int) -> None:
        darkest, brightest = stretch
        self._bands = [red, nir]
        # In a scene without water, the darkest near infrared is ground, and its haze is no more than the red's.
        self._haze = _HAZE_SHARE * np.array([darkest[red], min(darkest[red], darkest[nir])])
        self._brightest_nir = brightest[nir] - self._haze[1] or 1

        # Raw numbers may have any gain, but bare ground is at least as bright in the near infrared as in the red.
        bare = pixels[red] >= np.quantile(pixels[red], _BARE_QUANTILE)
        bare_red, bare_nir = self._without_haze(pixels[:, bare].mean(axis=1, keepdims=True).T)
        self._nir_gain = np.clip(bare_red / bare_nir, 1, _MOST_NIR_GAIN)

    def leaf_shares(self, spectra: np.ndarray) -> np.ndarray:
        """How much each spectrum looks like leaves, from 0 to 1."""
        red, nir = self._without_haze(spectra)
        nir = nir * self._nir_gain
        return np.interp((nir - red) / (nir + red), _LEAF_NDVI, (0, 1))

    def water_shares(self, spectra: np.ndarray) -> np.ndarray:
        """How much each spectrum looks like water or deep shadow, from 0 to 1."""
        _, nir = self._without_haze(spectra)
        return np.interp(nir / self._brightest_nir, _WATER_NIR, (1, 0))

    def _without_haze(self, spectra: np.ndarray) -> np.ndarray:
        """The red and the near infrared of the spectra, as two rows above zero."""
        return np.maximum(spectra[:, self._bands] - self._haze, np.finfo(np.float32).tiny).T


def _blend(tints: np.ndarray, target: tuple[float, float], shares: np.ndarray) -> np.ndarray:
    """Each tint, moved its share of the way to the target."""
    return tints + shares[:, None] * (target - tints)


def _ramp(count: int) -> np.ndarray:
    """Colours from dark to bright, each of another hue. None is green, which would be taken for plants."""
    lightness = np.linspace(*_RAMP_LIGHTNESS, count)
    hues = np.radians(np.linspace(*_RAMP_HUES, count))
    return np.column_stack([lightness, _RAMP_CHROMA * np.cos(hues), _RAMP_CHROMA * np.sin(hues)])
