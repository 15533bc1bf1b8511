"""Devices. This is the only package that knows CuPy, cuDF, cuGraph or the host build of the kernels."""

from gpufair.backend.detection.belief import propagate_beliefs
from gpufair.backend.detection.hich_ba import grow_hich_ba
from gpufair.backend.detection.jobs import KernelJobs, detect_with_kernel, louvain_passes, nested_blocks, slpa_memories
from gpufair.backend.detection.k_means import k_means_labels
from gpufair.backend.detection.paths import Transporter, edge_betweenness
from gpufair.backend.detection.planted import Links
from gpufair.backend.detection.sparse_product import sparse_product
from gpufair.backend.detection.walks import random_walks, word2vec
from gpufair.backend.detection.walktrap import Mergers, walktrap_mergers
from gpufair.backend.devices.algebra import Algebra, Sparse, algebra_on, sparse_to_host
from gpufair.backend.devices.device import Device, is_gpu_array, to_host
from gpufair.backend.devices.gpu_probe import count_gpus, gpu_problem, rapids_installed, unused_gpu_warning
from gpufair.backend.devices.kernel_device import KernelDevice
from gpufair.backend.scoring import reduce_each, reducer_on, sum_pair_bias
from gpufair.backend.scoring.cells import find_cells, first_of_each, numbered
from gpufair.backend.scoring.cover_cells import Comparison, FullCover
from gpufair.backend.scoring.cover_reducer import CoverReducer
from gpufair.backend.scoring.plain import PlainReducer
from gpufair.backend.scoring.reductions import (
    LOST_BIAS,
    GroupReductions,
    Matches,
    Reducer,
    Reductions,
    TruthProfile,
    membership_entropy,
)
from gpufair.backend.selection import DEVICE_NAMES, check_launch, cugraph_labels, get_device

__all__ = [
    "DEVICE_NAMES",
    "LOST_BIAS",
    "Algebra",
    "Comparison",
    "CoverReducer",
    "Device",
    "FullCover",
    "GroupReductions",
    "KernelDevice",
    "KernelJobs",
    "Links",
    "Matches",
    "Mergers",
    "PlainReducer",
    "Reducer",
    "Reductions",
    "Sparse",
    "Transporter",
    "TruthProfile",
    "algebra_on",
    "check_launch",
    "count_gpus",
    "cugraph_labels",
    "detect_with_kernel",
    "edge_betweenness",
    "find_cells",
    "first_of_each",
    "get_device",
    "gpu_problem",
    "grow_hich_ba",
    "is_gpu_array",
    "k_means_labels",
    "louvain_passes",
    "membership_entropy",
    "nested_blocks",
    "numbered",
    "propagate_beliefs",
    "random_walks",
    "rapids_installed",
    "reduce_each",
    "reducer_on",
    "slpa_memories",
    "sparse_product",
    "sparse_to_host",
    "sum_pair_bias",
    "to_host",
    "unused_gpu_warning",
    "walktrap_mergers",
    "word2vec",
]
