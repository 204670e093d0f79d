"""The feature transform: fitting it to a sample, and applying it to pixels. docs/choosing-k.md gives the reasons."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from segment.base.window import Window
from segment.kernels.blocks import FEATURES
from segment.kernels.centres import padded
from segment.kernels.features import ABSENT, compress, project, smooth
from segment.model.model import Transform
from segment.scenes.sampling import Sample

ROOT_ORIGIN = 1.5  # standard deviations below a band's darkest values
WHITENING_RIDGE = 0.3  # added to each noise variance, as a share of the largest
SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
KNEE = 1.0  # in standard deviations of the whole scene
_TAIL, _FEWEST_IN_TAIL = 0.001, 3
_LEAST_AUTOCORRELATION = 0.1
_STATISTICS_VALUES = 600_000  # A part of the sample is enough for the statistics of many bands.
_NO_LIMIT = 1e12


class FeatureMaker:
    """A transform, for pixels stored with this scale and offset."""

    def __init__(
        self, transform: Transform, scales: np.ndarray | float = 1.0, offsets: np.ndarray | float = 0.0
    ) -> None:
        self.origin = (transform.origin - offsets) / scales
        self._bands = np.column_stack([self.origin, scales / transform.spread, *transform.limits, transform.middle])
        self._matrix, self._transform = padded(transform.matrix), transform

    def __call__(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        """The (features, rows, columns) of a window of `values`, which must go on for the transform's reach."""
        return self.finished(self.projected(values, valid, window.grow(self._transform.reach)))

    def projected(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        z = np.empty((len(self._matrix), *window.shape), np.float32)
        project(values, valid, window.top, window.left, self._bands, self._transform.root, self._matrix, z)
        return z

    def finished(self, z: np.ndarray) -> np.ndarray:
        x = z
        if self._transform.smoothing:
            x = np.empty((len(z), z.shape[1] - 2, z.shape[2] - 2), np.float32)
            smooth(z, self._transform.smoothing, x)
        compress(x.reshape(len(x), -1), self._transform.knee)
        return x


@dataclass(frozen=True)
class Features:
    """A sample in the space where it is clustered."""

    transform: Transform
    points: np.ndarray  # (features, pixels)
    # Each pixel's mean squared distance from its neighbours, over the typical one. None if they are unrelated.
    roughness: np.ndarray | None


def usual_range(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Each band's least and greatest value but for its tails, as columns. A hot pixel steers neither."""
    ordered = np.sort(_enough(sample).pixels, axis=1)
    count = ordered.shape[1]
    tail = max(int(_TAIL * count), min(_FEWEST_IN_TAIL, count // 100))
    low, high = ordered[:, [tail]].astype(np.float64), ordered[:, [-1 - tail]].astype(np.float64)
    for band in np.flatnonzero(low == high):
        low[band], high[band] = sample.pixels[band].min(), sample.pixels[band].max()
    return low, high


def _enough(sample: Sample) -> Sample:
    count = max(_STATISTICS_VALUES // len(sample.values), 2000)
    return sample if count >= len(sample) else sample.take(np.arange(count))


def fit_features(sample: Sample, steps: Collection[str], raw: bool) -> Features:
    """`steps` are the ones to take. A scene whose neighbours are unrelated gets none of the spatial ones."""
    transform, spatial = (_raw(sample), False) if raw else _projection(sample, steps)
    image, valid = sample.values.reshape(len(sample.values), 3, -1), sample.valid.reshape(3, -1)
    z = FeatureMaker(transform).projected(image, np.ones_like(valid), Window(0, 3, 0, valid.shape[1]))
    roughness, smoothing = None, 0.0
    if spatial:
        squares = np.zeros(valid.shape[1], np.float32)
        for feature in z:
            squares += np.square(feature - np.repeat(feature[1, 1::3], 3)).sum(axis=0)
        total, pixels = (sums[::3] + sums[1::3] + sums[2::3] for sums in (squares, valid.sum(axis=0)))
        roughness = total / np.maximum(pixels - 1, 1)
        typical = max(float(np.median(roughness)), 1e-6)
        roughness, smoothing = roughness / typical, SMOOTHING_RANGE**2 * typical * ("smooth" in steps)
    transform = replace(transform, smoothing=smoothing, knee=KNEE * ("compress" in steps))
    z[0, ~valid] = ABSENT
    points = FeatureMaker(transform).finished(z)[:, 1 - transform.reach, 1 - transform.reach :: 3]
    return Features(transform, np.ascontiguousarray(points), roughness)


def _raw(sample: Sample) -> Transform:
    """The values as they are. Only those too large for float32 to tell apart are shifted."""
    ones, median = np.ones(len(sample.values)), np.median(sample.pixels, axis=1).astype(np.float64)
    limits = np.outer((-_NO_LIMIT, _NO_LIMIT), ones)
    return Transform(median * (np.abs(median) > 2**20), ones, limits, False, 0 * ones, np.diag(ones))


def _projection(sample: Sample, steps: Collection[str]) -> tuple[Transform, bool]:
    """Standardised principal components with noisy directions damped, and whether neighbours are related at all."""
    (low, high), part, root = usual_range(sample), _enough(sample), "root" in steps
    deviation = (part.pixels.clip(low, high) - low).std(axis=1, keepdims=True)
    spread = np.where(deviation > 0, deviation, np.where(high > low, high - low, 1))
    origin = low - ROOT_ORIGIN * spread

    def toned(values: np.ndarray) -> np.ndarray:
        levels = (values.clip(low, high) - origin) / spread
        return np.sqrt(levels) if root else levels

    core = toned(part.pixels)
    middle = core.mean(axis=1)
    covariance = np.atleast_2d(np.cov(core, bias=True))
    deviation = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    axes = np.linalg.eigh(covariance / np.outer(deviation, deviation))[1][:, ::-1][:, :FEATURES].T
    # An eigenvector's sign is arbitrary, and must not turn on a rounding error.
    matrix = axes * np.where(axes @ np.sqrt(np.arange(1, len(middle) + 1)) < 0, -1, 1)[:, None] / deviation
    east, south = (
        (matrix @ (toned(part.values[:, y, :, x]) - core))[:, part.valid[y, :, x]] for y, x in ((1, 2), (2, 1))
    )
    pairs = east.shape[1] + south.shape[1]
    noise = (east @ east.T + south @ south.T) / max(pairs, 1)
    spatial = bool(
        pairs and np.trace(noise) < 2 * (1 - _LEAST_AUTOCORRELATION) * np.trace(matrix @ covariance @ matrix.T)
    )
    if "whiten" in steps and spatial and noise.any():
        variances, axes = np.linalg.eigh(noise)
        matrix = axes / np.sqrt(variances + WHITENING_RIDGE * variances[-1]) @ axes.T @ matrix
    matrix /= np.sqrt(np.trace(matrix @ covariance @ matrix.T) or 1)
    limits = ((np.hstack([2 * low - high, 2 * high - low]) - origin) / spread).T
    return Transform(origin[:, 0], spread[:, 0], limits.clip(0) if root else limits, root, middle, matrix), spatial
