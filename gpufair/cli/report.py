"""`gpufair report`, and the report that ends a sweep or an evaluation."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpufair.cli.console import note
from gpufair.core import GpufairError

if TYPE_CHECKING:
    from gpufair.api import Scores

app = typer.Typer()

ReportOption = Annotated[bool, typer.Option(help="Whether to write report.html, its figures and its tables in --out.")]

# A report holds every row in memory. Past this it is the user's choice, since running out would kill the command.
_MOST_JOBS_UNASKED = 2_000_000


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's --out folder. The sweep may be unfinished.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write here instead of in that folder.")] = None,
    quality: Annotated[
        str, typer.Option(metavar="SCORE", help="The quality score of the answer, such as ari, or one of your own.")
    ] = "ami",
    graph: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only these kinds of graph, as 'abcd*'. Repeat for more."),
    ] = None,
    method: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Only these methods, likewise.")] = None,
    figures: Annotated[str, typer.Option(metavar="svg|pdf|none", help="How to save the figures in figures/.")] = "svg",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files of the same names.")] = False,
) -> None:
    """Write a page that says which method to use and whom it fails, with figures and tables for a paper."""
    from gpufair.report import Report

    found = Report(folder, quality=quality, graphs=graph or (), methods=method or ())
    for warning in found.warnings:
        note(warning)
    page = found.write(out, figures=figures, overwrite=overwrite)
    typer.echo(found)
    note(f"The report is {page}.")


def prepare_report(context: typer.Context) -> None:
    """Start what draws the figures, which then takes no time from the report that ends a short command."""
    from gpufair.report.output.drawing import starting_ahead

    context.with_resource(starting_ahead())


def report_afterwards(source: "Path | Scores", out: Path, *, n_jobs: int, overwrite: bool = False) -> None:
    """Write the report on work that is already saved, so that a failure here is a note and no more."""
    if n_jobs > _MOST_JOBS_UNASKED:
        note(f"No report was written, since it would hold {n_jobs:,} rows in memory. `gpufair report` writes one.")
        return
    try:
        from gpufair.report import write_report

        note(f"The report is {write_report(source, out, overwrite=overwrite)}.")
    except Exception as error:
        note(f"The report could not be written. {error if isinstance(error, GpufairError) else repr(error)}")
