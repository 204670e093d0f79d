"""The speed of GAPS and of the indices beside plain scipy and scikit-learn, in CPU seconds on one thread.

    python -m benchmarks.methods SCENE [--ks 3 8 14]

It prints Markdown, and exits with 1 if a target is missed. The plain GAPS takes a minute or two for each K.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import rasterio
from scipy.spatial import cKDTree
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from benchmarks.markdown import Row, print_table
from segment.base.methods import ALGORITHMS, INDICES
from segment.cluster import Assigner, partitions
from segment.cluster.gaps import PAPER_KMEANS_STEPS, PAPER_MUTATION_SCALE
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Evaluated, evolve, random_starts
from segment.cluster.mutations import laplace_mutation
from segment.indices import Points, score
from segment.model.rule import Rule
from tests import plain

INDEX_POINTS = 20_000
INDEX_K = 6
MOST_LABELLED_PIXELS = 200_000
MEBIBYTE = 1 << 20

# How many times faster than its plain rival each is to be.
SEARCH_TARGET = 20
LABELLING_TARGET = 5
INDEX_TARGET = 10

Value = TypeVar("Value")


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """Return the result of a call and its CPU seconds."""
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def peak_mebibytes(work: Callable[[], object]) -> int:
    """Return the most memory that a call holds at once."""
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak // MEBIBYTE


def read_pixels(path: str) -> np.ndarray:
    """Read a scene's valid pixels, standardised and shuffled, with the precision that labelling gives them."""
    with rasterio.open(path) as scene:
        bands = scene.read(masked=True)
    table = bands.reshape(len(bands), -1).T
    pixels = np.ma.compress_rows(table).astype(np.float64)
    pixels = np.random.default_rng(0).permutation(pixels)[:MOST_LABELLED_PIXELS]
    standardised = (pixels - pixels.mean(axis=0)) / pixels.std(axis=0)
    return standardised.astype(np.float32).astype(np.float64)


def plain_asymmetries(tree: cKDTree, centre: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return the mean distance from each point's reflection to its two nearest neighbours."""
    distances, _ = tree.query(2 * centre - X, k=2)
    return distances.mean(axis=1)


def plain_labels(tree: cKDTree, theta: float, centres: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Label points by the rule of GAPS, on scipy's tree."""
    asymmetries = np.column_stack([plain_asymmetries(tree, centre, X) for centre in centres])
    euclidean = plain.distances(X, centres)
    best = (asymmetries * euclidean).argmin(axis=1)
    too_asymmetric = asymmetries[np.arange(len(X)), best] > theta
    return np.where(too_asymmetric, euclidean.argmin(axis=1), best)


def plain_cost(tree: cKDTree, X: np.ndarray, labels: np.ndarray) -> float:
    """Compute the cost of GAPS, on scipy's tree."""
    own_centres = plain.means(X, labels)[labels]
    asymmetries = plain_asymmetries(tree, own_centres, X)
    return np.sum(asymmetries * plain.lengths(X - own_centres))


def plain_gaps(X: np.ndarray, k: int) -> float:
    """Return the least cost that the published procedure finds. Only the breeding, which takes no time, is ours."""
    rng = np.random.default_rng(k)
    tree = cKDTree(np.unique(X, axis=0))
    distances, _ = tree.query(tree.data, k=2)
    theta = distances[:, 1].max()

    def evaluate(population: np.ndarray) -> Evaluated:
        costs = np.full(len(population), np.inf)
        for member, centres in enumerate(population):
            labels = plain_labels(tree, theta, centres, X)
            if len(set(labels)) == k:
                centres[:] = plain.means(X, labels)
                costs[member] = plain_cost(tree, X, labels)
        return Evaluated(population, costs)

    starts = random_starts(tree.data, PAPER_POPULATION, k, rng)
    for centres in starts:
        for _ in range(PAPER_KMEANS_STEPS):
            labels = plain.distances(X, centres).argmin(axis=1)
            centres[np.unique(labels)] = plain.means(X, labels)
    mutate = laplace_mutation(Points(X), PAPER_MUTATION_SCALE)
    return evolve(starts, evaluate, mutate, PAPER_PLAN, rng).costs[0]


def search_row(name: object, ours: float, theirs: float, fitness: float) -> Row:
    """Format one row of the table of searches."""
    return name, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}", f"{fitness:.3f}"


def compare_gaps_search(X: np.ndarray, ks: list[int]) -> bool:
    """Print the default search beside the published one, and tell whether it meets its targets."""
    partitions(Points(X[:100]), [2], "gaps", seed=0)  # Load the kernels.
    points = Points(X)
    tree = cKDTree(np.unique(X, axis=0))
    rows = []
    measured = []
    for k in ks:
        found, ours = timed(partial(partitions, points, [k], "gaps", seed=0))
        their_cost, theirs = timed(partial(plain_gaps, X, k))
        fitness = their_cost / plain_cost(tree, X, found[k].labels)
        measured.append((ours, theirs, fitness))
        rows.append(search_row(k, ours, theirs, fitness))
    ours, theirs, fitness = np.mean(measured, axis=0)
    rows.append(search_row("mean", ours, theirs, fitness))
    faster = f"Times faster (target {SEARCH_TARGET})"
    header = ("K", "Default", "Published, on cKDTree", faster, "Ratio of fitness (target 1)")
    print_table(f"GAPS search on {len(X):,} pixels", header, rows)
    return theirs >= SEARCH_TARGET * ours and fitness >= 1


def compare_gaps_labelling(pixels: np.ndarray, rules: list[Rule]) -> bool:
    """Print labelling by symmetry beside the same on scipy's tree, and tell whether it meets its targets."""
    features = np.ascontiguousarray(pixels.T, np.float32)
    labels = np.empty(len(pixels), np.uint8)
    rows = []
    met = True
    for rule in rules:
        values = np.arange(rule.k, dtype=np.uint8)
        _, ours = timed(partial(Assigner(rule), features, values, labels))
        tree = cKDTree(rule.reference)
        expected, theirs = timed(partial(plain_labels, tree, rule.theta, rule.centres, pixels))
        differing = np.count_nonzero(labels != expected)
        rows.append((rule.k, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", differing))
        if differing or theirs < LABELLING_TARGET * ours:
            met = False
    header = ("K", "Ours", "cKDTree", f"Times faster (target {LABELLING_TARGET})", "Labels that differ")
    print_table(f"GAPS labelling of {len(pixels):,} pixels", header, rows)
    return met


def score_afresh(index: str, X: np.ndarray, labels: np.ndarray) -> None:
    """Score new points, so that their tree or balls are built again."""
    score(index, Points(X), labels)


def compare_indices(X: np.ndarray) -> bool:
    """Print each index beside scikit-learn's silhouette, and tell whether all meet their target."""
    labels = partitions(Points(X), [INDEX_K], "gak", seed=0)[INDEX_K].labels
    _, theirs = timed(partial(silhouette_score, X, labels))
    rows: list[Row] = [("silhouette", f"{theirs:.3f}", "", "")]
    met = True
    for name, index in INDICES.items():
        work = partial(score_afresh, name, X, labels)
        work()  # Load the kernels.
        _, ours = timed(work)
        rows.append((index.title, f"{ours:.3f}", f"{theirs / ours:.0f}", peak_mebibytes(work)))
        if theirs < INDEX_TARGET * ours:
            met = False
    header = ("Index", "Seconds", f"Times faster (target {INDEX_TARGET})", "Peak MiB")
    print_table(f"Indices on {len(X):,} pixels, with building their tree or balls", header, rows)
    return met


def main() -> int:
    """Print every table, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("--ks", type=int, nargs="+", default=[3, 8, 14], help="the Ks to run GAPS for")
    arguments = parser.parse_args()
    pixels = read_pixels(arguments.scene)
    sample = pixels[: ALGORITHMS["gaps"].sample]
    with threadpool_limits(1):
        found = partitions(Points(sample), arguments.ks, "gaps", seed=0)
        rules = [partition.rule for partition in found.values()]
        met = [
            compare_indices(pixels[:INDEX_POINTS]),
            compare_gaps_labelling(pixels, rules),
            compare_gaps_search(sample, arguments.ks),
        ]
    if all(met):
        return 0
    return 1


if __name__ == "__main__":
    raise SystemExit(main())
