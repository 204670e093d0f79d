"""Decide from a scene's pixels how far around each of them to look. docs/choosing-k.md gives the reasons."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from segment.features.grain import Grain
from segment.features.spectral import COMPONENTS, principal_axes
from segment.model.recipe import Halved, LaterStep, Mix, Smooth, Texture

SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
SAME_COVER = 0.7  # Roughness grows about in step with the spacing. Up to this, neighbours are mostly of one cover.
SPECKLE = 0.3  # Above this roughness, most of the difference between neighbours may be noise.
EQUALISING_RIDGE = 0.15
TEXTURE_WEIGHT = 0.4

_SPECKLE_LEVELS = 3
_FEWEST_FINE_LEVELS = 4  # So many mean that a cover's own detail is resolved.
_MOST_FINE_LEVELS = 5
_MOST_CAMERA_BANDS = 5
_COARSE_METRES = 2.5
_MOST_FLAT_GROWTH = 1.1  # Up to this, a cover's pixels differ by noise alone, and one level removes that.
_MOST_SPECKLE_GROWTH = 1.5  # Above this, a rough scene is one of many small things.
_LEAST_FINE_RANGE = 0.15  # squared; it spans the light and shade of one roof or crown
_TEXTURE_FLOOR = 0.2  # of the roughness
CARRIED_TEXTURE_WEIGHT = 0.1  # So little that the colours alone decide which pixels are averaged.


class Context(NamedTuple):
    """The steps that look around a pixel, and how their result is to be mixed."""

    steps: tuple[LaterStep, ...] = ()
    has_texture: bool = False  # as its last feature
    equalise: bool = False
    needs_mix: bool = False  # whether the steps change the features' spread so much that it must be set again


def fine_levels(grain: Grain, feature_count: int, pixel_metres: float | None, steps: Collection[str]) -> int:
    """How many levels of smoothing make a roof or a crown whole. It is 0 unless the scene resolves their detail."""
    if "smooth" not in steps or "context" not in steps or _is_coarse(feature_count, pixel_metres):
        return 0
    levels = math.floor(math.log2(SAME_COVER / grain.of_ground)) + 1
    is_flat = grain.growth <= _MOST_FLAT_GROWTH
    if levels < _FEWEST_FINE_LEVELS or is_flat:
        return 0
    return min(levels, _MOST_FINE_LEVELS)


def coarse_context(grain: Grain, steps: Collection[str]) -> Context:
    """One level of smoothing, or a few for speckle, each with its neighbours twice as far apart."""
    if "smooth" not in steps:
        return Context()
    is_speckled = grain.typical > SPECKLE and grain.growth < _MOST_SPECKLE_GROWTH
    if is_speckled and "context" in steps:
        return Context(smoothing(grain.typical, _SPECKLE_LEVELS), needs_mix=True)
    return Context(smoothing(grain.typical, levels=1))


def fine_context(roughness: float, levels: int, steps: Collection[str]) -> Context:
    """Wide smoothing, and texture, since the spectrum of a camera says little."""
    has_texture = "texture" in steps
    if levels == _MOST_FINE_LEVELS:  # Neighbours are then so alike that one can stand for four.
        found: tuple[LaterStep, ...] = (halved_smoothing(roughness, levels, _LEAST_FINE_RANGE, has_texture),)
    else:
        found = (*_texture(roughness, has_texture), *smoothing(roughness, levels, _LEAST_FINE_RANGE))
    return Context(found, has_texture=has_texture, equalise="equalise" in steps, needs_mix=True)


def smoothing(roughness: float, levels: int, least_range: float = 0.0) -> tuple[Smooth, ...]:
    """Levels of smoothing for features whose neighbours typically differ by `roughness`."""
    first_range = SMOOTHING_RANGE**2 * roughness
    spacings = [2**level for level in range(levels)]
    return tuple(Smooth(max(first_range / spacing, least_range), spacing) for spacing in spacings)


def halved_smoothing(roughness: float, levels: int, least_range: float, has_texture: bool) -> Halved:
    """All but the first of some levels of smoothing, on a grid of half the size."""
    later_levels = smoothing(roughness / 2, levels - 1, least_range)
    return Halved((*_texture(2 * roughness, has_texture), *later_levels))


def _texture(roughness: float, wanted: bool) -> tuple[Texture, ...]:
    if not wanted:
        return ()
    return (Texture(floor=_TEXTURE_FLOOR * roughness, weight=CARRIED_TEXTURE_WEIGHT),)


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
        matrix[-1, -1] = TEXTURE_WEIGHT / CARRIED_TEXTURE_WEIGHT
    if context.equalise:  # Weak directions, such as hue, then count nearly as much as brightness.
        spectral = np.s_[:spectral_count, :spectral_count]
        matrix[spectral] = equalising(covariance[spectral], EQUALISING_RIDGE)
    return leading_mix(points, matrix, COMPONENTS)


def equalising(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that divides each principal axis by the root of its variance plus `ridge`."""
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(variances + ridge) @ axes.T


def leading_mix(points: np.ndarray, matrix: np.ndarray, count: int) -> Mix:
    """The step that gives the first principal components of `matrix` times the points, with a total variance of 1."""
    covariance = np.atleast_2d(np.cov(points, bias=True))
    matrix = principal_axes(matrix @ covariance @ matrix.T, count) @ matrix
    matrix /= np.sqrt(np.trace(matrix @ covariance @ matrix.T) or 1)
    return Mix(middle=points.mean(axis=1, dtype=np.float64), matrix=matrix)
