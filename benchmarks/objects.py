"""How well and how fast scenes are cut into objects.

    python benchmarks/objects.py accuracy FOLDER [SCENE...]
    python benchmarks/objects.py speed FOLDER

For accuracy, each scene is a folder in FOLDER that holds scene.tif and truth.tif, in which 0 is unlabelled. For speed,
the medium scene is written into FOLDER on first use.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import rasterio
import scenes
import speed
from markdown import print_table
from rasterio.errors import NotGeoreferencedWarning

import segment

SIZE = 100


def achievable_accuracy(objects, truth):
    """The accuracy on the labelled pixels if each object took its commonest true class."""
    is_labelled = truth > 0
    counts = np.zeros((objects.max() + 1, int(truth.max()) + 1), int)
    np.add.at(counts, (objects[is_labelled], truth[is_labelled]), 1)
    return counts[1:].max(axis=1).sum() / is_labelled.sum()


def accuracy_suite(folder, names):
    """Print the number of objects and their achievable accuracy, for the named scenes or for all."""
    names = names or sorted(path.parent.name for path in folder.glob("*/truth.tif"))
    if not names:
        sys.exit(f"{folder} holds no folder with a truth.tif.")
    counts = []
    accuracies = []
    for name in names:
        objects = segment.run(folder / name / "scene.tif", objects=SIZE).objects
        with rasterio.open(folder / name / "truth.tif") as truth:
            accuracies.append(achievable_accuracy(objects, truth.read(1)))
        counts.append(int(objects.max()))

    rows = []
    for name, count, accuracy in zip(names, counts, accuracies, strict=True):
        rows.append([name, f"{count:,}", f"{accuracy:.3f}"])
    rows.append(["Mean", f"{np.mean(counts):,.0f}", f"{np.mean(accuracies):.3f}"])
    print_table(f"Objects of at least {SIZE} pixels", ["Scene", "Objects", "Achievable accuracy"], rows)


def speed_suite(folder):
    """Print the time and the peak memory of whole runs on 2048 x 2048 pixels of six bands."""
    medium = scenes.write(folder / "medium.tif", 2048, range(6))
    plain = [speed.SEGMENT, medium, "-q"]
    with_objects = [*plain, "--objects", SIZE]
    commands = {
        "Without objects": plain,
        f"--objects {SIZE}": with_objects,
        f"--objects {SIZE} --labels-only": [*with_objects, "--labels-only"],
        f"--objects {SIZE} --polygons": [*with_objects, "--polygons"],
    }
    speed.table("Medium scene", commands)


def main(arguments):
    warnings.simplefilter("ignore", NotGeoreferencedWarning)
    match arguments:
        case ["accuracy", folder, *names]:
            accuracy_suite(Path(folder), names)
        case ["speed", folder]:
            speed_suite(Path(folder).resolve())
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
