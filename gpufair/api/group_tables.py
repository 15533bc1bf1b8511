"""The tables of `Scores` about protected groups."""

from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufair.api.scored_rows import ScoredRows
from gpufair.core import Floats
from gpufair.core.groups import Grouping
from gpufair.metrics.accounting import GAP_PARTS, NodeFacts, parts_of_widest_gap
from gpufair.metrics.explaining import labelled_bias
from gpufair.metrics.group_tests import TESTED_SCORES, measure_gaps, mix_by_chance, node_scores
from gpufair.metrics.protected import MIX_SCORES, community_balance

if TYPE_CHECKING:
    import pandas as pd

_TEST_COLUMNS = ["worst", "best", "gap", "chance", "p_value"]


def groups(rows: ScoredRows) -> "pd.DataFrame":
    tables = []
    for one in rows.scorer.groupings:
        order = np.argsort(~one.is_known, kind="stable")
        scores = {name: values[:, order] for name, values in rows.scorer.groups(rows.batch, one).items()}
        table = rows.table({"group": one.names[order], "size": one.sizes[order]}, scores)
        table = table.assign(attribute=one.attribute, compared=np.tile(one.compared()[order], len(rows.batch)))
        if _has_instability(rows):
            by_method, method_of_row = _instability(rows)
            means = np.array([np.bincount(one.of_node, values) / one.sizes for values in by_method])
            table["instability"] = means[method_of_row][:, order].ravel()
        tables.append(table)
    return rows.interleaved(tables)


def group_tests(rows: ScoredRows) -> "pd.DataFrame":
    import pandas as pd

    def tested(grouping: Grouping, score: str, values: Floats) -> pd.DataFrame:
        return pd.DataFrame(measure_gaps(rows.data, grouping, score, values), columns=_TEST_COLUMNS)

    groupings = rows.scorer.groupings
    tests: dict[tuple[str, str], list[pd.DataFrame]] = {}
    for labels in rows.pieces():
        for (score, values), one in product(node_scores(rows.scorer, labels).items(), groupings):
            tests.setdefault((one.attribute, score), []).append(tested(one, score, values))
    scores = list(TESTED_SCORES)
    if _has_instability(rows):
        scores.append("instability")
        by_method, method_of_row = _instability(rows)
        for one in groupings:
            tests[one.attribute, "instability"] = [tested(one, "instability", by_method).iloc[method_of_row]]
    tables = []
    for one, score in product(groupings, scores):
        found = pd.concat(tests[one.attribute, score], ignore_index=True)
        found.loc[rows.is_empty] = np.nan
        tables.append(pd.DataFrame({"name": rows.name_column, "attribute": one.attribute, "score": score}).join(found))
    return rows.interleaved(tables)


def gap_parts(rows: ScoredRows) -> "pd.DataFrame":
    import pandas as pd

    groupings = rows.scorer.groupings
    lines: list[tuple[Any, ...]] = []
    rows.scorer.require_truth()
    facts = NodeFacts.of(rows.data)
    each_bias = (bias for labels in rows.pieces() for bias in labelled_bias(rows.scorer, labels))
    for name, is_empty, bias in zip(rows.names, rows.is_empty, each_bias, strict=True):
        for one in groupings:
            gap = None if is_empty else parts_of_widest_gap(facts, bias, one, rows.data.labelled)
            ends = (None, None) if gap is None else (gap.worst, gap.best)
            lines += [(name, one.attribute, *ends, part, gap.parts[part] if gap else np.nan) for part in GAP_PARTS]
    return pd.DataFrame(lines, columns=["name", "attribute", "worst", "best", "part", "value"])


def group_mix(rows: ScoredRows) -> "pd.DataFrame":
    tables = []
    for one in rows.scorer.groupings:
        value = np.column_stack(list(rows.scorer.mix(rows.batch, one).values()))
        chance = [np.column_stack(list(mix_by_chance(rows.scorer, one, labels).values())) for labels in rows.pieces()]
        described = {"attribute": np.repeat([one.attribute], len(MIX_SCORES)), "score": np.array(MIX_SCORES)}
        tables.append(rows.table(described, {"value": value, "chance": np.concatenate(chance)}))
    return rows.interleaved(tables)


def balance(rows: ScoredRows) -> "pd.DataFrame":
    import pandas as pd

    tables = []
    batch, _ = rows.scorer.flattened(rows.batch)
    for (row, name), one in product(enumerate(rows.names), rows.scorer.groupings):
        table = community_balance(one, batch.cover(row))
        table["first_node"] = rows.data.graph.node_ids[table["first_node"]]
        tables.append(pd.DataFrame({"name": name, **table, "attribute": one.attribute}))
    return pd.concat(tables, ignore_index=True)


def _has_instability(rows: ScoredRows) -> bool:
    return rows.data.truth is None and bool(rows.instability[0])


def _instability(rows: ScoredRows) -> tuple[Floats, list[int]]:
    """Return instability as [method, node], and the position of each row's method in that array.

    Methods with a single run have no instability. They all point to an extra last position, which holds NaN.
    """
    by_method = rows.instability[0]
    positions = {method: position for position, method in enumerate(by_method)}
    values = np.array([*by_method.values(), np.full(rows.batch.n_nodes, np.nan)])
    return values, [positions.get(method, len(positions)) for method in rows.methods]
