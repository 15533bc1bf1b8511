"""What a node attribute says about a partition, if each community has its own mix of the attribute's values.

A community's mix is drawn from a Dirichlet distribution centred on the graph's mix. That prior weighs as much as one
node for each value.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Floats, Graph, InputError, Labels, unknown_name
from gpufair.core.arrays import number_labels, sum_by
from gpufair.core.groups import Grouping


def attribute_values(graph: Graph, name: str) -> Labels:
    """Return each node's value of an attribute, numbered from 0, or −1 where it is unknown."""
    known = {**graph.node_values, **graph.protected_attributes}
    if name not in known:
        raise unknown_name("node attribute for repair", name, known)
    grouping = Grouping.of(name, *number_labels([str(value) for value in known[name].tolist()], None, name))
    n_values = int(grouping.is_known.sum())
    n_known = int(grouping.sizes[grouping.is_known].sum())
    if not 0 < 2 * n_values <= n_known:
        raise InputError(
            f"repair takes attributes as categories, but {name} has {n_values:,} values on {n_known:,} nodes. "
            "Put its values in bands, or leave it out."
        )
    return grouping.numbered(grouping.is_known)


class Mixes:
    """An attribute's values in each community. `counts` is a sparse [community, value] table."""

    def __init__(self, values: Labels, labels: Labels) -> None:
        from scipy.sparse import csr_array

        self._values = values
        is_known = values >= 0
        totals = sum_by(values[is_known], None, 1)
        self._shares = totals / max(totals.sum(), 1)
        entries = np.ones(np.count_nonzero(is_known)), (labels[is_known], values[is_known])
        self.counts = csr_array(entries, shape=(labels.max() + 1, len(totals)))

    def saved(self, counts: Any) -> Floats:
        """Return, for each row of counts, the nats that its own mix saves over the graph's."""
        from scipy.special import gammaln

        firmness = len(self._shares)
        shares = self._shares[counts.indices]
        each = counts.copy()
        each.data = gammaln(counts.data + firmness * shares) - gammaln(firmness * shares) - counts.data * np.log(shares)
        return np.asarray(each.sum(axis=1) - gammaln(counts.sum(axis=1) + firmness) + gammaln(firmness))

    def evidence(self, nodes: NDArray[np.intp], communities: Labels, is_own: NDArray[np.bool_]) -> Floats:
        """Return the log probability of each node's value in a community, judged by that community's other members."""
        logs = np.zeros(len(nodes))
        firmness = len(self._shares)
        if (is_known := self._values[nodes] >= 0).any():
            values = self._values[nodes[is_known]]
            communities = communities[is_known]
            is_own = is_own[is_known]
            alike = self.counts[communities, values] - is_own + firmness * self._shares[values]
            logs[is_known] = np.log(alike / (self.counts.sum(axis=1)[communities] - is_own + firmness))
        return logs
