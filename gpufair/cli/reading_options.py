"""The options with which `evaluate` and `detect` read a graph and its truth."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Annotated, Any

import typer

from gpufair.formats import DATASET_NAMES, ReadOptions
from gpufair.formats.options import GRAPH_FORMATS, LABEL_FORMATS, SEPARATORS

GraphArgument = Annotated[
    str, typer.Argument(metavar="GRAPH", help=f"A graph file, or a named data set: {', '.join(DATASET_NAMES)}.")
]
TruthOption = Annotated[str | None, typer.Option(metavar="FILE", help="The true communities.")]
TruthColumnOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="The truth's column in --truth or, without it, a node attribute. Repeatable."),
]

# The type on the command line, the placeholder and the help of each field of ReadOptions.
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "format": (str, "FORM", f"The graph file's form: {', '.join(GRAPH_FORMATS)}."),
    "columns": (str | None, "A,B", "The columns that hold an edge's ends: names, or positions from 1."),
    "weights": (str | None, "NAME|none|count", "The edges' column or attribute of weights; count is rows per edge."),
    "directed": (bool | None, None, "Whether to keep the edges' direction."),
    "merge_directions": (str, "sum|max", "The weight of an edge that is given in both directions."),
    "encoding": (str | None, "NAME", "The encoding of text files that are not Unicode, such as shift-jis."),
    "header": (bool | None, None, "Whether the graph file starts with a header."),
    "separator": (str, "NAME", f"What separates the graph file's cells: {', '.join(SEPARATORS)}."),
    "comments": (bool | None, None, "Whether lines that start with # or % are comments."),
    "sheet": (str | None, "NAME", "The graph's sheet in a workbook, or its file in an archive."),
    "node_name": (str | None, "NAME", "The node attribute that names the nodes."),
    "truth_format": (str, "FORM", f"The truth file's form: {', '.join(LABEL_FORMATS)}."),
    "truth_header": (bool | None, None, "Whether the truth file starts with a header."),
    "truth_sheet": (str | None, "NAME", "The truth's sheet in a workbook, or its file in an archive."),
    "id_column": (str | None, "NAME", "The column of node ids in label tables."),
    "unlabelled": (str, "error|keep|sample|drop", "What to do with nodes that have no true label."),
    "overlapping": (bool, None, "A node that a table lists with several labels is in all those communities."),
    "largest_component": (bool, None, "Keep only the largest connected component."),
    "groups": (
        list[str] | None,
        "NAME|FILE",
        "Protected groups: a node attribute, a column of --truth, or a label file. Repeatable.",
    ),
    "groups_column": (list[str] | None, "NAME", "The groups' column in that file. Repeatable."),
    "groups_format": (str, "FORM", f"That file's form: {', '.join(LABEL_FORMATS)}."),
    "groups_header": (bool | None, None, "Whether that file starts with a header."),
    "groups_sheet": (str | None, "NAME", "The groups' sheet in a workbook, or their file in an archive."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of `ReadOptions`, and hand them to it as its `reading` parameter."""

    @functools.wraps(command)
    def gather(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _OPTIONS}
        if reading["columns"] is not None:
            reading["columns"] = [column.strip() for column in reading["columns"].split(",")]
        reading |= {name: reading[name] and list(dict.fromkeys(reading[name])) for name in ("groups", "groups_column")}
        command(**given, reading=ReadOptions(**reading))

    parameters = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    for field in sorted(fields(ReadOptions), key=lambda field: list(_OPTIONS).index(field.name)):
        kind, metavar, text = _OPTIONS[field.name]
        flags = [f"--{field.name.replace('_', '-')}"] * (kind != bool | None)
        option = typer.Option(*flags, metavar=metavar, help=text, show_default=False)
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
        )
    gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gather
