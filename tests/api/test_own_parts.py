"""Users' own methods, scores and generators, through the Python calls and the commands."""

import json
import pickle
import subprocess
import sys
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import SpectralClustering
from sknetwork.clustering import Louvain

import gpufair
from gpufair import InputError
from gpufair.api import detection
from samples import SCORE_COLUMNS

KARATE = gpufair.load("karate")
MINE = """
def halves(graph, *, seed, cut=17):
    print("working")
    return [node < cut for node in range(graph.n_nodes)]

def broken(graph, *, seed):
    return {}["key"]

def largest(data, labels):
    return max(list(labels).count(label) for label in set(labels))
"""


def scatter(graph, *, seed, n_groups=3):
    return np.random.default_rng(seed).integers(n_groups, size=graph.n_nodes)


def largest(data, labels):
    return np.bincount(labels).max() / len(labels)


def cliques(*, seed, size):
    return nx.ring_of_cliques(3, size), np.arange(3 * size) // size


def test_a_function_gets_each_seed_and_its_parameters():
    expected = [scatter(KARATE.graph, seed=seed, n_groups=5).tolist() for seed in (3, 4)]
    assert gpufair.detect(KARATE.graph, scatter, seeds=[3, 4], n_groups=5).tolist() == expected
    assert gpufair.detect(KARATE.graph, partial(scatter, n_groups=5), seeds=[3, 4]).tolist() == expected
    assert gpufair.detect(KARATE, lambda graph, *, seed, k: np.arange(graph.n_nodes) % k).max() == 1


@pytest.mark.parametrize(
    ("estimator", "parameters"),
    [(Louvain(shuffle_nodes=True), {}), (SpectralClustering(affinity="precomputed"), {"n_clusters": 9})],
)
def test_an_estimator_is_seeded_and_left_as_it_was(estimator, parameters):
    first, second, again = gpufair.detect(KARATE.graph, estimator, seeds=[1, 2, 1], **parameters)
    assert first.tolist() == again.tolist() != second.tolist()
    assert gpufair.evaluate(KARATE, predicted=first).summary["modularity"][0] > 0.25
    assert getattr(estimator, "labels_", None) is None


def test_compare_gives_what_detect_and_evaluate_give():
    methods = ["leiden", "cnm", scatter, {"name": scatter, "n_groups": 2}]
    summary = gpufair.compare(KARATE, methods, seeds=2).summary
    names = ["leiden"] * 2 + ["cnm"] + ["scatter"] * 2 + ["scatter n_groups=2"] * 2
    assert (summary["method"].tolist(), summary["seed"].tolist()) == (names, [0, 1, 0, 0, 1, 0, 1])
    labels = [gpufair.detect(KARATE, "leiden", seeds=[1]), gpufair.detect(KARATE, scatter, seeds=[1], n_groups=2)]
    expected = gpufair.evaluate(KARATE, predicted=labels).summary
    np.testing.assert_array_equal(summary.loc[[1, 6], SCORE_COLUMNS], expected[list(SCORE_COLUMNS)])


def test_two_methods_are_never_pooled_under_one_name():
    def leiden(graph, *, seed):
        return np.zeros(graph.n_nodes)

    methods = [lambda graph, *, seed: graph.degrees, lambda graph, *, seed: graph.degrees > 3, leiden, "leiden"]
    names = gpufair.compare(KARATE, methods).summary["method"].tolist()
    assert names == ["lambda", "lambda 2", "my_leiden", "leiden"]
    assert gpufair.compare(KARATE, {"a": "leiden", "b": leiden}).summary["method"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda graph: 0, r"cannot be called as `function\(graph, \*, seed"),
        (lambda graph, *, seed: 1 / 0, r"lambda failed: ZeroDivisionError.*test_own_parts.py, line"),
        (lambda graph, *, seed: [0], r"lambda failed: .*the graph has 34 nodes"),
        (7, "a name, a function or an object with fit_predict"),
        ("nowhere:f", "Cannot import nowhere"),
    ],
)
def test_a_broken_method_gets_a_clear_error(method, message):
    with pytest.raises(InputError, match=message):
        gpufair.compare(KARATE, [method])


def test_a_registered_score_is_in_the_summary_and_the_report_even_with_no_truth():
    gpufair.register(gpufair.Score(name="largest", better="lower", compute=largest, title="largest share"))
    gpufair.register(gpufair.Score(name="n_true", compute=lambda data, _: data.truth.max() + 1, needs="truth"))
    row = gpufair.evaluate(KARATE.graph, predicted=[-1] * 4 + [900] * 30, unassigned="singleton").summary.iloc[0]
    assert (row["largest"], np.isnan(row["n_true"])) == (30 / 34, True)
    report = gpufair.Report(gpufair.compare(KARATE, ["leiden", "spectral"], seeds=3), quality="largest")
    assert report.table("answer")["notes"].str.contains("front").all()
    assert "leiden has a better largest share" in report.answer()
    assert "largest share (lower is better)" in report.chart("tradeoff").to_json()


def test_a_broken_score_is_named_and_a_built_in_name_is_refused():
    with pytest.raises(InputError, match="nmi is the name of a built-in score"):
        gpufair.register(gpufair.Score(name="nmi", compute=largest))
    with pytest.raises(InputError, match="a column of their own called method"):
        gpufair.Score(name="method", compute=largest)
    gpufair.register(gpufair.Score(name="odd", compute=lambda data, labels: labels))
    with pytest.raises(InputError, match="The score odd failed: TypeError"):
        gpufair.compare(KARATE, "leiden")


def test_generators_in_both_forms():
    def lonely(rng, *, n):
        return np.array([[0, 1]]), rng.integers(2, size=n)

    gpufair.register(gpufair.Generator(name="lonely", sample=lonely))
    assert gpufair.generate("lonely", n=9).graph.n_isolated == 7
    data = gpufair.generate(cliques, size=4)
    assert (data.name, data.graph.n_edges, data.n_true_communities) == ("cliques", 21, 3)
    with pytest.raises(InputError, match="Did you mean 'size'"):
        gpufair.generate(cliques, sise=4)


def test_the_command_takes_own_code_and_keeps_its_printing_out_of_the_results(command, tmp_path, monkeypatch):
    (tmp_path / "command_mine.py").write_text(MINE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    own = "evaluate", "karate", "--method", "command_mine:halves", "--score", "command_mine:largest"
    status, output, notes = command(*own, "--method", "leiden", "-p", "cut=10", "--json")
    assert (status, json.loads(output)["partitions"][0]["largest"], "working" in notes) == (0, 24, True)
    heading, row = command(*own)[1].splitlines()[:2]
    assert row[: heading.index("largest") + len("largest")].endswith(" 17.000")
    status, _, notes = command("evaluate", "karate", "--method", "command_mine:broken")
    assert (status, notes) == (2, "Error: command_mine:broken failed: KeyError: 'key' (command_mine.py, line 7)\n")


def test_installed_packages_register_through_entry_points(tmp_path):
    (tmp_path / "plug.py").write_text(
        "import gpufair\n"
        "PARTS = [gpufair.Method(name='ones', engines={'python': lambda graph, *, seed: [1] * graph.n_nodes}),\n"
        "         gpufair.Score(name='seven', compute=lambda data, labels: 7)]\n"
    )
    (tmp_path / "plug-1.0.dist-info").mkdir()
    (tmp_path / "plug-1.0.dist-info/METADATA").write_text("Name: plug\nVersion: 1.0\n")
    (tmp_path / "plug-1.0.dist-info/entry_points.txt").write_text("[gpufair]\na = plug:PARTS\nb = plug:ABSENT\n")
    arguments = [sys.executable, "-m", "gpufair", "evaluate", "karate", "--method", "ones", "--json"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    (partition,) = json.loads(done.stdout)["partitions"]
    assert (partition["n_communities"], partition["seven"]) == (1, 7)
    assert "The plug-in plug:ABSENT cannot be loaded" in done.stderr


@pytest.mark.parametrize("data", [KARATE, KARATE.graph])
def test_many_runs_go_in_pieces_with_the_same_tables(data, monkeypatch):
    whole = gpufair.compare(data, ["louvain", scatter], seeds=7)
    monkeypatch.setattr(detection, "_PIECE_LABELS", 100)
    pieces = gpufair.compare(data, ["louvain", scatter], seeds=7)
    assert isinstance(pieces.batch.labels, np.memmap)
    for table in ("summary", "nodes" if data is KARATE else "instability"):
        pd.testing.assert_frame_equal(getattr(pieces, table), getattr(whole, table))


def test_what_cannot_fit_is_refused_before_any_run(command, monkeypatch, tmp_path):
    monkeypatch.setattr("gpufair.core.memory.free_bytes", lambda: 10**8)
    monkeypatch.setattr(detection.Runs, "_pieces", None)
    with pytest.raises(InputError, match=r"1,000,000 partitions needs about 0\.1 GB"):
        gpufair.detect(KARATE, "leiden", seeds=range(10**6))
    status, _, notes = command("evaluate", "karate", "--method", "leiden", "--seeds", 100_000, "--out", tmp_path)
    assert (status, "The nodes table of 100,000 partitions" in notes) == (2, True)
    with pytest.raises(InputError, match="2,000 values for 2,000 nodes"):
        gpufair.load(nx.path_graph(2000), groups=np.arange(2000))


def test_scores_can_be_pickled(device):
    data = gpufair.load("karate", groups=np.array(["f", "m"] * 17))
    scores = gpufair.compare(data, "louvain", seeds=2, device=device.name)
    back = pickle.loads(pickle.dumps(scores))
    for table in ("summary", "communities", "nodes", "groups"):
        pd.testing.assert_frame_equal(getattr(back, table), getattr(scores, table))
