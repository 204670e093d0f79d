"""Open several scenes as one mosaic or one time series: their grid, their bands, and whether they are on one scale."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from segment.base.bands import Band, BandSet, listing
from segment.base.days import day_number
from segment.base.options import ReadOptions
from segment.base.waiting import waiting_map
from segment.base.window import Window
from segment.base.workers import Map, serial_map
from segment.errors import EmptySceneError, InputError
from segment.inputs.conventions import interpreted
from segment.inputs.description import Description
from segment.raster.access import Handles
from segment.raster.grid import Grid
from segment.raster.header import check_size
from segment.raster.mosaic_grid import common_grid, parse_crs, pixel_side, window_on
from segment.scenes.census import Validity
from segment.scenes.choosing import choose_bands
from segment.scenes.described import from_headers, settled
from segment.scenes.masks import Area, open_area
from segment.scenes.mosaic import Mosaic
from segment.scenes.placed import Caches
from segment.scenes.scene import LATTICE, Scene
from segment.scenes.series import Series

AVERAGED_FROM = 1.5  # A scene whose pixels are this much finer than the grid's is averaged.
_MARGINS = (2_000, 20_000, 100_000)  # pixels beyond the imagery, in which the rest of a boundary is looked for
_ABOVE_BYTES = 2 * 255


class _Member(NamedTuple):
    """One scene, open and on its own grid."""

    date: str
    scene: Scene
    brightest: float  # of its values that were looked at


@dataclass(frozen=True)
class Joining:
    """How one run opens its members."""

    name: str
    options: ReadOptions
    validity: Validity
    handles: Handles
    map: Map

    def open(self, descriptions: Sequence[Description], wanted: BandSet | None) -> tuple[Scene, Area | None]:
        """The joined scene, and the part of it that the mask keeps."""
        is_series = not self.options.mosaic or self._is_series_of_mosaics(descriptions, wanted)
        descriptions = _with_dates(descriptions)
        one_date = wanted.of_one_date() if wanted and is_series else wanted
        descriptions = [interpreted(description, self.options, one_date) for description in descriptions]
        options, notes = self._with_shared_bands(descriptions, one_date)
        grids = [_finest_grid(description, options, one_date) for description in descriptions]
        grid, area = self._grid(descriptions, grids)

        members = self._members(descriptions, grids, options, one_date, grid, area)
        if unused := len(descriptions) - len(members):
            notes.append(f"{unused:,} of {len(descriptions):,} scenes have no clear pixel there, and are left out.")
        if is_series:
            scene: Series | Mosaic = _series(descriptions, members, wanted, grid, area)
            dates = scene.info.band_set.dates
            notes.append(f"A time series of {len(dates)} dates, with gaps filled from the others: {listing(dates, 6)}.")
        else:
            scene = Mosaic([member.scene for member in members], grid, Caches())
            size = f"{grid.pixel_size[0]:g} {grid.unit}"
            notes.append(f"A mosaic of {len(members):,} scenes at {size}. Where they overlap, it is their median.")
        validity = replace(self.validity, empty_bands=None)  # Each member has settled what is data.
        scene.info = replace(scene.info, name=self.name, notes=(*scene.info.notes, *notes), validity=validity)
        return scene, area

    def _is_series_of_mosaics(self, descriptions: Sequence[Description], wanted: BandSet | None) -> bool:
        if wanted:
            return bool(wanted.dates)
        return bool(self.options.stack) and len({description.date for description in descriptions}) > 1

    def _with_shared_bands(
        self, descriptions: Sequence[Description], wanted: BandSet | None
    ) -> tuple[ReadOptions, list[str]]:
        """The options by which the first scene gives only the bands that all have, and a note on any others."""
        if wanted or self.options.bands:
            return self.options, []
        first = from_headers(descriptions[0], replace(self.options, resolution=None), None).band_set
        shared = list(first.bands)
        for other in descriptions[1:]:
            shared = [band for band in shared if _has_band(other, first, band)]
            if not shared:
                raise InputError(
                    f"{other.name} shares no band with {descriptions[0].name}. "
                    "Give scenes of one kind, or say what their bands are with `band_names` or `sensor`."
                )
        lacking = [band.name for band in first.bands if band not in shared]
        if not lacking:
            return self.options, []
        names = tuple(band.role or band.name for band in shared)
        return replace(self.options, bands=names), [f"Left out {listing(lacking)} (not in every scene)."]

    def _grid(self, descriptions: Sequence[Description], grids: Sequence[Grid]) -> tuple[Grid, Area | None]:
        options = self.options
        crs = parse_crs(options.crs) if options.crs else None
        grid = grids[0]
        if crs or options.resolution or any(other != grid for other in grids):
            for description, own in zip(descriptions, grids, strict=True):
                if not own.transform or (not own.crs and (crs or any(other.crs for other in grids))):
                    raise InputError(
                        f"{description.name} has no CRS or no transform, so it has no place among the others. "
                        "Georeference it, or leave it out."
                    )
            grid = common_grid(grids, crs, options.resolution)
        if not options.mosaic and not _first_meets_another(grids):
            raise InputError(
                f"{descriptions[0].name} does not overlap the other scenes, so they are not dates of one place. "
                "Give `mosaic=True` in place of `stack=True`."
            )

        area = None
        if options.mask is not None and options.mosaic and grid.transform:
            grid = self._cropped(grid)
        check_size("The mosaic" if options.mosaic else self.name, grid.height, grid.width, band_count=1)
        if options.mask is not None:
            area = open_area(options.mask, grid, self.name, self.handles)
        return grid, area

    def _cropped(self, grid: Grid) -> Grid:
        """The grid of the mask's box. That of a boundary holds all of it, with imagery or without."""
        area = open_area(self.options.mask, grid, self.name, self.handles)
        imagery = grid
        for margin in _MARGINS:
            if not area.is_boundary or area.extent.clip(grid.window.grow(-1)) == area.extent:
                break
            grid = imagery.part(imagery.window.grow(margin))
            area = open_area(self.options.mask, grid, self.name, self.handles)
        return grid.part(area.extent)

    def _members(
        self,
        descriptions: Sequence[Description],
        grids: Sequence[Grid],
        options: ReadOptions,
        wanted: BandSet | None,
        grid: Grid,
        area: Area | None,
    ) -> list[_Member]:
        """Those of the scenes that have clear pixels in the area, all with the bands of the model or of the first."""
        open_member = partial(self._member, options, grid, area.extent if area else grid.window)
        scenes = iter(zip(descriptions, grids, strict=True))
        first = next(filter(None, (open_member(wanted, scene) for scene in scenes)), None)
        if first is None:
            raise EmptySceneError(
                f"No scene of {self.name} has a clear pixel in the area. Check `mask`, or give `keep_clouds=True`."
            )
        bands = first.scene.info.band_set
        if wanted:
            wanted.check_units(bands.units, first.scene.info.name)
        map = waiting_map if first.scene.info.fetched_bytes else self.map
        members = [first, *filter(None, map(partial(open_member, wanted or bands), scenes))]
        for member in members[1:]:
            _check_same_scale(first, member)
        return members

    def _member(
        self, options: ReadOptions, grid: Grid, needed: Window, wanted: BandSet | None, scene: tuple[Description, Grid]
    ) -> _Member | None:
        description, own = scene
        coarseness = grid.pixel_size[0] / pixel_side(own, grid.crs) if own.transform else 1
        can_warp = all(band.stored.store.can_warp for band in description.bands if band.stored)
        resolution = coarseness * min(own.pixel_size) if coarseness > AVERAGED_FROM and can_warp else None
        stored = from_headers(description, replace(options, resolution=resolution), wanted)

        under = needed
        if stored.grid != grid:
            shared = window_on(stored.grid, grid).clip(needed)
            under = window_on(grid.part(shared), stored.grid).clip(stored.grid.window) if shared.size else shared
        if not under.size:
            return None
        box = None if under == stored.grid.window else Area(under, lambda window: np.ones(window.shape, bool))
        # A product with a QA layer says what is nodata, and searching every date for other fill would be slow.
        has_quality = any(mask.is_cloud for mask in description.masks)
        is_product = has_quality and all(band.nodata for band in stored.bands)
        try:
            opened, data = settled(
                stored,
                description,
                options,
                wanted,
                area=box,
                map=serial_map,
                validity=self.validity,
                find_fill=not is_product,
            )
        except EmptySceneError:
            return None
        values = data * opened.info.scales[:, None] + opened.info.offsets[:, None]
        return _Member(str(description.date), opened, float(values.max(initial=0)))


def _with_dates(descriptions: Sequence[Description]) -> list[Description]:
    """The scenes in the order of their days. Unless all have one, each is a date of its own, in the order given."""
    if all(description.date and day_number(description.date) for description in descriptions):
        return sorted(descriptions, key=lambda description: str(description.date))
    labels = [description.date for description in descriptions]
    if None not in labels:
        return list(descriptions)
    return [replace(description, date=f"date {number}") for number, description in enumerate(descriptions, 1)]


def _first_meets_another(grids: Sequence[Grid]) -> bool:
    first, *others = grids
    return any(window_on(other, first).clip(first.window).size for other in others)


def _finest_grid(description: Description, options: ReadOptions, wanted: BandSet | None) -> Grid:
    chosen, _ = choose_bands(description, options.bands, wanted)
    return min((band.stored.grid for band in chosen if band.stored), key=lambda grid: grid.pixel_area)


def _has_band(description: Description, band_set: BandSet, band: Band) -> bool:
    offered = [own.band for own in description.bands if own.stored]
    try:
        (at,) = replace(band_set, bands=(band,)).locate(offered, description.name, description.sensor)
    except InputError:
        return False
    return not (band.role and offered[at].named and offered[at].role != band.role)


def _check_same_scale(first: _Member, other: _Member) -> None:
    infos = [member.scene.info for member in (first, other)]
    one, another = (info.band_set for info in infos)
    kinds = [str(one.units), str(another.units)]
    differ = not one.has_units_of(another.units)
    if one.units == another.units == "raw numbers":
        sizes = [info.dtype.itemsize for info in infos]
        if min(sizes) == 1 < max(sizes) and max(first.brightest, other.brightest) > _ABOVE_BYTES:
            differ, kinds = True, [f"raw {info.dtype} numbers" for info in infos]
        elif one.sensor and another.sensor and one.sensor != another.sensor:
            differ, kinds = True, [f"raw numbers of {bands.sensor}" for bands in (one, another)]
    if differ:
        raise InputError(
            f"{infos[0].name} holds {kinds[0]}, but {infos[1].name} holds {kinds[1]}, so they are not on one scale. "
            "Give each product with its metadata file, or rescale them."
        )


def _series(
    descriptions: Sequence[Description],
    members: Sequence[_Member],
    wanted: BandSet | None,
    grid: Grid,
    area: Area | None,
) -> Series:
    """The members as dates. Those of one day, such as neighbouring tiles, are a mosaic."""
    by_date = defaultdict(list)
    for member in members:
        by_date[member.date].append(member.scene)
    caches = Caches()
    labels = list(by_date)
    if wanted:
        labels = _matched(wanted.dates, list(dict.fromkeys(str(description.date) for description in descriptions)))
        if not by_date.keys() & set(labels):
            raise EmptySceneError("None of the model's dates has a clear pixel. Give `keep_clouds=True` to map them.")
    dates = {label: Mosaic(by_date[label], grid, caches) if label in by_date else None for label in labels}
    band_set = wanted or members[0].scene.info.band_set.on_dates(labels)
    check_size("The time series", grid.height, grid.width, len(band_set.bands))
    looked_at = area.extent.snap(*LATTICE).clip(grid.window) if area else grid.window
    return Series(dates, band_set, looked_at)


def _matched(fitted: Sequence[str], given: Sequence[str]) -> list[str]:
    """The given date for each of a model's: the same one, or else the one at its place in the order."""
    if len(fitted) == len(given):
        return list(given)
    if set(fitted) <= set(given):
        return list(fitted)
    raise InputError(
        f"The model is of {len(fitted)} dates ({listing(fitted, 4)}), and the scene has {len(given)}. "
        "Give as many dates, at the same times of the year."
    )
