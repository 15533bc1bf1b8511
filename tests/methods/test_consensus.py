"""The consensus method, and the model by which it judges partitions."""

import numpy as np
import pytest
from hypothesis import assume, given

import gpufair
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.methods.planted_partition import Evidence, Fit, polish
from samples import cliques, run_method, same_partition
from strategies import scoring_cases


@given(scoring_cases())
def test_the_description_length_is_that_of_the_poisson_model(case):
    graph, truth = case[0].graph, case[0].truth
    assume(graph.n_edges)
    fit, m = Fit(Evidence(graph), truth), graph.n_edges
    rates = np.maximum(
        np.divide(fit.inside, fit.expected, out=0 * fit.inside, where=fit.expected > 0), fit.rate_between
    )
    rate = np.where(np.equal.outer(truth, truth), rates[truth], fit.rate_between)
    likelihood = np.log(rate[tuple(graph.edges.T)]).sum() - (rate * np.outer(graph.degrees, graph.degrees)).sum() / (
        4 * m
    )
    labels = -np.log(np.bincount(truth)[truth] / graph.n_nodes).sum()
    assert fit.length == pytest.approx(labels + len(rates) * np.log(m) / 2 - likelihood - m)


def test_polishing_mends_stray_nodes_and_split_communities():
    data = cliques([20, 14, 16])
    labels = np.where(np.arange(50) < 10, 3, data.truth).astype(np.int32)
    labels[[25, 40]] = 0
    assert same_partition(polish(Fit(Evidence(data.graph), labels), np.random.default_rng(0)).labels, data.truth)


def test_consensus_finds_communities_below_the_resolution_limit():
    data = cliques([6] * 80)
    assert same_partition(gpufair.detect(data.graph, "consensus")[0], data.truth)
    assert gpufair.detect(data.graph, "leiden").max() < 70


def test_consensus_gives_the_same_labels_on_cuda(emulated):
    graph = gpufair.generate("abcd", n=80, xi=0.25, min_community=12, max_community=30, max_degree=12).graph
    found = run_method("consensus", graph, [1], CudaDevice(block_size=32), ensemble=2)
    np.testing.assert_array_equal(found, gpufair.detect(graph, "consensus", seeds=[1], device="cpu", ensemble=2))


def test_consensus_anneals_where_leiden_finds_little():
    data = gpufair.generate("abcd", n=2500, xi=0.6, min_community=100, max_community=250)
    labels = [gpufair.detect(data.graph, name)[0] for name in ("consensus", "leiden")]
    ours, theirs = gpufair.evaluate(data, predicted=labels).summary["nmi"]
    assert ours > 2 * theirs


def test_consensus_is_fairer_and_more_accurate_than_leiden():
    data = gpufair.generate("abcd", n=3000, xi=0.45, min_community=50, max_community=300, seed=50)
    ours, theirs = (
        gpufair.evaluate(data, predicted=gpufair.detect(data.graph, name, seeds=range(2))).summary.mean(
            numeric_only=True
        )
        for name in ("consensus", "leiden")
    )
    assert ours["nmi"] > theirs["nmi"]
    assert ours["ib_g"] < 0.7 * theirs["ib_g"]


def test_two_neighbours_that_hold_each_other_in_the_wrong_place_move_together():
    data = cliques([8, 8])
    graph = gpufair.Graph.from_edges(
        [*data.graph.edges, (16, 17), (16, 0), (16, 1), (17, 2), (17, 3), (16, 9), (16, 10), (17, 11)]
    )
    labels = np.append(data.truth, [1, 1]).astype(np.int32)
    assert Fit(Evidence(graph), labels).majority_labels().tolist() == labels.tolist()
    assert Fit(Evidence(graph), labels).paired_labels().tolist() == [*data.truth, 0, 0]
