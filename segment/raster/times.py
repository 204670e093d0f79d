"""The step of a time axis that a band of a NetCDF or Zarr variable is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

TIME_NAMES = ("time", "t", "date", "datetime", "valid_time")

_UNITS = re.compile(r"\s*(?P<unit>day|hour|minute|second|millisecond)s? since (?P<day>\d+-\d+-\d+)")


def step_of(band_tags: Mapping[str, str], dataset_tags: Mapping[str, str]) -> str | None:
    """The day of a band in ISO form, or another label for its step. None if it is on no time axis."""
    for name in TIME_NAMES:
        if value := band_tags.get(f"NETCDF_DIM_{name}"):
            return _label(value, dataset_tags.get(f"{name}#units", ""))
        if value := band_tags.get(f"DIM_{name}_VALUE"):
            return _label(value, band_tags.get(f"DIM_{name}_UNIT", ""))
    return None


def _label(value: str, units: str) -> str:
    if since := _UNITS.match(units):
        with suppress(ValueError, OverflowError):
            start = datetime.strptime(since["day"], "%Y-%m-%d")
            return (start + timedelta(**{f"{since['unit']}s": float(value)})).date().isoformat()
    return f"time {value}"
