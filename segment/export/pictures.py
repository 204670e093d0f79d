"""Encode pictures, as files and as the addresses that put them inside a page."""

import base64
import io
import zlib
from pathlib import Path
from typing import BinaryIO

from PIL import Image

_JPEG_QUALITY = 88


def save_png(picture: Image.Image, target: Path | BinaryIO) -> None:
    """Save a picture as a PNG, quickly.

    Run-length coding packs filtered imagery about as well as a full search, in a fraction of the time.
    """
    picture.save(target, "PNG", compress_level=1, compress_type=zlib.Z_RLE)


def data_uri(data: bytes, media_type: str) -> str:
    """An address that holds the data itself."""
    encoded = base64.b64encode(data).decode()
    return f"data:{media_type};base64,{encoded}"


def png_uri(picture: Image.Image) -> str:
    """An address that holds a picture exactly."""
    file = io.BytesIO()
    save_png(picture, file)
    return data_uri(file.getvalue(), "image/png")


def jpeg_uri(picture: Image.Image) -> str:
    """An address that holds a photograph, in far less space than a PNG."""
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return data_uri(file.getvalue(), "image/jpeg")
