"""Land-cover maps from multiband scenes, with no training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from segment.api import apply, assess, run, run_batch
    from segment.errors import InputError
    from segment.model.model import Model
    from segment.runs.result import BatchResult, Result

__version__ = "0.1.0"
__all__ = ["BatchResult", "InputError", "Model", "Result", "apply", "assess", "run", "run_batch"]

_HOMES = {"BatchResult": "runs.result", "InputError": "errors", "Model": "model.model", "Result": "runs.result"}


def __getattr__(name: str) -> Any:
    """Import on first use: start-up is most of a small run."""
    if name in ("indices", "estimators"):
        return import_module(f"segment.{name}")
    if name in __all__:
        return getattr(import_module(f"segment.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'segment' has no attribute {name!r}")
