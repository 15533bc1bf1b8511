"""Sweeps: every graph × method × seed of a sweep file, run on a Dask cluster and kept in a store.

The driver (`scheduling`) submits batches of jobs as Dask tasks. A task (`worker.tasks`) passes its batch to a child
process, of which there is one for each GPU or core, and kills that if it overruns. So a hang or a crash in native code
costs one process and one job, and never a Dask worker.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpufair.sweep.run import run_sweep
    from gpufair.sweep.stored_scores import load_scores

__all__ = ["load_scores", "run_sweep"]


def __getattr__(name: str) -> Any:
    # Child processes import this package, and must start without Dask, pandas or PyArrow.
    modules = {"load_scores": "stored_scores", "run_sweep": "run"}
    if name not in modules:
        raise AttributeError(f"module 'gpufair.sweep' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{modules[name]}"), name)
