"""The one command that runs the benchmarks."""

import shutil
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "scripts" / "benchmarks"


def run(folder, *arguments):
    return subprocess.run([sys.executable, folder, *arguments], capture_output=True, text=True)


def test_every_benchmark_is_run_when_none_is_named():
    printed = run(BENCHMARKS, "--dry-run").stdout
    left_out = {path.name for path in BENCHMARKS.glob("*.py") if path.name not in printed}
    assert left_out == {"__main__.py", "measuring.py"}


def test_the_named_benchmarks_run_and_a_failure_does_not_stop_the_next(tmp_path):
    shutil.copy(BENCHMARKS / "__main__.py", tmp_path)
    (tmp_path / "bench_broken.py").write_text("raise SystemExit(3)")
    (tmp_path / "bench_repair.py").write_text("import sys; print('measured', sys.argv[1])")
    (tmp_path / "bench_unasked.py").write_text("print('measured too much')")
    done = run(tmp_path, "broken", "repair")
    assert [line for line in done.stdout.splitlines() if "$" not in line] == ["measured effects", "measured times"]
    assert (done.returncode, done.stderr) == (1, "These benchmarks failed: broken\n")


def test_an_unknown_benchmark_is_refused():
    done = run(BENCHMARKS, "scorign")
    assert done.returncode == 2
    assert "there is no benchmark called scorign" in done.stderr
