"""The dates within one scene: the steps of a cube, or bands that are named for their days."""

from collections import defaultdict
from dataclasses import replace

from segment.base.days import split_date
from segment.inputs.description import Description, OfferedBand, describe_bands, named_band
from segment.inputs.sensors import SENSOR_NAMED
from segment.raster.shared_reading import read_together


def dates_in(description: Description) -> list[Description]:
    """A description of each step of a time axis, or of each date in the bands' names. Empty if there are no two."""
    labels = [_step_of(band) for band in description.bands]
    steps = defaultdict(list)
    for band, (step, _) in zip(description.bands, labels, strict=True):
        if step or not band.left_out_as:
            steps[step].append(band)
    counts = {sum(not band.left_out_as for band in bands) for bands in steps.values()}
    days = {split_date(step or "")[0] or step for step in steps}
    if None in steps or len(days) < 2 or len(counts) > 1:
        return []

    shared = read_together([band.stored for band in description.bands if band.stored])
    names = {band: name for band, (_, name) in zip(description.bands, labels, strict=True)}
    parts = {mask.part for mask in description.masks if any(_is_part(mask.part, bands) for bands in steps.values())}
    dates = []
    for step, bands in steps.items():
        renamed = []
        for band in bands:
            named = named_band(shared[band.stored], names[band]) if band.stored else band
            renamed.append(replace(band, stored=named.stored, name=named.name, role=band.role or named.role, date=None))
        masks = [mask for mask in description.masks if mask.part not in parts or _is_part(mask.part, bands)]
        sensor = SENSOR_NAMED.get(description.sensor or "")
        own = describe_bands(description.name, renamed, [replace(mask, part="") for mask in masks], sensor)
        dates.append(
            replace(own, units=description.units, baseline=description.baseline, date=split_date(str(step))[0] or step)
        )
    return dates


def _step_of(band: OfferedBand) -> tuple[str | None, str]:
    """A band's date, and its name within that date."""
    if band.date is not None:
        return band.date, band.variable
    return split_date(band.own_name)


def _is_part(part: str, bands: list[OfferedBand]) -> bool:
    """Whether a mask of this part is one of these bands' own."""
    day, _ = split_date(part)
    return bool(day) and _step_of(bands[0])[0] == day
