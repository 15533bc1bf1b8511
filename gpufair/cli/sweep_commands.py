"""The `sweep` command."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from gpufair.cli import store_commands
from gpufair.cli.console import DeviceName, DeviceOption, note
from gpufair.cli.report import AllOption, RankByOption, ReportOption, present_sweep
from gpufair.core import InputError

# A finished sweep that is larger than this is not analysed each time that it is run again: that takes seconds.
_MOST_JOBS_ANALYSED_AGAIN = 200_000

app = typer.Typer()
app.add_typer(store_commands.app)


@app.command()
def sweep(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC.toml|PRESET", help="A sweep file, a preset such as quick, or a store to repeat."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder of results. Jobs that it holds are not redone.")],
    device: DeviceOption = DeviceName.AUTO,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="The engine of every method that has it.")] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="GPUs, or else cores, to use; all by default. With a scheduler: workers to wait for."
        ),
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Join this Dask scheduler.")] = None,
    scheduler_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Join the scheduler named here.")] = None,
    tls_ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The cluster's TLS authority.")] = None,
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="The driver's TLS certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="That certificate's private key.")] = None,
    dashboard: Annotated[bool, typer.Option("--dashboard", help="Serve Dask's dashboard on loopback.")] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Redo jobs that failed or timed out.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the jobs and which are done; run none.")] = False,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Run the code that a store keeps, when repeating its sweep.")
    ] = False,
    rank_by: RankByOption = None,
    report: ReportOption = True,
    everything: AllOption = False,
) -> None:
    """Run every graph × method × seed of a sweep file, and score each.

    Run the same command again to go on after any interruption. Exits 1 if a job failed or timed out.
    """
    _spare_the_collector()
    from gpufair.sweep.listing import list_jobs
    from gpufair.sweep.run import SweepInterrupted, preview_sweep, run_sweep

    options: dict[str, Any] = {
        "device": device.value,
        "engine": engine,
        "workers": workers,
        "scheduler": scheduler,
        "scheduler_file": scheduler_file,
        "security": _security(tls_ca_file, tls_cert, tls_key),
        "retry_failed": retry_failed,
    }
    if dry_run:
        sys.stdout.writelines(f"{line}\n" for line in list_jobs(preview_sweep(spec, out, **options)))
        return
    try:
        outcome = run_sweep(spec, out, dashboard=dashboard, trust_code=trust_code, **options)
    except SweepInterrupted as interruption:
        note(str(interruption))
        raise typer.Exit(128 + interruption.signal_number) from None
    note(f"Results are in {out}." if outcome.n_run else f"Nothing was left to run. Results are in {out}.")
    if outcome.n_failed:
        note("Add --retry-failed to run the jobs that failed or timed out again.")
    if outcome.n_run or everything or rank_by or outcome.n_planned <= _MOST_JOBS_ANALYSED_AGAIN:
        present_sweep(outcome, out, rank_by=rank_by, with_report=report, everything=everything)
    else:
        statuses = ", ".join(f"{n_jobs:,} {status}" for status, n_jobs in outcome.counts.items() if n_jobs)
        typer.echo(f"Every job was already finished: {statuses}.\n`gpufair report` gives the answer.")
    if outcome.n_failed:
        raise typer.Exit(1)


@app.command()
def preset(name: Annotated[str, typer.Argument(metavar="NAME", help="A preset, such as individual.")]) -> None:
    """Print a preset as a sweep file to edit.

    For example: gpufair preset individual > study.toml
    """
    from gpufair.sweep.planning.spec import preset_text

    typer.echo(preset_text(name), nl=False)


def _spare_the_collector() -> None:
    """Keep Python's garbage collector from searching Dask's and pandas's modules again and again.

    It does so while they are imported and as the process ends, which would be a third of a small sweep's time.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _security(ca_file: Path | None, cert: Path | None, key: Path | None) -> Any:
    if not (ca_file or cert or key):
        return None
    if not (ca_file and cert):
        raise InputError("TLS needs both --tls-ca-file and --tls-cert, and --tls-key unless the key is in that file.")
    for path in (ca_file, cert, key or cert):
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
    from distributed import Security

    files = {"tls_ca_file": str(ca_file), "tls_client_cert": str(cert), "tls_client_key": str(key or cert)}
    return Security(require_encryption=True, **files)  # type: ignore[no-untyped-call]
