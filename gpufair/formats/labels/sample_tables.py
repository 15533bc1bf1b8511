"""A table of nodes to label, read whole so that it can be extended without losing a cell."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gpufair.core import Floats, Graph, InputError, Labels
from gpufair.formats.labels.labelling import Labelling
from gpufair.formats.labels.matching import label_request
from gpufair.formats.labels.samples import as_sample, find_stands_for
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.containers import read_cells
from gpufair.formats.tables.files import Member, open_file
from gpufair.formats.tables.headers import Clues, find_head
from gpufair.formats.tables.names import as_names, locate, show_some
from gpufair.formats.tables.table import Table, plain_word, table_from_frame
from gpufair.formats.tables.text import Text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DrawnTable:
    """`nodes` has the graph's number of each row's node. `frame` has every column, under the usual names."""

    name: str
    frame: "pd.DataFrame"
    nodes: Labels
    stands_for: Floats

    def followed_by(self, rows: "pd.DataFrame", stands_for: Floats) -> "pd.DataFrame":
        """Return the table with new weights for its own rows, and with more rows below them."""
        import pandas as pd

        return pd.concat([self.frame.assign(stands_for=stands_for), rows], ignore_index=True)


def read_drawn_table(source: Any, graph: Graph) -> DrawnTable:
    import pandas as pd

    table = _open(source)
    titles = [table.title(index) for index in range(table.width)]
    at = {plain_word(title): index for index, title in reversed(list(enumerate(titles)))}
    weights = find_stands_for(table)
    if weights is None or "id" not in at:
        raise InputError(f"{table.name} lacks the columns id and stands_for, so it is no table of nodes to label.")
    ids = as_names(table.filled(at["id"], "has no node id."))
    rows = as_sample(
        Labelling(table.name, ids, {}), table.column(weights), label_request("truth", graph, ReadOptions())
    )
    assert rows.ids is not None and rows.stands_for is not None
    nodes = locate(rows.ids, graph.node_ids)
    if (nodes < 0).any():
        raise InputError(f"{table.name} has {show_some(rows.ids[nodes < 0])}, which the graph lacks.")
    if (repeated := np.flatnonzero(np.bincount(nodes) > 1)).size:
        raise InputError(f"{table.name} lists {show_some(graph.node_ids[repeated])} twice. Keep one row for each node.")

    usual = {"id": "id", "truth": "truth", "standsfor": "stands_for", "name": "name"}
    columns: dict[str, Any] = {}
    for index, title in enumerate(titles):
        title = usual.get(plain_word(title), title)
        unique_title = f"{title} (column {index + 1})" if title in columns else title
        columns[unique_title] = pd.Series(table.column(index).to_pylist(), dtype=object)
    return DrawnTable(table.name, pd.DataFrame(columns).assign(id=graph.node_ids[nodes]), nodes, rows.stands_for)


def _open(source: Any) -> Table:
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "columns"):
            raise InputError(f"The table to extend must be a frame or a file, not {type(source).__name__}.")
        return table_from_frame("The table to extend", source)
    sheet = Member(None, "truth_sheet", "label|truth")
    cells = read_cells(open_file(Path(source).expanduser(), sheet, None), sheet, comments=False)
    if not isinstance(cells, Text):
        return cells

    def is_header(row: list[str]) -> bool:
        return "standsfor" in map(plain_word, row)

    return cells.table(find_head(cells, Clues(is_header, is_header, lambda row: False, "truth_header"), None))
