"""Divide one class of a model, by that class's own pixels in a scene."""

from segment.base.options import FitOptions
from segment.base.workers import Workers
from segment.errors import InputError
from segment.fit.sample_size import sample_size
from segment.fit.splitting import with_class_split
from segment.inputs.source import AnySource
from segment.label.class_sample import sample_of_class
from segment.runs.editing import Edited
from segment.runs.reader import SceneReader
from segment.runs.request import Request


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
