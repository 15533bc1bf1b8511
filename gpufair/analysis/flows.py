"""How the worst-served true communities flow into predicted ones, cut down to what one picture can name."""

from typing import Any

import numpy as np

from gpufair.analysis.communities import FOUND, MERGED, Treatment, name_communities
from gpufair.core import Counts
from gpufair.metrics.fates import Flows

MOST_TRUE = 12
MOST_PREDICTED = 14
#: The place of all the true or the predicted communities that are not shown singly.
OTHERS = -1
# A predicted community is shown if it has this share of a true one that is shown.
_LEAST_SHARE = 0.1


def main_flows(treatment: Treatment) -> dict[str, Any] | None:
    """Return a row for each flow of nodes, from the `place` of a true community `to` that of a predicted one.

    Communities that share a predicted one are placed together, the worst served first. `n_pieces` is the number of
    predicted communities at the flow's end. None if communities overlap.
    """
    flows = treatment.flows
    if flows is None:
        return None
    shown = _shown_true(treatment, flows)
    place = np.full(len(treatment.bias), OTHERS)
    place[shown] = np.arange(len(shown))
    of_cell = place[flows.true]
    to = _predicted_places(flows, of_cell)[flows.predicted]
    is_drawn = (of_cell != OTHERS) | (to != OTHERS)
    # Adding 1 to every place makes OTHERS, which is −1, a valid index.
    nodes = np.zeros((len(shown) + 1, MOST_PREDICTED + 1))
    np.add.at(nodes, (of_cell[is_drawn] + 1, to[is_drawn] + 1), flows.size[is_drawn])
    sources, targets = np.nonzero(nodes)
    n_others = len(np.unique(flows.true[is_drawn & (of_cell == OTHERS)]))
    n_other_pieces = len(np.unique(flows.predicted[is_drawn & (to == OTHERS)]))
    names = [f"{n_others:,} {'other' if n_others == 1 else 'others'}", *name_communities(treatment.data, shown)]
    return {
        "community": np.array(names, object)[sources],
        "fate": np.array(["", *treatment.fates[0][shown]], object)[sources],
        "place": sources - 1,
        "to": targets - 1,
        "n_pieces": np.where(targets == 0, n_other_pieces, 1),
        "n_nodes": nodes[sources, targets].astype(int),
    }


def _shown_true(treatment: Treatment, flows: Flows) -> Counts:
    """Return the communities to show: those that were not found, each with any that swallowed it, and then the rest."""
    fates, partners = treatment.fates
    by_harm = np.lexsort((-flows.true_sizes, -treatment.bias.round(9), fates == FOUND))
    chosen: dict[int, None] = {}
    for community in by_harm[: 2 * MOST_TRUE].tolist():
        wanted = [community, int(partners[community])] if fates[community] == MERGED else [community]
        if len(chosen.keys() | wanted) <= MOST_TRUE:
            chosen |= dict.fromkeys(wanted)
    homes = flows.predicted[flows.largest_cells][list(chosen)].tolist()
    return np.array(list(chosen))[np.argsort([homes.index(home) for home in homes], kind="stable")]


def _predicted_places(flows: Flows, of_cell: Counts) -> Counts:
    """Return a place for each predicted community, near those of the true ones that it draws its nodes from.

    `of_cell` is the place of each cell's true community.
    """
    cells = np.flatnonzero(of_cell != OTHERS)
    shares = flows.size[cells] / flows.true_sizes[flows.true[cells]]
    by_share = np.argsort(-shares, kind="stable")
    large = cells[by_share[shares[by_share] >= _LEAST_SHARE]]
    shown = np.array(list(dict.fromkeys(flows.predicted[large].tolist()))[:MOST_PREDICTED], int)
    n_predicted = len(flows.predicted_sizes)
    pull = np.bincount(flows.predicted[cells], shares**2 * of_cell[cells], n_predicted)[shown]
    centres = pull / np.bincount(flows.predicted[cells], shares**2, n_predicted)[shown]
    places = np.full(n_predicted, OTHERS)
    places[shown[np.argsort(centres, kind="stable")]] = np.arange(len(shown))
    return places
