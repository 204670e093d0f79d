"""The classes and their boundaries, blended over the scene."""

from pathlib import Path

import numpy as np
from PIL import Image

from segment.export.pictures import save_png
from segment.label.preview import Preview
from segment.raster.grid import Grid
from segment.raster.placement import write_placement

_OPACITY = 0.5
_BOUNDARY_BRIGHTNESS = 0.7**3  # as a share of the class's own colour
_OPAQUE = np.uint8(255)


def write_overlay(path: Path, preview: Preview, palette: np.ndarray, grid: Grid) -> None:
    """Write a georeferenced PNG of the classes over the scene, with nodata transparent."""
    labels = preview.labels
    scene = Image.fromarray(preview.rgb)
    classes = Image.fromarray(_tinted(labels, palette))
    picture = Image.blend(scene, classes, _OPACITY)
    if not labels.all():
        alpha = (labels > 0) * _OPAQUE
        picture.putalpha(Image.fromarray(alpha))
    save_png(picture, path)

    height, width = labels.shape
    write_placement(path, grid, preview.extent, height, width)


def _tinted(labels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """(rows, columns, 3): the colour of each pixel's class, darker on a boundary."""
    colours = palette[:, :3]
    darker = colours * _BOUNDARY_BRIGHTNESS
    # With both in one table, a single look-up colours every pixel.
    table = np.concatenate([colours, darker]).astype(np.uint8)
    entries = labels + _boundaries(labels) * np.uint16(len(colours))
    return table.take(entries, axis=0)


def _boundaries(labels: np.ndarray) -> np.ndarray:
    """Whether each pixel lies on an edge between two patches."""
    found = np.zeros(labels.shape, bool)
    _mark_edges_between_rows(labels, found)
    _mark_edges_between_rows(labels.T, found.T)
    return found


def _mark_edges_between_rows(labels: np.ndarray, found: np.ndarray) -> None:
    """Mark the pixel above each edge. Outlining every speck would hide the scene, so both sides must be two deep."""
    same_as_next = labels[1:] == labels[:-1]
    deep_above = same_as_next[:-2]
    changes = ~same_as_next[1:-1]
    deep_below = same_as_next[2:]
    labelled_below = labels[2:-1] > 0
    found[1:-2] |= deep_above & changes & deep_below & labelled_below
