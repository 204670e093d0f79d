"""How each raster of a map is stored."""

from typing import NamedTuple

NO_CONFIDENCE = 255


class RasterType(NamedTuple):
    dtype: str
    nodata: int


RASTER_TYPES = {
    "labels": RasterType("uint8", 0),
    "confidence": RasterType("uint8", NO_CONFIDENCE),
    "objects": RasterType("uint32", 0),
    "change": RasterType("uint8", 0),
    "before": RasterType("uint8", 0),
    "after": RasterType("uint8", 0),
}
