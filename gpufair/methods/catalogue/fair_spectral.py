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
    present, is_known = np.unique(groups[groups >= 0]), groups[:, np.newaxis] >= 0
    if graph.n_nodes - len(present) < k:
        raise NotApplicableError(
            f"fair-spectral cannot balance {len(present):,} groups over {k:,} communities of {graph.n_nodes:,} "
            "linked nodes. Use an attribute with fewer values, or lower k."
        )
    require_memory("fair-spectral", 32 * graph.n_nodes * len(present))
    members, roots = groups[:, np.newaxis] == present[1:], np.sqrt(graph.strengths)[:, np.newaxis]
    barred = np.linalg.qr((members - is_known * members.sum(axis=0) / max(is_known.sum(), 1)) / roots)[0]
    vectors = leading_eigenvectors("fair-spectral", graph.adjacency(), k, run, barred=barred)
    return k_means(vectors / run.algebra.xp.asarray(roots), k, run)


METHOD = Method(
    name="fair-spectral",
    family="spectral",
    reference="Wang, Lu, Davidson and Bai (2023)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
    uses_groups=True,
)
