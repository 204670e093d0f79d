"""Decide from a scene's pixels how far around each of them to look. docs/choosing-k.md gives the reasons."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from segment.features.grain import Grain
from segment.features.spectral import COMPONENTS, principal_axes
from segment.model.recipe import Mix, Smooth, Texture

SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
SAME_COVER = 0.35  # Roughness grows about in step with the spacing. Up to this, neighbours are mostly of one cover.
SPECKLE = 0.3  # Above this roughness, most of the difference between neighbours may be noise.
EQUALISING_RIDGE = 0.05
TEXTURE_WEIGHT = 0.6

_FEWEST_WIDE_LEVELS = 3  # Two levels cost a second reading, and gain nothing over one.
_MOST_LEVELS = 5
_FINE_LEVELS = 4  # So many mean that a cover's own detail is resolved.
_FEW_FEATURES = 4
_MOST_CAMERA_BANDS = 5
_COARSE_METRES = 2.5
_MOST_FLAT_GROWTH = 1.1  # Up to this, a cover's pixels differ by noise alone, and one level removes that.
_MOST_SPECKLE_GROWTH = 1.5  # Above this, a rough scene is one of many small things.
_LEAST_FINE_RANGE = 0.15  # squared; it spans the light and shade of one roof or crown
_TEXTURE_FLOOR = 0.2  # of the roughness
_CARRIED_TEXTURE_WEIGHT = 0.1  # So little that the colours alone decide which pixels are averaged.


class Context(NamedTuple):
    """The steps that look around a pixel, and how their result is to be mixed."""

    steps: tuple[Texture | Smooth, ...] = ()
    equalise: bool = False

    @property
    def has_texture(self) -> bool:
        return any(isinstance(step, Texture) for step in self.steps)

    @property
    def needs_mix(self) -> bool:
        """Whether the steps change the features' spread so much that it must be set again."""
        return len(self.steps) > 1


def fit_context(grain: Grain, feature_count: int, pixel_metres: float | None, steps: Collection[str]) -> Context:
    """Levels of smoothing, each with its neighbours twice as far apart, and texture where the spectrum says little."""
    if "smooth" not in steps:
        return Context()
    roughness = grain.typical
    first_range = SMOOTHING_RANGE**2 * roughness
    levels = 1
    if "context" in steps:
        levels = _level_count(grain, _is_coarse(feature_count, pixel_metres))
    if levels == 1:
        return Context((Smooth(first_range),))

    # With few bands or fine pixels, brightness tells more of light and shade than of cover.
    # In speckle, though, texture and the weak directions are mostly noise.
    is_fine = not _is_speckled(grain) and (levels >= _FINE_LEVELS or feature_count <= _FEW_FEATURES)
    least_range = _LEAST_FINE_RANGE if is_fine else 0.0
    found: list[Texture | Smooth] = []
    if is_fine and "texture" in steps:
        found.append(Texture(floor=_TEXTURE_FLOOR * roughness, weight=_CARRIED_TEXTURE_WEIGHT))
    for level in range(levels):
        spacing = 2**level
        found.append(Smooth(max(first_range / spacing, least_range), spacing))
    return Context(tuple(found), equalise=is_fine and "equalise" in steps)


def _is_coarse(feature_count: int, pixel_metres: float | None) -> bool:
    """Whether one pixel may be a creek or a road. Surf or cloud can make such a scene look as smooth as a drone's."""
    if pixel_metres is None:
        return feature_count > _MOST_CAMERA_BANDS
    return pixel_metres >= _COARSE_METRES


def _is_speckled(grain: Grain) -> bool:
    return grain.typical > SPECKLE and grain.growth < _MOST_SPECKLE_GROWTH


def _level_count(grain: Grain, is_coarse: bool) -> int:
    if _is_speckled(grain):
        return _FEWEST_WIDE_LEVELS
    if is_coarse or grain.growth <= _MOST_FLAT_GROWTH:
        return 1
    widest_spacing = SAME_COVER / grain.of_ground
    levels = math.floor(math.log2(widest_spacing)) + 1
    if levels < _FEWEST_WIDE_LEVELS:
        return 1
    return min(levels, _MOST_LEVELS)


def fit_mix(points: np.ndarray, context: Context) -> Mix:
    """The step that turns the (features, pixels) of a context into a few components with a total variance of 1."""
    covariance = np.atleast_2d(np.cov(points, bias=True))
    matrix = np.eye(len(points))
    spectral_count = len(points)
    if context.has_texture:
        spectral_count -= 1
        matrix[-1, -1] = TEXTURE_WEIGHT / _CARRIED_TEXTURE_WEIGHT
    if context.equalise:  # Weak directions, such as hue, then count nearly as much as brightness.
        spectral = np.s_[:spectral_count, :spectral_count]
        variances, axes = np.linalg.eigh(covariance[spectral])
        matrix[spectral] = axes / np.sqrt(variances + EQUALISING_RIDGE) @ axes.T

    matrix = principal_axes(matrix @ covariance @ matrix.T, COMPONENTS) @ matrix
    matrix /= np.sqrt(np.trace(matrix @ covariance @ matrix.T) or 1)
    return Mix(middle=points.mean(axis=1, dtype=np.float64), matrix=matrix)
