"""Building CUDA source with a C++ compiler, and launching it on emulated blocks, warps and barriers."""

import ctypes
import hashlib
import itertools
import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
SANITIZER_VARIABLE = "GPUFAIR_EMULATOR_SANITIZER"
_CACHE = HERE.parents[2] / "build" / "emulator"
_COMPILER = ["g++", "-std=c++17", "-fPIC", "-ffp-contract=off", "-fcf-protection=none"]
_SANITIZERS = {
    "": ([], None),
    "address": (["-g1", "-fsanitize=address,undefined,bounds-strict", "-fno-sanitize-recover=all"], "libasan.so"),
    "thread": (["-g1", "-fsanitize=thread", "--param=tsan-distinguish-volatile=1"], "libtsan.so"),
}
_FAULTS = {
    1: "deadlock: some threads wait at a barrier or shuffle that others never reach",
    2: "the lanes of a warp disagree about which shuffle or barrier comes next",
    3: "more than 48 KiB of shared memory",
    4: "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
    5: "CUDA_ERROR_MISALIGNED_ADDRESS",
    6: "CUDA_ERROR_ILLEGAL_ADDRESS: an access past the block's shared memory",
    7: "CUDA_ERROR_LAUNCH_FAILED: the kernel reached a trap",
}

# Every launch gets another thread order, and a run of the same launches gets the same orders.
_seeds = itertools.count(1)


def sanitizer_environment(sanitizer):
    """Return the variables under which a new Python process runs kernels with this sanitizer."""
    runtime = subprocess.check_output(["g++", f"-print-file-name={_SANITIZERS[sanitizer][1]}"], text=True).strip()
    return {
        SANITIZER_VARIABLE: sanitizer,
        # The sanitizers look for the C++ runtime's exception hooks as they start.
        "LD_PRELOAD": f"{runtime} libstdc++.so.6",
        "ASAN_OPTIONS": "detect_leaks=0:detect_stack_use_after_return=0",
        "TSAN_OPTIONS": "halt_on_error=1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


@cache
def build(source, sanitizer):
    """Return the path of a library with the kernels of some CUDA source."""
    for name, struct in re.findall(r"^KERNEL\((\w+), (\w+)\)", source, re.MULTILINE):
        source += f'\nextern "C" void call_{name}(void* args) {{ {name}(*({struct}*)args); }}'
        source += f'\nextern "C" int size_of_{name}() {{ return sizeof({struct}); }}\n'
    return link_with_scheduler(f'#include "cuda.h"\n{source}', "-O1", *_SANITIZERS[sanitizer][0])


def link_with_scheduler(code, *flags):
    """Return the path of a library of C++ code that defines `call_NAME` and `size_of_NAME` for each kernel."""
    scheduler = _compile((HERE / "scheduler.cpp").read_text(), ".o", "-O2", "-c")
    return _compile(code, ".so", *flags, "-shared", scheduler)


def _compile(code, suffix, *flags):
    """Return the path of the compiler's output, which is kept for later runs."""
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    digest = hashlib.sha256(repr([code, _COMPILER, flags, headers]).encode()).hexdigest()
    output = _CACHE / f"{digest[:24]}{suffix}"
    if not output.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            Path(folder, "code.cpp").write_text(code)
            command = [*_COMPILER, "-I", HERE, "code.cpp", *flags, "-o", "output"]
            subprocess.run(command, cwd=folder, env=environment, check=True)
            Path(folder, "output").replace(output)
    return output


class Module:
    def __init__(self, source, together=False):
        self._together = together
        self._library = ctypes.CDLL(str(build(source, os.environ.get(SANITIZER_VARIABLE, ""))))

    def launch(self, name, n_blocks, block_size, arguments):
        """Run a kernel to its end. `arguments` is a NumPy array that holds its struct."""
        if not (0 < n_blocks < 2**31 and 0 < block_size <= 1024 and block_size % 32 == 0):
            raise RuntimeError(f"CUDA_ERROR_INVALID_VALUE: {n_blocks} blocks of {block_size} threads")
        size = getattr(self._library, f"size_of_{name}")()
        if arguments.nbytes != size:
            raise TypeError(f"{name} takes {size} bytes of arguments, not {arguments.nbytes}")
        function, packed = getattr(self._library, f"call_{name}"), ctypes.c_void_p(arguments.ctypes.data)
        if fault := self._library.emulator_launch(
            function, packed, n_blocks, block_size, self._together, ctypes.c_uint64(next(_seeds))
        ):
            raise RuntimeError(f"{name}: {_FAULTS[fault]}")
