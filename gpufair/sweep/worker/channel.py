"""Messages between a worker and a lane. Arrays go straight from memory to memory, since a GPU waits while they do."""

import os
import pickle
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

_LARGE_BYTES = 2**16


def send(connection: Connection, message: object) -> None:
    arrays: list[memoryview] = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if len(view := buffer.raw()) >= _LARGE_BYTES:
            arrays.append(view)
        return len(view) < _LARGE_BYTES

    connection.send((pickle.dumps(message, 5, buffer_callback=is_small), list(map(len, arrays))))
    for rest in arrays:
        while rest:
            rest = rest[os.write(connection.fileno(), rest) :]


def receive(connection: Connection) -> Any:
    content, sizes = connection.recv()
    arrays = [np.empty(size, np.uint8).data for size in sizes]
    for rest in arrays:
        while rest:
            if not (n_read := os.readv(connection.fileno(), [rest])):
                raise EOFError
            rest = rest[n_read:]
    return pickle.loads(content, buffers=arrays)
