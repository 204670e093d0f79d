"""Land-cover maps from multiband scenes, with no training data.

`run` maps one scene, `run_batch` many tiles, and `apply` labels with a saved `Model`. `ask`, `teach` and `split` turn
a model into one with your own classes, and `edit` does so in a browser. `assess` measures accuracy on a reference,
such as the points from `check_points`. `change` compares two dates.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from segment import estimators as estimators
    from segment import indices as indices
    from segment.api.browsing import edit
    from segment.api.checking import assess, check_points
    from segment.api.comparing import change
    from segment.api.editing import ask, split, teach
    from segment.api.mapping import apply, run, run_batch
    from segment.compare.assessment import Assessment
    from segment.editor.editor import Editor
    from segment.errors import InputError, UsageError
    from segment.label.summary import ClassSummary
    from segment.model.model import Model
    from segment.runs.change_result import ChangeResult
    from segment.runs.points import PointsResult
    from segment.runs.result import BatchResult, Result

__version__ = "0.4.0"
__all__ = [
    "Assessment",
    "BatchResult",
    "ChangeResult",
    "ClassSummary",
    "Editor",
    "InputError",
    "Model",
    "PointsResult",
    "Result",
    "UsageError",
    "apply",
    "ask",
    "assess",
    "change",
    "check_points",
    "edit",
    "run",
    "run_batch",
    "split",
    "teach",
]

_SUBMODULES = ("estimators", "indices")
_HOMES = {
    "Assessment": "segment.compare.assessment",
    "BatchResult": "segment.runs.result",
    "ChangeResult": "segment.runs.change_result",
    "ClassSummary": "segment.label.summary",
    "Editor": "segment.editor.editor",
    "InputError": "segment.errors",
    "Model": "segment.model.model",
    "PointsResult": "segment.runs.points",
    "Result": "segment.runs.result",
    "UsageError": "segment.errors",
    "apply": "segment.api.mapping",
    "ask": "segment.api.editing",
    "assess": "segment.api.checking",
    "change": "segment.api.comparing",
    "check_points": "segment.api.checking",
    "edit": "segment.api.browsing",
    "run": "segment.api.mapping",
    "run_batch": "segment.api.mapping",
    "split": "segment.api.editing",
    "teach": "segment.api.editing",
}

if not _typing.TYPE_CHECKING:  # A type checker that saw this would let any misspelt name pass.

    def __getattr__(name: str) -> object:
        """Import a public name on first use: start-up is most of a small run."""
        if name in _SUBMODULES:
            return _importlib.import_module(f"segment.{name}")
        if name in _HOMES:
            return getattr(_importlib.import_module(_HOMES[name]), name)
        raise AttributeError(f"module 'segment' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
