"""k-means on any device: Lloyd's rounds from greedy k-means++ centres, the best of several starts."""

from gpufair.backend import k_means_labels
from gpufair.core import DeviceArray, Labels
from gpufair.methods.array_engine import Run
from gpufair.methods.kernel_engine import kernel_runner

N_STARTS = 10


def k_means(points: DeviceArray, k: int, run: Run, *, n_starts: int = N_STARTS) -> Labels:
    """Return a label below k for each row. Rows that coincide can leave some labels unused."""
    seed = int(run.rng.integers(2**63))
    return k_means_labels(kernel_runner(run.device), points, k, n_starts=n_starts, seed=seed)
