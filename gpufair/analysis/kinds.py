"""The rows of a store or an evaluation, gathered by kind of graph."""

import json
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpufair.api import Scores
from gpufair.backend import get_device
from gpufair.core import Dataset, LabelBatch, unknown_name
from gpufair.core.hierarchy import WHOLE
from gpufair.core.wording import spell, varying
from gpufair.methods import METHODS, count_parameter
from gpufair.methods.naming import name_settings
from gpufair.metrics import SCORES, Score, Scorer, all_scores
from gpufair.store import Store, as_json, find_labels, load_results, matching_of, read_graph, read_records

# The columns that tell one kind of graph from another, and one setting of a method from another.
_KIND = ["graph", "graph_parameters"]
_SETTING = ["method", "engine", "parameters"]
_FACTS = ["family", "randomised", "uses_groups"]

#: A sweep's plan, as the store's records describe it.
Plan = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Kind:
    """One graph, a collection, or the instances of one recipe, with the jobs that ran on it.

    Where a graph has several truths, each `level` is a kind of its own, and so is their hierarchy if they nest.

    Attributes
    ----------
    methods
        A row per method, engine and parameters, indexed by a label that tells them apart. It has `name`, `engine`,
        `parameters`, `family`, `given_true_k`, `uses_groups`, `is_fixed` (the seed does not matter) and `n_not_run`.
    jobs
        A row per job, as `load_results` gives, but with that label as `method`, and a `tie_seed` and `matching`.
    scores
        The record of every score that the jobs may have.
    open_graph, read_labels
        Return a scorer and the partitions of some jobs, which are all on one graph, or raise `InputError`.
    nested_levels
        The levels of its graph, coarsest first, if they nest.
    """

    title: str
    name: str
    parameters: Mapping[str, Any]
    methods: pd.DataFrame
    jobs: pd.DataFrame
    scores: Mapping[str, Score]
    open_graph: Callable[[pd.DataFrame], Scorer]
    read_labels: Callable[[pd.DataFrame], LabelBatch]
    level: str | None = None
    nested_levels: Sequence[str] = ()

    @property
    def title_without_level(self) -> str:
        return self.title.removesuffix(_level_words(self.level))

    @property
    def coarser_level(self) -> str | None:
        return dict(zip(self.nested_levels[1:], self.nested_levels, strict=False)).get(self.level or "")

    def data_at(self, level: str, jobs: pd.DataFrame) -> Dataset:
        """Return the graph of some jobs with the truth of another level."""
        return self.open_graph(jobs[:1].assign(level=level)).data

    @property
    def recipe(self) -> tuple[str, str]:
        """What the kind shares with the other levels of its graphs, and with the same graphs in another store."""
        return self.name, as_json(self.parameters)

    def with_methods(self, labels: Iterable[str]) -> "Kind":
        kept = list(labels)
        methods = self.methods[self.methods.index.isin(kept)]
        return replace(self, methods=methods, jobs=self.jobs[self.jobs["method"].isin(kept)])


def by_level(kind: Kind) -> list[Kind]:
    """Return a kind for each truth of some graphs and, if the truths nest, a last one for their whole hierarchy."""
    levels = kind.jobs["level"]
    names = sorted(levels.dropna().unique(), key=lambda name: name == WHOLE)
    # In a collection, the truths of some graphs may nest and those of others not.
    if kind.jobs["graph_key"][levels == WHOLE].nunique() < kind.jobs["graph_key"][levels.notna()].nunique():
        names = [name for name in names if name != WHOLE]
    nested = tuple(names[:-1]) if WHOLE in names else ()
    kinds = []
    for name in names:
        # A job that failed before its graph was made has no level, and is missing from all of them.
        jobs = kind.jobs[(levels == name) | levels.isna()]
        kinds.append(replace(kind, title=kind.title + _level_words(name), jobs=jobs, level=name, nested_levels=nested))
    return kinds or [kind]


def _level_words(level: str | None) -> str:
    if level is None:
        return ""
    return " at all levels" if level == WHOLE else f" by {level}"


def level_of(jobs: pd.DataFrame) -> str | None:
    """Return the level of some jobs that have results."""
    level = jobs["level"].iloc[0]
    return level if isinstance(level, str) else None


def select(kinds: Sequence[Kind], graphs: str | Sequence[str], methods: str | Sequence[str]) -> list[Kind]:
    """Keep the kinds and the methods whose names match some patterns. With no pattern, all are kept."""
    names = [name for kind in kinds for name in (kind.title, kind.title_without_level)]
    titles = _matching("kind of graph", names, graphs)
    # A method's fit to a whole hierarchy is judged by its levels, so they are kept with it.
    titles |= {kind.title_without_level for kind in kinds if kind.level == WHOLE and kind.title in titles}
    kinds = [kind for kind in kinds if titles & {kind.title, kind.title_without_level}]
    if methods:
        labels = _matching("method", [label for kind in kinds for label in kind.methods.index], methods)
        kinds = [kind.with_methods(labels) for kind in kinds]
    return [kind for kind in kinds if len(kind.methods)]


def _matching(what: str, names: Sequence[str], patterns: str | Sequence[str]) -> set[str]:
    kept: set[str] = set()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        matches = {name for name in names if name == pattern or fnmatchcase(name, pattern)}
        if not matches:
            raise unknown_name(what, pattern, set(names))
        kept |= matches
    return kept or set(names)


def scores_described(descriptions: Iterable[Mapping[str, Any]]) -> dict[str, Score]:
    """Return the known scores, and users' scores as they were recorded, so that an analysis needs no user's code."""
    recorded = []
    for facts in descriptions:
        if facts["name"] not in SCORES.all():
            low, high = map(float, facts["range"])
            recorded.append(Score(**{**facts, "range": (low, high)}, compute=float))
    return all_scores(more=recorded)


def kinds_of_scores(scores: Scores) -> list[Kind]:
    """Return an evaluation's graph, once for each truth. Partitions that share a name are runs of one method."""
    jobs = pd.concat([_jobs_of(own, level) for level, own in scores.by_level.items()], ignore_index=True)
    jobs["parameters"] = _without_true_k(jobs)
    jobs["seed"] = jobs.groupby([*_SETTING, "level"], dropna=False).cumcount()
    distinct = jobs.drop_duplicates(_SETTING)
    # A method that was passed as an object, or under another name, is known only from its runs.
    recorded = {run["method"]: run for run in distinct.filter(["method", *_FACTS]).to_dict("records")}
    settings = _described(distinct[[*_SETTING, "given_true_k"]].assign(n_not_run=0), recorded)
    kind = Kind(
        title=scores.data.name,
        name=scores.data.name,
        parameters={},
        methods=_by_label(settings),
        jobs=_labelled(jobs, settings),
        scores=all_scores(),
        open_graph=lambda chosen: scores.by_level[level_of(chosen)].scorer,
        read_labels=lambda chosen: scores.batch.rows(chosen["job"].to_numpy()),
    )
    return by_level(kind)


def _jobs_of(scores: Scores, level: str | None) -> pd.DataFrame:
    """Return the summary at one level, with the columns that a store's rows have."""
    data = scores.data
    is_empty = scores.summary["n_communities"].isna()
    # Nobody knows whether a partition from a file used the weights and direction, so it gets no mark for lacking them.
    of_given_partitions: dict[str, Any] = {
        "method": scores.summary["name"],
        "engine": "",
        "parameters": "{}",
        "given_true_k": False,
        "used_weights": data.graph.weights is not None,
        "used_direction": data.graph.directed,
    }
    columns = {
        **of_given_partitions,
        **scores.runs,
        "job": np.arange(len(is_empty)),
        "level": level,
        "tie_seed": np.broadcast_to(scores.tie_seeds, len(is_empty)),
        "matching": scores.matching,
        "graph_key": "",
        "graph_seed": 0,
        "graph_member": None,
        "status": np.where(is_empty, "skipped", "ok"),
        "reason": np.where(is_empty, "The partition assigns no node.", ""),
        "detect_seconds": np.nan,
        "detect_device": "",
        "n_nodes": data.graph.n_nodes,
        "n_edges": data.graph.n_edges,
        "n_true_communities": data.n_true_communities or np.nan,
    }
    return scores.summary.drop(columns=list(columns), errors="ignore").join(pd.DataFrame(columns))


def kinds_of_store(folder: str | os.PathLike[str], latest: Plan | None = None) -> list[Kind]:
    """Return a store's kinds of graph: those of its latest sweep in that order, then any others.

    Each job says whether it `is_planned` by the latest sweep, which by default is the last that the store recorded.
    """
    store = Store.open(folder)
    plans = [record["plan"] for record in read_records(store)] + ([latest] if latest else [])
    rows = load_results(folder)
    rows["parameters"] = _without_true_k(rows)
    rows["tie_seed"] = rows["seed"]
    rows["matching"] = rows["parameters"].map({text: matching_of(text) for text in rows["parameters"].unique()})
    plan = plans[-1] if plans else {"graphs": [], "methods": []}
    rows["is_planned"] = _are_planned(rows, plan)
    _blank_outdated(rows, folder)
    recorded = {one["method"]: one for plan in plans for one in plan["methods"] if "family" in one}
    settings = _described(_settings_by_kind(rows, plan), recorded)
    rows = _labelled(rows, settings)
    scores = scores_described(facts for plan in plans for facts in plan.get("scores", ()))

    @lru_cache(maxsize=1)
    def scorer_of(key: str, level: str | None) -> Scorer:
        return Scorer(read_graph(store, key).by_level[level], get_device("cpu"))

    positions = rows.groupby(_KIND).indices
    recipes = [(name, json.loads(text)) for name, text in settings[_KIND].drop_duplicates().to_numpy()]
    swept = {name: varying([recipe for other, recipe in recipes if other == name]) for name in dict(recipes)}
    kinds = [
        Kind(
            title=f"{name} {spell(parameters, swept[name])}".strip(),
            name=name,
            parameters=parameters,
            methods=_by_label(methods),
            jobs=rows.iloc[positions.get(key, [])],
            scores=scores,
            open_graph=lambda jobs: scorer_of(jobs["graph_key"].iloc[0], level_of(jobs)),
            read_labels=lambda jobs: find_labels(store, jobs["job"].tolist()),
        )
        for (name, parameters), (key, methods) in zip(recipes, settings.groupby(_KIND, sort=False), strict=True)
    ]
    return [level for kind in kinds for level in by_level(kind)]


def planned_only(kinds: Sequence[Kind]) -> list[Kind]:
    """Return a store's kinds of graph with only the jobs of its latest sweep."""
    narrowed = []
    for kind in kinds:
        jobs = kind.jobs[kind.jobs["is_planned"]]
        methods = kind.methods[kind.methods.index.isin(jobs["method"]) | (kind.methods["n_not_run"] > 0)]
        if len(methods):
            narrowed.append(replace(kind, methods=methods, jobs=jobs))
    return narrowed


def _blank_outdated(rows: pd.DataFrame, folder: str | os.PathLike[str]) -> None:
    """Blank the group gaps in rows from a version without AMI, which let nodes of unknown group set a gap."""
    # The row of a labelled sample lacks AMI too, but unlike an old row it also lacks NMI.
    is_old = rows["ami"].isna() & rows["nmi"].notna()
    is_old |= rows["group_balance"].isna() & (rows["group_imbalance"] > 0)
    if is_old.any():
        rows.loc[is_old, ["group_ib_gap", "group_unfairness", "group_imbalance"]] = np.nan
        warnings.warn(f"Some rows lack AMI and other scores. `gpufair rescore {folder}` adds them.", stacklevel=2)


def _without_true_k(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return the parameters without the true number of communities, so that a method is the same on every graph."""
    given = rows["parameters"][rows["given_true_k"]]
    bare = {}
    for text in given.unique():
        parameters = json.loads(text)
        parameters.pop(count_parameter(parameters), None)
        bare[text] = as_json(parameters)
    return rows["parameters"].mask(rows["given_true_k"], given.map(bare))


def _are_planned(rows: pd.DataFrame, plan: Plan) -> NDArray[np.bool_]:
    positions = rows.groupby("method_key").indices
    seeds = rows["seed"].to_numpy()
    has_planned_seed = np.zeros(len(rows), bool)
    for setting in plan["methods"]:
        own = positions.get(setting["method_key"], [])
        firsts, lasts = np.transpose(setting["seeds"])
        span = np.searchsorted(firsts, seeds[own], side="right") - 1
        has_planned_seed[own] = (span >= 0) & (seeds[own] <= lasts[span])
    graph_keys = [key for kind in plan["graphs"] for key in kind["graph_keys"]]
    return np.asarray(has_planned_seed & rows["graph_key"].isin(graph_keys).to_numpy())


def _settings_by_kind(rows: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Return a row per kind of graph and setting that is planned or stored, with the planned jobs that are not."""
    n_stored = rows[rows["is_planned"]].groupby(["method_key", "graph_key"])["seed"].nunique().to_dict()
    listed = []
    for kind in plan["graphs"]:
        for setting in plan["methods"]:
            n_seeds = sum(last - first + 1 for first, last in setting["seeds"])
            n_not_run = sum(n_seeds - n_stored.get((setting["method_key"], key), 0) for key in kind["graph_keys"])
            names = setting["method"], setting["engine"], as_json(setting["parameters"])
            listed.append((kind["graph"], as_json(kind["parameters"]), *names, False, n_not_run, False))
    columns = [*_KIND, *_SETTING, "given_true_k", "n_not_run", "is_stored"]
    stored = rows.drop_duplicates(_KIND + _SETTING).assign(n_not_run=0, is_stored=True)[columns]
    both = pd.concat([pd.DataFrame(listed, columns=columns), stored]).groupby(_KIND + _SETTING, sort=False)
    # A plan lists a kind of graph once for each table of the sweep file that asks for it.
    settings = both.agg({"given_true_k": "any", "n_not_run": "sum", "is_stored": "any"}).reset_index()
    # After a merge, a planned graph's rows may all be under another name.
    return settings[settings.pop("is_stored") | (settings["n_not_run"] > 0)]


def _described(settings: pd.DataFrame, recorded: Mapping[str, Mapping[Any, Any]]) -> pd.DataFrame:
    """Add each setting's family, and a label that names its engine and parameters where they need naming."""
    distinct = settings[_SETTING].drop_duplicates()
    known = {**recorded, **{name: vars(method) for name, method in METHODS.all().items()}}
    names = name_settings((name, engine, json.loads(text)) for name, engine, text in distinct.to_numpy())
    # A partition from a file has no engine. It is no run of a built-in method, even if it has that method's name.
    facts = [known.get(name, {}) if engine else {"randomised": False} for name, engine, _ in distinct.to_numpy()]
    described = distinct.assign(
        label=[name.label for name in names],
        family=[one.get("family", "yours") for one in facts],
        uses_groups=[one.get("uses_groups", False) for one in facts],
        is_fixed=[not one.get("randomised", True) for one in facts],
    )
    return settings.merge(described)


def _labelled(jobs: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    labels = jobs[_SETTING].merge(settings[[*_SETTING, "label"]].drop_duplicates(), how="left")["label"]
    return jobs.assign(method=labels.array)


def _by_label(settings: pd.DataFrame) -> pd.DataFrame:
    methods = settings.rename(columns={"method": "name", "label": "method"}).set_index("method")
    methods = methods.astype({"given_true_k": bool, "is_fixed": bool, "uses_groups": bool, "n_not_run": int})
    return methods.drop(columns=_KIND, errors="ignore")
