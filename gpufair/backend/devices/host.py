"""The `cpu` device: the kernels as a C++ compiler built them, a block being one thread."""

import ctypes
import os
import platform
import threading
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import Program, installed_folder, source_folder
from gpufair.core import DeviceArray, DeviceError

# Starting a thread takes about as long as visiting this many nodes and edges.
_ITEMS_PER_THREAD = 50_000
# Threads share a job only if each gets this many nodes and edges. With fewer, waiting for each other eats the gain.
_ITEMS_PER_THREAD_TOGETHER = 200_000


class HostDevice(KernelDevice):
    """`folder` holds the built library and its source; by default, the installed ones."""

    name = "cpu"

    def __init__(self, *, n_threads: int | None = None, folder: Path | None = None) -> None:
        super().__init__()
        folder = folder or installed_folder()
        if folder is None or not any(folder.glob("*.so")):
            raise DeviceError("The cpu device's kernels are not built. Install gpufair with pip, which compiles them.")
        # Arguments are laid out from the source, so a library built from other source would misread them.
        sources = source_folder()
        if sources != folder:
            for file in [*sources.rglob("*.cu*"), *sources.rglob("*.cpp")]:
                built = folder / file.relative_to(sources)
                if not built.is_file() or built.read_bytes() != file.read_bytes():
                    raise DeviceError("The compiled kernels are out of date. Run `pip install -e .` to rebuild them.")
        # PyDLL holds the interpreter's lock during a call, and the kernel releases it itself. PyDLL also raises any
        # exception that a signal handler set while the kernel ran, which is how Ctrl-C reaches the caller.
        self._library = cache(lambda name: ctypes.PyDLL(str(folder / f"{name}.so")))
        self.n_threads = n_threads or _default_threads()

    def describe(self) -> dict[str, str]:
        return {"processor": platform.machine(), "threads": str(self.n_threads), "numpy": np.__version__}

    def blocks_for_jobs(self, n_jobs: int, n_items: int) -> int:
        return max(1, min(self.n_threads, n_jobs, n_items // _ITEMS_PER_THREAD))

    def blocks_for_items(self, n_items: int) -> int:
        # Without TOGETHER, the host's atomics are plain arithmetic, so threads cannot share a job.
        return 1

    def blocks_together(self, n_jobs: int, n_items: int) -> int:
        return max(1, min(self.n_threads // n_jobs, n_items // _ITEMS_PER_THREAD_TOGETHER))

    def address(self, array: DeviceArray) -> int:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"The cpu device takes NumPy arrays, not {type(array).__name__}")
        if array.flags.carray and array.size:
            # This is several times quicker than `array.ctypes`, but takes only writable arrays.
            return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
        return int(array.ctypes.data)

    def _run(self, program: Program, kernel: str, n_blocks: int, arguments: NDArray[np.void]) -> None:
        interpreter = _interpreter(threading.get_ident() == threading.main_thread().ident)
        if getattr(self._library(program.name), kernel)(arguments.tobytes(), n_blocks, interpreter):
            raise MemoryError(f"The system would not start {n_blocks} threads.")


@cache
def _interpreter(handles_signals: bool) -> ctypes.Array[ctypes.c_void_p]:
    """Return the struct `Interpreter` of host_threads.cpp: the functions of Python's C API that a kernel calls."""
    names = ["PyEval_SaveThread", "PyEval_RestoreThread"]
    if handles_signals:
        names.append("PyErr_CheckSignals")
    return (ctypes.c_void_p * 3)(*(ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p) for name in names))


def _default_threads() -> int:
    """Follow OMP_NUM_THREADS, which Dask workers and batch schedulers set, else use every permitted core."""
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if wanted.isdecimal() and int(wanted) > 0:
        return int(wanted)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
