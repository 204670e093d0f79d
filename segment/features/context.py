"""Decide from a scene's pixels how far around each of them to look. docs/choosing-k.md gives the reasons."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from segment.features.grain import Grain
from segment.features.spectral import COMPONENTS, principal_axes
from segment.model.recipe import Mix, Smooth, Texture

SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
SAME_COVER = 0.7  # Roughness grows about in step with the spacing. Up to this, neighbours are mostly of one cover.
SPECKLE = 0.3  # Above this roughness, most of the difference between neighbours may be noise.
EQUALISING_RIDGE = 0.05
TEXTURE_WEIGHT = 0.6

_SPECKLE_LEVELS = 3
_FEWEST_FINE_LEVELS = 4  # So many mean that a cover's own detail is resolved.
_MOST_FINE_LEVELS = 5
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
    nearest = Context(_smoothing(grain, levels=1))
    if "context" not in steps:
        return nearest
    if grain.typical > SPECKLE and grain.growth < _MOST_SPECKLE_GROWTH:
        return Context(_smoothing(grain, _SPECKLE_LEVELS))

    levels = math.floor(math.log2(SAME_COVER / grain.of_ground)) + 1
    is_flat = grain.growth <= _MOST_FLAT_GROWTH
    if levels < _FEWEST_FINE_LEVELS or is_flat or _is_coarse(feature_count, pixel_metres):
        return nearest

    # In fine pixels, brightness tells more of light and shade than of cover.
    found: tuple[Texture | Smooth, ...] = _smoothing(grain, min(levels, _MOST_FINE_LEVELS), _LEAST_FINE_RANGE)
    if "texture" in steps:
        found = (Texture(floor=_TEXTURE_FLOOR * grain.typical, weight=_CARRIED_TEXTURE_WEIGHT), *found)
    return Context(found, equalise="equalise" in steps)


def _smoothing(grain: Grain, levels: int, least_range: float = 0.0) -> tuple[Smooth, ...]:
    first_range = SMOOTHING_RANGE**2 * grain.typical
    spacings = [2**level for level in range(levels)]
    return tuple(Smooth(max(first_range / spacing, least_range), spacing) for spacing in spacings)


def _is_coarse(feature_count: int, pixel_metres: float | None) -> bool:
    """Whether one pixel may be a creek or a road. Surf or cloud can make such a scene look as smooth as a drone's."""
    if pixel_metres is None:
        return feature_count > _MOST_CAMERA_BANDS
    return pixel_metres >= _COARSE_METRES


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
