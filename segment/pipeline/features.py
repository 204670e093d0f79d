"""The feature transform: fitting it to a sample, and applying it to pixels. docs/choosing-k.md gives the reasons."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from segment.kernels.features import ABSENT, compress, project, smooth
from segment.model import Transform
from segment.raster.sampling import Sample
from segment.window import Window

FEATURES = 8
WHITENING_RIDGE = 0.3  # added to each noise variance, as a share of the largest
SMOOTHING_RANGE = 3.0  # in typical distances between neighbours
KNEE = 2.0  # in standard deviations of the whole scene
_TAILS = 0.001  # of each band, left out of its spread
_LEAST_AUTOCORRELATION = 0.1
_STATISTICS_VALUES = 1_000_000  # A part of the sample is enough for the statistics of many bands.
_NO_CLIP = 1e12


class FeatureMaker:
    """A transform, for pixels stored with this scale and offset."""

    def __init__(
        self, transform: Transform, scales: np.ndarray | float = 1.0, offsets: np.ndarray | float = 0.0
    ) -> None:
        self.origin = (transform.centre - offsets) / scales
        self._bands = np.column_stack([self.origin, scales / transform.spread, *transform.limits])
        self._matrix, self._transform = np.ascontiguousarray(transform.matrix, np.float32), transform

    def __call__(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        """The (features, rows, columns) of a window of `values`, which must go on for the transform's reach."""
        return self.compressed(self.smoothed(self.projected(values, valid, window.grow(self._transform.reach))))

    def projected(self, values: np.ndarray, valid: np.ndarray, window: Window) -> np.ndarray:
        z = np.empty((len(self._matrix), *window.shape), np.float32)
        project(values, valid, window.top, window.left, self._bands, self._matrix, z)
        return z

    def smoothed(self, z: np.ndarray) -> np.ndarray:
        if not self._transform.smoothing:
            return z
        out = np.empty((len(z), z.shape[1] - 2, z.shape[2] - 2), np.float32)
        smooth(z, self._transform.smoothing, out)
        return out

    def compressed(self, x: np.ndarray) -> np.ndarray:
        x = np.ascontiguousarray(x)
        compress(x.reshape(len(x), -1), self._transform.knee)
        return x


@dataclass(frozen=True)
class Features:
    """A sample in the space where it is clustered."""

    transform: Transform
    points: np.ndarray  # (features, pixels)
    patches: np.ndarray  # (features, 3, pixels, 3), projected only; an invalid neighbour repeats the pixel
    valid: np.ndarray  # (3, pixels, 3)
    roughness: np.ndarray | None  # each pixel's mean squared distance from its neighbours, over the typical one


def fit_features(sample: Sample, steps: Collection[str], raw: bool) -> Features:
    """`steps` are the ones to take. A scene whose neighbours are unrelated gets none of the spatial ones."""
    transform, spatial = (_raw(sample), False) if raw else _projection(sample, "whiten" in steps)
    image, valid = sample.values.reshape(len(sample.values), 3, -1), sample.valid.reshape(3, -1)
    whole = Window(0, 3, 0, valid.shape[1])
    z = FeatureMaker(transform).projected(image, np.ones_like(valid), whole)
    patches = z.reshape(len(z), 3, -1, 3).copy()
    roughness = None
    if spatial:
        squares = sum(np.square(feature - np.repeat(feature[1, 1::3], 3)).sum(axis=0) for feature in z)
        roughness = (
            np.reshape(squares, (-1, 3)) @ np.ones(3) / np.maximum(valid.sum(axis=0).reshape(-1, 3) @ np.ones(3) - 1, 1)
        )
        typical = max(float(np.median(roughness)), 1e-6)
        roughness /= typical
        transform = replace(transform, smoothing=SMOOTHING_RANGE**2 * typical * ("smooth" in steps))
    transform = replace(transform, knee=KNEE * ("compress" in steps))
    maker = FeatureMaker(transform)
    z[0, ~valid] = ABSENT
    points = maker.smoothed(z)[:, 0, ::3] if transform.smoothing else z[:, 1, 1::3]
    return Features(transform, maker.compressed(points), patches, sample.valid, roughness)


def _raw(sample: Sample) -> Transform:
    """The values as they are. Only those too large for float32 to tell apart are shifted."""
    bands, middle = len(sample.values), np.median(sample.pixels, axis=1).astype(np.float64)
    limits = np.array([[-_NO_CLIP], [_NO_CLIP]]).repeat(bands, axis=1)
    return Transform(middle * (np.abs(middle) > 2**20), np.ones(bands), limits, np.eye(bands))


def _projection(sample: Sample, whiten: bool) -> tuple[Transform, bool]:
    """Standardised principal components, with noisy directions damped; and whether neighbours are related at all."""
    part = sample.take(np.arange(len(sample))[: max(_STATISTICS_VALUES // len(sample.values), 2000)])
    pixels = part.pixels.astype(np.float64)
    low, high = np.quantile(pixels, (_TAILS, 1 - _TAILS), axis=1, method="nearest")[:, :, None]
    flat = (low == high)[:, 0]
    low[flat, 0], high[flat, 0] = sample.pixels[flat].min(axis=1), sample.pixels[flat].max(axis=1)
    core = pixels.clip(low, high) - low  # The tails are cut off, so that a hot pixel steers nothing.
    centre, spread = low + core.mean(axis=1, keepdims=True), core.std(axis=1, keepdims=True)
    spread = np.where(spread > 0, spread, high - low)

    def standard(values: np.ndarray) -> np.ndarray:
        return (values.clip(low, high) - low - (centre - low)) / spread

    core = standard(pixels)
    variances, axes = np.linalg.eigh(core @ core.T / core.shape[1])
    matrix = _signed(axes[:, ::-1][:, :FEATURES].T)
    covariance = np.diag(variances[::-1][:FEATURES])
    steps = np.hstack(
        [(matrix @ (standard(part.values[:, y, :, x]) - core))[:, part.valid[y, :, x]] for y, x in ((1, 2), (2, 1))]
    )
    noise = steps @ steps.T / max(steps.shape[1], 1)
    spatial = bool(steps.size and 1 - np.trace(noise) / (2 * np.trace(covariance) or 1) > _LEAST_AUTOCORRELATION)
    if whiten and spatial and noise.any():
        variances, axes = np.linalg.eigh(noise)
        damping = axes / np.sqrt(variances + WHITENING_RIDGE * variances[-1]) @ axes.T
        matrix, covariance = damping @ matrix, damping @ covariance @ damping
    limits = (np.hstack([2 * low - high, 2 * high - low]) - centre).T / spread.T
    return Transform(centre[:, 0], spread[:, 0], limits, matrix / np.sqrt(np.trace(covariance) or 1)), spatial


def _signed(axes: np.ndarray) -> np.ndarray:
    """An eigenvector's sign is arbitrary, and must not turn on a rounding error."""
    return axes * np.where(axes @ np.sqrt(np.arange(1, axes.shape[1] + 1)) < 0, -1, 1)[:, None]
