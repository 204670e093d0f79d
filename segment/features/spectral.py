"""Fit the `Spectral` step to a sample. docs/choosing-k.md gives the reasons."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.model.recipe import Spectral
from segment.scenes.sample import Sample

COMPONENTS = 6
WHITENED_COMPONENTS = 12  # A weak component may matter more than a strong one once the noise is damped.
SKEW = 15  # A band whose range is this many times that of its darker half is logged.
ROOT_ORIGIN = 1.5  # standard deviations below a band's darkest values
WHITENING_RIDGE = 0.3  # added to each noise variance, as a share of the largest
LAYER_SPREAD = 0.6  # of a layer of weight 1, where all the bands together have 1
BRIGHTNESS_WEIGHT = 0.35  # against hue, in a fine scene

_SHADE_SCALE = 0.1  # of a band's mean; it keeps the logarithm from magnifying the noise of the darkest pixels
_TAIL_SHARE = 0.001
_LOG_SCALE = 0.5  # of the range of a band's darker half
_MOST_BULK = 0.4  # of a skewed band's range, that nine tenths of its pixels take
_SAME_KIND = 0.8  # a correlation between bands
_FEWEST_IN_TAIL = 3
_LEAST_AUTOCORRELATION = 0.1
_LEAST_VARIANCE = 1e-12
# A part of the sample is enough for the statistics of many bands.
_STATISTICS_VALUES = 600_000
_FEWEST_STATISTICS_PIXELS = 2000
_NO_LIMIT = 1e12
_LARGEST_UNSHIFTED = 2**20  # Above this, float32 can no longer tell near values apart.


class BandRange(NamedTuple):
    """A least and a greatest value for each band, as (bands, 1) columns."""

    low: np.ndarray
    high: np.ndarray

    def widened(self) -> "BandRange":
        """The range with its own width added at each end."""
        return BandRange(2 * self.low - self.high, 2 * self.high - self.low)


class FittedSpectral(NamedTuple):
    step: Spectral
    neighbours_related: bool  # False for a scene such as shuffled pixels, where looking around tells nothing


def usual_range(sample: Sample, tail_share: float = _TAIL_SHARE) -> BandRange:
    """Each band's range but for its tails, so that a hot pixel steers neither end."""
    pixels = _statistics_part(sample).pixels
    ordered = np.sort(pixels, axis=1, kind="stable" if pixels.itemsize <= 2 else None)  # That is a radix sort.
    count = ordered.shape[1]
    tail = max(int(tail_share * count), min(_FEWEST_IN_TAIL, count // 100))
    low = ordered[:, [tail]].astype(np.float64)
    high = ordered[:, [-1 - tail]].astype(np.float64)
    for band in np.flatnonzero(low == high):  # All that varies is in the tails.
        low[band] = sample.pixels[band].min()
        high[band] = sample.pixels[band].max()
    return BandRange(low, high)


def raw_spectral(sample: Sample) -> Spectral:
    """The step that keeps the values as they are. Only those too large for float32 are shifted."""
    count = sample.band_count
    median = np.median(sample.pixels, axis=1).astype(np.float64)
    return Spectral(
        origin=np.where(np.abs(median) > _LARGEST_UNSHIFTED, median, 0.0),
        spread=np.ones(count),
        limits=np.outer((-_NO_LIMIT, _NO_LIMIT), np.ones(count)),
        root=False,
        middle=np.zeros(count),
        matrix=np.eye(count),
    )


def fit_spectral(sample: Sample, steps: Collection[str], *, one_scale: bool = False) -> FittedSpectral:
    """The step that gives standardised principal components, by those `steps` of the method that concern it.

    Bands that are on `one_scale`, as the axes of an embedding are, keep their shapes and their relative spreads.
    """
    root = "root" in steps and not one_scale
    part = _statistics_part(sample)
    usual = usual_range(sample)
    logarithm = None
    if "log" in steps and not one_scale:
        logarithm = _fit_logarithm(part.pixels, usual)
    if logarithm is not None:
        part = replace(part, values=_logged(part.values, logarithm))
        usual = BandRange(_logged(usual.low, logarithm), _logged(usual.high, logarithm))

    scaling = _fit_scaling(part.pixels, usual, root)
    levels = scaling.levels(part.pixels)
    covariance = np.atleast_2d(np.cov(levels, bias=True))
    deviations = np.sqrt(np.maximum(np.diag(covariance), _LEAST_VARIANCE))
    if one_scale:
        deviations = 1 / scaling.spread[:, 0]
    correlation = covariance / np.outer(deviations, deviations)
    matrix = principal_axes(correlation, WHITENED_COMPONENTS) / deviations

    noise = _noise_covariance(part, scaling, matrix)
    # Unrelated neighbours differ by twice the variance.
    most_noise = 2 * (1 - _LEAST_AUTOCORRELATION) * _total_variance(matrix, covariance)
    related = noise is not None and bool(np.trace(noise) < most_noise)
    if "whiten" in steps and related and noise is not None and noise.any():
        matrix = _whitening(noise) @ matrix
    if len(matrix) > COMPONENTS:
        matrix = principal_axes(matrix @ covariance @ matrix.T, COMPONENTS) @ matrix
    matrix /= np.sqrt(_total_variance(matrix, covariance) or 1)

    step = Spectral(
        origin=scaling.origin[:, 0],
        spread=scaling.spread[:, 0],
        limits=scaling.limits(),
        root=root,
        middle=levels.mean(axis=1),
        matrix=matrix,
        logarithm=logarithm,
    )
    return FittedSpectral(step, related)


def fit_unshaded(sample: Sample) -> Spectral:
    """The step that gives a pixel's hue, and little of its brightness.

    Shade multiplies every band, so among their logarithms it is one direction, which can be damped.
    """
    pixels = _statistics_part(sample).pixels
    usual = usual_range(sample)
    pixels = pixels.clip(*usual)
    darkest = usual.low[:, 0]  # It stands for haze, which shade does not dim.
    logarithm = np.array([darkest, _SHADE_SCALE * (pixels.mean(axis=1) - darkest)])
    levels = _logged(pixels, logarithm)
    covariance = np.cov(levels, bias=True)

    count = sample.band_count
    matrix = np.eye(count) - (1 - BRIGHTNESS_WEIGHT) / count
    matrix = principal_axes(matrix @ covariance @ matrix.T, COMPONENTS) @ matrix
    matrix /= np.sqrt(_total_variance(matrix, covariance) or 1)
    return Spectral(
        origin=np.zeros(count),
        spread=np.ones(count),
        limits=_logged(np.hstack(usual.widened()), logarithm).T,
        root=False,
        middle=levels.mean(axis=1),
        matrix=matrix,
        logarithm=logarithm,
    )


def with_layers(step: Spectral, sample: Sample, weights: Sequence[float]) -> Spectral:
    """A step for the sample's first bands, with a feature for each of its last.

    A layer is often smooth, so whitening would make it outweigh the bands. It is only standardised.
    """
    count = len(weights)
    layers = sample.of_bands(np.arange(sample.band_count) >= sample.band_count - count)
    pixels = _statistics_part(layers).pixels
    scaling = _fit_scaling(pixels, usual_range(layers), step.root)
    levels = scaling.levels(pixels)
    spreads = LAYER_SPREAD * np.array(weights)

    features, bands = step.matrix.shape
    matrix = np.zeros((features + count, bands + count))
    matrix[:features, :bands] = step.matrix
    matrix[features:, bands:] = np.diag(spreads / np.sqrt(np.maximum(levels.var(axis=1), _LEAST_VARIANCE)))
    return Spectral(
        origin=np.append(step.origin, scaling.origin),
        spread=np.append(step.spread, scaling.spread),
        limits=np.hstack([step.limits, scaling.limits()]),
        root=step.root,
        middle=np.append(step.middle, levels.mean(axis=1)),
        matrix=matrix / np.sqrt(1 + np.square(spreads).sum()),
        logarithm=None if step.logarithm is None else np.pad(step.logarithm, ((0, 0), (0, count))),
    )


def _statistics_part(sample: Sample) -> Sample:
    count = max(_STATISTICS_VALUES // sample.band_count, _FEWEST_STATISTICS_PIXELS)
    if count >= len(sample):
        return sample
    return sample.take(np.arange(count))


def _fit_logarithm(pixels: np.ndarray, usual: BandRange) -> np.ndarray | None:
    """A floor and a scale for each band with one long bright tail, as radar in power has. None if no band has.

    A scene that is half sea has as dark a median, but its land is a second bulk and no tail. A band that
    rises and falls with an unskewed one measures the same kind of thing, and a logarithm would bend their relation.
    """
    low = usual.low[:, 0]
    width = usual.high[:, 0] - low
    ranks = (pixels.shape[1] // 2, pixels.shape[1] * 9 // 10)
    darker_half, bulk = np.partition(pixels, ranks)[:, ranks].T - low
    is_skewed = (darker_half > 0) & (width > SKEW * darker_half) & (bulk < _MOST_BULK * width)
    if is_skewed.any():
        with np.errstate(invalid="ignore"):  # A constant band is like no other.
            likeness = np.atleast_2d(np.corrcoef(pixels.clip(*usual)))
        is_skewed &= ~(likeness[:, ~is_skewed] > _SAME_KIND).any(axis=1)
    if not is_skewed.any():
        return None
    return np.where(is_skewed, [low, _LOG_SCALE * darker_half], 0.0)


def _logged(values: np.ndarray, logarithm: np.ndarray) -> np.ndarray:
    """Values, with the bands along their first axis, after a `Spectral` step's logarithm."""
    result = values.astype(np.float64)
    for band, (floor, scale) in enumerate(logarithm.T):
        if scale:
            result[band] = np.log1p(np.maximum(result[band] - floor, 0) / scale)
    return result


class _Scaling(NamedTuple):
    """From each band's values to its levels. The arrays are (bands, 1) columns."""

    usual: BandRange
    origin: np.ndarray
    spread: np.ndarray
    root: bool

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The levels of (bands, pixels), with the tails clipped so that they do not steer the statistics."""
        levels = (values.clip(*self.usual) - self.origin) / self.spread
        if self.root:
            return np.sqrt(levels)
        return levels

    def limits(self) -> np.ndarray:
        """The (2, bands) levels, before any root, that labelling clips to."""
        limits = ((np.hstack(self.usual.widened()) - self.origin) / self.spread).T
        if self.root:
            return limits.clip(0)
        return limits


def _fit_scaling(pixels: np.ndarray, usual: BandRange, root: bool) -> _Scaling:
    low, high = usual
    deviation = (pixels.clip(low, high) - low).std(axis=1, keepdims=True)
    width = np.where(high > low, high - low, 1)
    spread = np.where(deviation > 0, deviation, width)
    return _Scaling(usual=usual, origin=low - ROOT_ORIGIN * spread, spread=spread, root=root)


def principal_axes(covariance: np.ndarray, count: int) -> np.ndarray:
    """The first principal axes of a covariance, as rows."""
    _, rising_axes = np.linalg.eigh(covariance)
    axes = rising_axes[:, ::-1][:, :count].T

    # An eigenvector's sign is arbitrary. A direction that no axis is square to settles it, whatever the rounding.
    direction = np.sqrt(np.arange(1, len(covariance) + 1))
    signs = np.where(axes @ direction < 0, -1, 1)
    return axes * signs[:, None]


def _noise_covariance(sample: Sample, scaling: _Scaling, matrix: np.ndarray) -> np.ndarray | None:
    """The (components, components) mean product of the differences between adjacent pixels, if there are any."""
    centres = scaling.levels(sample.pixels)
    total = np.zeros((len(matrix), len(matrix)))
    pairs = 0
    for row, column in ((1, 2), (2, 1)):  # east and south
        neighbours = scaling.levels(sample.values[:, row, :, column])
        differences = (matrix @ (neighbours - centres))[:, sample.valid[row, :, column]]
        total += differences @ differences.T
        pairs += differences.shape[1]
    if not pairs:
        return None
    return total / pairs


def _whitening(noise: np.ndarray) -> np.ndarray:
    """The matrix that damps each direction by its noise."""
    variances, axes = np.linalg.eigh(noise)
    damping = np.sqrt(variances + WHITENING_RIDGE * variances[-1])
    return axes / damping @ axes.T


def _total_variance(matrix: np.ndarray, covariance: np.ndarray) -> float:
    return float(np.trace(matrix @ covariance @ matrix.T))
