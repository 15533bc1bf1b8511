"""Whom a method fails: planted merges, splits and gaps must be found, and named for what they are."""

import re

import numpy as np
import pandas as pd
import pytest

import gpufair
from samples import cliques


def named_cliques(sizes, column="class"):
    """Return cliques whose true communities are the keys of `sizes`, and each node's community as a number."""
    data = cliques(list(sizes.values()), linked=False)
    numbers = np.asarray(data.truth)
    people = pd.DataFrame({"id": np.arange(len(numbers)), column: np.array(list(sizes))[numbers]})
    return gpufair.load(data.graph, truth=people, truth_column=column), numbers


def report_of(data, *runs, **options):
    return gpufair.Report(gpufair.evaluate(data, None, list(runs), names=["m"] * len(runs), **options))


def test_a_merge_names_both_communities_and_a_split_names_one():
    data, truth = named_cliques({"1A": 20, "2A": 20, "5A": 10, "5B": 12})
    merged = np.minimum(truth, 2)
    split = np.where(np.arange(62) < 10, 9, truth)
    assert "It merges 5A with 5B." in report_of(data, merged).answer()
    assert "It splits 1A (20 nodes)." in report_of(data, split).answer()
    worst = report_of(data, merged).table("worst_communities")
    assert worst[["community", "fate", "merged_with"]].to_numpy().tolist() == [
        ["5A", "merged", "5B"],
        ["5B", "merged", "5A"],
    ]


def test_a_fault_of_only_some_runs_is_not_called_typical():
    data, truth = named_cliques({"1A": 20, "2A": 20, "5A": 10, "5B": 12})
    merged = np.minimum(truth, 2)
    rare = report_of(data, truth, merged, truth).answer()
    assert "A typical run finds every class, but the worst merges 5A with 5B." in rare
    assert "A typical run merges 5A with 5B." in report_of(data, merged, truth, merged).answer()


def test_many_losses_are_counted_in_the_word_of_the_truth():
    data, truth = named_cliques({str(number): 4 if number < 20 else 30 for number in range(42)}, "department")
    answer = report_of(data, np.where(truth < 20, truth + 20, truth)).answer()
    assert "loses 20 of the 42 departments" in answer
    assert "It merges 20 departments. Worst of all, it merges department 0 with department 20," in answer
    assert re.search(r"Community size alone accounts for 9\d% .*: nodes of small communities fare worse", answer)


def test_one_small_community_is_no_trend():
    data, truth = named_cliques({"staff": 4, **{f"c{size}": size for size in range(20, 28)}})
    answer = report_of(data, np.maximum(truth, 1)).answer()
    assert re.search(r"alone accounts for 9\d% .*, but mostly through a single community", answer)


def test_a_star_in_the_name_of_a_community_is_no_mark():
    data, truth = named_cliques({"PC": 12, "PC*": 10, "BIO": 20})
    text = report_of(data, np.maximum(truth, 1)).as_text()
    assert "merges PC* with PC." in " ".join(text.split())
    assert "Was handed" not in text


def test_the_picture_has_every_node_of_the_communities_that_it_draws():
    data, truth = named_cliques({"1A": 20, "5A": 10, "5B": 12})
    predicted = np.where(np.arange(42) < 8, 9, np.minimum(truth, 1))
    (rows,) = report_of(data, predicted).chart("flows").to_dict()["datasets"].values()
    texts = pd.DataFrame(rows).groupby("part")["text"].agg(sorted)
    assert texts["band"] == ["10 nodes of 5A", "12 nodes of 1A", "12 nodes of 5B", "8 nodes of 1A"]
    assert texts["predicted"] == ["12", "22", "8"]
    assert texts["key"] == ["0 found", "0 scattered", "1 split", "2 merged"]


def cliques_with_leaves():
    """Return ten cliques of ten nodes, each with ten leaves, and a mark on each leaf."""
    nodes = np.arange(200)
    is_leaf = nodes % 20 >= 10
    edges = [(one, other) for one in nodes[~is_leaf] for other in range(one // 20 * 20, one)]
    edges += [(leaf, leaf - 10) for leaf in nodes[is_leaf]]
    return gpufair.load(edges, truth=nodes // 20), is_leaf


def test_a_gap_that_comes_only_from_degree_is_put_down_to_degree():
    data, is_leaf = cliques_with_leaves()
    nodes = np.arange(200)
    # The method drops every leaf, whatever its group. Most leaves are "new", and most other nodes "old".
    predicted = np.where(is_leaf, 100 + nodes, nodes // 20)
    report = report_of(data, predicted, groups=np.where(is_leaf != (nodes % 5 == 0), "new", "old"))
    parts = report.table("gap_parts").iloc[0]
    assert parts[["worst", "degree", "unexplained"]].tolist() == ["new", pytest.approx(parts["gap"]), pytest.approx(0)]
    assert f"Of the gap of {parts['gap']:.3f}, {parts['gap']:.3f} goes with degree." in report.answer()
    assert "Degree alone accounts for 100% of the variation in IB: nodes with few edges fare worse." in report.answer()


def test_a_gap_between_like_nodes_of_one_community_is_called_unexplained():
    data = cliques([20] * 10)
    is_dropped = np.arange(200) % 4 == 1
    predicted = np.where(is_dropped, 100 + np.arange(200), data.truth)
    answer = report_of(data, predicted, groups=np.where(np.arange(200) % 2, "a", "b")).answer()
    assert re.search(r"Of the gap of (\S+), \1 is unexplained", answer)


@pytest.mark.parametrize(
    ("n_exceptions", "words"),
    [(0, "the two groups share no true community"), (1, "the whole gap comes from the true communities")],
)
def test_where_groups_follow_the_communities_the_gap_is_said_to_come_from_there(n_exceptions, words):
    data = cliques([20] * 10)
    truth = np.asarray(data.truth)
    groups = np.where((truth < 5) != (np.arange(200) % 20 < n_exceptions), "a", "b")
    answer = report_of(data, np.where(truth < 4, truth // 2, truth), groups=groups).answer()
    assert "nodes in group a are served worst" in answer
    assert words in answer
    assert "because" not in answer
