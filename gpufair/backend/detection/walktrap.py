"""Walktrap's mergers, with the kernels of `walktrap.cu` and `profile_products.cu`.

A node's profile says where a walk from it ends. The mergers need the dot products of profiles. If walks reach much of
the graph, those come from a matrix of all products. Otherwise each profile is kept as a list of the nodes reached.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.detection.wide import aligned_zeros, program_for
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed
from gpufair.backend.launch.source import load_program
from gpufair.core import MAX_COUNT, Floats, Graph, InputError
from gpufair.core.arcs import arc_ends, first_arcs
from gpufair.core.memory import require_memory

# Walks from a sample of this many nodes are used to estimate how much of the graph walks reach.
_N_SAMPLED = 128
# Lists take 8 bytes for each node reached. They get this factor of room, so that they seldom need compacting.
_LIST_SLACK = 1.25
# As in the kernels. A GPU would flush a much smaller float to 0.
_LEAST_FLOAT = 1e-36


@dataclass(frozen=True)
class Mergers:
    """Mergers in their order, until each connected component is one community.

    Attributes
    ----------
    communities
        [merger, 2]: the two communities that merge. The nodes are the first ones, and merger i makes n_nodes + i.
    costs
        What each merger adds to the squared distances between nodes' profiles and their communities'. The costs need
        not rise from one merger to the next.
    gains
        What each merger adds to modularity, times a positive factor that makes the gains whole if there are no weights.
    """

    communities: NDArray[np.int32]
    costs: Floats
    gains: Floats


def walktrap_mergers(device: KernelDevice, host: KernelDevice, graph: Graph, n_steps: int) -> Mergers:
    """Return the same mergers on every device. `host` makes them, and `device` works out the matrix if there is one.

    The graph is undirected, and its weights must be within a factor of 10³⁰ of 1.
    """
    n_nodes = graph.n_nodes
    if n_nodes + 2 * graph.n_edges > MAX_COUNT // 2:
        raise InputError(f"The kernel engine of walktrap takes at most {MAX_COUNT // 2:,} nodes and ends of edges.")
    steps = _steps(graph, n_steps)
    sample = np.linspace(0, n_nodes - 1, min(n_nodes, _N_SAMPLED)).astype(np.int32)
    reached = _count_reached(host, steps, sample)
    # igraph keeps a profile as a list of 12 bytes for each node reached, or as 8 bytes for every node if that is less.
    # Use the matrix only where it takes less memory than igraph would.
    if np.minimum(12 * reached, 8 * n_nodes).sum() >= 4.5 * n_nodes * len(sample):
        require_memory("walktrap", 4 * n_nodes**2)
        return _merge(host, graph, "merge_by_matrix", **_matrix_arguments(device, host, steps))
    require_memory("walktrap", 8 * _LIST_SLACK * n_nodes * reached.mean())
    return _merge(host, graph, "merge_by_lists", **_list_arguments(host, steps))


def _steps(graph: Graph, n_steps: int) -> dict[str, Any]:
    """Return the fields of the kernels' `Steps`, on the host. Each node gets a loop of its edges' mean weight."""
    nodes = np.arange(graph.n_nodes, dtype=np.int32)
    loops = np.where(graph.degrees > 0, graph.strengths / np.maximum(graph.degrees, 1), 1)
    scale = 1 / np.sqrt(graph.strengths + loops)
    rows, columns = (np.append(ends, nodes) for ends in arc_ends(graph))
    values = np.concatenate([_weights(graph), _weights(graph), loops])
    values *= scale[rows] * scale[columns]
    order = np.argsort(rows, kind="stable")
    return {
        "n_nodes": graph.n_nodes,
        "n_steps": n_steps,
        "first_entry": first_arcs(graph) + np.arange(graph.n_nodes + 1, dtype=np.uint32),
        "column": columns[order],
        "value": values[order],
        "scale": scale,
    }


def _weights(graph: Graph) -> Floats:
    return np.ones(graph.n_edges) if graph.weights is None else graph.weights


def _walk_space(host: KernelDevice, n_nodes: int) -> Packed:
    return host.workspace(load_program("walktrap"), "WalkSpace", 1, node_room=n_nodes + 1)[1]


def _count_reached(host: KernelDevice, steps: dict[str, Any], starts: NDArray[np.int32]) -> NDArray[np.int64]:
    counts = np.empty(len(starts), np.int32)
    space = _walk_space(host, steps["n_nodes"])
    arguments = {"steps": steps, "space": space, "n_starts": len(starts), "starts": starts, "n_reached": counts}
    host.launch(load_program("walktrap"), "count_reached", 1, **arguments)
    return counts.astype(np.int64)


def _list_arguments(host: KernelDevice, steps: dict[str, Any]) -> dict[str, Any]:
    n_nodes = steps["n_nodes"]
    n_heights = _count_reached(host, steps, np.arange(n_nodes, dtype=np.int32)).sum()
    room = int(_LIST_SLACK * n_heights) + n_nodes + 1
    require_memory("walktrap", 8 * room)
    return {
        "steps": steps,
        "walk_space": _walk_space(host, n_nodes),
        "height_room": room,
        "heights": host.empty(load_program("walktrap"), "Height", room),
        "first_height": np.empty(2 * n_nodes, np.int64),
        "n_heights": np.empty(2 * n_nodes, np.int32),
        "spread": np.empty(n_nodes, np.float32),
    }


def _matrix_arguments(device: KernelDevice, host: KernelDevice, steps: dict[str, Any]) -> dict[str, Any]:
    n_nodes = steps["n_nodes"]
    # The matrix ends up on the host in any case, so a card that is too small for it is simply not used.
    squares, shortfalls = _profile_products(device if 8 * n_nodes**2 < device.free_bytes() else host, steps)
    return {
        "row_length": shortfalls.shape[1],
        "squares": squares,
        "shortfalls": shortfalls,
        **{name: np.empty(2 * n_nodes, np.int32) for name in ("first_node", "last_node", "next_node")},
    }


def _profile_products(device: KernelDevice, steps: dict[str, Any]) -> tuple[Floats, NDArray[np.float32]]:
    program = program_for(device, "profile_products")
    n_nodes = steps["n_nodes"]
    width = program.constant("N_PLACES")
    n_strips = -(-n_nodes // width)
    # Each block needs as much working memory as six strips of the matrix. Together, a GPU's blocks may take as much
    # memory as the matrix does, and the host's a tenth of that.
    most_blocks = n_strips // (60 if device.name == "cpu" else 6)
    n_blocks = device.blocks_for_jobs(max(most_blocks, 1), n_strips * len(steps["value"]))
    squares = device.empty(program, "double", n_strips * width)
    shortfalls = device.empty(program, "float", n_nodes, n_strips * width)
    placed = {name: device.to_device(value) if np.ndim(value) else value for name, value in steps.items()}
    device.with_wide_blocks(n_blocks, width * n_nodes).launch(
        program,
        "profile_products",
        n_blocks,
        steps=placed,
        rough_value=device.to_device(np.maximum(steps["value"], _LEAST_FLOAT).astype(np.float32)),
        n_strips=n_strips,
        rough_strips=aligned_zeros(device, (n_blocks, 2, n_nodes, width), np.float32),
        fine_strips=aligned_zeros(device, (n_blocks, 2, n_nodes, width), np.float64),
        squares=squares,
        shortfalls=shortfalls,
    )
    return device.fetch(program, "double", squares), device.fetch(program, "float", shortfalls)


def _merge(host: KernelDevice, graph: Graph, kernel: str, **arguments: Any) -> Mergers:
    program = load_program("walktrap")
    n_nodes = graph.n_nodes
    # Each edge is listed at both its ends. The remaining room is for the lists of new communities.
    rooms = {"community_room": 2 * n_nodes, "edge_room": graph.n_edges, "list_room": 3 * graph.n_edges + n_nodes}
    count = np.empty(1, np.int32)
    found = Mergers(np.empty((n_nodes, 2), np.int32), np.empty(n_nodes), np.empty(n_nodes))
    job = {
        "space": host.workspace(program, "MergeSpace", 1, **rooms)[1],
        "n_nodes": n_nodes,
        "n_edges": graph.n_edges,
        "ends": np.ascontiguousarray(graph.edges),
        "weight": _weights(graph),
        "n_mergers": count,
        "merged": found.communities,
        "cost": found.costs,
        "gain": found.gains,
    }
    host.launch(program, kernel, 1, job=job, **arguments)
    return Mergers(found.communities[: count[0]], found.costs[: count[0]], found.gains[: count[0]])
