"""The options that settle what a file leaves ambiguous, and what to do with awkward nodes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from gpufair.core import InputError, unknown_name

_CATALOGUE = iter_modules([str(Path(__file__).parent / "graphs" / "catalogue")])
TABLE_FORMATS = ("edgelist", "bipartite", "adjlist", "matrix")
GRAPH_FORMATS = ("auto", *TABLE_FORMATS, *(entry.name for entry in _CATALOGUE))
LABEL_FORMATS = ("auto", "table", "lines", "indexed", "communities", "named-communities", "matrix", "paths")
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}
UNLABELLED_POLICIES = ("error", "keep", "sample", "drop")
UNASSIGNED_POLICIES = ("error", "singleton")
MERGING_POLICIES = ("sum", "max")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a graph and its truth. None leaves the choice to the reader, which refuses to guess.

    Attributes
    ----------
    format
        The graph file's form: one of `GRAPH_FORMATS`.
    columns
        The two columns of an edge list that hold the ends, by name or by position from 1.
    weights
        The edges' column or attribute that holds their weights, by name or by position from 1; "none"; or "count",
        the number of rows that give an edge.
    directed
        Whether to keep direction. A `Graph` or a `Dataset` keeps its own unless this is False.
    merge_directions
        The weight of an edge that is given in both directions, once direction is dropped: their "sum" or "max".
    header, truth_header
        Whether the first row of the graph file, or of the truth file, is a header.
    separator
        What separates the cells of the graph file: a key of `SEPARATORS`.
    comments
        Whether lines that start with # or % are comments, in every file.
    encoding
        That of every text file that is not Unicode, such as "shift-jis".
    sheet, truth_sheet
        The sheet of a workbook, or the file in an archive, that holds the graph or the truth. `sheet` also picks an
        array of a .mat or .npz file, or a matrix of an AnnData object's `obsp`.
    node_name
        The node attribute of the graph file that names the nodes.
    truth_format
        The truth file's form: one of `LABEL_FORMATS`.
    id_column
        The column of a label table that holds the node ids.
    unlabelled
        For nodes with no true label: "keep" scores the others and leaves the graph whole, and "drop" removes them.
        "sample" says that the labelled nodes were drawn at random, and estimates the whole graph's IB from them.
    overlapping
        Whether a node that a table lists with several labels is in all those communities.
    largest_component
        Whether to keep only the largest connected component.
    groups
        The protected groups: a label file, a node attribute, a column of the truth's table, or labels in any form.
        A list of names or files gives several attributes.
    groups_column, groups_format, groups_header, groups_sheet
        As for the truth, where `groups` is a file. `groups_column` may list several.
    """

    format: str = "auto"
    columns: Sequence[str | int] | None = None
    header: bool | None = None
    separator: str = "auto"
    comments: bool | None = None
    sheet: str | None = None
    node_name: str | None = None
    truth_format: str = "auto"
    truth_header: bool | None = None
    truth_sheet: str | None = None
    id_column: str | int | None = None
    unlabelled: str = "error"
    largest_component: bool = False
    groups: Any = None
    groups_column: str | int | Sequence[str | int] | None = None
    groups_format: str = "auto"
    groups_header: bool | None = None
    groups_sheet: str | None = None
    weights: str | int | None = None
    directed: bool | None = None
    encoding: str | None = None
    overlapping: bool = False
    merge_directions: str = "sum"

    def __post_init__(self) -> None:
        check_choice("format", self.format, GRAPH_FORMATS)
        check_choice("separator", self.separator, ("auto", *SEPARATORS))
        check_choice("truth_format", self.truth_format, LABEL_FORMATS)
        check_choice("groups_format", self.groups_format, LABEL_FORMATS)
        check_choice("merge_directions", self.merge_directions, MERGING_POLICIES)
        check_choice("unlabelled", self.unlabelled, UNLABELLED_POLICIES)
        for name in (
            "header",
            "comments",
            "truth_header",
            "groups_header",
            "largest_component",
            "directed",
            "overlapping",
        ):
            self._check_type(name, (bool,), "true or false")
        for name in ("sheet", "node_name", "truth_sheet", "groups_sheet", "encoding"):
            self._check_type(name, (str,), "a name")
        self._check_type("id_column", (str, int), "a column's name or position")
        self._check_type("groups_column", (str, int, list, tuple), "a column's name or position, or a list of them")
        self._check_type("weights", (str, int), 'a column\'s name or position, "none" or "count"')
        if self.groups is None and self.groups_column is not None:
            raise InputError("--groups-column picks a column of the file given as --groups.")
        if self.columns is not None:
            pair = tuple(self.columns) if isinstance(self.columns, list | tuple) else ()
            if len(pair) != 2 or pair[0] == pair[1] or any(type(column) not in (str, int) for column in pair):
                raise InputError(
                    f"columns must be two different columns, by name or by position from 1, not {self.columns!r}."
                )
            object.__setattr__(self, "columns", pair)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> "ReadOptions":
        names = [field.name for field in fields(cls)]
        for name in keywords:
            if name not in names:
                raise unknown_name("reading option", name, names)
        return cls(**keywords)

    def _check_type(self, name: str, types: tuple[type, ...], wanted: str) -> None:
        value = getattr(self, name)
        if value is not None and type(value) not in types:
            raise InputError(f"{name} must be {wanted}, not {value!r}.")


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise unknown_name(f"value of {option}", value, choices)


def group_sources(groups: Any) -> list[Any]:
    """Return each name or file of a list of them. Anything else, such as a list of labels, is one source."""
    is_listed = isinstance(groups, list | tuple) and all(isinstance(one, str | os.PathLike) for one in groups)
    return list(groups) if is_listed and 0 < len(set(groups)) == len(groups) else [groups]
