"""A job that goes wrong becomes a row, and costs no other job."""

import os
import re
import signal

import pytest

import gpufair
from gpufair import load_results
from gpufair.store import load_labels
from gpufair.sweep.worker.transit import InTransit
from sweep import planted_method
from sweep.kit import ABCD, KARATE, method, write_spec

FAULTS = {
    "raises": ("failed", r"ValueError: no luck \(own_methods.py, line \d+\)"),
    "exits": ("failed", "SystemExit: 3"),
    "short": ("failed", r"each of the 34 nodes.*shape \(2,\)"),
    "nothing": ("failed", "returned None"),
    "vandal": ("failed", "read-only"),
    "memory": ("failed", "MemoryError"),
    "aborts": ("failed", "SIGABRT.*heap is corrupt"),
    "segfault": ("failed", "SIGSEGV"),
    "killed": ("failed", "SIGKILL.*memory"),
    "hangs": ("timeout", "limit of 1 s"),
}


def test_each_fault_costs_one_job(sweep, tmp_path):
    spec = write_spec(tmp_path, KARATE, method(":faulty", fault=list(FAULTS)), method(":scatter"), seeds=5, timeout=1)
    outcome = sweep(spec, tmp_path / "out")
    rows = load_results(tmp_path / "out")
    sound = rows[rows["method"] == "own_methods:scatter"].set_index("seed")["modularity"]
    for fault, (status, reason) in FAULTS.items():
        runs = rows[rows["fault"] == fault].set_index("seed")
        assert runs["status"].tolist() == ["ok", "ok", status, "ok", "ok"], fault
        assert re.search(reason, runs["reason"][2]), runs["reason"][2]
        assert runs["modularity"].dropna().equals(sound.drop(2))
    assert outcome.n_failed == len(FAULTS)
    assert "55 of 55 planned jobs finished: 45 ok, 9 failed, 1 timeout." in str(outcome)
    assert " 4/5 " in str(outcome)
    assert "heap is corrupt" in next((tmp_path / "out" / "sweeps").glob("*.log")).read_text()


def test_failures_stay_until_they_are_retried(sweep, tmp_path):
    spec, out = write_spec(tmp_path, KARATE, method(":needs", file=str(tmp_path / "weights"))), tmp_path / "out"
    assert sweep(spec, out).n_failed == 1
    (tmp_path / "weights").touch()
    again = sweep(spec, out)
    assert (again.n_run, again.n_failed) == (0, 1)
    retried = sweep(spec, out, retry_failed=True)
    assert (retried.n_run, retried.n_failed) == (1, 0)
    assert load_results(out)["status"].tolist() == ["ok"] * 3


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [
        (planted_method.RAISES, "failed", "seed 5 is unlucky"),
        (planted_method.ABORTS, "failed", "SIGABRT"),
        (planted_method.HANGS, "timeout", "limit"),
        (planted_method.POISONS, "failed", "illegal memory access"),
    ],
)
def test_jobs_that_share_a_launch_with_a_bad_one_still_finish(sweep, planted, tmp_path, fault, status, reason):
    sweep(write_spec(tmp_path, KARATE, method("planted", fault=fault), seeds=15, timeout=0.7), tmp_path / "out")
    rows = load_results(tmp_path / "out")
    assert planted()[0].n_jobs == 15
    assert rows["status"].tolist() == ["ok"] * 5 + [status] + ["ok"] * 9
    assert reason in rows["reason"][5]
    assert rows["n_communities"].dropna().tolist() == [seed % 7 + 2 for seed in range(15) if seed != 5]


def test_a_launch_spans_graphs_and_is_halved_until_it_fits(sweep, planted, tmp_path):
    spec = write_spec(tmp_path, ABCD + "xi = 0.2\ninstances = 4\n", method("planted", most_jobs=[30]), seeds=1)
    sweep(spec, tmp_path / "out")
    n_earlier = len(planted())
    write_spec(tmp_path, ABCD + "xi = 0.2\ninstances = 4\n", method("planted", most_jobs=[30]), seeds=26)
    assert sweep(spec, tmp_path / "out").counts["ok"] == 104
    assert [(call.n_graphs, call.n_jobs) for call in planted()[n_earlier:]][:3] == [(4, 100), (2, 50), (1, 25)]
    for row in load_results(tmp_path / "out").sample(5, random_state=0).itertuples():
        assert load_labels(tmp_path / "out", row.job).tolist() == planted_method.labels(60, row.seed).tolist()


@pytest.mark.parametrize(
    ("planting", "status", "reason"),
    [
        ("import sys; sys.modules['infomap'] = None", "skipped", "Install"),
        ("import gpufair.generators as g; g.Generator.generate = lambda *_, **__: 1 / 0", "failed", "be generated"),
    ],
)
def test_a_missing_library_or_graph_leaves_rows(sweep, tmp_path, monkeypatch, planting, status, reason):
    (tmp_path / "sitecustomize.py").write_text(planting)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    spec = write_spec(tmp_path, ABCD + "xi = 0.2\n", method("infomap", engine="infomap"), seeds=2)
    sweep(spec, tmp_path / "out")
    rows = load_results(tmp_path / "out")
    assert rows["status"].tolist() == [status] * 2
    assert reason in rows["reason"][0]
    monkeypatch.delenv("PYTHONPATH")
    assert sweep(spec, tmp_path / "out", retry_failed=status == "failed").counts["ok"] == 2


def test_labels_that_are_lost_on_their_way_from_a_lane_are_found_again(sweep, planted, tmp_path, monkeypatch):
    receive, n_received = InTransit.receive, []

    def after_killing_the_first_lane(reports):
        if not n_received:
            os.kill(planted()[-1].process, signal.SIGKILL)
        n_received.append(len(found := receive(reports)))
        return found

    monkeypatch.setattr(InTransit, "receive", after_killing_the_first_lane)
    graph = gpufair.Graph.from_edges([[0, 1]], 1_000_000)
    rows = sweep({"seeds": 2, "graphs": [graph], "methods": ["planted"]}, tmp_path).results()
    assert (n_received[0], rows["status"].tolist()) == (0, ["ok", "ok"])
    assert (load_labels(tmp_path, rows["job"][1]) == planted_method.labels(1_000_000, 1)).all()
