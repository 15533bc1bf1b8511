"""A stand-in for CuPy: only the calls that gpufair makes, and stricter about each than NumPy is."""

import operator
import os
import weakref
from types import SimpleNamespace

import numpy as np

from standins import emulator

__version__ = "14.2.0+standin"

# Tests read the counters and may lower `capacity`. `hidden` is memory that looks free and is not.
gpu = SimpleNamespace(capacity=2**30, hidden=0, used=0, bytes_to_host=0, bytes_to_device=0, launches=[])
# Tests may make this another card. `most_blocks` is how many one multiprocessor has the shared memory for.
card = SimpleNamespace(capability=(9, 0), n_multiprocessors=1, most_blocks=32, can_cooperate=True, has_time_limit=False)


class OutOfMemoryError(MemoryError):
    pass


def _release(n_bytes):
    gpu.used -= n_bytes


def _contents(value):
    """Unwrap an operand. As in CuPy, a host array is not one."""
    if isinstance(value, ndarray):
        return value._array
    if isinstance(value, np.ndarray | list):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


class ndarray:
    __array_priority__ = 100
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, array):
        self._array = array = np.asarray(array)
        if array.dtype.kind not in "biuf":
            raise ValueError(f"Unsupported dtype {array.dtype}")
        if array.flags.owndata:
            if gpu.used + gpu.hidden + array.nbytes > gpu.capacity:
                raise OutOfMemoryError(f"Out of memory allocating {array.nbytes:,} bytes")
            gpu.used += array.nbytes
            weakref.finalize(array, _release, array.nbytes)

    shape = property(lambda self: self._array.shape)
    dtype = property(lambda self: self._array.dtype)
    ndim = property(lambda self: self._array.ndim)
    size = property(lambda self: self._array.size)
    nbytes = property(lambda self: self._array.nbytes)
    T = property(lambda self: ndarray(self._array.T))
    flags = property(lambda self: SimpleNamespace(c_contiguous=self._array.flags.c_contiguous))
    data = property(lambda self: SimpleNamespace(ptr=self._array.ctypes.data if self.size else 0))
    __cuda_array_interface__ = property(lambda self: self._array.__array_interface__)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def get(self):
        gpu.bytes_to_host += self.nbytes
        return self._array.copy()

    def __len__(self):
        return len(self._array)

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __iter__(self):
        return map(ndarray, self._array)

    def __bool__(self):
        return bool(self.get())

    def astype(self, dtype, copy=True):
        return self if not copy and self.dtype == dtype else ndarray(self._array.astype(dtype))

    def _checked(self, index):
        """CuPy wraps index arrays that are out of range, which hides faults. Here they raise."""
        parts = tuple(map(_contents, index if isinstance(index, tuple) else (index,)))
        if any(isinstance(part, np.ndarray) and (part < 0).any() for part in parts):
            raise IndexError("negative entry in an index array")
        return parts

    def take(self, indices, axis):
        return self[(slice(None),) * axis + (indices,)]

    def __getitem__(self, index):
        return ndarray(self._array[self._checked(index)])

    def __setitem__(self, index, value):
        parts = self._checked(index)
        for part in parts:
            if isinstance(part, np.ndarray) and part.dtype != bool and len(np.unique(part)) < part.size:
                raise IndexError("repeated entry in a scatter, which has no defined winner on a GPU")
        self._array[parts] = _contents(value)


def _on_device(function):
    def call(*operands, **options):
        result = function(*map(_contents, operands), **{name: _contents(value) for name, value in options.items()})
        if "out" in options:
            return options["out"]
        return tuple(map(ndarray, result)) if isinstance(result, tuple) else ndarray(result)

    return call


def _in_place(function):
    def call(self, other):
        function(self._array, _contents(other))
        return self

    return call


for _name in ("reshape", "copy", "min", "max", "any", "all", "sum", "mean", "argmin", "argmax", "cumsum"):
    setattr(ndarray, _name, _on_device(getattr(np.ndarray, _name)))
for _name in ("eq", "ne", "lt", "gt", "ge", "and", "or", "invert", "abs", "pow", "matmul"):
    setattr(ndarray, f"__{_name}__", _on_device(getattr(operator, f"__{_name}__")))
for _name in ("add", "sub", "mul", "truediv"):
    _operation = getattr(operator, _name)
    setattr(ndarray, f"__{_name}__", _on_device(_operation))
    setattr(ndarray, f"__r{_name}__", _on_device(lambda right, left, operation=_operation: operation(left, right)))
    setattr(ndarray, f"__i{_name}__", _in_place(getattr(operator, f"i{_name}")))

arange, ones, zeros, unique = map(_on_device, (np.arange, np.ones, np.zeros, np.unique))
exp, log, maximum, minimum, where = map(_on_device, (np.exp, np.log, np.maximum, np.minimum, np.where))
bincount, flatnonzero = map(_on_device, (np.bincount, np.flatnonzero))
full = _on_device(np.full)
linalg = SimpleNamespace(qr=_on_device(np.linalg.qr))


def argsort(a, kind=None):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    return ndarray(np.argsort(_contents(a), kind="stable"))


def searchsorted(a, v, side="left"):
    if not (isinstance(a, ndarray) and isinstance(v, ndarray)):
        raise NotImplementedError("Only int or ndarray are supported")
    return ndarray(np.searchsorted(a._array, v._array, side))


def empty(shape, dtype=float):
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 0xA5
    return ndarray(array)


def asarray(a):
    if isinstance(a, ndarray):
        return a
    array = np.array(a)
    gpu.bytes_to_device += array.nbytes
    return ndarray(array)


def ascontiguousarray(a):
    return a if _contents(a).flags.c_contiguous else a.copy()


def concatenate(tup, axis=0):
    return ndarray(np.concatenate([_contents(part) for part in tup], axis))


def stack(tup, axis=0):
    return ndarray(np.stack([_contents(part) for part in tup], axis))


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0, total_bytes=lambda: gpu.used)


def _occupancy(func, blockSize, dynamicSMemSize):
    # At 64 registers a thread, a multiprocessor has the registers for 1,024 threads.
    return min(card.most_blocks, 1024 // blockSize)


class RawKernel:
    def __init__(self, module, name, is_cooperative):
        self._module = module
        self._is_cooperative = is_cooperative
        self.name = name
        self.kernel = SimpleNamespace(ptr=id(self))

    def __call__(self, grid, block, args):
        (n_blocks,), (block_size,), (arguments,) = grid, block, args
        if not isinstance(arguments, np.ndarray) or arguments.size != 1:
            raise TypeError("You are trying to pass a numpy.ndarray of more than one element to a kernel")
        if self._is_cooperative:
            assert card.can_cooperate, "CUDA_ERROR_NOT_SUPPORTED"
            n_resident = card.n_multiprocessors * _occupancy(self.kernel.ptr, block_size, 0)
            assert n_blocks <= n_resident, "CuPy would shrink this grid with only a warning, and the kernel would hang"
        gpu.launches.append((self.name, n_blocks))
        self._module.launch(self.name, n_blocks, block_size, arguments)


class RawModule:
    def __init__(self, *, code, options=(), enable_cooperative_groups=False):
        self._code = code
        self._is_cooperative = enable_cooperative_groups

    def get_function(self, name):
        return RawKernel(emulator.Module(self._code, self._is_cooperative), name, self._is_cooperative)


_allocator = SimpleNamespace(current="CuPy's pool")
_ATTRIBUTES = {17: "has_time_limit", 95: "can_cooperate"}

cuda = SimpleNamespace(
    get_allocator=lambda: _allocator.current,
    set_allocator=lambda allocator: setattr(_allocator, "current", allocator),
    get_current_stream=lambda: SimpleNamespace(ptr=0),
    driver=SimpleNamespace(get_build_version=lambda: 13000, occupancyMaxActiveBlocksPerMultiprocessor=_occupancy),
    runtime=SimpleNamespace(
        cudaDevAttrKernelExecTimeout=17,
        cudaDevAttrCooperativeLaunch=95,
        deviceGetAttribute=lambda attrib, device: int(getattr(card, _ATTRIBUTES[attrib])),
        getDeviceCount=lambda: len(list(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")))),
        getDevice=lambda: 0,
        getDeviceProperties=lambda device: {"name": b"Emulated GPU", "multiProcessorCount": card.n_multiprocessors},
        driverGetVersion=lambda: 13000,
        runtimeGetVersion=lambda: 13000,
        streamQuery=lambda stream: 0,
        deviceSynchronize=lambda: None,
        memGetInfo=lambda: (gpu.capacity - gpu.used, gpu.capacity),
    ),
)
