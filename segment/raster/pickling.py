"""Pickle values that hold grids. Parsing a CRS takes a millisecond, so the receiver parses each only once."""

import copyreg
import io
import pickle
from collections.abc import Callable
from functools import lru_cache

from rasterio.crs import CRS


def pickled(value: object) -> bytes:
    """The value as bytes for `pickle.loads`."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.dispatch_table = {**copyreg.dispatch_table, CRS: _reduce_crs}
    pickler.dump(value)
    return file.getvalue()


def _reduce_crs(crs: CRS) -> tuple[Callable[[str], CRS], tuple[str]]:
    return _parsed_crs, (crs.wkt,)


@lru_cache
def _parsed_crs(wkt: str) -> CRS:
    return CRS.from_wkt(wkt)
