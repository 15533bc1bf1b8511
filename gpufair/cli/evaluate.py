"""`gpufair evaluate`."""

import json
import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufair.api.scores import check_table_sizes, table_names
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
from gpufair.cli.output_files import check_output, remove_own_output
from gpufair.cli.reading_options import GraphArgument, TruthColumnOption, TruthOption, with_reading_options
from gpufair.cli.report import AllOption, RankBy, RankByOption, ReportOption, report_afterwards
from gpufair.core import Dataset, InputError, register
from gpufair.formats import ReadOptions, write_csv
from gpufair.formats.options import LABEL_FORMATS, UNASSIGNED_POLICIES, check_choice
from gpufair.metrics import SCORES
from gpufair.metrics.scorer import MATCHINGS

if TYPE_CHECKING:
    import pandas as pd

    from gpufair.analysis import Analysis
    from gpufair.api import Scores

# The tables that --out can hold, and how each starts where the graph has one truth.
_TABLES = {
    "summary": "name,ib_g,ib_mean,",
    "communities": "name,community,size,density,",
    "nodes": "name,node,community,ib",
    "intervals": "name,score,attribute,value,",
    "gap_parts": "name,attribute,worst,best,",
    "trends": "name,property,score,phi,",
    "instability": "method,node,instability\n",
    "groups": "name,group,size,ib_mean,",
    "group_tests": "name,attribute,score,worst,",
    "group_mix": "name,attribute,score,value,",
    "balance": "name,first_node,size,group,",
}
_JSON_TABLES = ("intervals", "groups", "group_tests", "gap_parts", "group_mix")


@with_reading_options
def evaluate(
    graph: GraphArgument,
    *,
    truth: TruthOption = None,
    truth_column: TruthColumnOption = None,
    predicted: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The partitions to score. Repeat it for several files.")
    ] = None,
    predicted_column: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column to score. Without it: all but the ids and the truth."),
    ] = None,
    methods: MethodOption = None,
    parameters: ParameterOption = None,
    repair: RepairOption = False,
    seeds: SeedsOption = 1,
    seed: SeedOption = 0,
    engine: EngineOption = "auto",
    score: Annotated[
        list[str] | None, typer.Option(metavar="MODULE:NAME", help="A score of your own. Repeat it for several.")
    ] = None,
    rank_by: RankByOption = None,
    device: DeviceOption = DeviceName.AUTO,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    everything: AllOption = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the scores' tables here, as CSV.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace other files of those names.")] = False,
    report: ReportOption = True,
    tie_seed: Annotated[int, typer.Option(min=0, metavar="N", help="Breaks ties in matching communities.")] = 0,
    matching: Annotated[
        str, typer.Option(metavar="greedy|optimal", help="How true and predicted communities are matched.")
    ] = "greedy",
    unassigned: Annotated[
        str, typer.Option(metavar="error|singleton", help="What to do with nodes that a prediction leaves out.")
    ] = "error",
    predicted_format: Annotated[
        str,
        typer.Option(metavar="FORM", help=f"The prediction's form: {', '.join(LABEL_FORMATS)}.", show_default=False),
    ] = "auto",
    predicted_header: Annotated[bool | None, typer.Option(help="Whether the prediction starts with a header.")] = None,
    predicted_sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The prediction's sheet in a workbook, or file in an archive.")
    ] = None,
    reading: ReadOptions,
) -> None:
    """Score partitions of a graph for fairness and quality.

    Give the partitions with --predicted, or have them found with --method.
    """
    from gpufair import api
    from gpufair.api.detection import Runs
    from gpufair.api.loading import open_source
    from gpufair.api.own_parts import as_score
    from gpufair.api.repairing import beside_repaired
    from gpufair.backend import get_device

    if bool(predicted) == bool(methods):
        raise InputError("Give either --predicted FILE, to score partitions, or --method NAME, to find and score some.")
    if methods and predicted_column:
        raise InputError("--predicted-column picks columns of --predicted, which --method replaces.")
    if predicted and (parameters or (seeds, seed, engine) != (1, 0, "auto")):
        raise InputError("--parameter, --seeds, --seed and --engine are for --method, not --predicted.")
    check_choice("--matching", matching, MATCHINGS)
    check_choice("--unassigned", unassigned, UNASSIGNED_POLICIES)
    chosen = choose_methods(methods or (), parameters or (), repair)
    get_device(device)
    for own in map(as_score, score or ()):
        if own.name not in SCORES.built_in:
            register(own)
    data = open_source(graph, truth, truth_column, reading)
    _check_ranking(data, rank_by)
    inputs = [graph, truth, *(reading.groups or ()), *(predicted or ())]
    for table in table_names(data) if out else ():
        path = Path(out or "", f"{table}.csv")
        check_output(path, inputs=inputs, own_start=_own_start(path), overwrite=overwrite)

    if chosen:
        runs = Runs.plan(data, chosen, range(seed, seed + seeds), device, engine)
        check_table_sizes(data, len(runs), table_names(data) if out else ())
        # What a user's method prints must not mix with the results.
        with redirect_stdout(sys.stderr):
            scores = runs.score(tie_seed, matching, progress=True)
    else:
        paths = [Path(path) for path in predicted or ()]
        scores = api.evaluate(
            data,
            predicted=paths,
            device=device,
            tie_seed=tie_seed,
            matching=matching,
            unassigned=unassigned,
            predicted_columns=predicted_column or (),
            predicted_format=predicted_format,
            predicted_header=predicted_header,
            predicted_sheet=predicted_sheet,
            id_column=reading.id_column,
            comments=reading.comments,
            encoding=reading.encoding,
            overlapping=reading.overlapping,
        )
        if repair:
            scores = beside_repaired(scores, tie_seed)
    _note_inputs(scores)
    if out:
        _write_tables(scores, out, inputs)
    # An analysis takes time to load, so JSON has the answer only with --rank-by.
    if as_json and not out and rank_by is None:
        typer.echo(_as_json(scores))
        return

    from gpufair.analysis import Analysis, Criteria, kinds_of_scores
    from gpufair.analysis.text.terminal import format_runs, summarise

    analysis = Analysis(kinds_of_scores(scores), Criteria(str(rank_by or RankBy.NODES)))
    if out:
        from gpufair.report.folders import save_evaluation

        save_evaluation(scores.data, [kind.kind for kind in analysis.kinds.values()], out)
        if report:
            report_afterwards(lambda: analysis, out, name=scores.data.name, overwrite=overwrite)
    if as_json:
        typer.echo(_as_json(scores, analysis if rank_by else None))
        return
    if everything:
        typer.echo(format_runs(scores.summary, analysis) + "\n")
    typer.echo(summarise(analysis, everything=everything))


def _check_ranking(data: Dataset, rank_by: RankBy | None) -> None:
    if rank_by == RankBy.GROUPS and (data.truth is None or data.graph.groups is None):
        raise InputError("--rank-by groups needs true communities (--truth) and protected groups (--groups).")
    if rank_by == RankBy.COMMUNITIES and (data.truth is None or data.stands_for is not None):
        raise InputError("--rank-by communities needs true communities (--truth), and more than a sample of them.")


def _own_start(path: Path) -> str:
    """Return how one of the tables starts if this command wrote it. With several truths, `level` comes second."""
    start = _TABLES[path.stem]
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if file.read(200).replace('"', "").startswith("name,level,"):
                return start.replace("name,", "name,level,", 1)
    return start


def _note_inputs(scores: "Scores") -> None:
    for message in scores.notes:
        note(message)
    if scores.data.truth is None:
        note("There is no truth (--truth or --truth-column), so the scores that need one are left out.")
    if n_with_gaps := int((scores.summary["n_unassigned"][scores.summary["n_communities"].notna()] > 0).sum()):
        which = "The partition leaves" if len(scores.summary) == 1 else f"{n_with_gaps:,} of the partitions leave"
        note(f"{which} nodes out; each such node is scored as a community of its own.")


def _write_tables(scores: "Scores", out: Path, inputs: list[str | None]) -> None:
    # All are built before any is written, so that a failure leaves no mix of old and new.
    tables = {table: getattr(scores, table) for table in table_names(scores.data)}
    for table, frame in tables.items():
        write_csv(frame, out / f"{table}.csv")
    for stale in _TABLES.keys() - tables.keys():
        path = out / f"{stale}.csv"
        remove_own_output(path, inputs=inputs, own_start=_own_start(path))
    note(f"Wrote {', '.join(f'{table}.csv' for table in tables)} in {out}.")


def _as_json(scores: "Scores", analysis: "Analysis | None" = None) -> str:
    counts = ("n_nodes", "n_edges", "n_self_loops", "n_duplicates", "n_isolated")
    graph = {name: getattr(scores.data.graph, name) for name in counts}
    graph["n_true_communities"] = scores.data.n_true_communities
    tables = {name: _rows(getattr(scores, name)) for name in _JSON_TABLES if name in table_names(scores.data)}
    found: dict[str, Any] = {"graph": graph, "partitions": _rows(scores.summary), **tables}
    if analysis is not None:
        from gpufair.analysis.text.plain import plain_findings

        found["findings"] = plain_findings(analysis)
    return json.dumps(found, indent=2)


def _rows(table: "pd.DataFrame") -> list[dict[str, Any]]:
    return [{str(key): _plain(str(key), value) for key, value in row.items()} for row in table.to_dict("records")]


def _plain(column: str, value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return int(value) if column in ("n_communities", "n_unassigned") else value
