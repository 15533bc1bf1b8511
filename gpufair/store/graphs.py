"""Each graph's edges and weights, node ids, truth and groups, kept so that rescoring and reports need no input file."""

import hashlib
import json
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpufair.core import Cover, Dataset, Graph
from gpufair.core.dataset import UNLABELLED
from gpufair.formats.graphs.stored import ATTRIBUTE, GRAPH_FACTS, GROUPING, stored_dataset
from gpufair.store.folder import Store
from gpufair.store.label_lists import cover_as_list
from gpufair.store.parts import Encoded, encode, flagging_damage, read_facts, read_part, write_encoded


def graph_paths(store: Store, key: str) -> tuple[Path, Path]:
    return store.part("graphs", f"{key}.edges"), store.part("graphs", f"{key}.nodes")


def has_graph(store: Store, key: str) -> bool:
    return all(path.is_file() for path in graph_paths(store, key))


def graph_facts(store: Store, key: str) -> dict[str, Any]:
    return read_facts(graph_paths(store, key)[1])


def content_digest(data: Dataset) -> str:
    """Return a hash of all that is stored of a data set except its name."""
    content = hashlib.sha256(data.graph.digest.encode())
    truth = cover_as_list(data.truth) if isinstance(data.truth, Cover) else data.truth
    content.update(b"none" if truth is None else np.asarray(truth, "<i4").tobytes())
    all_names = [data.graph.ids, data.community_ids]
    if data.graph.groups is not None:
        content.update(data.graph.groups.astype("<i4").tobytes())
        # Groups that were read as 0..k-1 have those names in the keys of existing stores.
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
    """Return a hash of the nodes' attributes, if they have any. No key has them: few jobs read them."""
    listed = sorted((name, values.tolist()) for name, values in graph.node_values.items())
    text = json.dumps(listed, default=lambda value: sorted(map(str, value)) if isinstance(value, Set) else str(value))
    return hashlib.sha256(text.encode()).hexdigest()[:16] if listed else None


def write_graph(store: Store, key: str, data: Dataset) -> None:
    for path, file in zip(graph_paths(store, key), encode_graph(data), strict=True):
        write_encoded(path, file)


def encode_graph(data: Dataset, inputs: Mapping[str, str] | None = None) -> tuple[Encoded, Encoded]:
    """Return the files of `graph_paths`. `inputs` are the files that a user's generator read."""
    graph = data.graph
    nodes = {"id": pa.array(graph.node_ids), "truth": pa.nulls(graph.n_nodes, pa.int32())}
    for column, numbers, names in (("truth", data.truth, data.community_ids), ("group", graph.groups, data.group_ids)):
        if isinstance(numbers, Cover):
            offsets = pa.array(np.append(0, numbers.counts.cumsum()), pa.int32())
            nodes["memberships"] = pa.ListArray.from_arrays(offsets, numbers.communities)
        elif numbers is not None:
            nodes[column] = pa.array(np.asarray(numbers), pa.int32(), mask=numbers == UNLABELLED)
            if names is not None:
                nodes[f"{column}_name"] = pa.array(names).take(nodes[column])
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
        "notes": data.notes,
        **{name: getattr(graph, name) for name in GRAPH_FACTS},
    }
    if data.overlaps:
        facts["community_ids"] = None if data.community_ids is None else data.community_ids.tolist()
    by_edge, by_node = pa.table(edges), pa.table(nodes)
    return encode(by_edge.schema, [by_edge], use_dictionary=False), encode(by_node.schema, [by_node], facts)


def read_graph(store: Store, key: str) -> Dataset:
    edges_path, nodes_path = graph_paths(store, key)
    with flagging_damage(edges_path):
        edges = read_part(edges_path)
    with flagging_damage(nodes_path):
        nodes, facts = read_part(nodes_path), read_facts(nodes_path)
    return stored_dataset(edges, nodes, facts)
