"""A scene with further bands to cluster on: other rasters from any grid, and indices of its own bands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.bands import Band, BandSet, listing
from segment.base.options import SPECTRAL_INDICES, Layer
from segment.base.urls import redact
from segment.base.window import Window
from segment.errors import InputError
from segment.inputs.names import stem
from segment.inputs.source import Source
from segment.raster.access import Handles
from segment.raster.overlaid import Overlaid
from segment.scenes.census import BAND_SENTINELS
from segment.scenes.masks import Area
from segment.scenes.scene import Pixels, Scene, SceneInfo
from segment.scenes.stored import StoredScene

_USUAL_WEIGHT = 1.0


class _Index(NamedTuple):
    """The normalised difference of two bands, by their places in the scene."""

    first: int
    second: int


class _RasterBand(NamedTuple):
    scene: Scene
    place: int


class Layered:
    """A scene's bands as they are stored, and then its layers. A pixel that a raster layer lacks is not valid."""

    def __init__(self, scene: Scene, layers: dict[Band, _Index | _RasterBand]) -> None:
        self._scene = scene
        self._layers = list(layers.values())
        info = scene.info
        scalings = [_scaling(layer) for layer in self._layers]
        rasters = {layer.scene for layer in self._layers if isinstance(layer, _RasterBand)}
        self.info = replace(
            info,
            band_set=replace(info.band_set, bands=(*info.band_set.bands, *layers)),
            dtype=np.result_type(info.dtype, np.float32),
            scales=np.append(info.scales, [scale for scale, _ in scalings]),
            offsets=np.append(info.offsets, [offset for _, offset in scalings]),
            fetched_bytes=info.fetched_bytes + sum(raster.info.fetched_bytes for raster in rasters),
        )

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        pixels = self._scene.read(window, within=within)
        if out is None:
            out = np.zeros((self.info.band_count, *window.shape), self.info.dtype)
        if not pixels.valid.any():
            return replace(pixels, values=out)

        own_count = len(pixels.values)
        out[:own_count] = pixels.values
        rasters: dict[Scene, Pixels] = {}
        valid = pixels.valid
        for target, layer in zip(out[own_count:], self._layers, strict=True):
            if isinstance(layer, _Index):
                target[:] = self._index(layer, out, pixels.valid)
                continue
            if layer.scene not in rasters:
                rasters[layer.scene] = layer.scene.read(window)
                valid = valid & rasters[layer.scene].valid
            target[:] = rasters[layer.scene].values[layer.place]
        lacking = int(np.count_nonzero(pixels.valid & ~valid))
        return replace(pixels, values=out, valid=valid, partial=pixels.partial + lacking)

    def _index(self, index: _Index, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Reflectance below 0, as over water, counts as 0. That keeps the index between -1 and 1."""

        def reflectance(at: int) -> np.ndarray:
            stored = np.where(valid, values[at], 0)
            return np.maximum(stored * float(self.info.scales[at]) + float(self.info.offsets[at]), 0)

        first, second = map(reflectance, index)
        total = first + second
        return np.asarray(np.divide(first - second, total, out=np.zeros_like(total), where=total > 0))


def with_layers(
    scene: Scene, given: Sequence[Layer], wanted: BandSet | None, area: Area | None, handles: Handles
) -> Scene:
    """The scene with the layers that a model has `wanted`, or else with those `given`."""
    info = scene.info
    fitted = [band for band in wanted.bands if band.layer] if wanted else []
    files = [layer for layer in given if layer.source not in SPECTRAL_INDICES]
    if wanted:
        _check_against_model(given, files, fitted)
        given = [Layer(name) for name in dict.fromkeys(str(band.layer) for band in fitted) if name in SPECTRAL_INDICES]
        given += files
    if not given:
        return scene

    layers: dict[Band, _Index | _RasterBand] = {}
    for layer in given:
        if layer.source in SPECTRAL_INDICES:
            kind = layer.source
            found: dict[str, _Index | _RasterBand] = dict(_indices(layer.source, info))
        else:
            kind = f"raster {files.index(layer) + 1}"
            found = dict(_raster_bands(layer.source, info, area, handles))
        weight = (layer.weight or _USUAL_WEIGHT) / np.sqrt(len(found))  # Its bands share it.
        for position, (name, values) in enumerate(found.items(), 1):
            date = info.band_set.bands[values.first].date if isinstance(values, _Index) else None
            layers[Band(name, position, date=date, layer=kind, weight=float(weight))] = values
    if wanted:
        layers = {band: _as_fitted(band, layers) for band in fitted}
    return Layered(scene, layers) if layers else scene


def _check_against_model(given: Sequence[Layer], files: Sequence[Layer], fitted: Sequence[Band]) -> None:
    kinds = {band.layer: band.name for band in reversed(fitted)}
    for number, name in sorted((kind, name) for kind, name in kinds.items() if kind and kind not in SPECTRAL_INDICES):
        if int(number.split()[1]) > len(files):
            raise InputError(
                f"The model was fitted with the layer {name}. Give that raster for this place with `layer`."
            )
    if given and not fitted:
        raise InputError(f"The model was fitted without the layer {redact(given[0].source)}. Leave `layer` out.")


def _as_fitted(band: Band, layers: dict[Band, _Index | _RasterBand]) -> _Index | _RasterBand:
    for own, values in layers.items():
        if (own.layer, own.position) == (band.layer, band.position):
            return values
    raise InputError(f"The layer lacks a band for the model's {band.name}. Give one with the same bands.")


def _indices(name: str, info: SceneInfo) -> dict[str, _Index]:
    """An index of each date of a scene, by the name of its band."""
    bands = info.band_set.bands
    found = {}
    for date in dict.fromkeys(band.date for band in bands):
        places = {band.role: at for at, band in enumerate(bands) if band.date == date}
        first, second = SPECTRAL_INDICES[name]
        if first not in places or second not in places:
            known = listing([role for role in places if role]) or "none with a known role"
            raise InputError(
                f"`layer={name!r}` needs the bands {first} and {second}, and {info.name} has {known}. "
                "Say what its bands are with `band_names` or `sensor`."
            )
        found[f"{name} {date}" if date else name] = _Index(places[first], places[second])
    return found


def _raster_bands(path: str, info: SceneInfo, area: Area | None, handles: Handles) -> dict[str, _RasterBand]:
    """The bands of a raster on a scene's grid, by their names. Finer pixels are averaged."""
    placed = Overlaid.open(path, info.grid, handles)
    if not placed.extent.clip(area.extent if area else info.extent).size:
        raise InputError(f"The layer {redact(path)} does not overlap {info.name}. Check its place and its CRS.")
    name = stem(path)
    description = Source.of_files(name, [path]).describe(handles)
    offered = [band for band in description.bands if band.stored and not band.alpha]
    stored = [band.stored for band in offered if band.stored]
    if not info.grid.transform or not stored[0].grid.transform:  # They are of one size.
        grid = stored[0].grid
    else:
        grid = info.grid
    scene = StoredScene(
        name=name,
        grid=grid,
        band_set=BandSet(tuple(band.band for band in offered), len(offered), sensor=None, units=None),
        bands=tuple(replace(band, nodata=band.nodata or _sentinels(band.dtype)) for band in stored),
        masks=description.masks,
    )
    if len(offered) == 1:
        return {name: _RasterBand(scene, 0)}
    return {f"{name} {band.name}": _RasterBand(scene, at) for at, band in enumerate(offered)}


def _sentinels(dtype: np.dtype) -> tuple[float, ...]:
    """The usual nodata of a raster that declares none. Unlike in imagery, 0 is a value."""
    if dtype.kind == "f":
        return (-9999.0, *BAND_SENTINELS)
    return tuple(value for value in (-32768.0, *BAND_SENTINELS) if value >= np.iinfo(dtype).min)


def _scaling(layer: _Index | _RasterBand) -> tuple[float, float]:
    if isinstance(layer, _Index):
        return 1.0, 0.0
    return layer.scene.info.scales[layer.place], layer.scene.info.offsets[layer.place]
