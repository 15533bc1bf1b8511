"""The commands that work on a folder of results: `export`, `labels`, `merge` and `rescore`."""

from pathlib import Path
from typing import Annotated

import typer

from gpufair.cli.console import DeviceName, DeviceOption, note
from gpufair.core import Hierarchy, InputError

app = typer.Typer()

_Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's --out folder.")]
_CsvFile = Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")]


@app.command()
def export(folder: _Folder, out: _CsvFile) -> None:
    """Write a sweep's results as CSV, a row per job."""
    from gpufair.formats import write_csv
    from gpufair.store import load_results

    _check_csv_name(out)
    results = load_results(folder)
    write_csv(results, out)
    note(f"Rows written to {out}: {len(results):,}.")


@app.command()
def labels(
    folder: _Folder,
    job: Annotated[str, typer.Argument(metavar="JOB", help="A value of the results' job column.")],
    out: _CsvFile,
) -> None:
    """Write the partition that one job found as CSV, a row per node. A hierarchy has a column for each level."""
    import pandas as pd

    from gpufair.formats import write_csv
    from gpufair.store import load_labels

    _check_csv_name(out)
    found = load_labels(folder, job)
    if isinstance(found, Hierarchy):
        table = pd.DataFrame({f"level_{name}": found[name] for name in found.names})
    else:
        table = found.to_frame()
    # An empty cell is how a label file leaves a node out.
    write_csv(table.astype("Int32").mask(table == -1).reset_index(), out)
    note(f"Nodes written to {out}: {len(table):,}.")


@app.command()
def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The folders to take results from.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to add them to: new, or a sweep's.")],
) -> None:
    """Gather the results of several sweeps in one folder, each job once."""
    from gpufair.store import merge_stores

    note(f"Jobs added to {out}: {merge_stores(folders, out):,}.")


@app.command()
def rescore(folder: _Folder, device: DeviceOption = DeviceName.AUTO) -> None:
    """Score a sweep's stored labels again, without detecting again."""
    from gpufair import store

    note(f"Jobs scored again in {folder}: {store.rescore(folder, device=device.value):,}.")


def _check_csv_name(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() in (".parquet", ".toml", ".json"):
        raise InputError(f"--out must name a CSV file, such as results.csv, not {path}.")
