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
from gpufair.core import DeviceArray, DeviceError

# Without fused multiply-adds, arithmetic rounds as it does on the host.
NVRTC_OPTIONS = ("--std=c++17", "--fmad=false")

_USUAL_BLOCK_SIZE = 256
_LARGEST_BLOCK_SIZE = 1024
# The kernels are compiled to allow the largest block, so their registers let at least that many threads share a
# multiprocessor. Their use of shared memory may allow fewer: see `fitted_to`.
_THREADS_PER_MULTIPROCESSOR = _LARGEST_BLOCK_SIZE
_ITEMS_PER_THREAD = 64
# Blocks share a job only if each gets this many nodes and edges. With fewer, the barriers between them would cost more
# than they save. This is an estimate.
_ITEMS_PER_BLOCK_TOGETHER = 100_000
_NOT_READY = 600  # cudaErrorNotReady

# CuPy and RMM raise MemoryError. The runtime, the driver and cuGraph report a lack of memory only in their messages.
_SIGNS_OF_NO_ROOM = (
    "cudaErrorMemoryAllocation",
    "CUDA_ERROR_OUT_OF_MEMORY",
    "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
    "out_of_memory",
    "bad_alloc",
)
_TIMED_OUT = (
    "The system stopped a kernel that ran for too long (cudaErrorLaunchTimeout), as it does on a GPU that drives a "
    "display. Choose the cpu device, or name a GPU with no display in CUDA_VISIBLE_DEVICES. "
    "This process cannot use the GPU again."
)


class CudaDevice(KernelDevice):
    """The current GPU. `block_size` is a multiple of 32 up to 1,024, and no result depends on it.

    By default it is 256, and more for detection jobs whose blocks would otherwise leave some of the GPU idle.
    """

    name = "cuda"

    def __init__(self, *, block_size: int | None = None) -> None:
        import cupy

        if block_size not in (None, *range(32, _LARGEST_BLOCK_SIZE + 1, 32)):
            raise ValueError(f"block_size must be a multiple of 32 up to 1024, not {block_size}")
        super().__init__()
        self.arrays = cupy
        self._may_widen = block_size is None
        self._set_block_size(block_size or _USUAL_BLOCK_SIZE)
        self._functions: dict[tuple[Program, str], Any] = {}

        runtime = cupy.cuda.runtime
        card = runtime.getDevice()
        self._properties = runtime.getDeviceProperties(card)
        self._n_multiprocessors = int(self._properties["multiProcessorCount"])
        self._can_cooperate = bool(runtime.deviceGetAttribute(runtime.cudaDevAttrCooperativeLaunch, card))
        self.has_time_limit = bool(runtime.deviceGetAttribute(runtime.cudaDevAttrKernelExecTimeout, card))
        self.n_resident_blocks = self._n_multiprocessors * (_THREADS_PER_MULTIPROCESSOR // self.block_size)

    def describe(self) -> dict[str, str]:
        runtime = self.arrays.cuda.runtime
        return {
            "gpu": self._properties["name"].decode(),
            **({"time_limit": "on each launch, because of a display"} if self.has_time_limit else {}),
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
        cuda = self.arrays.cuda
        started = time.perf_counter()
        # Poll, because Ctrl-C cannot interrupt the driver's own wait. Use `streamQuery`, because a stream's `done`
        # would stay false for ever after a fault.
        while cuda.runtime.streamQuery(cuda.get_current_stream().ptr) == _NOT_READY:
            # Even the shortest sleep would outlast a short kernel. After 5 ms, each sleep is 2% of the wait so far.
            if (seconds := time.perf_counter() - started) > 0.005:
                time.sleep(min(seconds / 50, 0.05))
        try:
            cuda.runtime.deviceSynchronize()
        except RuntimeError as error:
            if "cudaErrorLaunchTimeout" in str(error):
                raise DeviceError(_TIMED_OUT) from error
            raise

    def free_bytes(self) -> int:
        return int(self.arrays.cuda.runtime.memGetInfo()[0] + self.arrays.get_default_memory_pool().free_bytes())

    def is_out_of_memory(self, error: BaseException) -> bool:
        return isinstance(error, MemoryError) or any(sign in str(error) for sign in _SIGNS_OF_NO_ROOM)

    def blocks_for_jobs(self, n_jobs: int, n_items: int) -> int:
        return int(min(n_jobs, self.n_resident_blocks))

    def blocks_for_items(self, n_items: int) -> int:
        return int(max(1, min(self.n_resident_blocks, n_items // (_ITEMS_PER_THREAD * self.block_size))))

    def blocks_together(self, n_jobs: int, n_items: int) -> int:
        if not self._can_cooperate:
            return 1
        # Each multiprocessor can always hold one block, whatever its size and shared memory, so count on one each.
        return int(max(1, min(self._n_multiprocessors // n_jobs, n_items // _ITEMS_PER_BLOCK_TOGETHER)))

    def fitted_to(self, program: Program, kernel: str, n_threads: int) -> "CudaDevice":
        # A block takes the same shared memory at any size, so where that limits the number of blocks,
        # wider blocks run more threads.
        n_blocks = {size: self._most_resident(program, kernel, size) for size in self._block_sizes(n_threads)}
        fitted = copy(self)
        fitted._set_block_size(max(n_blocks, key=lambda size: size * n_blocks[size]))
        fitted.n_resident_blocks = n_blocks[fitted.block_size]
        return fitted

    def with_wide_blocks(self, n_blocks: int, n_threads: int) -> "CudaDevice":
        room = self._n_multiprocessors * _THREADS_PER_MULTIPROCESSOR // n_blocks
        wide = copy(self)
        wide._set_block_size(max(self._block_sizes(min(room, n_threads))))
        return wide

    def _block_sizes(self, n_threads: int) -> list[int]:
        """Return the sizes to try: the present one and, unless the user fixed it, its doublings up to `n_threads`."""
        sizes = [self.block_size]
        while self._may_widen and 2 * sizes[-1] <= min(n_threads, _LARGEST_BLOCK_SIZE):
            sizes.append(2 * sizes[-1])
        return sizes

    def _set_block_size(self, block_size: int) -> None:
        self.block_size = block_size
        self.warps_per_block = block_size // 32

    def _most_resident(self, program: Program, kernel: str, block_size: int) -> int:
        """Return how many blocks of a kernel the whole GPU can run at once."""
        function = self._function(program, kernel).kernel.ptr
        blocks_each = self.arrays.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(function, block_size, 0)
        return int(blocks_each * self._n_multiprocessors)

    def _upload(self, array: NDArray[Any]) -> DeviceArray:
        return self.arrays.asarray(array)

    def address(self, array: DeviceArray) -> int:
        if not isinstance(array, self.arrays.ndarray):
            raise TypeError(f"The cuda device takes CuPy arrays, not {type(array).__name__}")
        return int(array.data.ptr)

    def _function(self, program: Program, kernel: str) -> Any:
        """Return CuPy's `RawKernel`, which is compiled at the first call."""
        if (program, kernel) not in self._functions:
            module = self.arrays.RawModule(
                code=program.source_of(kernel),
                options=NVRTC_OPTIONS,
                # Blocks that wait for each other must all be running, which only a cooperative launch promises.
                enable_cooperative_groups="TOGETHER" in program.defined,
            )
            with self.compiling():
                self._functions[program, kernel] = module.get_function(kernel)
        return self._functions[program, kernel]

    def _run(self, program: Program, kernel: str, n_blocks: int, arguments: NDArray[np.void]) -> None:
        # CuPy would drop the blocks that do not fit, and the others would wait for them for ever.
        if "TOGETHER" in program.defined and n_blocks > self._most_resident(program, kernel, self.block_size):
            raise MemoryError(f"The GPU cannot run {n_blocks} blocks of {kernel} at once.")
        # CuPy passes a NumPy array of one element by value.
        self._function(program, kernel)((n_blocks,), (self.block_size,), (arguments,))
