"""Sources that the user already holds: numpy arrays and open rasterio datasets. `xarrays` has the others."""

import re
import sys
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from segment.base.urls import redact
from segment.errors import InputError
from segment.inputs.assets import Asset
from segment.inputs.band_axis import check_bands_first
from segment.inputs.describe import describe_assets
from segment.inputs.description import Description, describe_bands, named_band
from segment.inputs.fingerprints import array_fingerprint
from segment.inputs.names import fit_name, stem
from segment.raster.access import Dataset, Handles
from segment.raster.grid import Grid
from segment.raster.header import check_size
from segment.raster.lent import dataset_fingerprint, underlying_path
from segment.raster.reading import ArrayStore, StoredBand

if TYPE_CHECKING:
    import xarray

_READABLE_TYPES = {"b1": "u1", "f2": "f4"}  # The kernels take neither booleans nor half floats.


class MemorySource(ABC):
    """A scene that exists only in this process."""

    in_memory: ClassVar[bool] = True
    name: str

    @property
    def location(self) -> str:
        """What to show for it."""
        return self.name

    @abstractmethod
    def describe(self, handles: Handles) -> Description:
        """Say which bands there are."""

    @abstractmethod
    def fingerprint(self) -> str | None:
        """A digest that changes when a value does, or a fact. None if there is no telling."""

    def like(self, values: np.ndarray, kind: str) -> "np.ndarray | xarray.DataArray":
        """Put "labels" or "confidence" on the coordinates of the source. Without coordinates they stay as they are."""
        return values


class ArraySource(MemorySource):
    """A numpy array or a masked one, as (band, row, column) or (row, column)."""

    def __init__(self, array: np.ndarray) -> None:
        check_numbers(array.dtype, array.shape)
        check_bands_first(array)
        self.name = "array"
        self._array = array

    def describe(self, handles: Handles) -> Description:
        grid = Grid(*self._array.shape[-2:])
        stored = stored_bands(split_bands(self._array), grid)
        return describe_bands(self.name, [named_band(band, "") for band in stored])

    def fingerprint(self) -> str:
        return array_fingerprint(self._array)


class OpenDatasetSource(MemorySource):
    """A rasterio dataset that the user has open. It is read through that handle, and stays open."""

    def __init__(self, dataset: Dataset) -> None:
        if dataset.closed or dataset.mode == "w":
            raise InputError(f"The dataset {redact(dataset.name)} is not open for reading. Open it, or give its path.")
        if not dataset.count:
            raise InputError(f"The dataset {redact(dataset.name)} has no bands of its own. Give its path.")
        path = underlying_path(dataset)
        self.name = safe_name(stem(path or "") or "dataset")
        self._path = path
        self._dataset = dataset

    @property
    def location(self) -> str:
        return redact(self._path or self.name)

    def describe(self, handles: Handles) -> Description:
        asset = Asset(handles.adopt(self._dataset))
        return describe_assets(self.name, [asset], sensor=None, units=None, handles=handles)

    def fingerprint(self) -> str:
        return dataset_fingerprint(self._dataset)


def is_instance(value: object, module: str, name: str) -> bool:
    """Whether a value is of a class in an optional library. Whoever holds one has imported it, so we need not."""
    library = sys.modules.get(module)
    return isinstance(value, getattr(library, name, ()))


def safe_name(name: str) -> str:
    """A name that is fit for a file."""
    return fit_name(re.sub(r"[^\w.-]+", "_", name))


def check_numbers(dtype: np.dtype, shape: tuple[int, ...]) -> None:
    """Refuse an array that is not one band or several of numbers."""
    if len(shape) not in (2, 3) or dtype.kind not in "biufc" or 0 in shape:
        raise InputError(f"The array is {dtype} of shape {shape}. Give numbers as (band, row, column).")


def split_bands(array: np.ndarray) -> list[np.ndarray]:
    """Views of each (row, column) band of an array."""
    if array.ndim == 2:
        return [array]
    return list(array)


def stored_bands(arrays: list[np.ndarray], grid: Grid) -> list[StoredBand]:
    """Arrays on one grid as bands that a scene can read."""
    check_size("The array", grid.height, grid.width, len(arrays))
    store = ArrayStore(arrays, grid)
    return [StoredBand(store, index, readable_type(array.dtype)) for index, array in enumerate(arrays, 1)]


def readable_type(dtype: np.dtype) -> np.dtype:
    """The type that an array's values are read as."""
    native = dtype.str[1:]  # without the byte order
    return np.dtype(_READABLE_TYPES.get(native, native))
