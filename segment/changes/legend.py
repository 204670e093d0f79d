"""One legend for both dates, and the date whose scale it is on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from segment.base.bands import BandSet
from segment.base.options import Options
from segment.base.workers import Workers
from segment.changes.comparison import Comparison
from segment.changes.pair import AFTER, BEFORE, Date, Pair, by_date
from segment.features.places import with_features
from segment.fit.fit import STRETCH_QUANTILES, FitInput, fit, notes_on_classes
from segment.model.model import Model
from segment.model.recipe import Recipe
from segment.raster.ground import pixel_metres
from segment.scenes.sample import Sample


class SharedLegend(NamedTuple):
    """A model, and the pair on its scale."""

    model: Model
    pair: Pair
    reference: int  # the date that keeps its own scale, and whose labels unchanged ground has
    notes: list[str]

    def date(self, date: int) -> Date:
        bands = self.pair.dates[BEFORE].info.band_set
        if len(self.model.band_set.bands) < len(bands.bands):  # The fit left out constant ones.
            bands = self.model.band_set
        return Date(self.pair, date, bands)


def given_legend(model: Model, comparison: Comparison) -> SharedLegend:
    """Put both dates on the scale of the one that is more like the scene that the model was fitted on."""
    stretches = np.quantile(by_date(comparison.sample.pixels), STRETCH_QUANTILES, axis=-1)  # (2, dates, bands)
    ranges = np.ptp(model.stretch, axis=0)
    misfits = np.abs(stretches - model.stretch[:, None]) / np.where(ranges > 0, ranges, np.inf)
    reference = int(np.argmin(misfits.sum(axis=(0, 2))))
    pair = comparison.pair.rescaled(*comparison.scale.onto(reference))
    name = pair.dates[reference].info.name
    return SharedLegend(model, pair, reference, [f"The model is more like {name}, so both dates are put on its scale."])


def fitted_legend(name: str, comparison: Comparison, options: Options, workers: Workers) -> SharedLegend:
    """Fit a model on both dates, so that cover which only one has gets a class too."""
    gains, offsets = comparison.scale.onto(BEFORE)
    pair = comparison.pair.rescaled(gains, offsets)

    def measure(bands: BandSet, sample: Sample, recipe: Recipe) -> Sample:
        parts = []
        for date in (BEFORE, AFTER):
            own = sample.take(np.flatnonzero(sample.places[0] == date))
            parts.append(with_features(Date(pair, date, bands), own, recipe, workers.map))
        joined = Sample.joined(parts)
        return joined.take(np.argsort(joined.keys, kind="stable"))

    sample = _dates_in_turn(comparison.sample, gains, offsets)
    bands = pair.dates[BEFORE].info.band_set
    given = FitInput(name, sample, bands, options.read, measure, pixel_metres(pair.info.grid))
    model, notes, _ = fit(given, options.fit, workers)
    return SharedLegend(model, pair, BEFORE, [*notes, *notes_on_classes(model, options.fit)])


def _dates_in_turn(sample: Sample, gains: np.ndarray, offsets: np.ndarray) -> Sample:
    """A pair's sample on one scale, with each pixel from one of the dates. That date is its tile."""
    scaled = (sample.values.T * gains + offsets).T.astype(sample.values.dtype)
    before, after = np.split(scaled, 2)
    places = sample.places.copy()
    places[0] = np.arange(len(sample)) % 2
    return replace(sample, values=np.where((places[0] == AFTER)[:, None], after, before), places=places)
