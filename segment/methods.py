"""Every validity index and clustering algorithm, one row each.

A row names its function instead of holding it, so that `--help` can list the rows without loading numba.
"""

from typing import NamedTuple


class Index(NamedTuple):
    title: str
    maximise: bool
    function: str  # (points, labels, weights) -> a value for each row of weights
    points: int = 24_000  # how many of a scene's sample it scores


class Algorithm(NamedTuple):
    title: str
    function: str  # (points, k, generator, paper) -> a Rule, or None
    sample: int  # how many pixels it clusters by default
    max_points: int  # More would not fit in memory, or not finish.
    weighted: bool = False  # whether it heeds the points' weights; if not, it gets a resample drawn by them


INDICES = {
    "sym": Index("Sym", True, "segment.indices.centroid:sym", 6000),
    "ps": Index("PS", False, "segment.indices.centroid:ps", 6000),
    "i": Index("I", True, "segment.indices.centroid:i_index"),
    "fvq": Index("FVQ", False, "segment.indices.centroid:fvq"),
    "xb": Index("Xie-Beni", False, "segment.indices.centroid:xie_beni"),
    "hcvi": Index("HCVI", False, "segment.indices.balls:hcvi", 3000),
}

ALGORITHMS = {
    "gak": Algorithm("GAK-means", "segment.cluster.gak:gak_means", 24_000, 10_000_000, weighted=True),
    "gaps": Algorithm("GAPS", "segment.cluster.gaps:gaps", 2_000, 200_000),
    "fuzzy": Algorithm("fuzzy dynamic clustering", "segment.cluster.fuzzy:fuzzy_dynamic", 10_000, 10_000_000),
    "average": Algorithm("average linkage", "segment.cluster.linkage:average_linkage", 3_000, 10_000),
}
