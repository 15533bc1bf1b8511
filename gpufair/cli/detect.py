"""`gpufair detect`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from gpufair.cli.console import DeviceName, DeviceOption, note
from gpufair.cli.method_options import (
    EngineOption,
    MethodOption,
    ParameterOption,
    RepairOption,
    SeedOption,
    SeedsOption,
    choose_methods,
)
from gpufair.cli.output_files import check_csv_output
from gpufair.cli.reading_options import GraphArgument, TruthColumnOption, TruthOption, with_reading_options
from gpufair.core import InputError
from gpufair.core.memory import require_memory
from gpufair.formats import ReadOptions, write_csv
from gpufair.formats.writing import as_paths, cover_table


@with_reading_options
def detect(
    graph: GraphArgument,
    *,
    methods: MethodOption = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write: node, then a column per run.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    parameters: ParameterOption = None,
    repair: RepairOption = False,
    seeds: SeedsOption = 1,
    seed: SeedOption = 0,
    engine: EngineOption = "auto",
    device: DeviceOption = DeviceName.AUTO,
    truth: TruthOption = None,
    truth_column: TruthColumnOption = None,
    reading: ReadOptions,
) -> None:
    """Find communities in a graph and write their labels.

    A truth is optional: it adds its isolated nodes, and gives k to the methods that need it.
    """
    import pandas as pd

    from gpufair.api.detection import Runs
    from gpufair.api.loading import open_source

    if not methods:
        raise InputError("Say which method to run with --method NAME. `gpufair methods` lists them.")
    chosen = choose_methods(methods, parameters or (), repair)
    check_csv_output(out, inputs=[graph, truth, *(reading.groups or ())], own_start="", overwrite=overwrite)

    data = open_source(graph, truth, truth_column, reading)
    runs = Runs.plan(data, chosen, range(seed, seed + seeds), device, engine)
    # Writing the table takes the labels' memory twice more.
    require_memory(
        f"Writing {len(runs):,} partitions", 14 * len(runs) * data.graph.n_nodes, "Use fewer seeds, or a sweep."
    )
    for message in (*data.notes, *runs.notes):
        note(message)
    with redirect_stdout(sys.stderr):
        names, batch = runs.describe()[0], runs.labels()
    if batch.covers:
        covers = {name: batch.cover(row) for row, name in enumerate(names)}
        write_csv(cover_table(data.graph, covers), out)
        note(f"Wrote {out}, with a row for each of a node's communities. Read it with --overlapping.")
        return
    # A column of just −1 and 1 would be read back as two communities, so a node left out gets an empty cell.
    columns = {
        name: as_paths(batch.levels(row)) if row in batch.upper_levels else pd.arrays.IntegerArray(labels, labels < 0)
        for row, (name, labels) in enumerate(zip(names, batch.labels, strict=True))
    }
    write_csv(pd.DataFrame({"node": data.graph.node_ids, **columns}), out)
    if batch.upper_levels:
        note(f"Wrote {out}, with each node's path from its coarsest community to its finest, such as c2/c7.")
        return
    note(f"Wrote {len(names):,} partition{'s' * (len(names) > 1)} of {data.graph.n_nodes:,} nodes to {out}.")
