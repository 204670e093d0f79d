"""How well change is found.

python benchmarks/change.py pairs FOLDER     subfolders with before.tif, after.tif and truth.tif (2 is changed)
python benchmarks/change.py planted FOLDER   subfolders with scene.tif, each against a spoilt copy of itself
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import rasterio
from scipy import linalg, stats
from skimage.filters import threshold_otsu
from sklearn.metrics import cohen_kappa_score

import segment

IRMAD_ROUNDS = 30
NOISE = 0.05  # of each band's spread
PLANTED_SHARE = 0.001


def read(path):
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as dataset:
        return dataset.read(masked=True).astype(float), dataset.descriptions


def as_table(path):
    """The (bands, pixels) that the peers take. Radar is logged."""
    values, names = read(path)
    values = values.data.reshape(len(values), -1)
    return np.log1p(values) if names == ("sar",) else values


def plain_difference(before, after):
    return np.linalg.norm(stats.zscore(after, axis=1) - stats.zscore(before, axis=1), axis=0)


def irmad(before, after):
    """Nielsen's iteratively reweighted multivariate alteration detection."""
    count = len(before)
    both = np.vstack([before, after])
    weights = np.ones(both.shape[1])
    for _ in range(IRMAD_ROUNDS):
        centred = both - np.average(both, axis=1, weights=weights)[:, None]
        covariance = np.cov(both, aweights=weights)
        first, shared, second = covariance[:count, :count], covariance[:count, count:], covariance[count:, count:]
        squares, left = linalg.eigh(shared @ linalg.solve(second, shared.T), first)
        correlations = np.sqrt(squares)
        right = linalg.solve(second, shared.T @ left) / correlations
        variates = left.T @ centred[:count] - right.T @ centred[count:]
        chi_squared = (variates**2 / (2 * (1 - correlations))[:, None]).sum(axis=0)
        weights = stats.chi2.sf(chi_squared, count)
    return np.sqrt(chi_squared)


def pairs(folder):
    """Kappa against each pair's reference, beside two usual methods with Otsu's threshold."""
    print("| Pair | segment | Plain difference | IR-MAD |\n|---|--:|--:|--:|")
    rows = []
    for pair in sorted(path.parent for path in folder.glob("*/truth.tif")):
        dates = pair / "before.tif", pair / "after.tif"
        truth = read(pair / "truth.tif")[0].data.ravel()
        found = [segment.change(*dates, k=2).change.ravel() > 1]
        for peer in (plain_difference, irmad):
            lengths = peer(*map(as_table, dates))
            found.append(lengths > threshold_otsu(lengths))
        rows.append([cohen_kappa_score(truth[truth > 0] == 2, changed[truth > 0]) for changed in found])
        print_row(pair.name, [f"{kappa:.2f}" for kappa in rows[-1]])
    print_row("Mean", [f"{kappa:.3f}" for kappa in np.mean(rows, axis=0)])


def planted(folder):
    """Each scene against itself with another gain, offset, noise and place, and one patch of other ground."""
    print("| Scene | Shift | False change | Patch found |\n|---|--:|--:|--:|")
    for path in sorted(folder.glob("*/scene.tif")):
        before, _ = read(path)
        after, patch = spoilt(before, np.random.default_rng(0))
        result = segment.change(before.astype("f4"), after.astype("f4"), k=2)
        changed = result.change > 1
        false = changed[~patch & (result.change > 0)].mean()
        print_row(
            path.parent.name, [result.shift, f"{false:.3%}", f"{changed[patch & (result.change > 0)].mean():.0%}"]
        )


def spoilt(before, rng):
    """A later date, and where its middle has the ground of a pixel that is unlike it."""
    count, height, width = before.shape
    spreads = before.std(axis=(1, 2)).data[:, None, None]
    side = round((PLANTED_SHARE * height * width) ** 0.5)
    patch = np.zeros((height, width), bool)
    patch[height // 2 :, width // 2 :][:side, :side] = True
    distances = np.square((before - before[:, patch].mean(axis=1)[:, None, None]) / spreads).sum(axis=0).filled(0)
    unlike = np.argsort(distances, axis=None)[int(0.95 * distances.size)]
    after = before.copy()
    after[:, patch] = before.reshape(count, -1)[:, unlike, None]
    after += NOISE * spreads * rng.normal(size=before.shape)
    after = after * rng.uniform(0.7, 1.4, (count, 1, 1)) + spreads * rng.uniform(0, 1, (count, 1, 1))
    return np.roll(after, 1, axis=2), patch


def print_row(name, cells):
    print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    suites = {"pairs": pairs, "planted": planted}
    if len(sys.argv) != 3 or sys.argv[1] not in suites:
        sys.exit(__doc__)
    suites[sys.argv[1]](Path(sys.argv[2]))
