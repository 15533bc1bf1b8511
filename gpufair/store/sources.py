"""Where a graph came from, as the `graph_source` column says it.

A graph's name cannot serve for that: a name can change, and two graphs can share one.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from gpufair.store.folder import Store
from gpufair.store.schema import as_json, with_values

# This begins a path whose folder is given only as a hash.
_HIDDEN = ".../"


@dataclass(frozen=True)
class Source:
    """How a graph was read. Paths are relative to the store, so that a project can be moved whole.

    Attributes
    ----------
    options
        The reading options, and the name of a data set or of a graph in memory.
    files, digests
        The path and the hash of each input file, by the key of the sweep file that names it.
    collection
        The pattern that the graph's file matched, if the graph is one of a collection.
    """

    options: Mapping[str, Any]
    files: Mapping[str, str] = field(default_factory=dict)
    digests: Mapping[str, str] = field(default_factory=dict)
    collection: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Source":
        return cls(**json.loads(text))

    @cached_property
    def text(self) -> str:
        return as_json(asdict(self))

    @property
    def identity(self) -> str:
        """What stays the same when the files are edited."""
        return as_json({**self.options, **self.files})


def relative_to(store: Store, path: Path) -> str:
    """Return the path from a store to an input file.

    If the two share no folder but the root, that would spell out the file's absolute path. Its folder is then hashed.
    """
    # The folders are resolved, but not the file: pointing a link elsewhere is a way of editing it.
    folder = path.parent.resolve()
    store_folder = store.path.resolve()
    if os.path.commonpath([folder, store_folder]) == folder.anchor:
        return f"{_HIDDEN}{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}/{path.name}"
    return os.path.relpath(folder / path.name, store_folder)


def with_moved_sources(rows: pa.Table, origin: Store, target: Store) -> pa.Table:
    """Return rows of one store with the `graph_source` that they must have in another."""

    def moved(text: str) -> str:
        source = Source.parse(text)
        files = {
            key: path if path.startswith(_HIDDEN) else relative_to(target, origin.path / path)
            for key, path in source.files.items()
        }
        return replace(source, files=files).text

    coded = rows["graph_source"].combine_chunks().dictionary_encode()
    sources = pa.array(map(moved, coded.dictionary.to_pylist()), pa.string())
    return with_values(rows, "graph_source", sources.take(coded.indices))
