"""ECG: Louvain on edges weighted by how often an ensemble of first levels keeps them inside a community."""

from collections.abc import Sequence

from gpufair.backend import KernelJobs, cugraph_labels
from gpufair.core import DeviceArray, Graph, Parameter
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.methods.method import Method, SeedBySeed


def _cugraph(graph: Graph, *, seed: int, ensemble: int) -> DeviceArray:
    return cugraph_labels(graph, "ecg", seed, min_weight=0.05, ensemble_size=ensemble, random_state=seed)


def _kernel(graph: Graph, seeds: Sequence[int], *, ensemble: int) -> KernelJobs:
    return KernelJobs(graph, seeds, n_rounds=ensemble)


METHOD = Method(
    name="ecg",
    family="modularity",
    reference="Poulin and Théberge (2019)",
    engines={
        "kernel": KernelEngine("ecg", _kernel, weighted=True),
        "cugraph": SeedBySeed(_cugraph, weighted=True, uses_gpu=True),
    },
    parameters=[Parameter("ensemble", int, 16, "the number of runs that vote", minimum=1, maximum=10_000)],
)
