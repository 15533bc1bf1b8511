"""`gpufair diff`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def diff(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The --out folder of a sweep or of evaluate.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="That of a later run on the same graphs.")],
    tolerance: Annotated[float, typer.Option(min=0, metavar="X", help="How much worse a score may become.")] = 0.01,
    score: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The score to compare. By default ib_rms, or modularity with no truth."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every row as JSON.")] = False,
) -> None:
    """Check whether any method has become worse.

    Exits 1 if one is worse beyond both chance and the tolerance, or if more of its jobs fail.
    """
    from gpufair import report
    from gpufair.analysis.changes import FAILING, WORSE
    from gpufair.analysis.text.changes import describe_changes

    rows = report.diff(before, after, tolerance=tolerance, score=score)
    typer.echo(rows.to_json(orient="records", indent=2) if as_json else describe_changes(rows, tolerance))
    if rows["verdict"].isin([WORSE, FAILING]).any():
        raise typer.Exit(1)
