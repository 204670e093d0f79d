"""Fit a recipe to a sample, and give the sample's features by it. docs/choosing-k.md gives the reasons."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from segment.base.window import Window
from segment.features.chain import Projector, run_steps
from segment.features.spectral import fit_spectral, raw_spectral
from segment.kernels.features import ABSENT
from segment.model.recipe import Compress, Recipe, Smooth, Spectral
from segment.scenes.sample import Sample

SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
KNEE = 1.0  # in standard deviations of the whole scene

_LEAST_ROUGHNESS = 1e-6


@dataclass(frozen=True)
class Features:
    """A sample in the space where it is clustered."""

    recipe: Recipe
    points: np.ndarray  # (features, pixels)
    # Each pixel's mean squared distance from its neighbours, over the typical one. None if they are unrelated.
    roughness: np.ndarray | None


def raw_features(sample: Sample) -> Features:
    """The sample's values as they are, which the published methods cluster."""
    recipe = Recipe((raw_spectral(sample), Compress(knee=0.0)))
    patches = projected_patches(sample, recipe.spectral)
    return Features(recipe, _centre_features(patches, sample, recipe), roughness=None)


def fit_features(sample: Sample, steps: Collection[str]) -> Features:
    """Fit a recipe with the named `steps`. A scene whose neighbours are unrelated gets none of the spatial ones."""
    spectral, neighbours_related = fit_spectral(sample, root="root" in steps, whiten="whiten" in steps)
    patches = projected_patches(sample, spectral)
    recipe_steps: list[Spectral | Smooth | Compress] = [spectral]

    roughness = None
    if neighbours_related:
        roughness = _roughness(patches, sample)
        typical = max(float(np.median(roughness)), _LEAST_ROUGHNESS)
        roughness = roughness / typical
        if "smooth" in steps:
            recipe_steps.append(Smooth(range_squared=SMOOTHING_RANGE**2 * typical))

    knee = KNEE if "compress" in steps else 0.0
    recipe = Recipe((*recipe_steps, Compress(knee)))
    return Features(recipe, _centre_features(patches, sample, recipe), roughness)


def features_of(sample: Sample, recipe: Recipe) -> np.ndarray:
    """The (features, pixels) of any sample, by a recipe that is fitted already."""
    return _centre_features(projected_patches(sample, recipe.spectral), sample, recipe)


def projected_patches(sample: Sample, spectral: Spectral) -> np.ndarray:
    """The (features, 3, pixels, 3) of every pixel of every patch, valid or not."""
    image = sample.values.reshape(sample.band_count, 3, -1)
    height, width = image.shape[1:]
    features = Projector(spectral)(image, np.ones((height, width), bool), Window(0, height, 0, width))
    return features.reshape(-1, *sample.valid.shape)


def _roughness(patches: np.ndarray, sample: Sample) -> np.ndarray:
    """Each pixel's mean squared distance from its valid neighbours. The others repeat the pixel, and so add 0."""
    column_sums = np.zeros((len(sample), 3), np.float32)
    for feature in patches:
        centres = feature[1, :, 1:2]
        column_sums += np.square(feature - centres).sum(axis=0)
    left, middle, right = column_sums.T
    neighbour_counts = sample.valid.sum(axis=0) @ np.ones(3, int) - 1
    return (left + middle + right) / np.maximum(neighbour_counts, 1)


def _centre_features(patches: np.ndarray, sample: Sample, recipe: Recipe) -> np.ndarray:
    """The (features, pixels) of the patches' centres, by a recipe that looks no further than they reach.

    It uses up `patches`.
    """
    assert recipe.halo <= 1, "A wider recipe needs features_at."
    patches[0, ~sample.valid] = ABSENT
    image = run_steps(recipe.steps[1:], patches.reshape(len(patches), 3, -1))
    first_centre = 1 - recipe.halo  # The steps took the halo off each side.
    return np.ascontiguousarray(image[:, first_centre, first_centre::3])
