"""Scores by protected group, against literal versions, on every device."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import literal_scores
from gpufair import Cover, Dataset
from gpufair.backend import get_device
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.metrics import Scorer
from gpufair.metrics.protected import community_balance
from samples import BARBELL, GROUP_COLUMNS, noisy_partitions
from strategies import scoring_cases


def with_groups(data, groups):
    return replace(data, graph=replace(data.graph, groups=np.unique(groups, return_inverse=True)[1].astype(np.int32)))


def group_modularity(graph, labels, members):
    """(1/2m) Σ over communities C, u in C and the group, and v in C, of A_uv − k_u k_v / 2m."""
    edges, k, two_m = {tuple(edge) for edge in graph.edges.tolist()}, graph.degrees, 2 * graph.n_edges or np.nan
    pairs = [
        (u, v) for community in literal_scores.communities_of(labels) for u in community & members for v in community
    ]
    return sum(((u, v) in edges or (v, u) in edges) - k[u] * k[v] / two_m for u, v in pairs) / two_m


def balance_of(counts):
    return (len(counts) - 1) * min(n / (sum(counts) - n) if n < sum(counts) else 1 for n in counts) * (min(counts) > 0)


def proportional_balance_of(counts, totals):
    h, s, even = len(counts), sum(counts), balance_of(totals)
    spare = s - sum(s * total // sum(totals) for total in totals)
    expected = (h * even * s + (even + h - 1 - even * h) * spare) / (h * s + (even - 1) * spare)
    return min(1, 1 - expected + balance_of(counts)) * (s >= h)


@given(case=scoring_cases(), seed=st.integers(0, 99), n_groups=st.integers(1, 5))
def test_group_scores_follow_their_definitions(device, case, seed, n_groups):
    data, labels = case
    values = np.array(["a", "b", "Unknown", "c", ""])[np.random.default_rng(seed).integers(n_groups, size=len(labels))]
    data = replace(data, graph=replace(data.graph, groupings={"side": values}))
    members = [set(np.flatnonzero(values == name).tolist()) for name in np.unique(values)]
    is_known = np.isin(np.unique(values), list("abc"))
    bias = literal_scores.node_bias(data.truth, labels)
    expected = {
        "ib_mean": np.array([bias[list(g)].mean() for g in members]),
        "ib_g": [bias[list(g)].std() for g in members],
        "modularity": np.array([group_modularity(data.graph, labels, g) for g in members]),
    }
    scorer = Scorer(data, device)
    found, summary = scorer.groups(labels[None]), scorer.summary(labels[None])
    for name, own in expected.items():
        assert found[name][0] == pytest.approx(own, abs=1e-8, nan_ok=True), name
    assert sum(expected["modularity"]) == pytest.approx(summary["modularity"][0], abs=1e-12, nan_ok=True)
    by_node = scorer.node_modularity(labels[None])[0]
    assert [by_node[list(g)].sum() for g in members] == pytest.approx(expected["modularity"], abs=1e-12, nan_ok=True)
    if is_known.sum() < 2:
        assert np.isnan(summary["group_balance"][0])
        return

    is_large = is_known & (np.array([len(g) for g in members]) >= 5)
    compared = is_large if is_large.sum() > 1 else is_known
    counts = np.array([[len(c & g) for g in members] for c in literal_scores.communities_of(labels)])[:, is_known]
    counts, totals = counts[counts.any(axis=1)], counts.sum(axis=0)
    weights = counts.sum(axis=1) / totals.sum()
    balance = counts / counts.sum(axis=1, keepdims=True) - totals / totals.sum()
    assert found["excess"][0][is_known] == pytest.approx(weights @ np.maximum(balance, 0), abs=1e-12)
    assert community_balance(scorer.groupings[0], Cover.from_labels(labels))["balance"] == pytest.approx(
        balance.ravel(), abs=1e-12
    )
    scores = [
        np.ptp(expected["ib_mean"][compared]),
        np.ptp(expected["modularity"][compared]),
        weights @ np.abs(balance).sum(axis=1) / 2,
        weights @ [balance_of(own) for own in counts],
        weights @ [proportional_balance_of(own, totals) for own in counts],
    ]
    assert [summary[name][0] for name in GROUP_COLUMNS] == pytest.approx(scores, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(("n_nodes", "n_partitions"), [(300, 9), (3000, 2)], ids=["by block", "over the grid"])
def test_group_scores_are_the_same_bits_on_cuda(emulated, n_nodes, n_partitions):
    data, labels = noisy_partitions(n_nodes, n_partitions)
    data, device = with_groups(data, np.arange(n_nodes) % 7 // 3), CudaDevice(block_size=32)
    device.n_resident_blocks = 4
    on_cuda, on_cpu = Scorer(data, device), Scorer(data, get_device("cpu"))
    np.testing.assert_equal(on_cuda.groups(labels), on_cpu.groups(labels))
    np.testing.assert_equal(on_cuda.mix(labels, on_cpu.groupings[0]), on_cpu.mix(labels, on_cpu.groupings[0]))


def test_with_no_truth_only_the_scores_that_need_one_are_undefined(device):
    data = with_groups(Dataset(BARBELL), [0, 0, 0, 1, 1, 0])
    summary = Scorer(data, device).summary(np.array([[0, 0, 0, 1, 1, 1]]))
    defined = {name: values[0] for name, values in summary.items() if not np.isnan(values[0])}
    expected = {"modularity": 5 / 14, "n_communities": 2, "n_unassigned": 0}
    expected |= {"group_unfairness": 1 / 7, "group_imbalance": 1 / 3, "group_balance": 1 / 4}
    assert defined == pytest.approx({**expected, "group_proportional_balance": 3 / 4})
