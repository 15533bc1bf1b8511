"""A store or an evaluation, as the kinds of graph that a report is about."""

import json
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from gpufair.api import Scores
from gpufair.core import Dataset, LabelBatch
from gpufair.core.wording import spell, varying
from gpufair.methods import METHODS, count_parameter
from gpufair.methods.naming import name_settings
from gpufair.report.names import learn_scores
from gpufair.store import Store, as_json, find_labels, load_results, matching_of, read_graph, read_records

_KIND = ["graph", "graph_parameters"]
_SETTING = ["method", "engine", "parameters"]


@dataclass(frozen=True, eq=False)
class Kind:
    """One graph, or the instances of one recipe, with the jobs that ran on it.

    Attributes
    ----------
    methods
        A row per method, engine and parameters, indexed by a label that tells them apart. It has `name`, `engine`,
        `parameters`, `family`, `given_true_k`, `uses_groups`, `is_fixed` (the seed does not matter) and `n_not_run`.
    jobs
        A row per job, as `load_results` gives, but with that label as `method`, and a `tie_seed` and `matching`.
    read_graph, read_labels
        Return the graph and the partitions of some jobs, which are all on one graph, or raise `InputError`.
    """

    title: str
    name: str
    parameters: Mapping[str, Any]
    methods: pd.DataFrame
    jobs: pd.DataFrame
    read_graph: Callable[[pd.DataFrame], Dataset]
    read_labels: Callable[[pd.DataFrame], LabelBatch]


def kinds_of_store(folder: str | os.PathLike[str]) -> list[Kind]:
    """Return a store's kinds of graph: those of its latest sweep in that order, then any others."""
    store, rows = Store.open(folder), load_results(folder)
    rows["parameters"] = _without_true_k(rows)
    _blank_outdated(rows, folder)
    records = read_records(store)
    learn_scores(facts for record in records for facts in record["plan"].get("scores", ()))
    recorded = {one["method"]: one for record in records for one in record["plan"]["methods"] if "family" in one}
    planned = _jobs_not_run(records[-1]["plan"] if records else {"graphs": [], "methods": []}, rows)
    stored = rows.drop_duplicates(_KIND + _SETTING)[[*_KIND, *_SETTING, "given_true_k"]]
    both = pd.concat([planned.assign(is_stored=False), stored.assign(n_not_run=0, is_stored=True)])
    both = both.groupby(_KIND + _SETTING, sort=False).max().reset_index()
    # After a merge, a planned graph's rows may all be under another name.
    settings = _describe(both[both.pop("is_stored") | (both["n_not_run"] > 0)], recorded)
    matchings = rows["parameters"].map({text: matching_of(text) for text in rows["parameters"].unique()})
    rows = _relabel(rows.assign(tie_seed=rows["seed"], matching=matchings), settings)
    positions = rows.groupby(_KIND).indices
    recipes = [(name, json.loads(text)) for name, text in settings[_KIND].drop_duplicates().to_numpy()]
    swept = {name: varying([recipe for other, recipe in recipes if other == name]) for name in dict(recipes)}
    kinds, graph_of = [], lru_cache(maxsize=1)(partial(read_graph, store))

    def read_named(jobs: pd.DataFrame) -> Dataset:
        first = jobs.iloc[0]
        name = first["graph_member"] if isinstance(first["graph_member"], str) else f"graph {first['graph_seed']}"
        return replace(graph_of(first["graph_key"]), name=name)

    def read_labels(jobs: pd.DataFrame) -> LabelBatch:
        return find_labels(store, jobs["job"].tolist())

    for (name, parameters), (key, methods) in zip(recipes, settings.groupby(_KIND, sort=False), strict=True):
        title, jobs = f"{name} {spell(parameters, swept[name])}".strip(), rows.iloc[positions.get(key, [])]
        kinds.append(Kind(title, name, parameters, _by_label(methods), jobs, read_named, read_labels))
    return kinds


def kind_of_scores(scores: Scores) -> Kind:
    """Return an evaluation's one graph. Partitions that share a name are runs of one method."""
    given: dict[str, Any] = {"method": scores.summary["name"], "engine": "", "parameters": "{}", "given_true_k": False}
    # What a given partition was found from is not known, so it is not said to lack anything.
    given |= {"used_weights": scores.data.graph.weights is not None, "used_direction": scores.data.graph.directed}
    data, is_empty = scores.data, scores.summary["n_communities"].isna()
    jobs = scores.summary.assign(**{**given, **scores.runs}).assign(
        job=np.arange(len(is_empty)),
        tie_seed=np.broadcast_to(scores.tie_seeds, len(is_empty)),
        matching=scores.matching,
        graph_key="",
        graph_seed=0,
        graph_member=None,
        status=np.where(is_empty, "skipped", "ok"),
        reason=np.where(is_empty, "The partition assigns no node.", ""),
        detect_seconds=np.nan,
        detect_device="",
        n_nodes=data.graph.n_nodes,
        n_edges=data.graph.n_edges,
        n_true_communities=data.n_true_communities or np.nan,
    )
    jobs["parameters"] = _without_true_k(jobs)
    jobs["seed"] = jobs.groupby(_SETTING).cumcount()
    settings = _describe(jobs.drop_duplicates(_SETTING)[[*_SETTING, "given_true_k"]].assign(n_not_run=0), {})
    return Kind(
        data.name,
        data.name,
        {},
        _by_label(settings),
        _relabel(jobs, settings),
        lambda chosen: data,
        lambda chosen: scores.batch.rows(chosen["job"].to_numpy()),
    )


def _blank_outdated(rows: pd.DataFrame, folder: str | os.PathLike[str]) -> None:
    """Rows that lack the later scores are from when nodes of unknown group could set a gap, so theirs are not shown."""
    is_old = rows["ami"].isna() & rows["ari"].notna()
    is_old |= rows["group_balance"].isna() & (rows["group_imbalance"] > 0)
    if is_old.any():
        rows.loc[is_old, ["group_ib_gap", "group_unfairness", "group_imbalance"]] = np.nan
        warnings.warn(f"Some rows lack AMI and other scores. `gpufair rescore {folder}` adds them.", stacklevel=2)


def _without_true_k(rows: pd.DataFrame) -> "pd.Series[str]":
    """Return the parameters less the one that came from the truth: it differs by graph, but the method is one."""
    given = rows["parameters"][rows["given_true_k"]]
    bare = {}
    for text in given.unique():
        parameters = json.loads(text)
        parameters.pop(count_parameter(parameters), None)
        bare[text] = as_json(parameters)
    return rows["parameters"].mask(rows["given_true_k"], given.map(bare))


def _jobs_not_run(plan: Mapping[str, Any], rows: pd.DataFrame) -> pd.DataFrame:
    """Return a row per planned kind of graph and setting, with the number of its jobs that the store lacks."""
    positions, found = rows.groupby("method_key").indices, []
    for setting in plan["methods"]:
        own, (firsts, lasts) = (
            rows[["graph_key", "seed"]].iloc[positions.get(setting["method_key"], [])],
            np.transpose(setting["seeds"]),
        )
        span = np.searchsorted(firsts, own["seed"], side="right") - 1
        n_stored = own["graph_key"][(span >= 0) & (own["seed"] <= lasts[span])].value_counts().to_dict()
        names, n_seeds = (
            (setting["method"], setting["engine"], as_json(setting["parameters"])),
            (lasts - firsts + 1).sum(),
        )
        for kind in plan["graphs"]:
            n_not_run = sum(n_seeds - n_stored.get(key, 0) for key in kind["graph_keys"])
            found.append((kind["graph"], as_json(kind["parameters"]), *names, False, n_not_run))
    table = pd.DataFrame(found, columns=[*_KIND, *_SETTING, "given_true_k", "n_not_run"])
    # A plan lists a kind of graph once for each table of the sweep file that asks for it.
    return table.groupby([*_KIND, *_SETTING, "given_true_k"], sort=False, as_index=False).sum()


def _describe(settings: pd.DataFrame, recorded: Mapping[str, Mapping[str, Any]]) -> pd.DataFrame:
    """Add each setting's family, and a label that names its engine and parameters where they need naming."""
    distinct = settings[_SETTING].drop_duplicates()
    known = {**recorded, **{name: vars(method) for name, method in METHODS.all().items()}}
    names = name_settings((name, engine, json.loads(text)) for name, engine, text in distinct.to_numpy())
    # A partition from a file has no engine, whatever it is called.
    facts = [known.get(name, {}) if engine else {"randomised": False} for name, engine, _ in distinct.to_numpy()]
    described = distinct.assign(
        label=[name.label for name in names],
        family=[one.get("family", "yours") for one in facts],
        uses_groups=[one.get("uses_groups", False) for one in facts],
        is_fixed=[not one.get("randomised", True) for one in facts],
    )
    return settings.merge(described)


def _relabel(jobs: pd.DataFrame, settings: pd.DataFrame) -> pd.DataFrame:
    labels = jobs[_SETTING].merge(settings[[*_SETTING, "label"]].drop_duplicates(), how="left")["label"]
    return jobs.assign(method=labels.array)


def _by_label(settings: pd.DataFrame) -> pd.DataFrame:
    methods = settings.rename(columns={"method": "name", "label": "method"}).set_index("method")
    methods = methods.astype({"given_true_k": bool, "is_fixed": bool, "uses_groups": bool, "n_not_run": int})
    return methods.drop(columns=_KIND, errors="ignore")
