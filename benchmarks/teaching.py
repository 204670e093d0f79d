"""How well a map is taught, with the reference labels as the analyst. quality.py runs this as a suite."""

import csv
import tempfile
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from baselines import pixels_of, truth_of
from sklearn.ensemble import RandomForestClassifier

import segment
from segment.base.options import ReadOptions
from segment.base.workers import serial_map
from segment.features.places import sample_at
from segment.inputs.finding import find_sources
from segment.scenes.opening import open_scene

SEEDS = range(3)
FEWEST_REFERENCE_PIXELS = 1500
DENSE = 0.4  # of a scene's pixels are labelled
ROUNDS = (10, 10, 10)
SLIPS = 3
FOREST_PIXELS = 20_000  # A forest is scored on so many reference pixels.


class Pupil:
    """One fit of a scene, and an analyst who answers from its truth. Only labelled places are asked about."""

    def __init__(self, folder, seed, scratch):
        self.scene = folder / "scene.tif"
        self.truth = truth_of(folder)
        self.rng = np.random.default_rng(seed)
        self.path = Path(scratch, "answers.csv")
        fitted = segment.run(self.scene, seed=seed)
        self.model = fitted.model
        self.known = np.argwhere((self.truth > 0) & (fitted.labels > 0))
        with rasterio.open(self.scene) as dataset:
            self.transform = dataset.transform

    @cached_property
    def random_places(self):
        return self.rng.permutation(self.known)

    def write(self, places, classes):
        with self.path.open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["id", "x", "y", "class"])
            for number, ((row, column), name) in enumerate(zip(places, classes, strict=True), 1):
                table.writerow([number, *self.transform * (column + 0.5, row + 0.5), name])

    def asked(self, sizes, slips=0):
        """The places and the classes of some rounds of questions. Some answers are slips, to a class at random."""
        slipping = self.rng.choice(sum(sizes), slips, replace=False)
        places = []
        classes = []
        for size in sizes:
            answers = [self.path] if places else []
            for point in segment.ask(self.model, self.scene, n=size, answers=answers, mask=self.truth > 0).points:
                name = self.truth[point.row, point.column]
                if len(places) in slipping:
                    name = self.rng.choice(np.setdiff1d(self.truth, [0, name]))
                places.append((point.row, point.column))
                classes.append(name)
            self.write(places, classes)
        return places, classes

    def at_random(self, count):
        places = self.random_places[:count]
        return places, self.truth[*places.T]

    def taught(self, places, classes):
        self.write(places, classes)
        return segment.teach(self.model, self.scene, self.path)

    def accuracy(self, result):
        """Over all the reference pixels. One that has no name is wrong."""
        names = [0, *(int(entry.name) if entry.naming == "given" else 0 for entry in result.model.classes)]
        mapped = np.array(names)[result.labels]
        return np.mean(mapped[self.truth > 0] == self.truth[self.truth > 0])

    def forest_accuracy(self, values_at, count):
        places, classes = self.at_random(count)
        forest = RandomForestClassifier(random_state=0).fit(values_at(places), classes)
        scored = self.random_places[-FOREST_PIXELS:]
        return forest.score(values_at(scored), self.truth[*scored.T])

    def bands_at(self, places):
        pixels, valid = pixels_of(self.scene.parent)
        numbers = np.cumsum(valid).reshape(valid.shape) - 1
        return pixels[numbers[*places.T]]

    def features_at(self, model, places):
        (source,) = find_sources(self.scene, ReadOptions(), None)
        with open_scene(source, ReadOptions(), model.band_set) as scene:
            return sample_at(scene, *places.T, model.recipe, serial_map).points.T


def trial(folder, seed):
    """The accuracy of each way to teach one scene, and how well the slips are found."""
    with tempfile.TemporaryDirectory() as scratch:
        pupil = Pupil(folder, seed, scratch)
        from_random = pupil.taught(*pupil.at_random(300))
        places, classes = pupil.asked(ROUNDS, SLIPS)
        with_slips = pupil.taught(places, classes)
        is_slip = pupil.truth[*np.transpose(places)] != classes
        flagged = [int(case.answer.split()[1]) - 1 for case in with_slips.model.lesson.contradictions]
        return {
            "30, asked at once": pupil.accuracy(pupil.taught(*pupil.asked([30]))),
            "30, in three rounds": pupil.accuracy(pupil.taught(*pupil.asked(ROUNDS))),
            "30 in rounds, three of them wrong": pupil.accuracy(with_slips),
            "300 random points": pupil.accuracy(from_random),
            "Their cross-validated accuracy": from_random.model.lesson.accuracy,
            "Forest on the bands, 30 random points": pupil.forest_accuracy(pupil.bands_at, 30),
            "Forest on the bands, 300 random points": pupil.forest_accuracy(pupil.bands_at, 300),
            "Forest on our features, 300 random points": pupil.forest_accuracy(
                lambda places: pupil.features_at(from_random.model, places), 300
            ),
            "Wrong answers that are flagged": is_slip[flagged].sum() / SLIPS,
            "Right answers that are flagged": np.sum(~is_slip[flagged]) / np.sum(~is_slip),
        }


def is_taught(folder):
    return np.count_nonzero(truth_of(folder)) >= FEWEST_REFERENCE_PIXELS


def is_dense(folder):
    return np.mean(truth_of(folder) > 0) > DENSE
