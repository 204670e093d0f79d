"""Scenes that give another's values in other units: by a scale and offset, or by a formula."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from segment.base.bands import Scaling
from segment.base.window import Window
from segment.scenes.scene import Pixels, Scene

_QUANTISED_UNIT = np.float32(127.5)

Conversion = Callable[[np.ndarray], np.ndarray]  # of a band's scaled values; NaN where there is no result


def decibels(power: np.ndarray) -> np.ndarray:
    """Radar backscatter in decibels. A power of 0 or less has none."""
    return np.asarray(10 * np.log10(np.where(power > 0, power, np.nan)))


def dequantised(numbers: np.ndarray) -> np.ndarray:
    """AlphaEarth's embedding from the bytes that it is stored in."""
    roots = numbers / _QUANTISED_UNIT
    return np.asarray(roots * np.abs(roots))


class Restated:
    """A scene with the same stored values as another, of which more is known."""

    def __init__(
        self,
        scene: Scene,
        scalings: Mapping[int, Scaling],
        *,
        units: str | None,
        darkest: Mapping[int, float] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        """The keys of `scalings` and `darkest` are places among the bands."""
        self._scene = scene
        info = scene.info
        scales = info.scales.astype(np.float64)
        offsets = info.offsets.astype(np.float64)
        bands = list(info.band_set.bands)
        for at, scaling in scalings.items():
            scales[at], offsets[at] = scaling
            bands[at] = replace(bands[at], assumed=scaling)
        for at, value in (darkest or {}).items():
            bands[at] = replace(bands[at], darkest=value)
        band_set = replace(info.band_set, bands=tuple(bands), units=units)
        self.info = replace(info, band_set=band_set, scales=scales, offsets=offsets, notes=(*info.notes, *notes))

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        return self._scene.read(window, out, within)


class Converted:
    """A scene in which some bands are converted as they are read."""

    def __init__(self, scene: Scene, conversion: Conversion, converted: np.ndarray, note: str) -> None:
        """`converted` says for each band whether it is."""
        self._scene = scene
        self._conversion = conversion
        self._converted = np.flatnonzero(converted)
        info = scene.info
        self.info = replace(
            info,
            dtype=np.result_type(info.dtype, np.float32),
            scales=np.where(converted, 1.0, info.scales),
            offsets=np.where(converted, 0.0, info.offsets),
            notes=(*info.notes, note),
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        pixels = self._scene.read(window, within=within)
        if out is None:
            out = np.empty(pixels.values.shape, self.info.dtype)
        out[:] = pixels.values
        stored = self._scene.info
        lacking = np.zeros(window.shape, np.uint16)
        for at in self._converted:
            band = np.where(pixels.valid, out[at], 1)  # Nodata could overflow.
            out[at] = self._conversion(band * float(stored.scales[at]) + float(stored.offsets[at]))
            lacking += np.isnan(out[at])
        partial = np.count_nonzero(pixels.valid & (lacking > 0) & (lacking < len(out)))
        return replace(pixels, values=out, valid=pixels.valid & (lacking == 0), partial=pixels.partial + int(partial))


class Unscaled:
    """A scene in its true values as floats, so that it can be joined with others that are stored otherwise."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        info = scene.info
        count = info.band_count
        self.info = replace(info, dtype=np.dtype(np.float32), scales=np.ones(count), offsets=np.zeros(count))

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        pixels = self._scene.read(window, within=within)
        if out is None:
            out = np.empty(pixels.values.shape, np.float32)
        stored = self._scene.info
        with np.errstate(over="ignore", invalid="ignore"):  # Only nodata overflows.
            np.multiply(pixels.values, stored.scales.astype(np.float32)[:, None, None], out=out, casting="unsafe")
            out += stored.offsets.astype(np.float32)[:, None, None]
        return replace(pixels, values=out)
