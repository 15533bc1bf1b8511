"""Matching labels to a graph's nodes by name."""

from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import UNASSIGNED, Graph, InputError, Labels
from gpufair.core.graph import SourceNodes
from gpufair.formats.advice import Doubt
from gpufair.formats.graphs.listing import BY_ROW
from gpufair.formats.labels.covers import OVERLAPPING
from gpufair.formats.labels.label_tables import has_fractions
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import (
    NOTHING,
    NUMBER,
    SPREADSHEET_ERROR,
    TEXT,
    Cells,
    empty_as_null,
    matches,
)
from gpufair.formats.tables.names import Names, as_names, encode, locate, show, show_some


class Nodes(SourceNodes):
    """The nodes of an input, with the ways of finding labels among them."""

    @classmethod
    def of(cls, graph: Graph) -> "Nodes":
        own = graph.source_nodes
        return cls(graph.node_ids) if own is None else cls(own.ids, own.listed, own.namings, own.has_order, own.kept)

    def request(self, role: str, graph: Graph, **reading: Any) -> LabelRequest:
        n_dropped = len(self.ids) - graph.n_nodes
        return LabelRequest(role, graph, self.are_nodes, n_dropped, BY_ROW in self.namings, **reading)

    def in_graph(self, rows: Labels) -> Labels:
        """Turn positions in `ids` into the graph's own numbers, with −1 for a node that was dropped from it."""
        if self.kept is None:
            return rows
        numbers = np.full(len(self.ids) + 1, -1, np.int32)
        numbers[self.kept] = np.arange(len(self.kept))
        return numbers[rows]

    def are_nodes(self, cells: Cells) -> NDArray[np.bool_]:
        names = as_names(cells.fill_null("") if cells.type == TEXT else cells)
        namings = self.ids, *list(self.namings.values())[1:]
        return np.asarray(np.any([locate(names, among) >= 0 for among in namings], axis=0))

    def find(self, labelling: Labelling, *, in_own_order: bool) -> tuple[str | None, Labels]:
        """Return the other naming that the labels use, if any, and each row's position in `ids`, or −1.

        Rows without ids follow the source's own order if they come from a file or if `in_own_order`.
        """
        if labelling.ids is None:
            order = self._by_order(labelling, in_own_order or labelling.is_file)
            return None, order if labelling.repeats is None else np.repeat(order, labelling.repeats)
        naming = None
        best = locate(labelling.ids, self.ids)
        for other, names in list(self.namings.items())[1:]:
            assert self.listed is not None
            found = np.append(self.listed, np.int32(-1)).astype(np.int32)[locate(labelling.ids, names)]
            if (found >= 0).sum() + (other == labelling.naming) > (best >= 0).sum():
                naming, best = other, found
        if len(best) and (best < 0).all() and len(self.ids):
            raise Doubt(
                f"{labelling.name} is for other nodes: it has {show_some(labelling.ids)}, and the graph has "
                f"{show_some(self.ids)}.",
                *labelling.other_readings(),
                otherwise="",
            )
        self._check_shift(labelling, best)
        return naming, best

    def _by_order(self, labelling: Labelling, in_own_order: bool) -> Labels:
        n_labels = labelling.n_nodes_in_order
        if labelling.is_file and not self.has_order:
            raise InputError(
                f"{labelling.name} has labels without node ids, and the graph's names have no one order. "
                "Write each node's name before its label."
            )
        listed = self.listed if in_own_order else None
        # Nodes that a truth added have no place in a shuffled list.
        is_shuffled = listed is not None and (np.diff(listed) < 0).any()
        orders = [listed, None if is_shuffled else np.arange(len(self.ids), dtype=np.int32)]
        if self.kept is not None:
            own = self.own_order if in_own_order else None
            orders.append(self.kept.astype(np.int32) if own is None else own[np.isin(own, self.kept)])
        by_length = {len(order): order for order in reversed(orders) if order is not None}
        if n_labels in by_length:
            return by_length[n_labels]
        n_nodes = max(by_length) if self.kept is None else len(self.kept)
        remedy = "Write each node's id before its label." if labelling.is_file else "Give a label for each, or a dict."
        cause = f"{labelling.name} has {n_labels:,} labels, but the graph has {n_nodes:,} nodes."
        raise Doubt(cause, *labelling.other_readings(), otherwise=remedy)

    def _check_shift(self, labelling: Labelling, found: Labels) -> None:
        """Refuse ids counted from 0 against ids counted from 1, which the lenient policies would let through."""
        ids = labelling.ids
        assert ids is not None
        if (found >= 0).all() or len(ids) != len(self.ids) or {ids.dtype.kind, self.ids.dtype.kind} - {"i", "u"}:
            return
        if {int(ids.min()), int(self.ids[0])} == {0, 1} and np.ptp(np.sort(ids) - self.ids) == 0:
            missed = np.setdiff1d(self.ids, ids)
            raise InputError(
                f"{labelling.name} has no label for {show_some(missed)}: it numbers the nodes from {ids.min()}, "
                f"and the graph from {self.ids[0]}. Number both alike."
            )


def label_request(role: str, graph: Graph, options: ReadOptions, columns: Sequence[str | int] = ()) -> LabelRequest:
    """Return the request for the truth or the groups, with the options whose names start with that role."""
    return Nodes.of(graph).request(
        role,
        graph,
        columns=columns,
        id_column=options.id_column,
        comments=options.comments,
        encoding=options.encoding,
        overlapping=options.overlapping and role == "truth",
        **{name: getattr(options, f"{role}_{name}") for name in ("format", "header", "sheet")},
    )


def encode_labels(cells: Cells, what: str) -> tuple[Names, Labels, tuple[str, ...]]:
    """Return the distinct labels, each row's position among them or −1 where it has none, and any note."""
    if cells.type == TEXT:
        cells = empty_as_null(pc.utf8_trim_whitespace(cells))
        distinct = pc.unique(cells).drop_null()
        is_error, is_nothing = matches(distinct, SPREADSHEET_ERROR), matches(distinct, NOTHING)
        # Among numbers, words such as nan and None mean no label. Among words they are words.
        are_numbers = matches(distinct.filter(~is_nothing & ~is_error), NUMBER).all()
        is_missing = is_error | (is_nothing & (are_numbers and (len(distinct) == 1 or not is_nothing.all())))
        cells = pc.if_else(pc.is_in(cells, distinct.filter(is_missing)), None, cells) if is_missing.any() else cells
    if has_fractions(cells):
        raise InputError(f"{what} holds fractions, which are not community labels. Use whole numbers or text.")
    names, codes = encode(cells)
    return _merge_cases(names, codes, what) if names.dtype == object else (names, codes, ())


def _merge_cases(names: Names, codes: Labels, what: str) -> tuple[Names, Labels, tuple[str, ...]]:
    """Merge labels that differ only in case, width or a closing full stop, unless most do, as codes may."""
    spellings: dict[str, list[int]] = {}
    for position, name in enumerate(names.tolist()):
        spellings.setdefault(normalize("NFKC", name).casefold().removesuffix("."), []).append(position)
    if not (mixed := [own for own in spellings.values() if len(own) > 1]):
        return names, codes, ()
    pair = " and ".join(map(show, names[mixed[0][:2]])) + (", and others like them," if len(mixed) > 1 else "")
    if len(mixed) > max(len(spellings) / 2, 1):
        return names, codes, (f"{what}: kept {pair} apart, since most labels differ only in letter case.",)
    counts = np.bincount(codes[codes != UNASSIGNED])
    chosen = np.arange(len(names))
    for own in mixed:
        chosen[own] = own[np.argmax(counts[own])]
    kept, numbers = np.unique(chosen, return_inverse=True)
    return names[kept], np.append(numbers, UNASSIGNED).astype(np.int32)[codes], (f"{what}: took {pair} as one.",)


def spread(codes: Labels, rows: Labels, ids: Names, labelling: Labelling, what: str = "") -> Labels:
    """Return a label for each of `ids`, given the position there of each row. Refuse overlapping communities."""
    if not (is_present := (codes != UNASSIGNED) & (rows >= 0)).all():
        codes = codes[is_present]
        rows = rows[is_present]
    labels = np.full(len(ids), UNASSIGNED, np.int32)
    labels[rows] = codes
    if len(overlapping := np.unique(rows[labels[rows] != codes])):
        cause = f"{what or labelling.name} puts {show_some(ids[overlapping])} in several communities."
        # With a better column of ids at hand, nodes that repeat are no sign of overlap.
        raise Doubt(cause, *(list(labelling.other_readings()) or [OVERLAPPING]))
    return labels


def describe(labelling: Labelling, title: str) -> str:
    """Name a partition in a message."""
    if len(labelling.columns) == 1:
        return labelling.name
    return f"Column {show(title)} of {labelling.name.replace('The ', 'the ', 1)}"


def mark_unassigned(codes: Labels, names: Names) -> Labels:
    """Take the label −1 for no label, unless the labels are just −1 and 1, as the two sides of a cut often are."""
    position = np.flatnonzero(names == ("-1" if names.dtype == object else -1))
    if len(position) == 0 or names.tolist() == [-1, 1]:
        return codes
    return np.where(codes == position[0], np.int32(UNASSIGNED), codes)
