"""Random walks and their word2vec embedding, with the kernels of `walks.cu`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.detection.wide import aligned_zeros, program_for
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed, pack
from gpufair.backend.launch.source import Program
from gpufair.core import DeviceArray, Floats, Graph, Labels
from gpufair.core.arcs import arc_ends, first_arcs


def random_walks(
    device: KernelDevice,
    graph: Graph,
    starts: Labels,
    *,
    length: int,
    seed: int,
    p: float = 1,
    q: float = 1,
    groups: Labels | None = None,
) -> DeviceArray:
    """Return a row of `length` nodes on the device for each start, which must have an edge.

    Steps follow any weights. They can be biased by node2vec's p and q or, with `groups`, so that every protected group
    among a node's neighbours is entered equally often.
    """
    if not graph.degrees[starts].all() or (groups is not None and q != 1):
        raise ValueError("Walks start at nodes that have edges, and cannot have both groups and q.")
    source, target = arc_ends(graph)
    if groups is None:
        order = np.lexsort((target, source))
        first_bundle = np.arange(graph.n_nodes + 1)
        first_arc = first_arcs(graph)
    else:
        order = np.lexsort((target, groups[target], source))
        changes = np.diff(source[order], prepend=-1, append=-1) | np.diff(groups[target[order]], prepend=0, append=0)
        first_arc = np.flatnonzero(changes).astype(np.uint32)
        first_bundle = np.searchsorted(source[order][first_arc[:-1]], np.arange(graph.n_nodes + 1))
    reach = None if graph.weights is None else device.to_device(_reach(np.tile(graph.weights, 2)[order], first_arc))
    program = program_for(device, "walks")
    odds = np.array([1 / p, 1, 1 / q])
    walks = device.empty(program, "int", len(starts), length)
    device.launch(
        program,
        "random_walks",
        device.blocks_for_items(walks.size),
        seed=seed,
        n_walks=len(starts),
        length=length,
        **dict(zip(("keep_back", "keep_near", "keep_far"), odds / odds.max(), strict=True)),
        first_bundle=device.to_device(first_bundle.astype(np.uint32)),
        first_arc=device.to_device(first_arc),
        target=device.to_device(target[order]),
        reach=reach,
        start=device.to_device(starts),
        walks=walks,
    )
    return walks


def _reach(weights: Floats, first_arc: NDArray[np.uint32]) -> Floats:
    """Return, for each arc, the share of its bundle's weight up to and including it.

    A bundle is a node's arcs into one group, or all of its arcs. Weights are turned into shares before they are summed,
    or heavy bundles would cost light ones their precision.
    """
    bundle = np.repeat(np.arange(len(first_arc) - 1), np.diff(first_arc))
    totals = np.concatenate([[0], np.cumsum(weights / np.bincount(bundle, weights)[bundle])])
    return np.asarray(totals[1:] - totals[first_arc[bundle]])


def word2vec(
    device: KernelDevice,
    corpora: Sequence[Labels],
    seeds: Sequence[int],
    n_nodes: int,
    *,
    dimensions: int,
    **options: Any,
) -> list[DeviceArray]:
    """Return, for each array of walks and its seed, a vector for each node on the device. The jobs share a launch.

    Walks have two nodes or more. `options` are `window`, `epochs`, `skip_gram` and `sample`. If `sample` is not 0, a
    node with well over that share of all visits has some of its visits dropped.
    """
    program = program_for(device, "walks")
    jobs = [
        _training(device, program, *job, n_nodes, dimensions, **options) for job in zip(corpora, seeds, strict=True)
    ]
    device.launch(
        program,
        "word2vec",
        device.blocks_for_jobs(len(jobs), sum(walks.size for walks in corpora) * dimensions),
        n_jobs=len(jobs),
        jobs=device.put_structs(np.stack([job.struct for job in jobs])),
        next_job=device.arrays.zeros(1, np.int32),
    )
    # The jobs' arrays must outlive the kernel.
    device.synchronise()
    return [job.values["inputs"][:, :dimensions] for job in jobs]


def _training(
    device: KernelDevice,
    program: Program,
    walks: Labels,
    seed: int,
    n_nodes: int,
    dimensions: int,
    *,
    window: int,
    epochs: int,
    skip_gram: bool,
    sample: float = 0,
) -> Packed:
    step = program.constant("VECTOR_STEP")
    width = -(-dimensions // step) * step
    inputs = aligned_zeros(device, (n_nodes, width), np.float32)
    uniform = np.random.default_rng(seed).random((n_nodes, dimensions), np.float32)
    inputs[:, :dimensions] = device.to_device((2 * uniform - 1) / dimensions)
    visits = np.zeros(n_nodes, np.int64)
    # Unlike bincount, this makes no copy of the walks.
    np.add.at(visits, walks.reshape(-1), 1)
    # Visits to the power 3/4, taken by square roots because those round alike on every machine, and powers do not.
    keep, alias = alias_table(np.sqrt(visits * np.sqrt(visits)))
    rarity = sample * walks.size / np.maximum(visits, 1) if sample else np.ones(n_nodes)
    fields = {
        "seed": seed,
        "n_walks": len(walks),
        "length": walks.shape[1],
        "window": window,
        "n_epochs": epochs,
        "skip_gram": skip_gram,
        "width": width,
        "n_nodes": n_nodes,
        "walks": device.to_device(walks),
        "keep": device.to_device(keep),
        "alias": device.to_device(alias),
        "retain": device.to_device((np.sqrt(rarity) + rarity).astype(np.float32)),
        "inputs": inputs,
        "outputs": aligned_zeros(device, (n_nodes, width), np.float32),
        **_scratch(device, program, walks.shape[1], window, width),
    }
    return pack(program, "Training", fields, device.address)


def _scratch(device: KernelDevice, program: Program, length: int, window: int, width: int) -> dict[str, DeviceArray]:
    batch = program.constant("BATCH")
    n_places = program.constant("N_PLACES")
    room = batch * (2 * program.constant("WINDOW_PER_BATCH") + n_places) + n_places
    arrays = {
        "thinned": ((batch, length), np.int32),
        "reach": ((length,), np.int32),
        "context": ((batch + 1, 2 * window + 1), np.int32),
        "negatives": ((2, n_places), np.int32),
        "means": ((batch, width), np.float32),
        "examples": ((room,), np.int32),
        "steps": ((room,), np.float32),
        "terms": ((room, n_places), np.float32),
    }
    return {name: aligned_zeros(device, shape, dtype) for name, (shape, dtype) in arrays.items()}


def alias_table(weights: Floats) -> tuple[NDArray[np.uint32], Labels]:
    """Return Walker's table for drawing by weight: each item's chance in 2³² of being kept, and its replacement."""
    shares = (weights / weights.mean()).tolist()
    alias = np.arange(len(weights), dtype=np.int32)
    light = [item for item, share in enumerate(shares) if share < 1]
    for heavy in [item for item, share in enumerate(shares) if share >= 1]:
        while light and shares[heavy] >= 1:
            item = light.pop()
            alias[item] = heavy
            shares[heavy] -= 1 - shares[item]
        if shares[heavy] < 1:
            light.append(heavy)
    return np.minimum(np.array(shares) * 2**32, 2**32 - 1).astype(np.uint32), alias
