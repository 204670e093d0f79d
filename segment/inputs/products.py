"""Which files make up a product, such as one Landsat or Sentinel-2 scene."""

import os
import re
from collections import defaultdict
from typing import NamedTuple

from segment.base.urls import redact
from segment.inputs.names import (
    band_word,
    base_name,
    claims_folder,
    is_archive,
    is_helper_file,
    is_metadata,
    is_quality_file,
    repeats_bands,
    stem,
    without_previews,
)
from segment.inputs.pairing import quality_files_of_stack
from segment.inputs.sensors import PRODUCT_ID, sensor_by_id
from segment.inputs.source import Source

_SAFE_FOLDER = re.compile(r"(.*\.SAFE)[/\\]", re.IGNORECASE)
_RESOLUTION_FOLDER = re.compile(r"R\d\dm[/\\]")


class Product(NamedTuple):
    """One copy of a product."""

    place: str  # tells it from a copy in another folder
    name: str


def product_of(path: str) -> Product | None:
    """The product that a file belongs to, by a SAFE folder above it or the ID in its name."""
    if safe := _SAFE_FOLDER.match(path):
        return Product(safe[1], stem(safe[1]))
    match = PRODUCT_ID.search(base_name(path))
    if not match:
        return None
    folder = path
    if not is_archive(path):
        folder = os.path.dirname(_RESOLUTION_FOLDER.sub("", redact(path)))
    return Product(os.path.join(folder, match[0].upper()), match[0])


def split_products(paths: list[str]) -> tuple[list[Source], list[str]]:
    """The products among some files, and the files that are left."""
    claimed = _claimed_folders(paths)
    groups: dict[Product, list[str]] = defaultdict(list)
    loose = []
    for path in paths:
        if product := _claimant(path, claimed) or product_of(path):
            groups[product].append(path)
        else:
            loose.append(path)

    products = []
    for product, files in groups.items():
        own_files = without_previews(files)
        if _holds_all_bands(files[0]):
            scenes = _scenes_with_their_mask(own_files)
            products += scenes
            used = {path for scene in scenes for path in scene.paths}
            loose += [path for path in files if path not in used]
        elif _is_one_product(own_files):
            products.append(Source.of_files(product.name, own_files, product=True))
        else:
            loose += files
    return products, loose


def _claimed_folders(paths: list[str]) -> list[str]:
    """The renamed folders of products."""
    folders = [os.path.dirname(path) for path in paths if claims_folder(path)]
    return [folder for folder in folders if not folder.upper().endswith(".SAFE")]


def _claimant(path: str, claimed: list[str]) -> Product | None:
    for folder in claimed:
        if path.startswith(os.path.join(folder, "")):
            return Product(folder, stem(os.path.abspath(folder)))
    return None


def _holds_all_bands(path: str) -> bool:
    """Whether a file is of a product that keeps all its bands in one, as PlanetScope does."""
    sensor = sensor_by_id(base_name(path))
    return bool(sensor and sensor.stacked) and not is_archive(path)


def _scenes_with_their_mask(files: list[str]) -> list[Source]:
    """A scene of each such file. Where the product has several QA layers, as its clips do, the names tell which."""
    masks = [path for path in files if is_quality_file(path)]
    scenes = []
    for path in files:
        if not is_helper_file(path):
            own_masks = masks if len(masks) == 1 else quality_files_of_stack([path], masks)
            scenes.append(Source.of_files(stem(path), [path, *own_masks], product=True))
    return scenes


def _is_one_product(files: list[str]) -> bool:
    """Whether files with one ID are the product itself: not a stack, a single band, or tiles that kept its name."""
    if is_archive(files[0]) or any(map(is_metadata, files)):
        return True
    band_files = [path for path in files if band_word(path)]
    return len(band_files) > 1 and not repeats_bands(files)
