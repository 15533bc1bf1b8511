"""Loading the programs that use `wide.cuh`, of which the host has a build for each width of vector register."""

import ctypes
import math
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import Program, installed_folder, load_program
from gpufair.core import DeviceArray

# The width of the build that every processor can run.
PLAIN_BITS = 128
_CACHE_LINE_BYTES = 64


def program_for(device: KernelDevice, name: str, *variants: str) -> Program:
    """Return a program as this device runs it fastest. All of its builds give the same results."""
    program = load_program(name, *variants)
    return _build_for(program, widest_register_bits()) if device.name == "cpu" else program


@cache
def widest_register_bits() -> int:
    """Return the width of the widest vector registers that both this processor and the host builds have."""
    return int(ctypes.CDLL(f"{installed_folder()}/k_means.so").widest_register_bits())


def has_wide_builds(program: Program) -> bool:
    return "int widest_register_bits()" in program.source


@cache
def _build_for(program: Program, n_bits: int) -> Program:
    if n_bits == PLAIN_BITS or not has_wide_builds(program):
        return program
    # The host finds a program's library by its name.
    return Program(program.source, f"{program.name}.{n_bits}")


def aligned_zeros(device: KernelDevice, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
    """Return an array of zeros that starts on a cache line. Vector registers load from it up to twice as fast."""
    size = math.prod(shape)
    item_bytes = np.dtype(dtype).itemsize
    memory = device.arrays.zeros(size + _CACHE_LINE_BYTES // item_bytes, dtype)
    n_skipped = -device.address(memory) % _CACHE_LINE_BYTES // item_bytes
    return memory[n_skipped : n_skipped + size].reshape(shape)
