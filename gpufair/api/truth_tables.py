"""The tables of `Scores` that compare each row with the truth: communities, nodes, trends and intervals."""

from dataclasses import asdict
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.api.scored_rows import ScoredRows
from gpufair.core import Cover, Dataset, InputError
from gpufair.metrics.accounting import NodeFacts
from gpufair.metrics.explaining import bias_by_node, community_fates
from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.intervals import Replicated
from gpufair.metrics.trends import trend

if TYPE_CHECKING:
    import pandas as pd

_MATCH_COLUMNS = ("overlap", "matched_size", *COMMUNITY_SCORES)


def community_names(data: Dataset) -> NDArray[Any]:
    return np.arange(data.n_true_communities or 0) if data.community_ids is None else data.community_ids


def communities(rows: ScoredRows) -> "pd.DataFrame":
    data, scorer = rows.data, rows.scorer
    scorer.require_truth()
    names = community_names(data)
    fates = community_fates(scorer, rows.batch)
    fates["merged_with"] = np.append(names.astype(object), np.array([None]))[fates["merged_with"]]
    if data.stands_for is None:
        properties = scorer.properties()
        matches = scorer.communities(rows.batch, rows.tie_seeds, rows.matching)
    else:
        # A sample gives an estimate of a community's size, but no reliable one of its edges or of its match.
        cover = Cover.of(data.truth)
        properties = dict.fromkeys(PROPERTIES, np.full(len(names), np.nan))
        properties["size"] = np.bincount(cover.communities, data.stands_for[cover.nodes])
        matches = {name: np.full(fates["fate"].shape, np.nan) for name in _MATCH_COLUMNS}
    return rows.table({"community": names, **properties}, matches | fates)


def nodes(rows: ScoredRows) -> "pd.DataFrame":
    rows.scorer.require_truth()
    data = rows.data
    labelled = data.labelled_leaves
    if isinstance(labelled.truth, Cover):
        community = labelled.truth.describe(range(labelled.graph.n_nodes))
    else:
        community = community_names(labelled)[np.asarray(labelled.truth)]
    ids = data.graph.node_ids if data.labelled is None else data.graph.node_ids[data.labelled]
    table = rows.table({"node": ids, "community": community}, bias_by_node(rows.scorer, rows.batch))
    facts = NodeFacts.of(data)
    return table.assign(degree=np.tile(facts.degree, len(rows.batch)), mixing=np.tile(facts.mixing, len(rows.batch)))


def trends(rows: ScoredRows) -> "pd.DataFrame":
    properties = rows.scorer.properties()
    matches = rows.scorer.communities(rows.batch, rows.tie_seeds, rows.matching)
    pairs = list(product(PROPERTIES, COMMUNITY_SCORES))
    found = [
        {"phi": rows.scores[f"phi_{name}_{score}"], **trend(properties[name], matches[score])} for name, score in pairs
    ]
    described = dict(zip(("property", "score"), np.transpose(pairs), strict=True))
    return rows.table(described, {key: np.column_stack([one[key] for one in found]) for key in found[0]})


def intervals(rows: ScoredRows) -> "pd.DataFrame":
    data = rows.data
    if data.stands_for is None or data.labelled is None:
        raise InputError(f"The labelled nodes of {data.name} are no sample, so its scores have no sampling error.")
    groupings = [] if data.graph.groups is None else rows.scorer.groupings
    scores = ["ib_mean", "ib_g", "ib_rms"]
    found = []
    for row in range(len(rows.batch)):
        replicated = Replicated.of(rows.scorer, rows.batch.rows(slice(row, row + 1)))
        own = [*map(replicated.interval, scores), *(replicated.gap(one, data.labelled) for one in groupings)]
        found.append(list(map(asdict, own)))
    described = {
        "score": np.array(scores + ["group_ib_gap"] * len(groupings)),
        "attribute": np.array([None] * len(scores) + [one.attribute for one in groupings]),
    }
    ends = {key: np.array([[interval[key] for interval in own] for own in found]) for key in ("value", "low", "high")}
    return rows.table(described, ends)
