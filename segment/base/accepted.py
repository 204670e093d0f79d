"""The types that the public functions accept.

Those of optional libraries are described by their members, so that naming them imports nothing.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from segment.base.options import Area, Layer


class XarrayObject(Protocol):
    """An xarray DataArray or Dataset."""

    @property
    def dims(self) -> Any: ...

    @property
    def coords(self) -> Any: ...


class OpenDataset(Protocol):
    """A dataset that rasterio has opened."""

    @property
    def indexes(self) -> Any: ...

    def read(self) -> Any: ...


class StacObject(Protocol):
    """An item or an item collection of pystac's."""

    def to_dict(self) -> Any: ...


class Geometry(Protocol):
    """A shapely geometry, or a GeoSeries or GeoDataFrame."""

    @property
    def __geo_interface__(self) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]
SceneLike: TypeAlias = Paths | np.ndarray | XarrayObject | OpenDataset | StacObject | Iterable[StacObject]
Layers: TypeAlias = PathLike | Sequence[PathLike | Layer] | Mapping[str, float]
MaskLike: TypeAlias = PathLike | np.ndarray | XarrayObject | Geometry
Bands: TypeAlias = int | str | Sequence[int | str]
Nodata: TypeAlias = float | Literal["none"]
Resolution: TypeAlias = float | Literal["native"]
KRange: TypeAlias = int | str | tuple[int, int] | range
SampleCount: TypeAlias = int | Literal["all"]
SizeLike: TypeAlias = int | str | Area
CreationOptions: TypeAlias = str | Sequence[str | tuple[str, str]] | Mapping[str, str | int]
