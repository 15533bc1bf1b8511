"""Sweeps: every graph × method × seed of a sweep file, run on a Dask cluster and kept in a store.

`planning` says which jobs are left, `scheduling` hands them to Dask in batches, and `worker` runs them and writes
their files. docs/contributing/life-of-a-job.md follows one job through all three.

The *driver* is the process that the user started. A user's *own parts* are their methods, generators and scores.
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
