"""What every device offers, with the host's way of doing it as the default."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpufair.core import DeviceArray
from gpufair.core.arrays import is_gpu_array as is_gpu_array
from gpufair.core.arrays import to_host as to_host
from gpufair.core.memory import free_bytes


class Device:
    """A place where arrays live. This base class is the `numpy` device, which runs no kernels."""

    name = "numpy"
    has_rapids = False
    arrays: Any = np

    def describe(self) -> dict[str, str]:
        """Return the hardware and the versions that results depend on."""
        return {"numpy": np.__version__}

    def to_device(self, array: DeviceArray) -> DeviceArray:
        """Return a contiguous array on this device, copying only if it is not one already."""
        return np.ascontiguousarray(to_host(array))

    def stack(self, rows: Sequence[DeviceArray]) -> DeviceArray:
        """Join partitions, or batches of them, from the host or the device into one batch on the device."""
        batches = [self.to_device(row).reshape(row.shape if row.ndim == 2 else (1, -1)) for row in rows]
        return batches[0] if len(batches) == 1 else self.arrays.concatenate(batches)

    def synchronise(self) -> None:
        """Wait for all queued work, or for Ctrl-C. On a GPU whose context is broken, this raises."""

    def free_bytes(self) -> int:
        """Return the memory that new arrays may take."""
        return free_bytes()

    def is_out_of_memory(self, error: BaseException) -> bool:
        """Tell whether a smaller batch might succeed where this error was raised."""
        return isinstance(error, MemoryError)
