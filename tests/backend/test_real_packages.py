"""What the real CUDA packages can check with no GPU: that kernels compile, and that the stand-ins are like them."""

import inspect
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from gpufair.backend.devices import gpu_probe
from gpufair.backend.devices.cuda import _NOT_READY, NVRTC_OPTIONS, CudaDevice
from gpufair.backend.devices.rapids import RapidsDevice
from gpufair.backend.launch.source import load_program, program_names, variants_of
from standins import cudf, cugraph, cupy, cupyx, rmm
from standins.nvrtc import ADDED_BY_CUPY, compile_for

# Importing RAPIDS takes seconds and half a gigabyte, so one test process does it.
pytestmark = pytest.mark.xdist_group("rapids")


def builds():
    """The main program is compiled for one card. The slow tests add the rest, their variants and other cards."""
    for name in program_names():
        yield pytest.param(name, (), "sm_90", marks=() if name == "modularity" else pytest.mark.slow)
        for architecture in ("sm_75", "sm_120"):
            yield pytest.param(name, variants_of(name), architecture, marks=pytest.mark.slow)


@pytest.mark.parametrize(("name", "variants", "architecture"), list(builds()), ids=str)
def test_nvrtc_compiles_every_kernel_with_the_layouts_that_python_uses(name, variants, architecture):
    program = load_program(name, *variants)
    structs = set(program.kernels.values())
    unread = list(structs)
    while unread:
        found = {field.type for field in program.fields(unread.pop()) if program.dtype(field.type).names}
        unread += found - structs
        structs |= found
    sizes = "".join(f'static_assert(sizeof({s}) == {program.dtype(s).itemsize}, "{s}");\n' for s in sorted(structs))
    binary, log = compile_for(architecture, program.source + sizes)
    assert not log
    assert program.kernels
    assert all(kernel.encode() in binary for kernel in program.kernels)


def test_cupy_adds_the_options_that_these_tests_add():
    source = inspect.getsource(pytest.importorskip("cupy.cuda.compiler"))
    assert all(f"options += ('{option}',)" in source for option in ADDED_BY_CUPY)


def test_nvrtc_refuses_what_only_the_host_allows():
    binary, log = compile_for(
        "sm_90", load_program("scoring").source + "DEVICE void f(short* x) { atomic_min(x, *x); }"
    )
    assert binary is None
    assert "atomicMin" in log


def parameters(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


def test_cugraph_has_the_signatures_of_its_stand_in():
    real = pytest.importorskip("cugraph")
    for name in ("louvain", "leiden", "ecg", "spectralModularityMaximizationClustering", "Graph"):
        assert parameters(getattr(cugraph, name)) == parameters(getattr(real, name)), name
    assert parameters(cugraph.Graph.from_cudf_edgelist) == parameters(real.Graph.from_cudf_edgelist)


def test_cugraph_names_its_columns_as_its_stand_in_does():
    real = pytest.importorskip("cugraph")
    for name, column in {
        "louvain": "partition",
        "leiden": "partition",
        "spectralModularityMaximizationClustering": "cluster",
    }.items():
        source = inspect.getsource(inspect.getmodule(getattr(real, name)))
        assert f'["{column}"] = ' in source or re.search(rf'_COL_NAME = "{column}"', source), name


def test_cudf_accepts_the_calls_of_its_stand_in():
    real = pytest.importorskip("cudf")
    for name in ("Series", "DataFrame"):
        assert parameters(getattr(real, name))[0][0] == parameters(getattr(cudf, name))[0][0] == "data"
    assert isinstance(inspect.getattr_static(real.Series, "values"), property)


def test_the_real_rmm_gets_a_pool(monkeypatch):
    real = pytest.importorskip("rmm").mr
    assert set(vars(rmm.mr)) <= set(dir(real))
    # An empty pool needs no GPU, but asking which one is current does.
    monkeypatch.setattr(real, "get_current_device_resource", lambda: real.get_per_device_resource(0))
    monkeypatch.setattr(real, "set_current_device_resource", lambda mr: real.set_per_device_resource(0, mr))
    monkeypatch.setattr(CudaDevice, "__init__", lambda self: None)
    monkeypatch.setattr(CudaDevice, "free_bytes", lambda self: 7)
    before, plain = real.get_current_device_resource(), real.CudaMemoryResource()
    try:
        real.set_current_device_resource(plain)
        assert RapidsDevice().free_bytes() == RapidsDevice().free_bytes() == 7
        pool = real.get_current_device_resource().get_upstream()
        assert (type(pool), pool.pool_size(), pool.get_upstream()) == (real.PoolMemoryResource, 0, plain)
    finally:
        real.set_current_device_resource(before)


def test_cupy_has_everything_that_its_stand_in_has():
    real = pytest.importorskip("cupy")
    functions = {name for name, value in vars(cupy).items() if getattr(value, "__module__", "") == cupy.__name__}
    assert {"empty", "unique", "RawModule"} <= functions
    assert {name for name in functions if not name.startswith("_")} - {"OutOfMemoryError"} <= set(dir(real))
    assert {name for name in vars(cupy.ndarray) if not name.startswith("_")} <= set(dir(real.ndarray))
    assert set(vars(cupy.cuda.runtime)) <= set(dir(real.cuda.runtime))
    assert set(vars(cupy.cuda)) <= set(dir(real.cuda))
    assert real.cuda.driver.get_build_version() // 1000 in (12, 13)
    assert isinstance(real.cuda.Stream.null.ptr, int)
    assert real.cuda.runtime.CUDARuntimeError(_NOT_READY).args[0].startswith("cudaErrorNotReady")
    assert real.cuda.runtime.CUDARuntimeError(100).args[0].startswith("cudaErrorNoDevice")
    assert issubclass(real.cuda.memory.OutOfMemoryError, MemoryError)
    assert hasattr(real.cuda.MemoryPool, "free_bytes")
    inspect.signature(real.unique).bind(np.zeros(1), return_inverse=True)
    assert real.RawModule(code="", options=NVRTC_OPTIONS).options == NVRTC_OPTIONS


def test_cupy_and_the_driver_describe_a_card_as_their_stand_ins_do():
    real = pytest.importorskip("cupy")
    attributes = pytest.importorskip("cuda.bindings.driver").CUdevice_attribute
    for name in ("cudaDevAttrKernelExecTimeout", "cudaDevAttrCooperativeLaunch"):
        assert getattr(cupy.cuda.runtime, name) == getattr(real.cuda.runtime, name)
    assert gpu_probe._CAPABILITY_ATTRIBUTES == (
        attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
        attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    )
    for module, name in (("driver", "occupancyMaxActiveBlocksPerMultiprocessor"), ("runtime", "deviceGetAttribute")):
        own, theirs = (getattr(getattr(package.cuda, module), name) for package in (cupy, real))
        # Cython puts the signature in the docstring, with a type before each name.
        assert [name for name, _ in parameters(own)] == re.findall(r"(\w+)[,)]", theirs.__doc__.splitlines()[0])
    assert hasattr(real.RawKernel, "kernel")
    assert hasattr(real.cuda.Function, "ptr")
    assert real.cuda.runtime.CUDARuntimeError(702).args[0].startswith("cudaErrorLaunchTimeout")


def test_the_extras_ask_for_the_cupy_that_the_cuda_device_accepts():
    extras = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for extra in ("cuda", "cuda12"):
        assert extras[extra][0].endswith(">={}.{}".format(*gpu_probe.LEAST_CUPY))


def test_cupy_takes_the_options_that_the_methods_pass():
    real = pytest.importorskip("cupy")
    for name in ("argsort", "searchsorted", "concatenate", "stack"):
        own = [name for name, _ in parameters(getattr(cupy, name))]
        assert set(own) <= {name for name, _ in parameters(getattr(real, name))}, name
    assert "minlength" in dict(parameters(real.bincount))
    assert dict(parameters(real.linalg.qr))["mode"] == "reduced"
    assert all(isinstance(getattr(real, name), real.ufunc) for name in ("exp", "log", "maximum", "minimum"))
    for name, options in {"sum": "axis dtype keepdims", "max": "axis keepdims", "cumsum": "axis dtype"}.items():
        signature = getattr(real.ndarray, name).__doc__.splitlines()[0]
        assert all(option in signature for option in options.split()), signature
    operators = {name for name, value in vars(cupy.ndarray).items() if inspect.isfunction(value)} - {"_checked"}
    assert operators <= set(dir(real.ndarray))


def test_cupyx_has_everything_that_its_stand_in_has():
    real = pytest.importorskip("cupyx.scipy.sparse").csr_matrix
    (builder,) = (base.__init__ for base in real.__mro__ if base.__name__ == "_compressed_sparse_matrix")
    assert parameters(cupyx.csr_matrix.__init__) == parameters(builder)[:3]
    assert {name for name, value in vars(cupyx.csr_matrix).items() if inspect.isfunction(value)} <= set(dir(real))
    assert all(f"self.{field} = " in inspect.getsource(builder) for field in ("indices", "indptr"))
