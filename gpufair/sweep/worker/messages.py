"""What a task and its child process say to each other.

The child reports the jobs of a batch in order, so a message needs only to say how many it covers.
"""

import pickle
import socket
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.worker.batches import Batch


@dataclass(frozen=True)
class Start:
    """The first order to a child. `gpu` is as CUDA_VISIBLE_DEVICES names it."""

    device: str
    gpu: str | None
    own_parts: Sequence[OwnPart]


@dataclass(frozen=True)
class RunBatch:
    """`new_graphs` has the pickle of each graph that the child's last batch did not have."""

    batch: Batch
    new_graphs: Mapping[int, NDArray[np.uint8]]
    scores: bool
    returns_labels: bool


@dataclass(frozen=True)
class Ready:
    """`width` is the number of a launch's jobs that the device runs side by side."""

    has_rapids: bool
    free_bytes: int
    width: int
    description: Mapping[str, str]


@dataclass(frozen=True)
class Began:
    """The next `n_jobs` are now running. The task keeps the time."""

    n_jobs: int
    limit_seconds: float


@dataclass(frozen=True)
class Ended:
    """An order has been carried out. Jobs that were not reported are handed back."""

    seconds: float
    ran_out_of_memory: bool = False


def as_array(value: object) -> NDArray[np.uint8]:
    """Return a pickle as an array, which both `send` and Dask pass on without copying it."""
    return np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)


def send(connection: socket.socket, message: object) -> None:
    """Send a pickle with its arrays apart. A GPU waits while its labels are sent, so they must not be copied."""
    arrays: list[pickle.PickleBuffer] = []
    pieces = [memoryview(pickle.dumps(message, 5, buffer_callback=arrays.append)), *(one.raw() for one in arrays)]
    header = struct.pack(f"{1 + len(pieces)}Q", len(pieces), *map(len, pieces))
    with connection.makefile("wb", 2**16) as stream:
        stream.writelines([header, *pieces])


def receive(connection: socket.socket) -> Any:
    """Return the next message, or raise `EOFError` if the other process is gone."""
    (n_pieces,) = _read(connection, 8).view(np.uint64)
    sizes = _read(connection, 8 * int(n_pieces)).view(np.uint64).tolist()
    # Each array gets memory of its own, which is aligned, and freed when that array is.
    content, *arrays = (_read(connection, size).data for size in sizes)
    return pickle.loads(content, buffers=arrays)


def _read(connection: socket.socket, n_bytes: int) -> NDArray[np.uint8]:
    content = np.empty(n_bytes, np.uint8)
    rest = content.data
    while len(rest):
        if not (n_read := connection.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[n_read:]
    return content
