"""Visit a scene window by window with each pixel's neighbours at hand, decoding every block once.

A window passes its last rows and columns to the windows after it. So each task holds everything around an area
that lags its window by `reach` pixels, and no task reads ahead.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from segment.base.window import Window
from segment.base.workers import Map
from segment.scenes.scene import Pixels, Scene

Done = TypeVar("Done")
_Strip = Future[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class _Task:
    window: Window
    above: _Strip | None
    left: _Strip | None
    below: _Strip
    right: _Strip


def walk(
    reader: Scene, windows: list[Window], reach: int, work: Callable[[Window, Pixels], Done], mapped: Map
) -> Iterator[Done]:
    """Call `work(area, pixels)` for areas that tile the scene. The pixels go `reach` beyond the area on each side."""
    extent, margin = reader.info.extent, 2 * reach

    def tasks() -> Iterator[_Task]:
        downward: dict[int, _Strip] = {}
        rightward: dict[int, _Strip] = {}
        for window in windows:
            task = _Task(window, downward.get(window.left), rightward.get(window.top), Future(), Future())
            downward[window.left], rightward[window.top] = task.below, task.right
            yield task

    def visit(task: _Task) -> Done:
        window = task.window
        area = Window(
            max(window.top - reach, extent.top),
            window.bottom - reach * (window.bottom < extent.bottom),
            max(window.left - reach, extent.left),
            window.right - reach * (window.right < extent.right),
        )
        held = area.grow(reach)
        try:
            values = np.zeros((reader.info.band_count, *held.shape), reader.info.dtype)
            pixels = reader.read(window, values[window.within(held)])
            valid = np.zeros(held.shape, bool)
            valid[window.within(held)] = pixels.valid
            across = window.within(held)[2]
            if task.above and reach:
                values[:, :margin, across], valid[:margin, across] = task.above.result()
            last = held.shape[0] - margin
            task.below.set_result((values[:, last:, across].copy(), valid[last:, across].copy()))
            if task.left and reach:
                values[:, :, :margin], valid[:, :margin] = task.left.result()
            last = held.shape[1] - margin
            task.right.set_result((values[:, :, last:].copy(), valid[:, last:].copy()))
        except BaseException as error:
            for strip in (task.below, task.right):
                if not strip.done():
                    strip.set_exception(error)
            raise
        return work(area, replace(pixels, values=values, valid=valid))

    return mapped(visit, tasks())


def regroup(
    pieces: Iterable[tuple[Window, np.ndarray]], extent: Window, side: int
) -> Iterator[tuple[Window, np.ndarray]]:
    """Reassemble (layers, rows, columns) pieces that tile `extent` into square blocks, each as soon as it is whole."""
    unfinished: dict[Window, tuple[np.ndarray, int]] = {}
    for area, values in pieces:
        for part in area.cut(side, side):
            block = part.snap(side, side).clip(extent)
            held, filled = unfinished.pop(block, None) or (np.empty((len(values), *block.shape), values.dtype), 0)
            held[part.within(block)] = values[part.within(area)]
            if filled + part.size == block.size:
                yield block, held
            else:
                unfinished[block] = held, filled + part.size
