"""Which scene each QA layer belongs to, where no product ID says so. One date's clouds must not mask another."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from segment.base.urls import is_remote, redact
from segment.errors import InputError
from segment.inputs import names
from segment.inputs.band_words import is_helper, role_in
from segment.inputs.extras import meet
from segment.raster.header import read_outline

_RESOLUTION = re.compile(r"(?<![a-z0-9])r?\d\dm(?![a-z0-9])")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[-_. ](?=\d)")
# Words that say what a file or folder holds, and not where or when it was taken.
_CONTENT_WORD = re.compile(r"|sr|toa|pixel|classi|masks|clouds?|bands?|img|qi|data|layers?|raw|aux|clip(ped)?")


def quality_file_of_each(scenes: Sequence[Sequence[str]], quality_files: Sequence[str]) -> list[list[str]]:
    """The QA layer, if it has one, of each scene, which is given as its files."""
    if not quality_files:
        return [[] for _ in scenes]
    scene_words = [_shared_words(files) for files in scenes]
    by_words = defaultdict(list)
    for at, words in enumerate(scene_words):
        by_words[words].append(at)

    offers = defaultdict(list)
    for path in quality_files:
        words = _telling_words(path)
        candidates = by_words.get(words) or _nearest(words, scene_words)
        owners = [at for at in candidates if len(scenes[at]) > 1 and _files_meet(path, scenes[at][0])]
        _check_apart(path, [scenes[at][0] for at in owners])
        for at in owners:
            offers[at].append(path)
    return [_best_offer(files, scene_words[at], offers[at]) for at, files in enumerate(scenes)]


def quality_files_of_stack(files: Sequence[str], quality_files: Sequence[str]) -> list[str]:
    """The QA layer of each date in a stack."""
    layers = []
    for path in files:
        layers += _best_offer([path], _telling_words(path), quality_files)
    return list(dict.fromkeys(layers))


def _files_meet(path: str, other: str) -> bool:
    """A file that cannot be read is taken to meet any, so that opening its scene says what is wrong."""
    first = read_outline(path)
    second = read_outline(other)
    return not first or not second or meet(first.grid, second.grid)


def _check_apart(quality_file: str, owners: list[str]) -> None:
    """One layer may serve the tiles that it covers, but not two dates of one place."""
    for first, second in pairwise(owners):
        if _files_meet(first, second):
            raise InputError(
                f"{redact(quality_file)} could be the QA layer of {redact(first)} or of {redact(second)}. "
                "Put it beside the bands of its own date, and name it as they are named."
            )


def _nearest(words: frozenset[str], candidates: list[frozenset[str]]) -> list[int]:
    """The candidates that differ least from some words. Where each side has a word of its own, they conflict."""
    distances = {}
    for at, others in enumerate(candidates):
        if words <= others or others <= words:
            distances[at] = len(words ^ others)
    least = min(distances.values(), default=0)
    return [at for at, distance in distances.items() if distance == least]


def _best_offer(files: Sequence[str], words: frozenset[str], offers: Sequence[str]) -> list[str]:
    """The layer whose path is most like the scene's. Of several dates that fit it equally, none is surely its own."""
    nearest = [offers[at] for at in _nearest(words, [_telling_words(path) for path in offers])]
    if len(set(map(_telling_words, nearest))) != 1:
        return []
    all_words = set(names.words_in(files[0]))
    return [max(nearest, key=lambda path: len(all_words.intersection(names.words_in(path))))]


def _shared_words(files: Sequence[str]) -> frozenset[str]:
    return frozenset.intersection(*map(_telling_words, files))


def _telling_words(path: str) -> frozenset[str]:
    """The words of a file's folders and name that may tell its place or date."""
    whole = redact(path) if is_remote(path) else os.path.abspath(path)
    text = f"{os.path.dirname(whole)}/{names.bare_name(path)}".lower()
    text = _RESOLUTION.sub("/", names.BAND_NUMBER.sub("/", text))
    words = names.words_in(_BETWEEN_DIGITS.sub("x", text))  # 2023-06-01 is not 2023-01-06.
    return frozenset(word for word in words if not _tells_content(word))


def _tells_content(word: str) -> bool:
    return bool(_CONTENT_WORD.fullmatch(word) or is_helper(word) or role_in(word))
