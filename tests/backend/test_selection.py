"""Choosing a device."""

import subprocess
import sys
import warnings
from unittest.mock import Mock

import pytest

import standins
from gpufair import DeviceError, InputError
from gpufair.backend import get_device, unused_gpu_warning
from gpufair.backend.devices import gpu_probe
from gpufair.methods import METHODS, resolve
from standins import cudf, rmm
from standins.cupy import card, cuda


@pytest.mark.parametrize("rapids", [False, True])
def test_auto_takes_a_working_gpu(rapids):
    with standins.installed(rapids=rapids):
        assert (get_device().name, get_device().has_rapids) == ("cuda", rapids)


def test_with_no_gpu_auto_takes_the_cpu_and_cuda_is_refused(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with standins.installed(rapids=True):
        assert get_device().name == "cpu"
        with pytest.raises(DeviceError, match="no GPU is visible"):
            get_device("cuda")


def test_a_gpu_that_launches_nothing_is_not_used(monkeypatch):
    with standins.installed(rapids=False) as cupy:
        monkeypatch.setattr(cupy.RawModule, "get_function", lambda *_: lambda *_: None)
        with pytest.raises(DeviceError, match="test kernel gave"):
            get_device("cuda")
        with pytest.warns(RuntimeWarning, match="Using the CPU"):
            assert get_device().name == "cpu"


def set_up_machine(
    monkeypatch, *, driver=13000, cupy=13000, version="14.2.0", capability=(9, 0), error=None, visible=None
):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    if not driver:
        monkeypatch.setattr(gpu_probe, "CDLL", Mock(side_effect=OSError))
    if not cupy:
        monkeypatch.setattr(gpu_probe, "find_spec", lambda name: None)
    monkeypatch.setattr(standins.cupy, "__version__", version)
    monkeypatch.setattr(card, "capability", () if error else capability)
    monkeypatch.setattr(cuda.runtime, "driverGetVersion", lambda: driver)
    monkeypatch.setattr(cuda.driver, "get_build_version", lambda: cupy)
    monkeypatch.setattr(cuda.runtime, "getDeviceCount", Mock(return_value=1, side_effect=error))


@pytest.mark.parametrize(
    ("machine", "device", "words"),
    [
        ({"driver": 12040}, "cpu", ["built for CUDA 13", "only CUDA 12.4", "[cuda12] or [rapids12]"]),
        ({"driver": 12040, "visible": "GPU-8932f937"}, "cpu", ["[cuda12]"]),
        ({"driver": 12040, "cupy": None}, "cpu", ["CuPy is not installed", "[cuda12]"]),
        ({"cupy": None}, "cpu", ["CuPy is not installed", "[cuda] or [rapids]"]),
        ({"driver": 11080}, "cpu", ["only CUDA 11.8", "Update"]),
        ({"capability": (7, 0)}, "cpu", ["capability 7.0, which CUDA 13 does not support", "[cuda12]"]),
        ({"capability": (7, 0), "cupy": None}, "cpu", ["CuPy is not installed", "[cuda12]"]),
        ({"capability": (7, 5)}, "cuda", []),
        ({"version": "14.1.1"}, "cpu", ["CuPy is version 14.1.1", "needs 14.2"]),
        ({"version": "14.10.0"}, "cuda", []),
        ({"version": "15.0.0a1"}, "cuda", []),
        ({"error": RuntimeError("cudaErrorSystemDriverMismatch")}, "cpu", ["DriverMismatch", "nvidia-smi"]),
        ({"error": RuntimeError("cudaErrorNoDevice")}, "cpu", ["finds no GPU"]),
        ({"error": RuntimeError("cudaErrorNoDevice"), "visible": "99"}, "cpu", []),
        ({"driver": None}, "cpu", []),
        ({"driver": 12040, "visible": ""}, "cpu", []),
        ({"cupy": None, "visible": "-1"}, "cpu", []),
        ({"driver": 12040, "cupy": 12090, "capability": (7, 0)}, "cuda", []),
        ({"cupy": 12090}, "cuda", []),
    ],
)
def test_auto_warns_once_of_a_gpu_that_it_cannot_use(machine, device, words):
    with (
        standins.installed(rapids=False),
        pytest.MonkeyPatch.context() as monkeypatch,
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        set_up_machine(monkeypatch, **machine)
        assert get_device().name == get_device().name == device
        sentence = unused_gpu_warning()
    assert [str(warning.message) for warning in caught] == ([sentence] if words else [])
    assert all(word in sentence for word in words) if words else sentence is None


@pytest.mark.parametrize("software", [{}, {"cupy": None}, {"cupy": 12090}, {"driver": 12040}, {"driver": 11080}])
def test_a_card_before_volta_is_refused_with_no_advice_to_install_anything(software):
    with standins.installed(rapids=False), pytest.MonkeyPatch.context() as monkeypatch:
        set_up_machine(monkeypatch, capability=(6, 1), **software)
        assert unused_gpu_warning() == (
            "Using the CPU, because the GPU has compute capability 6.1, and gpufair needs 7.0 (Volta) or later."
        )
        with pytest.raises(DeviceError, match=r"needs 7\.0"):
            get_device("cuda")


@pytest.mark.parametrize("broken", ["cudf", "cugraph", "rmm"])
def test_if_rapids_does_not_import_the_gpu_runs_on_cupy_alone(monkeypatch, broken):
    with standins.installed(rapids=True):
        monkeypatch.setitem(sys.modules, f"standins.{broken}", None)
        with pytest.warns(RuntimeWarning, match=rf"without cuDF and cuGraph.*{broken}.*its \[rapids\] extra"):
            device = get_device()
    assert (device.name, device.has_rapids) == ("cuda", False)


def test_if_cudf_fails_in_use_cupy_gets_its_own_allocator_back(monkeypatch):
    def fail(data):
        cuda.set_allocator("RMM")
        raise RuntimeError("libcudf is broken")

    monkeypatch.setattr(cudf, "Series", fail)
    allocator = cuda.get_allocator()
    with standins.installed(rapids=True), pytest.warns(RuntimeWarning, match="libcudf is broken"):
        assert not get_device("cuda").has_rapids
    assert cuda.get_allocator() == allocator


def test_rapids_is_not_blamed_for_a_broken_gpu(monkeypatch):
    with standins.installed(rapids=True) as cupy, warnings.catch_warnings(action="error"):
        monkeypatch.setattr(cupy.RawModule, "get_function", lambda *_: lambda *_: None)
        with pytest.raises(DeviceError, match="test kernel gave"):
            get_device("cuda")


@pytest.mark.parametrize("where", [{"n_edges": 10**7}, {"stored": ["cugraph"]}], ids=["large", "stored"])
def test_ecg_runs_on_cugraph_only_on_request(where):
    def engine(method, asked):
        return resolve(METHODS.find(method), {}, asked, has_rapids=True, **where).engine_name

    assert engine("ecg", "auto") == "kernel"
    assert engine("ecg", "cugraph") == engine("louvain", "auto") == "cugraph"


def test_rapids_gets_a_pool_that_starts_empty_and_counts_as_free():
    with standins.installed(rapids=True):
        plain, device = rmm.mr.get_current_device_resource(), get_device("cuda")
        counter = rmm.mr.get_current_device_resource()
        pool = counter.get_upstream()
        assert (pool.pool_size(), pool.get_upstream()) == (0, plain)
        pool.size, counter.allocation_counts.current_bytes = 5000, 1000
        assert device.free_bytes() == cuda.runtime.memGetInfo()[0] + 4000


def test_a_users_own_pool_is_kept():
    with standins.installed(rapids=True):
        own = rmm.mr.PoolMemoryResource(rmm.mr.CudaMemoryResource(), 5000)
        rmm.mr.set_current_device_resource(own)
        assert get_device("cuda").free_bytes() == cuda.runtime.memGetInfo()[0] + 5000
        assert rmm.mr.get_current_device_resource() is own


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="Choose from: auto, cpu, cuda, numpy"):
        get_device("gpu")


def test_importing_is_silent_and_loads_nothing_heavy():
    heavy = "{'cupy', 'cudf', 'dask', 'igraph', 'pandas', 'pyarrow', 'scipy'}"
    code = f"import sys, gpufair; assert not {heavy} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
