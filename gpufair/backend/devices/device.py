"""What every device offers, with the host's way of doing it as the default."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import DeviceArray
from gpufair.core.memory import free_bytes


class Device:
    """A place where arrays live. As it stands it is the `numpy` device, which runs no kernels."""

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
        if len(widths := {batch.shape[1] for batch in batches}) > 1:
            # Packed covers differ in length.
            pads = (self.arrays.zeros((len(one), max(widths) - one.shape[1]), np.int32) - 1 for one in batches)
            batches = [self.arrays.concatenate(pair, axis=1) for pair in zip(batches, pads, strict=True)]
        return batches[0] if len(batches) == 1 else self.arrays.concatenate(batches)

    def synchronise(self) -> None:
        """Wait for all queued work, or for Ctrl-C. On a GPU whose context is broken, this raises."""

    def free_bytes(self) -> int:
        """Return the memory that new arrays may take."""
        return free_bytes()

    def is_out_of_memory(self, error: BaseException) -> bool:
        """Tell whether a smaller batch might succeed where this error was raised."""
        return isinstance(error, MemoryError)


def is_gpu_array(array: object) -> bool:
    """Tell whether this is an array in GPU memory, such as CuPy's."""
    return hasattr(array, "__cuda_array_interface__") and hasattr(array, "get")


def to_host(array: DeviceArray) -> NDArray[Any]:
    """Return an array from any device as a NumPy array."""
    return np.asarray(array.get() if is_gpu_array(array) else array)
