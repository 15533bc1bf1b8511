"""Gathering stores from several machines into one."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import InputError
from gpufair.store.folder import Store, new_part_name
from gpufair.store.graphs import graph_paths
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.parts import DamagedPartError, copy_part, read_facts, write_part
from gpufair.store.results import mixed_versions, read_result_part
from gpufair.store.schema import distinct_rows, generator_of
from gpufair.store.sources import with_moved_sources
from gpufair.store.upkeep import Changes, GraphNames, apply_changes, renamed

_NAMES = [
    "graph",
    "graph_key",
    "graph_member",
    "graph_parameters",
    "graph_revision",
    "method",
    "method_revision",
    "own_parts",
]
_AGAIN = "Run the older one's sweep again."


def merge_stores(sources: Iterable[str | os.PathLike[str]], out: str | os.PathLike[str]) -> int:
    """Add the jobs of other stores to `out`, a new or existing store, and return how many were added.

    A job that several stores have is kept once: a finished one before a failure, and one whose labels can be read
    before one whose labels cannot. Every file is checked in full, and no damaged one is copied.
    The sources are not changed. Stores whose rows must not be pooled are refused before anything is written.
    """
    target = Store.at(out)
    stores = [store for store in map(Store.open, sources) if store.path.resolve() != target.path.resolve()]
    _, *others = inventories = [Inventory.take(store, thorough=True) for store in (target, *stores)]
    damaged = [path for inventory in inventories for path in inventory.damaged]
    for path in damaged:
        if path.parent.name == "results":
            raise DamagedPartError(f"{path} is damaged or missing. Run its sweep again before merging.")
    names = _common_names(inventories)

    with target.locked():
        _put_in_order(target)
        for source in others:
            _copy_records_and_graphs(source, target)
            # A file of labels that one store has lost may be sound in another.
            _copy_labels(source, target, (path.stem for path in damaged))
        n_added = sum(_add_rows(source, target, names) for source in others)
        _put_in_order(target)

    for path in damaged:
        if path.parent.name != "superseded" and not (target.path / path.parent.name / path.name).exists():
            warnings.warn(f"{path} is damaged or missing, and is left out. The scores are kept.", stacklevel=2)
    for sentence in mixed_versions(RowIndex.read(target.parts("results"), ()).blocks.to_pandas()):
        warnings.warn(sentence, stacklevel=2)
    return n_added


def _put_in_order(store: Store) -> None:
    inventory = Inventory.take(store)
    apply_changes(inventory, Changes(inventory.rows.best(~inventory.rows.is_superseded)))


def _meanings(row: Mapping[str, Any], name: str) -> Iterator[tuple[object, str, object, str]]:
    """Yield each thing about a row that all stores must agree on.

    Each is a key to compare it under, its name in a message, its value, and the remedy if the stores disagree.
    """
    graph = (name, row["graph_member"], row["graph_parameters"])
    method = row["method"]
    yield graph, f"the graph {name!r}", row["graph_revision"], f"{_AGAIN} Two graphs need two names."
    maker = generator_of(row["graph_revision"]), row["graph_member"] is None
    yield name, f"the graph {name!r}", maker, "Two graphs need two names."
    yield ("method", method), f"the revision of {method}", row["method_revision"], _AGAIN
    for part, inputs in json.loads(row["own_parts"] or "{}").items():
        for source, digest in inputs.items():
            yield (part, source), f"{source or 'the code'} of the {part}", digest, _AGAIN


def _common_names(inventories: Sequence[Inventory]) -> GraphNames:
    """Check that each name means the same in every store, and return the first name and member of each graph."""
    names: dict[str, str] = {}
    members: dict[str, str | None] = {}
    meanings: dict[object, tuple[object, Store]] = {}
    for inventory in inventories:
        store = inventory.store
        rows = inventory.rows
        for row in distinct_rows(rows.blocks.filter(~rows.is_superseded).select(_NAMES))[0]:
            key = row["graph_key"]
            name = names.setdefault(key, row["graph"])
            row["graph_member"] = members.setdefault(key, row["graph_member"])
            claims = list(_meanings(row, name))
            if facts := inventory.graphs.get(key):
                remedy = "Generate graphs with one version of NumPy."
                claims.append((key, f"the edges of {name!r} ({key})", facts["digest"], remedy))
            for identity, subject, meaning, remedy in claims:
                first_meaning, first = meanings.setdefault(identity, (meaning, store))
                if first_meaning != meaning:
                    raise InputError(
                        f"{first.path} and {store.path} differ in {subject}, so they cannot be merged. {remedy}"
                    )
    return {"graph": names, "graph_member": members}


def _copy_records_and_graphs(source: Inventory, target: Store) -> None:
    runs = (source.store.path / "sweeps").glob("????????T??????-????????*")
    records = [path for run in runs for path in (run, *run.rglob("*")) if path.is_file()]
    graphs = [path for key in source.graphs for path in graph_paths(source.store, key)]
    for path in (*records, *graphs):
        if not (copy := target.path / path.relative_to(source.store.path)).exists():
            copy_part(path, copy)


def _copy_labels(source: Inventory, target: Store, names: Iterable[str]) -> None:
    for name in source.labels & set(names):
        original = source.store.part("labels", name)
        copy = target.part("labels", name)
        # A store that was copied while its sweep ran can hold only the start of a part.
        if not copy.exists() or read_facts(copy)["n_rows"] < read_facts(original)["n_rows"]:
            copy_part(original, copy)


def _add_rows(source: Inventory, target: Store, names: GraphNames) -> int:
    """Copy the rows that are better than any that the target has for their job, and count their jobs."""
    n_added = 0
    for path, is_wanted in _wanted_rows(source, target):
        rows = read_result_part(path).filter(is_wanted)
        _copy_labels(source, target, rows["labels_part"].unique().to_pylist())
        rows = with_moved_sources(rows, source.store, target)
        write_part(target.part("results", new_part_name()), renamed(rows, names))
        n_added += len(rows["job"].unique())
    return n_added


def _wanted_rows(source: Inventory, target: Store) -> list[tuple[Path, NDArray[np.bool_]]]:
    offered = [path for path in source.rows.parts if path.parent.name == "results"]
    labels = source.labels | {path.stem for path in target.parts("labels")}
    both = RowIndex.read([*target.parts("results"), *offered], labels)
    is_best = both.best(~both.is_superseded)
    return [(path, chosen) for path, chosen in both.by_part(is_best) if path in source.rows.parts and chosen.any()]
