"""Decode every pixel of some rasters on two threads, and do nothing else: decode.py FILE..."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import rasterio

local = threading.local()


def read(task):
    path, window = task
    if getattr(local, "path", None) != path:
        local.path, local.dataset = path, rasterio.open(path)
    local.dataset.read(window=window)


with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), ThreadPoolExecutor(2) as pool:
    for path in sys.argv[1:]:
        with rasterio.open(path) as dataset:
            list(pool.map(read, [(path, window) for _, window in dataset.block_windows(1)]))
