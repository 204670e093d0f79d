"""What the page shows, as plain values. It works nothing out for itself."""

from typing import Any

from segment.base.composite import composite_bands, named_composites
from segment.base.spelling import with_flags
from segment.editor.drafts import Draft, pixel_at
from segment.editor.session import Session
from segment.export import wording
from segment.export.frames import frame
from segment.model.legend import class_key

_NO_COLOR = "#ffffff"  # of an answer that is not yet a class


def scene_facts(session: Session) -> dict[str, Any]:
    """All that stays the same during a session."""
    model = session.history.draft.model
    bands = model.band_set.bands
    whole = session.views.whole
    return {
        "frame": frame(session.info.grid, session.info.grid.window),
        "whole": {**whole.window._asdict(), "step": whole.step},
        "bands": model.band_names,
        "composites": named_composites(bands) or {"Default": composite_bands(bands, model.stretch)},
    }


def current_state(session: Session) -> dict[str, Any]:
    """The current draft, and any work that is under way."""
    revision, draft = session.history.current()
    model = draft.model
    ready = session.views.share_ready(model.recipe)
    activity = session.activity
    return {
        "revision": revision,
        "ready": ready,
        "pictureReady": session.views.share_pictured,
        "activity": activity._asdict() if activity else None,
        "failure": session.failure and with_flags(session.failure),
        "undo": session.history.title(ahead=0),
        "redo": session.history.title(ahead=1),
        "classes": _classes(session, draft),
        "k": model.chosen,
        "ks": list(model.candidates),
        "answers": _answers(session, draft),
        "choices": _choices(draft),
        "accuracies": draft.accuracies,
        "advice": _advice(draft),
    }


def _classes(session: Session, draft: Draft) -> list[dict[str, Any]]:
    classes = session.views.classes(draft.model)
    return [
        {
            "value": entry.value,
            "name": entry.name,
            "title": entry.title,
            "suggested": entry.suggested,
            "color": entry.color,
            "area": wording.area(entry),
            "share": wording.share(entry, classes),
        }
        for entry in classes
    ]


def _answers(session: Session, draft: Draft) -> list[dict[str, Any]]:
    """The named answers, each with the class that the others expect if they contradict it."""
    lesson = draft.model.lesson
    contradictions = lesson.contradictions if lesson else ()
    expected = {pixel_at(session.info.grid, case.x, case.y): case.expected for case in contradictions}
    return [answer._asdict() | {"expected": expected.get(answer[:2])} for answer in draft.answers if answer.name]


def _choices(draft: Draft) -> list[dict[str, Any]]:
    """The classes to offer as answers. A new one comes last, so that each keeps its key."""
    given = [entry for entry in draft.model.classes if entry.naming == "given"]
    colors = {class_key(entry.name): entry.color for entry in given}
    names = {class_key(name): name for name in draft.names}
    if not draft.model.lesson or not names:
        names = {class_key(entry.name): entry.name for entry in given} | names
    counts = [class_key(answer.name) for answer in draft.answers]
    return [
        {"name": name, "color": colors.get(key, _NO_COLOR), "answers": counts.count(key)} for key, name in names.items()
    ]


def _advice(draft: Draft) -> str:
    lesson = draft.model.lesson
    if lesson and not draft.answers:
        return "This model does not hold the answers that taught it. New answers start again from none."
    if not lesson or len(draft.names) < 2:
        return "The map is taught as soon as two classes have an answer."
    if lesson.thin:
        return wording.thin_evidence(lesson)
    return ""
