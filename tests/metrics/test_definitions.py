"""Scores against their literal definitions and worked cases, on every device."""

import math
from decimal import Decimal, getcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import literal_scores
from gpufair import Dataset, Graph, InputError
from gpufair.backend import get_device
from gpufair.metrics import Scorer
from samples import BARBELL, SCORE_COLUMNS, noisy_partitions
from strategies import scoring_cases


def score(device, truth, labels, graph=None):
    data = Dataset.from_labels(graph or Graph.from_edges([], len(truth)), truth)
    return {name: values[0] for name, values in Scorer(data, device).summary(np.array([labels])).items()}


@given(
    case=scoring_cases()
    | scoring_cases(weighted=True)
    | scoring_cases(directed=True)
    | scoring_cases(weighted=True, directed=True),
    tie_seed=st.integers(0, 2**63 - 1),
)
def test_every_score_follows_its_definition(device, case, tie_seed):
    data, labels = case
    scorer = Scorer(data, device)
    summary = {name: values[0] for name, values in scorer.summary(labels[None], tie_seed).items()}
    assert tuple(summary) == SCORE_COLUMNS
    assert summary == pytest.approx(literal_scores.summary(data, labels, tie_seed), abs=1e-9, nan_ok=True)

    table = {**scorer.properties(), **{k: v[0] for k, v in scorer.communities(labels[None], tie_seed).items()}}
    for name, expected in literal_scores.community_table(data, labels, tie_seed).items():
        assert table[name] == pytest.approx(expected, abs=1e-12), name
    assert scorer.node_bias(labels[None])[0] == pytest.approx(literal_scores.node_bias(data.truth, labels), abs=1e-12)


def test_worked_case(device):
    scores = score(device, [0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1], BARBELL)
    expected = {"ib_g": 0.2089596973, "ib_mean": 0.2467092487, "nmi": 0.4787039714, "ari": 12 / 37}
    expected |= {"modularity": 6 / 49, "pf1": 29 / 35, "nf1": 29 / 35}
    expected |= {"ib_rms": 0.3233103904, "ami": 0.3552453213, "ecs": 23 / 36}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-10)
    assert all(math.isnan(value) for name, value in scores.items() if name.startswith("phi_"))


def test_a_perfect_partition_scores_exactly(device):
    data, _ = noisy_partitions()
    scores = score(device, data.truth, 1000 - 7 * data.truth, data.graph)
    assert {value for name, value in scores.items() if name.startswith(("ib_", "phi_"))} == {0}
    assert {scores[name] for name in ("nmi", "ari", "ami", "ecs", "rmi", "pf1", "nf1")} == {1}


def test_one_block_against_three_pairs(device):
    scores = score(device, [0, 0, 1, 1, 2, 2], [0] * 6)
    assert (scores["ib_g"], scores["nmi"], scores["ari"], scores["ami"], scores["rmi"]) == (0, 0, 0, 0, 0)
    assert scores["nf1"] == pytest.approx(1 / 6)
    assert math.isnan(scores["modularity"])


def test_a_truth_of_one_community(device):
    same, changed = score(device, [0] * 1000, [5] * 1000), score(device, [0] * 1000, [5] * 999 + [6])
    assert (same["nmi"], same["ari"], changed["nmi"], changed["ari"]) == (1, 1, 0, 0)
    assert math.isnan(same["rmi"])


def test_pair_counts_do_not_overflow(device):
    nodes = np.arange(200_000)
    assert score(device, nodes % 2, nodes % 4 == 0)["ari"] == pytest.approx(0.2499971874753904, abs=1e-15)


@pytest.mark.parametrize("name", ["numpy", "cpu"])
def test_volumes_do_not_overflow(name):
    leaves = np.arange(1, 100_001)
    star = Graph.from_edges(np.stack([0 * leaves, leaves], axis=1))
    alone = np.arange(star.n_nodes) == 0
    assert score(get_device(name), alone, alone, star)["modularity"] == -0.5


def test_a_tiny_spread_keeps_its_digits(device):
    # Two communities of nearly the same size, predicted as singletons, give nearly the same bias.
    sizes = [10_000, 10_001]
    getcontext().prec = 40
    gap = 1 / Decimal(sizes[0]).sqrt() - 1 / Decimal(sizes[1]).sqrt()
    expected = float(gap * Decimal(math.prod(sizes)).sqrt() / sum(sizes))
    assert score(device, np.repeat([0, 1], sizes), np.arange(sum(sizes)))["ib_g"] == pytest.approx(
        expected, rel=1e-9, abs=0
    )


@pytest.mark.parametrize(("n_mixed", "n_pure"), [(1, 12), (1, 25), (2, 40), (3, 40)])
def test_rmi_finds_the_lower_of_two_dips(device, n_mixed, n_pure):
    # Large, evenly mixed communities favour a high α, and small pure ones a low one.
    truth = np.concatenate([np.arange(200 * n_mixed) % 10, np.arange(2 * n_pure) // 2 % 10])
    labels = np.concatenate([np.arange(200 * n_mixed) // 200, 10 + np.arange(2 * n_pure) // 2])
    true, predicted = literal_scores.communities_of(truth), literal_scores.communities_of(labels)
    saved, own = (literal_scores.reduced_information(true, other, len(truth)) for other in (predicted, true))
    assert score(device, truth, labels)["rmi"] == pytest.approx(saved / own, abs=1e-9)


def test_renaming_communities_changes_nothing(device):
    data, labels = noisy_partitions()
    renamed = Dataset.from_labels(data.graph, -data.truth)
    expected = Scorer(data, device).summary(labels, 3)
    for names in (-2 - labels, 2**31 - 1 - labels.astype(np.int64), (labels.astype(np.int64) + 1) << 32):
        scores = Scorer(renamed, device).summary(np.where(labels == -1, -1, names), 3)
        for name in SCORE_COLUMNS:
            assert scores[name] == pytest.approx(expected[name], abs=1e-14), name


def test_the_tie_seed_settles_ties_both_ways(device):
    scorer = Scorer(Dataset.from_labels(BARBELL, [0, 0, 0, 1, 1, 1]), device)
    winners = scorer.communities(np.zeros((16, 6), int), range(16))["fccn"]
    assert {tuple(row) for row in winners.tolist()} == {(0, 1), (1, 0)}


@pytest.mark.parametrize(
    ("labels", "tie_seeds", "message"),
    [
        (np.zeros((1, 5), int), 0, r"shape \(partitions, 6\)"),
        (np.zeros((1, 6)), 0, "must be integers"),
        (np.zeros((3, 6), int), [0, 1], "one for each of the 3"),
        (np.zeros((1, 6), int), -1, "Seeds must be whole numbers"),
    ],
)
def test_bad_labels_and_seeds_are_refused(labels, tie_seeds, message):
    with pytest.raises(InputError, match=message):
        Scorer(Dataset.from_labels(BARBELL, [0, 0, 0, 1, 1, 1]), get_device("cpu")).summary(labels, tie_seeds)
