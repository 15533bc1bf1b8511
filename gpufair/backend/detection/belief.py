"""Modularity belief propagation, with the kernel of `belief.cu`."""

import numpy as np

from gpufair.backend.devices.algebra import Sparse
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import Floats

# Propagation has settled when a sweep changes the marginals by less than this, on average.
_SETTLED = 1e-4
# An edge whose β × weight reaches this already ties its ends together completely, so heavier edges are capped at it.
_TIGHTEST = 40


def propagate_beliefs(
    device: KernelDevice, matrix: Sparse, q: int, beta: float, sweeps: int, rng: np.random.Generator
) -> Floats | None:
    """Return each node's probability of being in each of q communities, or None if they do not settle.

    `matrix` is the adjacency matrix, with no empty row and each row's entries in order. Nodes update in that order.
    """
    program = load_program("belief")
    n_nodes = matrix.shape[0]
    weights = np.minimum(matrix.data, _TIGHTEST / beta)
    strengths = np.add.reduceat(weights, matrix.indptr[:-1])
    gains = np.expm1(beta * weights)
    marginals = device.to_device(np.full((n_nodes, q), 1 / q))
    has_settled = device.empty(program, "int", 1)
    device.launch(
        program,
        "propagate_beliefs",
        1,
        n_nodes=n_nodes,
        n_communities=q,
        n_sweeps=sweeps,
        settled=_SETTLED,
        repulsion=beta / strengths.sum(),
        first_arc=device.to_device(matrix.indptr.astype(np.uint32)),
        reverse=device.to_device(np.argsort(matrix.indices, kind="stable").astype(np.uint32)),
        gain=device.to_device(gains),
        strength=device.to_device(strengths),
        factor=device.to_device(1 + gains[:, np.newaxis] * rng.dirichlet(np.ones(q), matrix.nnz)),
        marginal=marginals,
        volume=device.to_device(np.full(q, strengths.sum() / q)),
        product=device.empty(program, "double", q),
        logs=device.empty(program, "double", q),
        has_settled=has_settled,
    )
    return device.fetch(program, "double", marginals) if device.fetch(program, "int", has_settled)[0] else None
