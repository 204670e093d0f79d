"""Phrases that the terminal, the figures and the report share."""

from collections.abc import Sequence

from segment.base.methods import ALGORITHMS, INDICES
from segment.label.summary import ClassSummary
from segment.model.model import Evidence, Model


def area(entry: ClassSummary) -> str:
    if entry.area_ha is None:
        return f"{entry.pixels:,} px"
    return f"{entry.area_ha:,.{0 if entry.area_ha >= 100 else 1 if entry.area_ha >= 1 else 4}f} ha"


def share(entry: ClassSummary, classes: Sequence[ClassSummary]) -> str:
    return f"{entry.pixels / sum(other.pixels for other in classes):.1%}"


def runners_up(model: Model) -> list[int]:
    return [k for k in model.evidence.ranking if k != model.chosen][:3]


def _behind(evidence: Evidence, k: int) -> float:
    low, high = sorted(evidence.scores[evidence.index][own] or 0.0 for own in (k, evidence.ranking[0]))
    return 1 - low / high if high else 0.0


def choice(model: Model) -> list[str]:
    """Sentences on how K was chosen, and on how far to trust it."""
    evidence, searched = model.evidence, sorted(model.candidates)
    title, best = INDICES[evidence.index].title, evidence.ranking[0]
    if len(searched) == 1:
        lines = [f"K = {model.chosen}, the only K searched."]
    else:
        verdict = f"{title} chose K = {best} from {searched[0]}-{searched[-1]}"
        verdict += f", and it wins {evidence.wins[best]:.0%} of resamples."
        lines = [verdict if best == model.chosen else f"K = {model.chosen}, as asked. {verdict}"]
        if others := [
            f"K = {k} ({_behind(evidence, k):.0%} behind, wins {evidence.wins[k]:.0%})" for k in evidence.ranking[1:4]
        ]:
            lines.append(f"Runners-up: {', '.join(others)}.")
        if best in (searched[0], searched[-1]):
            beyond = "so a wider -k may score better" if best > 2 else f"and -k 3-{searched[-1]} gives a finer map"
            lines.append(f"The best K lies at the end of the range, {beyond}.")
    if len({candidate.algorithm for candidate in model.candidates.values()}) > 1:
        lines.append(f"At this K the best partition is that of {ALGORITHMS[model.candidate.algorithm].title}.")
    if model.k != model.chosen:
        lines.append(f"Its {model.chosen} clusters are merged into {model.k} classes.")
    if not evidence.clear:
        lines.append("The scene has no clear classes: the map cuts a continuum, and another K would do as well.")
    return lines
