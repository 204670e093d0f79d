"""Map quality against reference labels: python benchmarks/quality.py FOLDER [SUITE...]

FOLDER holds one folder for each scene, with scene.tif, truth.tif (0 is unlabelled) and classes.json. A reference
pixel that a method leaves unlabelled counts as a class of its own that matches nothing.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from functools import cache, partial
from itertools import combinations, product
from pathlib import Path
from unittest import mock

import numpy as np
import rasterio
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

import segment
from segment.base.settings import STEPS
from segment.features import chain as features
from segment.fit import weights as balance

SEEDS = range(5)
KS = range(2, 13)
BASELINE_SAMPLE = 10_000
# The green, red, near-infrared and short-wave band of the sensors whose band names alone are ambiguous.
ROLES = {"landsat": {2: "green", 3: "red", 4: "nir", 5: "swir1"}}
GRID = {
    (features, "ROOT_ORIGIN"): (0.5, 1.5, 4),
    (features, "KNEE"): (0.7, 1, 1.5),
    (balance, "DENSITY_FLOOR"): (0.0025, 0.01, 0.04),
}


@cache
def truth_of(scene):
    with rasterio.open(scene / "truth.tif") as dataset:
        return dataset.read(1)


@cache
def pixels_of(scene):
    """The valid pixels as rows, without empty bands, and where they are."""
    with rasterio.open(scene / "scene.tif") as dataset:
        values = np.ma.masked_invalid(dataset.read(masked=True).astype("float32"))
    values = values[~values.mask.all(axis=(1, 2))]
    valid = ~values.mask.any(axis=0)
    return np.ascontiguousarray(values.data[:, valid].T), valid


def true_k(scene):
    return len(set(np.unique(truth_of(scene))) - {0})


def ours(scene, seed, **options):
    return segment.run(scene / "scene.tif", seed=seed, threads=1, **options).labels


def baseline(scene, seed, fit, standardise=True):
    pixels, valid = pixels_of(scene)
    if standardise:
        pixels = (pixels - pixels.mean(axis=0)) / np.maximum(pixels.std(axis=0), 1e-9)
        pixels = PCA(10, random_state=0).fit_transform(pixels) if pixels.shape[1] > 12 else pixels
    sample = np.random.default_rng(seed).permutation(pixels)[:BASELINE_SAMPLE]
    labels = np.zeros(valid.shape, int)
    labels[valid] = fit(sample, seed, scene).predict(pixels) + 1
    return labels


def sweep(score):
    return lambda X, seed, _: max(
        (KMeans(k, random_state=seed).fit(X) for k in KS), key=lambda fit: score(X, fit.labels_)
    )


def mixture(X, seed, _):
    X = X.astype(float)
    return min((GaussianMixture(k, random_state=seed).fit(X) for k in KS), key=lambda fit: fit.bic(X))


@cache
def grass(scene):
    """i.cluster has no seed. It gets the bands that are not empty, or ten components of many."""
    pixels, valid = pixels_of(scene)
    pixels = PCA(10, random_state=0).fit_transform(pixels) if pixels.shape[1] > 20 else pixels
    values = np.full((pixels.shape[1], *valid.shape), np.nan, "float32")
    values[:, valid] = pixels.T * (1000 if pixels.max() < 2 else 1)
    grid = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(1, 0, 0, 0, -1, 0),
        "height": len(valid),
        "width": valid.shape[1],
    }
    with tempfile.TemporaryDirectory() as scratch:
        with rasterio.open(
            f"{scratch}/in.tif", "w", count=len(values), dtype="float32", nodata=np.nan, **grid
        ) as dataset:
            dataset.write(values)
        script = Path(__file__).resolve().parent / "peers" / "grass.sh"
        subprocess.run([script, "in.tif", "out.tif", str(true_k(scene))], cwd=scratch, check=True, capture_output=True)
        with rasterio.open(f"{scratch}/out.tif") as dataset:
            return dataset.read(1, masked=True).filled(0)


METHODS = {
    "segment": ours,
    "raw k-means, silhouette (the usual script)": partial(
        baseline, fit=sweep(partial(metrics.silhouette_score, sample_size=3000, random_state=0)), standardise=False
    ),
    "standardised k-means, Calinski-Harabasz": partial(baseline, fit=sweep(metrics.calinski_harabasz_score)),
    "Gaussian mixture, BIC": partial(baseline, fit=mixture),
    "standardised k-means, told the true K": partial(
        baseline, fit=lambda X, seed, scene: KMeans(true_k(scene), n_init=5, random_state=seed).fit(X)
    ),
} | ({"GRASS, told the true K": lambda scene, seed: grass(scene)} if shutil.which("grass") else {})
COLUMNS = ("ARI", "NMI", "Purity", "K", "Seeds with the usual K", "ARI between seeds")


def score(method, scene, seeds=SEEDS):
    truth, maps = truth_of(scene), [method(scene, seed) for seed in seeds]
    known, rows = truth[truth > 0], []
    for labels in maps:
        own = labels[truth > 0]
        purity = sum(np.bincount(known[own == value]).max() for value in set(np.unique(own)) - {0}) / len(known)
        rows.append(
            (
                metrics.adjusted_rand_score(known, own),
                metrics.normalized_mutual_info_score(known, own),
                purity,
                np.count_nonzero(np.unique(labels)),
            )
        )
    usual = Counter(row[3] for row in rows).most_common(1)[0][1] / len(rows)
    valid = pixels_of(scene)[1]
    between = [metrics.adjusted_rand_score(one[valid][::5], other[valid][::5]) for one, other in combinations(maps, 2)]
    return np.array([*np.mean(rows, axis=0), usual, np.mean(between)])


def show(title, rows, columns=COLUMNS):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, values in rows.items():
        cells = (f"{value:.{1 if column == 'K' else 3}f}" for column, value in zip(columns, values, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def default(scenes):
    rows = {scene.name: score(ours, scene) for scene in scenes}
    show("Scene", rows | {"mean": np.mean(list(rows.values()), axis=0)})


def peers(scenes):
    table = {name: np.array([score(method, scene) for scene in scenes]) for name, method in METHODS.items()}
    show("Method", {name: rows.mean(axis=0) for name, rows in table.items()})
    show("ARI", {scene.name: [rows[at, 0] for rows in table.values()] for at, scene in enumerate(scenes)}, list(table))


def steps(scenes):
    variants = {"all steps": {}} | {f"without {step}": {"without": step} for step in STEPS}
    variants |= {"without any": {"without": STEPS}}
    show(
        "Steps",
        {
            name: np.mean([score(partial(ours, **options), scene) for scene in scenes], axis=0)
            for name, options in variants.items()
        },
    )


def leave_one_out(scenes):
    """Choose the constants on all scenes but one, and score that one."""
    table = []
    for values in product(*GRID.values()):
        patches = [mock.patch.object(*place, value) for place, value in zip(GRID, values, strict=True)]
        for patch in patches:
            patch.start()
        table.append([score(ours, scene, range(2))[0] for scene in scenes])
        mock.patch.stopall()
    table = np.array(table)
    held_out = [table[np.delete(table, at, axis=1).mean(axis=1).argmax(), at] for at in range(len(scenes))]
    means = table.mean(axis=1)
    print(
        f"\nARI leaving one scene out: {np.mean(held_out):.3f}. "
        f"The {len(table)} settings span {means.min():.3f} to {means.max():.3f}."
    )


def confidence(scenes):
    """Does low confidence find the pixels whose class's majority is another than their own?"""
    rows = {}
    for scene in scenes:
        result, truth = segment.run(scene / "scene.tif", confidence=True), truth_of(scene)
        both = (truth > 0) & (result.labels > 0)
        labels, sure = result.labels[both], result.confidence[both]
        wrong = (
            np.array(
                [np.bincount(truth[both][labels == value], minlength=1).argmax() for value in range(result.k + 1)]
            )[labels]
            != truth[both]
        )
        low = sure <= np.median(sure)
        rows[scene.name] = [
            wrong[low].mean(),
            wrong[~low].mean(),
            metrics.roc_auc_score(~wrong, sure) if wrong.any() else np.nan,
        ]
    show(
        "Scene",
        rows | {"mean": np.nanmean(list(rows.values()), axis=0)},
        ("Error, less sure half", "Error, surer half", "AUC"),
    )


def names(scenes):
    """A case is a class whose reference pixels are mostly water or mostly forest, in one scene and seed."""
    cases = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for scene in scenes:
            path, truth = shutil.copyfile(scene / "scene.tif", f"{scratch}/{scene.name}.tif"), truth_of(scene)
            with rasterio.open(path, "r+") as dataset:
                for band, role in next((roles for sensor, roles in ROLES.items() if sensor in scene.name), {}).items():
                    dataset.set_band_description(band, role)
            reference = {
                int(value): name.lower() for value, name in json.loads((scene / "classes.json").read_text()).items()
            }
            for result in (segment.run(path, seed=seed) for seed in SEEDS):
                for entry in result.classes if any(band.role for band in result.model.band_set.bands) else ():
                    own = truth[(result.labels == entry.value) & (truth > 0)]
                    if len(own) >= 5 and 2 * np.bincount(own).max() > len(own):
                        cover = reference[np.bincount(own).argmax()]
                        cover = (
                            "water"
                            if "water" in cover or "tidal" in cover
                            else "forest"
                            if "forest" in cover
                            else "other"
                        )
                        cases[cover, entry.name.removesuffix(" (suggested)").rstrip(" 0123456789")] += 1
    print("\n| Reference | Suggested name | Cases |\n|---|---|--:|")
    for (cover, name), count in sorted(cases.items()):
        print(f"| {cover} | {name} | {count} |")


SUITES = {suite.__name__: suite for suite in (default, peers, steps, leave_one_out, confidence, names)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(SUITES):
        sys.exit(f"{__doc__}\nSuites: {', '.join(SUITES)}")
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    for suite in sys.argv[2:] or SUITES:
        SUITES[suite](sorted(path.parent for path in Path(sys.argv[1]).glob("*/scene.tif")))
