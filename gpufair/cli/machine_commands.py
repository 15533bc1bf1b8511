"""The commands that say what this machine can do."""

import platform
from importlib.metadata import PackageNotFoundError, version
from operator import attrgetter
from typing import Annotated

import typer
from rich.table import Table

from gpufair.backend import check_launch, get_device, gpu_problem, rapids_installed, unused_gpu_warning
from gpufair.cli.console import console
from gpufair.core import DeviceError, __version__
from gpufair.methods import METHODS, Method, usable_engines

app = typer.Typer()

_LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "igraph", "infomap", "distributed", "dask-cuda")
_LEGEND = """
The first engine is the default here. "GPU" marks detection that can run on one.
A method without "weights" ignores the weights of edges. One with "k" is handed
the true number of communities unless k is set. `gpufair methods NAME` shows a
method's parameters."""


@app.command()
def methods(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A method to describe in full.")] = None,
) -> None:
    """List the methods, what can run here and what the rest needs, or describe one and its parameters."""
    has_rapids = gpu_problem() is None and rapids_installed()
    shown = [METHODS.find(name)] if name else sorted(METHODS.all().values(), key=attrgetter("family", "name"))
    table = Table("Method", "Family", "Engines", "GPU", "Uses", "Runs", box=None, pad_edge=False)
    needs = {}
    for method in shown:
        usable = usable_engines(method, has_rapids)
        unusable = [engine for engine in method.engines if engine not in usable]
        for engine in unusable:
            library = method.engines[engine].library
            needs[engine] = library.command if library else "an NVIDIA GPU, and the [rapids] or [rapids12] extra"
        table.add_row(
            method.name,
            method.family,
            " ".join([*usable, *(f"({engine})" for engine in unusable)]),
            "yes" if any(engine.uses_gpu for engine in method.engines.values()) else "",
            _uses(method, usable),
            "yes" if usable else "NO",
        )
    console().print(table)
    if name:
        _describe(shown[0])
    else:
        typer.echo(_LEGEND)
    if needs:
        typer.echo("\nAn engine in brackets cannot run here. It needs:")
        typer.echo("\n".join(f"  {engine}: {need}" for engine, need in sorted(needs.items())))


@app.command()
def doctor() -> None:
    """Launch a kernel on each device, and show the versions in use. Exits 1 if something is broken."""
    typer.echo(f"gpufair {__version__} on Python {platform.python_version()}, {platform.system()}\n")
    is_broken = False
    for name in ("cuda", "cpu", "numpy"):
        if name == "cuda" and (problem := gpu_problem()):
            warning = unused_gpu_warning()
            typer.echo(f"{name:6} UNUSED: {warning}" if warning else f"{name:6} absent: {problem}")
            continue
        try:
            device = get_device(name)
            check_launch(device)
        except DeviceError as error:
            is_broken = True
            typer.echo(f"{name:6} BROKEN: {error}")
        else:
            typer.echo(f"{name:6} works: {', '.join(f'{key} {value}' for key, value in device.describe().items())}")
    typer.echo(f"\nRAPIDS is {'installed' if rapids_installed() else 'not installed'}.")
    console().print(", ".join(f"{name} {_version(name)}" for name in _LIBRARIES))
    raise typer.Exit(int(is_broken))


def _uses(method: Method, usable: list[str]) -> str:
    is_weighted = method.engines[(usable or list(method.engines))[0]].weighted
    return " ".join(word for word, is_used in (("weights", is_weighted), ("k", method.takes_k)) if is_used)


def _describe(method: Method) -> None:
    seeds = "Its result depends on the seed." if method.randomised else "It ignores the seed."
    typer.echo(f"\n{method.reference or 'A baseline'}. {seeds}")
    ignoring = [name for name, engine in method.engines.items() if not engine.weighted]
    exceptions = f", except with the engine {' or '.join(ignoring)}" if ignoring else ""
    typer.echo("It ignores weights." if len(ignoring) == len(method.engines) else f"It uses weights{exceptions}.")
    table = Table("Parameter", "Default", "Meaning", box=None, pad_edge=False)
    for parameter in method.parameters:
        unset = "the true k" if parameter.name == "k" else ""
        table.add_row(
            parameter.name, unset if parameter.default is None else f"{parameter.default:g}", parameter.meaning
        )
    if method.levels:
        table.add_row("levels", "false", f"whether to give a hierarchy, with the engine {' or '.join(method.levels)}")
    if table.row_count:
        console().print("", table)


def _version(name: str) -> str:
    try:
        return version(name)
    except PackageNotFoundError:
        return "absent"
