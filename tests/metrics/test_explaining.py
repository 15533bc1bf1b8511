"""What happened to nodes and communities, and what goes with a gap between groups."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import gpufair
from gpufair import Graph
from gpufair.metrics.accounting import NodeFacts, variation_shares
from literal_scores import communities_of
from samples import BARBELL, cliques
from strategies import scoring_cases


def test_the_worked_values(device):
    scores = gpufair.evaluate(BARBELL, [0, 0, 0, 1, 1, 1], [0, 0, 0, 0, 1, 1], device=device.name)
    assert scores.summary.loc[0, ["ib_split", "ib_merge"]].tolist() == pytest.approx([2 / 9, 1 / 4], abs=1e-14)
    assert scores.nodes["mixing"].tolist() == pytest.approx([0, 0, 1 / 3, 1 / 3, 0, 0])
    assert scores.nodes["degree"].tolist() == [2, 2, 3, 3, 2, 2]
    row = gpufair.evaluate(Graph.from_edges([], 8), [0] * 6 + [1] * 2, [0] * 8, device=device.name).summary.iloc[0]
    assert row[["ib_rms", "ib_rms_balanced", "n_lost"]].tolist() == pytest.approx([0.2756118545, 0.3660254038, 1])


@given(scoring_cases())
def test_the_parts_and_fates_follow_their_definitions(case):
    data, labels = case
    if (labels == -1).all() or set(labels.tolist()) == {-1, 1}:
        return
    scores = gpufair.evaluate(data, None, labels, unassigned="singleton")
    nodes, predicted = scores.nodes, communities_of(labels)
    np.testing.assert_allclose(1 - nodes["ib"], np.sqrt((1 - nodes["ib_split"]) * (1 - nodes["ib_merge"])))
    true = sorted(communities_of(data.truth), key=lambda own: data.truth[min(own)])
    names = scores.communities["community"].tolist()
    for own, (_, row) in zip(true, scores.communities.iterrows(), strict=True):
        home = min(
            (other for other in predicted if own & other), key=lambda other: (-len(own & other), min(own & other))
        )
        is_whole, is_pure = len(own & home) >= 0.75 * len(own), nodes["ib_merge"][list(own)].mean() <= 0.25 + 1e-12
        assert row["fate"] == [["scattered", "split"], ["merged", "found"]][is_whole][int(is_pure)]
        assert row["ib_mean"] == pytest.approx(nodes["ib"][list(own)].mean())
        rivals = sorted(
            (-len(other & home), min(other & home), name)
            for other, name in zip(true, names, strict=True)
            if other != own and other & home
        )
        assert row["merged_with"] == rivals[0][2] if rivals else pd.isna(row["merged_with"])


def test_a_planted_merge_and_a_planted_split_are_found():
    data = cliques([8] * 4)
    labels = np.array([0] * 16 + [1] * 4 + [2] * 4 + [3] * 8)
    table = gpufair.evaluate(data.graph, np.repeat(["5A", "5B", "6A", "6B"], 8), labels).communities
    assert table["fate"].tolist() == ["merged", "merged", "split", "found"]
    assert table["merged_with"].fillna("").tolist() == ["5B", "5A", "", ""]


def test_the_parts_of_a_gap_are_those_of_statsmodels():
    oaxaca = pytest.importorskip("statsmodels.stats.oaxaca")
    data, rng = gpufair.generate("abcd", n=1200, xi=0.5, seed=0), np.random.default_rng(0)
    side = rng.random(1200) < 0.2 + 0.1 * (np.asarray(data.truth) % 3) + 0.3 * (data.graph.degrees < 7)
    scores = gpufair.compare(replace(data, graph=replace(data.graph, groupings={"side": side})), ["leiden"])
    nodes, parts = scores.nodes, scores.gap_parts.set_index("part")["value"]
    is_worst = side == scores.gap_parts["worst"][0]
    columns = np.column_stack([is_worst, np.log(nodes["degree"]), nodes["mixing"], pd.get_dummies(nodes["community"])])
    model = oaxaca.OaxacaBlinder(nodes["ib"].to_numpy(), columns.astype(float), 0, hasconst=True)
    unexplained, explained, gap = model.two_fold(two_fold_type="pooled").params
    assert [parts["unexplained"], parts.drop("unexplained").sum()] == pytest.approx([unexplained, explained], abs=1e-9)
    assert parts.sum() == pytest.approx(gap) == scores.summary["group_ib_gap"][0]
    slopes = np.linalg.lstsq(columns.astype(float), nodes["ib"])[0]
    differences = columns[is_worst].astype(float).mean(axis=0) - columns[~is_worst].astype(float).mean(axis=0)
    assert parts[["degree", "mixing"]].tolist() == pytest.approx((slopes * differences)[1:3])


def test_a_gap_that_comes_only_from_degree_is_put_down_to_degree():
    data, rng = gpufair.generate("abcd", n=6000, xi=0.3, seed=0), np.random.default_rng(0)
    lowness = 1 - np.log(data.graph.degrees / 5) / np.log(10)
    labels = np.where(rng.random(6000) < 0.5 * lowness, 100 + np.arange(6000), data.truth)
    data = replace(data, graph=replace(data.graph, groupings={"side": rng.random(6000) < lowness**3}))
    scores = gpufair.evaluate(data, None, labels)
    parts = scores.gap_parts.set_index("part")["value"]
    assert parts["degree"] / parts.sum() == pytest.approx(1, abs=0.35)
    shares = variation_shares(NodeFacts.of(data), scores.nodes["ib"].to_numpy())
    assert -shares["degree"] > 10 * max(abs(shares["mixing"]), abs(shares["community size"]))


def test_groups_that_are_whole_communities_owe_their_gap_to_the_communities():
    data = cliques([8, 9, 10, 11])
    data = replace(data, graph=replace(data.graph, groupings={"side": np.asarray(data.truth) < 2}))
    scores = gpufair.evaluate(data, None, np.maximum(data.truth, 1))
    assert scores.gap_parts["value"].tolist() == pytest.approx([0, 0, scores.summary["group_ib_gap"][0], 0], abs=1e-12)
