"""Every validity index and clustering algorithm, one row each, and the steps of the default method.

A row names its function instead of holding it, so that `--help` can list the rows without loading numba.
"""

from typing import Literal, NamedTuple

IndexName = Literal["sym", "ps", "i", "fvq", "xb", "hcvi"]
AlgorithmName = Literal["gak", "gaps", "fuzzy", "average", "auto"]
StepName = Literal[
    "log",
    "root",
    "whiten",
    "smooth",
    "context",
    "shade",
    "texture",
    "equalise",
    "compress",
    "balance",
    "purity",
    "blocks",
    "parsimony",
    "rare",
]


class Index(NamedTuple):
    title: str
    function: str  # (points, labels, counts) -> a value for each row of counts
    maximise: bool
    points: int = 24_000  # how many of a scene's sample it scores


class Algorithm(NamedTuple):
    title: str
    function: str  # (points, k, generator, paper) -> a Rule, or None
    sample: int  # how many pixels it clusters by default
    max_points: int  # More would not fit in memory, or not finish.
    weighted: bool = False  # whether it heeds the points' weights; if not, it gets a resample drawn by them


INDICES = {
    "sym": Index("Sym", "segment.indices.centroid:sym", maximise=True, points=6000),
    "ps": Index("PS", "segment.indices.centroid:ps", maximise=False, points=6000),
    "i": Index("I", "segment.indices.centroid:i_index", maximise=True),
    "fvq": Index("FVQ", "segment.indices.centroid:fvq", maximise=False),
    "xb": Index("Xie-Beni", "segment.indices.centroid:xie_beni", maximise=False),
    "hcvi": Index("HCVI", "segment.indices.balls:hcvi", maximise=False, points=3000),
}

ALGORITHMS = {
    "gak": Algorithm("GAK-means", "segment.cluster.gak:gak_means", sample=24_000, max_points=10_000_000, weighted=True),
    "gaps": Algorithm("GAPS", "segment.cluster.gaps:gaps", sample=2_000, max_points=200_000),
    "fuzzy": Algorithm(
        "fuzzy dynamic clustering", "segment.cluster.fuzzy:fuzzy_dynamic", sample=10_000, max_points=10_000_000
    ),
    "average": Algorithm("average linkage", "segment.cluster.linkage:average_linkage", sample=3_000, max_points=10_000),
}
