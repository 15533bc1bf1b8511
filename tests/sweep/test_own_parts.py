"""Sweeps of users' own parts and graphs, and repeating them from their store."""

import shutil
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sknetwork.clustering import Louvain

import gpufair
from gpufair import InputError, load_results
from gpufair.store import content_digest
from gpufair.sweep.planning.reach import Reach
from sweep.kit import assert_same_rows, method, write_network, write_spec

NOTEBOOK = """
import dataclasses, functools, gpufair, numpy as np
WORDS = {"alpha", "beta", "gamma"}

@dataclasses.dataclass
class Rule:
    bound: int
    def apply(self, degrees):
        return degrees > self.bound + len(WORDS)

@functools.cache
def rule():
    return Rule(BOUND)

def hubs(graph, *, seed):
    return rule().apply(graph.degrees)

gpufair.register(gpufair.Score(name="largest", compute=lambda data, labels: np.bincount(labels).max()))
sweep = {"graphs": [{"data": gpufair.load("karate"), "name": "mine"}], "methods": [{"name": hubs}]}
outcome = gpufair.run_sweep(sweep, out="out", workers=1, device="cpu", progress=False)
print(outcome.n_run, *outcome.results()["largest"])
"""


@pytest.mark.slow
def test_a_notebooks_function_runs_resumes_in_a_new_process_and_follows_its_globals(tmp_path):
    def run(bound, padding=""):
        cell = f"{padding}BOUND = {bound}{NOTEBOOK}"
        done = subprocess.run([sys.executable, "-c", cell], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert [run(1), run(1, "\n\n"), run(7)] == [["1", "24.0"], ["0", "24.0"], ["1", "31.0"]]


def test_the_digest_of_a_function_follows_all_that_it_uses():
    def make(bound, table):
        def helper(degrees):
            return table[degrees % 2] > bound

        return lambda graph, *, seed: helper(graph.degrees)

    digests = [Reach(make(*case)).digest for case in ((1, np.arange(2)), (2, np.arange(2)), (1, np.ones(2, int)))]
    assert len(set(digests)) == 3
    assert Reach(make(1, np.arange(2))).digest == digests[0]


@pytest.mark.slow
def test_every_kind_of_part_gives_what_compare_gives_and_the_store_repeats_it(sweep, tmp_path):
    def by_id(graph, *, seed):
        return pd.Series(graph.degrees > 3 + seed, graph.node_ids).iloc[::-1]

    def cliques(*, seed, size):
        return nx.ring_of_cliques(3 + seed, size), np.arange((3 + seed) * size) // size

    def largest(data, labels):
        return np.bincount(labels).max()

    data = gpufair.load(nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"p{node}"), truth_column="club")
    gpufair.register(gpufair.Method(name="fixed", engines={"python": by_id}, randomised=False))
    methods = [by_id, Louvain(shuffle_nodes=True), "fixed", "spectral"]
    graphs = [{"data": data, "name": "mine"}, {"generator": cliques, "size": range(4, 6), "instances": 2}]
    outcome = sweep({"seeds": 2, "scores": [largest], "graphs": graphs, "methods": methods}, tmp_path / "a")
    assert (outcome.counts["ok"], "largest" in str(outcome)) == (5 * 7, True)
    gpufair.register(gpufair.Score(name="largest", compute=largest))
    expected = gpufair.compare(data, methods, seeds=2).summary.sort_values(["method", "seed"])
    rows = outcome.results().query("graph == 'mine'")
    assert (
        rows[["method", "nmi", "largest"]].to_numpy().tolist()
        == expected[["method", "nmi", "largest"]].to_numpy().tolist()
    )

    gpufair.metrics.SCORES.registered.clear(), gpufair.methods.METHODS.registered.clear()
    assert "largest" in gpufair.Report(tmp_path / "a", quality="largest").table("answer", "mine")
    sweep((tmp_path / "a").rename(tmp_path / "moved"), tmp_path / "b", trust_code=True)
    assert_same_rows(tmp_path / "moved", tmp_path / "b")


def test_a_store_repeats_a_sweep_file_whose_inputs_are_gone(sweep, tmp_path):
    project, library = tmp_path / "project", tmp_path / "library"
    table = write_network(project) + 'groups = "truth.txt"\n'
    (project / "truth.txt").write_text((project / "truth.txt").read_text() + "99 98\n")
    spec = write_spec(project, table, method("lab.mine:find", sizes=[[2, 3]]), method("leiden", matching="optimal"))
    library.mkdir(), (project / "lab").mkdir()
    (library / "far.py").write_text("N = 1\n")
    (project / "secret.txt").write_text("0")
    (project / "lab/mine.py").write_text(
        f"import os, sys\nsys.path.append({str(library)!r})\nimport far\n"
        f"if os.path.exists(secret := {str(project / 'secret.txt')!r}): open(secret).read()\n"
        "def find(graph, *, seed, sizes):\n    return graph.degrees % sizes[far.N]\n"
    )
    assert sweep(spec, tmp_path / "a").n_failed == 0
    original = gpufair.load(project / "edges.txt", truth=project / "truth.txt", groups=project / "truth.txt")
    shutil.rmtree(project), shutil.rmtree(library)
    assert not list(tmp_path.rglob("secret*"))
    sweep(next(tmp_path.glob("a/sweeps/*.toml")), tmp_path / "b", trust_code=True)
    assert_same_rows(tmp_path / "a", tmp_path / "b")
    edges, nodes = sorted(tmp_path.glob("a/graphs/*"))
    for loaded in (gpufair.load(edges), gpufair.load(nodes), gpufair.load(edges, truth=nodes, truth_column="truth")):
        assert (content_digest(loaded), loaded.graph.n_isolated) == (content_digest(original), 1)


def test_a_new_score_is_filled_in_without_detecting_and_a_broken_one_fails_its_rows(sweep, tmp_path):
    def run(seeds, *scores):
        return sweep(
            {"seeds": seeds, "scores": scores, "graphs": [{"dataset": "karate"}], "methods": ["leiden"]}, tmp_path
        )

    run(2)
    assert run(2, gpufair.Score(name="mine", compute=lambda data, labels: 1)).n_run == 0
    assert pd.read_parquet(tmp_path / "results")["mine"].tolist() == [1, 1]
    assert run(3, gpufair.Score(name="mine", compute=lambda data, labels: 2)).results()["mine"].tolist() == [2, 2, 2]
    assert pd.read_parquet(tmp_path / "superseded")["mine"].tolist() == [1, 1]
    with pytest.raises(InputError, match="already has a column called mixing"):
        run(3, gpufair.Score(name="mixing", compute=len))
    fresh = {"scores": [gpufair.Score(name="odd", compute=len)], "graphs": [{"dataset": "karate"}], "methods": ["cnm"]}
    assert "The score odd failed: TypeError" in sweep(fresh, tmp_path / "b").results()["reason"][0]


TRUTHS = {"north": "aaabbb", "south": "aabbcc", "west [2]": "abcddd"}


@pytest.fixture
def schools(tmp_path):
    for name, truth in TRUTHS.items():
        write_network(tmp_path / name, truth)
    return tmp_path


def test_a_pattern_is_one_kind_of_graph_with_the_graph_as_its_unit(sweep, schools):
    table = '[[graphs]]\nname = "schools"\nfile = "*/edges.txt"\ntruth = "*/truth.txt"\n'
    spec, out = write_spec(schools, table, method("leiden"), method("single")), schools / "out"
    assert sweep(spec, out).summary["graph"].tolist() == ["schools (3 graphs)"] * 2
    report = gpufair.Report(out)
    assert report.graphs == ["schools"]
    assert report.table("scores")[["unit", "n_units"]].iloc[0].tolist() == ["graph", 3]
    assert set(report.table("worst_nodes")["graph_member"]) <= set(TRUTHS)
    write_network(schools / "south", "abcdee"), write_network(schools / "east", "abcdef")
    assert sweep(spec, out).n_run == 8
    found = (
        load_results(out).groupby(["graph", "graph_member"])["n_true_communities"].agg(["mean", "size"]).loc["schools"]
    )
    assert found.to_dict("list") == {"mean": [6, 2, 5, 4], "size": [4] * 4}
    sweep(out, schools / "again")
    assert_same_rows(out, schools / "again")
    (schools / "east/truth.txt").unlink()
    with pytest.raises(InputError, match=r"east/edges.txt has no truth: there is no file east/truth.txt"):
        sweep(spec, out)


def test_a_collection_with_no_truth_has_its_report(sweep, tmp_path):
    rings = {f"ring {n}": nx.cycle_graph(n) for n in (20, 30)}
    outcome = sweep({"seeds": 3, "graphs": [{"data": rings, "name": "rings"}], "methods": ["louvain"]}, tmp_path)
    table = gpufair.Report(tmp_path).table("instability")
    assert table["runs"].tolist() == [6]
    assert table["instability"][0] == pytest.approx(outcome.summary["instability"][0])


def test_lists_of_files_and_truths_pair_up_in_order(sweep, schools):
    files, truths = ([schools / name / file for name in TRUTHS] for file in ("edges.txt", "truth.txt"))
    table = {"file": files, "truth": truths, "name": list(TRUTHS)}
    rows = sweep({"graphs": [table], "methods": ["cnm"]}, schools / "out").results()
    assert rows[["graph", "n_true_communities"]].to_numpy().tolist() == [["north", 2], ["south", 3], ["west [2]", 4]]
    with pytest.raises(InputError, match="file lists 3 and truth lists 2"):
        sweep({"graphs": [table | {"truth": truths[:2]}], "methods": ["cnm"]}, schools / "out")


def test_lists_that_are_edges_and_labels_are_no_axes(sweep, tmp_path):
    table = {"data": [(0, 1), (1, 2), (2, 3)], "truth": ["a", "a", "b", "b"], "groups": [0, 1, 0, 1]}
    rows = sweep({"graphs": [table], "methods": ["cnm"]}, tmp_path).results()
    assert rows[["nmi", "group_imbalance"]].to_numpy().tolist() == [[1, 0]]


def test_a_named_list_of_graphs_is_a_collection(sweep, tmp_path):
    rings = [nx.cycle_graph(n) for n in (5, 6, 7)]
    rows = sweep({"graphs": [{"data": rings, "name": "rings"}], "methods": ["cnm"]}, tmp_path).results()
    assert rows[["graph", "graph_member", "n_nodes"]].to_numpy().tolist() == [
        ["rings", f"{n - 5}", n] for n in (5, 6, 7)
    ]


def test_a_broken_generator_fails_only_the_jobs_that_need_what_it_lacks(sweep, tmp_path):
    def flaky(*, seed):
        return nx.path_graph(9 // seed)

    rows = sweep({"graphs": [{"generator": flaky, "instances": 2}], "methods": ["cnm", "spectral"]}, tmp_path).results()
    assert rows["status"].tolist() == ["failed", "failed", "ok", "failed"]
    assert ("ZeroDivisionError" in rows["reason"][0], "no truth to take k from" in rows["reason"][3]) == (True, True)


def test_a_score_that_is_added_later_sees_the_node_attributes(sweep, tmp_path):
    network = nx.path_graph(4)
    nx.set_node_attributes(network, 7, "age")
    sweep({"graphs": [network], "methods": ["cnm"]}, tmp_path)
    age = gpufair.Score(name="age", compute=lambda data, labels: data.graph.attributes["age"].sum())
    endless = gpufair.Score(name="endless", compute=lambda data, labels: np.inf)
    outcome = sweep({"scores": [age, endless], "graphs": [network], "methods": ["cnm"]}, tmp_path)
    assert (outcome.n_run, outcome.summary["age"].item(), outcome.summary["endless"].isna().item()) == (0, 28, True)
