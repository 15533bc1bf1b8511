"""The real NVRTC, which needs no GPU, called with the options that CuPy would give it."""

from typing import NamedTuple

import pytest

from gpufair.backend.devices.cuda import NVRTC_OPTIONS

ADDED_BY_CUPY = ("-ftz=true", "--device-as-default-execution-space")


class Compiled(NamedTuple):
    output: bytes | None
    log: str


def compile_for(architecture, source):
    """Compile to PTX for an architecture such as `compute_90`, and to machine code for one such as `sm_90`."""
    nvrtc = pytest.importorskip("cupy").cuda.nvrtc
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"-arch={architecture}", *NVRTC_OPTIONS, *ADDED_BY_CUPY])
        output = nvrtc.getPTX(program) if architecture.startswith("compute") else nvrtc.getCUBIN(program)
    except nvrtc.NVRTCError:
        output = None
    log = nvrtc.getProgramLog(program).strip("\0\n ")
    nvrtc.destroyProgram(program)
    return Compiled(output, log)
