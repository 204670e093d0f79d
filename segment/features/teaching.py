"""The features that a model is taught in.

Answers tell which scale matters, so these hold three: the pixel, its near neighbourhood, and a wide one with texture.
"""

from dataclasses import replace
from typing import get_args

import numpy as np

from segment.base.methods import StepName
from segment.features.chain import run_steps
from segment.features.context import CARRIED_TEXTURE_WEIGHT, equalising, halved_smoothing, leading_mix, smoothing
from segment.features.fitting import KNEE, Features, Measure, projected_patches
from segment.features.grain import pixel_roughness, typical_roughness
from segment.features.spectral import fit_spectral
from segment.model.model import Model
from segment.model.recipe import Compress, Joined, LaterStep, Mix, Recipe
from segment.scenes.sample import Sample

_COMPONENTS = 8
_PIXEL_WEIGHT = 0.6
_TEXTURE_WEIGHT = 0.5
_NEAR_LEVELS = 3
_NEAR_RIDGE = 0.15
_WIDE_LEVELS = 5
_WIDE_RIDGE = 0.05
_LEAST_WIDE_RANGE = 0.3  # squared


def teaching_features(model: Model, sample: Sample, measure: Measure) -> Features:
    """Widen a model's recipe to suit a sample of a scene, and give the sample its features by that."""
    spectral = model.recipe.spectral
    looks_around = model.recipe.halo > 0
    if spectral.keeps_raw_values:
        spectral, looks_around = fit_spectral(sample, get_args(StepName))
    typical = typical_roughness(pixel_roughness(projected_patches(sample, spectral), sample), sample)

    recipe = Recipe((spectral,))
    last_steps: list[LaterStep] = [Compress(KNEE)]
    if looks_around:
        near = smoothing(typical, _NEAR_LEVELS)
        wide = halved_smoothing(typical, _WIDE_LEVELS, _LEAST_WIDE_RANGE, has_texture=True)
        recipe = Recipe((spectral, Joined(((), near, (wide,)))))
    sample = measure(sample, recipe)
    if looks_around:
        last_steps.insert(0, _fit_mix(sample.points, len(spectral.matrix)))

    points = run_steps(last_steps, sample.points[:, None].copy())[:, 0]
    return Features.of(Recipe((*recipe.steps, *last_steps)), replace(sample, features=points))


def _fit_mix(points: np.ndarray, count: int) -> Mix:
    """The step that weighs the three scales, of `count` features each, and the texture that follows them."""
    covariance = np.cov(points, bias=True)
    pixel, near, wide = (np.s_[first : first + count, first : first + count] for first in (0, count, 2 * count))
    matrix = np.eye(len(points))
    matrix[pixel] *= _PIXEL_WEIGHT
    matrix[near] = equalising(covariance[near], _NEAR_RIDGE)
    matrix[wide] = equalising(covariance[wide], _WIDE_RIDGE)
    matrix[-1, -1] = _TEXTURE_WEIGHT / CARRIED_TEXTURE_WEIGHT
    return leading_mix(points, matrix, _COMPONENTS)
