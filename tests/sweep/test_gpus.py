"""The GPU side of a sweep, on emulated GPUs."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import gpufair
import standins
from gpufair import DeviceError, load_results
from gpufair.methods import METHODS, resolve
from gpufair.store import Store, read_records
from gpufair.sweep.worker import child
from gpufair.sweep.worker.batches import Batch, Detection, JobRange
from gpufair.sweep.worker.messages import RunBatch, as_array
from samples import SCORE_COLUMNS
from sweep import planted_method
from sweep.kit import ABCD, KARATE, added_worker, local_client, method, n_stored, process, wait_until, write_spec


@pytest.fixture
def gpus(planted, monkeypatch):
    """Two GPUs with CuPy alone."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv(standins.MODE_VARIABLE, "cupy")
    monkeypatch.setattr("gpufair.sweep.scheduling.cluster.find_spec", lambda name: None)
    with standins.installed(rapids=False):
        yield


@pytest.fixture
def gpu_client(gpus):
    """A cluster with a worker for both GPUs, and one for a core."""
    with local_client(n_threads=2) as client, added_worker(client, resources={"GPU": 0}):
        yield client


def devices(out):
    rows = load_results(out)
    assert set(rows["status"]) == {"ok"}
    return set(zip(rows["engine"], rows["detect_device"], rows["device"], strict=True))


def test_cuda_scores_everything_on_a_gpu_and_agrees_with_the_cpu(gpus, planted, sweep, tmp_path):
    spec = write_spec(tmp_path, KARATE, ABCD + "xi = 0.2\n", method("planted"), method(":scatter"), method("leiden"))
    gpufair.run_sweep(spec, tmp_path / "gpu", device="cuda")
    assert devices(tmp_path / "gpu") == {("kernel", "cuda", "cuda"), ("custom", "cpu", "cuda")}
    assert {call.gpu for call in planted()} <= {0, 1}
    workers = read_records(Store.open(tmp_path / "gpu"))[0]["workers"].values()
    assert sorted(sorted(worker["devices"]) for worker in workers) == [["cpu"], ["cuda:0", "cuda:1"]]
    sweep(spec, tmp_path / "cpu")
    on_gpu, on_cpu = (load_results(tmp_path / name)[list(SCORE_COLUMNS)].to_numpy() for name in ("gpu", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=1e-9, nan_ok=True)


def test_a_stuck_cpu_method_holds_up_no_gpu(gpu_client, sweep, tmp_path):
    """The CPU method is let go only when every GPU job is in the store."""
    gate, out = tmp_path / "gate", tmp_path / "out"
    tables = KARATE, method(":gated", gate=str(gate)), method("planted", seeds=12)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sweep, write_spec(tmp_path, *tables), out, client=gpu_client, device="auto")
        try:
            wait_until(lambda: running.done() or n_stored(out) == 12)
        finally:
            gate.touch()
    assert running.result().counts["ok"] == 15
    assert devices(out) == {("kernel", "cuda", "cuda"), ("custom", "cpu", "cpu")}


def test_a_poisoned_gpu_gets_a_new_process_and_a_broken_one_no_jobs(
    gpu_client, planted, sweep, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("GPUFAIR_TEST_BROKEN_GPUS", "0")
    spec = write_spec(tmp_path, KARATE, method("planted", fault=planted_method.POISONS), seeds=8)
    sweep(spec, tmp_path / "out", client=gpu_client, device="cuda")
    assert load_results(tmp_path / "out")["status"].tolist() == ["ok"] * 5 + ["failed", "ok", "ok"]
    assert {call.gpu for call in planted()} == {1}
    assert len({call.process for call in planted()}) > 1
    assert "GPU 0 of the worker at" in capsys.readouterr().err


def test_with_no_working_gpu_cuda_is_refused_and_auto_uses_the_cpu(gpus, sweep, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUFAIR_TEST_BROKEN_GPUS", "0 1")
    spec = write_spec(tmp_path, KARATE, method("planted"))
    with pytest.raises(DeviceError, match=r"No worker has a working GPU.*ZeroDivisionError"):
        sweep(spec, tmp_path / "out", device="cuda")
    assert not (tmp_path / "out").exists()
    sweep(spec, tmp_path / "out", device="auto")
    assert devices(tmp_path / "out") == {("kernel", "cpu", "cpu")}


def test_small_graphs_get_cugraph_only_on_request(gpus, tmp_path, monkeypatch):
    monkeypatch.setenv(standins.MODE_VARIABLE, "rapids")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    spec = write_spec(tmp_path, KARATE, method("louvain", engine=["auto", "cugraph", "igraph"]), seeds=2)
    with local_client() as client:
        outcome = gpufair.run_sweep(spec, tmp_path / "out", client=client, device="cuda")
    assert {row[:2] for row in devices(tmp_path / "out")} == {
        ("kernel", "cuda"),
        ("cugraph", "cuda"),
        ("igraph", "cpu"),
    }
    assert outcome.summary["engine"].tolist() == ["kernel", "cugraph", "igraph"]


@pytest.mark.slow
def test_a_real_local_cuda_cluster_needs_no_main_guard_and_no_working_cudf(planted, tmp_path):
    pytest.importorskip("dask_cuda")
    spec = write_spec(tmp_path, KARATE, ABCD + "xi = 0.2\n", method("planted", most_jobs=[998, 999], timeout=[60, 61]))
    spec.write_text(spec.read_text() + method("planted", fault=9, timeout=5) + method(":scatter"))
    # Dask-CUDA allows for a cuDF that is missing, but not for one that is broken.
    (tmp_path / "cudf.py").write_text("raise RuntimeError('this cuDF does not suit the driver')\n")
    script = tmp_path / "script.py"
    script.write_text(f"import gpufair\nprint('once')\ngpufair.run_sweep({str(spec)!r}, 'out', device='cuda')\n")
    emulated = {standins.MODE_VARIABLE: "cupy", "CUDA_VISIBLE_DEVICES": "0,1"}
    with process(script, cwd=tmp_path, DASK_CUDA_TEST_DISABLE_DEVICE_SPECIFIC="1", **emulated) as started:
        output, notes = started.communicate(timeout=300)
    assert (started.returncode, output) == (0, "once\n"), notes
    # On a slow machine there are lines of progress too.
    assert [line[:25] for line in notes.splitlines()[1:] if "of 24 jobs" not in line] == [
        "Running 24 jobs on 2 GPUs"
    ], notes
    assert devices(tmp_path / "out") == {("kernel", "cuda", "cuda"), ("custom", "cpu", "cuda")}
    assert {call.gpu for call in planted()} == {0, 1}
    workers = read_records(Store.open(tmp_path / "out"))[0]["workers"].values()
    assert sorted(name for worker in workers for name in worker["devices"] if name != "cpu") == ["cuda:0", "cuda:1"]


@pytest.mark.slow
def test_if_dask_cudas_workers_cannot_start_plain_dask_runs_the_gpus(tmp_path):
    pytest.importorskip("dask_cuda")
    spec = write_spec(tmp_path, KARATE, method("louvain"))
    script = tmp_path / "script.py"
    script.write_text(
        "import gpufair\nfrom dask_cuda import local_cuda_cluster, plugins\n"
        "local_cuda_cluster.worker_plugins = lambda **_: {plugins.PreImport('no_such_module')}\n"
        f"gpufair.run_sweep({str(spec)!r}, 'out', device='cuda')\n"
    )
    emulated = {standins.MODE_VARIABLE: "cupy", "CUDA_VISIBLE_DEVICES": "0"}
    with process(script, cwd=tmp_path, DASK_CUDA_TEST_DISABLE_DEVICE_SPECIFIC="1", **emulated) as started:
        notes = started.communicate(timeout=300)[1]
    assert (started.returncode, "Using the GPUs through plain Dask" in notes) == (0, True), notes
    assert devices(tmp_path / "out") == {("kernel", "cuda", "cuda")}


def test_a_job_goes_to_a_gpu_only_if_it_gains(gpu_client, sweep, tmp_path):
    methods = method("deepwalk", walks=1, length=5, dimensions=4), method("spectral"), method("planted")
    sweep(write_spec(tmp_path, KARATE, *methods, seeds=1), tmp_path / "out", client=gpu_client, device="auto")
    assert devices(tmp_path / "out") == {("kernel", "cpu", "cpu"), ("scipy", "cpu", "cpu"), ("kernel", "cuda", "cuda")}


def test_gpu_workers_alone_run_everything_and_a_note_says_what_to_add(gpus, sweep, tmp_path, capsys):
    spec = write_spec(tmp_path, ABCD + "xi = 0.2\n", method(":scatter"), method("planted"))
    sweep(spec, tmp_path / "out", device="auto")
    assert devices(tmp_path / "out") == {("custom", "cpu", "cuda"), ("kernel", "cuda", "cuda")}
    assert capsys.readouterr().err.count("dask worker --resources GPU=0") == 1


def test_gpus_take_over_when_the_last_core_leaves(gpus, sweep, tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "out"
    spec = write_spec(tmp_path, ABCD + "xi = 0.2\n", method(":gated", gate=str(gate)), seeds=6)
    with local_client() as client, ThreadPoolExecutor() as threads:
        try:
            with added_worker(client, resources={"GPU": 0}):
                running = threads.submit(sweep, spec, out, client=client, device="auto")
                wait_until(lambda: running.done() or gate.with_suffix(".reached").exists())
        finally:
            gate.touch()
        assert running.result().counts["ok"] == 6
    assert devices(out) == {("custom", "cpu", "cuda")}


def test_compiling_counts_towards_neither_a_jobs_limit_nor_its_time(emulated, monkeypatch):
    from standins import cupy

    compile_kernel, messages, limits = cupy.RawModule.get_function, [], []
    clock = [0.0]

    def slowly(module, name):
        limits.append(messages[-1].limit_seconds)
        clock[0] += 100
        return compile_kernel(module, name)

    monkeypatch.setattr(cupy.RawModule, "get_function", slowly)
    monkeypatch.setattr(child, "time", SimpleNamespace(perf_counter=lambda: time.perf_counter() + clock[0]))
    monkeypatch.setattr(child.Runner, "_warm_up", lambda *_: None)
    parameters = resolve(METHODS.find("louvain"), {}).parameters
    flags = {"is_batched": True, "uses_weights": False, "uses_direction": False, "repair": None}
    louvain = Detection("louvain", "kernel", parameters, None, 5, {"greedy": "key"}, {}, gpu_edges=0, **flags)
    batch = Batch([JobRange(0, louvain, np.arange(1))], 0, [], 5, 5, detects_on_gpu=True)
    order = RunBatch(batch, {0: as_array(gpufair.load("karate"))}, scores=True, returns_labels=True)
    ended = child.Runner(emulated, [], messages.append).run(order)
    *_, began, done = messages
    assert (set(limits), began.limit_seconds, done.status) == ({900}, 5, "ok")
    assert done.columns["detect_seconds"] + done.columns["score_seconds"] < ended.seconds < 100
