"""What the `cpu` and `cuda` devices share: launching kernels with checked arguments."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.devices.device import Device, to_host
from gpufair.backend.launch.packing import Packed, pack
from gpufair.backend.launch.source import Program, load_program
from gpufair.backend.launch.units import in_units, uneven_weights
from gpufair.core import DeviceArray, Graph
from gpufair.core.arcs import first_arcs

T = TypeVar("T")

# Asking the system for its free memory takes longer than a small launch, so small workspaces are allocated unchecked.
_SMALL_BYTES = 2**26


@dataclass(frozen=True)
class EdgeList:
    """A graph's edges on a device, as two int32 columns."""

    source: DeviceArray
    target: DeviceArray


def _edge_list(device: Device, graph: Graph) -> EdgeList:
    return EdgeList(*map(device.to_device, graph.edges.T))


def _list_arcs(device: "KernelDevice", graph: Graph) -> tuple[dict[str, DeviceArray], DeviceArray | None]:
    program = load_program("arcs")
    edges = device.edge_list(graph)
    weights = uneven_weights(graph)
    first_arc = device.to_device(first_arcs(graph))
    arcs = device.empty(program, "int", 2 * graph.n_edges)
    arc_weights = None if weights is None else device.empty(program, "i64", 2 * graph.n_edges)
    device.launch(
        program,
        "list_arcs",
        device.blocks_for_items(graph.n_edges),
        n_edges=graph.n_edges,
        source=edges.source,
        target=edges.target,
        weight=None if weights is None else device.to_device(in_units(weights, weights.sum())),
        cursor=first_arc.copy(),
        arcs=arcs,
        arc_weights=arc_weights,
    )
    return {"first_arc": first_arc, "target": arcs}, arc_weights


class KernelDevice(Device, ABC):
    """A device that runs the code in `kernels/`.

    An array of structs is held as bytes, with the struct's size as its last dimension.
    """

    block_size = warps_per_block = 1
    # Whether the system kills a launch that takes more than a few seconds, as it may on a GPU that drives a display.
    has_time_limit = False

    def __init__(self) -> None:
        # Kernels are compiled inside this context. Whoever times a job can replace it, to leave the compiling out.
        self.compiling: Callable[[], AbstractContextManager[None]] = nullcontext
        self._kept: WeakKeyDictionary[Graph, dict[object, Any]] = WeakKeyDictionary()

    @abstractmethod
    def blocks_for_jobs(self, n_jobs: int, n_items: int) -> int:
        """Return how many blocks should share independent jobs, which hold `n_items` nodes and edges in all."""

    @abstractmethod
    def blocks_for_items(self, n_items: int) -> int:
        """Return how many blocks should stride together over one job's nodes and edges."""

    @abstractmethod
    def blocks_together(self, n_jobs: int, n_items: int) -> int:
        """Return how many blocks of a program built with TOGETHER should share each job of this many items."""

    @abstractmethod
    def address(self, array: DeviceArray) -> int:
        """Return where an array starts, or raise TypeError if it is not on this device."""

    @abstractmethod
    def _run(self, program: Program, kernel: str, n_blocks: int, arguments: NDArray[np.void]) -> None: ...

    def fitted_to(self, program: Program, kernel: str, n_threads: int) -> "KernelDevice":
        """Return this device with the size and number of blocks that keep it busiest under one kernel.

        A block of that kernel has work for up to `n_threads`.
        """
        return self

    def with_wide_blocks(self, n_blocks: int, n_threads: int) -> "KernelDevice":
        """Return this device with wider blocks, of up to `n_threads`, if `n_blocks` would leave some of it idle."""
        return self

    def kept_for(self, graph: Graph, build: Callable[["KernelDevice", Graph], T]) -> T:
        """Return `build(self, graph)`, which is made once and kept for as long as the graph lives."""
        kept = self._kept.setdefault(graph, {})
        if build not in kept:
            kept[build] = build(self, graph)
        return cast(T, kept[build])

    def edge_list(self, graph: Graph) -> EdgeList:
        return self.kept_for(graph, _edge_list)

    def arcs(self, graph: Graph) -> dict[str, DeviceArray]:
        """Return each node's neighbours on this device, in no fixed order: the kernels' `first_arc` and `target`."""
        return self.kept_for(graph, _list_arcs)[0]

    def arc_weights(self, graph: Graph) -> DeviceArray | None:
        """Return the weights of the `arcs` as whole numbers (see `launch.units`), or None if they are all equal."""
        return self.kept_for(graph, _list_arcs)[1]

    def empty(self, program: Program, kind: str, *shape: int) -> DeviceArray:
        """Return an unset array of one of the program's types."""
        dtype = program.dtype(kind)
        return self.arrays.empty((*shape, dtype.itemsize), np.uint8) if dtype.names else self.arrays.empty(shape, dtype)

    def put_structs(self, structs: NDArray[np.void]) -> DeviceArray:
        return self.to_device(structs[..., np.newaxis].view(np.uint8))

    def fetch(self, program: Program, kind: str, array: DeviceArray) -> NDArray[Any]:
        """Copy an array that `empty` made to the host, and view it as that type."""
        self.synchronise()
        dtype = program.dtype(kind)
        return to_host(array).view(dtype)[..., 0] if dtype.names else to_host(array)

    def workspace(self, program: Program, struct: str, n_rows: int, **sizes: int) -> tuple[int, Packed]:
        """Allocate up to `n_rows` rows of a workspace, in half of the free memory.

        Return the number of rows allocated, and the struct.
        """
        arrays = [field for field in program.fields(struct) if field.row_length]
        known = {**sizes, "n_warps()": self.warps_per_block}
        lengths = {a.name: math.prod(int(known.get(factor, factor)) for factor in a.row_length) for a in arrays}
        row_bytes = sum(lengths[array.name] * program.dtype(array.type).itemsize for array in arrays)
        if n_rows > 1 and n_rows * row_bytes > _SMALL_BYTES:
            n_rows = max(1, min(n_rows, self.free_bytes() // 2 // row_bytes))
        # Each array gets an allocation of its own, so that a sanitizer sees an overrun of any one.
        fields = {array.name: self.empty(program, array.type, n_rows, lengths[array.name]) for array in arrays}
        return n_rows, pack(program, struct, {"all": None, "row": 0, **sizes, **fields}, self.address)

    def halving(self, attempt: Callable[[int], T], size: int) -> T:
        """Return `attempt(size)`, halving the size for as long as that runs out of memory."""
        while True:
            try:
                return attempt(size)
            except Exception as error:
                if size <= 1 or not self.is_out_of_memory(error):
                    raise
            size //= 2

    def launch(self, program: Program, kernel: str, n_blocks: int, /, **arguments: Any) -> None:
        """Run a kernel, with a keyword for each field of its struct."""
        self._run(program, kernel, n_blocks, pack(program, program.kernels[kernel], arguments, self.address).struct)
