"""Overlapping communities: from rows that name a node several times, from matrices, and from lists in a cell."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import UNASSIGNED, Cover, InputError, Labels
from gpufair.core.wording import listing
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.cells import TEXT, Cells, as_cells, as_mask, empty_as_null, matches
from gpufair.formats.tables.names import Names, show

OVERLAPPING = Remedy({"overlapping": True}, "communities overlap")
_ONE = r"(?i)^(1(\.0*(e\+00)?)?|true)$"
_ZERO = r"(?i)^(0(\.0*(e\+00)?)?|false)$"


def as_cover(codes: Labels, names: Names, rows: Labels, n_nodes: int) -> Cover | None:
    """Return the cover that these rows give, or None if no node is in two communities."""
    is_present = (codes != UNASSIGNED) & (rows >= 0)
    if np.bincount(rows[is_present], minlength=1).max() < 2:
        return None
    cover = Cover.from_pairs(rows[is_present], codes[is_present], n_nodes, names)
    return cover if cover.overlaps else None


def from_cover(name: str, cover: Cover) -> Labelling:
    """Give each node a row for each of its communities, or an empty one."""
    repeats = np.maximum(cover.counts, 1)
    is_blank = np.repeat(cover.counts == 0, repeats)
    numbers = np.zeros(repeats.sum(), np.int64)
    numbers[~is_blank] = cover.communities
    cells = pa.array(numbers, mask=is_blank)
    cells = cells if cover.names is None else as_cells(cover.names).take(cells)
    return Labelling(name, None, {"": cells}, may_overlap=True, repeats=repeats)


def from_matrix(name: str, matrix: Any) -> Labelling:
    """Read a dense or sparse matrix of nodes × communities."""
    from scipy import sparse

    entries = sparse.coo_array(matrix.get() if type(matrix).__module__.startswith("cupyx") else matrix)
    if entries.ndim != 2 or not np.isin(entries.data, (0, 1)).all():
        raise InputError(
            f"{name} must be a matrix of nodes × communities that holds only 0 and 1. For degrees of membership, "
            "choose a threshold, as in matrix > 0.5."
        )
    is_member = entries.data != 0
    return from_cover(name, Cover.from_pairs(entries.row[is_member], entries.col[is_member], entries.shape[0]))


def join_columns(labelling: Labelling, request: LabelRequest) -> Labelling | None:
    """Return the one cover that several columns spell out together, or None if each is a partition of its own."""
    if request.layout == "matrix":
        if not are_binary(labelling):
            raise InputError(f"{labelling.name} is no matrix of memberships, which holds only 0 and 1.")
        return _from_binary_columns(labelling)
    if request.layout == "table" or request.role == "groups" or len(labelling.columns) < 2:
        return None
    if are_binary(labelling):
        return _from_binary_columns(labelling) if _are_memberships(labelling, request) else None
    if not _hold_further_labels(labelling):
        return None
    titles = listing(map(show, labelling.columns))
    if request.overlapping:
        columns = list(labelling.columns.values())
        labels = pa.concat_arrays([cells.drop_null().cast(TEXT) for cells in columns])
        rows = np.concatenate([np.flatnonzero(as_mask(cells.is_valid())) for cells in columns])
        note = f"Read the columns {titles} of {labelling.name} as each node's several communities."
        return labelling.with_memberships("", rows, labels).noting(note)
    if request.role == "truth":
        first = request.remedy("only the first counts", column=next(iter(labelling.columns)))
        raise Doubt(f"The columns {titles} of {labelling.name} give some nodes several labels.", OVERLAPPING, first)
    return None


def are_binary(labelling: Labelling) -> bool:
    return all(map(is_binary, labelling.columns.values()))


def is_binary(cells: Cells) -> bool:
    """Tell whether a column holds nothing but 0 and 1, or false and true."""
    if len(pc.unique(cells[:100])) > 3:
        return False
    values = pc.unique(cells).drop_null()
    return len(values) <= 2 and bool((matches(values, _ONE) | matches(values, _ZERO)).all())


def _member_rows(labelling: Labelling) -> list[Any]:
    return [
        np.flatnonzero(as_mask(pc.equal(cells, 1)) if cells.type != TEXT else matches(cells, _ONE))
        for cells in labelling.columns.values()
    ]


def _are_memberships(labelling: Labelling, request: LabelRequest) -> bool:
    """Tell columns of 0 and 1 that are communities from partitions into two, of which a prediction may have several."""
    n_columns = len(labelling.columns)
    counts = np.bincount(np.concatenate(_member_rows(labelling)), minlength=labelling.n_rows)
    if (counts == 1).all():
        # Two such columns are the same partition either way.
        return n_columns > 2 or request.role == "truth"
    if not request.overlapping:
        return False
    # Tell a cover from runs that each halve the graph. Those leave many nodes with no 1 at all, or else give a node
    # about as many 1s as 0s.
    are_sparse = n_columns <= 3 or counts.mean() < 0.4 * n_columns
    return request.role == "truth" or (are_sparse and np.mean(counts == 0) < 0.1)


def _from_binary_columns(labelling: Labelling) -> Labelling:
    members = _member_rows(labelling)
    labels = as_cells(list(labelling.columns)).take(np.repeat(np.arange(len(members)), list(map(len, members))))
    note = f"Read {labelling.name} as a matrix of memberships in {len(members):,} communities, with 1 for a member."
    return labelling.with_memberships("", np.concatenate(members), labels).noting(note)


def _hold_further_labels(labelling: Labelling) -> bool:
    """Tell whether the later columns give some nodes a second or third label, from among those of the first."""
    first, *later = labelling.columns.values()
    if first.null_count or not all(cells.null_count for cells in later) or later[0].null_count == len(first):
        return False
    first = first.cast(TEXT)
    for cells in (cells.cast(TEXT) for cells in later):
        are_known = as_mask(pc.is_in(cells.drop_null(), first))
        if as_mask(pc.equal(cells, first)).any() or are_known.sum() < len(are_known) / 2:
            return False
    return True


def split_lists(labelling: Labelling, request: LabelRequest) -> Labelling:
    """Give a node a row for each label in its cell, as in A;B. The labelling must have one column."""
    ((title, cells),) = labelling.columns.items()
    if cells.type != TEXT or labelling.may_overlap or (request.format == "table" and not request.overlapping):
        return labelling
    texts = pc.unique(cells).drop_null()
    mark = _list_mark(texts, labelling, request)
    if mark is None:
        return labelling
    if matches(texts, r"^[\[{]").all() and len(texts) == len(cells) < request.n_connected:
        raise InputError(
            f"{labelling.name} has bracketed lists, such as {show(texts[0].as_py())}, where labels belong. Write each "
            "community's members on a line of their own, with nothing but spaces between them."
        )
    lists = _split(cells, mark)
    row = int(np.argmax(lists.value_lengths().fill_null(0).to_numpy() > 1))
    example = show(cells[row].as_py())
    if not request.overlapping:
        node = f"row {row + 1}" if labelling.ids is None else f"node {show(labelling.ids[row])}"
        raise Doubt(
            f"{labelling.name} gives {node} the label {example}, which looks like a list of several.",
            OVERLAPPING,
            request.remedy("it is one label", format="table"),
        )
    labels = empty_as_null(pc.utf8_trim(lists.flatten(), " '\""))
    split = labelling.with_memberships(title, lists.value_parent_indices().to_numpy(), labels)
    return split.noting(f"Read cells such as {example} in {labelling.name} as lists of communities.")


def _split(cells: Cells, mark: str) -> Cells:
    return pc.split_pattern(pc.utf8_trim(cells, "[]{} "), mark)


def _list_mark(texts: Cells, labelling: Labelling, request: LabelRequest) -> str | None:
    """Return the mark between the labels in a cell, if there is evidence that it is no part of a label."""
    for mark in ";|, ":
        is_list = as_mask(pc.match_substring(pc.utf8_trim(texts, "[]{} "), mark))
        if not is_list.any():
            continue
        listed_labels = pc.utf8_trim(_split(texts.filter(is_list), mark).flatten(), " '\"")
        singles = pc.utf8_trim(texts.filter(~is_list), "[]{} '\"")
        stand_alone = as_mask(pc.is_in(listed_labels, singles))
        are_numbers = bool(matches(listed_labels, r"^\d+$").all() and matches(singles, r"^\d+$").all())
        are_bracketed = bool(matches(texts, r"^\[.*\]$|^\{.*\}$").all())
        if request.overlapping:
            has_row_for_each = labelling.ids is not None and len(set(labelling.ids.tolist())) < len(labelling.ids)
            are_labels = are_numbers or bool(stand_alone.mean() >= 0.5)
            is_proven = mark in ";|" or are_bracketed or (are_labels and not has_row_for_each)
        elif are_numbers:
            # With no single number among them, the lists may be bands such as [0, 10].
            is_proven = len(singles) > 0 or (are_bracketed and len(texts) == labelling.n_rows)
        else:
            # "North East" is a label of its own, even beside "North" and "East".
            is_proven = mark != " " and (bool(stand_alone.all()) or (are_bracketed and len(singles) > 0))
        if is_proven:
            return mark
    return None
