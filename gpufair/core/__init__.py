"""The types that every other package shares."""

from gpufair.core.arrays import UNASSIGNED, Counts, DeviceArray, Floats, Labels
from gpufair.core.cover import Cover
from gpufair.core.dataset import Dataset
from gpufair.core.edges import MAX_COUNT
from gpufair.core.errors import (
    DeviceError,
    GpufairError,
    InputError,
    MissingLibraryError,
    NotApplicableError,
    unknown_name,
)
from gpufair.core.graph import Graph
from gpufair.core.hierarchy import Hierarchy, Levels
from gpufair.core.label_batch import LabelBatch
from gpufair.core.node_labels import NodeLabels
from gpufair.core.node_order import NodeOrder
from gpufair.core.parameters import Parameter, resolve_parameters
from gpufair.core.registry import Registry, register
from gpufair.core.seeds import as_seeds
from gpufair.core.version import __version__

__all__ = [
    "MAX_COUNT",
    "UNASSIGNED",
    "Counts",
    "Cover",
    "Dataset",
    "DeviceArray",
    "DeviceError",
    "Floats",
    "GpufairError",
    "Graph",
    "Hierarchy",
    "InputError",
    "LabelBatch",
    "Labels",
    "Levels",
    "MissingLibraryError",
    "NodeLabels",
    "NodeOrder",
    "NotApplicableError",
    "Parameter",
    "Registry",
    "__version__",
    "as_seeds",
    "register",
    "resolve_parameters",
    "unknown_name",
]
