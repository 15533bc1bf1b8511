"""k-means, with the kernels of `k_means.cu`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend.detection.wide import aligned_zeros, program_for
from gpufair.backend.devices.device import to_host
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.launch.source import Program
from gpufair.core import DeviceArray, Labels

# Rounds stop when the centres' squared moves sum to this share of a coordinate's mean variance.
_TOLERANCE = 1e-4
# Products of smaller coordinates could be subnormal numbers, which are slow on the host and 0 on a GPU.
_LEAST_COORDINATE = 2.0**-40
# A multiplication and an addition take about this share of the time of a visit to a node or an edge, which is the unit
# of work in `blocks_for_jobs`.
_ITEMS_PER_PRODUCT = 1 / 32


def k_means_labels(device: KernelDevice, points: DeviceArray, k: int, *, n_starts: int, seed: int) -> Labels:
    """Return a label below k for each row, from the start with the least error. Every device gives the same labels."""
    program = program_for(device, "k_means")
    rows = _standardised(to_host(points))
    n_points, n_dimensions = rows.shape
    tiled = _tile(device, program, rows)
    n_trials = 2 + int(math.log(k))
    n_blocks = device.blocks_for_jobs(n_starts, int(n_starts * n_trials * k * rows.size * _ITEMS_PER_PRODUCT))
    sizes = {"n_centres": k, "point_room": tiled["squares"].size}
    starts_each = -(-n_starts // n_blocks)
    n_blocks, seeding = device.workspace(
        program, "Seeding", n_blocks, starts_each=starts_each, n_trials=n_trials, **sizes
    )
    n_blocks, clustering = device.workspace(program, "Clustering", n_blocks, n_dimensions=n_dimensions, **sizes)
    labels = device.empty(program, "int", n_starts, n_points)
    errors = device.empty(program, "float", n_starts)
    # Each point can keep a thread busy.
    device.with_wide_blocks(n_blocks, n_points).launch(
        program,
        "k_means",
        n_blocks,
        points=tiled,
        seed=seed,
        n_starts=n_starts,
        least_move=_TOLERANCE * np.square(rows).mean(dtype=np.float64),
        labels=labels,
        errors=errors,
        seeding=seeding,
        clustering=clustering,
    )
    tightest = int(device.fetch(program, "float", errors).argmin())
    return to_host(labels[tightest])


def _standardised(points: NDArray[Any]) -> NDArray[np.float32]:
    """Centre the points, which keeps distances accurate in single precision, and scale them to lie from −1 to 1."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    centred /= max(centred.max(), -centred.min()) or 1
    rows = np.ascontiguousarray(centred, np.float32)
    rows[np.abs(rows) < _LEAST_COORDINATE] = 0
    return rows


def _tile(device: KernelDevice, program: Program, rows: NDArray[np.float32]) -> dict[str, Any]:
    """Return the fields of the kernels' `Points`."""
    n_points, n_dimensions = rows.shape
    tile_size = program.constant("N_PLACES")
    n_tiles = -(-n_points // tile_size)
    arrays = {
        "rows": device.to_device(rows),
        "tiles": aligned_zeros(device, (n_tiles, n_dimensions, tile_size), np.float32),
        "squares": aligned_zeros(device, (n_tiles, tile_size), np.float32),
    }
    n_blocks = device.blocks_for_items(rows.size)
    device.launch(program, "tile_points", n_blocks, n_points=n_points, n_dimensions=n_dimensions, **arrays)
    return {"count": n_points, "n_dimensions": n_dimensions, "n_tiles": n_tiles, **arrays}
