"""The columns of the result and label tables."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Floats
from gpufair.core.arrays import distinct
from gpufair.metrics import SCORES, all_scores

STATUSES = ("ok", "failed", "timeout", "skipped")
FAILURES = ("failed", "timeout")

BUILT_IN_SCORES = frozenset(SCORES.built_in)
# These engines are gpufair's own code, so their rows name no library. Any other is named after its library.
OWN_ENGINES = ("kernel", "numpy", "scipy")
# This number rises whenever a built-in score is added or revised. A row with another value is to be scored again.
SCORES_REVISION = sum(score.revision for score in SCORES.built_in.values())
# Each part's footer has these revisions, from which a later gpufair tells which of its scores are still right.
REVISED_SCORES = {name: score.revision for name, score in SCORES.built_in.items() if score.revision > 1}

RESULTS = pa.schema(
    [
        ("job", pa.string()),
        ("graph", pa.string()),
        ("graph_parameters", pa.string()),
        ("graph_seed", pa.int64()),
        ("graph_member", pa.string()),
        ("level", pa.string()),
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
        ("doubt", pa.string()),
        ("labels_part", pa.string()),
        ("run", pa.string()),
    ]
)

# The columns that name a graph. A sweep brings them up to date for the graphs that it has.
GRAPH_NAMES = ("graph", "graph_member", "graph_source")
# In a score's entry in `own_parts`, the digest of its code is under this key, beside those of the files that it read.
CODE = ""


def as_json(parameters: Mapping[str, Any]) -> str:
    """Return parameters as JSON, with sorted keys so that equal parameters give equal text."""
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


def schema_of(columns: Iterable[str]) -> pa.Schema:
    """Return the schema of these columns of the results. One that is not built in is a user's score."""
    built_in = set(RESULTS.names)
    return pa.schema([RESULTS.field(name) if name in built_in else pa.field(name, pa.float64()) for name in columns])


def with_columns(rows: pa.Table, columns: Iterable[str]) -> pa.Table:
    """Return exactly these columns. One that the rows lack, such as a score added later, is null."""
    schema = schema_of(columns)
    present = set(rows.column_names)
    values = [rows[field.name] if field.name in present else pa.nulls(len(rows), field.type) for field in schema]
    return pa.table(values, names=schema.names)


def with_values(rows: pa.Table, column: str, values: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(column), column, values)


def join_rows(tables: Iterable[pa.Table], columns: Iterable[str] = tuple(RESULTS.names)) -> pa.Table:
    """Stack result tables, under these columns and any others that some of them have."""
    return pa.concat_tables([schema_of(columns).empty_table(), *tables], promote_options="default")


def score_array(values: Floats, kind: pa.DataType) -> pa.Array:
    """Return scores with undefined ones as null, which every reader's averages leave out."""
    return pa.array(values, from_pandas=True).cast(kind)


def is_among(column: pa.ChunkedArray, values: Iterable[str]) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(column, pa.array(list(values), pa.string())).to_numpy(), bool)


def distinct_rows(rows: pa.Table) -> tuple[list[dict[str, Any]], NDArray[np.intp]]:
    """Return a table's distinct rows, and each row's position among them."""
    codes = row_codes(rows)
    return rows.take(np.unique(codes, return_index=True)[1]).to_pylist(), codes


def row_codes(rows: pa.Table) -> NDArray[np.intp]:
    """Number a table's rows from 0, so that equal rows share a number."""
    codes = np.zeros(len(rows), np.intp)
    for column in rows.columns:
        coded = column.combine_chunks().dictionary_encode("encode")
        if len(coded.dictionary) > 1:
            codes = distinct(codes * np.intp(len(coded.dictionary)) + coded.indices.to_numpy())[1].astype(np.intp)
    return codes
