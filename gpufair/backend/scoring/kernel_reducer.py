"""Scoring with the kernels of `scoring.cu`, on the `cpu` and `cuda` devices alike."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.packing import Packed, pack
from gpufair.backend.launch.source import load_program
from gpufair.backend.scoring.layout import lay_out_groups, lay_out_truth
from gpufair.backend.scoring.reductions import GroupReductions, Matches, Reductions
from gpufair.core import Counts, DeviceArray, Floats, Graph, Labels

# The most labels that go to the device, or per-node results that come back, at a time.
_CHUNK_LABELS = 2**26
# Up to this many nodes, a row of scratch memory is kept between calls: it is under half a megabyte, and allocating it
# would take much of a call's time.
_KEPT_SCRATCH_NODES = 4096
# Beyond this many nodes, one partition can take a core a second.
# Each step is then its own launch, so that Ctrl-C works between them.
_STEPWISE_NODES = 2**21
# Up to this many nodes and edges,
# one block scores a partition about as fast as several blocks would with a launch for each step.
_SMALL_ITEMS = 2**20
_BALANCE_UNITS = 2.0**62
# The steps of `run_step` that host threads share: clearing memory, reading the edges and computing AMI's expectation.
# In the other steps, threads would contend for counters.
_SHARED_STEPS = (0, 6, 7)


class KernelReducer:
    def __init__(self, device: KernelDevice, graph: Graph, truth: Labels) -> None:
        self._device = device
        self._program = load_program("scoring")
        self._n_nodes = graph.n_nodes
        self._n_true = int(truth.max()) + 1
        self._groups_layout = lru_cache(maxsize=8)(partial(lay_out_groups, device, graph))
        self._n_items = graph.n_nodes + graph.n_edges
        self._truth, self.profile = lay_out_truth(device, graph, truth)
        self._rooms = {"n_nodes": self._n_nodes, "n_true": self._n_true, "max_sizes": isqrt(2 * self._n_nodes)}
        self._rooms["volume_room"] = 0 if self._truth.values["volume"] is None else self._n_nodes
        # A call takes the row out while it uses it, so threads never share one.
        self._spare_scratch: deque[Packed] = deque(maxlen=1 if graph.n_nodes <= _KEPT_SCRATCH_NODES else 0)

    def reduce(self, labels: DeviceArray, tie_seeds: Counts, weights: Floats) -> Reductions:
        summaries = self._score(labels, tie_seeds, "summaries", "Summary", (), weights=self._device.to_device(weights))
        return _reductions(summaries)

    @property
    def is_small(self) -> bool:
        """Whether one block for each partition is enough, however few partitions there are."""
        return self._n_items <= _SMALL_ITEMS

    @staticmethod
    def reduce_together(batches: Sequence[tuple["KernelReducer", DeviceArray, Counts, Floats]]) -> list[Reductions]:
        """Return what `reduce` would for each of these reducers and arguments, from one launch on their device."""
        reducers, labels, seeds, weights = zip(*batches, strict=True)
        device = reducers[0]._device
        program = reducers[0]._program
        counts = list(map(len, labels))
        summaries = device.empty(program, "Summary", n_partitions := sum(counts))
        graph = np.repeat(np.arange(len(counts)), counts)
        places = {"graph": graph, "index": np.concatenate(list(map(np.arange, counts)))}
        arguments = {name: device.to_device(place.astype(np.int32)) for name, place in places.items()}
        own_arrays = {
            "labels": list(map(device.to_device, labels)),
            "tie_seeds": _split(device.to_device(np.concatenate(seeds)), counts),
            "weights": _split(device.to_device(np.concatenate(weights)), map(len, weights)),
            "summaries": _split(summaries, counts),
        }
        rooms = {name: max(reducer._rooms[name] for reducer in reducers) for name in reducers[0]._rooms}

        def launch(n_blocks: int) -> None:
            n_blocks, scratch = device.workspace(program, "Scratch", n_blocks, **rooms)
            structs = np.empty(len(reducers), program.dtype("ScoreArgs"))
            for index, reducer in enumerate(reducers):
                fields = reducer._arguments(scratch, **{name: each[index] for name, each in own_arrays.items()})
                structs[index] = pack(program, "ScoreArgs", fields, device.address).struct
            graphs = device.put_structs(structs)
            device.launch(program, "score_graphs", n_blocks, graphs=graphs, n_partitions=n_partitions, **arguments)
            device.synchronise()

        n_items = sum(count * reducer._n_items for count, reducer in zip(counts, reducers, strict=True))
        device.halving(launch, device.blocks_for_jobs(n_partitions, n_items))
        return list(map(_reductions, _split(device.fetch(program, "Summary", summaries), counts)))

    def match(self, labels: DeviceArray, tie_seeds: Counts) -> Matches:
        return Matches(**_columns(self._score(labels, tie_seeds, "matches", "Match", (self._n_true,)), Matches))

    def reduce_groups(self, labels: DeviceArray, groups: Labels, is_known: NDArray[np.bool_]) -> GroupReductions:
        layout = self._groups_layout(np.asarray(groups, np.int32).tobytes(), is_known.tobytes())
        seeds = np.zeros(len(labels), np.int64)
        shape = (layout.values["n_groups"],)
        totals = self._score(labels, seeds, "group_totals", "GroupTotals", shape, groups=layout)
        balances = {name: totals[name][:, 0] / _BALANCE_UNITS for name in ("balance", "proportional_balance")}
        return GroupReductions(**_columns(totals, GroupReductions) | balances)

    def node_bias(self, labels: DeviceArray) -> Floats:
        return self._score(labels, np.zeros(len(labels), np.int64), "node_bias", "double", (self._n_nodes,))

    def _score(
        self,
        labels: DeviceArray,
        tie_seeds: Counts,
        output: str,
        kind: str,
        shape: tuple[int, ...],
        **inputs: Any,
    ) -> NDArray[Any]:
        """Return one of the kernels' outputs, which for each partition is an array of this kind and shape."""
        device, program = self._device, self._program

        def score_in_chunks(chunk_length: int) -> NDArray[Any]:
            n_rows, scratch = self._scratch(chunk_length)
            # With too few partitions to fill the device, each gets several blocks.
            blocks_each = max(1, device.blocks_for_items(self._n_items * n_rows) // n_rows)
            threads_each = device.blocks_together(n_rows, self._n_items // 4) if device.name == "cpu" else 1
            by_step = blocks_each * threads_each > 1 or self._n_nodes > _STEPWISE_NODES
            results = []
            for chunk in _slices(len(labels), n_rows if by_step else chunk_length):
                n_partitions = chunk.stop - chunk.start
                result = device.empty(program, kind, n_partitions, *shape)
                arguments = self._arguments(
                    scratch,
                    device.to_device(labels[chunk]),
                    tie_seeds=device.to_device(tie_seeds[chunk]),
                    **inputs,
                    **{output: result},
                )
                if by_step:
                    for step in range(program.constant("N_STEPS")):
                        is_shared = threads_each > 1 and step in _SHARED_STEPS
                        variant = load_program("scoring", "TOGETHER") if is_shared else program
                        n_blocks = (threads_each if is_shared else blocks_each) * n_partitions
                        device.launch(variant, "score_step", n_blocks, score=arguments, step=step)
                else:
                    device.launch(program, "score_by_block", min(n_rows, n_partitions), **arguments)
                results.append(device.fetch(program, kind, result))
            if n_rows == 1:
                self._spare_scratch.append(scratch)
            return results[0] if len(results) == 1 else np.concatenate(results)

        return device.halving(score_in_chunks, min(len(labels), max(1, _CHUNK_LABELS // self._n_nodes)))

    def _scratch(self, n_partitions: int) -> tuple[int, Packed]:
        wanted = self._device.blocks_for_jobs(n_partitions, n_partitions * self._n_items)
        if wanted == 1:
            with suppress(IndexError):
                return 1, self._spare_scratch.pop()
        return self._device.workspace(self._program, "Scratch", wanted, **self._rooms)

    def _arguments(self, scratch: Packed, labels: DeviceArray, **more: Any) -> dict[str, Any]:
        """Return the fields of the kernels' `ScoreArgs`."""
        absent = {
            "groups": _no_groups(),
            **dict.fromkeys(("weights", "summaries", "matches", "node_bias", "group_totals")),
        }
        return {
            "truth": self._truth,
            "scratch": scratch,
            "n_partitions": len(labels),
            "labels": labels,
            **absent,
            **more,
        }


def _reductions(summaries: NDArray[Any]) -> Reductions:
    columns = _columns(summaries, Reductions)
    columns["weighted_scores"] = columns["weighted_scores"].reshape(-1, 3, 3)
    return Reductions(**columns)


def _split(array: DeviceArray, lengths: Iterable[int]) -> list[DeviceArray]:
    return [array[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]


def _columns(structs: NDArray[Any], record: type) -> dict[str, NDArray[Any]]:
    return {name: structs[name] for name in record.__annotations__ if name in (structs.dtype.names or ())}


@cache
def _no_groups() -> Packed:
    return Packed(np.zeros((), load_program("scoring").dtype("Groups")), {})


def _slices(count: int, length: int) -> Iterator[slice]:
    return (slice(start, min(start + length, count)) for start in range(0, count, length))
