"""What a set of outputs was made from, as digests. Equal digests mean that the work need not be done again."""

import hashlib
import json
from typing import NamedTuple

from segment.model.model import Model
from segment.model.storage import to_plain
from segment.runs import progress1
from segment.runs.request import Request
from segment.scenes.masks import mask_fingerprint

# The revision of the default method. A digest holds only the options that differ from their defaults, so this must go
# up whenever the same command may give another map: with a new default, or a change to reading or fitting.
METHOD = 1


def digest(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


class Digest(NamedTuple):
    """A digest of some facts, and the other digests that released progress files may hold for the same facts."""

    current: str
    released: tuple[str, ...] = ()

    def matches(self, stored: str) -> bool:
        return stored == self.current or stored in self.released


class Identity(NamedTuple):
    settings: Digest  # of the options, and of any model that was given
    input: Digest


def settings_digest(request: Request) -> Digest:
    """The same for two requests that give the same outputs from the same input, by one method."""
    options = request.options.changed()
    if "mask" in options:
        options["mask"] = mask_fingerprint(request.options.read.mask)
    if request.model is None:
        return Digest(digest(options, request.batch, None))
    return Digest(
        digest(options, request.batch, _frozen_text(request.model)),
        tuple(digest(options, request.batch, text) for text in progress1.model_texts(request.model)),
    )


def model_digest(model: Model) -> Digest:
    return Digest(digest(_frozen_text(model)), tuple(map(digest, progress1.model_texts(model))))


def tile_digest(fingerprint: str, model: Digest | None) -> Digest:
    """Of a tile's files and of its batch's model, if it has one."""
    if model is None:
        return Digest(digest(fingerprint, None))
    released = tuple(digest(fingerprint, old) for old in model.released)
    return Digest(digest(fingerprint, model.current), released)


def _frozen_text(model: Model) -> str:
    """A model as text that stays the same when its file gets another layout, version or optional key."""
    content = to_plain(model)
    del content["format_version"]
    return json.dumps(_without_empty_keys(content), sort_keys=True)


def _without_empty_keys(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_empty_keys(item) for key, item in value.items() if item not in (None, (), [], {})}
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        return [_without_empty_keys(item) for item in value]
    return value
