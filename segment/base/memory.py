"""A nudge to the memory allocator."""

from functools import cache

import numpy as np

_BLOCK_BYTES = 30 * 2**20


@cache
def keep_freed_blocks() -> None:
    """Have glibc keep freed blocks for reuse, so that each window does not pay for fresh pages.

    It does so for blocks up to the size of the largest that has been freed. Other allocators take no notice.
    """
    np.empty(_BLOCK_BYTES, np.uint8)
