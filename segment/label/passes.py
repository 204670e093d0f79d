"""One pass over a whole scene: label each window, and show it to whatever would otherwise need a pass of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol, TypeVar

from segment.base.workers import Workers
from segment.label.labeller import LabelBlock, Labeller
from segment.label.pieces import Piece
from segment.scenes.halo import HaloWindow
from segment.scenes.scene import Scene
from segment.scenes.strips import with_surroundings
from segment.scenes.walk import walk
from segment.scenes.windows import plan_windows

Measurement = TypeVar("Measurement")


class Consumer(Protocol[Measurement]):
    """Gathers something from the blocks of a pass, such as statistics or a picture."""

    def measure(self, block: LabelBlock) -> Measurement:
        """Take what is needed from one block. It runs on any thread, and changes nothing."""
        ...

    def add(self, measurement: Measurement, /) -> None:
        """Keep one measurement. It runs on the caller's thread, in the order of the windows."""


def label_scene(
    scene: Scene, labeller: Labeller, consumers: Sequence[Consumer[Any]], workers: Workers
) -> Iterator[Piece]:
    """Yield labelled pieces that tile the scene's extent."""

    def label_and_measure(source: HaloWindow) -> tuple[Piece, list[object]]:
        block = labeller.label(with_surroundings(source, scene.info.surroundings))
        block = replace(block, source=source)  # Consumers count and sample the scene's own pixels only.
        return Piece(block.window, block.planes), [consumer.measure(block) for consumer in consumers]

    halo = max(labeller.halo, 1)  # A consumer may look at a pixel's neighbours.
    windows = plan_windows(scene.info, workers.threads, halo)
    outcomes = walk(scene, windows, halo, label_and_measure, workers.map)
    for done, (piece, measurements) in enumerate(outcomes, 1):
        for consumer, measurement in zip(consumers, measurements, strict=True):
            consumer.add(measurement)
        workers.progress("Labelling", done, len(windows))
        yield piece
