"""Scoring partitions of many graphs at once."""

import numpy as np

from gpufair import Dataset, Graph
from gpufair.backend import get_device
from gpufair.metrics import SCORES, Scorer


def batches(device):
    """Graphs of different sizes: plain, weighted, directed, with a partial truth and with none."""
    rng = np.random.default_rng(0)
    for index, n_nodes in enumerate((40, 12, 70, 25, 9)):
        edges, weights = rng.integers(n_nodes, size=(3 * n_nodes, 2)), rng.random(3 * n_nodes) + 0.1
        graph = Graph.from_edges(edges, n_nodes, weights if index == 1 else None, directed=index == 2)
        truth, labelled = rng.integers(2 + 3 * index, size=n_nodes), np.arange(n_nodes) % 3 > 0 if index == 3 else None
        data = Dataset(graph) if index == 4 else Dataset.from_labels(graph, truth, labelled=labelled)
        labels = rng.integers(-1, 5, size=(1 + index % 3, n_nodes))
        yield Scorer(data, device), labels, np.arange(len(labels)) + index, "optimal" if index == 2 else "greedy"


def test_graphs_scored_together_score_as_they_do_alone(device):
    together = Scorer.summaries(list(batches(device)), SCORES.built_in.values())
    for summary, (scorer, *arguments) in zip(together, batches(get_device("numpy")), strict=True):
        alone = scorer.summary(*arguments)
        assert summary.keys() == alone.keys()
        for name, values in alone.items():
            np.testing.assert_allclose(summary[name], values, atol=1e-9, err_msg=name)


def test_many_graphs_share_a_launch_for_their_baselines_and_one_for_their_scores(emulated):
    from standins.cupy import gpu

    scorers, *arguments = zip(*list(batches(emulated))[:2], strict=True)
    n_before = len(gpu.launches)
    scorers = Scorer.for_each([scorer.data for scorer in scorers], emulated)
    Scorer.summaries(list(zip(scorers, *arguments, strict=True)), SCORES.built_in.values())
    assert [name for name, _ in gpu.launches[n_before:]] == ["count_inside", "group_edges"] * 2 + ["score_graphs"] * 2
