"""What NVRTC makes of every kernel gives the results of the `cpu` device.

The other tests on the emulator run g++'s build of the kernels' source. These run NVRTC's PTX, so they also see what
CUDA's compiler and arithmetic do differently. They do not test ptxas, a GPU's caches or CuPy.
"""

from functools import cache

import numpy as np
import pytest

from backend.exercise_kernels import EXERCISES, GPU_BUILDS, exercise_program
from gpufair.backend import to_host
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.launch.source import Program, join_source, load_program, source_folder
from standins import emulator, nvrtc
from standins.emulator import ptx

# NVRTC has two compilers inside, and takes the newer one from compute_100.
ARCHITECTURES = ("compute_90", "compute_120")


@cache
def library_from_ptx(source, architecture):
    output, log = nvrtc.compile_for(architecture, source)
    assert output, log
    return ptx.build(output.decode().rstrip("\0"))


@pytest.fixture(params=ARCHITECTURES)
def launches(request, emulated, monkeypatch):
    """Make new `CudaDevice`s run NVRTC's PTX. The value gains the names of the program and kernel at each launch."""
    launched = set()
    run = CudaDevice._run

    def run_and_note(device, program, kernel, *more):
        launched.add((program.name, kernel))
        run(device, program, kernel, *more)

    monkeypatch.setattr(emulator, "build", lambda source, sanitizer: library_from_ptx(source, request.param))
    monkeypatch.setattr(CudaDevice, "_run", run_and_note)
    return launched


def test_every_kernel_has_an_exercise():
    kernels = {kernel for name, variants in GPU_BUILDS for kernel in load_program(name, *variants).kernels}
    assert not kernels - EXERCISES.keys(), "Give these kernels an exercise in tests/backend/exercise_kernels.py."
    assert not EXERCISES.keys() - kernels, "These kernels of tests/backend/exercise_kernels.py do not exist."


@pytest.mark.slow
@pytest.mark.parametrize(("name", "variants"), GPU_BUILDS, ids=["-".join([name, *more]) for name, more in GPU_BUILDS])
def test_the_ptx_of_every_kernel_gives_the_results_of_the_cpu(launches, name, variants):
    exercise_program(name, variants)
    program = load_program(name, *variants)
    missed = [kernel for kernel in program.kernels if (program.name, kernel) not in launches]
    assert not missed, f"No exercise in tests/backend/exercise_kernels.py launches these kernels of {program.name}."


def run_statement(statement, inputs):
    """Run a line of CUDA on one thread. It reads the doubles `in`, and writes the double `out`."""
    header = join_source(source_folder() / "common" / "platform.cuh")
    source = f"""{header}
struct LineArgs {{
    const double* inputs;
    double* output;
}};
KERNEL(line, LineArgs) {{
    const double* in = args.inputs;
    double& out = *args.output;
    if (thread_index() == 0) {{ {statement} }}
}}
"""
    device = CudaDevice(block_size=32)
    output = device.arrays.zeros(1, np.float64)
    device.launch(Program(source), "line", 1, inputs=device.to_device(np.array(inputs, np.float64)), output=output)
    return to_host(output)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "inputs", "on_a_gpu"),
    [
        pytest.param("out = (float)in[0] * (float)in[1];", [1e-30, 1e-10], 0, id="flush-to-zero"),
        pytest.param("out = (int)in[0];", [1e12], 2**31 - 1, id="saturating-cast"),
        pytest.param("out = 1u << (int)in[0];", [33], 0, id="wide-shift"),
    ],
)
def test_the_ptx_has_the_arithmetic_of_a_gpu_where_the_host_differs(launches, statement, inputs, on_a_gpu):
    assert run_statement(statement, inputs) == on_a_gpu


@pytest.mark.slow
def test_a_thread_gets_as_much_stack_as_its_ptx_needs(launches):
    fill_a_large_array = "volatile int own[100000]; for (int at = 0; at < in[0]; ++at) own[at] = at;"
    assert run_statement(f"{fill_a_large_array} out = own[(int)in[1]];", [100_000, 99_999]) == 99_999


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("out = *(const double*)((const char*)in + (int)in[0]);", RuntimeError, "MISALIGNED"),
        ("__shared__ volatile int two[2]; out = two[(int)in[0]];", RuntimeError, "past the block's shared memory"),
        ("out = __sinf(in[0]);", ptx.UnknownPtx, "`sin.approx.ftz.f32 .*` is unknown. Add `sin_approx` to .*ptx.h"),
    ],
    ids=["misaligned", "shared-overrun", "unknown-instruction"],
)
def test_ptx_that_cannot_be_run_says_why(launches, statement, error, words):
    with pytest.raises(error, match=words):
        run_statement(statement, [4, 0])
