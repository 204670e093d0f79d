"""How well and how fast scenes are cut into objects.

    python benchmarks/objects.py accuracy FOLDER [SCENE...]
    python benchmarks/objects.py speed FOLDER

For accuracy, each scene is a folder in FOLDER that holds scene.tif and truth.tif, in which 0 is unlabelled. For speed,
the medium scene is written into FOLDER on first use. If `grass` is on the path, both also run its i.segment.
"""

import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
import scenes
import timing
from markdown import print_table
from rasterio.errors import NotGeoreferencedWarning
from rasterio.transform import from_origin

import segment

SIZE = 100
GRASS = timing.PEERS / "grass_objects.sh"


def achievable_accuracy(objects, truth):
    """The accuracy on the labelled pixels if each object took its commonest true class."""
    is_labelled = truth > 0
    counts = np.zeros((objects.max() + 1, int(truth.max()) + 1), int)
    np.add.at(counts, (objects[is_labelled], truth[is_labelled]), 1)
    return counts[1:].max(axis=1).sum() / is_labelled.sum()


def our_objects(scene):
    return segment.run(scene, objects=SIZE).objects


def grass_objects(scene):
    with tempfile.TemporaryDirectory() as scratch:
        placed = Path(scratch, "scene.tif")
        rasterio.shutil.copy(scene, placed, driver="GTiff")
        with rasterio.open(placed, "r+") as dataset:  # GRASS refuses a scene that is not north up.
            dataset.crs = "EPSG:32633"
            dataset.transform = from_origin(500_000, 5_000_000, 1, 1)
        path = Path(scratch, "objects.tif")
        timing.measure([GRASS, placed, path, SIZE])
        with rasterio.open(path) as dataset:
            return dataset.read(1, masked=True).filled(0)


def accuracy_suite(folder, names):
    """Print a table for each program, of the named scenes or of all."""
    names = names or sorted(path.parent.name for path in folder.glob("*/truth.tif"))
    if not names:
        sys.exit(f"{folder} holds no folder with a truth.tif.")
    print_accuracy("segment", our_objects, folder, names)
    if shutil.which("grass"):
        print_accuracy("GRASS i.segment", grass_objects, folder, names)


def print_accuracy(program, cut, folder, names):
    """Print the number of objects that `cut` finds in each scene, and their achievable accuracy."""
    counts = []
    accuracies = []
    for name in names:
        objects = cut(folder / name / "scene.tif")
        with rasterio.open(folder / name / "truth.tif") as truth:
            accuracies.append(achievable_accuracy(objects, truth.read(1)))
        counts.append(np.count_nonzero(np.unique(objects)))

    rows = []
    for name, count, accuracy in zip(names, counts, accuracies, strict=True):
        rows.append([name, f"{count:,}", f"{accuracy:.3f}"])
    rows.append(["Mean", f"{np.mean(counts):,.0f}", f"{np.mean(accuracies):.3f}"])
    print_table(f"{program}, at least {SIZE} pixels", ["Scene", "Objects", "Achievable accuracy"], rows)


def speed_suite(folder):
    """Print the time and the peak memory of whole runs on 2048 x 2048 pixels of six bands."""
    medium = scenes.write(folder / "medium.tif", 2048, range(6))
    plain = [timing.SEGMENT, medium, "-q"]
    with_objects = [*plain, "--objects", SIZE]
    with_objects_and_polygons = [*with_objects, "--polygons"]
    commands = {
        f"--objects {SIZE} --labels-only": [*with_objects, "--labels-only"],
        f"--objects {SIZE}": with_objects,
        f"--objects {SIZE} --polygons": with_objects_and_polygons,
        "Without objects": plain,
    }
    if shutil.which("grass"):
        commands["GRASS i.segment"] = [GRASS, medium, "objects.tif", SIZE]
    timing.measure(with_objects_and_polygons)  # Fills the caches.
    timing.table("Medium scene", commands)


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
