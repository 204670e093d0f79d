"""The accuracy and the area of each class, weighted by the ground that each observation stands for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from segment.base.bands import listing
from segment.compare.assessment import ClassEstimate
from segment.compare.designs import Weighting
from segment.compare.estimates import OFF_THE_MAP, Estimate, Tally
from segment.compare.maps import MapAreas
from segment.model.legend import class_key

_TELLING_PART = 0.1  # of a class's area


class WeightedFigures(NamedTuple):
    """The overall accuracy, the figures of each class, and notes on how far to trust them."""

    accuracy: Estimate
    areas: list[ClassEstimate]
    notes: list[str]


def weighted_figures(
    weighting: Weighting, classes: Sequence[str], counts_as: Mapping[int, str], areas: MapAreas
) -> WeightedFigures:
    """Estimate the figures of these classes, where each value of the map `counts_as` one of them.

    Ground for which no observation stands could be of any class. It is in no adjusted area, and in every margin.
    """
    numbers = {class_key(name): number for number, name in enumerate(classes)}
    mapped_sizes = np.zeros(len(classes))
    for value, name in counts_as.items():
        if class_key(name) in numbers:
            mapped_sizes[numbers[class_key(name)]] += areas.sizes.get(value, 0)

    tally = _tally(weighting, numbers, counts_as)
    unsampled = weighting.unsampled / areas.total
    entries: list[ClassEstimate] = []
    for number, name in enumerate(classes):
        share = tally.share(number).scaled(1 - unsampled, doubt=unsampled)
        hectares = share.scaled(areas.total) if areas.in_hectares else Estimate()
        users = tally.users_accuracy(number)
        producers = tally.producers_accuracy(number)
        mapped = float(mapped_sizes[number])
        entries.append(
            {
                "class": name,
                "mapped_ha": mapped if areas.in_hectares else None,
                "area_ha": hectares.value,
                "margin_ha": hectares.margin,
                "mapped_share": mapped / areas.total,
                "share": share.value,
                "share_margin": share.margin,
                "users_accuracy": users.value,
                "users_margin": users.margin,
                "producers_accuracy": producers.value,
                "producers_margin": producers.margin,
            }
        )
    return WeightedFigures(tally.overall_accuracy(), entries, _notes_on_rare_classes(tally, entries))


def _notes_on_rare_classes(tally: Tally, entries: Sequence[ClassEstimate]) -> list[str]:
    """Name the classes that could hide in a larger one. A stratum where none was found adds nothing to a margin."""
    hidden = []
    for number, entry in enumerate(entries):
        if entry["share"] is None or entry["share_margin"] is None or tally.is_census:
            continue
        if tally.share_of_one_miss(number) > max(entry["share_margin"], _TELLING_PART * entry["share"]):
            hidden.append(entry["class"])
    if not hidden:
        return []
    return [
        f"There may be more of {listing(hidden)} than the intervals allow: a single such point, if found in a large "
        "class, would add more than the margin. More points make that less likely."
    ]


def _tally(weighting: Weighting, numbers: Mapping[str, int], counts_as: Mapping[int, str]) -> Tally:
    def number_of(name: str) -> int:
        return numbers.get(class_key(name), OFF_THE_MAP)

    kinds = sorted(weighting.counts)
    sampled, strata = np.unique(np.array([kind.stratum for kind in kinds], int), return_inverse=True)
    return Tally(
        strata=strata,
        mapped=np.array([number_of(counts_as.get(kind.value, "")) for kind in kinds], int),
        truth=np.array([number_of(kind.name) for kind in kinds], int),
        counts=np.array([weighting.counts[kind] for kind in kinds], float),
        sizes=np.array([weighting.sizes[stratum] for stratum in sampled.tolist()]),
        is_census=weighting.design == "census",
    )
