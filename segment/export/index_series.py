"""The curves that show why a model has its K, for the figure and for the report."""

from typing import NamedTuple

import numpy as np

from segment.base.methods import INDICES
from segment.model.evidence import Curve, Evidence

CHOSEN_COLOR = "#c8402f"
OTHER_COLOR = "#2f62a8"
WINS_TITLE = "Resamples won, %"


class Series(NamedTuple):
    """One index against K."""

    title: str
    curve: Curve
    maximise: bool

    @property
    def heading(self) -> str:
        better = "higher" if self.maximise else "lower"
        return f"{self.title} ({better} is better)"

    @property
    def scores(self) -> np.ndarray:
        """The score at each K, with NaN where it is undefined."""
        return np.array(list(self.curve.values()), float)


def deciding_series(evidence: Evidence) -> Series:
    index = INDICES[evidence.index]
    title = index.title
    if _is_adjusted(evidence):
        title += ", adjusted"
    return Series(f"{title}: decides", evidence.scores[evidence.index], index.maximise)


def other_series(evidence: Evidence) -> list[Series]:
    """The deciding index as published, if it was adjusted, and then each index that did not decide."""
    others = []
    if _is_adjusted(evidence):
        index = INDICES[evidence.index]
        others.append(Series(f"{index.title}, plain", evidence.plain, index.maximise))
    for name, curve in evidence.scores.items():
        if name != evidence.index:
            index = INDICES[name]
            others.append(Series(index.title, curve, index.maximise))
    return others


def color_of(k: int, chosen: int) -> str:
    if k == chosen:
        return CHOSEN_COLOR
    return OTHER_COLOR


def _is_adjusted(evidence: Evidence) -> bool:
    """Whether the curve that decides differs from the index as published."""
    return evidence.plain != evidence.scores[evidence.index]
