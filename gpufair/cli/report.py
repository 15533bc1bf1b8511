"""`gpufair report`, and the report that ends a sweep or an evaluation."""

import json
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpufair.cli.console import note
from gpufair.core import GpufairError

if TYPE_CHECKING:
    from gpufair.analysis import Analysis
    from gpufair.sweep.outcome import Outcome

app = typer.Typer()


class RankBy(StrEnum):
    NODES = "nodes"
    COMMUNITIES = "communities"
    GROUPS = "groups"


RankByOption = Annotated[
    RankBy | None,
    typer.Option(help="Who counts: every node (the default), each community once, or the worst-served group."),
]
ReportOption = Annotated[bool, typer.Option(help="Whether to write report.html and its tables in --out.")]
AllOption = Annotated[bool, typer.Option("--all", help="Print every table, and not only the one behind the answer.")]


@app.command()
def report(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="The --out folder of evaluate, or of a sweep, which may be unfinished."),
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write here instead of in that folder.")] = None,
    rank_by: RankByOption = None,
    quality: Annotated[
        str, typer.Option(metavar="SCORE", help="The quality score of the answer, such as ari, or one of your own.")
    ] = "ami",
    graph: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only these kinds of graph, as 'abcd*'. Repeat for more."),
    ] = None,
    method: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Only these methods, likewise.")] = None,
    figures: Annotated[str, typer.Option(metavar="svg|pdf|none", help="Also save each chart in figures/.")] = "none",
    everything: AllOption = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON instead of a table.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files of the same names.")] = False,
) -> None:
    """Say which method to use and whom it fails, and write that as a page, with tables for a paper."""
    from gpufair.report import Report

    found = Report(
        folder, rank_by=str(rank_by or RankBy.NODES), quality=quality, graphs=graph or (), methods=method or ()
    )
    for warning in found.warnings:
        note(warning)
    note(f"The report is {found.write(out, figures=figures, overwrite=overwrite)}.")
    typer.echo(json.dumps(found.findings(), indent=2) if as_json else found.as_text(everything=everything))


def present_sweep(
    outcome: "Outcome", out: Path, *, rank_by: RankBy | None, with_report: bool, everything: bool
) -> None:
    """Write a finished sweep's report, and print its table and its answer."""
    from gpufair.sweep.outcome import MOST_JOBS_UNASKED

    if rank_by is not None:
        outcome = replace(outcome, rank_by=rank_by.value)
    if with_report and outcome.n_planned <= MOST_JOBS_UNASKED:
        report_afterwards(lambda: outcome.of_store, out, name=out.resolve().name)
    typer.echo(outcome.as_text(everything=everything))


def report_afterwards(analyse: Callable[[], "Analysis"], out: Path, *, name: str, overwrite: bool = False) -> None:
    """Write the report on work that is already saved, so that a failure here is a note and no more."""
    try:
        from gpufair.report.output.exports import write_files_of

        note(f"The report is {write_files_of(analyse(), out.expanduser(), name=name, overwrite=overwrite)}.")
    except Exception as error:
        note(f"The report could not be written. {error if isinstance(error, GpufairError) else repr(error)}")
