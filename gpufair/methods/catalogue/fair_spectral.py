"""Fair spectral clustering (s-FairSC): the relaxed normalised cut in which each part has the graph's mix of groups."""

import numpy as np

from gpufair.core import DeviceArray, Graph, InputError
from gpufair.core.memory import require_memory
from gpufair.methods.array_engine import ArrayEngine, Run
from gpufair.methods.common_parameters import K
from gpufair.methods.eigenvectors import leading_eigenvectors
from gpufair.methods.k_means import k_means
from gpufair.methods.method import Method


def _scipy(graph: Graph, run: Run, *, k: int) -> DeviceArray:
    if graph.groups is None:
        raise InputError(
            "fair-spectral needs protected groups, and this graph has none. Give them with --groups, "
            "or as `groups` in Python or a sweep file. A generator takes group_shares."
        )
    present = np.unique(graph.groups)
    if graph.n_nodes - len(present) < k:
        raise InputError(
            f"fair-spectral cannot balance {len(present):,} groups over {k:,} communities of {graph.n_nodes:,} "
            "linked nodes. Use an attribute with fewer values, or lower k."
        )
    require_memory("fair-spectral", 32 * graph.n_nodes * len(present))
    members, roots = graph.groups[:, np.newaxis] == present[1:], np.sqrt(graph.strengths)[:, np.newaxis]
    barred = np.linalg.qr((members - members.mean(axis=0)) / roots)[0]
    vectors = leading_eigenvectors("fair-spectral", graph.adjacency(), k, run, barred=barred)
    return k_means(vectors / run.algebra.xp.asarray(roots), k, run)


METHOD = Method(
    name="fair-spectral",
    family="spectral",
    reference="Wang, Lu, Davidson and Bai (2023)",
    engines={"scipy": ArrayEngine(_scipy, weighted=True)},
    parameters=[K],
)
