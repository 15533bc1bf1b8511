"""`gpufair generate`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufair.cli.console import note
from gpufair.cli.method_options import parse_number
from gpufair.cli.output_files import check_output
from gpufair.core import InputError, Levels, __version__
from gpufair.core.files import replacing
from gpufair.formats.writing import dataset_tables, write_csv

if TYPE_CHECKING:
    from gpufair.generators import Generator


def generate(
    context: typer.Context,
    model: Annotated[str | None, typer.Argument(metavar="MODEL", help="The model, followed by its parameters.")] = None,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write edges.csv, truth.csv and any groups.csv here.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The graph's seed.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of those names.")] = False,
    wants_help: Annotated[bool, typer.Option("--help", help="Show this message and exit.")] = False,
) -> None:
    """Write a benchmark graph and its true communities.

    For example: gpufair generate abcd --n 10000 --xi 0.4 --out abcd
    """
    from gpufair.api.own_parts import as_generator
    from gpufair.generators import GENERATORS

    if wants_help or model is None:
        typer.echo(context.get_help() + _describe([as_generator(model)] if model else GENERATORS.all().values()))
        raise typer.Exit(0 if wants_help else 2)
    if model.startswith("-"):
        raise InputError(f"Name the model before its parameters. Choose from: {', '.join(GENERATORS.all())}.")
    generator = as_generator(model)
    parameters = generator.resolve(_parse_options(context.args, generator))
    if out is None:
        raise InputError("Say where to write the graph with --out DIR.")
    # The record marks a folder whose graph can be drawn again, so that replacing it loses nothing.
    record = out / "generated.json"
    check_output(record, own_start="{\n  gpufair:", overwrite=overwrite)
    paths = {name: out / f"{name}.csv" for name in ("edges", "truth", "groups")}
    own = json.loads(record.read_bytes()).get("tables", ["edges", "truth"]) if record.exists() and not overwrite else ()
    for name in ("edges", "truth"):
        check_output(paths[name], own_start="", overwrite=overwrite or name in own)

    data = generator.generate(parameters, seed=seed)
    graph = data.graph
    if data.truth is None:
        raise InputError(f"{generator.name} returned no true communities, so there is no benchmark to write.")
    tables = dataset_tables(data)
    if "groups" in tables:
        check_output(paths["groups"], own_start="", overwrite=overwrite or "groups" in own)
    elif "groups" in own:
        paths["groups"].unlink(missing_ok=True)
    for name, table in tables.items():
        write_csv(table, paths[name])
    with replacing(record) as draft:
        revision = generator.revision_for(parameters)
        made_by = {"gpufair": __version__, "model": generator.name, "revision": revision, "seed": seed}
        draft.write_bytes(
            json.dumps(made_by | {"parameters": parameters, "tables": list(tables)}, indent=2).encode() + b"\n"
        )
    note(
        f"Wrote {' and '.join(str(paths[name]) for name in tables)}: {graph.n_nodes:,} nodes, {graph.n_edges:,} edges, "
        f"{data.n_true_communities:,} communities, mixing {data.mixing:.3f}."
        + (" Read it with --directed." if graph.directed else "")
        + (" Read it with --overlapping." if data.overlaps else "")
        + (f" The truth's columns are {' and '.join(data.truth.names)}." if isinstance(data.truth, Levels) else "")
    )


def _parse_options(words: list[str], generator: "Generator") -> dict[str, Any]:
    """Read `--min-degree 5`, `--min-degree=5` and `--shares 0.9,0.1`."""
    given, rest = {}, iter(words)
    listed = {parameter.name for parameter in generator.all_parameters if parameter.is_list}
    for word in rest:
        option, equals, value = word.partition("=")
        if not option.startswith("--"):
            raise InputError(f"Unexpected {word!r}. A model's parameters are options, such as --n 1000.")
        value = value if equals else next(rest, "--")
        if value.startswith("--"):
            raise InputError(f"{option} needs a value.")
        name = option[2:].replace("-", "_")
        given[name] = list(map(parse_number, value.strip("[]").split(","))) if name in listed else parse_number(value)
    return given


def _describe(generators: Iterable["Generator"]) -> str:
    lines = [""]
    for generator in generators:
        lines += ["", f"{generator.name}{', by ' if generator.reference else ''}{generator.reference}:"]
        for parameter in generator.all_parameters:
            unset = "optional" if parameter.optional else "required"
            default = unset if parameter.default is None else f"default: {parameter.default}"
            default += "; numbers with commas between" * parameter.is_list
            lines.append(f"  --{parameter.name.replace('_', '-'):<16} {parameter.meaning} [{default}]")
    return "\n".join(lines)
