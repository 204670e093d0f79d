"""Reading ahead of the work, for a scene whose reads mostly wait for a server."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from segment.base.waiting import MOST_WAITING, waiting_map
from segment.base.workers import Item, Map, Outcome
from segment.scenes.scene import SceneInfo
from segment.scenes.windows import window_shape

Read = TypeVar("Read")

_MOST_BYTES_AHEAD = 96 * 2**20
_FEWEST_AHEAD = 2


def map_reads(
    info: SceneInfo,
    read: Callable[[Item], Read],
    work: Callable[[Item, Read], Outcome],
    items: Iterable[Item],
    map: Map,
) -> Iterator[Outcome]:
    """Read a window of a scene for each item, and then work on it."""
    if not info.fetched_bytes:
        return map(lambda item: work(item, read(item)), items)
    window_bytes = info.fetched_bytes * math.prod(window_shape(info))
    at_once = min(max(_MOST_BYTES_AHEAD // window_bytes, _FEWEST_AHEAD), MOST_WAITING)
    fetched = waiting_map(lambda item: (item, read(item)), items, at_once)
    return map(lambda pair: work(*pair), fetched)
