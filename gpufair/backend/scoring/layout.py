"""A graph on a device, laid out for scoring by its true communities or by protected groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import to_host
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed, pack
from gpufair.backend.launch.source import load_program
from gpufair.backend.launch.units import TOTAL_UNITS, node_volumes, uneven_weights
from gpufair.backend.scoring.reductions import TruthProfile, entropy_terms
from gpufair.core import Floats, Graph, Labels
from gpufair.core.arrays import sum_by

# A community's edges and a group's members are cut into stretches this long, so that warps can share a giant one.
_STRETCH_LENGTH = 1024


def lay_out_truth(device: KernelDevice, graph: Graph, truth: Labels) -> tuple[Packed, TruthProfile]:
    """Group the edges by true community. Return the kernels' `Truth`, and the communities' counts."""
    program = load_program("scoring")
    sizes = np.bincount(truth)
    edge_list = device.edge_list(graph)
    n_true = len(sizes)
    community = device.to_device(truth)
    n_blocks = device.blocks_for_items(graph.n_nodes + graph.n_edges)
    inputs = {"n_edges": graph.n_edges, "source": edge_list.source, "target": edge_list.target, "truth": community}
    degree = device.arrays.zeros(graph.n_nodes, np.int32)
    counts = device.arrays.zeros(n_true, np.int32)
    device.launch(program, "count_inside", n_blocks, **inputs, degree=degree, n_inside=counts)
    n_inside = to_host(counts).astype(np.int64)
    degree_sum = device.arrays.zeros(n_true, np.int64)

    if (weights := uneven_weights(graph)) is None:
        profile = None
        totals = None
        inside = device.to_device(n_inside)
        worth = np.ones(n_true)
        volumes = None
        total_volume = [2 * graph.n_edges] * 2
    else:
        profile = TruthProfile(sizes, n_inside, *_inside_and_cut(graph, truth, weights, n_true))
        total = weights.sum()
        totals = device.to_device(np.append(profile.inside, total))
        inside = device.arrays.zeros(n_true + 1, np.int64)
        worth = profile.inside / (total or 1)
        volumes = node_volumes(graph)
        total_volume = volumes.sum(axis=0).tolist()

    first_edge = _starts(n_inside)
    edges = device.empty(program, "Edge", graph.n_edges)
    edge_weights = None if weights is None else device.empty(program, "i64", graph.n_edges)
    device.launch(
        program,
        "group_edges",
        n_blocks,
        **inputs,
        n_nodes=graph.n_nodes,
        n_true=n_true,
        degree=degree,
        degree_sum=degree_sum,
        weight=None if weights is None else device.to_device(weights),
        totals=totals,
        inside=inside,
        cursor=device.to_device(first_edge.copy()),
        edges=edges,
        edge_weights=edge_weights,
    )
    profile = profile or TruthProfile(sizes, n_inside, n_inside.astype(float), to_host(degree_sum) - 2.0 * n_inside)
    stretches = _cut_into_stretches(first_edge)
    true_sizes = np.stack(np.unique(sizes, return_counts=True), axis=1, dtype=np.int32)
    small = np.arange(min(program.constant("N_LOGS"), graph.n_nodes + 1))
    layout = {
        "n_nodes": graph.n_nodes,
        "n_edges": graph.n_edges,
        "n_true": n_true,
        "n_stretches": len(stretches),
        "first_crossing": first_edge[-1],
        "community": community,
        "degree": degree,
        "size": device.to_device(sizes.astype(np.int32)),
        "inside": inside,
        "worth": device.to_device(worth),
        "first_node": device.to_device(_starts(sizes)),
        "by_size": device.to_device(np.argsort(sizes).astype(np.int32)),
        "edges": edges,
        "stretches": device.put_structs(stretches),
        "weight": edge_weights,
        "volume": None if volumes is None else device.to_device(volumes.view(np.uint8)),
        "total_volume": dict(zip(("out", "in"), total_volume, strict=True)),
        "n_true_sizes": len(true_sizes),
        "true_sizes": device.to_device(true_sizes.view(np.uint8)),
        "x_log_x": device.to_device(small * np.log(np.maximum(small, 1))),
        "entropy_of": device.to_device(entropy_terms(np.arange(graph.n_nodes + 1), graph.n_nodes)),
        "chance_by_size": device.arrays.zeros(graph.n_nodes + 1, np.int64),
    }
    return pack(program, "Truth", layout, device.address), profile


def _inside_and_cut(graph: Graph, truth: Labels, weights: Floats, n_true: int) -> tuple[Floats, Floats]:
    """Sum the weight inside each true community, and that of its cut.

    The host does this because floating-point sums must be taken in a fixed order.
    """
    one, other = truth.astype(np.intp).take(graph.edges.T)
    crossing = weights * (one != other)
    return sum_by(one, weights - crossing, n_true), sum_by(one, crossing, n_true) + sum_by(other, crossing, n_true)


def lay_out_groups(device: KernelDevice, graph: Graph, group_bytes: bytes, known_bytes: bytes) -> Packed:
    """Return the kernels' `Groups`."""
    groups = np.frombuffer(group_bytes, np.int32)
    sizes = np.bincount(groups)
    weights = device.arc_weights(graph)
    stretches = _cut_into_stretches(_starts(sizes))
    known = sizes * np.frombuffer(known_bytes, bool)
    arrays = {"of_node": groups, "size": sizes, "known_size": known, "members": np.argsort(groups, kind="stable")}
    n_known = int(np.count_nonzero(known))
    least = known.min(where=known > 0, initial=len(groups))
    fields = {
        "n_groups": len(sizes),
        "n_known_groups": n_known,
        "n_known_nodes": int(known.sum()),
        "evenness": (n_known - 1) * least / max(known.sum() - least, 1),
        "n_stretches": len(stretches),
        "stretches": device.put_structs(stretches),
        **{name: device.to_device(np.asarray(array, np.int32)) for name, array in arrays.items()},
        **device.arcs(graph),
        "weight": weights,
        "total_weight": 2 * (max(graph.n_edges, 1) if weights is None else TOTAL_UNITS),
    }
    return pack(load_program("scoring"), "Groups", fields, device.address)


def _starts(counts: NDArray[Any]) -> Labels:
    starts = np.zeros(len(counts) + 1, np.int32)
    starts[1:] = counts.cumsum()
    return starts


def _cut_into_stretches(starts: Labels) -> NDArray[np.void]:
    n_stretches = -((starts[:-1] - starts[1:]) // _STRETCH_LENGTH)
    owner = np.arange(len(n_stretches)).repeat(n_stretches)
    first = starts[owner] + (np.arange(len(owner)) - _starts(n_stretches)[owner]) * _STRETCH_LENGTH
    stretches = np.empty(len(owner), load_program("scoring").dtype("Stretch"))
    stretches["owner"] = owner
    stretches["first"] = first
    stretches["stop"] = np.minimum(first + _STRETCH_LENGTH, starts[owner + 1])
    return stretches
