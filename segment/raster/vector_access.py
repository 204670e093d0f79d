"""Reading remote vector files with pyogrio, whose GDAL may be another than rasterio's, with settings of its own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from segment.base.quiet import ignoring
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.raster.access import environment
from segment.raster.buckets import unsigned_settings
from segment.raster.failures import server_refusal
from segment.raster.holders import files_on_servers

_MAY_HOLD_TOKEN = r"(?s:.*)[?@]"

_lock = threading.RLock()  # pyogrio's settings are those of the whole process.


@contextmanager
def vector_environment(path: str) -> Iterator[None]:
    """Have pyogrio read a remote path afresh during a block, sign as rasters do, and report a server's refusal."""
    if not is_remote(path):
        yield
        return
    import pyogrio

    with _lock, environment(), ignoring(RuntimeWarning, _MAY_HOLD_TOKEN):
        settings = unsigned_settings() | {"CPL_VSIL_CURL_NON_CACHED": "/vsi"}
        before = {name: pyogrio.get_gdal_config_option(name) for name in settings}
        ours = {name: value for name, value in settings.items() if before[name] is None}
        pyogrio.set_gdal_config_options(ours)
        try:
            yield
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
            if refusal := server_refusal(path, files_on_servers(path)):
                raise InputError(f"{redact(path)} cannot be read: {refusal}") from None
            raise
        finally:
            pyogrio.set_gdal_config_options(dict.fromkeys(ours))
