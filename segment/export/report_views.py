"""The pictures of a map that a report holds."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from segment.base.window import Window
from segment.export.frames import frame, north_up, sides
from segment.export.pictures import jpeg_uri, png_uri
from segment.model.model import Model
from segment.raster.grid import Grid

_NODATA_COLOUR = (228, 232, 237)  # the background of `.stage` in viewer.css


class Outline(NamedTuple):
    """Where a tile lies in a view, in its pixels."""

    name: str
    box: list[float]  # left, top, right and bottom
    flagged: bool


@dataclass(frozen=True, kw_only=True)
class View:
    """A scene, a tile or a batch's whole area, reduced to a picture."""

    title: str
    grid: Grid
    extent: Window  # the part of the grid that it shows
    labels: np.ndarray  # (rows, columns)
    rgb: np.ndarray | None = None  # (rows, columns, 3)
    outlines: tuple[Outline, ...] = ()

    @property
    def caption(self) -> str:
        """Its size, and how far it was reduced."""
        height, width = self.labels.shape
        size = f"{self.extent.width:,} x {self.extent.height:,} pixels"
        if (height, width) == self.extent.shape:
            return f"{self.title}: all {size}."
        return f"{self.title}: {size}, reduced here to {width:,} x {height:,}."

    def for_the_viewer(self) -> dict[str, Any]:
        """What report.js takes. The labels are grey levels, which it colours."""
        return {
            "caption": self.caption,
            "frame": frame(self.grid, self.extent),
            "labels": png_uri(Image.fromarray(self.labels)),
            "picture": None if self.rgb is None else self._scene_uri(self.rgb),
            "outlines": [outline._asdict() for outline in self.outlines],
        }

    def still(self, model: Model, labels: np.ndarray | None = None, longest_side: float = math.inf) -> "Still":
        """Its map, or other labels of the same ground, as a picture that needs no script."""
        if labels is None:
            labels = self.labels
        step = max(math.ceil(max(labels.shape) / longest_side), 1)
        return Still(*replace(self, labels=labels[::step, ::step]).picture_of(model.palette), model)

    def picture_of(self, palette: np.ndarray) -> "Picture":
        """Its labels in these colours, with north up."""
        picture = Image.fromarray(north_up(self.labels, self.grid))
        picture.putpalette(palette.tobytes(), "RGBA")
        across, down, _ = sides(self.grid, self.extent)
        return Picture(png_uri(picture), self.extent.width * across / (self.extent.height * down))

    def _scene_uri(self, rgb: np.ndarray) -> str:
        scene = Image.fromarray(rgb)
        if not self.labels.all():  # A JPEG has no transparency.
            scene.paste(_NODATA_COLOUR, mask=Image.fromarray(self.labels == 0))
        return jpeg_uri(scene)


class Picture(NamedTuple):
    uri: str
    ratio: float  # of its width to its height, on the ground


class Still(NamedTuple):
    """The `Picture` of a map, with its model."""

    uri: str
    ratio: float
    model: Model
