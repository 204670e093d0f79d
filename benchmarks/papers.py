"""Reproduce the papers' tables, ours beside theirs, and check the quality of the searches.

    python -m benchmarks.papers [FOLDER]

It prints Markdown, and exits with 1 if a check under "Targets" fails. FOLDER may hold the tables that the repository
lacks; docs/papers.md lists them. Rows without their table are left out.
"""

import argparse
import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from segment.base.methods import ALGORITHMS, INDICES
from segment.cluster import Partition, partitions
from segment.cluster.fuzzy import Fuzzy
from segment.indices import Points, best_key, minkowski, score
from tests import plain

SEEDS = range(10)
# The optimum of Sym, PS and I, with its K in brackets, then the Minkowski score at the true K.
SYM_PAPER = {
    ("spherical_5_2", "gaps"): ("0.012 (5)", "0.037 (6)", "1315.88 (6)", ""),
    ("spherical_5_2", "gak"): ("0.014 (5)", "0.031 (7)", "1276.29 (5)", ""),
    ("spherical_5_2", "average"): ("0.013 (5)", "0.039 (5)", "1240.83 (4)", ""),
    ("iris_fisher", "gaps"): ("0.049 (3)", "0.084 (7)", "691.29 (3)", "0.58"),
    ("iris_fisher", "gak"): ("0.046 (4)", "0.107 (4)", "633.82 (3)", "0.61"),
    ("iris_fisher", "average"): ("0.046 (3)", "0.088 (2)", "653.95 (3)", "0.62"),
    ("wisconsin_cancer", "gaps"): ("0.00052 (2)", "0.125 (2)", "27662.41 (2)", "0.368"),
    ("wisconsin_cancer", "gak"): ("0.0005 (2)", "0.131 (5)", "28055.57 (3)", "0.368"),
    ("wisconsin_cancer", "average"): ("0.00048 (2)", "0.093 (3)", "27058.82 (3)", "0.445080"),
}
FVQ_PAPER = {
    "spherical_5_2": ("50.23 (5)", "0.1388 (4)"),
    "spherical_4_3": ("0.149 (4)", "0.052 (4)"),
    "elliptical_10_2": ("0.189449 (10)", "0.148 (4)"),
    "spherical_6_2": ("0.158 (6)", "0.043 (4)"),
    "iris_fisher": ("0.027863 (3)", "0.066 (2)"),
    "wisconsin_cancer": ("0.178842 (2)", "0.15 (2)"),
    "new_thyroid": ("0.634777 (4)", "0.1946 (4)"),
}
VOWEL_SEEDS = [(400, 1000), (500, 1000), (750, 1300), (550, 1500), (500, 2000), (300, 2100), (350, 2250)]
VOWEL_SEEDS_PSI = 0.722
VOWEL_STAGES = {
    7: (0.760, [(350, 950), (500, 950), (700, 1250), (500, 1500), (650, 1900), (400, 2000), (400, 2400)]),
    6: (0.766, [(350, 950), (500, 950), (700, 1250), (500, 1500), (550, 1950), (400, 2350)]),
    5: (0.763, [(350, 950), (500, 950), (700, 1300), (550, 1800), (400, 2300)]),
    4: (0.770, [(400, 950), (600, 1300), (550, 1800), (400, 2300)]),
    3: (0.780, [(450, 1000), (550, 1600), (400, 2250)]),
    2: (0.757, [(450, 1050), (500, 1950)]),
}
BLOB_TABLES = ["spherical_5_2", "spherical_4_3", "elliptical_10_2", "spherical_6_2"]
MANY_CLUSTER_TABLES = ["sipu_s1", "sipu_a1", "sipu_a3", "sipu_d31", "sipu_unbalance"]

Tables = dict[str, tuple[Points, np.ndarray]]
Row = tuple[object, ...]
POOL = ThreadPoolExecutor()


@cache
def sweep(points: Points, algorithm: str, paper: bool) -> dict[int, Partition]:
    return partitions(points, range(2, math.isqrt(len(points)) + 1), algorithm, seed=0, paper=paper, map=POOL.map)


def labels_at(points: Points, k: int, algorithm: str, seed: int) -> np.ndarray:
    return partitions(points, [k], algorithm, seed=seed)[k].labels


def optimum(points: Points, found: dict[int, Partition], index: str, most: float = math.inf) -> tuple[float, int]:
    scores = {k: score(index, points, partition.labels)[0] for k, partition in found.items() if k <= most}
    k = best_key(scores, INDICES[index].maximise)
    return scores[k], k


def published_optimum(points: Points, algorithm: str, index: str) -> str:
    return "{:.4g} ({})".format(*optimum(points, sweep(points, algorithm, True), index))


def show(title: str, header: Row, rows: list[Row]) -> None:
    if rows:
        lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
        print(f"### {title}\n", *lines, "", sep="\n", flush=True)


def sym_paper(tables: Tables) -> None:
    rows = []
    for (name, algorithm), theirs in SYM_PAPER.items():
        if name in tables:
            points, truth = tables[name]
            ours = [published_optimum(points, algorithm, index) for index in ("sym", "ps", "i")]
            ours.append(f"{minkowski(truth, sweep(points, algorithm, True)[truth.max() + 1].labels):.3f}")
            rows.append((name, ALGORITHMS[algorithm].title, *np.column_stack([ours, theirs]).ravel()))
    header = ("Data", "Algorithm", "Sym", "theirs", "PS", "theirs", "I", "theirs", "Minkowski", "theirs")
    show("Sym paper, Table I", header, rows)


def fvq_paper(tables: Tables) -> None:
    rows = []
    for name, theirs in FVQ_PAPER.items():
        if name in tables:
            points, truth = tables[name]
            ours = [published_optimum(points, "gak", index) for index in ("fvq", "xb")]
            rows.append((name, truth.max() + 1, *np.column_stack([ours, theirs]).ravel()))
    show("FVQ paper, Table I", ("Data", "True K", "FVQ", "theirs", "Xie-Beni", "theirs"), rows)


def fuzzy_paper(tables: Tables) -> list[Row]:
    if "telugu_vowel" not in tables:
        return []

    def listed(centres: object) -> str:
        return " ".join(f"({f1:.0f}, {f2:.0f})" for f2, f1 in sorted(np.array(centres)[:, ::-1].tolist()))

    formants = Points(tables["telugu_vowel"][0].X[:, :2])
    own, run = (
        next(Fuzzy(paper=True, radius=100, spacing=50, seeds=seeds).hierarchies(formants, 2))
        for seeds in (None, np.array(VOWEL_SEEDS))
    )
    start = run.field.psi(run.field.memberships(run.seeds, run.field.nodes))
    rows = [("seeds", f"{start:.3f}", VOWEL_SEEDS_PSI, listed(own.positions(own.seeds)), listed(VOWEL_SEEDS))]
    for k, (psi, centres) in VOWEL_STAGES.items():
        stage = run.levels[k]
        rows.append((k, f"{stage.psi:.3f}", f"{psi:.3f}", listed(run.positions(stage.centres)), listed(centres)))
    show("Fuzzy paper, Tables 1 and 2", ("k", "psi", "theirs", "Centres (F1, F2)", "theirs"), rows)
    error = max(abs(run.levels[k].psi - psi) for k, (psi, _) in VOWEL_STAGES.items())
    return [("Fuzzy: largest error in psi", f"{error:.3f}", "at most 0.01", error <= 0.01)]


def gak_targets(tables: Tables) -> list[Row]:
    rows, excess = [], []
    for name, (points, truth) in tables.items():
        X, k = points.X, truth.max() + 1
        found = [labels_at(points, k, "gak", seed) for seed in SEEDS]
        rival = plain.arms(X, KMeans(k, n_init=10, random_state=0).fit_predict(X)).sum()
        excess += [plain.arms(X, labels).sum() / rival - 1 for labels in found]
        if name in MANY_CLUSTER_TABLES:
            count = sum(one_to_one(plain.means(X, truth), plain.means(X, labels)) for labels in found)
            rows.append((f"GAK-means: seeds that find every cluster of {name}", count, "9 of 10", count >= 9))
        if name in BLOB_TABLES:
            _, chosen = optimum(points, sweep(points, "gak", False), "sym")
            rows.append((f"GAK-means: Sym's K on {name}", chosen, k, chosen == k))
    title = f"GAK-means: worst M against KMeans with 10 starts, true K, {len(tables)} tables"
    return [*rows, (title, f"{max(excess):+.3%}", "at most +0.1%", max(excess) <= 0.001)]


def one_to_one(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether every centre of each set is the nearest to some centre of the other."""
    distances = plain.distances(first, second)
    return len(set(distances.argmin(axis=0))) == len(set(distances.argmin(axis=1))) == len(first)


def gaps_targets(tables: Tables) -> tuple[list[Row], list[Row]]:
    """The targets that must hold, and those that the methods' own formulas put out of reach."""
    even, uneven = (
        [(Points(X), truth) for X, truth in (plain.ring_blob_line(seed, spacing) for seed in SEEDS)]
        for spacing in (True, False)
    )

    def separated(sets: list[tuple[Points, np.ndarray]], kind: str) -> Row:
        count = sum(adjusted_rand_score(truth, labels_at(points, 3, "gaps", 0)) >= 0.95 for points, truth in sets)
        return f"GAPS: {kind} spaced ring, blob and line sets with ARI >= 0.95", count, "9 of 10", count >= 9

    def picked_three(most: int) -> Row:
        count = sum(optimum(points, sweep(points, "gaps", False), "sym", most)[1] == 3 for points, _ in even)
        return f"GAPS: evenly spaced sets where Sym picks 3 from K = 2..{most}", count, "9 of 10", count >= 9

    def picked(name: str, k: int) -> Row:
        _, chosen = optimum(tables[name][0], sweep(tables[name][0], "gaps", False), "sym")
        return f"GAPS: Sym's K on {name}", chosen, k, chosen == k

    required = [separated(even, "evenly"), picked("wisconsin_cancer", 2)]
    return required, [separated(uneven, "randomly"), *map(picked_three, (6, 8, 18)), picked("iris_fisher", 3)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=plain.TABLES)
    folder = parser.parse_args().folder
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder")
    tables = {}
    for name in [*FVQ_PAPER, *MANY_CLUSTER_TABLES, "telugu_vowel"]:
        for place in (plain.TABLES, folder):
            if (place / f"{name}.csv").exists():
                X, truth = plain.table(name, place)
                tables[name] = Points(X), truth
    sym_paper(tables)
    fvq_paper(tables)
    required = fuzzy_paper(tables) + gak_targets(tables)
    required_of_gaps, out_of_reach = gaps_targets(tables)
    required += required_of_gaps
    for title, checks in (("Targets", required), ("Targets that the formulas put out of reach", out_of_reach)):
        show(title, ("Check", "Measured", "Target", "Met"), [(*row, "yes" if met else "no") for *row, met in checks])
    return int(not all(met for *_, met in required))


if __name__ == "__main__":
    raise SystemExit(main())
