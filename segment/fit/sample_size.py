"""How many pixels a fit wants, and how many it can take."""

from segment.base.limits import MAX_SAMPLE_VALUES
from segment.base.methods import ALGORITHMS
from segment.base.options import FitOptions
from segment.scenes.sampling import SampleSize

_PAPER_SAMPLE = 5000
_DEFAULT_SAMPLE_VALUES = 2_400_000  # With each pixel's neighbours, a sample of many bands is large.


def sample_size(options: FitOptions, band_count: int) -> SampleSize:
    if options.sample is None:
        usual = _PAPER_SAMPLE if options.paper else ALGORITHMS["gak"].sample
        wanted = min(usual, _DEFAULT_SAMPLE_VALUES // band_count)
        return SampleSize(wanted, limit=wanted)

    most_points = min(ALGORITHMS[name].max_points for name in options.algorithms)
    limit = min(MAX_SAMPLE_VALUES // band_count, most_points)
    if options.sample == "all":
        return SampleSize(None, limit)
    return SampleSize(options.sample, limit)
