"""Small inputs on which other tools give a wrong number or fail."""

import networkx as nx
import numpy as np
import pytest

from formats.kit import EDGES, TRUTH, labels, lines
from gpufair import Graph, InputError, detect, evaluate, load


def row(*arguments, **options):
    return evaluate(*arguments, **options).summary.iloc[0]


def path_graph(n_nodes):
    return Graph.from_edges(np.arange(n_nodes - 1)[:, None] + [0, 1])


def test_text_ids_meet_integer_ids():
    as_text = [(str(source), str(target)) for source, target in EDGES]
    for graph, name in ((EDGES, str), (Graph.from_edges(as_text), int), (nx.Graph(as_text), float)):
        predicted = {name(node): label for node, label in enumerate(TRUTH)}
        assert row(graph, TRUTH, predicted)["modularity"] == pytest.approx(5 / 14)


def test_numbering_from_one_adds_no_node(save):
    edges = np.array(EDGES) + 1
    for source in (edges, save(lines(rows=edges))):
        assert evaluate(source, TRUTH, TRUTH).nodes["node"].tolist() == [1, 2, 3, 4, 5, 6]


def test_row_order_is_nothing(save):
    truth = save(lines(rows=[(node, TRUTH[node]) for node in (3, 0, 5, 1, 4, 2)]))
    assert row(save(lines(rows=EDGES[::-1])), truth, save(labels()))["nmi"] == 1


@pytest.mark.parametrize(("extra", "count"), [((3, 2), "n_duplicates"), ((0, 0), "n_self_loops")])
def test_repeats_and_loops_are_counted_and_dropped(save, extra, count):
    edges = [*EDGES, extra]
    for source in (edges, save(lines(rows=edges)), nx.MultiDiGraph(edges)):
        scores = evaluate(source, TRUTH, TRUTH)
        assert scores.summary["modularity"][0] == pytest.approx(5 / 14)
        assert scores.communities["density"].tolist() == [1, 1]
        assert getattr(scores.data.graph, count) == 1


@pytest.mark.parametrize("method", ["leiden", "louvain", "infomap", "spectral"])
def test_an_isolated_node_gets_a_label(save, method):
    assert detect(load(save(lines()), truth=save(labels(values=[*TRUTH, 2]))), method).shape == (1, 7)


@pytest.mark.parametrize("predicted", [dict(enumerate(TRUTH[:5])), [{0, 1, 2}, {3, 4}], np.array([0, 0, 0, 1, 1, -1])])
def test_a_missing_node_is_named(predicted):
    with pytest.raises(InputError, match=r"no label for node 5\."):
        evaluate(EDGES, TRUTH, predicted)


@pytest.mark.parametrize(
    "overlapping",
    [[{0, 1, 2, 3}, {3, 4, 5}], [[0, 1, 2, 3], [3, 4, 5]], {0: [0], 1: [0], 2: [0], 3: [0, 1], 4: [1], 5: [1]}],
)
def test_overlap_is_named(overlapping):
    for arguments in ((TRUTH, overlapping), (overlapping, TRUTH)):
        assert "1 node in several communities" in " ".join(evaluate(EDGES, *arguments).notes)


@pytest.mark.parametrize("other", [7, -7, 2**31, 2**62])
def test_labels_are_names(other):
    gapped = np.array([0, 0, 0, other, other, other])
    scores = evaluate(Graph.from_edges(EDGES), gapped, gapped)
    assert scores.summary["n_communities"][0] == 2
    assert set(scores.communities["community"]) == {0, other}


def test_a_list_of_sets():
    assert row(EDGES, TRUTH, [{0, 1, 2}, {3, 4, 5}])["ari"] == 1


def test_no_edges_leave_only_modularity_undefined():
    for graph in (Graph.from_edges([], 4), nx.empty_graph(4), []):
        scores = row(graph, dict(enumerate([0, 0, 1, 1])), [0, 0, 1, 1])
        assert np.isnan(scores["modularity"])
        assert (scores["nmi"], scores["ib_g"]) == (1, 0)


def test_one_community_against_itself():
    assert row(EDGES, [0] * 6, [4] * 6)[["nmi", "ari"]].tolist() == [1, 1]


def test_one_changed_label():
    assert row(path_graph(1000), [0] * 1000, [1] + [0] * 999)["nmi"] == 0


def test_large_counts_do_not_overflow():
    nodes = np.arange(200_000)
    assert row(path_graph(200_000), nodes % 2, nodes % 4 == 0)["ari"] == pytest.approx(0.2499971874753904, abs=1e-14)


def test_one_block_against_three_pairs():
    assert row(EDGES, [0, 0, 1, 1, 2, 2], [0] * 6)["nf1"] == pytest.approx(1 / 6)


def test_hidden_weights_are_used_and_said():
    graph = nx.karate_club_graph()
    club = nx.get_node_attributes(graph, "club")
    assert "Weighted by 'weight'" in evaluate(graph, club, club).notes[0]
    assert evaluate(graph, club, club, weights="none").summary["modularity"][0] == pytest.approx(0.3582, abs=5e-5)
