"""A VRT that only pastes other rasters side by side or as bands, read from those rasters themselves.

GDAL reads a VRT one band at a time, with no regard to its sources' blocks, and so decodes each several times. Any VRT
that resamples, scales, masks or computes is left to it.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import ClassVar, NamedTuple
from xml.etree import ElementTree

import numpy as np

from segment.base.urls import is_remote
from segment.base.window import Window
from segment.raster.access import Dataset
from segment.raster.blocks import blocks_of
from segment.raster.grid import Grid
from segment.raster.holders import source_path
from segment.raster.reading import DatasetStore, StoredBand, Warp

_PLAIN_SOURCES = ("SimpleSource", "ComplexSource")
_PLAIN_PARTS = {"SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA"}
_WHOLE_PIXEL_TOLERANCE = 1e-6
_FLOAT_TOLERANCE = 4 * float(np.finfo(np.float32).eps)  # as GDAL compares a value with nodata


class _Paste(NamedTuple):
    """Where a file goes."""

    path: str
    window: Window  # of the VRT
    offset: tuple[int, int]  # from there to the file's own rows and columns
    nodata: str | None  # as the VRT spells it, since NaN equals nothing


class _Band(NamedTuple):
    """What one band is made of. Later pastes go over earlier ones."""

    pastes: tuple[_Paste, ...]
    indexes: tuple[int, ...]  # of the band in each paste's file
    background: float


class _Source(NamedTuple):
    store: DatasetStore
    dtypes: tuple[str, ...]  # of its bands


class _NotPlain(Exception):
    """A VRT does more than paste."""


@dataclass(frozen=True, eq=False)
class PastedStore:
    """The bands of a plain VRT."""

    whole: DatasetStore  # the VRT as GDAL reads it
    bands: tuple[_Band, ...]
    block_shape: ClassVar[tuple[int, int]] = (512, 512)
    can_warp: ClassVar[bool] = True
    _sources: dict[str, _Source] = field(default_factory=dict)

    @classmethod
    def of(cls, whole: DatasetStore, dataset: Dataset) -> "PastedStore | None":
        """The store of an open dataset, if that is a plain VRT."""
        try:
            root = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"])
            if root.get("subClass"):
                return None
            folder = os.path.dirname(dataset.name)
            bands = tuple(_band(band, folder, whole.grid.window) for band in root.findall("VRTRasterBand"))
        except (_NotPlain, KeyError, ValueError, ElementTree.ParseError):
            return None
        return cls(whole, bands)

    @property
    def grid(self) -> Grid:
        return self.whole.grid

    @cached_property
    def is_remote(self) -> bool:
        return any(is_remote(paste.path) for band in self.bands for paste in band.pastes)

    def read(self, bands: Sequence[StoredBand], window: Window, out: np.ndarray, warp: Warp | None = None) -> None:
        if warp or not bands[0].is_plain:
            self.whole.read(bands, window, out, warp)
            return
        start = 0
        for _, run in groupby(bands, key=lambda band: self._first_alike[band.index - 1]):
            alike = list(run)
            self._read_alike(alike, window, out[start : start + len(alike)])
            start += len(alike)

    def masked_values(self, band: StoredBand) -> None:
        return None

    def _read_alike(self, bands: list[StoredBand], window: Window, out: np.ndarray) -> None:
        """Read bands that have the same pastes."""
        own = [self.bands[band.index - 1] for band in bands]
        backgrounds = np.array([band.background for band in own])
        out[:] = backgrounds[:, None, None]
        boxes = self._boxes[self._first_alike[bands[0].index - 1]]

        pasted: list[Window] = []
        for at in window.meeting(boxes):
            paste = own[0].pastes[at]
            source, dtypes = self._source(paste.path)
            indexes = [made.indexes[at] for made in own]
            has_other_type = set(dtypes) != {bands[0].dtype.name}
            lacks_band = max(indexes) > len(dtypes)
            if has_other_type or lacks_band:
                self.whole.read(bands, window, out)  # GDAL converts the values, or says what is wrong.
                return
            down, across = paste.offset
            part = paste.window.clip(window).clip(source.grid.window.moved(-down, -across))
            if not part.size:
                continue
            source_bands = [replace(band, index=index) for band, index in zip(bands, indexes, strict=True)]
            target = out[part.within(window)]
            is_bare = not any(part.clip(other).size for other in pasted)
            if paste.nodata is None or (is_bare and _is_nodata(backgrounds, float(paste.nodata)).all()):
                source.read(source_bands, part.moved(down, across), target)
            else:
                values = np.empty(target.shape, bands[0].dtype)
                source.read(source_bands, part.moved(down, across), values)
                np.copyto(target, values, where=~_is_nodata(values, float(paste.nodata)))
            pasted.append(part)

    @cached_property
    def _first_alike(self) -> list[int]:
        """For each band, the place of the first that has the same pastes."""
        firsts: dict[tuple[_Paste, ...], int] = {}
        return [firsts.setdefault(band.pastes, at) for at, band in enumerate(self.bands)]

    @cached_property
    def _boxes(self) -> dict[int, np.ndarray]:
        """The (pastes, 4) windows of each of those first bands."""
        return {
            at: np.array([paste.window for paste in self.bands[at].pastes]).reshape(-1, 4)
            for at in set(self._first_alike)
        }

    def _source(self, path: str) -> _Source:
        """A file, which is opened when it is first needed."""
        if path not in self._sources:
            handles = self.whole.handles

            def opened(dataset: Dataset) -> _Source:
                blocks = blocks_of(path, dataset, cuts_strips=True)
                store = DatasetStore(path, Grid(dataset.height, dataset.width), handles, blocks=blocks)
                return _Source(store, dataset.dtypes)

            self._sources[path] = handles.use(path, opened)
        return self._sources[path]


def _is_nodata(values: np.ndarray, nodata: float) -> np.ndarray:
    if np.isnan(nodata):
        return np.asarray(np.isnan(values))
    if values.dtype.kind == "f":
        return np.isclose(values, nodata, rtol=_FLOAT_TOLERANCE, atol=0)
    return np.asarray(values == nodata)


def _band(element: ElementTree.Element, folder: str, extent: Window) -> _Band:
    data_type = element.get("dataType", "")
    if element.get("subClass") or element.find("HideNoDataValue") is not None or data_type.startswith("C"):
        raise _NotPlain
    background = float(element.findtext("NoDataValue", "0"))
    if not data_type.startswith("Float") and not _fits(background, data_type):
        raise _NotPlain
    sources = [child for child in element if child.tag.endswith("Source")]
    pastes = tuple(_paste(source, folder, extent) for source in sources)
    return _Band(pastes, tuple(int(source.findtext("SourceBand", "1")) for source in sources), background)


def _fits(value: float, integer_type: str) -> bool:
    limits = np.iinfo(integer_type.lower().replace("byte", "uint8"))
    return value.is_integer() and limits.min <= value <= limits.max


def _paste(source: ElementTree.Element, folder: str, extent: Window) -> _Paste:
    name = source.find("SourceFilename")
    if source.tag not in _PLAIN_SOURCES or {child.tag for child in source} - _PLAIN_PARTS or name is None:
        raise _NotPlain
    path = source_path(name.text or "", folder if name.get("relativeToVRT") == "1" else "")
    taken = _rectangle(source.find("SrcRect"))
    filled = _rectangle(source.find("DstRect"))
    if path is None or taken.shape != filled.shape:
        raise _NotPlain
    offset = (taken.top - filled.top, taken.left - filled.left)
    return _Paste(path, filled.clip(extent), offset, source.findtext("NODATA"))


def _rectangle(element: ElementTree.Element | None) -> Window:
    if element is None:
        raise _NotPlain
    numbers = np.array([element.attrib[name] for name in ("yOff", "ySize", "xOff", "xSize")], float)
    if not (np.abs(numbers - np.rint(numbers)) < _WHOLE_PIXEL_TOLERANCE).all():
        raise _NotPlain
    top, height, left, width = np.rint(numbers).astype(int).tolist()
    return Window(top, top + height, left, left + width)
