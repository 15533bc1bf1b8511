"""Fixtures of the methods' tests."""

import pytest

import gpufair
from gpufair.methods.shared_results import SHARED_RESULTS


@pytest.fixture(autouse=True)
def nothing_is_shared_with_other_tests():
    """Tests change the solvers' limits and the free memory, which results from earlier tests would hide."""
    SHARED_RESULTS.clear()


@pytest.fixture(scope="session")
def best_club_modularity():
    """Return the karate club's greatest modularity, which igraph proves by integer programming."""
    return gpufair.load("karate").graph.to_igraph().community_optimal_modularity().modularity
