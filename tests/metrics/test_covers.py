"""The scores of overlapping communities, against dense literal versions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import Cover, Dataset, Graph, InputError
from gpufair.backend.scoring import cover_pairs
from gpufair.core import LabelBatch
from gpufair.metrics import Scorer
from gpufair.metrics.layout import PlacedData


def random_cover(rng, n_nodes, n_communities, share):
    members = rng.random((n_nodes, n_communities)) < share
    members[np.arange(n_nodes), rng.integers(n_communities, size=n_nodes)] = True
    return Cover.from_pairs(*members.nonzero(), n_nodes)


def random_graph(rng, n_nodes, directed=False):
    edges = rng.integers(n_nodes, size=(4 * n_nodes, 2))
    return Graph.from_edges(edges, n_nodes, rng.uniform(0.5, 3, len(edges)), directed=directed)


def literal(graph, truth, predicted):
    true, found, arcs = truth.matrix().toarray(), predicted.matrix().toarray(), graph.adjacency().toarray()
    together, guessed, upper = true @ true.T, found @ found.T, np.triu_indices(graph.n_nodes, 1)
    bias = 1 - (together * guessed).sum(axis=1) / np.linalg.norm(together, axis=1) / np.linalg.norm(guessed, axis=1)
    observed = np.mean(together[upper] == guessed[upper])
    expected = sum(np.mean(together[upper] == j) * np.mean(guessed[upper] == j) for j in range(together.max() + 1))
    f1 = 2 * (true.T @ found) / np.add.outer(true.sum(axis=0), found.sum(axis=0))
    surplus = arcs - np.outer(arcs.sum(axis=1), arcs.sum(axis=0)) / arcs.sum()
    return {
        "ib_mean": bias.mean(),
        "ib_g": bias.std(),
        "omega": (observed - expected) / (1 - expected),
        "average_f1": (f1.max(axis=0).mean() + f1.max(axis=1).mean()) / 2,
        "modularity": (surplus * guessed / np.outer(*[found.sum(axis=1)] * 2)).sum() / arcs.sum(),
    }


def test_the_worked_values():
    ring = [(node, (node + 1) % 10) for node in range(10)]
    truth, predicted = [{0, 1, 2, 3, 4}, {3, 4, 5, 6, 7}, {7, 8, 9}], [{0, 1, 2, 3}, {3, 4, 5, 6}, {6, 7, 8, 9}, {0, 9}]
    row = gpufair.evaluate(ring, truth, predicted).summary.iloc[0]
    assert row[["ib_mean", "ib_g", "onmi", "omega", "average_f1"]].tolist() == pytest.approx(
        [0.1473076069, 0.0479232209, 0.4888199019, 0.5622568093, 0.8185185185], abs=1e-9
    )
    assert row[["nmi", "rmi", "ami", "ari", "ecs"]].isna().all()


@pytest.mark.parametrize("seed", [0, 2, 3, 5])
def test_scores_are_those_of_the_dense_definitions(device, seed, monkeypatch):
    monkeypatch.setattr(cover_pairs, "_VISITS_AT_ONCE", 150)
    rng = np.random.default_rng(seed)
    graph, truth = random_graph(rng, 40, directed=seed % 2), random_cover(rng, 40, 3 + seed, 0.06 * (seed + 1))
    predicted = random_cover(rng, 40, 7, 0.08 * (5 - seed))
    summary = Scorer(Dataset(graph, truth), device).summary(LabelBatch.join([predicted, truth]))
    for name, value in literal(graph, truth, predicted).items():
        assert summary[name][0] == pytest.approx(value, abs=1e-12), name
    assert [summary[name][1] for name in ("ib_g", "ib_mean", "omega", "onmi")] == pytest.approx([0, 0, 1, 1], abs=1e-14)


def test_the_matching_and_phi_are_those_of_sets(device):
    rng = np.random.default_rng(4)
    graph, truth, predicted = random_graph(rng, 400), random_cover(rng, 400, 7, 0.1), random_cover(rng, 400, 5, 0.2)
    true, found, edges = truth.sets(), predicted.sets(), list(zip(map(set, graph.edges.tolist()), graph.weights))  # noqa: B905
    pairs = sorted(
        (-len(one & other) / len(one | other), a, b) for a, one in enumerate(true) for b, other in enumerate(found)
    )
    assert len({pair[0] for pair in pairs}) == len(pairs), "no ties"
    partners = {}
    for _, a, b in pairs:
        if a not in partners and b not in partners.values():
            partners[a] = b

    def weight(members, n_ends=2):
        return sum(own for ends, own in edges if len(ends & members) == n_ends)

    matches = [found[partners[a]] if a in partners else set() for a in range(len(true))]
    scores = {
        "fccn": [len(a & b) / len(a) for a, b in zip(true, matches, strict=True)],
        "f1": [2 * len(a & b) / (len(a) + len(b)) for a, b in zip(true, matches, strict=True)],
        "fcce": [weight(a & b) / weight(a) for a, b in zip(true, matches, strict=True)],
    }
    properties = {
        "size": [len(a) for a in true],
        "density": [sum(ends <= a for ends, _ in edges) / len(list(combinations(a, 2))) for a in true],
        "conductance": [weight(a, 1) / (2 * weight(a) + weight(a, 1)) for a in true],
    }
    summary = Scorer(Dataset(graph, truth), device).summary(LabelBatch.of(predicted))
    for name, x in properties.items():
        for score, y in scores.items():
            slope = np.polyfit((np.array(x) - min(x)) / np.ptp(x), y, 1)[0]
            assert summary[f"phi_{name}_{score}"][0] == pytest.approx(np.arctan(slope) * 2 / np.pi)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_onmi_is_networkits(seed):
    networkit, rng = pytest.importorskip("networkit"), np.random.default_rng(seed)
    both = random_cover(rng, 60, 2 + seed, 0.1 * seed + 0.1), random_cover(rng, 60, 30, 0.02)
    theirs = [networkit.Cover(60), networkit.Cover(60)]
    for own, other in zip(both, theirs, strict=True):
        other.setUpperBound(own.n_communities)
        for node, community in zip(own.nodes.tolist(), own.communities.tolist(), strict=True):
            other.addToSubset(community, node)
    distance = networkit.community.OverlappingNMIDistance().getDissimilarity(networkit.Graph(60), *theirs)
    assert gpufair.evaluate(random_graph(rng, 60), *both).summary["onmi"][0] == pytest.approx(1 - distance, abs=1e-9)


@pytest.mark.parametrize("matching", ["greedy", "optimal"])
@pytest.mark.parametrize("is_partial", [False, True])
def test_both_paths_agree_on_partitions(matching, is_partial, device, monkeypatch):
    rng = np.random.default_rng(0)
    graph = Graph(
        80, **{"edges": (graph := random_graph(rng, 80)).edges}, weights=graph.weights, groups=np.arange(80) % 3
    )
    data = Dataset.from_labels(graph, rng.integers(9, size=80), labelled=rng.random(80) > 0.2 * is_partial)
    labels = rng.integers(-1, 12, size=(2, 80))
    plain = Scorer(data, device).summary(labels, 5, matching)
    monkeypatch.setattr(PlacedData, "usual_layout", property(lambda placed: placed.for_covers))
    found = Scorer(data, device).summary(labels, 5, matching)
    undefined = {name for name, values in found.items() if np.isnan(values).any()}
    assert undefined == {"nmi", "ami", "rmi", "ari", "ecs", "ib_split", "ib_merge"}
    for name in plain.keys() - undefined:
        assert found[name] == pytest.approx(plain[name], abs=1e-12), name


@pytest.mark.parametrize("side", ["truth", "prediction"])
def test_a_pair_with_two_arcs_counts_twice_on_an_unweighted_directed_graph(side, device):
    rng = np.random.default_rng(3)
    arcs = np.unique(rng.integers(20, size=(200, 2)), axis=0)
    cover, labels = random_cover(rng, 20, 4, 0.15), rng.integers(4, size=20)
    truth, predicted = (cover, labels) if side == "truth" else (labels, cover)

    def score(weights):
        graph = replace(Graph.from_edges(arcs, 20, weights, directed=True), groups=np.arange(20) % 2)
        scorer, batch = Scorer(Dataset(graph, truth), device), LabelBatch.of(predicted)
        found = scorer.summary(batch) | scorer.properties() | scorer.communities(batch)
        by_node = scorer.node_modularity(batch)
        assert scorer.groups(batch)["modularity"][0] == pytest.approx([by_node[0, ::2].sum(), by_node[0, 1::2].sum()])
        return graph, found | {"by_node": by_node}

    graph, unweighted = score(None)
    for name, values in score(np.full(len(arcs), 2.5))[1].items():
        assert unweighted[name] == pytest.approx(values, abs=1e-12, nan_ok=True), name
    expected = literal(graph, cover, LabelBatch.of(predicted).cover(0))["modularity"]
    assert unweighted["modularity"][0] == pytest.approx(expected, abs=1e-12)


def test_a_rows_scores_do_not_depend_on_its_batch():
    both = gpufair.compare("karate", ["leiden", "slpa"], seeds=3).summary
    assert both["ari"].isna().any(), "some cover overlaps"
    apart = pd.concat([gpufair.compare("karate", [name], seeds=3).summary for name in ("leiden", "slpa")])
    pd.testing.assert_frame_equal(both, apart.reset_index(drop=True), check_exact=True)
    assert both[["onmi", "omega", "average_f1"]].notna().all(axis=None)


def test_renaming_communities_changes_no_tie():
    rng = np.random.default_rng(1)
    graph, truth, predicted = random_graph(rng, 14), *(random_cover(rng, 14, 12, 0.15) for _ in "ab")

    def renamed(cover):
        return Cover.from_pairs(cover.nodes, rng.permutation(cover.n_communities)[cover.communities], 14)

    first, *others = (gpufair.evaluate(graph, renamed(truth), renamed(predicted)).summary for _ in range(8))
    assert all(
        np.allclose(first.iloc[0, 1:].astype(float), one.iloc[0, 1:].astype(float), equal_nan=True) for one in others
    )


def test_too_much_overlap_is_refused_with_the_figures():
    crowded = Cover.from_pairs(np.arange(10**6) % 2, np.arange(10**6) // 2, 2)
    with pytest.raises(InputError, match=r"500,000,000,000 pairs .* one node in 500,000\. .* 60,000\.0 GB"):
        gpufair.evaluate(Dataset(Graph.from_edges([(0, 1)]), crowded), predicted=np.array([0, 1]))
