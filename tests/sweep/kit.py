"""What the tests of sweeps and stores share."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from gpufair import load_results

HERE = Path(__file__).parent
KARATE = '[[graphs]]\ndataset = "karate"\n'
ABCD = (
    '[[graphs]]\ngenerator = "abcd"\nn = 60\nmin_community = 15\nmax_community = 30\nmin_degree = 3\nmax_degree = 9\n'
)
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def method(name, **parameters):
    """Return a [[methods]] table. A name that begins with a colon is a function of `own_methods`."""
    name = f"own_methods{name}" if name.startswith(":") else name
    return f'[[methods]]\nname = "{name}"\n' + "".join(f"{key} = {value!r}\n" for key, value in parameters.items())


def write_spec(folder, *tables, seeds=3, timeout=60):
    folder.mkdir(exist_ok=True)
    if not (folder / "own_methods.py").exists():
        shutil.copy(HERE / "own_methods.py", folder)
    (folder / "sweep.toml").write_text(f"seeds = {seeds}\ntimeout = {timeout}\n" + "".join(tables))
    return folder / "sweep.toml"


def write_network(folder, truth="aaabbb"):
    """Write two triangles joined by an edge, and return their [[graphs]] table."""
    folder.mkdir(exist_ok=True)
    (folder / "edges.txt").write_text("10 11\n11 12\n10 12\n13 14\n14 15\n13 15\n12 13\n")
    (folder / "truth.txt").write_text("".join(f"{10 + node} {ord(label)}\n" for node, label in enumerate(truth)))
    return '[[graphs]]\nfile = "edges.txt"\ntruth = "truth.txt"\n'


def assert_same_rows(folder, other):
    """Compare two stores' rows, timings apart, and check that each holds every job once even when read directly."""
    frames = [load_results(one).drop(columns=["detect_seconds", "score_seconds"]) for one in (folder, other)]
    assert_frame_equal(*frames, check_exact=True)
    for one in (folder, other):
        assert sorted(pq.read_table(one / "results", columns=["job"])["job"].to_pylist()) == sorted(frames[0]["job"])


def fingerprint(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in sorted(folder.rglob("*")) if path.is_file()}


def n_stored(folder):
    return sum(pq.read_metadata(path).num_rows for path in (folder / "results").glob("*.parquet"))


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return answer


def environment(**extra):
    """Return an environment in which new Python processes run `startup/sitecustomize.py`."""
    paths = os.pathsep.join([str(HERE / "startup"), str(HERE.parent)])
    return {**os.environ, "PYTHONPATH": paths, "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False", **extra}


@contextmanager
def process(*arguments, output=subprocess.PIPE, cwd=None, **variables):
    """Start Python with these arguments, and afterwards kill it and whatever it started."""
    command = [sys.executable, *map(str, arguments)]
    options = {"stdout": output, "stderr": output, "text": True, "cwd": cwd, "env": environment(**variables)}
    with subprocess.Popen(command, **options) as started:
        try:
            yield started
        finally:
            for member in [*descendants(started), started] if started.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    member.kill()


def descendants(started):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(started.pid).children(recursive=True)
    return []


def is_gone(member):
    with suppress(psutil.NoSuchProcess):
        return member.status() == psutil.STATUS_ZOMBIE
    return True


def sweep_process(spec, out, *options, **variables):
    return process("-m", "gpufair", "sweep", spec, "--out", out, "--no-report", *options, **variables)


@contextmanager
def scheduler(folder, *options):
    file = folder / "scheduler.json"
    command = ["-m", "dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file, *options]
    with process(*command, output=subprocess.DEVNULL, cwd=folder) as started:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield file, started


def worker(file, *options, **variables):
    command = ["-m", "dask", "worker", *LOOPBACK, "--scheduler-file", file, "--no-nanny", "--nthreads", 1, *options]
    return process(*command, "--local-directory", file.parent, output=subprocess.DEVNULL, cwd=file.parent, **variables)


@contextmanager
def local_client(n_workers=1, n_threads=1):
    import dask
    from distributed import Client, LocalCluster

    private = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    shape = {"n_workers": n_workers, "threads_per_worker": n_threads, "processes": False, "memory_limit": 0}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(**private, **shape, scheduler_kwargs={"dashboard": False}) as cluster,
        Client(cluster, set_as_default=False) as started,
    ):
        yield started


@contextmanager
def added_worker(client, **options):
    """Add a worker in this process to a `local_client`'s cluster."""
    from distributed import Worker

    async def start():
        private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
        return await Worker(client.scheduler.address, **{"nthreads": 1, **private, **options})

    started = client.sync(start)
    try:
        yield started
    finally:
        client.sync(started.close)


@pytest.fixture(scope="module")
def sweep():
    """`run_sweep` on one core of a cluster that the module's tests share."""
    from gpufair import run_sweep

    with local_client() as client:
        yield lambda spec, out, **options: run_sweep(spec, out, **{"client": client, "device": "cpu", **options})


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the gpufair command in this process, and return its exit status, output and notes."""
    from gpufair.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["gpufair", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, *capsys.readouterr()

    return run
