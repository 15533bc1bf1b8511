"""Tables about single nodes and communities, for every method, from its first runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpufair.analysis.communities import MERGED, Treatment, name_communities
from gpufair.analysis.estimates import Estimates
from gpufair.analysis.first_runs import GraphRuns, name_nodes, stack
from gpufair.analysis.flows import main_flows
from gpufair.analysis.harms import N_WORST, account_for, community_scores, node_bias, phi_estimate
from gpufair.analysis.statistics import ROUNDING
from gpufair.core import Counts, Cover, Floats
from gpufair.metrics import all_scores
from gpufair.metrics.accounting import NodeFacts
from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.trends import trend

N_TIE_SEEDS = 16
N_BINS = 20

_Columns = dict[str, Any]


@dataclass(frozen=True)
class Details:
    """Tables about each method's first runs. All but `correlation` have a column `method`.

    Attributes
    ----------
    histogram
        The share of nodes in each bin of IB.
    bias_by
        The mean IB of nodes in each range of degree, of true community size, and of their number of true communities.
    communities
        Some true communities of each method's first graph, and the ends of the lines that are fitted to all.
    flows, fates
        In a typical run on each method's first graph: the `main_flows`, and the true communities with each fate.
    variation
        The signed share of the variance of the nodes' IB that each of their properties accounts for.
    ties
        Each method's widest range in any Φ, over several tie seeds.
    """

    histogram: pd.DataFrame
    bias_by: pd.DataFrame
    communities: pd.DataFrame
    correlation: pd.DataFrame
    flows: pd.DataFrame
    fates: pd.DataFrame
    variation: pd.DataFrame
    worst_communities: pd.DataFrame
    worst_nodes: pd.DataFrame
    ties: pd.DataFrame
    linearity: pd.DataFrame


def measure_details(estimates: Estimates, most_points: int) -> Details:
    """Score the first runs again. At most `most_points` communities of each method are kept for drawing."""
    parts: dict[str, list[_Columns]] = defaultdict(list)
    correlations = []
    fates = []
    variations = []
    leans: dict[str, Any] = {}
    for graph in estimates.first_runs.graphs(estimates.methods):
        if graph.data.truth is None:
            continue
        properties = graph.scorer.properties()
        correlations.append(pd.DataFrame(properties).corr().stack())
        nodes = _Nodes(graph, properties["size"])
        facts = NodeFacts.of(graph.data)
        which = _which_graph(graph, is_generated=bool(estimates.kind.parameters))
        for method in graph.runs:
            matched = community_scores(graph, method)
            means = {name: matched[name].mean(axis=0) for name in COMMUNITY_SCORES}
            bias = node_bias(graph, method)
            mean_bias = bias.mean(axis=0)
            treatment = Treatment.of(graph, method, bias)
            own = {"method": method}
            variations.append(own | account_for(facts, mean_bias))
            parts["histogram"].append(own | _histogram(bias))
            parts["bias_by"] += [own | ranges for ranges in nodes.sums_by_range(mean_bias)]
            parts["worst_nodes"].append(own | which | nodes.worst(mean_bias))
            parts["worst_communities"].append(own | which | _worst_communities(treatment, properties | means))
            parts["linearity"].append(own | _linearity(properties, matched["f1"]))
            parts["ties"].append(own | _tie_ranges(graph, method))
            if method not in leans:
                if flows := main_flows(treatment):
                    parts["flows"].append(own | flows)
                    fates.append(own | treatment.n_by_fate)
                parts["communities"] += [own | points for points in _points(properties, means, most_points)]
                leans[method] = [phi_estimate(estimates, method, one, (means["f1"], properties)) for one in PROPERTIES]

    tables = {name: stack(own) for name, own in parts.items()}
    histogram = tables["histogram"].groupby(["method", "ib"], as_index=False)[["share"]].mean()
    correlation = pd.concat(correlations, axis=1).mean(axis=1).rename_axis(["first", "second"])
    linearity = tables["linearity"].groupby(["method", "property"], sort=False).mean().reset_index()
    phi = pd.DataFrame([one for own in leans.values() for one in own]).set_axis(["phi", "phi_low", "phi_high"], axis=1)
    return Details(
        histogram=histogram[histogram["share"] > 0],
        bias_by=_pooled(tables["bias_by"]),
        communities=tables["communities"],
        correlation=correlation.dropna().reset_index(name="correlation"),
        worst_communities=_first_rows(tables["worst_communities"], "ib_mean", N_WORST, which, ascending=False),
        flows=tables.get("flows", pd.DataFrame()),
        fates=pd.DataFrame(fates),
        variation=pd.DataFrame(variations).groupby("method", sort=False, as_index=False).mean(),
        worst_nodes=_first_rows(tables["worst_nodes"], "ib", N_WORST, which, ascending=False),
        ties=_first_rows(tables["ties"].dropna(), "swing", 1, {}, ascending=False),
        linearity=pd.concat([linearity.iloc[:, :2], phi, linearity.iloc[:, 2:]], axis=1),
    )


def _which_graph(graph: GraphRuns, *, is_generated: bool) -> _Columns:
    """Return the column that says which graph a node is in, where its name would mean nothing without one."""
    member = graph.jobs["graph_member"].iloc[0]
    if isinstance(member, str):
        return {"graph_member": member}
    return {"graph_seed": graph.jobs["graph_seed"].iloc[0]} if is_generated or graph.name else {}


class _Nodes:
    """The labelled nodes of one graph, with what is the same for every method."""

    def __init__(self, graph: GraphRuns, sizes: Counts) -> None:
        self._data = graph.data
        labelled, truth = self._data.labelled, self._data.truth
        self._numbers = np.arange(self._data.graph.n_nodes) if labelled is None else np.flatnonzero(labelled)
        whole = Cover.of(truth)
        self._truth = whole if labelled is None else whole.take(self._numbers)
        self._degrees = self._data.graph.degrees[self._numbers]
        # A node in several true communities counts under their mean size.
        features: _Columns = {
            "node degree": self._degrees,
            "true community size": np.bincount(self._truth.nodes, sizes[self._truth.communities]) / self._truth.counts,
        }
        if self._data.overlaps:
            features["number of true communities"] = self._truth.counts
        self._octaves = {by: np.frexp(values)[1] for by, values in features.items()}

    def sums_by_range(self, bias: Floats) -> Iterator[_Columns]:
        for by, octaves in self._octaves.items():
            n_nodes = np.bincount(octaves)
            least = 2 ** np.arange(len(n_nodes)) // 2
            yield {"by": by, "least": least, "n_nodes": n_nodes, "ib": np.bincount(octaves, bias)}

    def worst(self, bias: Floats) -> _Columns:
        worst = _highest(bias)
        truth = self._truth
        communities = truth.describe(worst) if self._data.overlaps else name_communities(self._data, truth.first[worst])
        names = name_nodes(self._data.graph, self._numbers[worst])
        return names | {"community": np.array(communities, object), "degree": self._degrees[worst], "ib": bias[worst]}


def _histogram(bias: Floats) -> _Columns:
    # The nudge keeps a value on an edge, such as 1 − 9/10, in the bin that it starts.
    bins = np.minimum(bias * N_BINS + 1e-9, N_BINS - 1).astype(int)
    return {"ib": np.arange(N_BINS) / N_BINS, "share": np.bincount(bins.ravel(), minlength=N_BINS) / bias.size}


def _highest(harm: Floats) -> Counts:
    """Return the positions of the few greatest values that are above 0, the first of equals first."""
    harmed = np.flatnonzero(harm > ROUNDING)
    return harmed[np.argsort(-harm[harmed], kind="stable")[:N_WORST]]


def _worst_communities(treatment: Treatment, columns: _Columns) -> _Columns:
    worst = treatment.worst_first[:N_WORST]
    fates, partners = (column[worst] for column in treatment.fates)
    # Under any other fate, the partner may have a single node in the same predicted community.
    has_partner = fates == MERGED
    return {
        "community": np.array(name_communities(treatment.data, worst), object),
        "ib_mean": treatment.bias[worst],
        "fate": fates.astype(object),
        "merged_with": np.where(has_partner, np.array(name_communities(treatment.data, partners.clip(0)), object), ""),
        **{name: columns[name][worst] for name in ("size", "f1", "fccn", "fcce", "density", "conductance")},
    }


def _points(properties: _Columns, scores: _Columns, most_points: int) -> Iterator[_Columns]:
    """Yield communities spread evenly by size, then the two ends of each property's fitted lines."""
    n_communities = len(properties["size"])
    spaced = np.linspace(0, n_communities - 1, min(most_points, n_communities)).round().astype(int)
    shown = np.argsort(properties["size"], kind="stable")[spaced]
    yield {"is_fit": False, **{name: values[shown] for name, values in (properties | scores).items()}}
    for name, values in properties.items():
        if np.ptp(values) > 0:
            ends = np.array([values.min(), values.max()])
            centred = values - values.mean()
            fitted = {
                score: own.mean() + centred @ own / (centred @ centred) * (ends - values.mean())
                for score, own in scores.items()
            }
            yield {"is_fit": True, name: ends, **fitted}


def _linearity(properties: _Columns, f1: Floats) -> _Columns:
    trends = [trend(properties[name], f1) for name in PROPERTIES]
    return {"property": PROPERTIES, **{key: [np.mean(one[key]) for one in trends] for key in trends[0]}}


def _tie_ranges(graph: GraphRuns, method: str) -> _Columns:
    runs = graph.runs[method]
    own_seed = graph.jobs["tie_seed"].iloc[runs.positions[0]]
    seeds = [own_seed, *[seed for seed in range(N_TIE_SEEDS) if seed != own_seed][: N_TIE_SEEDS - 1]]
    matching = graph.jobs["matching"].iloc[runs.positions[0]]
    summary = graph.scorer.summary(runs.labels.rows([0] * N_TIE_SEEDS), seeds, matching, all_scores("group").values())
    phi = np.array(list(summary.values()))
    return {"score": list(summary), "lowest": phi.min(axis=1), "highest": phi.max(axis=1), "swing": np.ptp(phi, axis=1)}


def _pooled(sums: pd.DataFrame) -> pd.DataFrame:
    occupied = sums[sums["n_nodes"] > 0]
    pooled = occupied.groupby(["by", "method", "least"], as_index=False, sort=False)[["n_nodes", "ib"]].sum()
    spans = [f"{least:,}" if least < 2 else f"{least:,}–{2 * least - 1:,}" for least in pooled["least"]]
    return pooled.assign(ib=pooled["ib"] / pooled["n_nodes"], span=spans)


def _first_rows(rows: pd.DataFrame, by: str, n_rows: int, last: Sequence[str] | _Columns, *, ascending: bool) -> Any:
    """Sort each method's rows by one column and keep the first few. The columns `last` move to the end."""
    ordered = rows.sort_values(["method", by], ascending=[True, ascending], kind="stable")
    return ordered.groupby("method").head(n_rows).reset_index(drop=True)[[*rows.columns.drop(list(last)), *last]]
