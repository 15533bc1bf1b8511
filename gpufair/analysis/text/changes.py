"""The changes from one set of results to another, as lines for a terminal."""

import pandas as pd

from gpufair.analysis.changes import FAILING, NOT_COMPARED, SAME, UNSETTLED, WORSE
from gpufair.analysis.text.table import Table
from gpufair.analysis.text.terminal import format_table, wrapped
from gpufair.core.wording import counted, listing
from gpufair.metrics import all_scores


def describe_changes(rows: pd.DataFrame, tolerance: float) -> str:
    """Return a table of what has changed on each kind of graph, and then the conclusion."""
    changed = rows[~rows["verdict"].isin([SAME, *NOT_COMPARED])]
    blocks = [
        format_table(Table("", str(graph), "", own[["method", "score", "before", "after", "verdict"]], all_scores()))
        for graph, own in changed.groupby("graph", sort=False)
    ]

    def named(verdict: str) -> str:
        return listing(f"{row.method} on {row.graph}" for row in rows[rows["verdict"] == verdict].itertuples())

    sentences = []
    if n_same := int((rows["verdict"] == SAME).sum()):
        sentences.append(f"{n_same:,} of {counted(len(rows), 'result')} did not change.")
    sentences += [f"Not compared ({verdict}): {skipped}." for verdict in NOT_COMPARED if (skipped := named(verdict))]
    if unsettled := named(UNSETTLED):
        sentences.append(f"There are too few runs to rule out a loss of over {tolerance:g} for {unsettled}. Add seeds.")
    if failing := named(FAILING):
        sentences.append(f"More jobs fail than before for {failing}.")
    if worse := named(WORSE):
        sentences.append(f"Worse, beyond chance and by more than {tolerance:g}: {worse}.")
    elif not failing:
        sentences.append(f"No method is worse beyond chance and by more than {tolerance:g}.")
    return "\n\n".join([*blocks, "\n".join(line for sentence in sentences for line in wrapped(sentence))])
