"""Drawing the nodes that someone is to label."""

import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.api.loading import load
from gpufair.core import Counts, Graph, InputError, as_seeds
from gpufair.core.groups import LEAST_SIZE, single_groupings_of

if TYPE_CHECKING:
    import pandas as pd

    from gpufair.formats.labels.sample_tables import DrawnTable


def sample(data: Any, n: int = 50, *, seed: int = 0, extend: Any = None, **options: Any) -> "pd.DataFrame":
    """Draw nodes at random for someone to label, with enough from each protected group.

    Fill in the `truth` column with each node's real community, and pass the table as the truth to `choose`, `evaluate`
    or `compare`. They then estimate the whole graph's IB. About 50 labels are enough to choose a method.

    Parameters
    ----------
    data
        A `Dataset`, or anything that `load` reads, to which `options` are passed.
    n
        The number of rows that the table is to have in all.
    extend
        An earlier table for this graph and these groups, as a frame or a file. Its rows and columns are kept as they
        are, except for `stands_for`, and the new rows follow.

    Returns
    -------
    pandas.DataFrame
        `id`, an empty `truth`, `stands_for` and any `name` of the node. `stands_for` is the number of nodes that the
        row represents, which is lower in a group that was given more than its share. The rows are in random order.

    Examples
    --------
    >>> table = gpufair.sample("karate", n=17)
    >>> list(table.columns), table["stands_for"].unique().tolist()
    (['id', 'truth', 'stands_for'], [2.0])
    """
    import pandas as pd

    from gpufair.formats.labels.sample_tables import read_drawn_table

    if not isinstance(n, Integral) or n < 2:
        raise InputError(f"n is the number of nodes to label, and must be a whole number of 2 or more, not {n!r}.")
    graph = load(data, **options).graph
    earlier = None if extend is None else read_drawn_table(extend, graph)
    is_drawn = np.zeros(graph.n_nodes, bool)
    if earlier is not None:
        if n <= len(earlier.nodes):
            raise InputError(f"{earlier.name} already has {len(earlier.nodes):,} rows. Ask for more than that in all.")
        is_drawn[earlier.nodes] = True
    order = np.random.default_rng(as_seeds([seed])).permutation(graph.n_nodes)
    strata = _draw(graph, min(n, graph.n_nodes), order, is_drawn)
    stands_for = (np.bincount(strata) / np.maximum(np.bincount(strata, is_drawn), 1)).round(2)[strata]

    new = order[is_drawn[order]]
    new = new if earlier is None else new[~np.isin(new, earlier.nodes)]
    blank = pd.Series([None] * len(new), dtype=object)
    table = pd.DataFrame({"id": graph.node_ids[new], "truth": blank, "stands_for": stands_for[new]})
    if graph.node_names is not None:
        table["name"] = graph.node_names[new]
    if earlier is None:
        return table
    _check_same_strata(earlier, strata)
    return earlier.followed_by(table, stands_for[earlier.nodes])


def _draw(graph: Graph, n: int, order: Counts, is_drawn: NDArray[np.bool_]) -> Counts:
    """Mark more nodes in `is_drawn` until there are `n`, and return each node's stratum.

    A node's stratum is the rarest protected group that it is in. Within a stratum the nodes are taken in the random
    `order`, so each has the same chance. The groups get their quotas first, rarest first. The remaining rows are shared
    among the strata in proportion to their sizes.
    """
    groups = sorted(_groups_with_quotas(graph, n), key=lambda group: np.count_nonzero(group[0]) / group[1])
    strata = np.full(graph.n_nodes, len(groups))
    for stratum, (is_member, _) in reversed(list(enumerate(groups))):
        strata[is_member] = stratum
    sizes = np.bincount(strata, minlength=len(groups) + 1)

    def take(stratum: int, count: int) -> None:
        count = min(count, n - int(is_drawn.sum()))
        is_drawn[order[(strata[order] == stratum) & ~is_drawn[order]][: max(count, 0)]] = True

    # Every stratum needs at least one row, or no row would stand for its nodes.
    for stratum in np.flatnonzero(np.bincount(strata, is_drawn, len(sizes)) == 0)[::-1].tolist():
        take(stratum, 1)
    for stratum, (is_member, quota) in enumerate(groups):
        take(stratum, quota - int(is_drawn[is_member].sum()))
    for stratum, count in enumerate(_share_out(sizes, np.bincount(strata[is_drawn], minlength=len(sizes)), n)):
        take(stratum, int(count))
    return strata


def _groups_with_quotas(graph: Graph, n: int) -> Iterator[tuple[NDArray[np.bool_], int]]:
    """Yield a mask of the members of each compared group, and its quota: the fewest of them to draw.

    The quota is half of an equal share of the sample, and at least `LEAST_SIZE`.
    """
    for grouping in single_groupings_of(graph):
        compared = np.flatnonzero(grouping.compared())
        if LEAST_SIZE * len(compared) > n and n < graph.n_nodes:
            warnings.warn(
                f"{n:,} nodes are too few to compare the {len(compared):,} groups by {grouping.attribute}, so the "
                f"sample takes no account of them. That needs at least {LEAST_SIZE * len(compared):,}.",
                stacklevel=4,
            )
            continue
        yield from ((grouping.of_node == group, max(LEAST_SIZE, n // (2 * len(compared)))) for group in compared)


def _share_out(sizes: Counts, counts: Counts, n: int) -> Counts:
    """Return how many more to draw from each stratum for `n` in all, by Sainte-Laguë's rule for sharing seats."""
    n_open = np.minimum(sizes - counts, n)
    stratum = np.repeat(np.arange(len(sizes)), n_open)
    seat = np.arange(len(stratum)) - (n_open.cumsum() - n_open - counts)[stratum]
    winners = np.argsort(-sizes[stratum] / (2 * seat + 1), kind="stable")[: n - counts.sum()]
    return np.bincount(stratum[winners], minlength=len(sizes))


def _check_same_strata(earlier: "DrawnTable", strata: Counts) -> None:
    """Refuse an earlier table whose weights differ within a stratum, since the new table has one weight for each."""
    import pandas as pd

    by_stratum = pd.Series(earlier.stands_for).groupby(strata[earlier.nodes])
    if (by_stratum.max() > 1.01 * by_stratum.min()).any():
        raise InputError(
            f"{earlier.name} was drawn with other protected groups, as its stands_for shows. Give the same --groups as "
            "then, so that the new rows can be weighted to match."
        )
