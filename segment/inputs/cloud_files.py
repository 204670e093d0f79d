"""The cloud masks that lie at a known place beside a product's bands, though a search for rasters passes them by."""

import os
import re
import zipfile

from segment.inputs.archives import container

_GRANULE_BAND = re.compile(r"(?P<granule>.*[/\\])IMG_DATA(?P<slash>[/\\])")
_PLANET_SCENE = re.compile(r"(?P<start>.*_[13]B_)Analytic(?!.*udm)[^/\\]*?(?P<clip>_clip)?\.tif", re.IGNORECASE)


def cloud_files_beside(path: str) -> list[str]:
    """Sentinel-2's polygons of cloud, or PlanetScope's UDM2, for the product of a local band file."""
    if match := _GRANULE_BAND.match(path):
        mask = f"{match['granule']}QI_DATA{match['slash']}MSK_CLOUDS_B00.gml"
    elif match := _PLANET_SCENE.fullmatch(path):
        mask = f"{match['start']}udm2{match['clip'] or ''}.tif"
    else:
        return []
    return [mask] if _exists(mask) else []


def _exists(path: str) -> bool:
    archive = container(path)
    if archive == path:
        return os.path.isfile(path)
    if not zipfile.is_zipfile(archive):
        return False
    with zipfile.ZipFile(archive) as zipped:
        return any(path.endswith(f"/{name}") for name in zipped.namelist())
