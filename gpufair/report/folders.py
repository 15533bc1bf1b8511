"""The folders that a report can be made from: a sweep's store, and the output of `gpufair evaluate`."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from gpufair.analysis import Kind, kinds_of_store
from gpufair.analysis.first_runs import FirstRuns
from gpufair.analysis.kinds import by_level, level_of, scores_described
from gpufair.analysis.worst_groups import WORST_GROUP
from gpufair.backend import get_device
from gpufair.core import Dataset, InputError, LabelBatch
from gpufair.core.files import replacing
from gpufair.metrics import SCORES, Scorer
from gpufair.store import Store, read_graph
from gpufair.store.graphs import graph_files
from gpufair.store.label_lists import as_lists, from_lists
from gpufair.store.parts import write_encoded

# The tables of an evaluation lack the graph and the labels, so this folder beside them keeps those.
EVALUATION = "gpufair-evaluation"
_RUNS = "runs.parquet"
_GRAPH_KEY = "0" * 16
_FACTS = b"gpufair"


def kinds_of_folder(folder: str | os.PathLike[str]) -> list[Kind]:
    path = Path(folder).expanduser()
    if not Store(path).exists:
        if (path / EVALUATION / _RUNS).is_file():
            return by_level(_read_evaluation(path / EVALUATION))
        if (path / "summary.csv").is_file():
            raise InputError(
                f"{folder} lacks the {EVALUATION} folder that a report needs. Run `gpufair evaluate` again."
            )
    kinds = kinds_of_store(folder)
    if not kinds:
        raise InputError(f"{folder} holds no jobs yet. Run its sweep first.")
    return kinds


def save_evaluation(data: Dataset, kinds: Sequence[Kind], folder: Path) -> None:
    """Keep an evaluation's rows, its graph and the first runs' labels, from which its report can be made again."""
    runs_path = folder / EVALUATION / _RUNS
    kind = kinds[0]
    jobs = pd.concat([level.jobs for level in kinds], ignore_index=True)
    first_runs = FirstRuns(kind, kind.jobs[kind.jobs["status"] == "ok"]).jobs
    # Every level has the same first runs, so only the first level's rows get labels. A job's number is its row there.
    positions = np.full(len(jobs), -1)
    positions[first_runs["job"]] = np.arange(len(first_runs))
    labels = as_lists(kind.read_labels(first_runs).on_host()).take(pa.array(positions, mask=positions < 0))
    rows = pa.Table.from_pandas(jobs, preserve_index=False).append_column("_labels", labels)
    own_scores = [
        {
            "name": one.name,
            "title": one.title,
            "better": one.better,
            "family": one.family,
            "range": list(map(str, one.range)),
        }
        for one in kind.scores.values()
        if one.name not in (*SCORES.built_in, WORST_GROUP.name)
    ]
    facts = {
        "name": kind.name,
        "methods": kind.methods.reset_index().to_dict("list"),
        "scores": own_scores,
    }
    # Remove the old rows first and write the new ones last, so that a crash never leaves rows beside the wrong graph.
    runs_path.unlink(missing_ok=True)
    named_graph = replace(data.graph, node_values=data.graph.naming_values)
    for path, file in graph_files(Store(runs_path.parent), _GRAPH_KEY, replace(data, graph=named_graph)).items():
        write_encoded(path, file)
    with replacing(runs_path, durable=False) as draft:
        pq.write_table(rows.replace_schema_metadata({_FACTS: json.dumps(facts)}), draft, compression="zstd")


def _read_evaluation(folder: Path) -> Kind:
    try:
        rows = pq.ParquetFile(folder / _RUNS).read()
        facts = json.loads((rows.schema.metadata or {})[_FACTS])
    except (OSError, ValueError, KeyError):
        raise InputError(f"{folder / _RUNS} is damaged. Run `gpufair evaluate` again.") from None

    @cache
    def scorer(level: str | None) -> Scorer:
        data = read_graph(Store(folder), _GRAPH_KEY)
        return Scorer(data.by_level[level], get_device("cpu"))

    def read_labels(jobs: pd.DataFrame) -> LabelBatch:
        lists = rows["_labels"].take(np.asarray(jobs["job"])).combine_chunks()
        if lists.null_count:
            raise InputError(f"{folder} keeps the labels of only each method's first runs.")
        return from_lists(lists, int(jobs["n_nodes"].iloc[0]))

    return Kind(
        title=facts["name"],
        name=facts["name"],
        parameters={},
        methods=pd.DataFrame(facts["methods"]).set_index("method"),
        jobs=rows.drop_columns("_labels").to_pandas(),
        scores=scores_described(facts["scores"]),
        open_graph=lambda jobs: scorer(level_of(jobs)),
        read_labels=read_labels,
    )
