"""Writing tables that spreadsheets, other programs and gpufair itself all read."""

import codecs
import csv
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufair.core import Cover, Dataset, Graph, Labels, Levels
from gpufair.core.files import replacing

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
# Text that already has such apostrophes gains one too, so that reading can always take one off.
FORMULA_START = r"'*\s*[=+\-@]"


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a frame without its index, replacing `path` only once it is whole. Undefined values are left empty."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    names = [re.sub(f"^(?={FORMULA_START})", "'", str(name)) for name in frame.columns]
    columns = [_cells(column) for _, column in frame.items()]
    header = io.StringIO()
    is_plain = all(re.fullmatch(r"\w[\w -]*", name) for name in names)
    csv.writer(header, lineterminator="\n", quoting=csv.QUOTE_MINIMAL if is_plain else csv.QUOTE_ALL).writerow(names)
    is_ascii = header.getvalue().isascii() and all(
        pc.all(pc.string_is_ascii(column), min_count=0).as_py()
        for column in columns
        if column.type == pa.large_string()
    )
    with replacing(Path(path), durable=False) as draft, draft.open("xb") as file:
        # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
        file.write((b"" if is_ascii else codecs.BOM_UTF8) + header.getvalue().encode())
        pyarrow.csv.write_csv(pa.table(columns, names=names), file, pyarrow.csv.WriteOptions(include_header=False))


def _cells(column: "pd.Series[Any]") -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    cells = pa.array(column, from_pandas=True)
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    return pc.replace_substring_regex(cells.cast(pa.large_string()), f"^({FORMULA_START})", r"'\1")


def dataset_tables(data: Dataset) -> dict[str, "pd.DataFrame"]:
    """Return the tables `edges`, `truth` and `groups`, as far as the data set has them, which read back as it."""
    import pandas as pd

    graph = data.graph
    edges = pd.DataFrame(graph.node_ids[graph.arcs], columns=["source", "target"])
    if graph.weights is not None:
        edges["weight"] = graph.arc_weights
    if graph.directed:
        edges["type"] = "Directed"
    tables = {"edges": edges}
    names = data.truth.names if isinstance(data.truth, Levels) else [None]
    truths = {name or "community": data.by_level[name].truth for name in names if data.truth is not None}
    if truths:
        covers = {name: Cover.of(own) for name, own in truths.items()}
        tables["truth"] = cover_table(graph, covers)
    if graph.protected_attributes:
        tables["groups"] = pd.DataFrame({"node": graph.node_ids, **graph.protected_attributes})
    return tables


def as_paths(levels: Labels) -> "pd.Series[str]":
    """Return [level, node] labels as a path for each node, such as c2/c7. A node that is left out has none."""
    import pandas as pd

    # A spreadsheet would turn 2/7 into a date and 2:7 into a time, so each step starts with a letter.
    paths = "c" + pd.Series(levels[0]).astype("str")
    for labels in levels[1:]:
        paths += "/c" + pd.Series(labels).astype("str")
    return paths.where(levels[0] >= 0)


def cover_table(graph: Graph, covers: Mapping[str, Cover]) -> "pd.DataFrame":
    """Return `node` and a column for each cover, with as many rows for a node as it needs. `overlapping` reads it."""
    import pandas as pd

    n_rows = np.max([np.ones(graph.n_nodes, int), *(cover.counts for cover in covers.values())], axis=0)
    columns: dict[str, Any] = {"node": np.repeat(graph.node_ids, n_rows)}
    for name, cover in covers.items():
        labels = np.full(n_rows.sum(), -1, np.int32)
        spare = n_rows - cover.counts
        labels[np.arange(len(cover.nodes)) + (spare.cumsum() - spare)[cover.nodes]] = cover.communities
        columns[name] = pd.arrays.IntegerArray(labels, labels < 0)
    return pd.DataFrame(columns)
