"""Signing the assets of Microsoft's Planetary Computer as they are opened, so that no token is ever stored."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from segment.errors import InputError, require_extra

BLOB_DOMAIN = ".blob.core.windows.net"

_NOT_ITS_OWN = 404
# The storage containers that a STAC item has named. The address of any other file is told to nobody.
_containers: dict[tuple[str, str], bool] = {}  # with whether each is the Planetary Computer's


def expect(paths: Iterable[str]) -> None:
    """Have `signed` ask for a token for those of an item's assets that lie on Azure without one."""
    for path in paths:
        if container := _container(path):
            _containers.setdefault(container, True)


def signed(path: str) -> str:
    """The path, with a token that is still good if it needs one."""
    container = _container(path)
    if container is None or not _containers.get(container):
        return path
    require_extra("stac", "A Planetary Computer item", "planetary_computer")
    import planetary_computer
    import requests

    try:
        return str(planetary_computer.sign_url(path))
    except requests.RequestException as error:
        status = getattr(error.response, "status_code", None)
        if status == _NOT_ITS_OWN:
            _containers[container] = False
            return path
        cause = f"it answered HTTP {status}" if status else "it did not answer"
        raise InputError(f"The Planetary Computer gave no token for {path}: {cause}. Try again later.") from None


def _container(path: str) -> tuple[str, str] | None:
    """The host and the container of an unsigned address on Azure."""
    if BLOB_DOMAIN not in path or not path.startswith("http"):
        return None
    address = urlsplit(path)
    if address.query or not address.netloc.endswith(BLOB_DOMAIN):
        return None
    return address.netloc, address.path.lstrip("/").partition("/")[0]
