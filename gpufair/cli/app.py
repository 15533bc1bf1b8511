"""Assembling the commands, and turning the user's mistakes into one message and exit status 2."""

import io
import sys
import warnings
from typing import Annotated

import typer

from gpufair.cli import choose, data_commands, diff, machine_commands, report, sweep_commands
from gpufair.cli.console import note
from gpufair.core import GpufairError, __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (choose, sweep_commands, report, diff, data_commands, machine_commands):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gpufair {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find out which community detection method treats nodes and communities fairly."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks is no reason to stop.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(str(message))
            app(prog_name="gpufair")
    except GpufairError as error:
        note(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        note("Error: The memory ran out. Use fewer seeds or a smaller graph, or a sweep, which works in pieces.")
        sys.exit(2)
