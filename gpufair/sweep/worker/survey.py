"""Finding a Dask worker's GPUs and versions, and checking that the versions match the rest of the cluster."""

import asyncio
import os
import platform
import socket
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gpufair.backend import count_gpus, unused_gpu_warning
from gpufair.core import __version__
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS
from gpufair.methods.libraries import library_version
from gpufair.metrics import SCORES
from gpufair.sweep.planning.inputs import file_digests
from gpufair.sweep.planning.own_part import OwnPart

# These are recorded, but workers may differ in them.
_RECORDED = ("dask", "distributed", "dask-cuda", "cupy", "cudf", "pandas", "pyarrow")


def own_software() -> dict[str, str]:
    """Return what the driver and every worker must agree on."""
    return {
        "gpufair": __version__,
        "Python": ".".join(platform.python_version_tuple()[:2]),
        **{
            f"{name} revision": "varies" if callable(record.revision) else str(record.revision)
            for registry in (METHODS, GENERATORS, SCORES)
            for name, record in registry.built_in.items()
        },
    }


def library_versions(parts: Iterable[OwnPart] = ()) -> dict[str, str]:
    """Return the versions of all that results can depend on, with the libraries of the user's own parts."""
    own = [name for part in parts for name in part.libraries]
    engines = (engine for method in METHODS.built_in.values() for engine in method.engines.values())
    names = [
        "numpy",
        "scipy",
        "cugraph",
        *sorted({one.library.name for one in engines if one.library}),
        *own,
        *_RECORDED,
    ]
    return {name: version for name in names if (version := library_version(name))}


async def survey(look_for_gpus: bool, parts: Sequence[OwnPart], dask_worker: Any) -> dict[str, Any]:
    """Describe a worker, in plain types that any version of gpufair can read."""
    # Looking for GPUs imports CuPy, which would keep the worker from answering its scheduler for a second.
    return await asyncio.to_thread(_describe, look_for_gpus, parts, dask_worker)


def _describe(look_for_gpus: bool, parts: Sequence[OwnPart], dask_worker: Any) -> dict[str, Any]:
    is_for_cores = dask_worker.state.total_resources.get("GPU") == 0
    is_dask_cuda = any(type(plugin).__module__.startswith("dask_cuda") for plugin in dask_worker.plugins.values())
    visible = [name.strip() for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name.strip()]
    gpus = []
    gpu_warning = None
    if look_for_gpus and not is_for_cores:
        n_gpus = count_gpus()
        gpu_warning = unused_gpu_warning()
        # Dask-CUDA shows each worker all the machine's GPUs, with its own first.
        gpus = visible[: 1 if is_dask_cuda else n_gpus] or [str(index) for index in range(n_gpus)]
    return {
        "host": socket.gethostname(),
        "n_threads": dask_worker.state.nthreads,
        "is_for_cores": is_for_cores,
        "is_dask_cuda": is_dask_cuda,
        "gpus": gpus,
        "gpu_warning": gpu_warning,
        "software": own_software(),
        "libraries": library_versions(parts),
    }


async def digests_here(paths: Sequence[str]) -> list[str]:
    return await asyncio.to_thread(file_digests, paths)


def mismatch(worker: Mapping[str, Any], libraries: Mapping[str, str]) -> str | None:
    """Say how a surveyed worker differs from the driver, or from the `libraries` of the workers before it."""
    ours = own_software()
    theirs = worker["software"]
    for name, version in ours.items():
        if theirs.get(name) != version:
            return f"it has {name} {theirs.get(name, 'missing')}, but the driver has {version}"
    for name in sorted(libraries.keys() - set(_RECORDED)):
        if len(versions := {found[name] for found in (worker["libraries"], libraries) if name in found}) > 1:
            return f"the workers have different versions of {name}: {' and '.join(sorted(versions))}"
    return None
