"""A stand-in for cuGraph with the real one's signatures and its traps.

Results follow the vertex numbers and not the seed, isolated vertices vanish unless they are listed,
rows come back out of order, and labels have gaps.
"""

import random

import numpy as np

from standins import cudf, cupy

__version__ = "stand-in"


class Graph:
    def __init__(self, m_graph=None, directed=False):
        assert m_graph is None and not directed
        self.vertices = None

    def from_cudf_edgelist(
        self,
        input_df,
        source="source",
        destination="destination",
        edge_attr=None,
        weight=None,
        edge_id=None,
        edge_type=None,
        renumber=True,
        store_transposed=False,
        symmetrize=None,
        vertices=None,
    ):
        assert isinstance(input_df, cudf.DataFrame)
        assert self.vertices is None, "Graph already has values"
        assert len(input_df), "cuGraph is very slow on a graph with no edges"
        assert input_df[weight].values.dtype == np.float64, "results vary from run to run in float32"
        ends = np.stack([input_df[name].values._array for name in (source, destination)], axis=1)
        if vertices is not None:
            assert isinstance(vertices, cudf.Series)
            self.vertices = vertices.values._array
        else:
            self.vertices = np.unique(ends) if renumber else np.arange(ends.max() + 1, dtype=ends.dtype)
        assert ends.dtype == self.vertices.dtype == np.int32, "mixed types make an int64 graph, which spectral refuses"
        degrees = np.bincount(ends.reshape(-1), minlength=self.vertices.max() + 1)
        if renumber:
            self.vertices = self.vertices[np.argsort(-degrees[self.vertices], kind="stable")]
        elif not np.array_equal(self.vertices, np.arange(len(self.vertices))):
            raise ValueError("Invalid input arguments: vertex list must be numbered consecutively from 0")
        position = np.empty(len(degrees), int)
        position[self.vertices] = np.arange(len(self.vertices))
        self.edges, rows = np.unique(np.sort(position[ends], axis=1), axis=0, return_index=True)
        self.weights = input_df[weight].values._array[rows]


def _table(graph, labels, column):
    rows = np.random.default_rng(0).permutation(len(labels))
    labels = 3 * np.asarray(labels, np.int32) + 1
    return cudf.DataFrame({"vertex": cupy.ndarray(graph.vertices[rows]), column: cupy.ndarray(labels[rows])})


def _modularity_method(graph, function, **options):
    import igraph

    igraph.set_random_number_generator(random.Random(0))
    found = getattr(igraph.Graph(n=len(graph.vertices), edges=graph.edges), function)(weights=graph.weights, **options)
    igraph.set_random_number_generator(random)
    return _table(graph, found.membership, "partition"), found.modularity


def _check_seed(seed):
    assert type(seed) is int, "None seeds from the clock, and NumPy integers overflow"


def louvain(G, max_level=None, max_iter=None, resolution=1.0, threshold=1e-7):
    return _modularity_method(G, "community_multilevel", resolution=resolution)


def leiden(G, max_iter=100, resolution=1.0, random_state=None, theta=1.0):
    _check_seed(random_state)
    return _modularity_method(G, "community_leiden", objective_function="modularity", resolution=resolution)


def ecg(
    input_graph,
    min_weight=0.0001,
    ensemble_size=100,
    max_level=10,
    threshold=1e-7,
    resolution=1.0,
    random_state=None,
    weight=None,
):
    _check_seed(random_state)
    return louvain(input_graph, resolution=resolution)


def spectralModularityMaximizationClustering(
    G,
    num_clusters,
    num_eigen_vects=2,
    evs_tolerance=1e-5,
    evs_max_iter=100,
    kmean_tolerance=1e-5,
    kmean_max_iter=100,
    random_state=None,
):
    from scipy.cluster.hierarchy import fcluster, ward

    _check_seed(random_state)
    n = len(G.vertices)
    if not (1 < num_clusters < n and 0 < num_eigen_vects <= num_clusters):
        raise ValueError("Invalid input: number of clusters or of eigenvectors")
    adjacency = np.zeros((n, n))
    adjacency[G.edges[:, 0], G.edges[:, 1]] = adjacency[G.edges[:, 1], G.edges[:, 0]] = G.weights
    root_degrees = np.sqrt(adjacency.sum(axis=0))[:, np.newaxis]
    assert root_degrees.all(), "the embedding is divided by a degree term, so an isolated vertex gives NaN"
    vectors = np.linalg.eigh(adjacency / root_degrees / root_degrees.T)[1][:, -num_eigen_vects:]
    return _table(G, fcluster(ward(vectors / root_degrees), num_clusters, "maxclust"), "cluster")
