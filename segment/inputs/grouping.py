"""Which files make one scene: bands of one footprint, products, or tiles of a batch."""

import hashlib
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np

from segment.base.bands import listing, name_key
from segment.base.settings import Settings
from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.inputs import paths as files
from segment.inputs.sensors import SENSORS, is_helper, quality_layer, role_in
from segment.raster.access import environment, open_dataset
from segment.raster.grid import Grid, overlaps

_PRODUCT_ID = re.compile("|".join(sensor.product_id for sensor in SENSORS), re.I)
_BAND_WORD = re.compile(r"(?<![a-z0-9])(?:band|b)[\W_]?(\d{1,3}a?(?:_vcid_\d)?)(?![a-z0-9])", re.I)
_CREDENTIAL = re.compile(r"(?<=[?&])(x-\w+-[\w-]+|\w*(token|sig|key|expires|policy|auth)[\w-]*|s\w{1,4})=[^&]*", re.I)
_SAME_FOOTPRINT = 0.8  # shared over joint area


@dataclass(frozen=True, slots=True)
class Source:
    """The files of one scene. This is all that a worker is sent."""

    name: str
    paths: tuple[str, ...] = field(repr=False)  # A URL may hold a token.
    product: bool = False

    @property
    def location(self) -> str:
        """What to show for it."""
        if len(self.paths) == 1 or files.container(self.paths[0]) != self.paths[0]:
            return redact(files.container(self.paths[0]))
        folder = os.path.dirname(_shared_start([redact(path) for path in self.paths]))
        return folder if files.stem(folder) == self.name else os.path.join(folder, self.name)

    def absolute(self) -> "Source":
        return replace(
            self, paths=tuple(os.path.abspath(path) if os.path.exists(path) else path for path in self.paths)
        )

    def size(self) -> int:
        """Bytes on disk, or 0 where we cannot tell."""
        return sum(os.path.getsize(path) for path in set(map(files.container, self.paths)) if os.path.isfile(path))


def _shared_start(texts: list[str]) -> str:
    return "".join(
        letters[0] for letters in takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    )


def fingerprint(paths: Sequence[str]) -> str:
    """Changes when one of the files, a sidecar or a file behind a VRT does. A new token in a URL changes nothing."""
    facts: list[object] = []
    for path in dict.fromkeys(map(files.container, paths)):
        if is_remote(path):
            facts.append((redact(path), _CREDENTIAL.sub("", "?" + path.partition("?")[2])))
            continue
        bare = os.path.splitext(path)[0]
        related = [path + suffix for suffix in ("", ".msk", ".aux.xml", ".hdr")]
        related += [bare + suffix for suffix in (".hdr", ".wld", ".tfw", ".pgw", ".jgw", ".prj")]
        if path.lower().endswith(".vrt") and (header := _header(path)):
            related += header.files
        found = [(os.path.realpath(name), os.stat(name)) for name in related if os.path.exists(name)]
        facts.append([(name, status.st_size, status.st_mtime_ns) for name, status in found] or path)
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def band_word(path: str) -> str | None:
    """The band that a file's name says it holds, such as B04 or nir."""
    words = _BAND_WORD.findall(files.stem(path))
    return f"B{words[-1].upper()}" if words else role_in(files.stem(path))


def repeats_bands(paths: Sequence[str]) -> bool:
    """Whether two files hold the same band at the same resolution, and so belong to different scenes."""
    kinds = [(word, *re.findall(r"(\d\d)m\b|_(sr|toa)_", path)) for path in paths if (word := band_word(path))]
    return len(set(kinds)) < len(kinds)


def find_sources(arguments: Sequence[str], settings: Settings) -> list[Source]:
    """Read the arguments as one scene or as the tiles of a batch, and refuse what could be either."""
    if not arguments:
        raise InputError("No scene was given. Give a raster, a product or a folder.")
    paths = _gather(arguments, settings)
    if settings.stack is False:
        loose = [path for path in paths if not files.is_metadata(path) and not is_helper(files.stem(path))] or paths
        return _named_apart([Source(files.stem(path), (path,)) for path in loose])
    products, loose = _split_products(paths)
    if settings.stack and len(products) + bool(loose) > 1:
        products, loose = [], [path for path in paths if not files.is_archive(path)]
    loose = [path for path in loose if not files.is_metadata(path)]
    sources = products + _group(loose, settings.stack, alone=not products)
    if not sources:
        raise InputError(f"{redact(arguments[0])} holds no rasters. Give a raster, a product or a folder of them.")
    if len(sources) == 1 and len(arguments) == 1:
        whole = os.path.abspath(arguments[0])
        if files.is_archive(whole) or (os.path.isdir(whole) and len(sources[0].paths) > 1):
            sources = [replace(sources[0], name=files.stem(whole))]
    return _named_apart(sources)


def _gather(arguments: Sequence[str], settings: Settings) -> list[str]:
    found: dict[str, str] = {}
    for argument in arguments:
        paths, searched = files.expand(argument, settings.output)
        for path in paths:
            if searched and settings.mask and os.path.abspath(path) == os.path.abspath(settings.mask):
                continue
            try:  # A product's archive is opened when its turn comes: listing a tar.gz reads all of it.
                inside = files.members(path) if files.is_archive(path) and not _product_id(path) else [path]
            except InputError:  # It fails later as one tile, and the rest go on.
                inside = [path]
            for file in inside:
                found.setdefault(file if is_remote(file) else os.path.abspath(file), file)
    paths = list(found.values())
    return [path for path in paths if not files.is_sidecar(path)] or paths  # A shell's * brings sidecars along.


def _product_id(path: str) -> tuple[str, str] | None:
    """A key for the product that a file belongs to, and the product's name."""
    if safe := re.match(r"(.*\.SAFE)[/\\]", path, re.I):
        return safe[1], files.stem(safe[1])
    if not (match := _PRODUCT_ID.search(files.base_name(path))):
        return None
    folder = path if files.is_archive(path) else os.path.dirname(re.sub(r"R\d\dm[/\\]", "", redact(path)))
    return os.path.join(folder, match[0].upper()), match[0]


def _split_products(paths: list[str]) -> tuple[list[Source], list[str]]:
    """Group by product ID. A Sentinel-2 metadata file claims the files of its folder, whatever that is called."""
    roots = [os.path.dirname(path) for path in paths if files.base_name(path).upper().startswith("MTD_MSIL")]
    roots = [root for root in roots if not root.upper().endswith(".SAFE")]
    groups: dict[tuple[str, str] | None, list[str]] = defaultdict(list)
    for path in paths:
        root = next((root for root in roots if path.startswith(os.path.join(root, ""))), None)
        groups[_product_id(path) if root is None else (root, files.stem(os.path.abspath(root)))].append(path)
    products, loose = [], groups.pop(None, [])
    for key, group in groups.items():
        assert key is not None
        whole = files.is_archive(group[0]) or any(map(files.is_metadata, group))
        if whole or (sum(map(bool, map(band_word, group))) > 1 and not repeats_bands(group)):
            products.append(Source(key[1], tuple(group), product=True))
        else:  # a stack, a single band, or tiles that kept their product's name
            loose += group
    return products, loose


@dataclass(frozen=True)
class _Header:
    count: int
    grid: Grid
    files: list[str]


def _header(path: str) -> _Header | None:
    with environment(is_remote(path)):
        try:
            with open_dataset(path) as dataset:
                return _Header(dataset.count, Grid.of(dataset), dataset.files if dataset.driver == "VRT" else [])
        except InputError:
            return None


def _group(paths: list[str], stack: bool | None, alone: bool) -> list[Source]:
    helpers = [path for path in paths if _is_helper_file(path)]
    if len(helpers) < len(paths) or not alone:
        paths = [path for path in paths if not _is_helper_file(path)]
        if unused := [files.base_name(path) for path in helpers if not quality_layer(files.base_name(path))]:
            logging.getLogger("segment").info(f"Left out {listing(unused, 4)} (mask, QA or angle layers).")
    if stack and paths:
        return [_stacked(paths, helpers)]
    tiles = [Source(files.stem(path), (path,)) for path in paths]
    if len(paths) < 2:
        return tiles
    # Opening 100,000 files is slow, and a few multiband ones settle it.
    if all(header and header.count != 1 for header in map(_header, paths[:: max(len(paths) // 8, 1)])):
        return tiles
    headers = {path: _header(path) for path in paths}
    singles = {path: header.grid for path, header in headers.items() if header and header.count == 1}
    groups = [part for group in _by_footprint(singles) for part in _by_repeated_band(group)]
    words = [word and name_key(word) for word in map(band_word, singles)]
    one_of_each = len(words) > 1 and all(words) and len(set(words)) == len(words)
    if one_of_each or len(groups) == 1 < len(singles):
        groups = [list(singles) + [path for path, header in headers.items() if not header]]  # Opening it says why not.
    elif all(len(group) == 1 for group in groups):
        return tiles
    others = sorted(set(paths) - {path for group in groups for path in group})
    if (len(groups) == 1 and others) or (len(set(map(len, groups))) > 1 and not all(words)):
        odd = others or min(groups, key=len)
        raise InputError(
            f"These files could be bands or tiles: some share a footprint, but {listing(list(map(redact, odd)), 3)} "
            "does not fit with them. Name the files to use, or give --stack or --no-stack."
        )
    return [_stacked(group, helpers) for group in groups] + [Source(files.stem(path), (path,)) for path in others]


def _is_helper_file(path: str) -> bool:
    """A helper layer's name ends in its kind. A scene may well have "mask" elsewhere in its name."""
    if quality_layer(files.base_name(path)):
        return True
    words = re.split(r"[\W_]+", re.sub(r"([\W_](\d\dm|clip|B\d\w))+$", "", files.stem(path), flags=re.I))
    return is_helper(words[-1]) or "_".join(words[-2:]).upper().startswith(("QA_", "MSK_"))


def _by_footprint(grids: dict[str, Grid]) -> list[list[str]]:
    by_crs = defaultdict(list)
    for path, grid in grids.items():
        by_crs[grid.crs and (grid.crs.to_authority() or grid.crs.wkt)].append(path)
    leaders: dict[str, str] = {}
    for paths in by_crs.values():
        for at, others, ratios in overlaps(np.array([grids[path].bounds for path in paths])):
            leader = leaders.setdefault(paths[at], paths[at])
            if leader == paths[at]:
                leaders |= {paths[other]: leader for other in others[ratios > _SAME_FOOTPRINT]}
    groups = defaultdict(list)
    for path in grids:
        groups[leaders[path]].append(path)
    return list(groups.values())


def _by_repeated_band(paths: list[str]) -> list[list[str]]:
    """Two dates of one place each have a B04; the rest of their paths tells them apart."""
    words = [band_word(path) for path in paths]
    if not all(words) or len(set(words)) in (1, len(words)):
        return [paths]
    groups = defaultdict(list)
    for path, word in zip(paths, words, strict=True):
        rest = re.sub(rf"{_BAND_WORD.pattern}|{word}|\d\dm", "", files.stem(path), flags=re.I)
        groups[re.sub(r"R\d\dm$", "", os.path.dirname(redact(path))), rest.lower()].append(path)
    return list(groups.values())


def _stacked(paths: list[str], helpers: list[str]) -> Source:
    folder = os.path.dirname(redact(paths[0]))
    prefix = _shared_start([files.stem(path) for path in paths])
    own = [path for path in helpers if quality_layer(files.base_name(path))]
    if len(own) > 1:  # Each scene's QA layer is named like its bands, and lies with them.
        parts = set(re.split(r"[\W_]+", paths[0]))
        own = [max(own, key=lambda path: len(parts & set(re.split(r"[\W_]+", path))))]
    name = re.sub(r"(^|[\W_]+)(b|band)?[\W_]*\d{0,3}$", "", prefix, flags=re.I)
    name = name if len(name) > 2 else files.stem(os.path.abspath(folder))
    return Source(name, (*paths, *own))


def _named_apart(sources: list[Source]) -> list[Source]:
    """Give each scene a name that any file system takes, and that no other has in any letter case."""

    def renamed(sources: list[Source], longer: str) -> list[Source]:
        counts = Counter(source.name.lower() for source in sources)
        return [_lengthened(source, longer) if counts[source.name.lower()] > 1 else source for source in sources]

    return [
        replace(source, name=re.sub(r"[/\\\x00-\x1f\x7f]", "_", source.name) or "scene")
        for source in renamed(renamed(sources, "folder"), "digest")
    ]


def _lengthened(source: Source, by: str) -> Source:
    path = files.container(source.paths[0])
    if by == "folder":
        folder = os.path.dirname(redact(path) if is_remote(path) else os.path.abspath(path))
        return replace(source, name=f"{os.path.basename(folder)}_{source.name}")
    identity = fingerprint([path]) if is_remote(path) else os.path.abspath(source.paths[0])
    return replace(source, name=f"{source.name}_{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}")
