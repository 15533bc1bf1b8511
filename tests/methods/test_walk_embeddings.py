"""Walks against their transition probabilities, and the trainer against word2vec written out in NumPy."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

import gpufair
from gpufair import Graph
from gpufair.backend import get_device, random_walks, word2vec
from gpufair.backend.detection.walks import alias_table
from gpufair.methods import walk_embedding
from gpufair.methods.catalogue.fairwalk import _bias
from samples import BARBELL, cliques, published, run_method, same_partition
from standins.cupy import gpu

GRAPH = Graph.from_edges([*BARBELL.edges, (2, 4), (2, 6)])
LINKS = GRAPH.adjacency().toarray()


@pytest.mark.parametrize(
    "bias", [{}, {"p": 0.25, "q": 4}, {"p": 3, "q": 0.5}, {"groups": np.array([0, 1, 0, 1, 1, 2, 2], np.int32)}]
)
@pytest.mark.parametrize("edge_weights", [None, np.arange(1, 10) % 4 + 0.5])
def test_steps_have_their_published_probabilities(bias, edge_weights):
    graph = replace(GRAPH, weights=edge_weights)
    matrix = graph.adjacency().toarray()
    starts = np.arange(28_000, dtype=np.int32) % 7
    walks = random_walks(get_device("cpu"), graph, starts, length=20, seed=0, **bias)
    assert np.array_equal(walks[:, 0], starts)
    counts = np.zeros((7, 7, 7))
    np.add.at(counts, (walks[:, :-2], walks[:, 1:-1], walks[:, 2:]), 1)
    assert np.array_equal(counts.any(axis=2), LINKS)
    for last, node in np.argwhere(LINKS):
        weights = np.where(LINKS[last], 1, 1 / bias.get("q", 1))
        weights[last] = 1 / bias.get("p", 1)
        if "groups" in bias:
            weights /= np.maximum(np.bincount(bias["groups"], matrix[node])[bias["groups"]], 0.1)
        weights *= matrix[node]
        total = counts[last, node].sum()
        np.testing.assert_allclose(counts[last, node] / total, weights / weights.sum(), atol=2 / total**0.5)


def test_the_alias_table_draws_by_weight():
    weights = np.random.default_rng(0).integers(0, 9, 200) ** 3.0
    keep, alias = alias_table(weights)
    chances = keep / 2**32 + np.bincount(alias, 1 - keep / 2**32, 200)
    np.testing.assert_allclose(chances, weights / weights.mean(), atol=1e-6)


def literal_word2vec(walks, n_nodes, dimensions, skip_gram, rng):
    """Each prediction has five negative examples of its own, and is learnt before the next."""
    inputs = rng.uniform(-1, 1, (n_nodes, dimensions)) / dimensions
    outputs = np.zeros((n_nodes, dimensions))
    noise = np.bincount(walks.ravel()) ** 0.75
    negatives = iter(rng.choice(n_nodes, (6 * walks.size, 5), p=noise / noise.sum()))
    for rate, walk in zip(np.linspace(0.025, 0.0001, len(walks)), walks.tolist(), strict=True):
        for place, node in enumerate(walk):
            reach = rng.integers(1, 4)
            context = walk[max(place - reach, 0) : place] + walk[place + 1 : place + reach + 1]
            for sources in [[one] for one in context] if skip_gram else [context]:
                examples = [node, *(other for other in next(negatives) if other != node)]
                mean = inputs[sources].mean(axis=0)
                steps = rate * ((np.arange(len(examples)) == 0) - expit(outputs[examples] @ mean))
                np.add.at(inputs, sources, steps @ outputs[examples])
                np.add.at(outputs, examples, np.outer(steps, mean))
    return inputs


@pytest.mark.parametrize(("skip_gram", "n_walks", "dimensions"), [(False, 900, 20), (True, 400, 200)])
def test_vectors_have_the_geometry_of_literal_word2vec(skip_gram, n_walks, dimensions):
    graph, device, rng = cliques([7, 5]).graph, get_device("cpu"), np.random.default_rng(0)
    walks = random_walks(device, graph, rng.integers(12, size=n_walks, dtype=np.int32), length=12, seed=0)
    found = word2vec(device, [walks], [0], 12, dimensions=dimensions, window=3, epochs=1, skip_gram=skip_gram)[0]
    expected = literal_word2vec(walks, 12, dimensions, skip_gram, rng)
    found, expected = found @ found.T, expected @ expected.T
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


def test_a_window_as_wide_as_a_long_walk_still_parts_two_cliques():
    data = cliques([30, 30])
    labels = gpufair.detect(data, "node2vec", window=200, length=200, walks=2)[0]
    assert same_partition(labels, data.truth)


def test_epochs_are_one_long_pass_over_repeated_walks():
    device, walks = get_device("cpu"), np.random.default_rng(0).integers(12, size=(30, 9), dtype=np.int32)
    train = partial(word2vec, device, n_nodes=12, dimensions=8, window=3, skip_gram=False, seeds=[0])
    np.testing.assert_array_equal(train([walks], epochs=4), train([np.tile(walks, (4, 1))], epochs=1))


@pytest.mark.slow
def test_deepwalk_is_as_accurate_as_in_the_published_study(test_data):
    data, partitions = published(test_data, "abcd10k")
    both = [gpufair.detect(data, "deepwalk")[0], partitions["Deepwalk"].to_numpy()]
    ours, theirs = gpufair.evaluate(data.graph, data.truth, both).summary["nmi"]
    assert ours == pytest.approx(theirs, abs=0.01)


def test_fairwalk_follows_the_graphs_groups():
    # A ring has no communities of its own, so any change in the walks moves the cuts. Node 0 is isolated.
    ring = Graph.from_edges([(1 + node, 1 + (node + step) % 60) for node in range(60) for step in (1, 2)], 61)

    def labels(name, graph):
        return run_method(name, graph, [0], get_device("cpu"), k=7, walks=4, length=20, dimensions=8)[0]

    plain = labels("node2vec", ring)
    assert np.array_equal(labels("fairwalk", replace(ring, groups=np.zeros(61, np.int32))), plain)
    assert not same_partition(labels("fairwalk", replace(ring, groups=np.arange(61, dtype=np.int32) % 3)), plain)
    assert not same_partition(labels("fairwalk", ring), plain)
    with_blanks = replace(ring, groupings={"sex": np.array(["f", "m", "", "unknown"])[np.arange(61) % 4]})
    groups = _bias(with_blanks, SimpleNamespace(rng=np.random.default_rng(0)), random_groups=5)["groups"]
    walked = with_blanks.group_ids[groups]
    assert (set(walked[::4]), set(walked[1::4]), set(walked[2::4]), set(walked[3::4])) == (
        {"f"},
        {"m"},
        *[{"f", "m"}] * 2,
    )


@pytest.mark.parametrize("name", ["deepwalk", "node2vec", "fairwalk"])
def test_a_gpu_gives_the_labels_of_the_host(emulated, name):
    graph = cliques([6, 5, 7]).graph
    found, expected = (run_method(name, graph, [1], on, k=3, length=20) for on in (emulated, get_device("numpy")))
    assert np.array_equal(found, expected)


def test_a_gpu_trains_when_it_has_seeds_enough_and_each_gives_what_it_gives_alone(emulated, monkeypatch):
    monkeypatch.setattr(walk_embedding, "_WARPS_PER_CORE", 1)
    run = partial(run_method, "node2vec", cliques([4, 3]).graph, k=4, walks=1, length=4, dimensions=8)
    alone = [run([seed], emulated)[0] for seed in range(3)]
    assert "word2vec" not in dict(gpu.launches)
    monkeypatch.setattr(emulated, "blocks_for_jobs", lambda n_jobs, _: min(n_jobs, 2))
    np.testing.assert_equal(run(range(3), emulated), alone)
    assert ("word2vec", 2) in gpu.launches
