"""One pass over a whole scene: label each window, and show it to whatever would otherwise need a pass of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from segment.base.window import Window
from segment.base.workers import Workers
from segment.label.labeller import LabelBlock, Labeller
from segment.label.pieces import Piece
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import Scene, SceneInfo
from segment.scenes.strips import with_surroundings
from segment.scenes.walk import walk, walk_part
from segment.scenes.windows import plan_windows

Measurement = TypeVar("Measurement")
Outcome = tuple[Piece, list[object]]  # the labels of a window, and what each consumer measured of it


class Consumer(Protocol[Measurement]):
    """Gathers something from the blocks of a pass, such as statistics or a picture."""

    def measure(self, block: LabelBlock) -> Measurement:
        """Take what is needed from one block. It runs on any thread, and changes nothing."""
        ...

    def add(self, measurement: Measurement, /) -> None:
        """Keep one measurement. It runs on the caller's thread, in the order of the windows."""


def label_scene(
    scene: Scene,
    labeller: Labeller,
    consumers: Sequence[Consumer[Any]],
    workers: Workers,
    found: Iterable[Outcome] | None = None,
) -> Iterator[Piece]:
    """Yield labelled pieces that tile the scene's extent. `found` has their outcomes, if those come another way."""
    total = len(windows_to_label(scene.info, labeller, workers.threads))
    for done, (piece, measurements) in enumerate(found or outcomes(scene, labeller, consumers, workers), 1):
        for consumer, measurement in zip(consumers, measurements, strict=True):
            consumer.add(measurement)
        workers.progress("Labelling", min(done, total), total)
        yield piece


def outcomes(
    scene: Scene, labeller: Labeller, consumers: Sequence[Consumer[Any]], workers: Workers, part: Window | None = None
) -> Iterator[Outcome]:
    """The outcome of each window of a scene, or of a part of it. Those of all its parts are those of the whole."""

    def label_and_measure(source: HaloWindow) -> Outcome:
        block = labeller.label(with_surroundings(source, scene.info.surroundings))
        block = replace(block, source=source)  # Consumers count and sample the scene's own pixels only.
        return Piece(block.window, block.planes), [consumer.measure(block) for consumer in consumers]

    windows = windows_to_label(scene.info, labeller, workers.threads)
    if part is None:
        return walk(scene, windows, _halo(labeller), label_and_measure, workers.map)
    return walk_part(scene, windows, part, _halo(labeller), label_and_measure, workers.map)


def windows_to_label(info: SceneInfo, labeller: Labeller, threads: int) -> list[Window]:
    return plan_windows(info, threads, _halo(labeller))


def _halo(labeller: Labeller) -> int:
    return max(labeller.halo, 1)  # A consumer may look at a pixel's neighbours.
