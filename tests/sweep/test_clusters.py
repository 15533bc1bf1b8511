"""Real processes: signals, kills, and a separate scheduler whose workers come and go."""

import json
import random
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import InputError, load_results
from gpufair.store import rescore
from gpufair.sweep.worker import job_tasks, session
from gpufair.sweep.worker.survey import mismatch, own_software
from sweep import kit, own_methods
from sweep.kit import ABCD, KARATE, assert_same_rows, method, n_stored, wait_until, write_network, write_spec

slow = pytest.mark.slow
# The driver may not yet have heard of the last rows that a worker wrote.
STOPPED = r"Stopped with [0-3] of 4 jobs stored\. Run the same command to go on\."


def half_stuck(folder):
    """Return a sweep of three jobs that finish, and one that waits for the file `gate`."""
    return write_spec(folder, KARATE, method(":scatter"), method(":gated", gate=str(folder / "gate"), seeds=1))


def wait_until_stuck(folder):
    wait_until(lambda: (folder / "gate.reached").exists() and n_stored(folder / "out") == 3)


@pytest.mark.parametrize(
    "stop", [pytest.param(signal.SIGINT, marks=slow), pytest.param(signal.SIGTERM, marks=slow), signal.SIGKILL]
)
def test_a_stopped_sweep_has_stored_its_finished_jobs_and_leaves_no_process(sweep, tmp_path, stop):
    gate, out = tmp_path / "gate", tmp_path / "out"
    with kit.sweep_process(spec := half_stuck(tmp_path), out, "--workers", 2, "--device", "cpu") as driver:
        wait_until_stuck(tmp_path)
        children = kit.descendants(driver)
        listening = {
            connection.laddr.ip
            for member in (psutil.Process(driver.pid), *children)
            for connection in member.net_connections()
            if connection.status == psutil.CONN_LISTEN
        }
        driver.send_signal(stop)
        _, notes = driver.communicate(timeout=60)
    assert listening == {"127.0.0.1"}
    assert children
    wait_until(lambda: all(map(kit.is_gone, children)))
    if stop != signal.SIGKILL:
        assert driver.returncode == 128 + stop
        assert re.fullmatch(STOPPED, notes.splitlines()[-1]), notes
        assert "Traceback" not in notes
    gate.touch()
    assert sweep(spec, out).n_run == 1
    assert not list(out.rglob("*.tmp"))


@slow
def test_random_kills_of_driver_workers_and_children_change_no_row(sweep, tmp_path):
    rng = random.Random(2)
    tables = KARATE, ABCD + "xi = [0.2, 0.4]\ninstances = 3\n", method("louvain", seeds=40)
    calm, out = tmp_path / "calm", tmp_path / "out"
    spec = write_spec(tmp_path, *tables, method(":scatter", slow_until=str(calm)), seeds=60)
    with ExitStack() as stack:
        file, _ = stack.enter_context(kit.scheduler(tmp_path))

        def start_worker():
            return stack.enter_context(kit.worker(file))

        def start_driver():
            return stack.enter_context(kit.sweep_process(spec, out, "--scheduler-file", file, "--device", "cpu"))

        workers, driver = [start_worker(), start_worker()], start_driver()
        for victim in rng.sample(["driver", "worker", "child"] * 2, 6):
            wait_until(lambda: _children(workers))
            time.sleep(rng.uniform(0, 1.5))
            assert driver.poll() is None, "the sweep ended before the last kill"
            if victim == "driver":
                driver.kill()
                driver.wait()
                # Its children would linger for some seconds, and be mistaken here for the next driver's.
                for child in _children(workers):
                    child.kill()
                driver = start_driver()
            elif victim == "worker":
                workers.pop(rng.randrange(2)).kill()
                workers.append(start_worker())
            else:
                with suppress(psutil.NoSuchProcess):
                    rng.choice(wait_until(lambda: _children(workers))).kill()
        assert wait_until(lambda: n_stored(out)) < 700
        calm.touch()
        sweep(spec, tmp_path / "unbroken")
        _, notes = driver.communicate(timeout=120)
        assert driver.returncode == 0, notes
    assert rescore(out, device="cpu") == 700
    assert_same_rows(out, tmp_path / "unbroken")


def _children(workers):
    return [child for worker in workers for child in kit.descendants(worker) if not kit.is_gone(child)]


@slow
def test_workers_over_tls_must_match_in_version(sweep, tmp_path):
    from distributed import Client, Security

    pem = tmp_path / "cluster.pem"
    temporary = Security.temporary()
    pem.write_text(temporary.tls_ca_file + temporary.tls_client_key)
    tls = ["--tls-ca-file", pem, "--tls-cert", pem, "--tls-key", pem]
    security = Security(require_encryption=True, tls_ca_file=str(pem), tls_client_cert=str(pem))
    inputs, out = tmp_path / "inputs", tmp_path / "out"
    spec = write_spec(inputs, write_network(inputs), ABCD + "xi = 0.2\n", method(":scatter"))
    sweep(spec, tmp_path / "local")
    with (
        kit.scheduler(tmp_path, *tls) as (file, _),
        kit.worker(file, *tls),
        kit.worker(file, *tls, GPUFAIR_TEST_VERSION="0.0.1") as outdated,
    ):
        address = json.loads(file.read_text())["address"]
        with kit.sweep_process(spec, out, "--scheduler", address, "--workers", 2, *tls) as driver:
            _, notes = driver.communicate(timeout=120)
        assert (driver.returncode, out.exists()) == (2, False)
        assert f"it has gpufair 0.0.1, but the driver has {gpufair.__version__}" in notes

        outdated.kill()
        with Client(address, security=security, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == 1)
        gpufair.run_sweep(spec, out, scheduler=address, security=security, device="cpu")
    assert_same_rows(out, tmp_path / "local")


def test_workers_must_agree_on_libraries_that_results_depend_on():
    worker = {"software": own_software(), "libraries": {"igraph": "1.0.0", "pandas": "3.0.0"}}
    assert mismatch(worker, {"igraph": "1.0.0", "pandas": "3.0.6", "infomap": "2"}) is None
    assert "igraph: 1.0.0 and 1.1.0" in mismatch(worker, {"igraph": "1.1.0"})


@slow
def test_workers_need_no_shared_file_system(sweep, tmp_path):
    project, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    tables = write_network(project), ABCD + "xi = 0.2\ninstances = 3\n", method(":scatter")
    sweep(write_spec(project, *tables, seeds=2), project / "out")
    sweep(spec := write_spec(project, *tables, ABCD + "xi = 0.3\n", seeds=4), tmp_path / "local")
    elsewhere.mkdir()
    # This path leads to another place in the worker, which has another working folder.
    out = "/proc/self/cwd/out"
    with (
        kit.scheduler(elsewhere) as (file, _),
        kit.sweep_process(spec, out, "--scheduler-file", file, "--device", "cpu", cwd=project) as driver,
    ):
        assert driver.stderr.readline().startswith("Read ")
        for name in ("edges.txt", "truth.txt", "own_methods.py"):
            (project / name).unlink()
        with kit.worker(file):
            assert driver.wait(120) == 0
    assert not (elsewhere / "out").exists()
    assert rescore(project / "out", device="cpu") == 20
    assert_same_rows(project / "out", tmp_path / "local")


def test_a_task_that_outlives_its_driver_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "DRIVER_CHECK_SECONDS", 3600)
    gate, out, spec = tmp_path / "gate", tmp_path / "out", half_stuck(tmp_path)
    with kit.local_client(n_threads=2) as client:
        (worker,) = client.cluster.workers.values()
        with kit.sweep_process(spec, out, "--scheduler", client.scheduler.address, "--device", "cpu") as driver:
            wait_until_stuck(tmp_path)
            driver.kill()
        # The next command to take the store's lock shuts the dead driver's tasks out.
        assert rescore(out, device="cpu") == 3
        before = kit.fingerprint(out)
        gate.touch()
        wait_until(lambda: not worker.state.all_running_tasks)
        assert kit.fingerprint(out) == before


@slow
def test_a_dead_drivers_children_are_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "DRIVER_CHECK_SECONDS", 0.1)
    earlier = set(psutil.Process().children())
    with kit.local_client(n_threads=2) as client:
        options = "--scheduler", client.scheduler.address, "--device", "cpu"
        with kit.sweep_process(half_stuck(tmp_path), tmp_path / "out", *options) as driver:
            wait_until_stuck(tmp_path)
            children = set(psutil.Process().children()) - earlier - {psutil.Process(driver.pid)}
            assert children
            driver.kill()
        wait_until(lambda: all(map(kit.is_gone, children)))


def test_a_batch_that_dask_runs_twice_leaves_each_job_once(sweep, tmp_path, monkeypatch):
    def erratic(graph, *, seed):
        return np.random.default_rng().integers(5, size=graph.n_nodes)

    compute, store = job_tasks._Task.compute, job_tasks._Task.store

    def store_twice(task, finished):
        store(task, compute(task, task.batch.ranges))
        store(task, finished)

    monkeypatch.setattr(job_tasks, "secede", lambda: None)
    monkeypatch.setattr(job_tasks._Task, "store", store_twice)
    rows = sweep({"seeds": 20, "graphs": [{"dataset": "karate"}], "methods": [erratic]}, tmp_path).results()
    assert (len(rows), n_stored(tmp_path), len(pq.read_table(tmp_path / "superseded"))) == (20, 20, 20)
    rescore(tmp_path, device="cpu")
    assert load_results(tmp_path)["modularity"].equals(rows["modularity"])


def test_a_scheduler_that_is_not_there_is_one_message(tmp_path, monkeypatch):
    monkeypatch.setattr("gpufair.sweep.scheduling.cluster._CONNECT_SECONDS", 0.2)
    spec = write_spec(tmp_path, KARATE, method("leiden"))
    with pytest.raises(InputError, match="no scheduler file"):
        gpufair.run_sweep(spec, tmp_path / "out", scheduler_file=tmp_path / "absent.json")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot join the scheduler"):
            gpufair.run_sweep(spec, tmp_path / "out", scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert not (tmp_path / "out").exists()


@slow
def test_a_lost_scheduler_ends_the_sweep_with_its_rows_stored(tmp_path):
    spec, out = half_stuck(tmp_path), tmp_path / "out"
    with (
        kit.scheduler(tmp_path) as (file, scheduler),
        kit.sweep_process(spec, out, "--scheduler-file", file, "--device", "cpu") as driver,
        kit.worker(file, "--nthreads", 2),
    ):
        wait_until_stuck(tmp_path)
        scheduler.kill()
        _, notes = driver.communicate(timeout=120)
    assert (driver.returncode, len(load_results(out))) == (2, 3)
    assert "The scheduler was lost" in notes
    assert "Traceback" not in notes, notes


@slow
def test_sigterm_stops_a_sweep_whose_scheduler_is_frozen(tmp_path):
    spec, out = half_stuck(tmp_path), tmp_path / "out"
    with (
        kit.scheduler(tmp_path) as (file, scheduler),
        kit.sweep_process(spec, out, "--scheduler-file", file, "--device", "cpu") as driver,
        kit.worker(file, "--nthreads", 2),
    ):
        wait_until_stuck(tmp_path)
        scheduler.send_signal(signal.SIGSTOP)
        driver.terminate()
        _, notes = driver.communicate(timeout=120)
    assert driver.returncode == 128 + signal.SIGTERM
    assert re.fullmatch(STOPPED, notes.splitlines()[-1]), notes


@slow
def test_a_job_that_kills_its_workers_fails_alone(tmp_path):
    spec, out = write_spec(tmp_path, KARATE, method(":faulty", fault="parricide"), seeds=5), tmp_path / "out"
    with ExitStack() as stack:
        file, _ = stack.enter_context(kit.scheduler(tmp_path))
        driver = stack.enter_context(kit.sweep_process(spec, out, "--scheduler-file", file, "--device", "cpu"))
        n_workers = 0
        while driver.poll() is None:
            assert (n_workers := n_workers + 1) < 20
            worker = stack.enter_context(kit.worker(file))
            wait_until(lambda worker=worker: worker.poll() is not None or driver.poll() is not None)
    rows = load_results(out)
    assert rows["status"].tolist() == ["ok", "ok", "failed", "ok", "ok"]
    assert rows["reason"][2] == "Its worker was lost."


def test_a_graph_whose_worker_is_lost_is_the_stored_one_even_if_its_generator_never_repeats(tmp_path):
    def erratic(*, seed):
        return np.random.default_rng().integers(30, size=(200, 2)), np.arange(30) % 2

    gate, out = tmp_path / "gate", tmp_path / "out"
    methods = [{"name": own_methods.gated, "gate": str(gate), "first": 1}]
    sweep = {"seeds": 5, "graphs": [{"generator": erratic}], "methods": methods}
    with kit.local_client() as client, ThreadPoolExecutor() as threads:
        running = threads.submit(gpufair.run_sweep, sweep, out, client=client, device="cpu")
        try:
            wait_until(lambda: running.done() or (n_stored(out) and gate.with_suffix(".reached").exists()))
            (first,) = client.cluster.workers.values()
            client.sync(first.close)
        finally:
            gate.touch()
        with kit.added_worker(client):
            running.result()
    before = running.result().results()["modularity"]
    assert rescore(out, device="cpu") == 5
    assert load_results(out)["modularity"].equals(before)


def test_an_adaptive_cluster_grows_from_nothing_and_shrinks_again(tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "out"
    spec = write_spec(tmp_path, KARATE, method(":gated", gate=str(gate)), seeds=20)
    with kit.local_client(n_workers=0) as client, ThreadPoolExecutor() as threads:
        client.cluster.adapt(minimum=0, maximum=3, interval="100ms")
        running = threads.submit(gpufair.run_sweep, spec, out, client=client, device="cpu")
        try:
            wait_until(lambda: running.done() or sum(map(bool, client.processing().values())) == 3)
            names = {key[0].partition("-")[0] for keys in client.processing().values() for key in keys}
        finally:
            gate.touch()
        assert running.result().counts["ok"] == 20
        wait_until(lambda: not client.nthreads())
    assert "own_methods:gated" in names


@slow
def test_the_dashboard_is_on_loopback(tmp_path):
    pytest.importorskip("bokeh")
    spec = write_spec(tmp_path, KARATE, method(":gated", gate=str(tmp_path / "gate")))
    with kit.sweep_process(spec, tmp_path / "out", "--dashboard", "--workers", 1, "--device", "cpu") as driver:
        link = next(line.split()[-1] for line in driver.stderr if "dashboard" in line)
        assert link.startswith("http://localhost:")
        with build_opener(ProxyHandler({})).open(link.replace("localhost", "127.0.0.1")) as page:
            assert "Dask Diagnostic UI" in page.read().decode()
        connections = psutil.Process(driver.pid).net_connections()
        assert {one.laddr.ip for one in connections if one.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
