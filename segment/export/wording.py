"""Phrases that the terminal, the figures and the report share. Every run loads them, so they import nothing heavy."""

from collections.abc import Sequence

from segment.base.methods import ALGORITHMS, INDICES
from segment.label.summary import ClassSummary
from segment.model.model import Model

_RUNNERS_UP = 3
_LEAST_K = 2
_TIED_WINS = 0.2  # A runner-up that wins this often is as good a choice.


def area(entry: ClassSummary) -> str:
    """A class's area in hectares, or in pixels where the scene has no ground units."""
    hectares = entry.area_ha
    if hectares is None:
        return f"{entry.pixels:,} px"
    if hectares >= 100:
        return f"{hectares:,.0f} ha"
    if hectares >= 1:
        return f"{hectares:.1f} ha"
    return f"{hectares:.4f} ha"


def share(entry: ClassSummary, classes: Sequence[ClassSummary]) -> str:
    """A class's percentage of the labelled pixels."""
    total = sum(other.pixels for other in classes)
    return f"{entry.pixels / total:.1%}"


def runners_up(model: Model) -> list[int]:
    """The best few values of K, other than the one in use."""
    others = [k for k in model.evidence.ranking if k != model.chosen]
    return others[:_RUNNERS_UP]


def choice(model: Model) -> list[str]:
    """Sentences on how K was chosen, and on how far to trust it. They name options as keywords."""
    if len(model.candidates) == 1:
        sentences = [f"K = {model.chosen}, the only K searched."]
    else:
        sentences = _search_sentences(model)

    algorithms = {candidate.algorithm for candidate in model.candidates.values()}
    if len(algorithms) > 1:
        winner = ALGORITHMS[model.candidate.algorithm]
        sentences.append(f"At this K the best partition is that of {winner.title}.")
    if model.k != model.chosen:
        sentences.append(f"Its {model.chosen} clusters are merged into {model.k} classes.")
    if not model.evidence.clear:
        sentences.append("The scene has no clear classes: the map cuts a continuum, and another K would do as well.")
    return sentences


def _search_sentences(model: Model) -> list[str]:
    """What the search over several values of K found."""
    evidence = model.evidence
    index = INDICES[evidence.index]
    best, *others = evidence.ranking
    least = min(model.candidates)
    most = max(model.candidates)

    wins = evidence.wins[best]
    verdict = f"{index.title} chose K = {best} from {least}-{most}, and it wins {wins:.0%} of resamples."
    if best != model.chosen:
        verdict = f"K = {model.chosen}, as asked. {verdict}"
    sentences = [verdict]

    if others:
        standings = [_standing(model, k, best) for k in others[:_RUNNERS_UP]]
        sentences.append(f"Runners-up: {', '.join(standings)}.")
    tied = [k for k in others if evidence.wins[k] >= _TIED_WINS]
    if tied:
        rivals = " or ".join(str(k) for k in tied)
        sentences.append(f"This is a near tie: another `seed` may choose K = {rivals}, so compare their maps.")
    if best in (least, most):
        if best > _LEAST_K:
            advice = "so a wider `k` may score better"
        else:
            advice = f"and `k='{_LEAST_K + 1}-{most}'` gives a finer map"
        sentences.append(f"The best K lies at the end of the range, {advice}.")
    return sentences


def _standing(model: Model, k: int, best: int) -> str:
    """How far a runner-up is behind the best K, and how often it wins."""
    evidence = model.evidence
    curve = evidence.scores[evidence.index]
    low, high = sorted([curve[k] or 0.0, curve[best] or 0.0])
    behind = 0.0
    if high:
        behind = 1 - low / high
    return f"K = {k} ({behind:.0%} behind, wins {evidence.wins[k]:.0%})"
