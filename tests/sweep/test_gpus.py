"""The GPU side of a sweep, on emulated GPUs."""

import os
import pickle
import time
from types import SimpleNamespace

import numpy as np
import pytest

import gpufair
import standins
from gpufair import DeviceError, load_results
from gpufair.methods import METHODS, resolve
from gpufair.store import Store, read_records
from gpufair.sweep.worker import child
from gpufair.sweep.worker.messages import Batch, JobGroup
from samples import SCORE_COLUMNS
from sweep import kit, planted_method
from sweep.kit import ABCD, KARATE, local_client, method, n_stored, process, wait_until, write_spec


@pytest.fixture
def gpus(planted, monkeypatch):
    """Two GPUs with CuPy alone."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    monkeypatch.setenv(standins.MODE_VARIABLE, "cupy")
    monkeypatch.setattr("gpufair.sweep.scheduling.cluster.find_spec", lambda name: None)
    with standins.installed(rapids=False):
        yield


def devices(out):
    rows = load_results(out)
    assert set(rows["status"]) == {"ok"}
    return set(zip(rows["engine"], rows["detect_device"], rows["device"], strict=True))


def test_cuda_scores_everything_on_a_gpu_and_agrees_with_the_cpu(gpus, planted, sweep, tmp_path):
    spec = write_spec(tmp_path, KARATE, ABCD + "xi = 0.2\n", method("planted"), method(":scatter"), method("leiden"))
    gpufair.run_sweep(spec, tmp_path / "gpu", device="cuda")
    assert devices(tmp_path / "gpu") == {("kernel", "cuda", "cuda"), ("custom", "cpu", "cuda")}
    assert {call.gpu for call in planted()} <= {0, 1}
    (machine,) = read_records(Store.open(tmp_path / "gpu"))[0]["workers"].values()
    assert {"cuda:0", "cuda:1"} <= machine["devices"].keys()
    sweep(spec, tmp_path / "cpu")
    on_gpu, on_cpu = (load_results(tmp_path / name)[list(SCORE_COLUMNS)].to_numpy() for name in ("gpu", "cpu"))
    assert on_gpu == pytest.approx(on_cpu, abs=1e-9, nan_ok=True)


def test_a_stuck_cpu_method_holds_up_no_gpu(gpus, sweep, tmp_path):
    """The CPU method is let go only when every GPU job, on graphs generated meanwhile, is in the store."""
    from concurrent.futures import ThreadPoolExecutor

    gate, out = tmp_path / "gate", tmp_path / "out"
    tables = KARATE, ABCD + "xi = 0.2\ninstances = 3\n", method(":gated", gate=str(gate)), method("planted")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sweep, write_spec(tmp_path, *tables), out, device="auto")
        try:
            wait_until(lambda: running.done() or n_stored(out) == 12, 30)
        finally:
            gate.touch()
    assert running.result().counts["ok"] == 24
    assert devices(out) == {("kernel", "cuda", "cuda"), ("custom", "cpu", "cpu")}


def test_a_poisoned_gpu_gets_a_new_process_and_a_broken_one_no_jobs(
    gpus, planted, sweep, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("GPUFAIR_TEST_BROKEN_GPUS", "0")
    spec = write_spec(tmp_path, KARATE, method("planted", fault=planted_method.POISONS), seeds=8)
    sweep(spec, tmp_path / "out", device="cuda")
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
def test_a_real_local_cuda_cluster_shards_jobs_for_a_script_with_no_main_guard(planted, tmp_path):
    pytest.importorskip("dask_cuda")
    spec = write_spec(tmp_path, KARATE, ABCD + "xi = 0.2\n", method("planted", most_jobs=[998, 999], timeout=[60, 61]))
    spec.write_text(spec.read_text() + method("planted", fault=9, timeout=5) + method(":scatter"))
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


def test_a_job_goes_to_a_gpu_only_if_it_gains_and_idle_cores_take_kernel_jobs(gpus, planted, sweep, tmp_path):
    walks = method("deepwalk", walks=1, length=5, dimensions=4)
    sweep(
        write_spec(tmp_path, KARATE, walks, method("kcut"), method("spectral"), seeds=1),
        tmp_path / "arrays",
        device="auto",
    )
    assert devices(tmp_path / "arrays") == {("kernel", "cpu", "cpu"), ("scipy", "cpu", "cpu")}
    sweep(write_spec(tmp_path, KARATE, method("planted"), seeds=2), tmp_path / "few", device="auto")
    assert devices(tmp_path / "few") == {("kernel", "cpu", "cpu")}
    # Their time limits keep these from sharing a batch, so there is one for every lane.
    batches = (method("planted", most_jobs=limit, timeout=limit) for limit in range(60, 66))
    sweep(write_spec(tmp_path, KARATE, *batches, seeds=6), tmp_path / "many", device="auto")
    assert devices(tmp_path / "many") == {("kernel", "cpu", "cpu"), ("kernel", "cuda", "cuda")}


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
@pytest.mark.slow
def test_core_lanes_are_free_of_dask_cudas_pinning(tmp_path):
    from distributed import Client

    def count_cores(graph, *, seed):
        return [node % len(os.sched_getaffinity(0)) for node in range(graph.n_nodes)]

    cores, pin = os.sched_getaffinity(0), pytest.importorskip("dask_cuda.plugins").CPUAffinity
    with (
        kit.scheduler(tmp_path) as (file, _),
        kit.worker(file),
        Client(scheduler_file=file, set_as_default=False) as client,
    ):
        client.wait_for_workers(1)
        client.register_plugin(pin([min(cores)]))
        assert len(client.submit(os.sched_getaffinity, 0).result()) == 1
        sweep = {"graphs": [{"dataset": "karate"}], "methods": [count_cores]}
        rows = gpufair.run_sweep(sweep, tmp_path / "out", client=client, device="cpu").results()
    assert rows["n_communities"].tolist() == [min(len(cores), 34)]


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
    jobs = [JobGroup("karate", resolve(METHODS.find("louvain"), {}).parameters, np.arange(1))]
    graphs = {"karate": pickle.dumps(gpufair.load("karate"))}
    batch = Batch("detect and score", "louvain", "kernel", jobs, 5, 5, 5, graphs=graphs)
    child.Runner(emulated, [], SimpleNamespace(send=messages.append)).run(batch)
    *_, began, done, ended = messages
    assert (set(limits), began.limit_seconds, done.status) == ({900}, 5, "ok")
    assert done.detect_seconds + done.score_seconds < ended.seconds < 100
