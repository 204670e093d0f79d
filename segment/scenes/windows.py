"""Which windows to read a scene in."""

import math

from segment.base.window import Window, round_down, round_up
from segment.scenes.scene import LATTICE, SceneInfo

_WINDOW_PIXELS = 2**18
_WINDOW_BYTES = 2**24
_WIDEST_JOINED_BLOCKS = 2048
# Threads share even a small scene, since some rules are slow.
_SMALL_SCENE = 2**20
_FEWEST_WINDOWS = 4
HALOS_PER_SIDE = 8  # In a window of fewer halos a side, too much of the work is done twice.


def window_shape(info: SceneInfo) -> tuple[int, int]:
    """The height and width of a window of whole blocks, with enough of them to be worth a task."""
    block_height, block_width = info.block_shape
    pixel_bytes = info.band_count * info.dtype.itemsize
    wanted_pixels = min(_WINDOW_PIXELS, _WINDOW_BYTES // pixel_bytes)

    blocks_across = min(
        math.ceil(info.extent.width / block_width),
        _WIDEST_JOINED_BLOCKS // block_width,
        wanted_pixels // (block_height * block_width),
    )
    width = block_width * max(blocks_across, 1)
    blocks_down = wanted_pixels // (block_height * min(width, info.extent.width))
    return block_height * max(blocks_down, 1), width


def plan_windows(info: SceneInfo, threads: int, halo: int) -> list[Window]:
    """Windows that tile the scene, in an order that keeps the unfinished front short."""
    extent = info.extent
    height, width = window_shape(info)
    if threads > 1 and extent.size <= _SMALL_SCENE:
        shared_height = round_down(extent.height // _FEWEST_WINDOWS, LATTICE[0])
        height = min(height, max(shared_height, LATTICE[0]))
    height = max(height, round_up(HALOS_PER_SIDE * halo, height))
    width = max(width, round_up(HALOS_PER_SIDE * halo, width))

    windows = list(extent.cut(height, width))
    if extent.width > extent.height:
        windows.sort(key=lambda window: window.left)
    return windows
