"""Slow, obvious versions of the formulas, to hold the fast ones against, and the data that tests share.

`counts` says how often each point's term counts in a sum.
"""

from itertools import combinations
from pathlib import Path

import numpy as np

TABLES = Path(__file__).parent / "tables"
BALL_TOLERANCE = 0.05
FEWEST_BALL_POINTS = 4


def table(name, folder=TABLES):
    """Read the features of a CSV table, and its last column as labels from 0."""
    cells = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, dtype=str)
    X = cells[:, :-1].astype(float)
    _, labels = np.unique(cells[:, -1], return_inverse=True)
    return X, labels


def blobs(seed, n=300, features=3, k=4, step=None):
    """Make overlapping clusters and their labels. Rounded to `step`, they have duplicates as pixels do."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % k
    centres = rng.normal(0, 3, (k, features))
    X = centres[labels] + rng.normal(size=(n, features))
    if step:
        X = np.round(X / step) * step
    return X, labels


def ring_blob_line(seed, even=True):
    """Make a set like the table of that name, turned and rescaled. `even` spaces the ring and the line as it does."""
    rng = np.random.default_rng(seed)

    def positions(count):
        if even:
            return np.arange(count) / count
        return rng.random(count)

    def noise(deviation, count):
        return rng.normal(0, deviation, (count, 2)) @ [1, 1j]

    # The points are complex numbers, so that a product turns them.
    around = positions(200)
    along = positions(100)
    ring = rng.uniform(0.65, 0.75, 200) * np.exp(2j * np.pi * around)
    blob = 1.15 + 0.1j + noise(0.065, 50)
    line = -0.7 + 1.1j + along * (2 + 0.5j) + noise(0.017, 100)
    turn = np.exp(2j * np.pi * rng.random())
    scale = 10 ** rng.uniform(-2, 3)
    points = np.concatenate([ring, blob, line]) * turn * scale
    labels = np.repeat([0, 1, 2], [len(ring), len(blob), len(line)])
    return np.column_stack([points.real, points.imag]), labels


def lengths(vectors):
    """Return the length of each row."""
    return np.linalg.norm(vectors, axis=-1)


def distances(A, B):
    """Return the distance from each row of A to each row of B."""
    return lengths(A[:, None] - B[None])


def largest_gap(X):
    """Return the largest distance from a point to its nearest neighbour."""
    rising = np.sort(distances(X, X), axis=1)
    return rising[:, 1].max()


def means(X, labels):
    """Return the mean of each cluster."""
    return np.array([X[labels == label].mean(axis=0) for label in np.unique(labels)])


def centre_gaps(X, labels):
    """Return the distance between each pair of means."""
    return [lengths(first - second) for first, second in combinations(means(X, labels), 2)]


def arms(X, labels):
    """Return each point's distance from the mean of its cluster."""
    return lengths(X - means(X, labels)[labels])


def asymmetry(X, centre, pool):
    """Return the mean distance from each point's reflection to the two nearest distinct points of the pool."""
    reflections = 2 * centre - X
    distinct = np.unique(pool, axis=0)
    rising = np.sort(distances(reflections, distinct), axis=1)
    return rising[:, :2].mean(axis=1)


def sym(X, labels, counts=1):
    """Compute the Sym index."""
    centres = means(X, labels)
    asymmetries = np.empty(len(X))
    for label, centre in enumerate(centres):
        members = X[labels == label]
        asymmetries[labels == label] = asymmetry(members, centre, members)
    error = np.sum(counts * asymmetries * arms(X, labels))
    return max(centre_gaps(X, labels)) / (len(centres) * error)


def ps(X, labels, counts=1):
    """Compute the PS index."""
    terms = np.zeros(len(X))
    for row, centre in enumerate(means(X, labels)[labels]):
        arm = X[row] - centre
        other_arms = np.delete(X, row, axis=0) - centre
        if arm.any():
            ratios = lengths(arm + other_arms) / (lengths(arm) + lengths(other_arms))
            terms[row] = lengths(arm) * ratios.min()
    cluster_asymmetries = means(counts * terms, labels)
    return cluster_asymmetries.mean() / min(centre_gaps(X, labels))


def i_index(X, labels, counts=1):
    """Compute the I index."""
    k = labels.max() + 1
    total_error = np.sum(counts * lengths(X - X.mean(axis=0)))
    error = np.sum(counts * arms(X, labels))
    widest = max(centre_gaps(X, labels))
    return (total_error * widest / (k * error)) ** 2


def fvq(X, labels, counts=1):
    """Compute the FVQ index."""
    centres = means(X, labels)
    squares = np.maximum(distances(X, centres) ** 2, 1e-100)
    ratios = squares[:, :, None] / squares[:, None, :]
    memberships = 1 / ratios.sum(axis=2)
    pulls = memberships**2
    rebuilt = pulls @ centres / pulls.sum(axis=1, keepdims=True)
    errors = lengths(X - rebuilt) ** 2
    return np.mean(counts * errors) / min(centre_gaps(X, labels))


def xie_beni(X, labels, counts=1):
    """Compute the Xie-Beni index."""
    errors = arms(X, labels) ** 2
    return np.mean(counts * errors) / min(centre_gaps(X, labels)) ** 2


def minkowski(truth, labels):
    """Compute the Minkowski score by looking at every pair."""
    first, second = np.triu_indices(len(truth), 1)
    same_class = truth[first] == truth[second]
    same_cluster = labels[first] == labels[second]
    disagreements = np.sum(same_class != same_cluster)
    return np.sqrt(disagreements / same_class.sum())


def balls(X):
    """Return the rows of each of HCVI's balls."""
    tolerance = BALL_TOLERANCE * lengths(X - X.mean(axis=0)).mean()

    def split(rows):
        members = X[rows]
        reach = lengths(members - members.mean(axis=0))
        is_small = len(rows) < FEWEST_BALL_POINTS
        is_even = reach.max() - reach.mean() <= tolerance
        if len(rows) < len(X) and (is_small or is_even):
            return [rows]
        sides = _two_means(members, outermost=members[reach.argmax()])
        return split(rows[sides == 0]) + split(rows[sides == 1])

    return split(np.arange(len(X)))


def _two_means(X, outermost):
    opposite = X[lengths(X - outermost).argmax()]
    centres = np.array([outermost, opposite])
    for _ in range(100):
        sides = distances(X, centres).argmin(axis=1)
        centres = means(X, sides)
    return sides


def hcvi(X, labels):
    """Compute HCVI."""
    owners, centres, radii = _cut_balls(X, labels)
    gaps = distances(centres, centres) - radii - radii[:, None]
    together = owners == owners[:, None]
    apart = gaps > 0
    overlap_gaps = np.where(together, gaps[together & apart].min(), gaps[~together & apart].min())
    gaps = np.where(apart, gaps, overlap_gaps)
    ratios = []
    for cluster in np.unique(owners):
        own = owners == cluster
        own_gaps = gaps[own]
        ratios.append(own_gaps[:, own].max() / own_gaps[:, ~own].min())
    return np.mean(ratios)


def _cut_balls(X, labels):
    """Return the cluster, centre and radius of each piece of a ball that is not noise."""
    owners = []
    centres = []
    radii = []
    for rows in balls(X):
        for label in np.unique(labels):
            members = X[rows[labels[rows] == label]]
            if len(members) >= FEWEST_BALL_POINTS:
                centre = members.mean(axis=0)
                owners.append(label)
                centres.append(centre)
                radii.append(lengths(members - centre).max())
    return np.array(owners), np.array(centres), np.array(radii)


def rule_distances(rule, X):
    """Return the (n, centres) distances whose least decides each point."""
    euclidean = distances(X, rule.centres)
    if rule.reference is None:
        return euclidean
    asymmetries = np.column_stack([asymmetry(X, centre, rule.reference) for centre in rule.centres])
    symmetric = asymmetries * euclidean
    best = symmetric.argmin(axis=1, keepdims=True)
    too_asymmetric = np.take_along_axis(asymmetries, best, axis=1) > rule.theta
    return np.where(too_asymmetric, euclidean, symmetric)


def assign(rule, X):
    """Return the cluster that a rule gives each point."""
    best = rule_distances(rule, X).argmin(axis=1)
    return rule.owners[best]


def symmetry_cost(X, labels):
    """Compute what GAPS minimises."""
    own_centres = means(X, labels)[labels]
    return np.sum(asymmetry(X, own_centres, X) * arms(X, labels))


def fuzziness(X, node, radius, measure):
    """Compute the density at one node of fuzzy dynamic clustering."""
    t = lengths(X - node) / radius
    t = t[t < 1]
    s = (1 - t) ** 2 / 2
    nats = -s * np.log(s) - (1 - s) * np.log(1 - s)
    shares = {
        "fuzziness": 2 * s,
        "entropy": nats / np.log(2),
        "pi": np.where(t < 0.5, 1 - 2 * t * t, 4 * s),
    }
    return shares[measure].sum() / len(X)
