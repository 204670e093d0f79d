"""What a set of outputs was made from, as digests. Equal digests mean that the work need not be done again."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from segment.base.options import SPECTRAL_INDICES
from segment.base.urls import is_remote, query_without_credentials, redact
from segment.inputs.fingerprints import fingerprint as files_fingerprint
from segment.inputs.source import AnySource, Source
from segment.model.model import Model
from segment.model.storage import to_plain
from segment.runs import progress1
from segment.runs.request import Request
from segment.scenes.masks import mask_fingerprint

# The revision of the default method. A digest holds only the options that differ from their defaults, so this must go
# up whenever the same command may give another map: with a new default, or a change to reading or fitting.
METHOD = 4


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
    input: Digest | None  # None if there is no telling whether the input has changed
    location: str | None = None  # of the scene, whatever it holds now
    model: str | None = None  # of the model that labels it, where that is known beforehand


class RunIdentity:
    """Makes the identities of one request's scenes."""

    def __init__(self, request: Request) -> None:
        options = request.options.changed()
        self._files_are_known = True
        mask = request.options.read.mask
        if mask is not None:
            fingerprint = mask_fingerprint(mask)
            self._files_are_known = fingerprint is not None
            options["mask"] = fingerprint or redact(str(mask))
        layers = request.options.read.layer
        if layers:
            of_files = [files_fingerprint([layer.source]) for layer in layers if layer.source not in SPECTRAL_INDICES]
            self._files_are_known &= None not in of_files
            options["layer"] = [of_files, [(redact(layer.source), layer.weight) for layer in layers]]

        # The same for two requests that give the same outputs from the same input, by one method.
        self.settings = Digest(digest(options, request.batch, None))
        if request.model:
            released = [digest(options, request.batch, text) for text in progress1.model_texts(request.model)]
            self.settings = Digest(digest(options, request.batch, _frozen_text(request.model)), tuple(released))

    def of_place(self, source: AnySource) -> Identity:
        """The identity of whatever lies where this source does."""
        return Identity(self.settings, input=None, location=_location_digest(source))

    def of_scene(self, source: AnySource) -> Identity:
        fingerprint = self._fingerprint(source)
        input = Digest(fingerprint) if fingerprint else None
        return self.of_place(source)._replace(input=input)

    def of_pair(self, before: AnySource, after: AnySource, strictness: float) -> Identity:
        """The identity of a comparison of two dates."""
        fingerprints = [self._fingerprint(source) for source in (before, after)]
        input = None if None in fingerprints else Digest(digest(*fingerprints))
        settings = Digest(digest(self.settings.current, "change", strictness))
        return Identity(settings, input, location=digest(*map(_location_digest, (before, after))))

    def of_tile(self, model: Digest | None, source: Source) -> Identity:
        """The identity of a tile, whose input includes its batch's model if it has one."""
        identity = self.of_place(source)._replace(model=model.current if model else None)
        fingerprint = self._fingerprint(source)
        if fingerprint is None:
            return identity
        if model is None:
            return identity._replace(input=Digest(digest(fingerprint, None)))
        released = tuple(digest(fingerprint, old) for old in model.released)
        return identity._replace(input=Digest(digest(fingerprint, model.current), released))

    def _fingerprint(self, source: AnySource) -> str | None:
        if not self._files_are_known:
            return None
        return source.fingerprint()


def with_neighbours(tile: Identity, neighbours: Sequence[Identity]) -> Identity:
    """The identity of a tile whose labels depend on the input of these other tiles too."""
    if not neighbours:
        return tile
    inputs = []
    for identity in (tile, *neighbours):
        if identity.input is None:
            return tile._replace(input=None)
        inputs.append(identity.input.current)
    return tile._replace(input=Digest(digest(*inputs)))


def model_digest(model: Model) -> str:
    return digest(_frozen_text(model))


def batch_model_digest(model: Model) -> Digest:
    return Digest(model_digest(model), tuple(map(digest, progress1.model_texts(model))))


def _location_digest(source: AnySource) -> str:
    if not isinstance(source, Source):
        return digest(source.location)
    queries = [query_without_credentials(path) for path in source.paths if is_remote(path)]
    return digest(source.absolute().location, *queries)


def _frozen_text(model: Model) -> str:
    """A model as text that stays the same when its file gets another layout, version or optional key."""
    # A wavelength of 490 is 490.0 once the model has been saved and loaded, so all numbers are taken as floats.
    content = json.loads(json.dumps(to_plain(model)), parse_int=float)
    del content["format_version"]
    return json.dumps(_without_empty_keys(content), sort_keys=True)


def _without_empty_keys(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_empty_keys(item) for key, item in value.items() if item not in (None, (), [], {})}
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict):
        return [_without_empty_keys(item) for item in value]
    return value
