"""Fetch a product's metadata from a server, with the credentials that its pixels are read with."""

from segment.base.urls import redact
from segment.errors import InputError
from segment.raster import remote, vsi
from segment.raster.access import environment
from segment.raster.buckets import signing

_MOST_BYTES = 2**24


def fetch_text(url: str) -> str:
    """The text at an address, which may be written as GDAL has it."""
    path = vsi.gdal_path(url)
    with environment(), signing(path):
        file = remote.look_up(path)
        data = vsi.read(path, 0, min(file.size, _MOST_BYTES)) if file else b""
        if not data:
            cause = remote.refusal(path) or "it is empty, or did not arrive. Download it and give the local file."
            raise InputError(f"{redact(url)} cannot be fetched: {cause}")
    return data.decode("utf-8-sig", errors="replace")
