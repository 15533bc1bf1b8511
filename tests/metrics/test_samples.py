"""Estimates of the whole graph's IB from a random sample of labelled nodes."""

from dataclasses import replace

import numpy as np
import pytest

import gpufair
from gpufair import Dataset, Graph, Hierarchy, InputError
from samples import BARBELL, noisy_partitions

ESTIMATED = ["ib_mean", "ib_g", "ib_rms"]


def sampled(data, nodes, stands_for=1.0):
    labelled = np.isin(np.arange(data.graph.n_nodes), nodes)
    return Dataset(data.graph, np.asarray(data.truth), labelled=labelled, stands_for=labelled * stands_for)


def test_the_worked_values(device):
    graph, truth = Graph.from_edges(BARBELL.edges, 21), dict(enumerate([0, 0, 0, 1, 1, 1]))
    found = [0, 0, 0, 0, 1, 1] + [2] * 15
    row = gpufair.evaluate(graph, truth, found, unlabelled="sample", device=device.name).summary.iloc[0]
    assert row[[*ESTIMATED, "ari"]].tolist() == pytest.approx(
        [0.3201145165, 0.2655546312, 0.4159237501, 12 / 37], abs=1e-10
    )
    assert row[["phi_size_f1", "nmi", "ami", "ib_rms_balanced", "n_lost", "pf1"]].isna().all()
    assert row["n_communities"] == 3


def test_unequal_weights_follow_the_definition():
    (data, labels), rng = noisy_partitions(200), np.random.default_rng(0)
    nodes = np.sort(rng.choice(200, 30, replace=False))
    data = sampled(data, nodes, rng.uniform(2, 9, 200))
    weights, true, found = data.stands_for[nodes], np.asarray(data.truth)[nodes], labels[1][nodes]
    assert weights.sum() == pytest.approx(200)

    def count(together):
        return 1 + 199 / (200 - weights) * ((together & ~np.eye(30, dtype=bool)) @ weights)

    in_true, in_found = np.equal.outer(true, true), np.equal.outer(found, found) & (found != -1)
    bias = 1 - count(in_true & in_found) / np.sqrt(count(in_true) * count(in_found))
    scores = gpufair.evaluate(data, None, labels[1], unassigned="singleton")
    assert scores.nodes["ib"].tolist() == pytest.approx(bias)
    assert scores.nodes["ib_split"].tolist() == pytest.approx(1 - count(in_true & in_found) / count(in_true))
    assert scores.summary["ib_rms"].item() == pytest.approx(np.sqrt(np.average(bias**2, weights=weights)))
    assert scores.communities["size"].sum() == pytest.approx(200)


def test_a_sample_stays_one_beside_other_forms_of_the_graph():
    data, labels = noisy_partitions(200)
    data = sampled(data, np.arange(0, 200, 5), 1 + np.arange(200) % 3)
    expected = gpufair.evaluate(data, None, labels[1]).summary[ESTIMATED]
    for form in (data.graph, data.graph.to_networkx(), data.graph.adjacency()):
        np.testing.assert_allclose(gpufair.evaluate(form, data.truth, labels[1]).summary[ESTIMATED], expected)
    kept = gpufair.evaluate(data, None, labels[1], unlabelled="keep").summary
    assert kept["nmi"].notna().all()
    assert kept["ib_rms"].item() < expected["ib_rms"].item()


def test_with_nearly_every_node_labelled_the_estimates_are_nearly_exact():
    data, labels = noisy_partitions(400)
    tree = Hierarchy([np.asarray(data.truth) // 3, np.asarray(data.truth)])
    cover = gpufair.detect(data, "slpa", threshold=0.05)[0]
    for found in (labels[1], cover):
        exact = gpufair.evaluate(data.graph, tree, found).summary[ESTIMATED]
        partial = Hierarchy([np.where(np.arange(400) == 7, -1, level) for level in tree])
        scores = gpufair.evaluate(data.graph, partial, found, unlabelled="sample")
        np.testing.assert_allclose(scores.summary[ESTIMATED], exact, atol=0.004)
        assert (scores.intervals["high"] - scores.intervals["low"]).between(1e-6, 0.01).all()


def test_estimates_have_little_bias_and_their_intervals_cover():
    data, rng = gpufair.generate("abcd", n=1500, xi=0.5, seed=0), np.random.default_rng(0)
    data = replace(data, graph=replace(data.graph, groupings={"hub": data.graph.degrees > 7}))
    labels = gpufair.detect(data, "leiden", resolution=1.5)
    exact = gpufair.evaluate(data, None, labels)
    rms, gap = exact.summary["ib_rms"].item(), -exact.groups["ib_mean"].diff().iloc[1]
    found, gaps = [], []
    for _ in range(120):
        scores = gpufair.evaluate(sampled(data, rng.choice(1500, 60, replace=False)), None, labels)
        intervals = scores.intervals.set_index("score")[["value", "low", "high"]]
        found.append(intervals.loc["ib_rms"].tolist())
        sign = np.sign(-scores.groups["ib_mean"].diff().iloc[1])
        gaps.append(intervals.loc["group_ib_gap", "low"] <= sign * gap <= intervals.loc["group_ib_gap", "high"])
        assert intervals.loc["group_ib_gap", "value"] == pytest.approx(scores.summary["group_ib_gap"].item())
    value, low, high = np.transpose(found)
    assert abs(value.mean() - rms) < 0.03
    assert 0.88 < np.mean((low <= rms) & (rms <= high)) < 1
    assert 0.88 < np.mean(gaps) < 1


def test_one_labelled_node_is_no_sample():
    with pytest.raises(InputError, match="at least two labelled nodes"):
        gpufair.load(BARBELL, truth={0: "a"}, unlabelled="sample")
