"""Reducing partitions to the few numbers that scores are made of."""

from collections.abc import Sequence

from gpufair.backend.devices.device import Device
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.scoring import kernel_pairs, plain
from gpufair.backend.scoring.kernel_reducer import KernelReducer
from gpufair.backend.scoring.reductions import Reducer, Reductions
from gpufair.core import Counts, DeviceArray, Floats, Graph, Labels


def reducer_on(device: Device, graph: Graph, truth: Labels) -> Reducer:
    """Move a graph and its truth, numbered 0..k-1, to the device."""
    return KernelReducer(device, graph, truth) if isinstance(device, KernelDevice) else plain.PlainReducer(graph, truth)


def reduce_each(batches: Sequence[tuple[Reducer, DeviceArray, Counts, Floats]]) -> list[Reductions]:
    """Return `reducer.reduce(labels, tie_seeds, weights)` for each entry.

    All the reducers are on one device, where small graphs share a launch.
    """
    small = {
        index: (reducer, labels, seeds, weights)
        for index, (reducer, labels, seeds, weights) in enumerate(batches)
        if isinstance(reducer, KernelReducer) and reducer.is_small
    }
    found = {}
    if len({reducer for reducer, *_ in small.values()}) > 1:
        found = dict(zip(small, KernelReducer.reduce_together(list(small.values())), strict=True))
    return [found.get(index) or batch[0].reduce(*batch[1:]) for index, batch in enumerate(batches)]


def sum_pair_bias(device: Device, labels: DeviceArray, pairs: Labels) -> tuple[Floats, Floats]:
    """Sum the IB between (m, 2) pairs of rows of int32 labels. Return the sums by node and by pair."""
    if isinstance(device, KernelDevice):
        return kernel_pairs.sum_pair_bias(device, labels, pairs)
    return plain.sum_pair_bias(labels, pairs)
