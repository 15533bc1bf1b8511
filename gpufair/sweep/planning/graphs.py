"""The graphs of a sweep: recipes, files, collections of files, and graphs in memory."""

import glob
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gpufair import api
from gpufair.core import Dataset, InputError, unknown_name
from gpufair.formats import DATASET_NAMES, ReadOptions
from gpufair.formats.options import group_sources
from gpufair.generators import Generator
from gpufair.store import Store, as_json, content_digest
from gpufair.store.graphs import attributes_digest
from gpufair.store.migration import source_by_name
from gpufair.store.sources import Source, relative_to
from gpufair.sweep.planning.inputs import file_digest
from gpufair.sweep.planning.spec import FILE_KEYS, GeneratedTable, LoadedTable, shortened


@dataclass(frozen=True)
class PlannedGraph:
    """A graph that has been read, or the recipe for one. `key` comes from its content or its recipe alone.

    Attributes
    ----------
    table
        Its [[graphs]] table as it was typed, except that absolute paths are cut short.
    member
        Its name within a collection.
    n_edges
        For a recipe, this is an estimate.
    identities
        A stored row is of this graph, or of an earlier version of it, if its `Source.identity` is one of these.
    """

    key: str
    name: str
    revision: str
    table: Mapping[str, Any]
    n_edges: float
    generator: Generator | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    parameters_json: str = "{}"
    seed: int = 0
    data: Dataset | None = None
    source: Source | None = None
    member: str | None = None
    identities: tuple[str, ...] = ()

    @property
    def kind(self) -> tuple[str, str]:
        """What the instances of one recipe, or the members of one collection, share."""
        return self.name, self.parameters_json

    @property
    def columns(self) -> dict[str, Any]:
        """The columns of its rows that are known before the graph has been generated."""
        return {
            "graph": self.name,
            "graph_member": self.member,
            "graph_source": self.source.text if self.source else None,
            "graph_key": self.key,
            "graph_revision": self.revision,
            "graph_parameters": self.parameters_json,
            "graph_seed": self.seed,
        }

    @cached_property
    def attributes(self) -> str | None:
        """A hash of its node attributes, if it was read and has any."""
        return attributes_digest(self.data.graph) if self.data else None

    @property
    def maker(self) -> str:
        """Its generator, its collection or else its own key. Only graphs with the same maker may share a name."""
        if self.generator:
            return self.generator.name
        return self.source.collection if self.source and self.source.collection else self.key


def content_key(*content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def recipes(table: GeneratedTable, generator: Generator, own_revision: str | None) -> list[PlannedGraph]:
    parameters = generator.resolve(table.others)
    revision = f"{generator.name}-{own_revision or generator.revision_for(parameters)}"
    text = as_json(parameters)
    n_edges = generator.n_edges_for(parameters)
    typed = {"generator": generator.name}
    name = table.name or generator.name
    return [
        PlannedGraph(
            content_key(revision, text, seed), name, revision, typed, n_edges, generator, parameters, text, seed
        )
        for seed in range(table.seed, table.seed + table.instances)
    ]


def load_graphs(table: LoadedTable, folder: Path, store: Store) -> Iterator[PlannedGraph]:
    """Read the graph of a table, or each graph of its collection."""
    known = [*LoadedTable.model_fields, *(option.name for option in fields(ReadOptions))]
    for key in table.others.keys() - set(known):
        raise unknown_name("key", key, known)
    if table.dataset and table.dataset.lower() not in DATASET_NAMES:
        raise unknown_name("data set", table.dataset, DATASET_NAMES)
    given = {key: value for key, value in table if value is not None and key != "name"}
    typed = _as_typed(given)
    members = _members(given, folder)
    if members is None:
        data, source = _read(given, folder, store, table.name)
        graph = _planned(data, table.name or data.name, typed, source, None)
        by_name = source_by_name(graph.name, given.get("file") or given.get("dataset", ""))
        yield replace(graph, identities=(source.identity, by_name.identity))
        return
    name = table.name or typed.get("file", "graphs")
    pattern = relative_to(store, folder / Path(given["file"]).expanduser()) if "file" in typed else name
    collection = as_json({**typed, "file": pattern})
    for member, own in members.items():
        data, source = _read(own, folder, store, f"{name}/{member}")
        yield _planned(data, name, typed, replace(source, collection=collection), member)


def _as_typed(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that a sweep file could hold, without the objects in memory."""
    listed = (
        "columns",
        "groups_column",
        "truth_column",
        *(["groups"] if isinstance(group_sources(given.get("groups"))[0], str) else []),
    )
    typed = {key: value for key, value in given.items() if isinstance(value, str | int) or key in listed}
    return typed | {key: shortened(typed[key]) for key in FILE_KEYS if key in typed}


def _planned(data: Dataset, name: str, typed: Mapping[str, Any], source: Source, member: str | None) -> PlannedGraph:
    key = content_digest(data)[:16]
    data = replace(data, graph=replace(data.graph, source_nodes=None))
    return PlannedGraph(
        key,
        name,
        key,
        typed,
        data.graph.n_edges,
        data=data,
        source=source,
        member=member,
        identities=(source.identity,),
    )


def _read(given: Mapping[str, Any], folder: Path, store: Store, name: str | None) -> tuple[Dataset, Source]:
    paths = {
        key: folder / Path(given[key]).expanduser() for key in ("file", "truth") if isinstance(given.get(key), str)
    }
    options = {**given, **paths}
    groups = group_sources(given.get("groups"))
    for index, source in enumerate(groups):
        if isinstance(source, str) and (path := folder / Path(source).expanduser()).is_file():
            groups[index] = paths["groups" if len(groups) == 1 else f"groups {index + 1}"] = path
            options["groups"] = groups
    key = next(key for key in ("file", "dataset", "data") if key in options)
    data = api.load(options.pop(key).lower() if key == "dataset" else options.pop(key), **options)
    plain = _as_typed(given)
    if plain.keys() != given.keys():
        # A graph in memory has no path, so its name identifies it. Without a name, no later graph can replace it.
        plain["data"] = name or content_digest(data)[:16]
    files = {key: relative_to(store, path) for key, path in paths.items()}
    read_as = {key: value for key, value in plain.items() if key not in paths}
    return data, Source(read_as, files, {key: file_digest(path) for key, path in paths.items()})


def _members(given: Mapping[str, Any], folder: Path) -> dict[str, dict[str, Any]] | None:
    """Return the keys for each member of a collection, or None if the table is one graph."""
    key = "data" if "data" in given else "file"
    if type(graphs := given.get(key)) is dict:
        if not graphs:
            raise InputError(f"{key} is an empty dict, which leaves nothing to run.")
        by_member = {
            name for name in FILE_KEYS if type(given.get(name)) is dict and given[name].keys() == graphs.keys()
        }
        return {str(one): {**given, **{name: given[name][one] for name in {key, *by_member}}} for one in graphs}
    if key == "data" or not isinstance(graphs, str) or "*" not in graphs or (folder / graphs).is_file():
        return None
    patterns = {
        name: _pieces(given[name]) for name in FILE_KEYS if isinstance(given.get(name), str) and "*" in given[name]
    }
    for name, pieces in patterns.items():
        if len(pieces) != len(patterns["file"]):
            raise InputError(f"{name} is paired with file by what each * matched, so it needs as many of them.")
    matched = _matches(patterns["file"], folder)

    def path(name: str, stars: Sequence[str]) -> str:
        return "".join(text + star for text, star in zip(patterns[name][::2], [*stars, ""], strict=True))

    # A pattern such as nets/*.csv also matches the truths, nets/*_classes.csv.
    companions = {path(name, stars) for stars in matched for name in patterns.keys() - {"file"}}
    members = {
        "/".join(star.strip("/") for star in stars if star) or ".": {
            **given,
            **{name: path(name, stars) for name in patterns},
        }
        for stars in matched
        if path("file", stars) not in companions
    }
    if not members:
        raise InputError(f"No file matches {graphs} in {folder}.")
    for own in members.values():
        for name in patterns:
            if not (folder / own[name]).is_file():
                raise InputError(f"{own['file']} has no {name}: there is no file {own[name]}.")
    return members


def _pieces(pattern: str) -> list[str]:
    """Split a pattern into a list in which plain text and stars alternate."""
    return re.split(r"(\*\*/|\*+)", str(Path(pattern).expanduser()))


def _matches(pieces: Sequence[str], folder: Path) -> list[tuple[str, ...]]:
    """Return what the stars matched in each file."""
    pattern = "".join(piece if index % 2 else glob.escape(piece) for index, piece in enumerate(pieces))
    stars = {"**/": "((?:.*/)?)"}
    regex = "".join(
        stars.get(piece, "([^/]*)") if index % 2 else re.escape(piece) for index, piece in enumerate(pieces)
    )
    paths = (path for path in glob.glob(pattern, root_dir=folder, recursive=True) if (folder / path).is_file())  # noqa: PTH207
    return [found.groups() for path in sorted(paths) if (found := re.fullmatch(regex, path))]


def named_apart(graphs: Sequence[PlannedGraph], taken: Mapping[str, set[str]]) -> list[PlannedGraph]:
    """Where different graphs have one name, add to it what their tables differ in.

    `taken` has the makers of the store's other graphs, by name.
    """
    tables: dict[str, dict[str, Mapping[str, Any]]] = {}
    for graph in graphs:
        tables.setdefault(graph.name, {}).setdefault(graph.maker, graph.table)
    names = {}
    in_use = {name: set(makers) for name, makers in taken.items()}
    for name, makers in tables.items():
        for maker, own in makers.items():
            others = [table for other, table in makers.items() if other != maker]
            # To tell this table from each of the others, the first key in which the two differ is enough.
            firsts = {next((key for key in own if table.get(key) != own[key]), None) for table in others}
            keys = [key for key in own if key in firsts]
            # With no such key, the plain name goes to a table that is alone or that has fewer keys than another.
            is_enough = keys or not others or len(own) < max(map(len, others))
            options = [_qualified(name, own, keys)] if is_enough else []
            options += [_qualified(name, own, list(own)), f"{name} ({content_key(maker)[:6]})"]
            names[name, maker] = next((one for one in options if in_use.get(one, set()) <= {maker}), options[-1])
            in_use.setdefault(names[name, maker], set()).add(maker)
    return [
        graph if (name := names[graph.name, graph.maker]) == graph.name else replace(graph, name=name)
        for graph in graphs
    ]


def _qualified(name: str, table: Mapping[str, Any], keys: Sequence[str]) -> str:
    return f"{name} ({', '.join(f'{key}={table[key]}' for key in keys)})" if keys else name
