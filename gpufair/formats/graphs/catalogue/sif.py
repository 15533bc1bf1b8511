"""Cytoscape's SIF. Each line has a node, and then perhaps a kind of relation and the nodes that it has it with."""

from dataclasses import replace

import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, list_names
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import first_missing, nth_cells, split_heads
from gpufair.formats.tables.files import File
from gpufair.formats.tables.text import Text


def _read(file: File, options: ReadOptions) -> Listing:
    # Names may hold spaces only in a file that has tabs.
    rows = Text(file.name, file.utf8, "\t" if b"\t" in file.utf8 else " ").rows(1)
    heads = nth_cells(rows, 0)
    if heads.null_count:
        raise InputError(f"{file.name} is not SIF: row {first_missing(heads) + 1} does not start with a node.")
    if (pair := pc.index(rows.value_lengths(), 2).as_py()) >= 0:
        raise InputError(f"{file.name} is not SIF: row {pair + 1} has two cells, but a relation needs three.")
    listing = list_names("SIF", *split_heads(rows, n_skipped=1), heads)
    n_kinds = len(nth_cells(rows, 1).drop_null().unique())
    notes = (f"Joined the {n_kinds} kinds of relation in {file.name} into one graph.",) if n_kinds > 1 else ()
    return replace(listing, notes=notes)


FORMAT = Format("sif", None, (".sif",), _read)
