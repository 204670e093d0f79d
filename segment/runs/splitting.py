"""Divide one class of a model, by that class's own pixels in a scene."""

from collections.abc import Mapping

from segment.base.options import PARTS, FitOptions
from segment.base.parsing import parse_options
from segment.base.workers import Workers
from segment.errors import InputError
from segment.fit.sample_size import sample_size
from segment.fit.splitting import with_class_split
from segment.inputs.source import AnySource
from segment.label.class_sample import sample_of_class
from segment.model.model import Model
from segment.runs.editing import Edited
from segment.runs.reader import SceneReader
from segment.runs.request import Request


def split_options(model: Model, keywords: Mapping[str, object]) -> FitOptions:
    """How to search for a class's parts: as the model was fitted, but for the keywords that are not None."""
    like_the_fit = {
        "k": PARTS,
        "index": model.evidence.index,
        "algorithm": model.candidate.algorithm,
        "paper": model.recipe.spectral.keeps_raw_values,
    }
    return parse_options(like_the_fit | {name: given for name, given in keywords.items() if given is not None}).fit


def split_model(value: int, options: FitOptions, source: AnySource, request: Request, workers: Workers) -> Edited:
    """The request's model, with the class of this value divided."""
    model = request.given_model
    size = sample_size(options, len(model.band_names)).capacity
    with SceneReader(source, request.options.read, workers, wanted=model.band_set) as reader:
        while True:
            sample, census = sample_of_class(reader.scene, model, value, size, options.seed, workers)
            if not reader.corrected_by(census):
                break
    if sample is None:
        raise InputError(f"Class {value} has no pixel in {source.name}. Split it on a scene that has some.")
    return Edited(with_class_split(model, value, sample, options, workers), notes=[])
