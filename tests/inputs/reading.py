"""Open and read what a user might give, without fitting anything."""

from segment.base.options import ReadOptions
from segment.inputs.finding import find_sources
from segment.scenes.opening import open_scene

DEFAULTS = ReadOptions()


def source_of(scene):
    (source,) = find_sources(scene, DEFAULTS, output=None)
    return source


def opened(scene, options=DEFAULTS):
    return open_scene(source_of(scene), options)


def read_whole(scene, options=DEFAULTS):
    with opened(scene, options) as open_one:
        return open_one.read(open_one.info.grid.window)
