"""Overlapping communities through each interface."""

from types import SimpleNamespace

import igraph
import networkx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import gpufair
from gpufair import Cover, InputError
from gpufair.cli.app import app
from gpufair.store import load_labels, rescore

RING = [(node, (node + 1) % 6) for node in range(6)]
SETS = [{0, 1, 2, 3}, {3, 4, 5, 0}, {4, 5}]
PAIRS = [(node, index) for index, members in enumerate(SETS) for node in members]
COVER = Cover.from_pairs(*zip(*PAIRS, strict=True), 6)
LFR = {"n": 400, "mu": 0.1, "n_overlapping": 40, "group_shares": [1, 2]}


def neighbourhoods(graph, *, seed):
    network = graph.to_networkx()
    return [{hub, *network[hub]} for hub in graph.node_ids[np.argsort(graph.degrees, kind="stable")[-3 - seed :]]]


@pytest.mark.parametrize(
    "form",
    [
        SETS,
        COVER,
        COVER.matrix(),
        {node: [index for other, index in PAIRS if other == node] for node in range(6)},
        igraph.VertexCover(igraph.Graph(RING), list(map(list, SETS))),
        SimpleNamespace(communities=list(map(list, SETS)), method_name="cdlib"),
    ],
)
def test_each_form_gives_the_same_cover(form):
    scores = gpufair.evaluate(RING, form, form)
    assert scores.data.truth.sets() == scores.covers()[0].sets() == SETS
    assert any("4 nodes in several communities" in note for note in scores.notes)


def test_a_table_overlaps_only_when_told():
    table = pd.DataFrame(PAIRS, columns=["node", "community"])
    with pytest.raises(InputError, match="--overlapping"):
        gpufair.load(RING, truth=table)
    assert gpufair.evaluate(RING, table, table, overlapping=True).covers()[0].sets() == SETS


def test_degrees_of_membership_and_a_cover_as_labels_are_refused():
    with pytest.raises(InputError, match="threshold"):
        gpufair.load(RING, truth=COVER.matrix() / 2)
    with pytest.raises(InputError, match="no one label"):
        np.asarray(COVER)


def test_covers_follow_the_order_of_the_graph_as_it_was_passed():
    network = networkx.relabel_nodes(networkx.karate_club_graph(), lambda node: node * 7 % 34)
    (cover,) = gpufair.detect(network, neighbourhoods)
    expected = neighbourhoods(gpufair.load(network).graph, seed=0)
    assert cover.sets(list(network)) == expected
    assert gpufair.evaluate(network, expected, cover, unassigned="singleton").summary["omega"][0] == 1


def test_a_truth_that_is_a_cover_is_hidden_from_methods_and_survives_dropping_nodes():
    network = networkx.Graph([*RING, (5, 6)])
    networkx.set_node_attributes(network, {node: [i for other, i in PAIRS if other == node] for node in range(7)}, "in")
    data = gpufair.load(network, truth_column="in")
    assert (data.graph.node_values, data.labelled.sum()) == ({}, 6)
    assert gpufair.load(data, unlabelled="drop").truth.sets() == SETS


def test_partitions_keep_their_scores_beside_covers():
    both, alone = (gpufair.compare("karate", ["leiden", *more], seeds=2) for more in ([neighbourhoods], []))
    pd.testing.assert_frame_equal(both.summary[alone.summary.columns][:2], alone.summary)
    assert both.summary["omega"][:2].tolist() == pytest.approx(alone.summary["ari"].tolist())
    assert both.summary["ari"][2:].isna().all()
    assert "Omega" in gpufair.Report(both).answer()


def test_runs_that_wait_in_a_file_keep_their_overlap(monkeypatch):
    whole = gpufair.compare("karate", ["leiden", neighbourhoods], seeds=3).summary
    monkeypatch.setattr("gpufair.api.detection._PIECE_LABELS", 40)
    pd.testing.assert_frame_equal(gpufair.compare("karate", ["leiden", neighbourhoods], seeds=3).summary, whole)


def test_instability_is_the_bias_between_covers():
    graph = gpufair.load("karate").graph
    one, other = (cover.filled() for cover in gpufair.detect(graph, neighbourhoods, seeds=[0, 1]))
    bias = gpufair.evaluate(graph, one, other).nodes["ib"].to_numpy()
    assert gpufair.instability([one, other]) == pytest.approx(bias)
    assert gpufair.compare(graph, neighbourhoods, seeds=2).instability["instability"].to_numpy() == pytest.approx(bias)


def test_only_a_score_that_asks_for_covers_is_handed_them():
    gpufair.register(gpufair.Score(name="most", needs="cover", compute=lambda data, cover: cover.counts.max()))
    gpufair.register(gpufair.Score(name="top", compute=lambda data, labels: labels.max()))
    row = gpufair.evaluate(RING, SETS, SETS).summary.iloc[0]
    assert (row["most"], np.isnan(row["top"])) == (2, True)


@pytest.mark.parametrize(
    ("graph", "truth", "options", "n_communities"),
    [
        ("facebook_circles/348.edges", "facebook_circles/348.circles", {}, 14),
        ("facebook_circles/414.edges", "facebook_circles/414.circles", {}, 7),
        ("snap_dblp/com-dblp.excerpt.ungraph.txt", "snap_dblp/com-dblp.excerpt.cmty.txt", {}, None),
        ("lfr_overlap/network_overlapping.dat", "lfr_overlap/community_overlapping.dat", {"overlapping": True}, 8),
    ],
)
def test_published_covers_are_read_as_they_are(test_data, graph, truth, options, n_communities):
    path = test_data / "real" / truth
    scores = gpufair.evaluate(test_data / "real" / graph, path, path, unassigned="singleton", **options)
    assert scores.data.n_true_communities == (n_communities or len(path.read_text().splitlines()))
    assert scores.summary.loc[0, ["omega", "onmi", "ib_mean"]].tolist() == pytest.approx([1, 1, 0])


def test_the_commands_read_what_they_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        "generate lfr --n 400 --mu 0.1 --n-overlapping 40 --out .",
        "detect edges.csv --method slpa --method leiden --out found.csv",
        "evaluate edges.csv --truth truth.csv --predicted found.csv --overlapping --out scores --no-report",
    ):
        result = CliRunner().invoke(app, command.split())
        assert result.exit_code == 0, result.exception
    expected = gpufair.compare(gpufair.generate("lfr", n=400, mu=0.1, n_overlapping=40), ["slpa", "leiden"]).summary
    assert pd.read_csv("scores/summary.csv")["omega"].tolist() == pytest.approx(expected["omega"].tolist())


def test_a_sweep_stores_scores_again_and_reports_covers(tmp_path):
    methods, named = ["leiden", "slpa", "ego-splitting"], {"a": {0, 1, 2, 3}, "b": {3, 4, 5}}
    graphs = [{"generator": "lfr", **LFR}, {"data": gpufair.load([*RING, (5, 6)], truth=named), "name": "ring"}]
    outcome = gpufair.run_sweep({"graphs": graphs, "methods": methods, "seeds": 2}, tmp_path, progress=False)
    rows = outcome.results().sort_values(["graph", "method", "seed"])
    own = rows.query("graph == 'lfr' and method == 'slpa'")
    direct = gpufair.compare(gpufair.generate("lfr", **LFR), "slpa", seeds=2)
    assert (outcome.n_failed, "Omega" in outcome.as_text(everything=True)) == (0, True)
    assert own["onmi"].tolist() == pytest.approx(direct.summary["onmi"].tolist())
    assert load_labels(tmp_path, own["job"].iloc[0]).tolist() == direct.covers()[0].communities.tolist()
    assert gpufair.load_scores(tmp_path, rows["job"].iloc[-1]).nodes["community"][3] == "a; b"
    assert rescore(tmp_path) == 12
    assert outcome.results().sort_values(["graph", "method", "seed"])["omega"].tolist() == rows["omega"].tolist()
    report = gpufair.Report(tmp_path)
    assert "Omega" in report.answer("lfr")
    assert "number of true communities" in report.write(figures="none").read_text()
