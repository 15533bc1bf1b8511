"""`gpufair sweep`, as a user meets it."""

import pytest

from gpufair import load_results
from gpufair.backend import gpu_problem
from sweep.kit import KARATE, command, fingerprint, method, sweep_process, write_spec  # noqa: F401

# ruff: noqa: F811


def test_quick_prints_its_table_and_no_noise(tmp_path):
    with sweep_process("quick", tmp_path, "--workers", 2, "--device", "cpu") as driver:
        table, notes = driver.communicate(timeout=300)
    assert notes.splitlines()[1:] == [
        "Engines: kernel for louvain, leiden, infomap; scipy for spectral.",
        "Running 200 jobs on 2 cores.",
        f"Results are in {tmp_path}.",
    ]
    assert driver.returncode == 0
    assert all(
        word in table for word in ("karate", "xi=0.6", "RMS IB", "Overall, use", "spectral*", "200 of 200 planned jobs")
    )
    assert max(map(len, table.splitlines())) <= 80
    quality = load_results(tmp_path).groupby("xi")["nmi"].mean()
    assert quality[0.2] > 0.95 > 0.5 > quality[0.6]


def test_failed_jobs_exit_1_and_a_dry_run_lists_them(command, tmp_path):
    spec, out = write_spec(tmp_path, KARATE, method(":faulty", fault="raises"), seeds=4), tmp_path / "out"
    assert command("sweep", spec, "--out", out, "--dry-run")[1].endswith("4 jobs: 0 done, 4 to run.\n")
    assert not out.exists()
    status, table, notes = command("sweep", spec, "--out", out, "--workers", 1, "--device", "cpu", "--no-report")
    assert status == 1, notes
    assert "own_methods:faulty, 1 failed: ValueError: no luck" in table
    assert "--retry-failed" in notes
    before = fingerprint(out)
    write_spec(tmp_path, KARATE, method(":faulty", fault="raises"), seeds=6)
    assert command("sweep", spec, "--out", out, "--dry-run")[:2] == (
        0,
        "karate\n"
        '  own_methods:faulty (custom) fault="raises": seeds 0-1,3 done; seeds 2 failed; seeds 4-5 to run\n'
        "6 jobs: 3 done, 1 failed, 2 to run.\n",
    )
    assert command("sweep", spec, "--out", out, "--dry-run", "--retry-failed")[1].endswith("3 done, 3 to run.\n")
    write_spec(tmp_path, KARATE, method("nonsense"))
    assert command("sweep", spec, "--out", out)[0] == 2
    assert fingerprint(out) == before


def test_a_large_finished_sweep_is_not_analysed_again_unasked(command, tmp_path, monkeypatch):
    monkeypatch.setattr("gpufair.cli.sweep_commands._MOST_JOBS_ANALYSED_AGAIN", 2)
    options = "sweep", write_spec(tmp_path, KARATE, method("louvain")), "--out", tmp_path / "out", "--no-report"
    first = command(*options, "--workers", 1, "--device", "cpu")[1]
    assert "RMS IB" in first
    assert command(*options)[:2] == (0, "Every job was already finished: 3 ok.\n`gpufair report` gives the answer.\n")
    assert "RMS IB" in command(*options, "--all")[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", "0"], "number of workers"),
        (["--scheduler", "tcp://127.0.0.1:1", "--scheduler-file", "file"], "only one of"),
        (["--tls-cert", "cert.pem"], "--tls-ca-file"),
        (["--out", __file__], "is a file"),
        pytest.param(
            ["--device", "cuda"], "cannot run here", marks=pytest.mark.skipif(not gpu_problem(), reason="GPU")
        ),
    ],
)
def test_bad_input_is_one_message_and_creates_nothing(command, tmp_path, options, message):
    status, output, notes = command("sweep", "quick", "--out", tmp_path / "out", *options)
    assert (status, output, len(notes.splitlines())) == (2, "", 1)
    assert message in notes
    assert not (tmp_path / "out").exists()
