"""Whatever gpufair returns is read back rightly, by every call that takes labels, beside every form of the graph."""

import copy
import pickle
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import gpufair
from gpufair import InputError
from gpufair.store import load_labels

SCORES = ["ib_mean", "ib_g", "modularity", "omega", "onmi", "n_communities"]
NAMINGS = {
    "text": lambda node: f"n{node}",
    "numbers from 0": int,
    "numbers from 1": lambda node: node + 1,
    "numbers with gaps": lambda node: 7 * node,
}
# The first two number the nodes as the networkx graph lists them, which labels from the last two cannot know.
BY_LISTED_ORDER = ("networkx, renumbered", "networkx's matrix")
OTHERWISE_LISTED = ("an edge list", "networkx, listed in another order")


def network(seed, naming):
    """Return a graph with no symmetry, whose nodes are listed in a random order and have a `team`."""
    rng = np.random.default_rng(seed)
    planted = nx.planted_partition_graph(4, 8, 0.75, 0.12, seed=seed)
    names = [NAMINGS[naming](int(node)) for node in rng.permutation(32)]
    graph = nx.Graph()
    graph.add_nodes_from((names[node], {"team": f"team {node // 8}"}) for node in rng.permutation(32))
    graph.add_edges_from((names[one], names[other]) for one, other in [*planted.edges, *nx.path_graph(32).edges])
    return graph


def graph_forms(graph, folder):
    data = gpufair.load(graph)
    nx.write_edgelist(graph, folder / "edges.txt", data=False)
    nx.write_graphml(graph, folder / "graph.graphml")
    return {
        "networkx": graph,
        "networkx, listed in another order": nx.Graph(list(graph.edges)[::-1]),
        "networkx, renumbered": nx.convert_node_labels_to_integers(graph),
        "a Dataset": data,
        "a Graph": data.graph,
        "Graph.edges": data.graph.edges,
        "Graph.adjacency": data.graph.adjacency(),
        "Graph.to_networkx": data.graph.to_networkx(),
        "Graph.to_igraph": data.graph.to_igraph(),
        "networkx's matrix": nx.to_scipy_sparse_array(graph),
        "a frame": nx.to_pandas_edgelist(graph),
        "an edge list": folder / "edges.txt",
        "GraphML": folder / "graph.graphml",
    }


def outputs(source, graph):
    """Return two runs from each call that returns labels. `source` is the form of the graph that they are given."""
    found = gpufair.detect(source, "louvain", seeds=[0, 1], resolution=2)
    mixed = gpufair.compare(source, ["leiden", "slpa"], seeds=2)
    truth = gpufair.load(graph, truth_column="team").truth
    return {
        "detect": found,
        "detect's rows": list(found),
        "detect's rows by name": {"a": found[0], "b": found[1]},
        "detect's rows, stacked": np.vstack([found[1], found[0].copy()]),
        "detect, pickled": pickle.loads(pickle.dumps(found)),
        "detect, renamed": np.where(found == 0, 99, found + 1).astype(np.int64),
        "detect's covers": gpufair.detect(source, "slpa", seeds=[0, 1], threshold=0.02),
        "compare": gpufair.compare(source, ["leiden"], seeds=2).labels,
        "compare's partitions beside covers": mixed.labels[:2],
        "compare's partitions and covers": mixed.labels[1:3],
        "covers": mixed.covers()[1:3],
        "evaluate": copy.deepcopy(gpufair.evaluate(source, None, found).labels),
        "repair": gpufair.repair(source, found),
        "truth": [truth, truth],
    }


def as_sets(rows):
    """Return each row's communities as sets of the networkx graph's nodes, going by `node_ids` alone."""
    found = []
    for row in rows.values() if isinstance(rows, dict) else rows:
        cover = row if isinstance(row, gpufair.Cover) else gpufair.Cover.from_labels(np.asarray(row))
        found.append(cover.sets(row.node_ids))
    return found


@settings(max_examples=6, phases=[Phase.generate])
@given(
    st.integers(0, 1000),
    st.sampled_from(list(NAMINGS)),
    st.sampled_from(["networkx", "a Dataset", "GraphML", *OTHERWISE_LISTED]),
    st.randoms(use_true_random=False),
)
def test_every_output_is_read_by_every_call_beside_every_form(tmp_path, seed, naming, source, random):
    graph = network(seed, naming)
    forms = graph_forms(graph, tmp_path)
    teams = gpufair.load(graph, truth_column="team").truth
    for name, rows in outputs(forms[source], graph).items():
        sets = as_sets(rows)
        first = next(iter(rows.values())) if isinstance(rows, dict) else rows[0]
        overlaps = any(sum(map(len, own)) > len(graph) for own in sets)
        expected = gpufair.evaluate(graph, None, dict(enumerate(sets)), truth_column="team").summary[SCORES]
        reversed_roles = gpufair.evaluate(graph, sets[0], teams).summary[SCORES]
        for form in random.sample(list(forms), 3):
            message = f"{name} from {source}, beside {form}"
            if form in BY_LISTED_ORDER and source in OTHERWISE_LISTED and name != "truth":
                with pytest.raises(InputError, match="in another way"):
                    gpufair.evaluate(forms[form], teams, rows)
                continue
            found = gpufair.evaluate(forms[form], teams, rows).summary[SCORES]
            np.testing.assert_allclose(found, expected, atol=1e-12, err_msg=message)
            as_truth = gpufair.evaluate(forms[form], first, teams).summary[SCORES]
            np.testing.assert_allclose(as_truth, reversed_roles, atol=1e-12, err_msg=message)
            returned = gpufair.compare(forms[form], [lambda graph, *, seed, row=first: row], truth=teams)
            np.testing.assert_allclose(returned.summary[SCORES], expected[:1], atol=1e-12, err_msg=message)
            if not overlaps:
                plain = gpufair.load(forms[form], truth=first)
                repaired = gpufair.evaluate(forms[form], teams, gpufair.repair(forms[form], first))
                by_position = gpufair.evaluate(plain, teams, gpufair.repair(plain, np.asarray(plain.truth)))
                np.testing.assert_allclose(repaired.summary[SCORES], by_position.summary[SCORES], err_msg=message)
                grouped = gpufair.evaluate(forms[form], teams, first, groups=first)
                assert grouped.groups["ib_mean"] @ grouped.groups["size"] / 32 == pytest.approx(expected["ib_mean"][0])
                assert grouped.summary["group_balance"].fillna(0).item() == 0, message
        between = gpufair.evaluate(graph, sets[0], sets[1]).nodes.set_index("node")["ib"]
        np.testing.assert_allclose(gpufair.instability(rows), between[first.node_ids], atol=1e-12, err_msg=name)


def test_les_miserables_keeps_its_modularity():
    graph = nx.les_miserables_graph()
    scores = gpufair.compare(graph, ["leiden"])
    assert scores.summary["modularity"].item() == pytest.approx(0.567, abs=1e-3)
    for labels in (scores.labels, scores.covers()):
        assert gpufair.evaluate(graph, None, labels).summary["modularity"].item() == scores.summary["modularity"].item()
    repaired = gpufair.repair(graph, scores.labels)
    assert repaired.node_ids.tolist() == scores.labels.node_ids.tolist()
    np.testing.assert_array_equal(repaired, gpufair.repair(scores.data, np.asarray(scores.labels)))


def test_instability_has_a_value_for_each_node_of_covers_and_of_their_neighbours():
    labels = gpufair.compare("karate", ["leiden", "slpa"], seeds=4).labels
    assert gpufair.instability(labels[4:]).shape == (34,)
    alone = gpufair.detect("karate", "leiden", seeds=range(4))
    np.testing.assert_array_equal(gpufair.instability(labels[:4]), gpufair.instability(alone))
    with pytest.raises(InputError, match="no one label for each node"):
        np.asarray(labels)


def test_instability_matches_what_carries_ids_by_id():
    one = pd.Series([0, 0, 1, 1, 2], ["e", "d", "c", "b", "a"])
    assert gpufair.instability([one, one.iloc[[0, 2, 4, 1, 3]], one.sort_index().to_dict()]).tolist() == [0] * 5
    other = [{"e"}, {"d"}, {"c", "b"}, {"a"}]
    assert gpufair.instability([one, other]).round(2).tolist() == [0.29, 0.29, 0, 0, 0]
    assert gpufair.instability([other, one]).round(2).tolist() == [0, 0, 0, 0.29, 0.29]
    for other in (one.iloc[:4], pd.concat([one, pd.Series([3], ["f"])])):
        with pytest.raises(InputError, match="the same nodes"):
            gpufair.instability([one, other])


@pytest.mark.parametrize("form", [np.array, list, pd.Series])
def test_minus_one_and_one_are_two_sides_to_every_call(form):
    data = gpufair.load("karate")
    sides = form((2 * np.asarray(data.truth) - 1).tolist())
    assert gpufair.evaluate(data, None, sides).summary["ari"].item() == 1
    assert gpufair.instability([sides, np.asarray(data.truth)]).max() == 0
    repaired = gpufair.repair(data, sides)
    assert gpufair.evaluate(data, None, repaired).summary["ari"].item() == pytest.approx(0.88, abs=0.01)
    if form is not pd.Series:
        assert (repaired != sides).sum() == 1


def test_a_partial_truth_stays_partial_beside_every_form(tmp_path):
    graph = network(0, "text")
    known = {node: team for node, team in graph.nodes(data="team") if node[-1] in "1234567"}
    data = gpufair.load(graph, truth=known, unlabelled="keep")
    labels = gpufair.detect(data, "leiden")
    expected = gpufair.evaluate(data, None, labels)
    for name, form in graph_forms(graph, tmp_path).items():
        found = gpufair.evaluate(form, data.truth, labels)
        assert found.communities["community"].tolist() == expected.communities["community"].tolist(), name
        np.testing.assert_allclose(found.summary[SCORES], expected.summary[SCORES], err_msg=name)


def test_nodes_without_edges_may_be_missing_from_a_list_of_edges():
    graph = network(1, "text")
    graph.add_node("alone", team="team 0")
    data = gpufair.load(graph, truth_column="team")
    scores = gpufair.compare(data, ["leiden"])
    for edges in (list(graph.edges), data.graph.edges):
        assert gpufair.evaluate(edges, data.truth, scores.labels).summary["ari"].item() == scores.summary["ari"].item()
        found = gpufair.evaluate(edges, None, scores.labels).summary["modularity"].item()
        assert found == pytest.approx(scores.summary["modularity"].item())


def test_nodes_that_a_method_left_out_need_no_option_but_those_that_the_user_did_do():
    left_out = gpufair.detect("karate", "mcode")
    assert gpufair.evaluate("karate", None, left_out).summary["n_unassigned"].item() == (left_out == -1).sum() > 0
    edited = gpufair.detect("karate", "leiden")[0].copy()
    edited[3] = -1
    with pytest.raises(InputError, match="no label for node"):
        gpufair.evaluate("karate", None, edited)


def test_picking_or_reordering_nodes_forgets_their_ids():
    labels = gpufair.detect(network(2, "text"), "leiden", seeds=range(32))
    order = np.arange(32)[::-1]
    for kept in (labels[3], labels[order], labels[:2, :], labels[3][None], labels[order > 4], labels[0] % 2):
        assert kept.node_ids.tolist() == labels.node_ids.tolist()
    moved = labels[:, order], labels[0][order], labels[0][::-1], labels[:, 0], labels.T, np.sort(labels), labels.max(0)
    scattered = labels[0].copy()
    scattered[order] = labels[0]
    for lost in (
        *moved,
        scattered,
        labels.take(order, axis=1),
        labels[order, order],
        np.roll(labels, 1),
        labels @ labels,
    ):
        assert getattr(lost, "node_ids", None) is None


def test_labels_in_two_orders_are_not_stacked_as_one():
    graph = network(3, "text")
    both = [gpufair.detect(graph, "leiden"), gpufair.compare(graph, ["leiden"]).labels]
    assert gpufair.instability([both[0][0], both[1][0]]).max() == 0
    with pytest.raises(InputError, match="different orders"):
        np.vstack(both)


def test_labels_of_a_graph_with_other_names_go_by_position():
    data = gpufair.load("karate")
    renamed = replace(data.graph, ids=np.array([f"member {node:02}" for node in range(34)], object))
    assert gpufair.evaluate(renamed.to_networkx(), data.truth, np.asarray(data.truth)).summary["ari"].item() == 1


def test_stored_labels_are_read_back(tmp_path):
    spec = {"graphs": [{"dataset": "karate"}], "methods": [{"name": "slpa", "threshold": 0.02}, "mcode", "leiden"]}
    rows = gpufair.run_sweep(spec, tmp_path / "store", progress=False).results()
    assert rows["ari"].isna().any(), "the cover overlaps"
    for labels in (
        [load_labels(tmp_path / "store", job) for job in rows["job"]],
        gpufair.load_scores(tmp_path / "store", rows["job"]).labels,
    ):
        found = gpufair.evaluate(gpufair.load("karate").graph.to_networkx(), gpufair.load("karate").truth, labels)
        np.testing.assert_allclose(found.summary[SCORES], rows[SCORES].astype(float), atol=1e-12)
