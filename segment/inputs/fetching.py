"""Fetch a product's metadata from a server. rasterio gives no way to read a file that is no raster."""

from segment.base.urls import redact
from segment.errors import InputError

_MOST_BYTES = 2**24
_TIMEOUT_SECONDS = 120


def fetch_text(url: str) -> str:
    """The text at an HTTP address, which may be written as GDAL has it."""
    from http.client import HTTPException
    from urllib.request import urlopen

    address = url.removeprefix("/vsicurl/")
    remedy = "Download it and give the local file with the bands, or leave it out"
    if not address.lower().startswith(("http://", "https://")):
        raise InputError(f"{redact(url)} is metadata, which is fetched only over HTTP. {remedy}.")
    try:
        with urlopen(address, timeout=_TIMEOUT_SECONDS) as reply:
            data: bytes = reply.read(_MOST_BYTES)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", type(error).__name__)
        raise InputError(f"{redact(url)} cannot be fetched ({cause}). {remedy}.") from None
    return data.decode("utf-8-sig", errors="replace")
