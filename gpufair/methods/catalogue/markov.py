"""Markov clustering: let flow spread and strengthen its strong currents, in turn, until it settles on attractors."""

import numpy as np

from gpufair.backend import Algebra, Sparse, sparse_to_host, to_host
from gpufair.core import DeviceArray, Floats, Graph, Labels, Parameter
from gpufair.core.components import components
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run, row_slices
from gpufair.methods.method import Method

_SETTLED = 1e-5
_BYTES_PER_ENTRY = 64


def _scipy(graph: Graph, run: Run, *, expansion: int, inflation: float, prune: float, rounds: int) -> Labels:
    from scipy.sparse import diags_array

    algebra = run.algebra
    xp = run.algebra.xp
    n_nodes = graph.n_nodes
    flow = graph.adjacency()
    loops = np.maximum.reduceat(flow.data, flow.indptr[:-1])
    flow = flow + diags_array(loops, format="csr")
    flow.data /= np.repeat(graph.strengths + loops, graph.degrees + 1)
    flow = algebra.put(flow)
    for _ in range(rounds):
        n_reached = _bound_rows(algebra, flow, expansion)
        # The expanded matrix is nearly dense, so only a few of its rows exist at a time.
        first, *others = row_slices(n_reached)
        pieces = [_step(algebra, flow, first, expansion, inflation, prune)]
        require_memory("markov", _BYTES_PER_ENTRY * len(pieces[0][0]) * n_reached.sum() / n_reached[first].sum())
        pieces += [_step(algebra, flow, rows, expansion, inflation, prune) for rows in others]
        rows, columns, values = map(xp.concatenate, zip(*pieces, strict=True))
        previous = flow
        flow = algebra.from_entries(rows, columns, values, n_nodes, n_nodes)
        flow = _like(algebra, flow, values / (flow @ xp.ones(n_nodes))[rows])
        # In the limit each node shares its flow equally among the same attractors, round after round.
        unevenness = abs(flow.data * (flow.indptr[1:] - flow.indptr[:-1])[rows] - 1)
        if len(flow.data) == len(previous.data) and float(unevenness.max()) < _SETTLED:
            break
    return _basins(sparse_to_host(flow))


def _like(algebra: Algebra, matrix: Sparse, values: DeviceArray) -> Sparse:
    return algebra.csr((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def _bound_rows(algebra: Algebra, flow: Sparse, power: int) -> Floats:
    """Return the most entries that each row of a power of the matrix can have."""
    pattern = _like(algebra, flow, algebra.xp.ones(len(flow.data)))
    counts = algebra.xp.ones(flow.shape[0])
    for _ in range(power):
        counts = algebra.xp.minimum(pattern @ counts, flow.shape[0])
    return to_host(counts)


def _step(
    algebra: Algebra, flow: Sparse, rows: slice, expansion: int, inflation: float, prune: float
) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    """Expand, inflate and prune some rows. Return the row, column and value of each entry that is left."""
    xp = algebra.xp
    block = flow[rows]
    for _ in range(expansion - 1):
        block = block @ flow
    values = block.data**inflation
    ones = xp.ones(flow.shape[0])
    totals, squares = (_like(algebra, block, entries) @ ones for entries in (values, values * values))
    # The floor is capped below the row's self-weighted mean, which is at most its largest entry. So no row is emptied,
    # however flat it is.
    floors = xp.minimum(prune * totals, 0.99 * squares / totals)
    kept = xp.flatnonzero(values >= floors.min())
    row = xp.searchsorted(block.indptr[1:].astype(np.int64), kept, side="right")
    high = values[kept] >= floors[row]
    return row[high] + rows.start, block.indices[kept[high]], values[kept[high]]


def _basins(flow: Sparse) -> Labels:
    """Join attractors that exchange flow, and give every other node to the attractor that gets most of its flow."""
    from scipy.sparse import csr_array

    flow.sort_indices()
    flow.data = flow.data.round(6)
    entries = flow.tocoo()
    kept = (flow.diagonal() > 0)[entries.row] | (entries.col == flow.argmax(axis=1)[entries.row])
    return components(csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=flow.shape))


METHOD = Method(
    name="markov",
    family="flow",
    reference="van Dongen (2000)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[
        Parameter("expansion", int, 2, "steps that flow spreads in a round", minimum=2, maximum=10),
        Parameter("inflation", float, 2.0, "higher values give smaller communities", minimum=1.01, maximum=10),
        Parameter("prune", float, 0.001, "the least share of a node's flow that is kept", maximum=1),
        Parameter("rounds", int, 100, "the most rounds", minimum=1, maximum=100_000),
    ],
    randomised=False,
)
