"""Fair spectral clustering (s-FairSC): the relaxed normalised cut in which each part has the graph's mix of groups."""

import numpy as np

from gpufair.core import DeviceArray, Graph, NotApplicableError
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import leading_eigenvectors
from gpufair.methods.k_means import k_means
from gpufair.methods.method import Method
from gpufair.methods.protected_groups import first_grouping


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    grouping = first_grouping("fair-spectral", graph)
    groups = grouping.numbered(grouping.is_known)
    n_groups = len(np.unique(groups[groups >= 0]))
    if graph.n_nodes - n_groups < k:
        raise NotApplicableError(
            f"fair-spectral cannot balance {n_groups:,} groups over {k:,} communities of {graph.n_nodes:,} "
            "linked nodes. Use an attribute with fewer values, or lower k."
        )
    require_memory("fair-spectral", 32 * graph.n_nodes * n_groups)
    return k_means(run.shared(_vectors, graph, k, groups.astype(np.int32).tobytes()), k, run)


def _vectors(graph: Graph, run: Run, k: int, packed_groups: bytes) -> DeviceArray:
    groups = np.frombuffer(packed_groups, np.int32)[:, np.newaxis]
    is_known = groups >= 0
    members = groups == np.unique(groups[is_known])[1:]
    shares = members.sum(axis=0) / max(is_known.sum(), 1)
    roots = np.sqrt(graph.strengths)[:, np.newaxis]
    barred = np.linalg.qr((members - is_known * shares) / roots)[0]
    vectors = leading_eigenvectors("fair-spectral", graph.adjacency(), k, run, barred=barred)
    return vectors / run.algebra.xp.asarray(roots)


METHOD = Method(
    name="fair-spectral",
    family="spectral",
    reference="Wang, Lu, Davidson and Bai (2023)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    uses_groups=True,
    revision=2,
)
