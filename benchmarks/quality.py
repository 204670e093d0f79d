"""Map quality against reference labels: python benchmarks/quality.py FOLDER [SUITE...]

Below FOLDER lies one folder for each scene, with scene.tif, truth.tif (0 is unlabelled) and classes.json. Scenes of one
kind share a parent. A reference pixel that a method leaves unlabelled counts as a class of its own that matches
nothing.
"""

import json
import shutil
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from functools import partial
from itertools import combinations, permutations
from pathlib import Path
from typing import get_args

import numpy as np
import rasterio
import teaching as taught
from baselines import BASELINES, pixels_of, truth_of
from sklearn import metrics

import segment
from segment.base.methods import StepName

SEEDS = range(5)
# The green, red, near-infrared and short-wave band of the sensors whose band names alone are ambiguous.
ROLES = {"landsat": {2: "green", 3: "red", 4: "nir", 5: "swir1"}}
COLUMNS = ("ARI", "NMI", "Purity", "K", "Seeds with the usual K", "ARI between seeds")
FEWEST_REFERENCE_PIXELS = 5
LEAST_WINS = (0, 0.6, 0.9)


def ours(scene, seed, **options):
    return segment.run(scene / "scene.tif", seed=seed, threads=1, **options).labels


def purity(truth, labels):
    """The accuracy after naming each class by its majority."""
    right = 0
    for value in np.unique(labels[labels > 0]):
        right += np.bincount(truth[labels == value]).max()
    return right / len(truth)


def score(method, scene, seeds=SEEDS):
    """A value for each of `COLUMNS`."""
    known = truth_of(scene) > 0
    truth = truth_of(scene)[known]
    maps = [method(scene, seed) for seed in seeds]
    ari = np.mean([metrics.adjusted_rand_score(truth, labels[known]) for labels in maps])
    nmi = np.mean([metrics.normalized_mutual_info_score(truth, labels[known]) for labels in maps])
    mean_purity = np.mean([purity(truth, labels[known]) for labels in maps])

    ks = [np.count_nonzero(np.unique(labels)) for labels in maps]
    usual_share = max(Counter(ks).values()) / len(ks)
    _, valid = pixels_of(scene)
    thinned = [labels[valid][::5] for labels in maps]
    between = np.mean([metrics.adjusted_rand_score(*pair) for pair in combinations(thinned, 2)])
    return np.array([ari, nmi, mean_purity, np.mean(ks), usual_share, between])


def show(title, rows, columns=COLUMNS):
    print(f"\n| {title} | {' | '.join(columns)} |")
    print("|---|" + "--:|" * len(columns))
    for name, values in rows.items():
        cells = []
        for column, value in zip(columns, values, strict=True):
            digits = 1 if column == "K" else 3
            cells.append(f"{value:.{digits}f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def with_mean(rows):
    return rows | {"mean": np.nanmean(list(rows.values()), axis=0)}


def groups(scenes):
    """All the scenes, those of each folder, and every third of each folder, which are not for tuning."""
    by_folder = defaultdict(list)
    for scene in scenes:
        by_folder[scene.parent.name].append(scene)
    set_aside = [scene for members in by_folder.values() for scene in members[1::3]]
    return {"all": scenes, **by_folder, "set aside": set_aside}


def group_means(scores):
    """The mean of each group, from the scores by scene."""
    return {
        name: np.mean([scores[scene] for scene in members], axis=0)
        for name, members in groups(list(scores)).items()
        if members
    }


def default(scenes):
    scores = {scene: score(ours, scene) for scene in scenes}
    show("Scene", {scene.name: values for scene, values in scores.items()} | group_means(scores))


def peers(scenes):
    rows = {}
    for name, method in ({"segment": ours} | BASELINES).items():
        means = group_means({scene: score(method, scene) for scene in scenes})
        rows[name] = [values[0] for values in means.values()]
    show("ARI", rows, list(means))


def certainty(scenes):
    """How often another seed chooses the same K, by the share of wins that a run states."""
    agreements = defaultdict(list)
    for scene in scenes:
        results = [segment.run(scene / "scene.tif", seed=seed) for seed in SEEDS]
        for result, other in permutations(results, 2):
            wins = result.model.evidence.wins[result.k]
            band = max(least for least in LEAST_WINS if wins >= least)
            agreements[band].append(result.k == other.k)
    rows = {f"from {band:.0%}": [len(same), np.mean(same)] for band, same in sorted(agreements.items())}
    show("Wins", rows, ("Pairs of seeds", "Same K"))


def steps(scenes):
    variants = {"all steps": ()}
    for step in get_args(StepName):
        variants[f"without {step}"] = step
    variants["without any"] = get_args(StepName)

    rows = {}
    for name, without in variants.items():
        method = partial(ours, without=without)
        rows[name] = np.mean([score(method, scene) for scene in scenes], axis=0)
    show("Steps", rows)


def confidence(scenes):
    """Does low confidence find the pixels whose class's majority is another than their own?"""
    rows = {}
    for scene in scenes:
        result = segment.run(scene / "scene.tif", confidence=True)
        both = (truth_of(scene) > 0) & (result.labels > 0)
        truth = truth_of(scene)[both]
        labels = result.labels[both]
        sureness = result.confidence[both]

        wrong = np.zeros(len(truth), bool)
        for value in np.unique(labels):
            own = labels == value
            wrong[own] = truth[own] != np.bincount(truth[own]).argmax()
        less_sure = sureness <= np.median(sureness)
        auc = metrics.roc_auc_score(~wrong, sureness) if wrong.any() else np.nan
        rows[scene.name] = [wrong[less_sure].mean(), wrong[~less_sure].mean(), auc]
    show("Scene", with_mean(rows), ("Error, less sure half", "Error, surer half", "AUC"))


def names(scenes):
    """A case is a class whose reference pixels are mostly of one cover, in one scene and seed."""
    cases = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for scene in scenes:
            path = copy_with_roles(scene, scratch)
            for seed in SEEDS:
                cases.update(naming_cases(scene, segment.run(path, seed=seed)))
    print("\n| Reference | Suggested name | Cases |\n|---|---|--:|")
    for (cover, name), count in sorted(cases.items()):
        print(f"| {cover} | {name} | {count} |")


def teaching(scenes):
    """Overall accuracy after teaching, on the scenes with enough reference pixels."""
    trials = {
        scene: [taught.trial(scene, seed) for seed in taught.SEEDS] for scene in scenes if taught.is_taught(scene)
    }
    columns = {"all": scenes, "dense": list(filter(taught.is_dense, scenes)), "set aside": groups(scenes)["set aside"]}
    columns = {title: [scene for scene in members if scene in trials] for title, members in columns.items()}
    rows = defaultdict(list)
    for members in filter(None, columns.values()):
        runs = [run for scene in members for run in trials[scene]]
        for name in runs[0]:
            rows[name].append(np.mean([run[name] for run in runs]))
    show("Answers", rows, [f"{len(members)} {title}" for title, members in columns.items() if members])


def copy_with_roles(scene, folder):
    path = shutil.copyfile(scene / "scene.tif", f"{folder}/{scene.name}.tif")
    with rasterio.open(path, "r+") as dataset:
        for sensor, roles in ROLES.items():
            if sensor in scene.name:
                for band, role in roles.items():
                    dataset.set_band_description(band, role)
    return path


def naming_cases(scene, result):
    """The true cover and the suggested one, for each class that has a clear majority."""
    if not any(band.role for band in result.model.band_set.bands):
        return
    truth = truth_of(scene)
    reference_names = json.loads((scene / "classes.json").read_text())
    for entry in result.classes:
        own = truth[(result.labels == entry.value) & (truth > 0)]
        counts = np.bincount(own, minlength=1)
        if len(own) >= FEWEST_REFERENCE_PIXELS and counts.max() > len(own) / 2:
            yield cover_of(reference_names[str(counts.argmax())].lower()), entry.name.rstrip(" 0123456789")


def cover_of(reference_name):
    if "water" in reference_name or "tidal" in reference_name:
        return "water"
    if "forest" in reference_name:
        return "forest"
    return "other"


SUITES = {suite.__name__: suite for suite in (default, peers, steps, certainty, confidence, names, teaching)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(SUITES):
        sys.exit(f"{__doc__}\nSuites: {', '.join(SUITES)}")
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    folders = sorted(
        path.parent for path in Path(sys.argv[1]).rglob("scene.tif") if path.with_name("truth.tif").exists()
    )
    for suite in sys.argv[2:] or SUITES:
        SUITES[suite](folders)
