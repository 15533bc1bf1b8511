"""A graph as a sweep's store keeps it: a file of edges between row numbers, beside a file of nodes."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Cover, Dataset, Graph, InputError, Labels, Levels
from gpufair.core.dataset import UNLABELLED

# What the name of a column of the nodes file begins with, if it is a node attribute or a protected one.
ATTRIBUTE = "attribute:"
GROUPING = "group:"
GRAPH_FACTS = ("n_self_loops", "n_duplicates", "n_zero_weights", "weights_name", "unused_numbers", "absent_by_group")
STORED_NAME = re.compile(r"(.+)\.(edges|nodes)\.parquet")


def read_stored(path: Path) -> Dataset | None:
    """Return the data set of either of its two files, or None if this is some other Parquet file."""
    import pyarrow.parquet as pq

    edges, nodes = (path.with_name(STORED_NAME.sub(rf"\1.{kind}.parquet", path.name)) for kind in ("edges", "nodes"))
    try:
        if b"gpufair" not in (pq.read_schema(path).metadata or {}):
            return None
    except (OSError, pa.ArrowException):
        return None
    try:
        tables = [pq.read_table(file, page_checksum_verification=True) for file in (edges, nodes)]
        return stored_dataset(tables[0], tables[1], json.loads(tables[1].schema.metadata[b"gpufair"]))
    except (OSError, pa.ArrowException, KeyError, TypeError):
        raise InputError(f"A stored graph needs both {edges} and {nodes.name}. One is damaged or missing.") from None


def stored_dataset(edges: pa.Table, nodes: pa.Table, facts: Mapping[str, Any]) -> Dataset:
    ends = np.stack([edges["source"].to_numpy(), edges["target"].to_numpy()], axis=1)
    weights = edges["weight"].to_numpy() if "weight" in edges.column_names else None
    known = {name: facts[name] for name in GRAPH_FACTS if name in facts}
    known["unused_numbers"] = tuple(known.get("unused_numbers", ()))
    groups, group_ids = _numbered(nodes, "group")
    graph = replace(
        Graph.from_edges(ends, len(nodes), weights, directed=facts.get("directed", False)),
        ids=nodes["id"].to_numpy() if facts["has_ids"] else None,
        groups=groups,
        group_ids=group_ids,
        groupings={name: column.to_numpy() for name, column in _columns(nodes, GROUPING)},
        node_values={name: np.fromiter(column.to_pylist(), object) for name, column in _columns(nodes, ATTRIBUTE)},
        **known,
    )
    name = facts["name"]
    notes = tuple(facts.get("notes", ()))
    stands_for = nodes["stands_for"].to_numpy() if "stands_for" in nodes.column_names else None

    def with_truth(level: str | None) -> Dataset:
        truth_column = level or facts.get("truth_column")
        if (column := of_level("memberships", level)) in nodes.column_names:
            cover = _cover(nodes[column].combine_chunks(), facts[of_level("community_ids", level)])
            return Dataset(graph, cover, name, notes=notes, truth_column=truth_column, stands_for=stands_for)
        truth, community_ids = _numbered(nodes, "truth", level)
        labelled = None if truth is None else truth != UNLABELLED
        return Dataset(graph, truth, name, community_ids, notes, truth_column, labelled, stands_for)

    if "levels" not in facts:
        return with_truth(None)
    levels = Levels({level: with_truth(level).truth for level in facts["levels"]})
    return Dataset(graph, levels, name, notes=notes, stands_for=stands_for)


def of_level(name: str, level: str | None) -> str:
    """Return the name of a column, or of a fact in the footer, for one of several truths."""
    return name if level is None else f"{name}:{level}"


def _cover(memberships: pa.ListArray, names: list[Any] | None) -> Cover:
    nodes = memberships.value_parent_indices().to_numpy()
    communities = memberships.flatten().to_numpy()
    community_ids = pa.array(names).to_numpy(zero_copy_only=False) if names else None
    return Cover.from_pairs(nodes, communities, len(memberships), community_ids)


def _columns(nodes: pa.Table, prefix: str) -> list[tuple[str, pa.ChunkedArray]]:
    return [(name.removeprefix(prefix), nodes[name]) for name in nodes.column_names if name.startswith(prefix)]


def _numbered(nodes: pa.Table, kind: str, level: str | None = None) -> tuple[Labels | None, NDArray[Any] | None]:
    """Return each node's number and the name of each number, where the file has them."""
    column = of_level(kind, level)
    names = of_level(f"{kind}_name", level)
    if column not in nodes.column_names or nodes[column].null_count == len(nodes):
        return None, None
    numbers = nodes[column].fill_null(UNLABELLED).to_numpy()
    if names not in nodes.column_names:
        return numbers, None
    used, firsts = np.unique(numbers, return_index=True)
    return numbers, nodes[names].take(firsts[used != UNLABELLED]).to_numpy()
