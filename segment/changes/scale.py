"""Bring two dates to one scale on the ground that did not change, and measure the noise there."""

from typing import NamedTuple

import numpy as np

from segment.kernels.change import GAIN_ERROR

UNCHANGED_SHARE = 0.8  # The pixels that differ least are taken for unchanged ground.

_ROUNDS = 8
_RIDGE = 0.1  # of the largest variance. Directions without noise would otherwise magnify the faintest haze.
_LEAST_NOISE = 0.02  # of a band's spread
_DARK_SHARE = 0.03
_MEDIAN_TO_DEVIATION = 1.4826  # for the absolute values of a normal variable
_MOST_FEATURES = 10


class Scale(NamedTuple):
    """How the dates compare on unchanged ground."""

    means: np.ndarray  # (dates, bands)
    spreads: np.ndarray

    def onto(self, date: int) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the offset of each band of a pair that put both dates on the scale of one."""
        gains = self.spreads[date] / self.spreads
        return gains.ravel(), (self.means[date] - gains * self.means).ravel()

    def standardising(self, scales: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (dates, bands) of gains and of offsets that standardise a pair which is stored with these."""
        return scales.reshape(2, -1) / self.spreads, (offsets.reshape(2, -1) - self.means) / self.spreads

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Some (dates, bands, pixels), in the spreads of unchanged ground."""
        return np.asarray((values - self.means[..., None]) / self.spreads[..., None])


class Noise(NamedTuple):
    """How much standardised dates differ where nothing changed."""

    bands: np.ndarray  # (bands, 3): a dark level, the variance there, and its growth with the level
    matrix: np.ndarray  # (features, bands), which makes the noise about as wide in every direction


def fit_scale(values: np.ndarray) -> tuple[Scale, Noise]:
    """Standardise some (dates, bands, pixels) on those that differ least, again and again."""
    unchanged = np.ones(values.shape[-1], bool)
    directions = None
    flat_spreads = _any_spread(values)
    for _ in range(_ROUNDS):
        kept = values[..., unchanged]
        spreads = kept.std(axis=-1)
        varies = (spreads > 0).all(axis=0)  # A flat band says nothing of gain.
        scale = Scale(kept.mean(axis=-1), np.where(varies, spreads, flat_spreads))
        before, after = dates = scale.standardised(values)
        if directions is None:
            directions = _main_directions(np.hstack([before, after]))

        levels = (before + after) / 2
        bands = np.array([_noise_by_level(*band) for band in zip(levels, after - before, strict=True)])
        dark, variance, growth = bands.T[..., None]
        deviations = np.sqrt(variance + growth * np.maximum(dates - dark, 0) + (GAIN_ERROR * dates) ** 2).mean(axis=0)
        differences = directions @ ((after - before) / deviations)
        whitening = _whitening(differences[:, unchanged])
        lengths = np.square(whitening @ differences).sum(axis=0)
        unchanged = lengths <= np.quantile(lengths, UNCHANGED_SHARE)
    return scale, Noise(bands, whitening @ directions)


def _any_spread(values: np.ndarray) -> np.ndarray:
    spreads = values.std(axis=-1).max(axis=0)
    return np.where(spreads > 0, spreads, 1)


def _main_directions(values: np.ndarray) -> np.ndarray:
    """The (features, bands) that hold most of a scene of many bands, or all of one of a few."""
    if len(values) <= _MOST_FEATURES:
        return np.eye(len(values))
    _, vectors = np.linalg.eigh(np.cov(values))
    return np.asarray(vectors[:, -_MOST_FEATURES:].T)


def _noise_by_level(levels: np.ndarray, differences: np.ndarray) -> tuple[float, float, float]:
    """A line through the variances of one band's darkest pixels and of all. Speckle and shade grow with brightness."""

    def variance(chosen: np.ndarray) -> float:
        return max(_MEDIAN_TO_DEVIATION * float(np.median(np.abs(chosen))), _LEAST_NOISE) ** 2

    dark, edge, middle = np.quantile(levels, (_DARK_SHARE / 2, _DARK_SHARE, 0.5))
    usual = variance(differences)
    in_the_dark = min(variance(differences[levels <= edge]), usual)
    return dark, in_the_dark, (usual - in_the_dark) / max(middle - dark, _LEAST_NOISE)


def _whitening(differences: np.ndarray) -> np.ndarray:
    variances, vectors = np.linalg.eigh(differences @ differences.T / differences.shape[1])
    ridge = _RIDGE * max(variances.max(), 1)
    return np.asarray((vectors / np.sqrt(variances + ridge)).T)
