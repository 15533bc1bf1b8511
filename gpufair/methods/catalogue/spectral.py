"""Spectral clustering: k-means on the first k eigenvectors of the normalised Laplacian."""

from gpufair.backend import cugraph_labels
from gpufair.core import DeviceArray, Graph
from gpufair.core.components import components
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import cut_vectors, normalised_cut
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    return normalised_cut(run.shared(_vectors, graph, k), k, run)


def _vectors(graph: Graph, run: Run, k: int) -> DeviceArray:
    return cut_vectors("spectral", graph.adjacency(), k, run)


def _cugraph(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    component = components(graph.adjacency())
    if component.max() + 1 >= k:
        return component
    # Despite its name, this cuGraph function uses the normalised Laplacian. Its default of two eigenvectors gives only
    # one useful dimension, so ask for k. Its solver needs a basis of twice as many vectors as it finds, which limits k.
    n_vectors = min(k, max(1, (graph.n_nodes - 1) // 2))
    options = {"num_clusters": k, "num_eigen_vects": n_vectors, "random_state": run.seed}
    return cugraph_labels(graph, "spectralModularityMaximizationClustering", run.seed, **options)


METHOD = Method(
    name="spectral",
    family="spectral",
    reference="Shi and Malik (2000)",
    engines={"cugraph": ArrayEngine(_cugraph, gpu_edges=0, weighted=True), "scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    revision=2,
)
