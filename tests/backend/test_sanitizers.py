"""The kernels are clean under sanitizers on the emulator, and the same set-up catches planted faults."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from standins import emulator

SCRIPT = Path(__file__).with_name("exercise_kernels.py")


def exercise(sanitizer, *arguments):
    variables = emulator.sanitizer_environment(sanitizer) if sanitizer else {}
    # ThreadSanitizer cannot place its shadow memory under the wide address randomisation of newer kernels.
    launcher = ["setarch", platform.machine(), "--addr-no-randomize"] if sanitizer else []
    return subprocess.run(
        [*launcher, sys.executable, SCRIPT, *arguments],
        env={**os.environ, **variables, "PYTHONPATH": str(SCRIPT.parents[1])},
        capture_output=True,
        text=True,
        timeout=900,
    )


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
@pytest.mark.parametrize("arguments", [pytest.param((), marks=pytest.mark.slow), ("sound",)], ids=["real", "control"])
def test_sound_kernels_are_clean(sanitizer, arguments):
    done = exercise(sanitizer, *arguments)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("kernel", "sanitizer", "sign"),
    [
        ("global_overflow", "address", "heap-buffer-overflow"),
        ("workspace_overflow", "address", "heap-buffer-overflow"),
        ("shared_overflow", "address", "index 64 out of bounds"),
        ("missing_barrier", None, "wrong result"),
        ("missing_barrier", "thread", "data race"),
        ("plain_add", "thread", "data race"),
        ("race_between_blocks", "thread", "data race"),
        ("unset_shared", None, "wrong result"),
        ("divergent_barrier", None, "deadlock"),
        ("divergent_shuffle", None, "deadlock"),
    ],
)
def test_a_planted_fault_is_caught(kernel, sanitizer, sign):
    done = exercise(sanitizer, kernel)
    assert done.returncode != 0
    assert sign in done.stderr
