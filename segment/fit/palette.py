"""Push the colours of a legend apart, each within its family.

Colours are rows of OKLab: lightness from 0 to 1, green to red, and blue to yellow. Equal distances there look about
equally large. The space and its matrices are Björn Ottosson's.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

_LINEAR_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_CONES_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)

_LEVELS = np.arange(0, 256, 12, dtype=np.uint8)  # of red, green and blue in the palette
_DARKEST = 0.25  # Below this lightness, all colours look black.
_LIGHTEST = 0.98  # Above this, they look like nodata on a white page.
_MOST_CHROMA = 0.15  # Beyond this, they are garish.
_GREY_SATURATION = 0.05  # Below this chroma for its lightness, a colour is grey.

# The hues, in degrees, at which earth, green, teal, blue and purple begin. Greys go with earth.
_FAMILY_HUES = (15, 110, 165, 210, 272)
_EARTH = 1

# The room for each colour shrinks as the cube root of their number, since the space has three dimensions.
_GAP_FOR_ONE = 0.25
_WIDEST_GAP = 0.13
# To move a colour's lightness by one gap costs 1.
_SHADE_SPREAD = 0.1  # of lightness, either way
_TINT_COST = 3  # to move its hue or chroma as far
_CROWDING_COST = 16  # to halve its squared distance from another colour

_SPREAD_COUNTS = (4, 20)  # the numbers of colours at which their lightness begins to be spread, and is spread most
_MOST_SPREAD = 0.6  # of the way to even steps


class _Palette(NamedTuple):
    """The colours that a class may get, in order of family."""

    rgb: np.ndarray  # (colours, 3) bytes
    oklab: np.ndarray  # (3, colours)
    families: np.ndarray


def to_oklab(rgb: np.ndarray) -> np.ndarray:
    """The OKLab colours of (colours, 3) sRGB values from 0 to 1."""
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)  # as the sRGB standard has it
    cones = np.cbrt(linear @ _LINEAR_TO_CONES.T)
    return cones @ _CONES_TO_OKLAB.T


def shades_of(color: str, count: int, taken: Sequence[str]) -> list[str]:
    """Colours like a #rrggbb one, from dark to bright, that stand clear of each other and of those `taken`."""
    wanted = np.repeat(_from_hex([color]), count, axis=0)
    wanted[:, 0] += np.linspace(-_SHADE_SPREAD, _SHADE_SPREAD, count)
    return distinct_colors(wanted, taken)


def _from_hex(colors: Sequence[str]) -> np.ndarray:
    rgb = [list(bytes.fromhex(color[1:])) for color in colors]
    return to_oklab(np.reshape(rgb, (-1, 3)) / 255)


def distinct_colors(wanted: np.ndarray, taken: Sequence[str] = ()) -> list[str]:
    """For each OKLab colour, one of its family that is near it and stands clear of those before it or `taken`.

    Each family has more than 255 colours, and one that is taken costs infinitely much, so no two classes share one.
    """
    palette = _palette()
    gap = min(_GAP_FOR_ONE / len(wanted) ** (1 / 3), _WIDEST_GAP)
    wanted = _with_lightness_spread(wanted).astype(np.float32)
    clearance = np.full(len(palette.rgb), gap**2, np.float32)  # squared, from the nearest colour that is taken
    for color in _from_hex(taken).astype(np.float32):
        clearance = np.minimum(clearance, np.square(palette.oklab - color[:, None]).sum(axis=0))
    colors = []
    for color, family in zip(wanted, _families(wanted), strict=True):
        kin = slice(*np.searchsorted(palette.families, (family, family + 1)))
        lightness, red, yellow = np.square(palette.oklab[:, kin] - color[:, None])
        move = (lightness + _TINT_COST * (red + yellow)) / gap**2
        with np.errstate(divide="ignore"):
            crowding = gap**2 / clearance[kin]
        best = kin.start + np.argmin(move + _CROWDING_COST * crowding)

        distances = np.square(palette.oklab - palette.oklab[:, best, None]).sum(axis=0)
        clearance = np.minimum(clearance, distances)
        colors.append("#" + palette.rgb[best].tobytes().hex())
    return colors


def _with_lightness_spread(colors: np.ndarray) -> np.ndarray:
    """The colours with more even steps of lightness, in the same order, so that the first leave room for the last."""
    lightness = colors[:, 0]
    even = np.empty(len(colors))
    even[np.argsort(lightness, kind="stable")] = np.linspace(_DARKEST, _LIGHTEST, len(colors))
    share = np.interp(len(colors), _SPREAD_COUNTS, (0, _MOST_SPREAD))
    return np.column_stack([lightness + share * (even - lightness), colors[:, 1:]])


def _families(colors: np.ndarray) -> np.ndarray:
    """The number of each colour's family."""
    lightness, red, yellow = colors.T
    hues = np.degrees(np.arctan2(yellow, red)) % 360
    families = np.digitize(hues, _FAMILY_HUES) % len(_FAMILY_HUES)
    families[np.hypot(red, yellow) < _GREY_SATURATION * lightness] = _EARTH
    return families


@cache
def _palette() -> _Palette:
    """A lattice of the sRGB colours that suit a map. To choose among those keeps every class within the gamut."""
    rgb = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS), axis=-1).reshape(-1, 3)
    oklab = to_oklab(rgb / 255)
    lightness, red, yellow = oklab.T
    suits = (lightness > _DARKEST) & (lightness < _LIGHTEST) & (np.hypot(red, yellow) < _MOST_CHROMA)
    families = _families(oklab)
    order = np.argsort(families, kind="stable")
    kept = order[suits[order]]
    return _Palette(rgb[kept], oklab[kept].T.astype(np.float32, order="C"), families[kept])
