"""Each graph's edges and weights, node ids, truth and groups, kept so that rescoring and reports need no input file."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpufair.core import Cover, Dataset, Graph, Levels
from gpufair.core.dataset import UNLABELLED
from gpufair.core.hierarchy import WHOLE
from gpufair.formats.graphs.stored import ATTRIBUTE, GRAPH_FACTS, GROUPING, of_level, stored_dataset
from gpufair.store.folder import Store
from gpufair.store.label_lists import cover_as_list
from gpufair.store.parts import Encoded, encode, read_facts, read_part

# Matches the folders of an absolute path in a sentence. A folder's name may have spaces, but not at its end.
_FOLDERS = re.compile(r"""(?<![^\s'"(])/(?:[^/]*[^/\s]/)+""")


def graph_paths(store: Store, key: str) -> tuple[Path, Path]:
    return store.part("graphs", f"{key}.edges"), store.part("graphs", f"{key}.nodes")


def has_graph(store: Store, key: str) -> bool:
    return all(path.is_file() for path in graph_paths(store, key))


def graph_facts(store: Store, key: str) -> dict[str, Any]:
    return read_facts(graph_paths(store, key)[1])


def _truths(data: Dataset) -> dict[str | None, Dataset]:
    """Return a data set for each of several truths, by its name; or the data set itself, under None."""
    return {level: one for level, one in data.by_level.items() if level != WHOLE}


def content_digest(data: Dataset) -> str:
    """Return a hash of all that is stored of a data set except its name."""
    content = hashlib.sha256(data.graph.digest.encode())
    all_names = [data.graph.ids]
    for level, one in _truths(data).items():
        truth = cover_as_list(one.truth) if isinstance(one.truth, Cover) else one.truth
        content.update(b"none" if truth is None else np.asarray(truth, "<i4").tobytes())
        all_names += [one.community_ids] if level is None else [np.array([level]), one.community_ids]
    if data.stands_for is not None:
        content.update(b"sample" + data.stands_for.astype("<f8").tobytes())
    if data.graph.groups is not None:
        content.update(data.graph.groups.astype("<i4").tobytes())
        # Existing stores hashed the numbers 0..k-1 as the names of such groups, and their keys must not change.
        is_read_as_numbers = data.group_ids is None and bool(data.graph.groupings)
        all_names.append(np.unique(data.graph.groups) if is_read_as_numbers else data.group_ids)
    for name, values in list(data.graph.groupings.items())[1:]:
        all_names += [np.array([name]), values]
    for names in all_names:
        if names is not None and names.dtype.kind in "iu":
            content.update(b"numbers" + names.astype("<i8").tobytes())
        else:
            content.update(repr(None if names is None else names.tolist()).encode())
    return content.hexdigest()


def attributes_digest(graph: Graph) -> str | None:
    """Return a hash of the nodes' attributes, if any. A graph's key leaves them out, because few jobs read them."""
    listed = sorted((name, values.tolist()) for name, values in graph.node_values.items())
    text = json.dumps(listed, default=lambda value: sorted(map(str, value)) if isinstance(value, Set) else str(value))
    return hashlib.sha256(text.encode()).hexdigest()[:16] if listed else None


def without_folders(notes: Iterable[str]) -> list[str]:
    """Cut each absolute path in a reader's notes down to the file's name. Whoever gets the store need not see more."""
    return [_FOLDERS.sub("", note) for note in notes]


def graph_files(store: Store, key: str, data: Dataset, inputs: Mapping[str, str] | None = None) -> dict[Path, Encoded]:
    """Return a graph's two files. `inputs` are the files that a user's generator read to make it."""
    graph = data.graph
    nodes = {"id": pa.array(graph.node_ids), "truth": pa.nulls(graph.n_nodes, pa.int32())}
    of_truths: dict[str, Any] = {}
    # With several truths, the finest is also written under the plain column names, such as `truth`.
    for level, one in ({None: data.finest} | _truths(data)).items():
        if isinstance(one.truth, Cover):
            offsets = pa.array(np.append(0, one.truth.counts.cumsum()), pa.int32())
            nodes[of_level("memberships", level)] = pa.ListArray.from_arrays(offsets, one.truth.communities)
            names = one.community_ids
            of_truths[of_level("community_ids", level)] = None if names is None else names.tolist()
        elif one.truth is not None:
            nodes |= _numbered_columns("truth", level, np.asarray(one.truth), one.community_ids)
    if isinstance(data.truth, Levels):
        of_truths["levels"] = data.truth.names
    elif data.truth_column:
        of_truths["truth_column"] = data.truth_column
    if data.stands_for is not None:
        nodes["stands_for"] = pa.array(data.stands_for)
    if graph.groups is not None:
        nodes |= _numbered_columns("group", None, graph.groups, data.group_ids)
    for prefix, columns in ((GROUPING, graph.groupings), (ATTRIBUTE, graph.node_values)):
        for name, values in columns.items():
            try:
                nodes[prefix + name] = pa.array(values)
            except (pa.ArrowException, OverflowError):
                nodes[prefix + name] = pa.array([None if value is None else str(value) for value in values])
    edges: dict[str, Any] = dict(zip(("source", "target"), graph.arcs.T, strict=True))
    if graph.weights is not None:
        edges["weight"] = graph.arc_weights
    facts = {
        "inputs": inputs or {},
        "attributes": attributes_digest(graph),
        "name": data.name,
        "digest": content_digest(data),
        "has_ids": graph.ids is not None,
        "directed": graph.directed,
        "notes": without_folders(data.notes),
        **{name: getattr(graph, name) for name in GRAPH_FACTS},
        **of_truths,
    }
    by_edge = pa.table(edges)
    by_node = pa.table(nodes)
    edges_path, nodes_path = graph_paths(store, key)
    return {
        edges_path: encode(by_edge.schema, [by_edge], **_encodings(by_edge, sorted_columns=["source", "target"])),
        nodes_path: encode(by_node.schema, [by_node], facts, **_encodings(by_node, sorted_columns=["id"])),
    }


def _encodings(table: pa.Table, sorted_columns: Sequence[str]) -> dict[str, Any]:
    """Return Parquet options that store sorted integers as differences, and use dictionaries where values repeat."""
    as_differences = [name for name in sorted_columns if pa.types.is_signed_integer(table[name].type)]
    return {
        "column_encoding": dict.fromkeys(as_differences, "DELTA_BINARY_PACKED"),
        "use_dictionary": [name for name in table.column_names if name not in (*sorted_columns, "weight")],
        "write_statistics": False,
    }


def _numbered_columns(
    column: str, level: str | None, numbers: NDArray[Any], names: NDArray[Any] | None
) -> dict[str, pa.Array]:
    values = pa.array(numbers, pa.int32(), mask=numbers == UNLABELLED)
    named = {} if names is None else {of_level(f"{column}_name", level): pa.array(names).take(values)}
    return {of_level(column, level): values, **named}


def read_graph(store: Store, key: str) -> Dataset:
    edges_path, nodes_path = graph_paths(store, key)
    return stored_dataset(read_part(edges_path), read_part(nodes_path), read_facts(nodes_path))
