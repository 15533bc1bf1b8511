"""Running batches of jobs with the detection kernels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.detection.combo import combo_space
from gpufair.backend.detection.wide import program_for
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import pack
from gpufair.backend.launch.source import Program, load_program, program_with, variants_of
from gpufair.backend.launch.units import TOTAL_UNITS, in_units, node_volumes
from gpufair.core import MAX_COUNT, DeviceArray, Floats, Graph, InputError, Labels, as_seeds

# Community numbers run to twice the node count, and ECG needs room for weights on 32-bit sums of arcs.
_MAX_NODES = MAX_COUNT // 2
_MAX_EDGES = MAX_COUNT // 2
_PROGRAMS_OF_ONE_LEVEL = ("propagation", "fluid", "spinglass")
# These kernels take `n_rounds` as the number of rows of labels that each job has room for.
_KERNELS_WITH_A_ROW_PER_ROUND = ("louvain", "sbm", "sbm_nested")
# Detection visits each node and edge at least this many times, so even a small graph can be worth several threads.
_VISITS = 20
# Each pass of Louvain divides the nodes by about four or more, so even the largest graphs seldom need this many.
_MAX_KEPT_PASSES = 12


@dataclass(frozen=True)
class KernelJobs:
    """A job for each seed, on one graph. The other fields are those of the kernels' `Job`.

    If `volumes` is given, it replaces the graph's own weights out of and into each node. `width` is the number of
    masses that the kernel's objective gives a node. `kernel` overrides the kernel of the batch for these jobs.
    """

    graph: Graph
    seeds: Sequence[int]
    resolution: float = 1.0
    by_size: bool = False
    n_rounds: int = 1
    n_spins: int = 0
    alpha: float = 1.0
    volumes: Floats | None = None
    group: Labels | None = None
    table: Floats | None = None
    width: int = 1
    kernel: str | None = None


def detect_with_kernel(device: KernelDevice, kernel: str, job_sets: Sequence[KernelJobs]) -> list[DeviceArray]:
    """Run the jobs, in one launch for each kind of graph. Return (seeds, n) labels 0..k-1 for each set, on the device.

    Jobs on a directed graph, or with `volumes`, go to the kernel whose name has the prefix `directed_`.
    """
    if kernel in _KERNELS_WITH_A_ROW_PER_ROUND:
        job_sets = [replace(job_set, n_rounds=1) for job_set in job_sets]
    labels = [device.arrays.empty((len(job_set.seeds), job_set.graph.n_nodes), np.int32) for job_set in job_sets]
    _fill(device, kernel, job_sets, labels)
    return labels


def slpa_memories(device: KernelDevice, graph: Graph, seeds: Sequence[int], rounds: int) -> DeviceArray:
    """Return [seed, node, round] on the device: the node's number, and then the label that it took in each round."""
    memories = device.arrays.empty((len(seeds), graph.n_nodes, rounds + 1), np.int32)
    _fill(device, "slpa", [KernelJobs(graph.undirected(), seeds, n_rounds=rounds)], [memories])
    return memories


def louvain_passes(device: KernelDevice, jobs: KernelJobs) -> DeviceArray:
    """Return [seed, row, node] on the device: Louvain's result, then its labels after each pass, then rows of −1."""
    passes = device.arrays.full((len(jobs.seeds), 1 + _MAX_KEPT_PASSES, jobs.graph.n_nodes), -1, np.int32)
    _fill(device, "louvain", [replace(jobs, n_rounds=1 + _MAX_KEPT_PASSES)], [passes])
    return passes


def nested_blocks(device: KernelDevice, jobs: KernelJobs) -> DeviceArray:
    """Return [seed, level, node] on the device: the node's block at each level of the nested block model.

    The lowest level comes first. By the last level, and usually well before it, all nodes with edges share one block.
    """
    n_levels = load_program("sbm").constant("MAX_LEVELS")
    levels = device.arrays.empty((len(jobs.seeds), n_levels, jobs.graph.n_nodes), np.int32)
    _fill(device, "sbm_nested", [replace(jobs, n_rounds=n_levels)], [levels])
    return levels


def _fill(device: KernelDevice, kernel: str, job_sets: Sequence[KernelJobs], labels: Sequence[DeviceArray]) -> None:
    if any(job_set.graph.n_nodes > _MAX_NODES or job_set.graph.n_edges > _MAX_EDGES for job_set in job_sets):
        raise InputError(f"The kernel engine takes at most {_MAX_NODES:,} nodes and as many edges.")
    kinds: dict[tuple[str, bool], list[tuple[KernelJobs, DeviceArray]]] = {}
    # The longest jobs start first, so that no block is still busy with a long one when the others have finished.
    for job_set, output in sorted(zip(job_sets, labels, strict=True), key=lambda pair: -pair[0].graph.n_edges):
        if output.size:
            name = ("directed_" if _is_directed(job_set) else "") + (job_set.kernel or kernel)
            kinds.setdefault((name, device.arc_weights(job_set.graph) is not None), []).append((job_set, output))
    for (name, is_weighted), work in kinds.items():
        _launch(device, name, ("WEIGHTED",) if is_weighted else (), work)


def _is_directed(job_set: KernelJobs) -> bool:
    return job_set.graph.directed or job_set.volumes is not None


def _launch(
    device: KernelDevice, kernel: str, variants: tuple[str, ...], work: Sequence[tuple[KernelJobs, DeviceArray]]
) -> None:
    name = program_with(kernel)
    job_sets = [job_set for job_set, _ in work]
    layout = program_for(device, name, *variants)
    # The jobs hold only pointers to the arrays in these fields, so the fields must outlive the launch.
    fields = [_job_fields(device, *pair) for pair in work]
    jobs = np.concatenate([_jobs(device, layout, *pair) for pair in zip(job_sets, fields, strict=True)])
    placed_jobs = device.put_structs(jobs)
    noise = _noise_on(device, layout)
    n_nodes = max(job_set.graph.n_nodes for job_set in job_sets)
    n_arcs = max(2 * job_set.graph.n_edges for job_set in job_sets)
    rooms = {
        "node_room": max(n_nodes, layout.constant("MAX_SLICES"), *(job_set.n_spins for job_set in job_sets)) + 1,
        "width": max(max(job_set.width, 2 if _is_directed(job_set) else 1) for job_set in job_sets),
        "arc_room": 0 if name in _PROGRAMS_OF_ONE_LEVEL else n_arcs,
        "extra_room": max(_extra_room(kernel, job_set) for job_set in job_sets),
    }

    # A slice has a 64th of the nodes, and each of its nodes takes 16 threads.
    n_useful_threads = n_nodes // 4
    can_share = "TOGETHER" in variants_of(name)
    most_blocks_each = device.blocks_together(len(jobs), n_nodes + n_arcs // 2) if can_share else 1
    if most_blocks_each == 1:
        device = device.fitted_to(layout, kernel, n_useful_threads)

    def launch(n_blocks: int) -> None:
        blocks_each = min(n_blocks, most_blocks_each)
        program = load_program(name, *variants, "TOGETHER") if blocks_each > 1 else layout
        # Host threads tally labels in a plain table each,
        # unless all the tables together would be larger than the graph.
        has_tables = device.name == "cpu" and blocks_each * n_nodes <= n_nodes + n_arcs
        tallies = {"table_room": rooms["node_room"] if has_tables else 0, "spill_room": 0 if has_tables else n_arcs}
        n_teams, workspace = device.workspace(
            program, "Workspace", min(n_blocks // blocks_each, len(jobs)), **rooms, **tallies, blocks_each=blocks_each
        )
        outer = {}
        if name == "combo":
            n_teams, outer["space"] = combo_space(device, layout, n_teams, n_nodes, n_arcs)
        if name == "sbm":
            sizes = _block_rooms(kernel, n_nodes, n_arcs, max(job_set.n_spins for job_set in job_sets))
            n_teams, outer["space"] = device.workspace(layout, "BlockSpace", n_teams, **sizes)
        # Under a time limit each team gets one job, so that a launch is as short as it can be.
        jobs_per_launch = n_teams if device.has_time_limit else len(jobs)
        for first in range(0, len(jobs), jobs_per_launch):
            some_jobs = placed_jobs[first : first + jobs_per_launch]
            arguments: dict[str, Any] = {
                "n_jobs": len(some_jobs),
                "jobs": some_jobs,
                "noise": noise,
                "workspace": workspace,
                "next_job": device.arrays.zeros(1, np.int32),
                "teams": device.arrays.zeros((n_teams, program.dtype("TeamMemory").itemsize), np.uint8),
            }
            if outer:
                arguments = {"detect": arguments, **outer}
            # Combo's space was sized for the warps of an ordinary block, so its blocks cannot be widened.
            wide = device if name == "combo" else device.with_wide_blocks(n_teams * blocks_each, n_useful_threads)
            wide.launch(program, kernel, n_teams * blocks_each, **arguments)
            # Wait here, where Ctrl-C works. The wait inside a later copy to the host could not be interrupted.
            device.synchronise()

    n_visits = _VISITS * sum(
        len(job_set.seeds) * (job_set.graph.n_nodes + job_set.graph.n_edges) for job_set in job_sets
    )
    device.halving(launch, device.blocks_for_jobs(len(jobs), n_visits) * most_blocks_each)


def _extra_room(kernel: str, job_set: KernelJobs) -> int:
    rooms = {"ecg": 2 * job_set.graph.n_edges, "infomap": 9 * job_set.graph.n_nodes + 256}
    return rooms.get(kernel.removeprefix("directed_"), 0)


def _block_rooms(kernel: str, n_nodes: int, n_arcs: int, n_blocks: int) -> dict[str, int]:
    """Return the sizes of the block models' `BlockSpace`."""
    is_nested = kernel == "sbm_nested"
    n_levels = load_program("sbm").constant("MAX_LEVELS")
    # The distinct degrees add up to at most the number of arcs, which bounds how many there are.
    n_degrees = isqrt(2 * n_arcs) + 1
    return {
        "node_room": n_nodes,
        "factorial_room": n_arcs + 1,
        "block_room": n_blocks,
        "column_room": n_blocks + n_degrees,
        "level_room": n_levels - 1 if is_nested else 1,
        "pair_room": n_blocks**2 // 3 + n_levels if is_nested else 1,
    }


def _job_fields(device: KernelDevice, job_set: KernelJobs, labels: DeviceArray) -> dict[str, Any]:
    graph = job_set.graph
    weights = device.arc_weights(job_set.graph)
    if job_set.volumes is not None:
        volumes = device.to_device(in_units(job_set.volumes, job_set.volumes[:, 0].sum() or 1))
    else:
        volumes = device.kept_for(graph, _volumes) if graph.directed else None
    group = group_size = None
    if job_set.group is not None:
        group = device.to_device(job_set.group)
        group_size = device.to_device(np.bincount(job_set.group + 1)[1:].astype(np.int32))
    return {
        "n_nodes": graph.n_nodes,
        **device.arcs(graph),
        "weight": weights,
        "volumes": volumes,
        "group": group,
        "group_size": group_size,
        "table": None if job_set.table is None else device.to_device(job_set.table),
        "labels": labels,
        "seed": 0,
        "mean_weight": 1 if weights is None else TOTAL_UNITS / max(graph.n_edges, 1),
        **{name: getattr(job_set, name) for name in ("resolution", "alpha", "by_size", "n_rounds", "n_spins")},
    }


def _volumes(device: KernelDevice, graph: Graph) -> DeviceArray:
    return device.to_device(node_volumes(graph))


def _jobs(device: KernelDevice, program: Program, job_set: KernelJobs, fields: dict[str, Any]) -> NDArray[np.void]:
    labels = fields["labels"]
    jobs = np.repeat(pack(program, "Job", fields, device.address).struct, len(labels))
    jobs["seed"] = as_seeds(job_set.seeds)
    jobs["labels"] += np.arange(0, labels.nbytes, labels.nbytes // len(labels), dtype=np.uint64)
    return jobs


def _noise_on(device: KernelDevice, program: Program) -> DeviceArray:
    return device.to_device(_noise(program.constant("N_NOISE_VALUES")))


@cache
def _noise(count: int) -> NDArray[np.float32]:
    # Rounding coarsely hides the last bits of the logarithms, which differ between machines.
    return np.asarray(np.rint(-np.log(-np.log((np.arange(count) + 0.5) / count)) * 2**16) / 2**16, np.float32)
