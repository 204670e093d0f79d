"""Fit a recipe to a sample, and give the sample's features by it. docs/choosing-k.md gives the reasons."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from segment.base.window import Window
from segment.features.chain import Projector, run_steps
from segment.features.context import Context, fit_context, fit_mix
from segment.features.grain import measure_grain, pixel_roughness
from segment.features.spectral import fit_spectral, raw_spectral
from segment.kernels.features import ABSENT
from segment.model.recipe import AnyStep, Compress, Recipe, Spectral
from segment.scenes.sample import Sample

KNEE = 1.0  # in standard deviations of the whole scene

# Gives a sample its features by a recipe that looks further than its patches. It may drop some of the pixels.
Measure = Callable[[Sample, Recipe], Sample]


@dataclass(frozen=True)
class Features:
    """A sample in the space where it is clustered."""

    recipe: Recipe
    sample: Sample  # with its features
    # Each pixel's mean squared distance from its neighbours, over the typical one. None if they are unrelated.
    roughness: np.ndarray | None


def raw_features(sample: Sample) -> Features:
    """The sample's values as they are, which the published methods cluster."""
    recipe = Recipe((raw_spectral(sample), Compress(knee=0.0)))
    points = _centre_features(projected_patches(sample, recipe.spectral), sample, recipe)
    return Features(recipe, replace(sample, features=points), roughness=None)


def fit_features(
    sample: Sample,
    steps: Collection[str],
    measure: Measure,
    *,
    one_scale: bool = False,
    pixel_metres: float | None = None,
) -> Features:
    """Fit a recipe with the named `steps` to a sample's usual pixels, and give all of the sample its features.

    A scene whose neighbours are unrelated gets none of the spatial steps.
    """
    spectral, neighbours_related = fit_spectral(sample.usual(), steps, one_scale=one_scale)
    patches = projected_patches(sample, spectral)
    roughness = None
    context = Context()
    if neighbours_related:
        roughness = pixel_roughness(patches, sample)
        grain = measure_grain(patches, roughness, sample.is_usual)
        context = fit_context(grain, len(spectral.matrix), pixel_metres, steps)

    recipe = Recipe((spectral, *context.steps))
    if recipe.halo > 1:
        sample = measure(sample, recipe)
        roughness = pixel_roughness(projected_patches(sample, spectral), sample)
    else:
        sample = replace(sample, features=_centre_features(patches, sample, recipe))
    if roughness is not None:
        roughness = roughness / grain.typical

    last_steps: list[AnyStep] = [Compress(KNEE if "compress" in steps else 0.0)]
    if context.needs_mix:
        last_steps.insert(0, fit_mix(sample.usual().points, context))
    points = run_steps(last_steps, sample.points[:, None].copy())[:, 0]
    return Features(Recipe((*recipe.steps, *last_steps)), replace(sample, features=points), roughness)


def projected_patches(sample: Sample, spectral: Spectral) -> np.ndarray:
    """The (features, 3, pixels, 3) of every pixel of every patch, valid or not."""
    image = sample.values.reshape(sample.band_count, 3, -1)
    height, width = image.shape[1:]
    features = Projector(spectral)(image, np.ones((height, width), bool), Window(0, height, 0, width))
    return features.reshape(-1, *sample.valid.shape)


def _centre_features(patches: np.ndarray, sample: Sample, recipe: Recipe) -> np.ndarray:
    """The (features, pixels) of the patches' centres, by a recipe that looks no further than they reach.

    It uses up `patches`.
    """
    patches[0, ~sample.valid] = ABSENT
    image = run_steps(recipe.steps[1:], patches.reshape(len(patches), 3, -1))
    first_centre = 1 - recipe.halo  # The steps took the halo off each side.
    return np.ascontiguousarray(image[:, first_centre, first_centre::3])
