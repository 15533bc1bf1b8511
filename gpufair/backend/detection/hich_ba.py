"""Growing a HICH-BA network, with the kernel of `hich_ba.cu`."""

import random

import numpy as np

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import Counts, Labels


def grow_hich_ba(
    device: KernelDevice, seed: int, shares: list[float], communities: Labels, n_steps: Counts, **chances: float
) -> tuple[Labels, int]:
    """Return the edges, and the number of further edges that were proposed but declined.

    `communities` has each node's community, and starts with one founding node for each community. `n_steps` has, for
    each later node, the number of steps up to and including the one that adds it.
    """
    program = load_program("hich_ba")
    n_nodes = len(communities)
    most_edges = int(n_steps.sum())
    lengths = {"neighbours": n_nodes, "members": len(shares), "urns": len(shares)}
    lists = {name: device.put_structs(np.zeros(length, program.dtype("List"))) for name, length in lengths.items()}
    counts = device.put_structs(np.zeros(1, program.dtype("Counts")))
    ends = device.empty(program, "int", most_edges, 2)
    device.launch(
        program,
        "grow_hich_ba",
        1,
        n_communities=len(shares),
        n_joining=len(n_steps),
        n_slots=2 * most_edges,
        shares=device.to_device(np.array(shares, np.float64)),
        community=device.to_device(communities),
        n_steps=device.to_device(n_steps),
        words=device.to_device(np.array(random.Random(seed).getstate()[1][:-1], np.uint32)),
        ends=ends,
        arena=device.empty(program, "int", 4 * (4 * most_edges + 2 * n_nodes)),
        slots=device.arrays.zeros(2 * most_edges, np.uint64),
        counts=counts,
        **lists,
        **chances,
    )
    n_edges, n_declined = device.fetch(program, "Counts", counts).item()
    return device.fetch(program, "int", ends)[:n_edges], n_declined
