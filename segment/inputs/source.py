"""Where a scene comes from: a list of assets with their facts, or something in memory."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

import numpy as np

from segment.base.urls import redact
from segment.base.waiting import map_for
from segment.inputs.archives import container
from segment.inputs.assets import Asset
from segment.inputs.describe import describe_assets
from segment.inputs.description import Description
from segment.inputs.fingerprints import fingerprint
from segment.inputs.guessing import guess_facts
from segment.inputs.memory import MemorySource
from segment.inputs.names import stem
from segment.inputs.sensors import Sensor
from segment.raster import planetary
from segment.raster.access import Handles


@dataclass(frozen=True, slots=True)
class Source:
    """The assets of one scene, in band order. This is all that a worker is sent."""

    name: str
    assets: tuple[Asset, ...]
    sensor: Sensor | None = None
    units: str | None = None  # after scaling: reflectance or radiance
    guess: bool = False  # The assets are bare files, whose names and metadata will tell their facts and order.
    product: bool = False  # Those files are surely one product's.
    members: tuple["Source", ...] = ()  # the scenes of a mosaic, or the dates of a stack, whose assets these are
    item: str | None = None  # the file or address of its STAC item, or of its collection with its ID after a #
    date: str | None = None  # in ISO form, where a catalogue gives it
    in_memory: ClassVar[bool] = False

    @classmethod
    def of_files(cls, name: str, paths: Iterable[str], product: bool = False) -> "Source":
        """A source whose facts are guessed when it is opened, so that listing a batch reads no archive or metadata."""
        assets = tuple(Asset(path) for path in paths)
        return cls(name, assets, guess=True, product=product)

    @classmethod
    def joining(cls, name: str, members: Sequence["Source"]) -> "Source":
        """A source that is read only as its members."""
        return cls(name, tuple(asset for member in members for asset in member.assets), members=tuple(members))

    @property
    def paths(self) -> list[str]:
        """The path or URL of each asset."""
        return [asset.href for asset in self.assets]

    @property
    def location(self) -> str:
        """What to show for it: its file or archive, or its folder and name."""
        if self.item or (self.members and not self.guess):
            return self.item or self.name
        paths = self.paths
        first_file = container(paths[0])
        if len(paths) == 1 or first_file != paths[0]:
            return redact(first_file)
        shared_start = os.path.commonprefix([redact(path) for path in paths])  # noqa: RUF071  (by letter)
        folder = os.path.dirname(shared_start)
        if stem(folder) == self.name:
            return folder
        return os.path.join(folder, self.name)

    @property
    def arguments(self) -> list[str]:
        """What to type for it: its archive or its product's folder, and else its files."""
        location = self.location
        is_archive = container(self.paths[0]) != self.paths[0]
        if self.item or is_archive or (self.product and os.path.isdir(location)):
            return [location]
        return [redact(path) for path in self.paths]

    def describe(self, handles: Handles) -> Description:
        """Read the headers, and say which bands there are."""
        if not self.guess:
            planetary.expect(self.paths)
            return describe_assets(self.name, self.assets, self.sensor, self.units, handles)
        facts = guess_facts(self.name, self.paths, self.product, self.location)
        return describe_assets(self.name, facts.assets, facts.sensor, facts.units, handles)

    def fingerprint(self) -> str | None:
        """A digest that changes when one of the files does, or a fact that was given. None if there is no telling."""
        if self.guess:
            return fingerprint(self.paths)
        if self.members:
            each = map_for(self.paths[0])
            parts = list(each(Source.fingerprint, self.members))
        else:
            planetary.expect(self.paths)
            parts = [fingerprint([planetary.signed(path) for path in self.paths])]
        if None in parts:
            return None
        facts = (parts, self.assets, self.sensor, self.units, self.date)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def like(self, values: np.ndarray, kind: str) -> np.ndarray:
        """Return labels or confidence as they are, since files have no coordinates to put them on."""
        return values

    def absolute(self) -> "Source":
        """The same source for a process with another current folder."""
        members = tuple(member.absolute() for member in self.members)
        return replace(self, assets=tuple(map(_absolute, self.assets)), members=members)

    def files_on_disk(self) -> list[str]:
        """The local files and archives that hold it."""
        containers = dict.fromkeys(map(container, self.paths))
        return [path for path in containers if os.path.exists(path)]

    def size(self) -> int:
        """Its bytes on disk, or 0 where we cannot tell."""
        return sum(os.path.getsize(path) for path in self.files_on_disk() if os.path.isfile(path))


AnySource: TypeAlias = Source | MemorySource


def _absolute(asset: Asset) -> Asset:
    if not os.path.exists(asset.href):
        return asset
    return replace(asset, href=os.path.abspath(asset.href))
