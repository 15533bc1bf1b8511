"""What a graph's seeds share is worked out once, and never changes a result."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import gpufair
from gpufair.methods import eigenvectors, shared_results
from gpufair.methods.shared_results import SHARED_RESULTS

PLANTED = gpufair.generate("abcd", n=300, xi=0.5, min_community=20, max_community=60, max_degree=20).graph
GRAPH = replace(PLANTED, groups=np.arange(300) % 2)
SHARING = ["spectral", "fair-spectral", "rsc-k", "rsc-v", "rsc-sse"]


@pytest.fixture
def solves(monkeypatch):
    """A list that gains an item whenever eigenvectors are sought, since each search first finds the components."""
    calls = []
    components = eigenvectors.components
    monkeypatch.setattr(eigenvectors, "components", lambda matrix: calls.append(1) or components(matrix))
    return calls


def detect(graph, name, seeds, k=9):
    return gpufair.detect(graph, name, seeds=seeds, device="cpu", k=k)


@pytest.mark.parametrize("name", SHARING)
def test_later_calls_on_a_copy_of_the_graph_solve_nothing_and_give_what_they_give_alone(solves, name):
    alone = detect(GRAPH, name, [2])
    n_for_one_seed = len(solves)
    SHARED_RESULTS.clear()
    detect(GRAPH, name, [0, 1])
    later = detect(pickle.loads(pickle.dumps(GRAPH)), name, [2])
    assert len(solves) == 2 * n_for_one_seed > 0
    assert np.array_equal(later, alone)


@pytest.mark.parametrize(
    ("graph", "k"),
    [
        (GRAPH, 8),
        (replace(GRAPH, weights=1.0 + np.arange(GRAPH.n_edges) % 5), 9),
        (replace(GRAPH, groups=np.arange(300) % 3), 9),
    ],
    ids=["k", "weights", "groups"],
)
def test_nothing_is_shared_with_another_problem(graph, k):
    alone = detect(graph, "fair-spectral", [0], k)
    SHARED_RESULTS.clear()
    other = detect(GRAPH, "fair-spectral", [0])
    assert np.array_equal(detect(graph, "fair-spectral", [0], k), alone)
    assert not np.array_equal(other, alone)


def test_a_result_too_large_to_keep_still_serves_all_the_seeds_of_its_call(solves, monkeypatch):
    monkeypatch.setattr(shared_results, "_MOST_BYTES", 1000)
    detect(GRAPH, "rsc-k", range(3))
    assert len(solves) == 1
    detect(GRAPH, "rsc-k", [3])
    assert len(solves) == 2
