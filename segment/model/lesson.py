"""The record of how a model was taught."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from segment.model.checks import Finite, require, require_shape

FEWEST_ANSWERS = 3  # A class with fewer has thin evidence.

HeldOut = Literal["point", "polygon", "block"]


@dataclass(frozen=True, kw_only=True)
class TaughtClass:
    """The evidence for one of the user's classes.

    Attributes
    ----------
    name : str
        Its name when it was taught.
    answers, pixels : int
        How many points, polygons or blocks of a raster named it, and how many pixels those hold.
    accuracy : float or None
        The share of them that the other answers predict. None if it has only one answer.
    """

    name: str
    answers: int
    pixels: int
    accuracy: Finite | None


@dataclass(frozen=True, kw_only=True)
class Contradiction:
    """An answer that the others firmly give another class.

    Attributes
    ----------
    answer : str
        How its file knows it, such as "id 17".
    given, expected : str
        The class that it was given, and the one that the others point to.
    x, y : float
        A place in it, in the scene's coordinates.
    """

    answer: str
    given: str
    expected: str
    x: Finite
    y: Finite


@dataclass(frozen=True, eq=False, kw_only=True)
class Lesson:
    """What a model was taught from, and how well those answers agree.

    Attributes
    ----------
    classes : tuple of TaughtClass
        The evidence for each class that was named.
    accuracy : float or None
        The share of the answered pixels that are predicted rightly while their answer is held out, in the classes
        with two answers or more. None if there is no such class.
    scene_accuracy : float
        A guess at the accuracy of the map: the share of the scene that is most like an answer which the others predict.
    held_out : {"point", "polygon", "block"}
        What was held out as one.
    contradictions : tuple of Contradiction
        The firmest of them first.
    places : ndarray of shape (pixels, 2)
        The x and y of answered pixels, by which `assess` knows them again.
    place_classes : tuple of int
        The class of each of those, as its place in `classes`.
    """

    classes: tuple[TaughtClass, ...]
    accuracy: Finite | None
    scene_accuracy: Finite
    held_out: HeldOut
    contradictions: tuple[Contradiction, ...]
    places: np.ndarray
    place_classes: tuple[int, ...]

    def __post_init__(self) -> None:
        require_shape(self.places, "places", len(self.place_classes), 2)
        require(set(self.place_classes) <= set(range(len(self.classes))), "a place has no class")

    @property
    def answers(self) -> int:
        """How many answers taught it."""
        return sum(entry.answers for entry in self.classes)

    @property
    def thin(self) -> list[str]:
        """The names of the classes with too few answers to rely on."""
        return [entry.name for entry in self.classes if entry.answers < FEWEST_ANSWERS]

    def to_dict(self) -> dict[str, Any]:
        """The object that the command's `--json` prints as `lesson`."""
        return {
            "answers": self.answers,
            "accuracy": self.accuracy,
            "scene_accuracy": self.scene_accuracy,
            "held_out": self.held_out,
            "classes": msgspec.to_builtins(list(self.classes)),
            "thin": self.thin,
            "contradictions": msgspec.to_builtins(list(self.contradictions)),
        }
