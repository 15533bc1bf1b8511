"""Comparing pairs of partitions with the kernels of `scoring/pairs.cuh`."""

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import load_program
from gpufair.core import DeviceArray, Floats, Labels

# Each node of a pair is hashed three times.
_VISITS = 6


def sum_pair_bias(device: KernelDevice, labels: DeviceArray, pairs: Labels) -> tuple[Floats, Floats]:
    program = load_program("scoring")
    n_nodes = labels.shape[1]
    inputs = {"n_pairs": len(pairs), "labels": device.to_device(labels), "pairs": device.to_device(pairs)}

    def add_rows(sums: DeviceArray) -> Floats:
        n_rows, length = sums.shape[:2]
        totals = device.empty(program, "double", length)
        n_blocks = device.blocks_for_items(n_rows * length)
        device.launch(program, "add_rows", n_blocks, n_rows=n_rows, length=length, sums=sums, totals=totals)
        return device.fetch(program, "double", totals)

    def launch(n_blocks: int) -> tuple[Floats, Floats]:
        n_blocks, scratch = device.workspace(program, "PairScratch", n_blocks, n_nodes=n_nodes)
        pair_sums = device.empty(program, "ExactSum", 1, len(pairs))
        device.launch(program, "sum_pair_bias", n_blocks, scratch=scratch, pair_sums=pair_sums, **inputs)
        return add_rows(scratch.values["node_sums"]), add_rows(pair_sums)

    return device.halving(launch, device.blocks_for_jobs(len(pairs), _VISITS * len(pairs) * n_nodes))
