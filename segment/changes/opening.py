"""Open two dates with the bands that they share, at the coarser one's pixel size."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from segment.base.bands import Band, BandSet, listing
from segment.base.options import ReadOptions
from segment.base.workers import Workers
from segment.changes.pair import AFTER, BEFORE, Pair
from segment.errors import InputError
from segment.inputs.source import AnySource
from segment.raster.mosaic_grid import pixel_side
from segment.scenes.joining import AVERAGED_FROM
from segment.scenes.opening import open_scene
from segment.scenes.scene import Scene, SceneInfo


@contextmanager
def open_pair(
    before: AnySource, after: AnySource, options: ReadOptions, wanted: BandSet | None, workers: Workers
) -> Iterator[Pair]:
    """Open both dates, with the bands of a model if they are `wanted`."""
    sources = (before, after)
    readings = [options, replace(options, mask=None)]  # The pair has the earlier date's grid, and so its mask.
    with ExitStack() as stack:

        def opened(date: int, bands: BandSet | None) -> Scene:
            return stack.enter_context(open_scene(sources[date], readings[date], bands, workers))

        scenes = [opened(date, wanted) for date in (BEFORE, AFTER)]
        first, second = (scene.info for scene in scenes)
        _check_comparable(first, second)
        band_sets = (wanted, wanted) if wanted else _shared_bands(first, second)
        for date, resolution in enumerate(_resolutions(first, second)):
            if resolution:
                readings[date] = replace(readings[date], resolution=resolution)
            if resolution or (not wanted and band_sets[date] != scenes[date].info.band_set):
                scenes[date] = opened(date, band_sets[date])

        pair = Pair(scenes[BEFORE], scenes[AFTER])
        if not pair.info.extent.size:
            raise InputError(f"{first.name} and {second.name} do not overlap. Give two dates of one place.")
        yield pair


def _check_comparable(before: SceneInfo, after: SceneInfo) -> None:
    for info in (before, after):
        if info.band_set.dates:
            raise InputError(f"{info.name} has several dates. Give one, or their median with `mosaic=True`.")
        is_placed = info.grid.transform and bool(before.grid.crs) == bool(after.grid.crs)
        if not is_placed and before.grid != after.grid:
            raise InputError(
                f"{before.name} and {after.name} are on different grids, and not both georeferenced. "
                "Georeference both, or cut them to the same pixels."
            )


def _shared_bands(before: SceneInfo, after: SceneInfo) -> tuple[BandSet, BandSet]:
    """Each date's own bands that the other has too, in the same order."""
    earlier, later = before.band_set, after.band_set
    by_position = {band.position: band for band in later.bands}
    matches: dict[Band, Band] = {}  # the earlier date's band for each of the later's
    for band in earlier.bands:
        try:
            (at,) = replace(earlier, bands=(band,)).locate(later.bands, after.name, later.sensor)
            match = later.bands[at]
        except InputError:
            match = None
        if not band.named and earlier.offered == later.offered:  # Some bands may have been left out.
            match = by_position.get(band.position)
        if match and not (band.named and match.named and band.role != match.role and band.name != match.name):
            matches.setdefault(match, band)
    if not matches:
        names = [listing([band.name for band in own.bands], 6) for own in (earlier, later)]
        raise InputError(
            f"{before.name} ({names[0]}) and {after.name} ({names[1]}) share no band. "
            "Give scenes of one kind, or say what their bands are with `band_names` or `sensor`."
        )
    return replace(earlier, bands=tuple(matches.values())), replace(later, bands=tuple(matches))


def _resolutions(before: SceneInfo, after: SceneInfo) -> tuple[float | None, float | None]:
    """The pixel size to average either date to. Detail that the other cannot show would count as change."""
    if before.grid == after.grid:
        return None, None
    sides = min(before.grid.pixel_size), min(after.grid.pixel_size)
    ratio = pixel_side(after.grid, before.grid.crs) / sides[BEFORE]
    if ratio > AVERAGED_FROM:
        return sides[BEFORE] * ratio, None
    if 1 / ratio > AVERAGED_FROM:
        return None, sides[AFTER] / ratio
    return None, None
