"""Whether a method serves protected groups alike, over its runs on a graph: the tests, and their sense in words."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from gpufair.core import Dataset, Graph, LabelBatch
from gpufair.core.dataset import UNLABELLED
from gpufair.core.groups import LEAST_SIZE, NO_VALUE, groupings_of
from gpufair.core.significance import ALPHA, holm
from gpufair.core.wording import counted, listing
from gpufair.metrics import Scorer
from gpufair.metrics.group_tests import TESTED_SCORES, measure_gaps, mix_by_chance, node_scores
from gpufair.metrics.protected import MIX_SCORES

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_LABELS, _MOST_RUNS = 60_000, 30


def n_sampled_runs(n_nodes: int) -> int:
    """Return how many of a method's first runs stand for it where nodes are looked at one by one."""
    return int(np.clip(_SAMPLE_LABELS // n_nodes, 1, _MOST_RUNS))


def gaps_by_method(scorer: Scorer, runs: Mapping[str, LabelBatch]) -> "pd.DataFrame":
    """Return a row per method, attribute and score, which tests the gap in each node's mean over the method's runs."""
    import pandas as pd

    means = [{name: own.mean(axis=0) for name, own in node_scores(scorer, labels).items()} for labels in runs.values()]
    tables = [
        pd.DataFrame({"method": list(runs), "attribute": grouping.attribute, "score": score}).assign(
            **measure_gaps(scorer.data, grouping, score, np.array([own[score] for own in means]))
        )
        for grouping in scorer.groupings
        for score in TESTED_SCORES
    ]
    return pd.concat(tables).sort_index(kind="stable").dropna(subset="gap").reset_index(drop=True)


def mix_by_method(scorer: Scorer, runs: Mapping[str, LabelBatch]) -> "pd.DataFrame":
    """Return a row per method, attribute and score of the mix, with its mean `value` and its `chance` level."""
    import pandas as pd

    rows = []
    for method, labels in runs.items():
        for grouping in scorer.groupings:
            found, chance = scorer.mix(labels, grouping), mix_by_chance(scorer, grouping, labels)
            rows += [(method, grouping.attribute, name, found[name].mean(), chance[name].mean()) for name in MIX_SCORES]
    return pd.DataFrame(rows, columns=["method", "attribute", "score", "value", "chance"])


def worst_served(gaps: "pd.DataFrame", methods: Sequence[str]) -> Iterator[str]:
    """Name each method's worst-served group, or say that no gap exceeds chance.

    `gaps` is from `gaps_by_method`, with a `graph` column if it spans several. A method's tests are corrected together.
    """
    even, is_borderline = [], False
    for method in methods:
        own = gaps[gaps["method"] == method]
        real = own[holm(own["p_tail"].to_numpy(float)) <= ALPHA]
        if len(real):
            # IB comes first. A crossing has wider gaps by chance alone, so it is named only if it adds something.
            row = real.assign(beyond=real["chance"] - real["gap"]).sort_values(["score", "beyond"]).iloc[0]
            by = "" if row["attribute"] == "group" else f", by {row['attribute']}"
            measure = "mean IB" if row["score"] == "ib_mean" else "modularity per edge end"
            yield (
                f"Under {method}, the worst-served group is {row['worst']}{by}"
                f"{' on ' + row['graph'] if 'graph' in row else ''}: its {measure} is {row['at_worst']:z.3f}, against "
                f"{row['at_best']:z.3f} for {row['best']}. That is a gap of {row['gap']:.3f}, where chance gives "
                f"{row['chance']:.3f} (p = {row['p_value']:.3f})."
            )
        elif len(own):
            even.append(method)
            is_borderline |= bool((own["p_value"] <= ALPHA).any())
    if even:
        allowance = ", once the number of tests is allowed for" if is_borderline else ""
        yield f"Under {listing(even)}, no gap between protected groups exceeds chance{allowance}."
    if gaps.empty:
        yield "There are no two protected groups to compare."


def not_compared(graph: Graph) -> Iterator[str]:
    """Say which nodes set no gap, and why."""
    for grouping in groupings_of(graph):
        names, sizes, is_tiny = grouping.names.astype(str), grouping.sizes, grouping.is_known & ~grouping.compared()
        reasons = []
        if (unknown := ~grouping.is_known).any():
            spelt = "" if set(names[unknown]) == {NO_VALUE} else f" ({listing(names[unknown])})"
            reasons.append(f"{counted(sizes[unknown].sum(), 'node')} with no known value{spelt}")
        if is_tiny.any():
            reasons.append(f"{counted(is_tiny.sum(), 'group')} of under {LEAST_SIZE} nodes ({listing(names[is_tiny])})")
        if reasons:
            yield f"By {grouping.attribute}, the gaps leave out {' and '.join(reasons)}."


def like_the_truth(data: Dataset) -> Iterator[str]:
    """Name each attribute that the true communities decide, so that balance can only lead away from them."""
    for grouping in (
        islice(groupings_of(data.graph), max(1, len(data.graph.groupings)))
        if data.truth is not None and not data.overlaps
        else ()
    ):
        known = grouping.is_known[grouping.of_node] & (np.asarray(data.truth) != UNLABELLED)
        truth, groups = np.asarray(data.truth)[known].astype(np.int64), grouping.of_node[known]
        n_true, n_groups, n_cells = (
            len(np.unique(own)) for own in (truth, groups, truth * len(grouping.names) + groups)
        )
        if n_cells == n_true and n_groups > 1:
            what = "are just the true communities" if n_groups == n_true else "are made of whole true communities"
            yield (
                f"The groups by {grouping.attribute} {what}: a correct partition has no balance, and a method that "
                "sees them is told something of the truth."
            )
