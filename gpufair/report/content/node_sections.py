"""The sections that need no truth: instability, and protected groups."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from gpufair.api.protected import like_the_truth, not_compared, worst_served
from gpufair.backend import get_device
from gpufair.core import Dataset, InputError, LabelBatch
from gpufair.core.wording import listing
from gpufair.metrics import measure_instability
from gpufair.metrics.instability import SAMPLE_GRAPHS, SAMPLE_RUNS
from gpufair.report.analysis.details import N_WORST, node_names
from gpufair.report.analysis.findings import Findings
from gpufair.report.content.parts import Listing, Section, with_intervals
from gpufair.report.names import number

_MOST_SENTENCES = 5


def unreadable(name: str, heading: str, reason: str) -> Section:
    return Section(name, heading, "Cannot be shown", [f"This section needs the graph and its partitions. {reason}"])


def without_blank_names(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.drop(columns="name") if "name" in rows and (rows["name"] == "").all() else rows


def _first_runs(found: Findings) -> Iterator[tuple[str, Dataset, LabelBatch]]:
    """Yield each method's first runs on each of its first graphs."""
    for method in found.standings.index:
        by_graph = found.ok[found.ok["method"] == method].groupby("graph_key", sort=False)
        for _, jobs in islice(by_graph, SAMPLE_GRAPHS):
            yield method, found.kind.read_graph(jobs), found.kind.read_labels(jobs.head(SAMPLE_RUNS))


def _sample(found: Findings) -> str:
    graphs = f" on each of its first {min(found.n_graphs, SAMPLE_GRAPHS)} graphs" if found.n_graphs > 1 else ""
    return f"first runs (up to {SAMPLE_RUNS}){graphs}"


def instability(found: Findings) -> Section | None:
    heading = "Who is at the mercy of the seed?"
    if not found.scores or found.has_truth:
        return None
    jobs, methods, nodes = found.ok, [], []
    try:
        runs = [run for run in _first_runs(found) if len(run[2]) > 1]
        if not runs and len(jobs) > 1 and not jobs["engine"].any():
            runs = [("all partitions", found.kind.read_graph(jobs), found.kind.read_labels(jobs))]
    except InputError as error:
        return unreadable("instability", heading, str(error))
    if not runs:
        return Section("instability", heading, "Too few runs", ["This takes several runs of a randomised method."])
    for method, data, labels in runs:
        where = f" of {data.name}" if found.n_graphs > 1 else ""
        found_here = measure_instability(labels, get_device("cpu"))[0]
        methods.append((method, len(labels), found_here.mean(), found_here.std(), np.mean(found_here > 0.5)))
        worst = np.argsort(-found_here, kind="stable")[: min(N_WORST, np.count_nonzero(found_here))]
        named = pd.DataFrame({"method": method, **node_names(data.graph, worst), "degree": data.graph.degrees[worst]})
        nodes.append(named.assign(node=[node + where for node in named["node"]], instability=found_here[worst]))
    table = pd.DataFrame(methods, columns=["method", "runs", "instability", "spread", "share_above_half"])
    table = table.groupby("method", sort=False, as_index=False).agg(
        {"runs": "sum"} | dict.fromkeys(table.columns[2:], "mean")
    )
    unstable = without_blank_names(pd.concat(nodes))
    caption = (
        f"A node's mean IB between pairs of a method's {_sample(found)}, averaged over the nodes. "
        "0 means that the runs agree, which they may also do in error: a stable method need not be a right one."
    )
    parts = [Listing("instability", "Instability", caption, table.sort_values("instability"))]
    if len(unstable):
        parts.append(Listing("unstable_nodes", "Least stable nodes", "", unstable, list(table["method"])))
    low, high = table["instability"].agg(["min", "max"])
    return Section("instability", heading, f"Instability from {number(low)} to {number(high)}", parts, is_open=True)


def protected_groups(found: Findings) -> Section | None:
    heading, sample, methods = "Protected groups", found.groups, found.methods_with_results
    if sample is None:
        return None
    columns = with_intervals(found.of_family("protected"))
    caption = "Means over all jobs, by the first attribute. Any method has some gap by chance."
    means = Listing(
        "group_gaps", "Gaps and mix", caption, found.standings[columns].reset_index(), on_page=isinstance(sample, str)
    )
    if isinstance(sample, str):
        why = f"Naming the groups and testing a gap against chance take the partitions. {sample}"
        return Section("groups", heading, "Not tested", [why, *([means] if columns else [])], is_open=True)
    shown = list(found.distinct.index[:_MOST_SENTENCES])
    said = list(worst_served(sample.gaps, shown))
    said += [*not_compared(found.first_graph.graph), *like_the_truth(found.first_graph)] if found.first_graph else []
    tested = (
        "The widest gap between two groups, in mean IB and in their shares of the modularity, over each method's first "
        "runs. Chance is the mean gap when the nodes' groups are shuffled, and p the share of shuffles that reach the "
        "gap. The sentences above allow for the number of a method's tests, so each is a false alarm at most "
        "5% of the time."
    )
    mixed = (
        "Imbalance is the share of nodes that would have to change group for every community to mirror the graph. "
        "Balance is 1 if each has all groups equally, and proportional balance if none is less even than the graph. "
        "Where the real communities are segregated, a correct partition does worse than chance."
    )

    def table(name: str, what: str, caption: str, rows: pd.DataFrame) -> Listing:
        return Listing(name, what, caption, rows.rename(columns={"graph": "of_graph"}), methods)

    parts = [
        table(
            "group_tests", "Gaps, against chance", tested, sample.gaps.drop(columns=["at_worst", "at_best", "p_tail"])
        ),
        table(
            "groups", "Each group", "Means over each method's first runs. Groups with a note set no gap.", sample.groups
        ),
        table("group_mix", "How communities mix the groups", mixed, sample.mix),
    ]
    summary = f"By {listing(sample.mix['attribute'].unique())}"
    return Section("groups", heading, summary, [*said, *parts, means], is_open=True)
