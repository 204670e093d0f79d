"""Visit a scene window by window with each pixel's neighbours at hand, decoding every block once.

A task reads one window, takes the strips above and to the left of it from earlier tasks, and passes its own last rows
and columns on. So it holds everything around a window that lags the one it read by the halo.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TypeVar

from segment.base.window import Window
from segment.base.workers import Map
from segment.scenes.ahead import map_reads
from segment.scenes.halo import HaloWindow, read_padded, read_with_halo
from segment.scenes.scene import LATTICE, Pixels, Scene, Strip

Outcome = TypeVar("Outcome")


@dataclass(frozen=True, kw_only=True)
class _Task:
    window: Window
    from_above: Future[Strip] | None
    from_left: Future[Strip] | None
    to_below: Future[Strip]
    to_right: Future[Strip]

    @contextmanager
    def passing_errors_on(self) -> Iterator[None]:
        """Later tasks must not wait for ever."""
        try:
            yield
        except BaseException as error:
            for strip in (self.to_below, self.to_right):
                if not strip.done():
                    strip.set_exception(error)
            raise


def walk(
    scene: Scene, windows: Iterable[Window], halo: int, work: Callable[[HaloWindow], Outcome], map: Map
) -> Iterator[Outcome]:
    """Call `work` on windows that tile the scene, each with its halo, and yield what it returns.

    `windows` are what is read: the cells of a lattice, by rows or by columns. Where the first of them are no larger
    than the halo, `work` gets some empty windows.
    """

    def read(task: _Task) -> Pixels:
        with task.passing_errors_on():
            return read_padded(scene, task.window, _held(task.window, halo))

    def surround_and_work(task: _Task, pixels: Pixels) -> Outcome:
        held = _held(task.window, halo)
        if halo:
            with task.passing_errors_on():
                _exchange_strips(task, pixels, held, 2 * halo)
        return work(HaloWindow(_lagging(task.window, scene.info.extent, halo), held, pixels))

    return map_reads(scene.info, read, surround_and_work, _linked_tasks(windows, scene.info.extent), map)


def walk_part(
    scene: Scene, windows: Iterable[Window], part: Window, halo: int, work: Callable[[HaloWindow], Outcome], map: Map
) -> Iterator[Outcome]:
    """Do just what `walk` would do for the windows in a part of the scene that starts on the lattice.

    Strips above it and to its left are read first, only to be passed on.
    """
    lead_in = part.grow(2 * halo).snap(*LATTICE)._replace(bottom=part.bottom, right=part.right)
    inside = [window.clip(part) for window in windows if window.clip(part).size]
    rows = sorted({(window.top, window.bottom) for window in inside} | {(lead_in.top, part.top)})
    columns = sorted({(window.left, window.right) for window in inside} | {(lead_in.left, part.left)})
    read = [Window(*row, *column).clip(scene.info.extent) for row in rows for column in columns]
    read = [window for window in read if window.size]

    def work_if_inside(source: HaloWindow) -> list[Outcome]:
        is_lead_in = source.held.top + 2 * halo < part.top or source.held.left + 2 * halo < part.left
        return [] if is_lead_in else [work(source)]

    return chain.from_iterable(walk(scene, read, halo, work_if_inside, map))


def visit(
    scene: Scene, windows: Iterable[Window], halo: int, work: Callable[[HaloWindow], Outcome], map: Map
) -> Iterator[Outcome]:
    """Call `work` on a few windows that lie anywhere, each read with its own halo."""
    read = partial(read_with_halo, scene, halo=halo)
    return map_reads(scene.info, read, lambda _, source: work(source), windows, map)


def _linked_tasks(windows: Iterable[Window], extent: Window) -> Iterator[_Task]:
    last_in_column: dict[int, Future[Strip]] = {}
    last_in_row: dict[int, Future[Strip]] = {}
    for window in windows:
        task = _Task(
            window=window,
            from_above=last_in_column.pop(window.left, None),
            from_left=last_in_row.pop(window.top, None),
            to_below=Future(),
            to_right=Future(),
        )
        # Strips that no task will take must not pile up.
        if window.bottom < extent.bottom:
            last_in_column[window.left] = task.to_below
        if window.right < extent.right:
            last_in_row[window.top] = task.to_right
        yield task


def _held(read: Window, halo: int) -> Window:
    """What a task holds: its window, the strips from earlier tasks, and room for a halo beyond the scene's edge."""
    return Window(read.top - 2 * halo, read.bottom + halo, read.left - 2 * halo, read.right + halo)


def _exchange_strips(task: _Task, pixels: Pixels, held: Window, strip_width: int) -> None:
    read = task.window
    if task.from_above:
        _paste(task.from_above.result(), pixels, held)
    last_rows = Window(read.bottom - strip_width, read.bottom, read.left, read.right)
    task.to_below.set_result(_copy(last_rows, pixels, held))

    if task.from_left:
        _paste(task.from_left.result(), pixels, held)
    # These include rows from above, which is how a corner reaches the task diagonally below.
    last_columns = Window(held.top, read.bottom, read.right - strip_width, read.right)
    task.to_right.set_result(_copy(last_columns, pixels, held))


def _copy(window: Window, pixels: Pixels, held: Window) -> Strip:
    index = window.within(held)
    return Strip(window, pixels.values[index].copy(), pixels.valid[index].copy())


def _paste(strip: Strip, pixels: Pixels, held: Window) -> None:
    index = strip.window.within(held)
    pixels.values[index] = strip.values
    pixels.valid[index] = strip.valid


def _lagging(read: Window, extent: Window, halo: int) -> Window:
    """The window whose halo is whole once `read` is. The last of a row or column goes on to the scene's edge."""
    top = max(read.top - halo, extent.top)
    left = max(read.left - halo, extent.left)
    bottom = read.bottom
    if bottom < extent.bottom:
        bottom = max(bottom - halo, top)
    right = read.right
    if right < extent.right:
        right = max(right - halo, left)
    return Window(top, bottom, left, right)
