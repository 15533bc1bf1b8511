"""A job that goes wrong becomes a row, and costs no other job."""

import os
import re

import pytest

import gpufair
from gpufair import load_results
from gpufair.store import load_labels
from sweep import planted_method
from sweep.kit import ABCD, KARATE, method, write_spec

FAULTS = {
    "raises": ("failed", r"ValueError: no luck \(own_methods.py, line \d+\)"),
    "exits": ("failed", "SystemExit: 3"),
    "short": ("failed", "2 labels.* 34 nodes"),
    "nothing": ("failed", "returned None"),
    "vandal": ("failed", "read-only"),
    "memory": ("failed", "MemoryError"),
    "aborts": ("failed", "SIGABRT.*heap is corrupt"),
    "segfault": ("failed", "SIGSEGV"),
    "killed": ("failed", "SIGKILL.*memory"),
    "hangs": ("timeout", "limit of 1 s"),
}


def test_each_fault_costs_one_job(sweep, tmp_path):
    # Only the jobs among which one hangs have a short limit, so a busy machine cannot make the others overrun.
    faulty = method(":faulty", fault=list(FAULTS)[:-1]), method(":faulty", fault="hangs", timeout=1)
    spec = write_spec(tmp_path, KARATE, *faulty, method(":scatter"), seeds=5)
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
    timeout = 0.7 if status == "timeout" else 60
    sweep(write_spec(tmp_path, KARATE, method("planted", fault=fault), seeds=15, timeout=timeout), tmp_path / "out")
    rows = load_results(tmp_path / "out")
    assert planted()[0].n_jobs == 15
    assert rows["status"].tolist() == ["ok"] * 5 + [status] + ["ok"] * 9
    assert reason in rows["reason"][5]
    assert rows["n_communities"].dropna().tolist() == [seed % 7 + 2 for seed in range(15) if seed != 5]


def test_a_launch_spans_graphs_and_is_halved_until_it_fits(sweep, planted, tmp_path):
    spec = write_spec(tmp_path, ABCD + "xi = 0.2\ninstances = 40\n", method("planted", most_jobs=[6]), seeds=2)
    assert sweep(spec, tmp_path / "out").counts["ok"] == 80
    assert max(call.n_graphs for call in planted()) > 3
    assert sum(call.n_jobs for call in planted() if call.n_jobs <= 6) == 80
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


def test_a_method_that_does_not_apply_is_skipped_on_that_graph_alone(sweep, tmp_path):
    ring = gpufair.Graph.from_edges([[node, (node + 1) % 12] for node in range(12)])
    graphs = [{"data": ring, "name": "plain"}, {"data": ring, "name": "grouped", "groups": [0, 1] * 6}]
    outcome = sweep({"seeds": 3, "graphs": graphs, "methods": ["fair-leiden"]}, tmp_path)
    rows = outcome.results()
    assert rows.groupby("graph")["status"].agg(set).to_dict() == {"grouped": {"ok"}, "plain": {"skipped"}}
    assert "groups" in rows["reason"].dropna().iloc[0]
    assert outcome.n_failed == 0


def test_a_generator_that_crashes_fails_the_jobs_of_one_graph(sweep, tmp_path):
    def fragile(*, seed):
        if seed == 2:
            os.abort()
        return [(node, node + 1) for node in range(5 + seed)]

    rows = sweep({"graphs": [{"generator": fragile, "instances": 5}], "methods": ["cnm"]}, tmp_path).results()
    assert rows["status"].tolist() == ["ok", "ok", "failed", "ok", "ok"]
    assert re.search("could not be generated.*SIGABRT", rows["reason"][2])
