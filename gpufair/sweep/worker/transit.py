"""Passing a launch's labels from a lane to its worker while the lane runs the next launch."""

import pickle
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

import numpy as np

from gpufair.sweep.worker.messages import Done


@dataclass
class InTransit:
    """Reports whose arrays, of these sizes, follow on a socket of their own. They are lost if the lane dies first."""

    content: bytes
    sizes: list[int]
    source: socket.socket | None = None

    def accept(self, connection: Connection) -> None:
        self.source = socket.socket(fileno=recv_handle(connection))

    def receive(self) -> list[Done]:
        assert self.source
        arrays = [np.empty(size, np.uint8).data for size in self.sizes]
        with self.source, self.source.makefile("rb") as stream:
            is_whole = all(stream.readinto(array) == len(array) for array in arrays)
        return pickle.loads(self.content, buffers=arrays) if is_whole else []


def send_in_background(connection: Connection, reports: list[Done]) -> None:
    arrays: list[pickle.PickleBuffer] = []
    content, (ours, theirs) = pickle.dumps(reports, 5, buffer_callback=arrays.append), socket.socketpair()

    def send_arrays() -> None:
        with ours, suppress(OSError), ours.makefile("wb") as stream:
            stream.writelines(array.raw() for array in arrays)

    with theirs:
        connection.send(InTransit(content, [array.raw().nbytes for array in arrays]))
        send_handle(connection, theirs.fileno(), 0)
    threading.Thread(target=send_arrays, daemon=True).start()
