import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpufair
from gpufair import Graph, InputError
from gpufair.backend import Links, get_device
from gpufair.cli.app import app
from gpufair.methods.attribute_evidence import Mixes

TRUTH = np.arange(48) // 8
CLIQUES = [(a, b) for a in range(48) for b in range(a) if TRUTH[a] == TRUTH[b]]
RING = Graph.from_edges(CLIQUES + [(a, (a + 9) % 48) for a in range(0, 48, 8)], 48)
# Node 48 has one edge into each of the first two cliques.
TORN = Graph.from_edges([*RING.edges.tolist(), (48, 2), (48, 10)], 49)


def together(labels):
    return (labels[:, np.newaxis] == labels).tolist()


@pytest.mark.parametrize(
    "given",
    [TRUTH // 2, TRUTH * 0, np.arange(48) // 4, np.arange(48), np.roll(TRUTH, 1), np.full(48, -1)],
    ids=["merged", "one", "halved", "singletons", "misplaced", "left out"],
)
def test_each_kind_of_fault_is_repaired(given):
    assert together(gpufair.repair(RING, given)) == together(TRUTH)


def test_communities_keep_their_labels_and_isolated_nodes_stay_put():
    graph, right = Graph.from_edges(RING.edges, 51), np.append(TRUTH * 7 - 9, [5, -1, 0])
    given = right.copy()
    given[[3, 20]] = 26, -1
    assert gpufair.repair(graph, given).tolist() == right.tolist()
    assert given[3] == 26
    merged = np.where(right == 12, 19, right)
    assert np.count_nonzero(gpufair.repair(graph, merged) == 0) == 1
    assert gpufair.repair(graph, given[np.newaxis]).shape == (1, 51)
    assert gpufair.repair(Graph.from_edges(np.empty((0, 2), int), 3), [4, 4, 1]).tolist() == [4, 4, 1]


def test_labels_follow_the_order_of_the_graph_as_passed():
    network = pytest.importorskip("networkx").Graph()
    order = np.random.default_rng(0).permutation(48)
    network.add_nodes_from(order.tolist())
    network.add_edges_from(RING.edges.tolist())
    assert gpufair.repair(network, np.roll(TRUTH, 1)[order]).tolist() == TRUTH[order].tolist()
    assert together(gpufair.repair(network, dict(enumerate(TRUTH // 2)))) == together(TRUTH[order])


def test_weak_evidence_does_not_merge_everything():
    graph = Graph.from_edges(np.random.default_rng(0).integers(600, size=(2400, 2)), 600)
    assert np.bincount(gpufair.repair(graph, gpufair.detect(graph, "leiden")[0])).max() < 300


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("side", [0, 1])
def test_weights_and_named_attributes_decide_a_tie(side, unit):
    given = np.append(TRUTH, 1 - side)
    weights = np.where((TORN.edges == [10 - 8 * side, 48]).all(axis=1), 0.2, 1) * unit
    assert gpufair.repair(replace(TORN, weights=weights), given)[48] == side
    graph = replace(TORN, node_values={"room": np.array([None, *(np.append(TRUTH, side)[1:] % 2)], object)})
    assert gpufair.repair(graph, given)[48] == 1 - side
    assert gpufair.repair(graph, given, attributes="room")[48] == side


def test_a_mix_saves_what_predicting_each_value_from_those_before_it_does():
    values, labels = np.array([0, 0, 1, -1, 2, 0, 1, 1]), np.array([0, 0, 0, 0, 1, 1, 1, 1])
    shares, saved, seen = np.array([3, 3, 1]) / 7, np.zeros(2), np.zeros((2, 3))
    for value, label in zip(values[values >= 0], labels[values >= 0], strict=True):
        saved[label] += np.log((seen[label, value] + 3 * shares[value]) / (seen[label].sum() + 3) / shares[value])
        seen[label, value] += 1
    mixes = Mixes(values, labels)
    assert mixes.saved(mixes.counts) == pytest.approx(saved)


def test_the_kernel_picks_the_community_that_a_dense_formula_does():
    rng, n = np.random.default_rng(0), 60
    graph = Graph.from_edges(rng.integers(n, size=(400, 2)), n, rng.random(400))
    matrix, labels = graph.adjacency().toarray(), rng.integers(6, size=n, dtype=np.int32)
    joining, staying, members = rng.random((6, 3)), rng.random((n, 3)), np.eye(6, dtype=bool)[labels]
    n_edges, terms = matrix @ members, np.where(members[..., np.newaxis], staying[:, np.newaxis], joining)
    strengths, squares = matrix.sum(axis=1, keepdims=True), (matrix**2).sum(axis=1, keepdims=True)
    logs = strengths / squares * (n_edges * terms[..., 0] - strengths * terms[..., 1]) + terms[..., 2]
    links, nodes = Links(get_device("cpu"), graph), np.arange(1, n, 2)
    expected = np.where(members | (n_edges > 0), logs, -np.inf).argmax(axis=1)
    assert links.likeliest(labels, nodes, joining, staying[nodes], None).tolist() == expected[nodes].tolist()
    assert links.own_edges(labels) == pytest.approx(n_edges[members])


def test_the_setting_is_the_function_with_each_runs_seed_on_every_device(device):
    data = gpufair.generate("lfr", n=500, mu=0.4, seed=1)
    plain = gpufair.detect(data, "significance", seeds=[3, 4], device="cpu")
    repaired = gpufair.detect(data, "significance", seeds=[3, 4], repair=True, device=device.name)
    assert np.array_equal(repaired, gpufair.repair(data.graph, plain, seed=[3, 4], device="cpu"))
    assert not np.array_equal(repaired, plain)


def pairs(graph, *, seed):
    return np.arange(graph.n_nodes) // 16


def test_compare_names_repaired_runs_and_a_method_keeps_its_own_parameter():
    summary = gpufair.compare(gpufair.Dataset.from_labels(RING, TRUTH), pairs, repair=[False, True]).summary
    assert summary["name"].tolist() == ["pairs", "pairs repair=true"]
    assert summary["ib_rms"][0] > summary["ib_rms"][1] == 0
    assert gpufair.detect(RING, lambda graph, seed, repair: [repair * 5] * 48, repair=True).tolist() == [[5] * 48]


@pytest.mark.parametrize(("value", "message"), [(1, "true, false"), ("rom", "room"), ("id", "48 values on 48")])
def test_bad_settings_are_refused(value, message):
    with pytest.raises(InputError, match=message):
        gpufair.detect(replace(RING, node_values={"room": TRUTH, "id": np.arange(48)}), "leiden", repair=value)


def test_the_command_line_runs_each_method_both_ways(tmp_path):
    arguments = ["detect", "karate", "--method", "singletons", "--repair", "--out", str(tmp_path / "labels.csv")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    counts = pd.read_csv(tmp_path / "labels.csv").nunique()
    assert counts["singletons"] == 34 > counts["singletons repair=true"]
    arguments = ["evaluate", "karate", "--predicted", str(tmp_path / "labels.csv"), "--predicted-column", "singletons"]
    assert (
        CliRunner().invoke(app, [*arguments, "--repair", "--out", str(tmp_path / "out"), "--no-report"]).exit_code == 0
    )
    summary = pd.read_csv(tmp_path / "out" / "summary.csv").set_index("name")
    assert summary["ib_rms"]["singletons"] > summary["ib_rms"]["singletons repair=true"]


def test_a_sweep_keeps_plain_jobs_and_redoes_those_whose_attribute_changed(tmp_path):
    def run(side, **setting):
        graph = replace(TORN, node_values={"room": np.append(TRUTH, side) % 2})
        data = gpufair.Dataset.from_labels(graph, np.append(TRUTH, 0))
        sweep = {"graphs": [{"data": data, "name": "torn"}], "methods": [{"name": "louvain", **setting}]}
        gpufair.run_sweep(sweep, out=tmp_path, workers=1, device="cpu")
        rows = gpufair.load_results(tmp_path)
        return rows.set_axis([str(json.loads(text).get("repair")) for text in rows["parameters"]])

    plain, first, second = run(0), run(0, repair=[False, True, "room"]), run(1, repair=[False, True, "room"])
    assert sorted(second.index) == ["None", "True", "['room']"]
    assert second["detect_seconds"]["None"] == plain["detect_seconds"]["None"]
    assert second["detect_seconds"]["True"] == first["detect_seconds"]["True"]
    assert second["ib_rms"]["['room']"] > first["ib_rms"]["['room']"] == 0
