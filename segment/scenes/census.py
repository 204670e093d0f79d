"""What counts as data where the headers do not say, and the counts that it is decided by.

A scene is opened with a first guess. Every read then counts what bears on that guess, so that after a pass the whole
scene has had its say, and the pass is repeated only if the guess was wrong. docs/nodata.md gives the rules.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

WHITE = 255.0
# No measurement is one of these by chance, so they are fill even in a single band.
BAND_SENTINELS = (-999.0, -9999.0, -28672.0, -32767.0, -32768.0, -99999.0, -999999.0, 1.0 - 2**31, -(2.0**31))

_LEAST_PATCH = 16
_LEAST_WHITE_EDGE = 0.2  # Cloud saturates bytes too, so white must take this share of the edge to be a collar.
_LEAST_BAND_COVER = 0.05  # A band with fewer values than this would cost nearly all of the map.


class FillCount(NamedTuple):
    """Counts of the pixels that hold one value which may be fill."""

    pixels: int = 0
    joined: int = 0  # beside another along their row
    apart: int = 0  # in lattice cells whose other pixels keep away from the value
    gradual: int = 0  # in cells whose other pixels run up to it, as shadow does to black and cloud to white
    on_edge: int = 0  # of the scene

    def plus(self, other: "FillCount") -> "FillCount":
        return FillCount(*(own + more for own, more in zip(self, other, strict=True)))


@dataclass
class Census:
    """What some windows of a scene showed."""

    fills: dict[float, FillCount] = field(default_factory=dict)
    edge_pixels: int = 0
    pixels: int = 0  # with a value in some band
    lacking: Counter[str] = field(default_factory=Counter)  # how many of those each band lacks, by its name

    def add(self, other: "Census") -> None:
        for value, count in other.fills.items():
            self.fills[value] = count.plus(self.fills.get(value, FillCount()))
        self.edge_pixels += other.edge_pixels
        self.pixels += other.pixels
        self.lacking.update(other.lacking)

    def empty_bands(self) -> frozenset[str]:
        """The bands that have no values, or nearly none."""
        most = (1 - _LEAST_BAND_COVER) * self.pixels
        empty = frozenset(name for name, count in self.lacking.items() if count > most)
        if len(empty) == len(self.lacking):  # Every band has a sliver of its own, so none is to blame.
            return frozenset()
        return empty


@dataclass(frozen=True)
class Validity:
    """The decisions that a scene is read by."""

    fills: Mapping[float, bool] = field(default_factory=dict)  # for each value that was met, whether it is fill
    settled: frozenset[float] = frozenset()  # values that the scene has no say in, as in a batch
    empty_bands: frozenset[str] | None = frozenset()  # None where a model needs every band
    from_pass: bool = False  # False while these are only the guesses of a first look

    def is_fill(self, value: float) -> bool:
        """Whether a suspect value is fill. One that has not been met yet is taken for what it usually is."""
        return self.fills.get(value, _usually_fill(value))

    def found_fills(self, census: Census) -> list[float]:
        """The undeclared fills among the pixels of a census."""
        return sorted(value for value in census.fills if self.is_fill(value))

    def revised(self, census: Census) -> "Validity":
        """These decisions, made again by a census."""
        fills = dict(self.fills)
        for value, count in census.fills.items():
            if value not in self.settled:
                fills[value] = _judge(value, count, census.edge_pixels, so_far=self.is_fill(value))
        if self.empty_bands is None or not census.pixels:
            return replace(self, fills=fills)
        return replace(self, fills=fills, empty_bands=census.empty_bands())

    def correction(self, census: Census) -> "Validity | None":
        """The decisions to read the scene by again, if the census of a pass shows these to be wrong."""
        revised = self.revised(census)
        same_fills = all(revised.is_fill(value) == self.is_fill(value) for value in revised.fills)
        if same_fills and revised.empty_bands == self.empty_bands:
            return None
        return replace(revised, from_pass=True)


def _usually_fill(value: float) -> bool:
    return value == 0 or value in BAND_SENTINELS


def _judge(value: float, count: FillCount, edge_pixels: int, so_far: bool) -> bool:
    """Whether a value is fill. Each pixel that holds it votes as its cell does, so a collar outvotes a few shadows."""
    if _usually_fill(value):
        return count.gradual <= count.pixels / 2
    in_patches = count.joined >= max(_LEAST_PATCH, count.pixels / 2)  # Hot pixels are not.
    if not in_patches or count.gradual > count.apart:
        return False
    if value != WHITE:
        return True
    if not edge_pixels:  # A mask hid the edge.
        return so_far
    return count.on_edge > _LEAST_WHITE_EDGE * edge_pixels
