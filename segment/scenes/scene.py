"""What the rest of the package knows of a scene. Anything with these members can be fitted and labelled."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from segment.base.bands import BandSet, listing
from segment.base.window import Window
from segment.errors import EmptySceneError, InputError
from segment.raster.grid import Grid
from segment.scenes.census import Census, Validity

# Every window starts on this lattice, whatever the file's layout, so whatever depends on it is the same in all.
LATTICE = (64, 256)
MANY_BANDS = 32  # Above this, a scene is costly enough to read that we look at less of it.


@dataclass(frozen=True)
class Pixels:
    """One window of a scene."""

    values: np.ndarray  # (bands, rows, columns), as stored: without scale and offset
    valid: np.ndarray  # (rows, columns)
    cloudy: int = 0  # how many pixels a QA layer ruled out as cloud or shadow
    partial: int = 0  # how many have values in some bands only
    census: Census = field(default_factory=Census)
    unseen: int = 0  # how many inside a mosaic's boundary are not valid

    @classmethod
    def counted(cls, values: np.ndarray, valid: np.ndarray, within: np.ndarray | None) -> "Pixels":
        """A window that is made of other scenes, which have settled for themselves what is data."""
        if within is not None:
            valid &= within
        return cls(values, valid, census=Census(pixels=int(np.count_nonzero(valid))))

    @classmethod
    def blank(cls, info: "SceneInfo", window: Window, cloudy: int = 0) -> "Pixels":
        """A window without a valid pixel, which need not be read."""
        values = np.zeros((info.band_count, *window.shape), info.dtype)
        return cls(values, np.zeros(window.shape, bool), cloudy)


class Strip(NamedTuple):
    """Pixels that were copied from an edge, for the halo of what lies beyond it."""

    window: Window
    values: np.ndarray
    valid: np.ndarray


@dataclass(frozen=True, eq=False)
class SceneInfo:
    """All that can be said of a scene without reading it. A scene that wraps another replaces what it changes."""

    name: str
    grid: Grid
    extent: Window  # the part of the grid outside which nothing is valid; it starts on the lattice
    band_set: BandSet
    dtype: np.dtype  # of `Pixels.values`
    scales: np.ndarray  # (bands,); a band's true value is the stored one times its scale, plus its offset
    offsets: np.ndarray
    block_shape: tuple[int, int]  # the smallest window that is cheap to read, in whole lattice cells
    fetched_bytes: int = 0  # for each pixel of a read, decoded from files on servers
    masked: bool = False  # whether the user's mask rules pixels out
    notes: tuple[str, ...] = ()  # what was decided while opening it
    validity: Validity = field(default_factory=Validity)  # what is taken for data, until a census says otherwise
    surroundings: tuple[Strip, ...] = ()  # what adjoining tiles hold beyond its grid, in its scale and offset

    @property
    def band_count(self) -> int:
        return len(self.band_set.bands)


class Scene(Protocol):
    """Bands on one grid, read a window at a time."""

    @property
    def info(self) -> SceneInfo: ...

    def read(self, window: Window, out: np.ndarray | None = None, within: np.ndarray | None = None) -> Pixels:
        """Read a window of the extent, from any thread. The values go into `out` if it is given.

        If `within` marks some (rows, columns) of the window, no other pixel is valid or counted.
        """
        ...


def empty_scene_error(info: SceneInfo, cloudy: bool = False, census: Census | None = None) -> InputError:
    """The error for a scene without a valid pixel, with its likeliest cause."""
    if census and census.pixels:
        scarce = [name for name, count in census.lacking.items() if count > census.pixels / 2]
        names = listing(scarce or list(+census.lacking))
        return InputError(
            f"{info.name} has no values in {names} where its other bands have them. "
            "Leave such bands out with `bands`, in a model fitted without them."
        )
    problem = f"{info.name} has no valid pixel"
    if cloudy:
        return EmptySceneError(f"{problem} that is clear of cloud. Give `keep_clouds=True` to map it.")
    if info.masked:
        return EmptySceneError(f"{problem} inside the mask. Check that the two overlap.")
    return EmptySceneError(f"{problem}: all of it is nodata. If that is wrong, give `nodata='none'`.")
