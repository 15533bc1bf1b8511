"""The scripts that are meant for a GPU, run on the emulated one."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import standins
from gpufair.backend.launch.source import load_program, program_names, variants_of
from gpufair.methods import METHODS

SCRIPTS = Path(__file__).parents[2] / "scripts"
STARTUP = Path(standins.__file__).parent / "startup" / "sitecustomize.py"


def run(script, *arguments, rapids=False, **variables):
    environment = {**standins.environment(rapids=rapids), **variables}
    command = [sys.executable, SCRIPTS / script, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)


def run_planted(tmp_path, code, *arguments, **variables):
    """Run gpu_check with this code at the start of every process."""
    (tmp_path / "sitecustomize.py").write_text(f"{STARTUP.read_text()}\n{textwrap.dedent(code)}")
    paths = f"{tmp_path}{os.pathsep}{standins.environment(rapids=False)['PYTHONPATH']}"
    return run("gpu_check", "--small", *arguments, PYTHONPATH=paths, **variables)


def verdicts(done):
    return dict(line.split()[:2] for line in done.stdout.partition("\n\n")[0].splitlines() if not line.startswith(" "))


@pytest.mark.slow
def test_gpu_check_passes_with_only_cupy_and_times_each_kernel_beside_the_cpu(tmp_path):
    absent = "scipy sklearn psutil threadpoolctl pandas pyarrow igraph networkx dask distributed pydantic rich"
    stages = ["launch", "scoring", "detection", "many-blocks", "exercises", "scoring-speed", "detection-speed"]
    others = ["covers", "methods", "rapids", "sweep"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent.split()}))"
    done = run_planted(tmp_path, code, "--only", *stages, *others)
    expected = dict.fromkeys(stages, "ok") | dict.fromkeys(others, "skipped")
    assert (done.returncode, verdicts(done)) == (0, expected), done.stdout
    assert "fluid: the labels of cpu at" in done.stdout
    assert "slpa: the labels of cpu at" in done.stdout
    on_many_blocks = set(re.findall(r"  ([\w-]+): the labels of cpu from 2 blocks", done.stdout))
    assert on_many_blocks == {
        kernel.replace("_", "-")
        for name in program_names()
        for kernel, struct in load_program(name).kernels.items()
        if struct == "DetectArgs" and "TOGETHER" in variants_of(name)
    }
    timed = set(re.findall(r"([\w-]+): cuda .* ms.*, cpu .* ms", done.stdout))
    assert timed == {name for name, method in METHODS.all().items() if hasattr(method.engines.get("kernel"), "kernel")}


@pytest.mark.slow
def test_gpu_check_passes_the_stages_that_need_more():
    stages = ["covers", "methods", "rapids", "sweep"]
    done = run("gpu_check", "--small", "--only", *stages, rapids=True)
    assert (done.returncode, verdicts(done)) == (0, dict.fromkeys(stages, "ok")), done.stdout
    assert done.stdout.count("of numpy, and the same in a second run") == 3
    assert re.search(r"spectral: cuda .* ms, cpu .* ms", done.stdout)


@pytest.mark.slow
def test_gpu_check_goes_on_past_kernels_that_fail_crash_hang_or_break_the_context(tmp_path):
    code = """
        import faulthandler, os, time
        from unittest.mock import Mock
        from standins import cupy

        def break_context(*_):
            cupy.cuda.runtime.deviceSynchronize = Mock(side_effect=RuntimeError("cudaErrorIllegalAddress"))

        faults = {
            "chinese_whispers": lambda *_: None,
            "combo": lambda *_: os.abort(),
            "leiden": break_context,
            "slpa": lambda *_: None,
        }
        sound = cupy.RawKernel.__call__
        cupy.RawKernel.__call__ = lambda kernel, *launch: faults.get(kernel.name, sound)(kernel, *launch)
        # Half of the stage's time would be a long wait.
        later = faulthandler.dump_traceback_later
        faulthandler.dump_traceback_later = lambda seconds, **how: faults.update(
            ecg=lambda *_: (later(0.1, **how), time.sleep(999))
        )
    """
    done = run_planted(tmp_path, code, "--only", "detection")
    assert (done.returncode, verdicts(done)) == (1, {"detection": "FAILED"})
    for line in ("whispers: FAILED", "combo: DID NOT FINISH", "IllegalAddress", "ecg: DID NOT FINISH", "slpa: FAILED"):
        assert line in done.stdout
    assert done.stdout.count("the labels of cpu") >= 8


@pytest.mark.slow
def test_gpu_check_finds_faults_that_only_covers_or_many_blocks_show(tmp_path):
    code = """
        import gpufair
        from gpufair.backend.devices.cuda import CudaDevice

        sound_evaluate, sound_run = gpufair.evaluate, CudaDevice._run

        def evaluate(graph, truth, predicted, *, device, **options):
            order = -1 if device == "cuda" else 1
            return sound_evaluate(graph, truth, predicted[::order], device=device, **options)

        def run(device, program, *launch):
            if program.name != "infomap-TOGETHER":
                sound_run(device, program, *launch)

        gpufair.evaluate, CudaDevice._run = evaluate, run
    """
    done = run_planted(tmp_path, code, "--only", "covers", "many-blocks")
    assert verdicts(done) == {"covers": "FAILED", "many-blocks": "FAILED"}, done.stdout
    assert done.stdout.count("FAILED: AssertionError: Not equal to tolerance") == 3
    assert "infomap: FAILED" in done.stdout
    assert "louvain: the labels of cpu" in done.stdout


def test_stages_that_hang_keep_their_output_and_leave_time_for_the_rest(tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\necho "began $2"\nsleep 999\n')
    sanitizer.chmod(0o755)
    tools, path = ["memcheck", "racecheck", "initcheck"], f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    done = run("gpu_check", "--seconds", 4, "--only", *tools, PATH=path)
    assert (done.returncode, verdicts(done)) == (1, dict.fromkeys(tools, "TIMEOUT"))
    assert all(f"began {tool}" in done.stdout for tool in tools)


def test_gpu_check_fails_when_the_sanitizer_does(tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\necho "========= Invalid write with $1 $2"\nexit 1\n')
    sanitizer.chmod(0o755)
    done = run("gpu_check", "--only", "rapids", "memcheck", PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert done.returncode == 1
    assert verdicts(done) == {"rapids": "skipped", "memcheck": "FAILED"}
    assert "Invalid write with --tool memcheck" in done.stdout


def test_the_sanitizers_workload_runs():
    assert run("gpu_stages.py", "sanitized").stdout == "no fault found\n"


def test_gpu_check_says_when_there_is_no_gpu():
    done = run("gpu_check", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stderr) == (2, "There is no GPU to check: no GPU is visible.\n")


def test_the_scaling_study_measures_every_phase(tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    monkeypatch.syspath_prepend(SCRIPTS / "benchmarks")
    import scaling

    with standins.installed(rapids=False):
        assert [case[:2] for case in scaling.set_ups("louvain")] == [
            ("kernel", "cuda"),
            ("kernel", "cpu"),
            ("igraph", "cpu"),
        ]
        point = scaling.measure_point("louvain", "kernel", "cuda", 100, 2)
    assert all(point[name] > 0 for name in (*scaling.PHASES, "host_mb"))
    rows = [
        {"axis": axis, "engine": "kernel", "device": "cuda", "size": size, **point, "gpu_mb": 1}
        for axis in ("nodes", "batch", "workers")
        for size in (1, 2)
    ]
    scaling.plot(pd.DataFrame(rows), "A study", tmp_path / "scaling.svg")
    assert "kernel on cuda: gpu" in (tmp_path / "scaling.svg").read_text()
