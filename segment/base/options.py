"""Every option and its default, in one record for each part of a run.

Fields are spelled like the Python keywords. `parsing` makes these records from what people type. Neither module
imports anything heavy, because `--help` loads them.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from segment.base.cores import usable_cores
from segment.base.methods import ALGORITHMS, AlgorithmName, IndexName, StepName

if TYPE_CHECKING:
    import numpy as np
    import shapely
    import xarray

Mask: TypeAlias = "str | np.ndarray | xarray.DataArray | shapely.Geometry"

OUTPUT_FOLDER = "outputs"  # of the command; Python writes nothing unless it is given a folder
# A new model has the name of the one that it was made from, and so needs another folder.
TAUGHT_FOLDER = f"{OUTPUT_FOLDER}/taught"
SPLIT_FOLDER = f"{OUTPUT_FOLDER}/split"
EDITED_FOLDER = f"{OUTPUT_FOLDER}/edited"
CHECK_POINTS = 300
QUESTIONS = 30
STRICTNESS = 1.0  # times the strength that counts as change
PARTS = (2, 6)  # how many a split searches
SQUARE_METRES_PER_HECTARE = 10_000
# Each is (first - second) / (first + second) of the bands with these roles.
SPECTRAL_INDICES = {
    "ndvi": ("nir", "red"),
    "ndwi": ("green", "nir"),
    "mndwi": ("green", "swir1"),
    "ndmi": ("nir", "swir1"),
    "ndbi": ("swir1", "nir"),
    "nbr": ("nir", "swir2"),
    "ndre": ("nir", "rededge1"),
}


class Area(NamedTuple):
    """A size on the ground."""

    square_metres: float

    def __str__(self) -> str:
        if self.square_metres < SQUARE_METRES_PER_HECTARE / 10:
            return f"{self.square_metres:.12g}m2"
        return f"{self.square_metres / SQUARE_METRES_PER_HECTARE:.12g}ha"


class Layer(NamedTuple):
    """Something to cluster on beside the bands."""

    source: str  # the path of a raster, or one of `SPECTRAL_INDICES`
    weight: float | None = None

    def __str__(self) -> str:
        return self.source if self.weight is None else f"{self.source}:{self.weight:g}"


Size: TypeAlias = int | Area  # A whole number counts pixels.


@dataclass(frozen=True)
class ReadOptions:
    """What counts as data."""

    bands: tuple[str, ...] = ()
    nodata: float | Literal["none"] | None = None
    mask: Mask | None = None
    keep_clouds: bool = False
    resolution: float | None = None
    stack: bool | None = None
    band_names: tuple[str, ...] = ()
    sensor: str | None = None
    layer: tuple[Layer, ...] = ()
    mosaic: bool = False
    crs: str | None = None


@dataclass(frozen=True)
class FitOptions:
    """How a model is fitted."""

    index: IndexName = "sym"
    algorithm: AlgorithmName = "gak"
    k: tuple[int, int] = (2, 12)
    sample: int | Literal["all"] | None = None
    seed: int = 0
    paper: bool = False
    without: tuple[StepName, ...] = ()
    per_scene: bool = False

    @property
    def ks(self) -> range:
        """Each K to search."""
        least, most = self.k
        return range(least, most + 1)

    @property
    def algorithms(self) -> list[str]:
        """Each algorithm to try."""
        if self.algorithm == "auto":
            return list(ALGORITHMS)
        return [self.algorithm]


@dataclass(frozen=True)
class FinishOptions:
    """What is made from the labels, and in which form."""

    sieve: Size = 0
    objects: Size | None = None
    confidence: bool = False
    polygons: bool = False
    cog: bool = False
    co: tuple[tuple[str, str], ...] = ()
    labels_only: bool = False


@dataclass(frozen=True)
class RunOptions:
    """Where and how the work is done. None of these changes a label."""

    output: str | None = None
    overwrite: bool = False
    threads: int | None = None
    scheduler: str | None = None

    @property
    def cores(self) -> int:
        """The threads to use: those asked for, or one for each core that this process may use."""
        return self.threads or usable_cores()


@dataclass(frozen=True)
class Options:
    """All the options of a run. A step receives only its own part."""

    read: ReadOptions = field(default_factory=ReadOptions)
    fit: FitOptions = field(default_factory=FitOptions)
    finish: FinishOptions = field(default_factory=FinishOptions)
    run: RunOptions = field(default_factory=RunOptions)

    def changed(self) -> dict[str, object]:
        """The options that shape the outputs and differ from their defaults, in the order of their fields."""
        return changed(self.read) | changed(self.fit) | changed(self.finish)


def changed(record: ReadOptions | FitOptions | FinishOptions) -> dict[str, object]:
    """The fields of a record that differ from their defaults."""
    found = {}
    for option in fields(record):
        value = getattr(record, option.name)
        # A mask may be an array, which has no single answer to `!=`.
        differs = value is not None if option.default is None else value != option.default
        if differs:
            found[option.name] = value
    return found
