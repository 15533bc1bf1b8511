"""The `cuda` device: the kernels compiled by NVRTC and launched through CuPy."""

import time
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import is_gpu_array
from gpufair.backend.devices.gpu_probe import cuda_version
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import Program
from gpufair.core import DeviceArray

# Without fused multiply-adds, arithmetic rounds as it does on the host.
NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")

# The kernels are built for blocks of up to 1,024 threads, so their registers let that many share a multiprocessor.
_THREADS_PER_MULTIPROCESSOR = 1024
_ITEMS_PER_THREAD = 64
# An estimate: with fewer each, barriers between blocks would cost more than the blocks save.
_ITEMS_PER_BLOCK_TOGETHER = 100_000
_NOT_READY = 600  # cudaErrorNotReady


class CudaDevice(KernelDevice):
    """The current GPU. `block_size` is a multiple of 32 up to 1,024, and no result depends on it.

    By default it is 256, and more for detection jobs that are too few to fill the GPU.
    """

    name = "cuda"

    def __init__(self, *, block_size: int | None = None) -> None:
        import cupy

        self._may_widen, block_size = block_size is None, 256 if block_size is None else block_size
        if block_size not in range(32, 1025, 32):
            raise ValueError(f"block_size must be a multiple of 32 up to 1024, not {block_size}")
        super().__init__()
        self.arrays = cupy
        self.block_size = block_size
        self.warps_per_block = block_size // 32
        self._functions: dict[tuple[Program, str], Any] = {}
        self._properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.n_resident_blocks = self._properties["multiProcessorCount"] * (_THREADS_PER_MULTIPROCESSOR // block_size)

    def describe(self) -> dict[str, str]:
        runtime = self.arrays.cuda.runtime
        return {
            "gpu": self._properties["name"].decode(),
            "cuda_driver": cuda_version(runtime.driverGetVersion()),
            "cuda_runtime": cuda_version(runtime.runtimeGetVersion()),
            "cupy": self.arrays.__version__,
            "numpy": np.__version__,
        }

    def to_device(self, array: DeviceArray) -> DeviceArray:
        if is_gpu_array(array):
            return self.arrays.ascontiguousarray(self.arrays.asarray(array))
        return self._upload(np.ascontiguousarray(array))

    def synchronise(self) -> None:
        cuda, started = self.arrays.cuda, time.perf_counter()
        # Ctrl-C cannot break into the driver's own wait. A stream's `done` would stay false for ever after a fault.
        while cuda.runtime.streamQuery(cuda.get_current_stream().ptr) == _NOT_READY:
            # Even the shortest sleep would outlast a short kernel. Later ones add at most 2%.
            if (seconds := time.perf_counter() - started) > 0.005:
                time.sleep(min(seconds / 50, 0.05))
        cuda.runtime.deviceSynchronize()

    def free_bytes(self) -> int:
        return int(self.arrays.cuda.runtime.memGetInfo()[0] + self.arrays.get_default_memory_pool().free_bytes())

    def is_out_of_memory(self, error: BaseException) -> bool:
        # CuPy and RMM raise MemoryError. The runtime and cuGraph only say so in their text.
        signs = ("cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "out_of_memory", "bad_alloc")
        return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)

    def blocks_for_jobs(self, n_jobs: int, n_items: int) -> int:
        return int(min(n_jobs, self.n_resident_blocks))

    def blocks_for_items(self, n_items: int) -> int:
        return int(max(1, min(self.n_resident_blocks, n_items // (_ITEMS_PER_THREAD * self.block_size))))

    def with_wide_blocks(self, n_blocks: int, n_threads: int) -> "CudaDevice":
        room = self._properties["multiProcessorCount"] * _THREADS_PER_MULTIPROCESSOR // n_blocks
        wide = copy(self)
        while self._may_widen and 2 * wide.block_size <= min(room, n_threads, _THREADS_PER_MULTIPROCESSOR):
            wide.block_size, wide.warps_per_block = 2 * wide.block_size, 2 * wide.warps_per_block
        return wide

    def blocks_together(self, n_jobs: int, n_items: int) -> int:
        # One to a multiprocessor always fits, whatever its shared memory.
        return int(max(1, min(self._properties["multiProcessorCount"] // n_jobs, n_items // _ITEMS_PER_BLOCK_TOGETHER)))

    def _upload(self, array: NDArray[Any]) -> DeviceArray:
        return self.arrays.asarray(array)

    def address(self, array: DeviceArray) -> int:
        if not isinstance(array, self.arrays.ndarray):
            raise TypeError(f"The cuda device takes CuPy arrays, not {type(array).__name__}")
        return int(array.data.ptr)

    def _run(self, program: Program, kernel: str, n_blocks: int, arguments: NDArray[np.void]) -> None:
        if (program, kernel) not in self._functions:
            module = self.arrays.RawModule(
                code=program.source_of(kernel),
                options=NVRTC_OPTIONS,
                # Blocks that wait for each other must all be running, which only a cooperative launch promises.
                enable_cooperative_groups="TOGETHER" in program.defined,
            )
            with self.compiling():
                self._functions[program, kernel] = module.get_function(kernel)
        # CuPy passes a NumPy array of one element by value.
        self._functions[program, kernel]((n_blocks,), (self.block_size,), (arguments,))
