"""Open a source as a scene: alone, or as a mosaic or a time series of several, with any layers and its mask."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from segment.base.bands import BandSet
from segment.base.options import ReadOptions
from segment.base.workers import ONE_THREAD, Workers
from segment.inputs.conventions import interpreted
from segment.inputs.source import AnySource
from segment.raster.access import Handles, environment
from segment.raster.grid import Grid
from segment.scenes.census import Validity
from segment.scenes.choosing import choose_grid
from segment.scenes.described import from_headers, settled
from segment.scenes.layers import with_layers
from segment.scenes.masks import Masked, open_area
from segment.scenes.members import described
from segment.scenes.scene import Scene


@contextmanager
def open_scene(
    source: AnySource,
    options: ReadOptions,
    wanted: BandSet | None = None,
    workers: Workers = ONE_THREAD,
    validity: Validity | None = None,
) -> Iterator[Scene]:
    """Open a source with the bands of a model if they are `wanted`, and else with those of the options.

    `validity` is what a pass over this scene, or its batch, has decided already. The rest is guessed from a first look.
    """
    map = workers.map
    own_bands = wanted and wanted.without_layers()
    validity = validity or Validity()
    with environment(), closing(Handles(workers.kept)) as handles:
        members = described(source, options, own_bands, handles, map)
        is_joined = options.mosaic or len(members) > 1
        if is_joined:
            from segment.scenes.joining import Joining  # It imports numba.

            scene, area = Joining(source.name, options, validity, handles, map).open(members, own_bands)
        else:
            description = interpreted(members[0], options, own_bands)
            stored = from_headers(description, options, own_bands)
            area = None if options.mask is None else open_area(options.mask, stored.grid, stored.name, handles)
            scene, _ = settled(stored, description, options, own_bands, area=area, map=map, validity=validity)
            if own_bands:
                own_bands.check_units(scene.info.band_set.units, stored.name)
        scene = with_layers(scene, options.layer, wanted, area, handles)
        yield Masked(scene, area, counts_gaps=options.mosaic) if area else scene


def read_grid(source: AnySource, options: ReadOptions, wanted: BandSet) -> Grid:
    """The grid that `open_scene` would give one tile, without a survey of the pixels."""
    with environment(), closing(Handles()) as handles:
        description = source.describe(handles)
        stored = {band.name: band.stored for band in description.bands if band.stored}
        grids = [band.grid for band in stored.values()]
        if not grids or any(grid != grids[0] for grid in grids):
            wanted = wanted.without_layers()
            return from_headers(interpreted(description, options, wanted), options, wanted).grid
        # The choice of bands does not matter here, and making it would read any alpha band.
        grid, _ = choose_grid(description.name, stored, options.resolution)
        return grid
