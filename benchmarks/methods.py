"""The speed of GAPS and of the indices beside plain scipy and scikit-learn, in CPU seconds on one thread.

    python -m benchmarks.methods SCENE [--ks 3 8 14]

It prints Markdown, and exits with 1 if a target is missed. The plain GAPS takes a minute or two for each K.
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rasterio
from scipy.spatial import cKDTree
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from benchmarks.papers import Row, show
from segment.base.methods import ALGORITHMS, INDICES
from segment.cluster import Assigner, partitions
from segment.cluster.gaps import PAPER_KMEANS_STEPS, PAPER_MUTATION_SCALE
from segment.cluster.genetic import PAPER_PLAN, PAPER_POPULATION, Evaluated, evolve, random_starts
from segment.cluster.mutations import laplace_mutation
from segment.indices import Points, score
from segment.model.rule import Rule
from tests import plain

INDEX_POINTS = 20_000
MOST_LABELLED_PIXELS = 200_000


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def pixels_of(path: str) -> np.ndarray:
    """The valid pixels, standardised and shuffled, with the precision that labelling gives them."""
    with rasterio.open(path) as scene:
        pixels = np.ma.compress_rows(scene.read(masked=True).reshape(scene.count, -1).T).astype(np.float64)
    pixels = np.random.default_rng(0).permutation(pixels)[:MOST_LABELLED_PIXELS]
    return ((pixels - pixels.mean(axis=0)) / pixels.std(axis=0)).astype(np.float32).astype(np.float64)


def plain_labels(tree: cKDTree, theta: float, centres: np.ndarray, X: np.ndarray) -> np.ndarray:
    asymmetry = np.column_stack([tree.query(2 * centre - X, 2)[0].mean(axis=1) for centre in centres])
    euclidean = plain.distances(X, centres)
    best = (asymmetry * euclidean).argmin(axis=1)
    return np.where(asymmetry[np.arange(len(X)), best] > theta, euclidean.argmin(axis=1), best)


def plain_cost(tree: cKDTree, X: np.ndarray, labels: np.ndarray) -> float:
    own = plain.means(X, labels)[labels]
    return (tree.query(2 * own - X, 2)[0].mean(axis=1) * np.linalg.norm(X - own, axis=1)).sum()


def plain_gaps(X: np.ndarray, k: int) -> float:
    """The least cost that the published procedure finds. Only the breeding, which takes no time, is the package's."""
    rng, tree = np.random.default_rng(k), cKDTree(np.unique(X, axis=0))
    theta = tree.query(tree.data, 2)[0][:, 1].max()

    def evaluate(population: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        costs = np.full(len(population), np.inf)
        for member, centres in enumerate(population):
            labels = plain_labels(tree, theta, centres, X)
            if len(set(labels)) == k:
                centres[:], costs[member] = plain.means(X, labels), plain_cost(tree, X, labels)
        return Evaluated(population, costs)

    starts = random_starts(tree.data, PAPER_POPULATION, k, rng)
    for centres in starts:
        for _ in range(PAPER_KMEANS_STEPS):
            labels = plain.distances(X, centres).argmin(axis=1)
            centres[np.unique(labels)] = plain.means(X, labels)
    return evolve(starts, evaluate, laplace_mutation(Points(X), PAPER_MUTATION_SCALE), PAPER_PLAN, rng)[1][0]


def gaps_search(X: np.ndarray, ks: list[int]) -> bool:
    partitions(Points(X[:100]), [2], "gaps", seed=0)  # Load the kernels.
    points, tree = Points(X), cKDTree(np.unique(X, axis=0))
    rows, measured = [], []
    for k in ks:
        found, ours = timed(partial(partitions, points, [k], "gaps", seed=0))
        least, theirs = timed(partial(plain_gaps, X, k))
        fitness = least / plain_cost(tree, X, found[k].labels)
        measured.append((ours, theirs, fitness))
        rows.append((k, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}", f"{fitness:.3f}"))
    ours, theirs, fitness = np.mean(measured, axis=0)
    rows.append(("mean", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}", f"{fitness:.3f}"))
    header = ("K", "Default", "Published, on cKDTree", "Times faster (target 20)", "Ratio of fitness (target 1)")
    show(f"GAPS search on {len(X):,} pixels", header, rows)
    return theirs >= 20 * ours and fitness >= 1


def gaps_labelling(pixels: np.ndarray, rules: list[Rule]) -> bool:
    features, out = np.ascontiguousarray(pixels.T, np.float32), np.empty(len(pixels), np.uint8)
    rows, met = [], True
    for rule in rules:
        _, ours = timed(partial(Assigner(rule), features, np.arange(rule.k, dtype=np.uint8), out))
        expected, theirs = timed(partial(plain_labels, cKDTree(rule.reference), rule.theta, rule.centres, pixels))
        rows.append((rule.k, f"{ours:.3f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", (out != expected).sum()))
        met &= theirs >= 5 * ours and (out == expected).all()
    header = ("K", "Ours", "cKDTree", "Times faster (target 5)", "Labels that differ")
    show(f"GAPS labelling of {len(pixels):,} pixels", header, rows)
    return met


def index_speed(X: np.ndarray) -> bool:
    labels = partitions(Points(X), [6], "gak", seed=0)[6].labels
    _, theirs = timed(lambda: silhouette_score(X, labels))
    rows: list[Row] = [("silhouette", f"{theirs:.3f}", "", "")]
    met = True
    for name, index in INDICES.items():
        score(name, Points(X), labels)  # Load the kernels.
        _, ours = timed(partial(score, name, Points(X), labels))
        tracemalloc.start()
        score(name, Points(X), labels)
        rows.append((index.title, f"{ours:.3f}", f"{theirs / ours:.0f}", tracemalloc.get_traced_memory()[1] >> 20))
        tracemalloc.stop()
        met &= theirs >= 10 * ours
    header = ("Index", "Seconds", "Times faster (target 10)", "Peak MiB")
    show(f"Indices on {len(X):,} pixels, with building their tree or balls", header, rows)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("--ks", type=int, nargs="+", default=[3, 8, 14], help="the Ks to run GAPS for")
    arguments = parser.parse_args()
    pixels = pixels_of(arguments.scene)
    sample = pixels[: ALGORITHMS["gaps"].sample]
    with threadpool_limits(1):
        rules = [partition.rule for partition in partitions(Points(sample), arguments.ks, "gaps", seed=0).values()]
        met = [index_speed(pixels[:INDEX_POINTS]), gaps_labelling(pixels, rules), gaps_search(sample, arguments.ks)]
    return int(not all(met))


if __name__ == "__main__":
    raise SystemExit(main())
