"""`gpufair choose` and `gpufair sample`: the two commands for someone who has a network and no truth."""

import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from gpufair.cli.console import DeviceName, DeviceOption, note
from gpufair.cli.method_options import MethodOption, ParameterOption, choose_methods
from gpufair.cli.output_files import check_csv_output, check_output
from gpufair.cli.reading_options import GraphArgument, TruthColumnOption, TruthOption, with_reading_options
from gpufair.cli.report import RankBy, RankByOption
from gpufair.core import InputError
from gpufair.core.wording import counted
from gpufair.formats import ReadOptions, write_csv

app = typer.Typer()


@app.command(no_args_is_help=True)
@with_reading_options
def choose(
    graph: GraphArgument,
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV file to write: each node's community and instability.")
    ] = None,
    communities: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Roughly how many communities you expect.")
    ] = None,
    truth: TruthOption = None,
    truth_column: TruthColumnOption = None,
    rank_by: RankByOption = None,
    methods: MethodOption = None,
    parameters: ParameterOption = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=10**6, metavar="N", help="Runs of each method: 5, or 3 on a large graph.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the report on every method here.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files of those names.")] = False,
    device: DeviceOption = DeviceName.AUTO,
    reading: ReadOptions,
) -> None:
    """Find the communities of a graph with the method that suits it best.

    It picks by --truth, which may be the filled-in table of `gpufair sample`; else by --communities; else it guesses.
    """
    from gpufair import choosing
    from gpufair.api.loading import open_source

    if parameters and not methods:
        raise InputError("--parameter is for the methods that you name with --method.")
    field = [{"name": method, **given} for method, given in choose_methods(methods or (), parameters or ())]
    if out:
        inputs = [graph, truth, *(reading.groups or ())]
        check_csv_output(out, inputs=inputs, own_start="id,community,instability", overwrite=overwrite)
    data = open_source(graph, truth, truth_column, reading)
    for message in data.notes:
        note(message)
    # What a user's method prints must not mix with the results.
    with redirect_stdout(sys.stderr):
        choice = choosing.choose(
            data, communities, field or None, seeds=seeds, rank_by=str(rank_by or RankBy.NODES), device=device
        )
    if out:
        write_csv(choice.nodes.round({"instability": 3}), out)
        found = counted(choice.nodes["community"].nunique(), "community", "communities")
        note(f"Wrote {out}: {found}, found by {choice.method}.")
    else:
        note("To save the communities, give --out FILE.")
    if report:
        note(f"Wrote {choice.report.write(report, overwrite=overwrite)}.")
    typer.echo(repr(choice))


@app.command(no_args_is_help=True)
@with_reading_options
def sample(
    graph: GraphArgument,
    *,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The CSV file to write. If it is an earlier table, that is extended.")
    ],
    n: Annotated[
        int, typer.Option("--n", min=2, metavar="N", help="The number of rows that it is to have in all.")
    ] = 50,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the draw.")] = 0,
    extend: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier table to start from, such as a workbook.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Draw nodes at random for you to label, with enough from each protected group.

    Fill in the table's truth column with a spreadsheet, and then give the table to `gpufair choose` as --truth.
    """
    from gpufair import api
    from gpufair.api.loading import open_source

    is_in_place = out.is_file() and (extend is None or (extend.exists() and extend.samefile(out)))
    if out.exists() and not is_in_place:
        raise InputError(f"{out} already exists, and may hold labels. Choose another --out.")
    check_csv_output(out, inputs=[graph, *(reading.groups or ())], own_start="", overwrite=is_in_place)
    data = open_source(graph, None, None, reading)
    for message in data.notes:
        note(message)
    table = api.sample(data, n, seed=seed, extend=out if is_in_place else extend)
    if is_in_place:
        backup = out.with_name(f"{out.name}.bak")
        check_output(backup, inputs=[graph], own_start="", overwrite=True)
        shutil.copyfile(out, backup)
        note(f"Kept the earlier table as {backup}.")
    write_csv(table, out)
    note(
        f"Wrote {out}, with {counted(len(table), 'node')}. In its truth column, give each node's real community under "
        "any name you like, spelt the same way each time. Go down the rows in order, and skip none for being hard. "
        f"Then run `gpufair choose` with --truth {out}."
    )
