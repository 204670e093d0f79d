"""Decode every pixel of some rasters on two threads, and do nothing else: decode.py FILE..."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import rasterio

CACHE_BYTES = 64 * 2**20
THREADS = 2

this_thread = threading.local()


def read(path, window):
    """Decode one window through this thread's own handle."""
    if getattr(this_thread, "path", None) != path:
        this_thread.path = path
        this_thread.dataset = rasterio.open(path)
    this_thread.dataset.read(window=window)


with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_NUM_THREADS=1), ThreadPoolExecutor(THREADS) as pool:
    for path in sys.argv[1:]:
        with rasterio.open(path) as dataset:
            windows = [window for _, window in dataset.block_windows(1)]
        list(pool.map(partial(read, path), windows))
