"""Batch evaluation of fairness in community detection, on GPUs and CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gpufair.core import (
    Cover,
    Dataset,
    DeviceError,
    GpufairError,
    Graph,
    Hierarchy,
    InputError,
    Levels,
    NodeLabels,
    Parameter,
    __version__,
    register,
)

if TYPE_CHECKING:
    from gpufair.api import Scores, compare, detect, evaluate, generate, instability, load, repair, sample
    from gpufair.choosing import Choice, choose
    from gpufair.generators import Generator
    from gpufair.methods import Method
    from gpufair.metrics import Score
    from gpufair.report import Report, diff, write_report
    from gpufair.store import load_results
    from gpufair.sweep import load_scores, run_sweep

__all__ = [
    "Choice",
    "Cover",
    "Dataset",
    "DeviceError",
    "Generator",
    "GpufairError",
    "Graph",
    "Hierarchy",
    "InputError",
    "Levels",
    "Method",
    "NodeLabels",
    "Parameter",
    "Report",
    "Score",
    "Scores",
    "__version__",
    "choose",
    "compare",
    "detect",
    "diff",
    "evaluate",
    "generate",
    "instability",
    "load",
    "load_results",
    "load_scores",
    "register",
    "repair",
    "run_sweep",
    "sample",
    "write_report",
]

# These names load on first use, which keeps pandas, PyArrow and Dask out of `import gpufair`.
_PACKAGES = {
    "Choice": "choosing",
    "Generator": "generators",
    "Method": "methods",
    "Report": "report",
    "Score": "metrics",
    "Scores": "api",
    "choose": "choosing",
    "compare": "api",
    "detect": "api",
    "diff": "report",
    "evaluate": "api",
    "generate": "api",
    "instability": "api",
    "load": "api",
    "load_results": "store",
    "load_scores": "sweep",
    "repair": "api",
    "run_sweep": "sweep",
    "sample": "api",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _PACKAGES:
        raise AttributeError(f"module 'gpufair' has no attribute {name!r}")
    return globals().setdefault(name, getattr(import_module(f"gpufair.{_PACKAGES[name]}"), name))


def __dir__() -> list[str]:
    return __all__
