"""The features that a scene is cut by."""

import math

import numpy as np

from segment.model.model import Model
from segment.model.recipe import Compress, Recipe, Smooth, Spectral

# Features have a total variance of about 1.
_SMOOTHING = (Smooth(0.1, spacing=1), Smooth(0.05, spacing=2), Smooth(0.025, spacing=4))
_KNEE = 1.0

_BAND_GROUPS = 3
_DEVIATIONS_IN_STRETCH = 4
_STRETCH_LIMITS = (-1.0, 2.0)


def cutting_recipe(model: Model) -> Recipe:
    """The model's spectral step, with a little smoothing that keeps edges.

    The model's own smoothing is meant to wipe out the differences within a class, which are what parts two fields.
    """
    spectral = model.recipe.spectral
    if spectral.keeps_raw_values:
        spectral = _stretched_spectral(model.stretch)
    return Recipe((spectral, *_SMOOTHING, Compress(_KNEE)))


def _stretched_spectral(stretch: np.ndarray) -> Spectral:
    """A step that scales the bands as pictures do, and averages them in a few groups."""
    black, white = stretch
    band_count = len(black)
    groups = np.array_split(np.eye(band_count), min(band_count, _BAND_GROUPS))
    averages = np.array([group.mean(axis=0) for group in groups])
    return Spectral(
        origin=black,
        spread=np.where(white > black, white - black, 1.0),
        limits=np.outer(_STRETCH_LIMITS, np.ones(band_count)),
        root=False,
        middle=np.full(band_count, 0.5),
        matrix=averages * _DEVIATIONS_IN_STRETCH / math.sqrt(len(groups)),
    )
