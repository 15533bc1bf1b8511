"""The k-means kernel against its definition and against scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from gpufair.backend import get_device, k_means_labels
from gpufair.backend.detection import k_means
from gpufair.backend.devices.host import HostDevice
from samples import same_partition


def blobs(n_blobs, n_dimensions, spread):
    rng = np.random.default_rng(0)
    centres = np.repeat(rng.normal(size=(n_blobs, n_dimensions)), rng.integers(5, 80, n_blobs), axis=0)
    return rng.permutation(centres + rng.normal(scale=spread, size=centres.shape))


def cluster(points, k, n_starts=1, seed=0):
    return k_means_labels(get_device("cpu"), points, k, n_starts=n_starts, seed=seed)


def squared_error(points, labels):
    return sum(points[labels == label].var(axis=0).sum() * (labels == label).sum() for label in set(labels))


@pytest.mark.parametrize(("n_starts", "n_seeds"), [(1, 60), (10, 10)])
def test_on_average_it_fits_as_well_as_scikit_learn(n_starts, n_seeds):
    points = 1e4 + blobs(20, 6, 0.4)
    ours = [squared_error(points, cluster(points, 20, n_starts, seed)) for seed in range(n_seeds)]
    theirs = [KMeans(20, n_init=n_starts, random_state=seed).fit(points).inertia_ for seed in range(n_seeds)]
    assert np.mean(ours) == pytest.approx(np.mean(theirs), rel=0.01)


@pytest.mark.parametrize(("n_dimensions", "k"), [(1, 7), (3, 60), (70, 25)])
def test_at_the_end_each_point_is_with_the_nearest_mean(monkeypatch, n_dimensions, k):
    # With no tolerance there are many late rounds, in which most distances are not measured again.
    monkeypatch.setattr(k_means, "_TOLERANCE", 0)
    points = blobs(40, n_dimensions, 1.5)
    labels = cluster(points, k)
    distances = cdist(points, [points[labels == label].mean(axis=0) for label in range(k)])
    np.testing.assert_allclose(distances[np.arange(len(points)), labels], distances.min(axis=1), atol=1e-4)


def test_coinciding_points_stay_together():
    assert same_partition(cluster(np.tile(np.eye(3), (40, 1)), 5), np.arange(120) % 3)
    assert len(set(cluster(np.ones((50, 2)), 3))) == 1


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_unit_does_not_matter(unit):
    points = blobs(8, 4, 0.1)
    assert same_partition(cluster(points * unit, 8, 5), cluster(points, 8, 5))


def test_the_number_of_threads_does_not_matter():
    points = blobs(40, 30, 1.5)
    one, three = (k_means_labels(HostDevice(n_threads=count), points, 40, n_starts=7, seed=3) for count in (1, 3))
    assert np.array_equal(one, three)
