"""The scenes or dates that a source is to be read as."""

from dataclasses import replace
from functools import partial

from segment.base.bands import BandSet
from segment.base.days import split_date
from segment.base.options import ReadOptions
from segment.base.waiting import map_for
from segment.base.workers import Map
from segment.errors import InputError
from segment.inputs.dates import dates_in
from segment.inputs.description import Description
from segment.inputs.source import AnySource, Source
from segment.raster.access import Handles
from segment.scenes.choosing import choose_bands


def described(
    source: AnySource, options: ReadOptions, wanted: BandSet | None, handles: Handles, map: Map
) -> list[Description]:
    """One description, or one for each member of a mosaic or a time series."""
    members = source.members if isinstance(source, Source) else ()
    if members:
        map = map_for(members[0].paths[0], otherwise=map)
    if options.mosaic:
        wholes = map(partial(_with_date, handles), members or [source])
        return [date for whole in wholes for date in dates_in(whole) or [whole]]

    if wanted and not wanted.dates:
        if isinstance(source, Source) and members and not source.guess:
            raise InputError("The model is of one date, and these are several. Give `mosaic=True`, or one of them.")
        return [source.describe(handles)]
    if members:
        dates = list(map(partial(_with_date, handles), members))
        if _names_bands_of_one(dates[0], options):
            return dates
    whole = source.describe(handles)
    dates = dates_in(whole)
    if dates and _names_bands_of_one(dates[0], options):
        return dates
    if wanted:
        raise InputError(
            f"The model is of {len(wanted.dates)} dates, and {source.name} has no dates. "
            "Give as many scenes with `stack=True`, or a cube with a time axis."
        )
    return [whole]


def _with_date(handles: Handles, source: AnySource) -> Description:
    day = source.date if isinstance(source, Source) else None
    return replace(source.describe(handles), date=day or split_date(source.name)[0])


def _names_bands_of_one(date: Description, options: ReadOptions) -> bool:
    """Whether any bands that the user names are those of each date. Numbers count through all the dates."""
    if len(options.band_names) > len(date.bands):
        return False
    if any(word[0].isdigit() for word in options.bands):
        return False
    if options.band_names or options.sensor:
        return True
    try:
        choose_bands(date, options.bands, wanted=None)
    except InputError:
        return not options.bands
    return True
