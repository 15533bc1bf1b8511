"""Regularised spectral clustering: k-means on the top k eigenvectors of (D+τ)^-½ A (D+τ)^-½, τ the mean degree."""

from gpufair.core import DeviceArray, Graph
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import leading_eigenvectors
from gpufair.methods.k_means import k_means
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    return k_means(run.shared(_vectors, graph, k), k, run)


def _vectors(graph: Graph, run: Run, k: int) -> DeviceArray:
    return leading_eigenvectors("rsc-k", graph.adjacency(), k, run, tau=graph.strengths.mean())


METHOD = Method(
    name="rsc-k",
    family="spectral",
    reference="Zhang and Rohe (2018)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    revision=3,
)
