"""Phrases that the terminal, the figures and the report share. Every run loads them, so they import nothing heavy."""

from collections.abc import Sequence
from typing import Protocol

from segment.base.bands import listing
from segment.base.methods import ALGORITHMS, INDICES
from segment.label.summary import ClassSummary
from segment.model.evidence import Evidence
from segment.model.lesson import FEWEST_ANSWERS, Lesson
from segment.model.model import Model
from segment.model.split import Split

_RUNNERS_UP = 3
_SHOWN_CASES = 5
_LEAST_K = 2
_TIED_WINS = 0.2  # A runner-up that wins this often is as good a choice.
_NO_CLEAR_CLASSES = "The scene has no clear classes: the map cuts a continuum, and another K would do as well."


class Extent(Protocol):
    """Some ground, such as a class."""

    @property
    def pixels(self) -> int: ...

    @property
    def area_ha(self) -> float | None: ...


def change(kinds: Sequence[ClassSummary]) -> str:
    """How much changed, of the kinds of change that follow unchanged ground."""
    changed = sum(kind.pixels for kind in kinds[1:])
    if not changed:
        return f"No change was found in {total_area(kinds)}"
    return f"{total_area(kinds[1:])} changed, {changed / (changed + kinds[0].pixels):.2%} of {total_area(kinds)}"


def area(entry: Extent) -> str:
    """A class's area in hectares, or in pixels where the scene has no ground units."""
    return total_area([entry])


def total_area(classes: Sequence[Extent]) -> str:
    """The area of some classes together, as `area` gives it."""
    if classes[0].area_ha is None:
        return f"{sum(entry.pixels for entry in classes):,} px"
    hectares = sum(entry.area_ha or 0 for entry in classes)
    if hectares >= 100:
        return f"{hectares:,.0f} ha"
    if hectares >= 1:
        return f"{hectares:.1f} ha"
    return f"{hectares:.4f} ha"


def share(entry: Extent, classes: Sequence[Extent]) -> str:
    """A class's percentage of the labelled pixels."""
    total = sum(other.pixels for other in classes)
    return f"{entry.pixels / max(total, 1):.1%}"


def runners_up(model: Model) -> list[int]:
    """The best few values of K that the model can take, other than the one in use."""
    others = [k for k in model.evidence.ranking if k != model.chosen and k in model.candidates]
    return others[:_RUNNERS_UP]


def choice(model: Model) -> list[str]:
    """Sentences on how the classes came about, and on how far to trust them. They name options as keywords."""
    sentences = _lesson_sentences(model, model.lesson) if model.lesson else _fit_sentences(model)
    for split in model.candidate.splits:
        sentences += _split_sentences(split)
    cluster_count = len(model.candidate.legend)
    if model.k != cluster_count:
        sentences.append(f"Its {cluster_count} clusters are merged into {model.k} classes.")
    return sentences


def cautions(model: Model, is_own_fit: bool) -> list[str]:
    """What a reader must know before trusting the classes. Doubts about K concern only the scene that was fitted."""
    if model.lesson:
        return _lesson_cautions(model, model.lesson)
    if not is_own_fit:
        return []
    if not model.evidence.clear:
        return [_NO_CLEAR_CLASSES]
    if rivals := _tied(model.evidence):
        return [f"The number of classes is a near tie: {rivals} would do about as well as {model.chosen}."]
    return []


def thin_evidence(lesson: Lesson) -> str:
    return f"Thin evidence, with under {FEWEST_ANSWERS} answers each: {listing(lesson.thin)}."


def _fit_sentences(model: Model) -> list[str]:
    if len(model.candidates) == 1:
        sentences = [f"K = {model.chosen}, the only K searched."]
    elif model.partition:  # The splits that follow are what is in question now.
        sentences = [f"The fit had K = {model.chosen}."]
    else:
        sentences = _search_sentences(model.evidence, model.chosen)

    algorithms = {candidate.algorithm for candidate in model.candidates.values()}
    if len(algorithms) > 1:
        winner = ALGORITHMS[model.candidate.algorithm]
        sentences.append(f"At this K the best partition is that of {winner.title}.")
    if not model.evidence.clear:
        sentences.append(_NO_CLEAR_CLASSES)
    return sentences


def _split_sentences(split: Split) -> list[str]:
    values = listing([str(part + 1) for part in split.parts])
    sentences = [f"Class {split.divided + 1} was split into {values}."]
    if len(split.evidence.wins) > 1:
        sentences += _search_sentences(split.evidence, split.rule.k)
    if not split.evidence.clear:
        sentences.append("No gap sets these parts apart: they cut a continuum.")
    return sentences


def _lesson_sentences(model: Model, lesson: Lesson) -> list[str]:
    sentences = [f"Taught {len(lesson.classes)} classes from {lesson.answers:,} answers."]
    if lesson.accuracy is None:
        sentences.append("No class has two answers, so none can be cross-validated.")
    else:
        sentences.append(
            f"Cross-validated by {lesson.held_out}, {lesson.accuracy:.0%} is right, "
            f"or about {lesson.scene_accuracy:.0%} by area. "
            "For the accuracy of the map itself, use `segment.check_points`."
        )
    return [*sentences, *_lesson_cautions(model, lesson)]


def _lesson_cautions(model: Model, lesson: Lesson) -> list[str]:
    sentences = []
    if lesson.thin:
        sentences.append(thin_evidence(lesson))
    if lesson.contradictions:
        cases = [f"{case.answer} ({case.given}, but like {case.expected})" for case in lesson.contradictions]
        sentences.append(f"These answers contradict the rest, so look again: {listing(cases, _SHOWN_CASES)}.")
    if unnamed := [entry.name for entry in model.classes if entry.naming == "numbered"]:
        sentences.append(f"Cover unlike every answer has no name: {listing(unnamed)}. `segment.ask` will ask about it.")
    return sentences


def _search_sentences(evidence: Evidence, chosen: int) -> list[str]:
    """What the search over several values of K found."""
    index = INDICES[evidence.index]
    best, *others = evidence.ranking
    least = min(evidence.wins)
    most = max(evidence.wins)

    wins = evidence.wins[best]
    verdict = f"{index.title} chose K = {best} from {least}-{most}, and it wins {wins:.0%} of resamples."
    if best != chosen:
        verdict = f"K = {chosen}, as asked. {verdict}"
    sentences = [verdict]

    if others:
        standings = [_standing(evidence, k, best) for k in others[:_RUNNERS_UP]]
        sentences.append(f"Runners-up: {', '.join(standings)}.")
    if rivals := _tied(evidence):
        sentences.append(f"This is a near tie: another `seed` may choose K = {rivals}, so compare their maps.")
    if best in (least, most):
        if best > _LEAST_K:
            advice = "so a wider `k` may score better"
        else:
            advice = f"and `k='{_LEAST_K + 1}-{most}'` gives a finer map"
        sentences.append(f"The best K lies at the end of the range, {advice}.")
    return sentences


def _tied(evidence: Evidence) -> str:
    """The runners-up that are as good a choice, if there are any."""
    return " or ".join(str(k) for k in evidence.ranking[1:] if evidence.wins[k] >= _TIED_WINS)


def _standing(evidence: Evidence, k: int, best: int) -> str:
    """How far a runner-up is behind the best K, and how often it wins."""
    curve = evidence.scores[evidence.index]
    low, high = sorted([curve[k] or 0.0, curve[best] or 0.0])
    behind = 0.0
    if high:
        behind = 1 - low / high
    return f"K = {k} ({behind:.0%} behind, wins {evidence.wins[k]:.0%})"
