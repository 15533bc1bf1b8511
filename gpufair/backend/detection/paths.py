"""Edge betweenness and optimal transport, which build on shortest paths, with the kernels of `paths.cu`."""

import numpy as np

from gpufair.backend.detection.wide import program_for
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.core import MAX_COUNT, DeviceArray, Floats, Graph, InputError
from gpufair.core.arcs import arc_ends, first_arcs

# Edge lengths are raised to at least this. A GPU would flush sums of much shorter ones to 0, and the host would not.
_SHORTEST = 1e-20
# Distances are found from the sources in this many waves, and each wave reuses the earlier ones' by symmetry. More
# waves save more work, but leave fewer sources to run in parallel.
_N_WAVES = 8


def edge_betweenness(device: KernelDevice, graph: Graph) -> Floats:
    """Return each edge's betweenness: its share of the shortest paths, summed over pairs of nodes.

    Weights are ignored.
    """
    program = program_for(device, "paths")
    n_nodes = graph.n_nodes
    n_edges = graph.n_edges
    if n_edges == 0:
        return np.zeros(0)
    source, target = arc_ends(graph)
    order = np.argsort(source, kind="stable")
    scale = 2.0 ** (62 - 2 * n_nodes.bit_length())
    n_threads = device.block_size
    n_rows = n_threads * device.blocks_for_jobs(-(-n_nodes // n_threads), n_nodes * n_edges // 8)
    n_rows, workspace = device.workspace(program, "Search", n_rows, node_room=n_nodes + 1, step_room=n_edges + 1)
    n_blocks = -(-n_rows // n_threads)
    flow = device.arrays.zeros((n_blocks, len(order)), np.int64)
    overflows = device.arrays.zeros(n_blocks, np.int32)
    device.launch(
        program,
        "edge_betweenness",
        n_blocks,
        n_nodes=n_nodes,
        scale=scale,
        first_arc=device.to_device(first_arcs(graph)),
        target=device.to_device(target[order]),
        flow=flow,
        overflows=overflows,
        next_source=device.arrays.zeros(1, np.int32),
        n_rows=n_rows,
        workspace=workspace,
    )
    if device.fetch(program, "int", overflows).any():
        raise InputError("Two nodes of this graph have too many shortest paths to count. Use another method.")
    return np.asarray(np.bincount(order % n_edges, device.fetch(program, "i64", flow.sum(axis=0))) / (2 * scale))


class Transporter:
    """Finds, for each edge, the least cost of moving the mass around one end to that around the other.

    A node's mass lies on its entries: one for the node itself and one for each neighbour. At most `most_entries` of a
    node's entries may have mass. No node may be isolated.

    Attributes
    ----------
    starts
        Where each node's entries start. The nodes are in order of falling degree.
    centres, members
        For each entry, the node that it belongs to and the node that it stands for, as positions in `starts`.
    edges
        The edge of each entry, or −1 for the entry of the node itself.
    """

    def __init__(self, device: KernelDevice, graph: Graph, most_entries: int = MAX_COUNT) -> None:
        self._device = device
        self._program = program_for(device, "paths")
        n_nodes = graph.n_nodes
        rank = np.argsort(np.argsort(-graph.degrees, kind="stable")).astype(np.int32)
        centres, members = (np.append(rank[ends], rank) for ends in arc_ends(graph))
        order = np.lexsort((members, centres))
        self.centres = centres[order]
        self.edges = np.where(order < 2 * graph.n_edges, order % graph.n_edges, -1)
        self.members = members[order]
        first = np.searchsorted(self.centres, np.arange(n_nodes + 1))
        self.starts = first[:-1]
        self._pairs = np.sort(rank[graph.edges])[:, ::-1]
        sizes = np.diff(first)[self._pairs]
        self._sizes = np.minimum(sizes, most_entries)
        self._first_hint = np.cumsum(sizes[:, 0]) - sizes[:, 0]
        self._hints = device.arrays.zeros(sizes[:, 0].sum(), np.float32)
        self._around = {
            "n_nodes": n_nodes,
            "first": device.to_device(first.astype(np.uint32)),
            "node": device.to_device(self.members),
        }
        self._distance = device.empty(self._program, "float", n_nodes, n_nodes)

    def costs(self, lengths: Floats, masses: Floats) -> Floats:
        """Return each edge's cost, given a length for each edge and a mass for each entry. A node's masses sum to 1."""
        device = self._device
        whole = 2 ** self._program.constant("MASS_BITS")
        self._find_distances(np.maximum(lengths, _SHORTEST))
        units = (masses * whole).astype(np.int64)
        units[self.edges < 0] += whole - np.add.reduceat(units, self.starts)
        mass = device.to_device(units)
        costs = np.empty(len(lengths))
        widths = self._sizes[:, 0] + self._program.constant("ROW_STEP")
        heights = self._sizes[:, 1]
        # Launch problems of similar size together. In a single launch, every warp would need room for the largest.
        areas = widths * heights
        for size in np.unique(classes := np.log2(areas).astype(int) // 4):
            edges = np.flatnonzero(classes == size)
            # Pairs with the same first node read the same rows of distances.
            edges = edges[np.argsort(self._pairs[edges, 0], kind="stable")]
            rooms = {"cost_room": areas[edges].max(), "place_room": (widths + heights)[edges].max()}
            found = device.empty(self._program, "double", len(edges))
            self._by_warp(
                "transport_costs",
                "Problem",
                rooms,
                n_tasks=len(edges),
                n_items=areas[edges].sum(),
                mass=mass,
                n_pairs=len(edges),
                pairs=device.to_device(self._pairs[edges]),
                first_hint=device.to_device(self._first_hint[edges]),
                hints=self._hints,
                cost=found,
            )
            costs[edges] = device.fetch(self._program, "double", found)
        return costs

    def _find_distances(self, lengths: Floats) -> None:
        n_nodes = len(self.starts)
        width = self._program.constant("STRIP")
        length = self._device.to_device(np.append(lengths, 0).astype(np.float32)[self.edges])
        rooms = {"room": (n_nodes + 1) * width}
        n_strips = -(-n_nodes // (width * _N_WAVES))
        # No mass moves further than three edges.
        arguments = {"length": length, "limit": 3 * lengths.max()}
        for first in range(0, n_nodes, n_strips * width):
            arguments |= {"first_source": first, "stop_source": min(first + n_strips * width, n_nodes)}
            self._by_warp("all_distances", "Strip", rooms, n_strips, n_strips * len(length), **arguments)

    def _by_warp(
        self, kernel: str, struct: str, rooms: dict[str, int], n_tasks: int, n_items: int, **arguments: DeviceArray
    ) -> None:
        """Launch a kernel that gives each warp a row of a workspace."""
        device = self._device
        n_warps = self._device.warps_per_block
        n_rows = n_warps * device.blocks_for_jobs(-(-n_tasks // n_warps), int(n_items))
        n_rows, arguments["workspace"] = device.workspace(self._program, struct, n_rows, **rooms)
        shared = {"around": self._around, "distance": self._distance, "next_task": device.arrays.zeros(1, np.int32)}
        device.launch(self._program, kernel, -(-n_rows // n_warps), n_rows=n_rows, **shared, **arguments)
        device.synchronise()
