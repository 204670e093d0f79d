"""Slow, obvious versions of the formulas, to hold the fast ones against, and the data that tests share."""

from itertools import combinations
from pathlib import Path

import numpy as np

TABLES = Path(__file__).parent / "tables"


def table(name, folder=TABLES):
    """The features of a CSV table, and its last column as labels from 0."""
    cells = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, dtype=str)
    return cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]


def blobs(seed, n=300, features=3, k=4, step=None):
    """Overlapping clusters. Rounded to `step`, they have duplicates as pixels do."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % k
    X = rng.normal(0, 3, (k, features))[labels] + rng.normal(size=(n, features))
    return (np.round(X / step) * step if step else X), labels


def ring_blob_line(seed, even=True):
    """A set like the table of that name, turned and rescaled. `even` spaces the ring and the line as it does."""
    rng = np.random.default_rng(seed)
    around, along = (np.arange(n) / n if even else rng.random(n) for n in (200, 100))
    ring = rng.uniform(0.65, 0.75, 200) * np.exp(2j * np.pi * around)
    blob = 1.15 + 0.1j + rng.normal(0, 0.065, (50, 2)) @ [1, 1j]
    line = -0.7 + 1.1j + along * (2 + 0.5j) + rng.normal(0, 0.017, (100, 2)) @ [1, 1j]
    plane = np.concatenate([ring, blob, line]) * np.exp(2j * np.pi * rng.random()) * 10 ** rng.uniform(-2, 3)
    return np.column_stack([plane.real, plane.imag]), np.repeat([0, 1, 2], [200, 50, 100])


def distances(A, B):
    return np.linalg.norm(A[:, None] - B[None], axis=2)


def means(X, labels):
    return np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])


def centre_gaps(X, labels):
    return [np.linalg.norm(a - b) for a, b in combinations(means(X, labels), 2)]


def arms(X, labels):
    """Each point's distance from the mean of its cluster."""
    return np.linalg.norm(X - means(X, labels)[labels], axis=1)


def asymmetry(X, centre, pool):
    return np.sort(distances(2 * centre - X, np.unique(pool, axis=0)), axis=1)[:, :2].mean(axis=1)


def sym(X, labels, weights=1):
    terms = np.empty(len(X))
    for label, centre in enumerate(means(X, labels)):
        terms[labels == label] = asymmetry(X[labels == label], centre, X[labels == label])
    return max(centre_gaps(X, labels)) / ((labels.max() + 1) * (weights * terms * arms(X, labels)).sum())


def ps(X, labels, weights=1):
    terms = np.zeros(len(X))
    for i, centre in enumerate(means(X, labels)[labels]):
        arm, others = X[i] - centre, np.delete(X, i, axis=0) - centre
        if length := np.linalg.norm(arm):
            terms[i] = length * min(np.linalg.norm(arm + others, axis=1) / (length + np.linalg.norm(others, axis=1)))
    return np.mean(means(weights * terms, labels)) / min(centre_gaps(X, labels))


def i_index(X, labels, weights=1):
    whole, within = (weights * arms(X, 0 * labels)).sum(), (weights * arms(X, labels)).sum()
    return (whole * max(centre_gaps(X, labels)) / ((labels.max() + 1) * within)) ** 2


def fvq(X, labels, weights=1):
    centres = means(X, labels)
    squares = np.maximum(distances(X, centres) ** 2, 1e-100)
    u = 1 / (squares[:, :, None] / squares[:, None, :]).sum(axis=2)
    rebuilt = u**2 @ centres / (u**2).sum(axis=1, keepdims=True)
    return np.mean(weights * ((X - rebuilt) ** 2).sum(axis=1)) / min(centre_gaps(X, labels))


def xie_beni(X, labels, weights=1):
    return np.mean(weights * arms(X, labels) ** 2) / min(centre_gaps(X, labels)) ** 2


def minkowski(truth, labels):
    pairs = np.triu_indices(len(truth), 1)
    true, found = (truth[:, None] == truth)[pairs], (labels[:, None] == labels)[pairs]
    return np.sqrt((true != found).sum() / true.sum())


def balls(X):
    """The rows of each of HCVI's balls."""
    tolerance = 0.05 * np.linalg.norm(X - X.mean(axis=0), axis=1).mean()

    def split(rows):
        inside = X[rows]
        reach = np.linalg.norm(inside - inside.mean(axis=0), axis=1)
        if len(rows) < len(X) and (len(rows) < 4 or reach.max() - reach.mean() <= tolerance):
            return [rows]
        outermost = inside[reach.argmax()]
        centres = np.array([outermost, inside[np.linalg.norm(inside - outermost, axis=1).argmax()]])
        for _ in range(100):
            sides = distances(inside, centres).argmin(axis=1)
            centres = means(inside, sides)
        return split(rows[sides == 0]) + split(rows[sides == 1])

    return split(np.arange(len(X)))


def hcvi(X, labels):
    pieces = [(label, X[rows][labels[rows] == label]) for rows in balls(X) for label in np.unique(labels)]
    owners, members = zip(*[piece for piece in pieces if len(piece[1]) >= 4], strict=True)
    owners, centres = np.array(owners), np.array([inside.mean(axis=0) for inside in members])
    radii = np.array([np.linalg.norm(inside - inside.mean(axis=0), axis=1).max() for inside in members])
    gaps, together = distances(centres, centres) - radii - radii[:, None], owners == owners[:, None]
    stand_in = np.where(together, gaps[together & (gaps > 0)].min(), gaps[~together & (gaps > 0)].min())
    gaps = np.where(gaps > 0, gaps, stand_in)
    clusters = [owners == owner for owner in np.unique(owners)]
    return np.mean([gaps[own][:, own].max() / gaps[own][:, ~own].min() for own in clusters])


def rule_distances(rule, X):
    """(n, centres): the distances whose least decides each point."""
    euclidean = distances(X, rule.centres)
    if rule.reference is None:
        return euclidean
    asymmetries = np.column_stack([asymmetry(X, centre, rule.reference) for centre in rule.centres])
    symmetric = asymmetries * euclidean
    too_asymmetric = asymmetries[np.arange(len(X)), symmetric.argmin(axis=1)] > rule.theta
    return np.where(too_asymmetric[:, None], euclidean, symmetric)


def assign(rule, X):
    return rule.owners[rule_distances(rule, X).argmin(axis=1)]


def symmetry_cost(X, labels):
    return (asymmetry(X, means(X, labels)[labels], X) * arms(X, labels)).sum()


def fuzziness(X, node, radius, measure):
    t = np.linalg.norm(X - node, axis=1) / radius
    t = t[t < 1]
    s = (1 - t) ** 2 / 2
    shares = {
        "fuzziness": 2 * s,
        "entropy": -(s * np.log(s) + (1 - s) * np.log(1 - s)) / np.log(2),
        "pi": np.where(t < 0.5, 1 - 2 * t * t, 4 * s),
    }
    return shares[measure].sum() / len(X)
