"""The scores of overlapping communities, against dense literal versions."""

from itertools import combinations

import numpy as np
import pytest

import gpufair
from gpufair import Cover, Dataset, Graph, InputError
from gpufair.backend import get_device
from gpufair.backend.scoring import covers
from gpufair.core.cover import stack_rows
from gpufair.metrics import Scorer, all_scores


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
    monkeypatch.setattr(covers, "_AT_ONCE", 150)
    rng = np.random.default_rng(seed)
    graph, truth = random_graph(rng, 40, directed=seed % 2), random_cover(rng, 40, 3 + seed, 0.06 * (seed + 1))
    predicted = random_cover(rng, 40, 7, 0.08 * (5 - seed))
    summary = Scorer(Dataset(graph, truth), device).summary(stack_rows([predicted.pack(), truth.pack()]))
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
    summary = Scorer(Dataset(graph, truth), device).summary(predicted.pack()[np.newaxis])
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
def test_both_paths_agree_on_partitions(matching, is_partial):
    rng = np.random.default_rng(0)
    graph = Graph(
        80, **{"edges": (graph := random_graph(rng, 80)).edges}, weights=graph.weights, groups=np.arange(80) % 3
    )
    data = Dataset.from_labels(graph, rng.integers(9, size=80), labelled=rng.random(80) > 0.2 * is_partial)
    scorer, labels = Scorer(data, get_device("cpu")), rng.integers(-1, 12, size=80)
    plain = scorer.summary(labels[np.newaxis], 5, matching)
    # `summary` would hand a row that does not overlap to the partitions' path.
    found = scorer.covers._score(Cover.unpack(labels, 80), 5, matching, all_scores().values())
    assert found.pop("omega") == pytest.approx(plain["ari"][0])
    assert len(shared := found.keys() & plain.keys()) == 19
    assert {name: found[name] for name in shared} == pytest.approx({name: plain[name][0] for name in shared})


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
