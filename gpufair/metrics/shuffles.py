"""Sums of nodes' values by group, when the groups are shuffled among the nodes."""

import numpy as np

from gpufair.core import Counts, Floats

# A shuffle pairs one of n random orders of the values with one of n random orders of the groups. Any two of these n²
# shuffles are independent, so a p-value is as precise as from fresh shuffles, for far fewer random numbers. n is within
# these limits. A large graph gets the least, which gives p-values down to 0.004.
_LEAST_ORDERS = 16
_MOST_ORDERS = 32
_SHUFFLED_NODES = 20_000_000
# With this many nodes, the sums are drawn from their normal limit, which is much quicker than shuffling. The smallest
# group must also have this many nodes for each unit of the values' kurtosis.
_LEAST_NORMAL_NODES = 20_000
_NODES_PER_KURTOSIS = 50
# Up to this many groups, a dense product is quicker than a sparse one.
_MOST_DENSE_GROUPS = 6
_MOST_ENTRIES = 2**22


def shuffled_sums(values: Floats, groups: Counts, weights: Floats, strata: Counts) -> Floats:
    """Return each group's weighted sum of each row's values, as [shuffle, group, row]. The shuffles are seeded.

    `values` is [row, node]. Nodes swap values only within their stratum, and keep their group and weight.
    `strata` must be sorted.
    """
    n_orders = int(np.clip(np.sqrt(_SHUFFLED_NODES / len(groups)), _LEAST_ORDERS, _MOST_ORDERS))
    sums = np.empty((n_orders**2, groups.max() + 1, len(values)))
    is_left = np.ones(len(values), bool)
    if len(groups) >= _LEAST_NORMAL_NODES:
        for row in range(len(values)):
            if (normal := _normal_sums(values[row], groups, weights, strata, len(sums))) is not None:
                sums[:, :, row] = normal
                is_left[row] = False
    if is_left.any():
        sums[:, :, is_left] = _crossed_sums(values[is_left], groups, weights, _orders(strata, 2 * n_orders))
    return sums


def _orders(strata: Counts, count: int) -> Counts:
    """Return random orders of the nodes, in which each node stays among those of its stratum."""
    random = np.random.default_rng(0)
    orders = np.tile(np.arange(len(strata)), (count, 1))
    sizes = np.bincount(strata)
    # Neighbouring strata of one size are shuffled in one call.
    firsts = np.flatnonzero(np.diff(sizes, prepend=0))
    starts = np.append(sizes.cumsum()[firsts] - sizes[firsts], len(strata))
    for start, stop, size in zip(starts[:-1], starts[1:], sizes[firsts], strict=True):
        block = orders[:, start:stop].reshape(count, -1, size)
        orders[:, start:stop] = random.permuted(block, axis=2).reshape(count, -1)
    return orders


def _crossed_sums(values: Floats, groups: Counts, weights: Floats, orders: Counts) -> Floats:
    from scipy.sparse import csr_array

    of_groups, of_values = np.split(orders, 2)
    n_orders, n_nodes = of_groups.shape
    n_groups = groups.max() + 1
    by_group = np.argsort(groups, kind="stable")
    starts = np.append(0, np.tile(np.bincount(groups), n_orders).cumsum())
    entries = np.tile(weights[by_group], n_orders), of_groups[:, by_group].ravel(), starts
    members = csr_array(entries, shape=(n_orders * n_groups, n_nodes))
    if n_groups <= _MOST_DENSE_GROUPS and n_orders * n_groups * n_nodes <= _MOST_ENTRIES:
        members = members.toarray()
    step = max(1, _MOST_ENTRIES // (n_orders * n_nodes))
    pieces = []
    for start in range(0, len(values), step):
        moved = values[start : start + step].take(of_values, axis=1).reshape(-1, n_nodes)
        sums = (members @ moved.T).reshape(n_orders, n_groups, -1, n_orders)
        pieces.append(sums.transpose(0, 3, 1, 2).reshape(n_orders**2, n_groups, -1))
    return np.concatenate(pieces, axis=2)


def _normal_sums(values: Floats, groups: Counts, weights: Floats, strata: Counts, count: int) -> Floats | None:
    """Draw [shuffle, group] sums from their normal limit, or return None if a group is too small for that."""
    from scipy.sparse import csr_array

    sizes = np.bincount(strata)
    means = np.bincount(strata, values) / sizes
    squares = np.square(values - means[strata])
    if np.bincount(groups).min() * squares.mean() ** 2 < _NODES_PER_KURTOSIS * np.square(squares).mean():
        return None
    variances = np.bincount(strata, squares) / np.maximum(sizes - 1, 1)
    totals = csr_array((weights, (groups, strata)))
    covariance = np.diag(np.bincount(groups, weights**2 * variances[strata]))
    covariance -= ((totals * (variances / sizes)) @ totals.T).toarray()
    random = np.random.default_rng(0)
    return random.multivariate_normal(totals @ means, covariance, count, check_valid="ignore", method="eigh")
