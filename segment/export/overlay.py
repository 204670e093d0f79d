"""The classes and their boundaries, blended over the scene."""

import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from segment.label.preview import Preview
from segment.raster.grid import Grid
from segment.raster.placement import write_placement

_OPACITY = 0.5
_BOUNDARY_SHADE = 0.7


def write_overlay(path: Path, preview: Preview, palette: np.ndarray, grid: Grid) -> None:
    labels = preview.labels
    # The tint of a class, and then a darker one for its boundary, form one table to look up.
    tints = np.concatenate([palette[:, :3], palette[:, :3] * _BOUNDARY_SHADE**3]).astype(np.uint8)
    picked = labels + _boundaries(labels) * np.uint16(len(palette))
    picture = Image.blend(Image.fromarray(preview.rgb), Image.fromarray(tints.take(picked, axis=0)), _OPACITY)
    if not labels.all():
        picture.putalpha(Image.fromarray((labels > 0) * np.uint8(255)))
    save_png(picture, path)
    write_placement(path, grid, preview.extent, *labels.shape)


def _boundaries(labels: np.ndarray) -> np.ndarray:
    """Edges between patches. Outlining every speck would hide the scene, so both sides must be two pixels deep."""
    found = np.zeros(labels.shape, bool)
    for lines, edges in ((labels, found), (labels.T, found.T)):
        same = lines[1:] == lines[:-1]
        edges[1:-2] |= same[:-2] & ~same[1:-1] & same[2:] & (lines[2:-1] > 0)
    return found


def save_png(picture: Image.Image, target: Path | BinaryIO) -> None:
    """Run-length coding packs filtered imagery about as well as a full search, in a fraction of the time."""
    picture.save(target, "PNG", compress_level=1, compress_type=zlib.Z_RLE)
