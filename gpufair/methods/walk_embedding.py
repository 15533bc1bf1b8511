"""What DeepWalk, node2vec and Fairwalk share: random walks, word2vec on them, and k-means on its vectors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpufair.backend import KernelDevice, get_device, random_walks, to_host, word2vec
from gpufair.core import DeviceArray, Graph, Labels, Parameter
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import NEVER, ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.k_means import N_STARTS, k_means
from gpufair.methods.kernel_engine import kernel_runner

# An estimate of how many of a GPU's warps, each with a job, train as fast as one core.
_WARPS_PER_CORE = 8


def walk_parameters(*, window: int = 10, epochs: int = 1, sample: float = 0.0) -> list[Parameter]:
    """Return the parameters that the three methods share. The default training is the node2vec paper's."""
    return [
        K,
        Parameter("walks", int, 10, "walks from each node", minimum=1, maximum=100_000),
        Parameter("length", int, 80, "nodes in a walk", minimum=2, maximum=100_000),
        Parameter("dimensions", int, 128, "numbers in a node's vector", minimum=1, maximum=4096),
        Parameter("window", int, window, "the most steps between a node and its context", minimum=1, maximum=100_000),
        Parameter("epochs", int, epochs, "passes of training over the walks", minimum=1, maximum=10_000),
        Parameter("sample", float, sample, "thin out nodes with more of the visits than this; 0 for none", maximum=1),
        Parameter("starts", int, N_STARTS, "runs of k-means, of which the tightest is kept", minimum=1, maximum=100),
    ]


def as_given(graph: Graph, run: Run, **bias: Any) -> dict[str, Any]:
    return bias


@dataclass(frozen=True, kw_only=True)
class WalkEngine(ArrayEngine):
    """`function(graph, run, **parameters)` turns a method's own parameters into the options of `random_walks`."""

    name: str
    skip_gram: bool
    function: Callable[..., dict[str, Any]] = as_given
    gpu_edges: float = NEVER
    weighted: bool = True

    def _find(self, graph: Graph, runs: Sequence[Run], **parameters: Any) -> Iterator[DeviceArray]:
        if not runs:
            return
        k, starts, walks, length = (parameters.pop(name) for name in ("k", "starts", "walks", "length"))
        training = {name: parameters.pop(name) for name in ("dimensions", "window", "epochs", "sample")}
        # The trainer pads each vector with up to 127 zeros.
        job_bytes = graph.n_nodes * (4 * walks * length + 8 * (training["dimensions"] + 127) + 12)
        require_memory(self.name, 3 * job_bytes + 80 * graph.n_edges)
        walker = kernel_runner(runs[0].device)
        host = kernel_runner(get_device("cpu"))

        def take_walks(run: Run) -> Labels:
            bias = self.function(graph, run, **parameters)
            origins = np.concatenate([run.rng.permutation(graph.n_nodes) for _ in range(walks)]).astype(np.int32)
            return to_host(random_walks(walker, graph, origins, length=length, seed=run.seed, **bias))

        def n_at_once(device: KernelDevice) -> int:
            n_fitting = min(device.free_bytes(), host.free_bytes()) // (3 * job_bytes)
            return max(1, device.blocks_for_jobs(min(len(runs), n_fitting), len(runs) * job_bytes))

        # Both give the same vectors.
        trainer = walker if n_at_once(walker) > _WARPS_PER_CORE * n_at_once(host) else host
        size = n_at_once(trainer)
        for batch in (runs[first : first + size] for first in range(0, len(runs), size)):
            corpora = list(map(take_walks, batch))
            seeds = [int(run.rng.integers(2**63)) for run in batch]
            embeddings = word2vec(trainer, corpora, seeds, graph.n_nodes, skip_gram=self.skip_gram, **training)
            for run, vectors in zip(batch, embeddings, strict=True):
                yield k_means(vectors, k, run, n_starts=starts)
