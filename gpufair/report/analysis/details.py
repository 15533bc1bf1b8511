"""What only the partitions themselves show: single nodes and communities, and the effect of ties.

A few runs of each method are scored again, so the cost does not grow with the number of jobs.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gpufair.api.protected import gaps_by_method, mix_by_method, n_sampled_runs
from gpufair.backend import get_device
from gpufair.core import Counts, Cover, Dataset, Floats, Graph, InputError, LabelBatch, Labels
from gpufair.core.significance import ALPHA
from gpufair.metrics import Scorer, all_scores
from gpufair.metrics.group import COMMUNITY_SCORES, PROPERTIES
from gpufair.metrics.trends import trend
from gpufair.report.analysis.sources import Kind
from gpufair.report.analysis.statistics import ROUNDING, slope_margin

N_TIE_SEEDS = 16
N_WORST = 5
N_BINS = 20
WHICH_GRAPH = ["graph_seed", "graph_member"]
_MOST_GRAPHS = 3

_Columns = dict[str, Any]


@dataclass(frozen=True)
class Details:
    """Tables about a sample of `n_runs` partitions on `n_graphs` graphs. All but `correlation` have a `method`."""

    n_runs: int
    n_graphs: int
    histogram: pd.DataFrame
    by_degree: pd.DataFrame
    by_size: pd.DataFrame
    by_memberships: pd.DataFrame
    communities: pd.DataFrame
    correlation: pd.DataFrame
    worst_communities: pd.DataFrame
    worst_nodes: pd.DataFrame
    ties: pd.DataFrame
    linearity: pd.DataFrame


def measure_details(kind: Kind, ok: pd.DataFrame, most_points: int) -> Details:
    """Score a sample again. At most `most_points` communities are kept for drawing; lines are fitted to all."""
    found, correlations, drawn, n_runs = defaultdict(list), [], set(), 0
    for whole, jobs, by_method in samples(kind, ok):
        data, known, n_runs = whole.labelled_part, _known(whole), n_runs + len(jobs)
        scorer, degrees = Scorer(data, get_device("cpu")), whole.graph.degrees[known]
        properties, which = scorer.properties(), {name: jobs[name].fillna("").iloc[0] for name in WHICH_GRAPH}
        correlations.append(pd.DataFrame(properties).corr().stack())
        for method, runs in jobs.groupby("method").indices.items():
            labels, tie_seeds = by_method[str(method)].on_nodes(whole.labelled), jobs["tie_seed"].to_numpy()[runs]
            matching = jobs["matching"].iloc[runs[0]]
            matched = scorer.communities(labels, tie_seeds, matching)
            scores = {name: values.mean(axis=0) for name, values in matched.items()}
            tables = [
                *_node_tables(data, degrees, scorer.node_bias(labels), properties["size"]),
                ("worst_communities", _worst_communities(data, properties, scores)),
                ("linearity", _linearity(properties, matched["f1"], jobs.iloc[runs])),
                ("ties", _tie_ranges(scorer, labels, tie_seeds[0], matching)),
            ]
            if method not in drawn:
                drawn.add(method)
                tables += [("communities", part) for part in _community_points(properties, scores, most_points)]
            for name, columns in tables:
                found[name].append({"method": method, **which, **columns})
    joined = {name: _stack(parts) for name, parts in found.items()}
    histogram = joined["histogram"].groupby(["method", "ib"], as_index=False)[["share"]].mean()
    correlation = pd.concat(correlations, axis=1).mean(axis=1).rename_axis(["first", "second"])
    return Details(
        n_runs=n_runs,
        n_graphs=len(correlations),
        histogram=histogram[histogram["share"] > 0],
        by_degree=_pooled(joined["by_degree"]),
        by_size=_pooled(joined["by_size"]),
        by_memberships=_pooled(joined["by_memberships"]),
        communities=joined["communities"],
        correlation=correlation.dropna().reset_index(name="correlation"),
        worst_communities=_first_rows(joined["worst_communities"], "f1", N_WORST, ascending=True),
        worst_nodes=_first_rows(joined["worst_nodes"], "ib", N_WORST, ascending=False),
        ties=_first_rows(joined["ties"].dropna(), "swing", 1, ascending=False),
        linearity=joined["linearity"]
        .drop(columns=WHICH_GRAPH)
        .groupby(["method", "property"], sort=False)
        .mean()
        .reset_index(),
    )


@dataclass(frozen=True)
class GroupDetails:
    """Tables about protected groups, on a sample of the partitions. With several graphs, each has a `graph`."""

    gaps: pd.DataFrame
    mix: pd.DataFrame
    groups: pd.DataFrame


def measure_groups(kind: Kind, ok: pd.DataFrame) -> GroupDetails:
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for data, _, runs in samples(kind, ok):
        if data.graph.groups is not None:
            scorer = Scorer(data, get_device("cpu"))
            tables = {"gaps": gaps_by_method, "mix": mix_by_method, "groups": _each_group}
            for name, measure in tables.items():
                rows = measure(scorer, runs)
                found[name].append(rows.assign(graph=data.name) if kind.jobs["graph_key"].nunique() > 1 else rows)
    if not found:
        raise InputError("The first graphs have no protected groups.")
    return GroupDetails(**{name: pd.concat(tables, ignore_index=True) for name, tables in found.items()})


def _each_group(scorer: Scorer, runs: Mapping[str, LabelBatch]) -> pd.DataFrame:
    parts = [
        {
            "method": method,
            "attribute": grouping.attribute,
            "group": grouping.names.astype(str),
            "notes": np.select([~grouping.is_known, ~grouping.compared()], ["unknown", "too small"], ""),
            "size": grouping.sizes,
            **{name: values.mean(axis=0) for name, values in scorer.groups(labels, grouping).items()},
        }
        for method, labels in runs.items()
        for grouping in scorer.groupings
    ]
    return _stack(parts).dropna(axis=1, how="all")


def samples(kind: Kind, ok: pd.DataFrame) -> Iterator[tuple[Dataset, pd.DataFrame, dict[str, LabelBatch]]]:
    """Yield each sampled graph, its sampled jobs, and each method's partitions."""
    for _, jobs in _sample(ok).groupby("graph_key", sort=False):
        partitions, runs_of = kind.read_labels(jobs), jobs.groupby("method", sort=False).indices
        by_method = {str(method): partitions.rows(runs) for method, runs in runs_of.items()}
        yield kind.read_graph(jobs), jobs, by_method


def better_for_every_node(kind: Kind, ok: pd.DataFrame, method: str, others: Sequence[str]) -> str | None:
    """Return one of `others` that serves no sampled node worse than `method` does, and some better."""
    gains: dict[str, list[float]] = defaultdict(list)
    for data, _, by_method in samples(kind, ok[ok["method"].isin([method, *others])]):
        scorer = Scorer(data.labelled_part, get_device("cpu"))
        bias = {
            name: scorer.node_bias(labels.on_nodes(data.labelled)).mean(axis=0) for name, labels in by_method.items()
        }
        for other in bias if method in bias else ():
            gain = bias[method] - bias[other]
            gains[other] += [gain.min(), gain.max()]
    return next((other for other, own in gains.items() if min(own) > -ROUNDING and max(own) > ROUNDING), None)


def node_names(graph: Graph, nodes: Counts) -> _Columns:
    """Return columns that tell some nodes: their ids and, where the input has them, their names."""
    names = next((values[nodes] for values in graph.naming_values.values()), [""] * len(nodes))
    ids = graph.node_ids[nodes].astype(str)
    shown = ["" if pd.isna(name) or str(name) == node else str(name) for name, node in zip(names, ids, strict=True)]
    return {"name": np.array(shown, object), "node": ids}


def _known(data: Dataset) -> Any:
    return slice(None) if data.labelled is None else data.labelled


def _sample(ok: pd.DataFrame) -> pd.DataFrame:
    n_runs = n_sampled_runs(ok["n_nodes"].max())
    n_graphs = min(n_runs, _MOST_GRAPHS, ok["graph_key"].nunique())
    first_graphs = ok[
        ok.groupby("graph_key", sort=False).ngroup().groupby(ok["method"]).rank(method="dense") <= n_graphs
    ]
    return first_graphs.groupby(["method", "graph_key"]).head(n_runs // n_graphs)


def _stack(parts: Sequence[_Columns]) -> pd.DataFrame:
    """Join small tables, whose last column is an array. A frame for each would cost more than scoring them did."""
    lengths = [len([*part.values()][-1]) for part in parts]

    def column(name: str) -> Any:
        pieces = zip((part.get(name, np.nan) for part in parts), lengths, strict=True)
        return np.concatenate([piece if np.ndim(piece) else np.full(length, piece) for piece, length in pieces])

    return pd.DataFrame({name: column(name) for name in parts[0]})


def _community_names(data: Dataset, numbers: Any) -> Any:
    return (numbers if data.community_ids is None else data.community_ids[numbers]).astype(str)


def _node_tables(data: Dataset, degrees: Labels, bias: Floats, sizes: Labels) -> Iterator[tuple[str, _Columns]]:
    assert data.truth is not None
    # The nudge keeps a value on an edge, such as 1 − 9/10, in the bin that it starts.
    counts = np.bincount(np.minimum(bias * N_BINS + 1e-9, N_BINS - 1).astype(int).ravel(), minlength=N_BINS)
    yield "histogram", {"ib": np.arange(N_BINS) / N_BINS, "share": counts / bias.size}
    mean = bias.mean(axis=0)
    cover = data.truth if isinstance(data.truth, Cover) else Cover.from_labels(np.asarray(data.truth))
    mean_size = np.bincount(cover.nodes, sizes[cover.communities]) / cover.counts
    for name, values in (("by_degree", degrees), ("by_size", mean_size), ("by_memberships", cover.counts)):
        octaves = np.frexp(values)[1]
        n_nodes = np.bincount(octaves)
        yield name, {"least": 2 ** np.arange(len(n_nodes)) // 2, "n_nodes": n_nodes, "ib": np.bincount(octaves, mean)}
    worst = _highest(mean)
    own = cover.describe(worst) if data.overlaps else _community_names(data, cover.first[worst])
    names = {**node_names(data.graph, worst), "community": own}
    yield "worst_nodes", {**names, "degree": degrees[worst], "ib": mean[worst]}


def _highest(harm: Floats) -> Any:
    """Return the positions of the few greatest values that are above 0, the first of equals first."""
    harmed = np.flatnonzero(harm > ROUNDING)
    return harmed[np.argsort(-harm[harmed], kind="stable")[:N_WORST]]


def _worst_communities(data: Dataset, properties: _Columns, scores: _Columns) -> _Columns:
    worst = _highest(1 - scores["f1"])
    described = {name: properties[name][worst] for name in PROPERTIES}
    return {
        "community": _community_names(data, worst),
        **described,
        **{name: scores[name][worst] for name in COMMUNITY_SCORES},
    }


def _community_points(properties: _Columns, scores: _Columns, most_points: int) -> Iterator[_Columns]:
    """Yield communities spread evenly by size, then the two ends of each property's fitted lines."""
    n_communities = len(properties["size"])
    spaced = np.linspace(0, n_communities - 1, min(most_points, n_communities)).round().astype(int)
    shown = np.argsort(properties["size"], kind="stable")[spaced]
    yield {"is_fit": False, **{name: (properties | scores)[name][shown] for name in (*PROPERTIES, *COMMUNITY_SCORES)}}
    for name, values in properties.items():
        if np.ptp(values) > 0:
            ends, centred = np.array([values.min(), values.max()]), values - values.mean()
            slopes = {score: centred @ scores[score] / (centred @ centred) for score in COMMUNITY_SCORES}
            fitted = {
                score: scores[score].mean() + slopes[score] * (ends - values.mean()) for score in COMMUNITY_SCORES
            }
            yield {"is_fit": True, name: ends, **fitted}


def _linearity(properties: _Columns, f1: Floats, jobs: pd.DataFrame) -> _Columns:
    trends = [{"phi": jobs[f"phi_{name}_f1"].to_numpy(float), **trend(properties[name], f1)} for name in PROPERTIES]
    # The sentences look at every property, so for them each interval is widened to keep the whole claim at 95%.
    margins = {
        key: [slope_margin(properties[name], f1.mean(axis=0), alpha) for name in PROPERTIES]
        for key, alpha in (("margin", ALPHA), ("wide_margin", ALPHA / len(PROPERTIES)))
    }
    return {"property": PROPERTIES, **margins, **{key: [np.mean(one[key]) for one in trends] for key in trends[0]}}


def _tie_ranges(scorer: Scorer, labels: LabelBatch, own_seed: int, matching: str) -> _Columns:
    seeds: Sequence[int] = [own_seed, *[seed for seed in range(N_TIE_SEEDS) if seed != own_seed][: N_TIE_SEEDS - 1]]
    summary = scorer.summary(labels.rows([0] * N_TIE_SEEDS), seeds, matching, all_scores("group").values())
    phi = np.array(list(summary.values()))
    return {"score": list(summary), "lowest": phi.min(axis=1), "highest": phi.max(axis=1), "swing": np.ptp(phi, axis=1)}


def _pooled(sums: pd.DataFrame) -> pd.DataFrame:
    pooled = sums[sums["n_nodes"] > 0].groupby(["method", "least"], as_index=False)[["n_nodes", "ib"]].sum()
    spans = [f"{least:,}" if least < 2 else f"{least:,}–{2 * least - 1:,}" for least in pooled["least"]]
    return pooled.assign(ib=pooled["ib"] / pooled["n_nodes"], span=spans)


def _first_rows(rows: pd.DataFrame, column: str, n_rows: int, *, ascending: bool) -> pd.DataFrame:
    ordered = rows.sort_values(["method", column], ascending=[True, ascending], kind="stable")
    return ordered.groupby("method").head(n_rows).reset_index(drop=True)
