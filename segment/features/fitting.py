"""Fit a recipe to a sample, and give the sample's features by it. docs/choosing-k.md gives the reasons."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from segment.base.window import Window
from segment.features.chain import Projector, run_steps
from segment.features.context import Context, coarse_context, fine_context, fine_levels, fit_mix
from segment.features.grain import measure_grain, pixel_roughness, typical_roughness
from segment.features.spectral import fit_spectral, fit_unshaded, raw_spectral, with_layers
from segment.kernels.features import ABSENT
from segment.model.recipe import Compress, Halved, LaterStep, Recipe, Spectral
from segment.scenes.sample import Sample

KNEE = 1.0  # in standard deviations of the whole scene

_FEWEST_BANDS_OF_HUE = 3

# Gives a sample its features by a recipe that looks further than its patches. It may drop some of the pixels.
Measure = Callable[[Sample, Recipe], Sample]


@dataclass(frozen=True)
class Features:
    """A sample in the space where it is clustered."""

    recipe: Recipe
    sample: Sample  # with its features
    roughness: np.ndarray | None  # each pixel's mean squared distance from its neighbours; None if they are unrelated

    @classmethod
    def of(cls, recipe: Recipe, sample: Sample) -> "Features":
        """A sample that has its features by a recipe that is fitted already."""
        if not recipe.halo:
            return cls(recipe, sample, roughness=None)
        return cls(recipe, sample, pixel_roughness(projected_patches(sample, recipe.spectral), sample))

    @property
    def purity(self) -> np.ndarray:
        """For each pixel, 1 if it is just like its neighbours, a half if typically so, and near 0 on an edge."""
        if self.roughness is None:
            return np.ones(len(self.sample))
        return 1 / (1 + self.roughness / typical_roughness(self.roughness, self.sample))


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
    units: str | None = None,
    layer_weights: Sequence[float] = (),
    pixel_metres: float | None = None,
) -> Features:
    """Fit a recipe with the named `steps` to a sample's usual pixels, and give all of the sample its features.

    A scene whose neighbours are unrelated gets none of the spatial steps. The last bands are layers with these
    weights, and have no say in which steps are taken.
    """
    with_its_layers = sample
    sample = sample.of_bands(np.arange(sample.band_count) < sample.band_count - len(layer_weights))
    in_light = units not in ("embedding", "decibels")
    spectral, neighbours_related = fit_spectral(sample.usual(), steps, one_scale=units == "embedding")
    patches = projected_patches(sample, spectral)
    roughness = None
    context = Context()
    if neighbours_related:
        roughness = pixel_roughness(patches, sample)
        grain = measure_grain(patches, roughness, sample)
        levels = fine_levels(grain, len(spectral.matrix), pixel_metres, steps)
        if levels and "shade" in steps and in_light and sample.band_count >= _FEWEST_BANDS_OF_HUE:
            spectral = fit_unshaded(sample.usual())
            roughness = pixel_roughness(projected_patches(sample, spectral), sample)
        typical = typical_roughness(roughness, sample)
        context = fine_context(typical, levels, steps) if levels else coarse_context(grain, steps)

    if layer_weights:
        sample = with_its_layers
        spectral = with_layers(spectral, sample.usual(), layer_weights)
        patches = projected_patches(sample, spectral)

    recipe = Recipe((spectral, *context.steps))
    if recipe.halo > 1:
        sample = measure(sample, recipe)
        roughness = pixel_roughness(projected_patches(sample, spectral), sample)
    else:
        sample = replace(sample, features=_centre_features(patches, sample, recipe))

    last_steps: list[LaterStep] = [Compress(KNEE if "compress" in steps else 0.0)]
    if context.needs_mix:
        last_steps.insert(0, fit_mix(sample.usual().points, context))
    points = run_steps(last_steps, sample.points[:, None].copy())[:, 0]
    return Features(_followed_by(recipe, last_steps), replace(sample, features=points), roughness)


def _followed_by(recipe: Recipe, steps: list[LaterStep]) -> Recipe:
    """The recipe with steps that look at no neighbour. Before any doubling, they give the same for less work."""
    *earlier, last = recipe.steps
    if isinstance(last, Halved):
        return Recipe((*earlier, Halved((*last.steps, *steps))))
    return Recipe((*recipe.steps, *steps))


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
