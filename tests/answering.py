"""An analyst who answers from the known classes of a test's scene."""

import csv

import numpy as np

from tests.scenes import UTM

NAMES = np.array(["Water", "Forest", "Soil", "Crops"], object)


def centres(truth, covers=range(4), side=24):
    """The row, the column and the name at the middle of each patch of these covers."""
    middles = [
        (row, column) for row in range(side // 2, len(truth), side) for column in range(side // 2, truth.shape[1], side)
    ]
    return [(*place, NAMES[truth[place]]) for place in middles if truth[place] in covers]


def write_answers(path, places):
    with open(path, "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "x", "y", "class"])
        for number, (row, column, name) in enumerate(places, 1):
            table.writerow([number, *UTM["transform"] * (column + 0.5, row + 0.5), name])
    return path


def answer(path, truth):
    """Fill in a file of questions."""
    with open(path, newline="", encoding="utf-8-sig") as file:
        heading, *rows = csv.reader(file)
    for row in rows:
        column, line = ~UTM["transform"] * (float(row[1]), float(row[2]))
        row[-1] = NAMES[truth[int(line), int(column)]]
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([heading, *rows])


def mapped_names(result):
    """The name that the user gave each pixel's class, or an empty one."""
    names = ["", *(entry.name if entry.naming == "given" else "" for entry in result.model.classes)]
    return np.array(names, object)[result.labels]
