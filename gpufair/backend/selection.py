"""Choosing a device by name."""

import warnings
from functools import cache
from typing import Any

import numpy as np

from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.devices.device import Device
from gpufair.backend.devices.gpu_probe import gpu_problem, rapids_installed, reinstall, unused_gpu_warning
from gpufair.backend.devices.host import HostDevice
from gpufair.backend.devices.rapids import RapidsDevice
from gpufair.backend.scoring import reducer_on
from gpufair.core import DeviceArray, DeviceError, Graph, unknown_name

DEVICE_NAMES = ("auto", "cuda", "cpu", "numpy")


def get_device(name: str = "auto") -> Device:
    """Return this process's device of that name. `auto` is `cuda` if it works, else `cpu`."""
    if name not in DEVICE_NAMES:
        raise unknown_name("device", name, DEVICE_NAMES)
    return _open(str(name))


def cugraph_labels(graph: Graph, function: str, seed: int, **options: Any) -> DeviceArray:
    """Run one of cuGraph's community functions on the `cuda` device. See `RapidsDevice.cugraph_labels`."""
    device = get_device("cuda")
    if not isinstance(device, RapidsDevice):
        raise DeviceError("cuGraph is missing or broken. Install gpufair with its [rapids] or [rapids12] extra.")
    return device.cugraph_labels(graph, function, seed, **options)


@cache
def _open(name: str) -> Device:
    if name == "numpy":
        return Device()
    if name == "cpu":
        return HostDevice()
    if name == "cuda":
        return _open_cuda()
    if gpu_problem():
        warning = unused_gpu_warning()
    else:
        try:
            return _open("cuda")
        except DeviceError as error:
            warning = f"Using the CPU, although there is a GPU. {error}"
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=3)
    return _open("cpu")


def _open_cuda() -> Device:
    if problem := gpu_problem():
        raise DeviceError(f"The cuda device cannot run here: {problem}. Choose the cpu device, or auto.")
    try:
        return _open_with_rapids() if rapids_installed() else _checked(CudaDevice())
    except Exception as error:
        raise DeviceError(
            f"The cuda device cannot run here: {_cause(error)}. Check nvidia-smi, or {reinstall()}."
        ) from error


def _open_with_rapids() -> Device:
    """Return the GPU with RAPIDS or, if only RAPIDS is broken, with CuPy alone."""
    import cupy

    allocator = cupy.cuda.get_allocator()
    try:
        return _checked(RapidsDevice())
    except Exception as error:
        cause = _cause(error)
    # Importing cuDF hands CuPy's allocations to RMM. RMM may be what is broken, so take them back.
    cupy.cuda.set_allocator(allocator)
    device = _checked(CudaDevice())
    remedy = reinstall(needs_rapids=True)
    warnings.warn(
        f"Using the GPU without cuDF and cuGraph, because they failed ({cause}). To use them, {remedy}.",
        RuntimeWarning,
        stacklevel=2,
    )
    return device


def _checked(device: Device) -> Device:
    check_launch(device)
    return device


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).rstrip('.')}"


def check_launch(device: Device) -> None:
    """Compile and launch a kernel and check its answer. Imports and GPU counts can succeed where this cannot."""
    counts = reducer_on(device, Graph.from_edges([[0, 1], [1, 2]]), np.array([0, 0, 1], np.int32)).profile.n_inside
    if counts.tolist() != [1, 0]:
        raise DeviceError(f"A test kernel gave {counts.tolist()} where [1, 0] is right.")
