"""The columns of the result and label tables."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core.arrays import distinct
from gpufair.metrics import SCORES, all_scores

STATUSES = ("ok", "failed", "timeout", "skipped")
FAILURES = ("failed", "timeout")

BUILT_IN_SCORES = frozenset(SCORES.built_in)
# These are gpufair's own code, which a revision describes. Any other built-in engine is named after its library.
OWN_ENGINES = ("kernel", "numpy", "scipy")
# It rises with the revision of any built-in score.
SCORES_REVISION = 1 + sum(score.revision - 1 for score in SCORES.built_in.values())


RESULTS = pa.schema(
    [
        ("job", pa.string()),
        ("graph", pa.string()),
        ("graph_parameters", pa.string()),
        ("graph_seed", pa.int64()),
        ("graph_member", pa.string()),
        ("method", pa.string()),
        ("engine", pa.string()),
        ("libraries", pa.string()),
        ("parameters", pa.string()),
        ("given_true_k", pa.bool_()),
        ("used_weights", pa.bool_()),
        ("used_direction", pa.bool_()),
        ("seed", pa.int64()),
        ("device", pa.string()),
        ("detect_device", pa.string()),
        ("status", pa.string()),
        ("reason", pa.string()),
        ("detect_seconds", pa.float64()),
        ("score_seconds", pa.float64()),
        ("n_nodes", pa.int64()),
        ("n_edges", pa.int64()),
        ("n_true_communities", pa.int64()),
        ("mixing", pa.float64()),
        *(
            (name, pa.int64() if score.family == "count" and score.batched else pa.float64())
            for name, score in all_scores().items()
            if name in BUILT_IN_SCORES
        ),
        ("graph_key", pa.string()),
        ("graph_revision", pa.string()),
        ("method_key", pa.string()),
        ("method_revision", pa.string()),
        ("scores_revision", pa.int64()),
        ("graph_source", pa.string()),
        ("own_parts", pa.string()),
        ("labels_part", pa.string()),
        ("run", pa.string()),
    ]
)


# In `own_parts`, the input that stands for a score's own code.
CODE = ""


def as_json(parameters: Mapping[str, Any]) -> str:
    """Return the one spelling of these parameters."""
    return json.dumps(parameters, sort_keys=True, ensure_ascii=False)


def own_label(role: str, name: str) -> str:
    """Return the key in `own_parts` of a user's method, generator or score."""
    return f"{role} {name}"


def job_name(graph_key: str, method_key: str, seed: int | str) -> str:
    return f"{graph_key}-{method_key}-{seed}"


def generator_of(graph_revision: str) -> str:
    """Return the generator that a `graph_revision` names, or "" for a graph that was read."""
    return graph_revision.rpartition("-")[0]


def with_matching(parameters: Mapping[str, Any], matching: str) -> dict[str, Any]:
    """Return a method's parameters as a row shows them."""
    return {**parameters, **({} if matching == "greedy" else {"matching": matching})}


def matching_of(parameters: str) -> str:
    """Return the matching that a row was scored with. Any but the default is among its `parameters`."""
    return str(json.loads(parameters).get("matching", "greedy"))


def join_rows(tables: Iterable[pa.Table], columns: Iterable[str] | None = None) -> pa.Table:
    """Stack result tables. A column that one of them lacks, such as a score added later, is null there."""
    names = RESULTS.names if columns is None else list(columns)
    fields = [RESULTS.field(name) if name in RESULTS.names else pa.field(name, pa.float64()) for name in names]
    return pa.concat_tables([pa.schema(fields).empty_table(), *tables], promote_options="default")


def distinct_rows(rows: pa.Table) -> tuple[list[dict[str, Any]], NDArray[np.intp]]:
    """Return a table's distinct rows, and each row's position among them."""
    firsts, codes = first_rows(rows)
    return rows.take(firsts).to_pylist(), codes


def first_rows(rows: pa.Table) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return where each distinct row first comes, and each row's position among those."""
    codes = np.zeros(len(rows), np.intp)
    for column in rows.columns:
        coded = column.combine_chunks().dictionary_encode("encode")
        if len(coded.dictionary) > 1:
            codes = distinct(codes * np.intp(len(coded.dictionary)) + coded.indices.to_numpy())[1].astype(np.intp)
    return np.unique(codes, return_index=True)[1], codes
