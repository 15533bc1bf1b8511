"""A truth that is a labelled sample: a table with the column `stands_for`, which someone has filled in."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Floats
from gpufair.core.wording import counted
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.cells import NUMBER, TEXT, Cells, as_cells, matches
from gpufair.formats.tables.names import Names, as_names
from gpufair.formats.tables.table import Table, plain_word


def find_stands_for(table: Table) -> int | None:
    return next((index for index in range(table.width) if plain_word(table.title(index)) == "standsfor"), None)


def as_sample(labelling: Labelling, stands_for: Cells, request: LabelRequest) -> Labelling:
    """Return the labelling with what each row stands for, undoing what a person or a spreadsheet does to the table."""
    columns = {title: _without_question_marks(cells) for title, cells in labelling.columns.items()}
    ids = None if labelling.ids is None else _with_leading_zeros(labelling.ids, request.graph.node_ids)
    return replace(labelling, ids=ids, columns=columns, stands_for=_read_counts(stands_for, request.n_nodes))


def _without_question_marks(cells: Cells) -> Cells:
    """Blank the cells in which someone wrote that they do not know."""
    return pc.if_else(matches(cells, r"^[?\s–-]+$"), None, cells) if cells.type == TEXT else cells


def _with_leading_zeros(ids: Names, nodes: Names) -> Names:
    """Give back the zeros that a spreadsheet takes off an id such as 007, where only one node fits."""
    if nodes.dtype.kind in "iu":
        return ids
    numerals = nodes[matches(as_cells(nodes), r"^\d+$")].tolist()
    n_alike = Counter(map(int, numerals))
    padded = {str(int(name)): name for name in numerals if n_alike[int(name)] == 1}
    return as_names(as_cells([padded.get(str(name), str(name)) for name in ids.tolist()]))


def _read_counts(cells: Cells, n_nodes: int) -> Floats:
    """Return the numbers, with NaN for what is none.

    A spreadsheet may write 1,200 or 1.200 for a little over one or for over a thousand. The rows together stand for
    all the nodes, which tells the two apart.
    """
    if cells.type != TEXT:
        return np.asarray(cells.to_numpy(zero_copy_only=False), np.float64)
    readings = [_as_floats(cells)]
    for mark in ",.":
        if matches(cells.drop_null(), rf"^\d{{1,3}}(\{mark}\d{{3}})*([.,]\d\d?)?$").all():
            readings.append(_as_floats(pc.replace_substring_regex(cells, rf"\{mark}(\d{{3}})", r"\1")))
    return min(readings, key=lambda counts: (np.isnan(counts).sum(), abs(np.nansum(counts) - n_nodes)))


def _as_floats(texts: Cells) -> Floats:
    numbers = pc.replace_substring(pc.if_else(matches(texts, NUMBER), texts, None), ",", ".")
    return np.asarray(numbers.cast("float64").to_numpy(zero_copy_only=False))


def with_blanks_taken_over(
    stands_for: Floats, labelled: NDArray[np.bool_], name: str
) -> tuple[Floats, tuple[str, ...]]:
    """Let the labelled nodes stand for those that were drawn and left blank, and say so.

    Nodes that were drawn with the same chance, as those of one protected group are, take over each other's share.
    """
    is_drawn = stands_for > 0
    n_blank = int(np.count_nonzero(is_drawn & ~labelled))
    if n_blank == 0:
        return stands_for, ()
    _, chance = np.unique(stands_for, return_inverse=True)
    n_drawn = np.bincount(chance, is_drawn)
    n_labelled = np.bincount(chance, labelled)
    note = (
        f"{name} leaves {n_blank:,} of its {counted(int(is_drawn.sum()), 'row')} blank. The estimates assume that "
        "these nodes fare like the labelled ones that were drawn with the same chance. If rows were skipped for being "
        "hard to label, the estimates are probably too kind."
    )
    if n_orphans := int(n_drawn[n_labelled == 0].sum()):
        note += f" For {n_orphans:,} of them there is no such labelled node, so the rest of the sample stands in."
    return stands_for * (n_drawn / np.maximum(n_labelled, 1))[chance], (note,)
