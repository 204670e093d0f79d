"""Reproduce the papers' tables, ours beside theirs, and check the quality of the searches.

    python -m benchmarks.papers [FOLDER]

It prints Markdown, and exits with 1 if a row under "Checks" fails. FOLDER may hold the tables that the repository
lacks; docs/papers.md lists them. Rows without their table are left out.
"""

import argparse
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.markdown import Row, print_table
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
# The optimum of FVQ and Xie-Beni, with its K in brackets.
FVQ_PAPER = {
    "spherical_5_2": ("50.23 (5)", "0.1388 (4)"),
    "spherical_4_3": ("0.149 (4)", "0.052 (4)"),
    "elliptical_10_2": ("0.189449 (10)", "0.148 (4)"),
    "spherical_6_2": ("0.158 (6)", "0.043 (4)"),
    "iris_fisher": ("0.027863 (3)", "0.066 (2)"),
    "wisconsin_cancer": ("0.178842 (2)", "0.15 (2)"),
    "new_thyroid": ("0.634777 (4)", "0.1946 (4)"),
}
VOWEL_RADIUS = 100
VOWEL_SPACING = 50
VOWEL_SEEDS = [(400, 1000), (500, 1000), (750, 1300), (550, 1500), (500, 2000), (300, 2100), (350, 2250)]
VOWEL_SEEDS_PSI = 0.722
# Psi and the centres at each k.
VOWEL_LEVELS = {
    7: (0.760, [(350, 950), (500, 950), (700, 1250), (500, 1500), (650, 1900), (400, 2000), (400, 2400)]),
    6: (0.766, [(350, 950), (500, 950), (700, 1250), (500, 1500), (550, 1950), (400, 2350)]),
    5: (0.763, [(350, 950), (500, 950), (700, 1300), (550, 1800), (400, 2300)]),
    4: (0.770, [(400, 950), (600, 1300), (550, 1800), (400, 2300)]),
    3: (0.780, [(450, 1000), (550, 1600), (400, 2250)]),
    2: (0.757, [(450, 1050), (500, 1950)]),
}
BLOB_TABLES = ["spherical_5_2", "spherical_4_3", "elliptical_10_2", "spherical_6_2"]
MANY_CLUSTER_TABLES = ["sipu_s1", "sipu_a1", "sipu_a3", "sipu_d31", "sipu_unbalance"]

FEWEST_SUCCESSES = 9  # among the seeds
MOST_PSI_ERROR = 0.01
MOST_EXCESS_COST = 0.001
LEAST_ARI = 0.95


class Table(NamedTuple):
    """Points with their true classes."""

    points: Points
    truth: np.ndarray

    @property
    def k(self) -> int:
        """The true number of classes."""
        return self.truth.max() + 1


class Optimum(NamedTuple):
    """An index's best value, and the K that has it."""

    value: float
    k: int


class Check(NamedTuple):
    """A measurement beside its target."""

    title: str
    measured: object
    target: object
    met: bool


Tables = dict[str, Table]


@cache
def sweep(points: Points, algorithm: str, paper: bool) -> dict[int, Partition]:
    """Partition the points for each K from 2 to the root of their number."""
    ks = range(2, math.isqrt(len(points)) + 1)
    with ThreadPoolExecutor() as pool:
        return partitions(points, ks, algorithm, seed=0, paper=paper, map=pool.map)


def labels_at_true_k(table: Table, algorithm: str, seed: int) -> np.ndarray:
    """Cluster a table into as many clusters as it has classes."""
    found = partitions(table.points, [table.k], algorithm, seed=seed)
    return found[table.k].labels


def optimum(points: Points, algorithm: str, index: str, paper: bool = False, most_k: float = math.inf) -> Optimum:
    """Find an index's optimum over an algorithm's partitions."""
    scores = {}
    for k, partition in sweep(points, algorithm, paper).items():
        if k <= most_k:
            scores[k] = score(index, points, partition.labels).item()
    best_k = best_key(scores, INDICES[index].maximise)
    return Optimum(scores[best_k], best_k)


def published_optima(points: Points, algorithm: str, indices: Sequence[str]) -> list[str]:
    """Write each index's optimum under the published procedure as the papers do."""
    optima = [optimum(points, algorithm, index, paper=True) for index in indices]
    return [f"{found.value:.4g} ({found.k})" for found in optima]


def side_by_side(ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """Put each of their values after ours."""
    cells = []
    for pair in zip(ours, theirs, strict=True):
        cells.extend(pair)
    return cells


def print_sym_paper(tables: Tables) -> None:
    """Print our version of the Sym paper's table."""
    rows = []
    for (name, algorithm), theirs in SYM_PAPER.items():
        if name not in tables:
            continue
        table = tables[name]
        ours = published_optima(table.points, algorithm, ["sym", "ps", "i"])
        labels = sweep(table.points, algorithm, True)[table.k].labels
        ours.append(f"{minkowski(table.truth, labels):.3f}")
        rows.append((name, ALGORITHMS[algorithm].title, *side_by_side(ours, theirs)))
    header = ("Data", "Algorithm", "Sym", "theirs", "PS", "theirs", "I", "theirs", "Minkowski", "theirs")
    print_table("Sym paper, Table I", header, rows)


def print_fvq_paper(tables: Tables) -> None:
    """Print our version of the FVQ paper's table."""
    rows = []
    for name, theirs in FVQ_PAPER.items():
        if name not in tables:
            continue
        table = tables[name]
        ours = published_optima(table.points, "gak", ["fvq", "xb"])
        rows.append((name, table.k, *side_by_side(ours, theirs)))
    header = ("Data", "True K", "FVQ", "theirs", "Xie-Beni", "theirs")
    print_table("FVQ paper, Table I", header, rows)


def list_formants(centres: ArrayLike) -> str:
    """Write (F1, F2) centres by rising F2, as the fuzzy paper does."""
    ordered = sorted(np.asarray(centres).tolist(), key=lambda centre: centre[::-1])
    return " ".join(f"({f1:.0f}, {f2:.0f})" for f1, f2 in ordered)


def print_fuzzy_paper(vowels: Table) -> Check:
    """Print our version of the fuzzy paper's tables, and check psi against them."""
    formants = Points(vowels.points.X[:, :2])
    fuzzy = Fuzzy(paper=True, radius=VOWEL_RADIUS, spacing=VOWEL_SPACING)
    from_peaks = next(fuzzy.hierarchies(formants, k=2))
    seeded = replace(fuzzy, seeds=np.array(VOWEL_SEEDS))
    hierarchy = next(seeded.hierarchies(formants, k=2))

    field = hierarchy.field
    first_psi = field.psi(field.memberships(hierarchy.seeds, field.nodes))
    our_seeds = list_formants(from_peaks.positions(from_peaks.seeds))
    rows: list[Row] = [("seeds", f"{first_psi:.3f}", VOWEL_SEEDS_PSI, our_seeds, list_formants(VOWEL_SEEDS))]
    errors = []
    for k, (psi, centres) in VOWEL_LEVELS.items():
        level = hierarchy.levels[k]
        our_centres = list_formants(hierarchy.positions(level.centres))
        rows.append((k, f"{level.psi:.3f}", f"{psi:.3f}", our_centres, list_formants(centres)))
        errors.append(abs(level.psi - psi))
    header = ("k", "psi", "theirs", "Centres (F1, F2)", "theirs")
    print_table("Fuzzy paper, Tables 1 and 2", header, rows)
    return Check(
        title="Fuzzy: largest error in psi",
        measured=f"{max(errors):.3f}",
        target=f"at most {MOST_PSI_ERROR}",
        met=max(errors) <= MOST_PSI_ERROR,
    )


def check_successes(title: str, outcomes: Sequence[bool]) -> Check:
    """Check that enough of the seeds succeed."""
    successes = np.count_nonzero(outcomes)
    return Check(
        title=title,
        measured=successes,
        target=f"{FEWEST_SUCCESSES} of {len(outcomes)}",
        met=successes >= FEWEST_SUCCESSES,
    )


def check_sym_k(name: str, table: Table, algorithm: str) -> Check:
    """Check that Sym chooses the true K."""
    chosen = optimum(table.points, algorithm, "sym").k
    return Check(
        title=f"{ALGORITHMS[algorithm].title}: Sym's K on {name}",
        measured=chosen,
        target=table.k,
        met=chosen == table.k,
    )


def finds_every_cluster(table: Table, labels: np.ndarray) -> bool:
    """Tell whether every true mean is the nearest to some cluster's mean, and the other way round."""
    X = table.points.X
    distances = plain.distances(plain.means(X, table.truth), plain.means(X, labels))
    classes_found = set(distances.argmin(axis=0))
    clusters_used = set(distances.argmin(axis=1))
    return len(classes_found) == len(clusters_used) == table.k


def gak_checks(tables: Tables) -> list[Check]:
    """Check the default search of GAK-means on every table."""
    checks = []
    excesses = []
    for name, table in tables.items():
        X = table.points.X
        labellings = [labels_at_true_k(table, "gak", seed) for seed in SEEDS]
        rival_labels = KMeans(table.k, n_init=10, random_state=0).fit_predict(X)
        rival_cost = plain.arms(X, rival_labels).sum()
        for labels in labellings:
            excesses.append(plain.arms(X, labels).sum() / rival_cost - 1)
        if name in MANY_CLUSTER_TABLES:
            outcomes = [finds_every_cluster(table, labels) for labels in labellings]
            checks.append(check_successes(f"GAK-means: seeds that find every cluster of {name}", outcomes))
        if name in BLOB_TABLES:
            checks.append(check_sym_k(name, table, "gak"))
    cost_check = Check(
        title=f"GAK-means: worst M against KMeans with 10 starts, true K, {len(tables)} tables",
        measured=f"{max(excesses):+.3%}",
        target=f"at most {MOST_EXCESS_COST:+.1%}",
        met=max(excesses) <= MOST_EXCESS_COST,
    )
    return [*checks, cost_check]


def ring_sets(even: bool) -> list[Table]:
    """Make a ring, blob and line set for each seed."""
    sets = []
    for seed in SEEDS:
        X, truth = plain.ring_blob_line(seed, even)
        sets.append(Table(Points(X), truth))
    return sets


def check_separation(sets: list[Table], spacing: str) -> Check:
    """Check that GAPS separates the ring, the blob and the line."""
    outcomes = []
    for table in sets:
        labels = labels_at_true_k(table, "gaps", seed=0)
        outcomes.append(adjusted_rand_score(table.truth, labels) >= LEAST_ARI)
    return check_successes(f"GAPS: {spacing} spaced ring, blob and line sets with ARI >= {LEAST_ARI}", outcomes)


def check_three_shapes(sets: list[Table], most_k: int) -> Check:
    """Check that Sym finds three clusters in the ring, the blob and the line."""
    chosen = [optimum(table.points, "gaps", "sym", most_k=most_k).k for table in sets]
    outcomes = [k == 3 for k in chosen]
    return check_successes(f"GAPS: evenly spaced sets where Sym picks 3 from K = 2..{most_k}", outcomes)


def print_checks(title: str, checks: list[Check]) -> None:
    """Print checks as a table."""
    verdicts = {True: "yes", False: "no"}
    rows = [(check.title, check.measured, check.target, verdicts[check.met]) for check in checks]
    print_table(title, ("Check", "Measured", "Target", "Met"), rows)


def read_tables(folder: Path) -> Tables:
    """Read the tables that are in the repository or in the folder, which wins."""
    tables = {}
    for name in [*FVQ_PAPER, *MANY_CLUSTER_TABLES, "telugu_vowel"]:
        for place in (plain.TABLES, folder):
            if (place / f"{name}.csv").exists():
                X, truth = plain.table(name, place)
                tables[name] = Table(Points(X), truth)
    return tables


def main() -> int:
    """Print every table, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=plain.TABLES)
    folder = parser.parse_args().folder
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder")
    tables = read_tables(folder)

    print_sym_paper(tables)
    print_fvq_paper(tables)
    required = []
    if "telugu_vowel" in tables:
        required.append(print_fuzzy_paper(tables["telugu_vowel"]))
    even_sets = ring_sets(even=True)
    required += gak_checks(tables)
    required.append(check_separation(even_sets, "evenly"))
    required.append(check_sym_k("wisconsin_cancer", tables["wisconsin_cancer"], "gaps"))
    print_checks("Checks", required)

    out_of_reach = [check_separation(ring_sets(even=False), "randomly")]
    out_of_reach += [check_three_shapes(even_sets, most_k) for most_k in (6, 8, 18)]
    out_of_reach.append(check_sym_k("iris_fisher", tables["iris_fisher"], "gaps"))
    print_checks("Checks that the formulas cannot pass", out_of_reach)

    if all(check.met for check in required):
        return 0
    return 1


if __name__ == "__main__":
    raise SystemExit(main())
