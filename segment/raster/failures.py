"""Why a dataset cannot be opened or read, as the rest of a line that starts with its name."""

import os
import re
from collections.abc import Sequence

import numpy as np
import rasterio
from rasterio.io import DatasetReader

from segment.base.urls import is_remote, redact
from segment.raster import remote, vsi
from segment.raster.buckets import signing
from segment.raster.holders import files_on_servers, holder, suffix_of

_MOST_FILES_ASKED = 4

# The drivers that a GDAL may lack, by suffix or prefix, and their packages on conda-forge.
_DRIVERS = {
    **dict.fromkeys((".jp2", ".j2k"), "JP2OpenJPEG"),
    **dict.fromkeys((".nc", ".nc4", "netcdf:"), "netCDF"),
    **dict.fromkeys((".h5", ".hdf5", ".he5", "hdf5:"), "HDF5"),
    **dict.fromkeys((".hdf", ".h4", "hdf4_sds:", "hdf4_eos:"), "HDF4"),
    **dict.fromkeys((".grb", ".grb2", ".grib", ".grib2"), "GRIB"),
    ".kea": "KEA",
    ".fits": "FITS",
    ".pdf": "PDF",
    ".ecw": "ECW",
    ".sid": "MrSID",
}
_PROPRIETARY_DRIVERS = ("ECW", "MrSID")
_ABSENT_PLUGIN = re.compile(r"plugin gdal_(\w+)\.\w+ is not available")


def why_unopened(path: str, cause: str) -> str:
    """The reason and the remedy for a dataset that GDAL did not open, saying `cause`."""
    files = files_on_servers(path)
    if refusal := server_refusal(path, files):
        return f"cannot be opened: {refusal}"
    file = holder(path)
    if file and not files and not os.path.exists(file):
        return "does not exist. Check the path."
    if driver := _absent_driver(path, cause):
        return _driver_remedy(driver)
    if "not recognized as" in cause:
        return "is not a raster in a format that GDAL reads. Give a GeoTIFF, JP2, ENVI, NetCDF or similar file."
    if files:
        return f"cannot be opened ({cause}). Check the address, the network and any credentials."
    return f"cannot be opened ({cause}). It may be damaged: copy or download it again."


def why_unread(path: str, files: Sequence[str], cause: str, detail: str) -> str:
    """The reason and the remedy for pixels that were not read. `detail` may name one of the remote `files`."""
    suspects = sorted(files, key=lambda file: os.path.basename(file) not in detail)
    if refusal := server_refusal(path, suspects):
        return f"cannot be read: {refusal}"
    if plugin := _ABSENT_PLUGIN.search(cause):
        return _driver_remedy(plugin[1])
    if files:
        return (
            f"cannot be read ({cause}). The transfer broke off, or the file on the server is incomplete. Run again, "
            "and if it fails again, check that file."
        )
    return f"cannot be read ({cause}). It may be truncated or damaged: copy or download it again."


def is_truncated_envi(path: str, dataset: DatasetReader) -> bool:
    """Whether an ENVI file lacks its end, which GDAL would read as zeros."""
    if dataset.driver != "ENVI" or dataset.tags(ns="ENVI").get("file_compression", "0") != "0":
        return False
    size = vsi.size(dataset.name if is_remote(path) else path)
    values = dataset.width * dataset.height * dataset.count
    return size is not None and size < values * np.dtype(dataset.dtypes[0]).itemsize


def server_refusal(path: str, files: Sequence[str]) -> str | None:
    """Why a server refuses one of the first files behind a dataset, if one does."""
    for file in files[:_MOST_FILES_ASKED]:
        with signing(file):
            refusal = remote.refusal(file)
        if refusal and file == holder(path):
            return refusal
        if refusal:
            return f"for {redact(file).removeprefix('/vsicurl/')}, {refusal}"
    return None


def _absent_driver(path: str, cause: str) -> str | None:
    if plugin := _ABSENT_PLUGIN.search(cause):
        return plugin[1]
    prefix = path.partition(":")[0].lower() + ":"
    driver = _DRIVERS.get(prefix) or _DRIVERS.get(suffix_of(vsi.gdal_path(path)))
    with rasterio.Env() as gdal:
        if driver in gdal.drivers():
            return None
    return driver


def _driver_remedy(driver: str) -> str:
    problem = f"needs the {driver} driver, which this GDAL lacks."
    if driver in _PROPRIETARY_DRIVERS:
        return f"{problem} Convert it to GeoTIFF with gdal_translate."
    return (
        f"{problem} With rasterio from conda-forge, run: conda install -c conda-forge libgdal-{driver.lower()}. "
        "Or convert it to GeoTIFF with gdal_translate."
    )
