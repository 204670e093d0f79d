"""The sizes of `sieve` and `objects` in the pixels of one scene."""

import math
from typing import NamedTuple

from segment.base.limits import MAX_OBJECT_SIZE, MAX_SIEVE
from segment.base.options import Area, FinishOptions, Size
from segment.errors import InputError
from segment.raster.pixel_sizes import pixel_square_metres
from segment.scenes.scene import SceneInfo

_DECIMALS = 6  # An area of a whole number of pixels must not gain one by rounding.


class LeastSizes(NamedTuple):
    """How many pixels a patch and an object must have. 0 where there is no such demand."""

    sieve: int
    objects: int

    @classmethod
    def of(cls, options: FinishOptions, info: SceneInfo) -> "LeastSizes":
        """Convert the options for a scene, or raise `InputError` if they do not suit it."""
        sieve = _pixels("sieve", options.sieve, MAX_SIEVE, info)
        objects = _pixels("objects", options.objects or 0, MAX_OBJECT_SIZE, info)
        return cls(sieve, objects)


def _pixels(name: str, size: Size, most: int, info: SceneInfo) -> int:
    """The fewest pixels that make up a size."""
    if not isinstance(size, Area):
        return size
    pixel_area = pixel_square_metres(info.grid)
    if pixel_area is None:
        raise InputError(
            f"`{name}='{size}'` is an area, and {info.name} has no ground units to measure it by. "
            "Give a number of pixels."
        )
    pixels = round(size.square_metres / pixel_area, _DECIMALS)
    if pixels > most:
        raise InputError(
            f"`{name}='{size}'` is {pixels:,.0f} pixels of {info.name}, and the limit is {most:,}. "
            "Give a smaller area, or a coarser `resolution`."
        )
    return max(math.ceil(pixels), 1)
