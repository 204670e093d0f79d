"""An assessment in words, and as a table, for a report."""

import math
from collections.abc import Iterator, Sequence

from segment.compare.assessment import Assessment, ClassEstimate
from segment.compare.crosstab import NO_CLASS
from segment.compare.designs import Weighting
from segment.compare.matching import BY_OVERLAP

_PERCENT = 100
_AREA_DIGITS = 4  # of the whole map's area, at least
_MOST_CLASSES_IN_WORDS = 8
_DESIGNS = {
    "stratified": "a stratified random sample of {count:,} points, with the classes of {map} as strata",
    "census": "a reference that covers it, in {count:,} pixels",
    "unknown": "{count:,} points. The figures assume that they were drawn at random within the map's classes",
    "questions": "{count:,} points that were picked for teaching it. They are no probability sample, so the figures "
    "may be far off",
    "patches": "{count:,} reference pixels",
}


def statement(result: Assessment, weighting: Weighting, unsampled_share: float, blank: int) -> str:
    """A paragraph on how a map was assessed and how good it is, with whatever weakens those figures."""
    count = result.observations
    if result.design == "stratified":
        count = round(sum(points for kind, points in weighting.counts.items() if kind.value != NO_CLASS))
    strata_from = "an earlier map" if weighting.from_other_map else "the map"
    reference = _DESIGNS[result.design].format(count=count, map=strata_from)
    sentences = [f"The map was assessed on {reference}."]
    if blank:
        sentences.append(f"Places that were given no class ({blank:,}) are left out.")
    return " ".join([*sentences, *_figures(result), *_caveats(result, unsampled_share)])


def estimate_rows(areas: Sequence[ClassEstimate]) -> list[list[str]]:
    """A table, headings first, of each class's mapped and adjusted area and its weighted accuracies."""
    unit = _area_unit(areas)
    rows = [["Class", f"Mapped ({unit})", f"Adjusted ({unit})", "User's accuracy (%)", "Producer's accuracy (%)"]]
    for entry in areas:
        mapped, adjusted = _area_texts(entry, areas)
        users = _percent(entry["users_accuracy"], entry["users_margin"])
        producers = _percent(entry["producers_accuracy"], entry["producers_margin"])
        rows.append([entry["class"], mapped, adjusted, users, producers])
    return rows


def _figures(result: Assessment) -> Iterator[str]:
    if result.weighted_accuracy is None:
        yield f"It agrees with {result.overall_accuracy:.1%} of them."
        yield "They are no probability sample, so that figure does not extend to the rest of the map."
        return

    accuracy = _percent(result.weighted_accuracy, result.weighted_margin)
    yield f"Weighted by area, its overall accuracy is {accuracy}%."
    yield from _range("User's", {entry["class"]: entry["users_accuracy"] for entry in result.areas})
    yield from _range("Producer's", {entry["class"]: entry["producers_accuracy"] for entry in result.areas})
    if len(result.areas) <= _MOST_CLASSES_IN_WORDS:
        unit = _area_unit(result.areas).replace("ha", " ha")
        areas = [f"{entry['class']}, {_area_texts(entry, result.areas)[1]}{unit}" for entry in result.areas]
        yield f"Adjusted for the map's errors, the classes cover: {'; '.join(areas)}."
    if result.design != "census":
        yield "The intervals are at 95% confidence, after Olofsson and others (2014)."


def _range(whose: str, accuracies: dict[str, float | None]) -> Iterator[str]:
    known = sorted((accuracy, name) for name, accuracy in accuracies.items() if accuracy is not None)
    lowest, worst = known[0]
    highest, best = known[-1]
    if lowest < highest:
        yield f"{whose} accuracies range from {lowest:.1%} ({worst}) to {highest:.1%} ({best})."


def _caveats(result: Assessment, unsampled_share: float) -> Iterator[str]:
    if unsampled_share:
        yield unsampled_sentence(unsampled_share)
    if BY_OVERLAP in result.matched_by.values():
        yield "Classes were matched to the reference by their overlap with it, which flatters the accuracy."
    if result.taught:
        yield taught_sentence(result.taught)


def taught_sentence(count: int) -> str:
    """Say that a map was taught with places of its reference."""
    return f"The reference holds {count:,} of the places that taught the map, which flatters the accuracy."


def unsampled_sentence(share: float) -> str:
    """Say what became of the share of a map for which no observation stands."""
    return (
        f"The reference says nothing of {_PERCENT * share:.3g}% of the map. That is left out of the accuracies and "
        "the adjusted areas, and added to each area's margin."
    )


def _area_unit(areas: Sequence[ClassEstimate]) -> str:
    if areas[0]["mapped_ha"] is None:
        return "%"
    return "ha"


def _area_texts(entry: ClassEstimate, areas: Sequence[ClassEstimate]) -> tuple[str, str]:
    """A class's mapped and adjusted area, with as many decimals as the size of the map calls for."""
    if entry["mapped_ha"] is None:
        return _percent(entry["mapped_share"]), _percent(entry["share"], entry["share_margin"])
    total = sum(other["mapped_ha"] or 0 for other in areas)
    decimals = max(_AREA_DIGITS - math.ceil(math.log10(total)), 0)
    return _interval(entry["mapped_ha"], None, decimals), _interval(entry["area_ha"], entry["margin_ha"], decimals)


def _percent(share: float | None, margin: float | None = None) -> str:
    if share is None:
        return "-"
    return _interval(_PERCENT * share, _PERCENT * (margin or 0), decimals=1)


def _interval(value: float | None, margin: float | None, decimals: int) -> str:
    """A value with its margin. One of 0 is not shown, since a sample without an error does not prove there is none."""
    if value is None:
        return "-"
    if not margin or not round(margin, decimals):
        return f"{value:,.{decimals}f}"
    return f"{value:,.{decimals}f} ± {margin:,.{decimals}f}"
