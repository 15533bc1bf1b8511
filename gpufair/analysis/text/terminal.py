"""Tables and answers as lines of at most 80 columns."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from rich.cells import cell_len, chop_cells

from gpufair.analysis.findings import KindFindings
from gpufair.analysis.of_kind import KindAnalysis
from gpufair.analysis.of_study import Analysis
from gpufair.analysis.ranking import RANKINGS
from gpufair.analysis.text import study_tables
from gpufair.analysis.text.kind_answer import Answer, kind_answer
from gpufair.analysis.text.kind_tables import KIND_TABLES, main_scores, means
from gpufair.analysis.text.names import number, verdict_on_kind
from gpufair.analysis.text.overall_answer import answer, answer_on
from gpufair.analysis.text.table import Table

WIDTH = 80
# A name longer than the room that is left for it gets a line of its own.
_LEAST_NAME_WIDTH = 16
_MOST_NAME_WIDTH = 32
_MOST_TEXT_WIDTH = WIDTH - _LEAST_NAME_WIDTH - 2
_MOST_ROWS = 40
_LEAST_HEADING_WIDTH = 7
_NO_BREAK = "\u00a0"


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: Sequence[str]
    is_numeric: bool = True


def summarise(analysis: Analysis, *, everything: bool = False, said: Answer | None = None) -> str:
    """Return one table with a row per method, the terms that are used, and the answer.

    With `everything`, each kind's tables and answer come first. What is `said` takes the place of the usual answer.
    """
    blocks = []
    is_single = len(analysis.kinds) == 1
    for title, kind in analysis.kinds.items() if everything else ():
        blocks += [] if is_single else ["\n".join(wrapped(f"== {title} =="))]
        blocks += map(format_table, _every_table(kind))
        blocks += [] if is_single else [_with_answer(_kind_table(kind), kind_answer(kind.findings))]
    if everything and not analysis.only_graph_with_levels:
        for title in analysis.levels:
            blocks.append("\n".join(wrapped(f"== {title} ==")))
            blocks.append(_with_answer(_levels_table(analysis, title, everything), answer_on(analysis.findings, title)))
    if everything and (tuned := study_tables.tuned(list(analysis.kinds.values()))):
        blocks.append(format_table(tuned))
    if is_single:
        table = _kind_table(*analysis.kinds.values())
    elif graph := analysis.only_graph_with_levels:
        table = _levels_table(analysis, graph, everything)
    else:
        table = _overall_table(analysis, everything)
    return "\n\n".join([*blocks, _with_answer(table, said or answer(analysis.findings))])


def _every_table(kind: KindAnalysis) -> Iterator[Table]:
    """Yield every score's means, a column each, and then the tables that say more than those and the answer's."""
    data = means(kind.standings, kind.estimates.scores).assign(method=[one.method for one in kind.standings])
    if kind.estimates.scores:
        yield Table("means", "Every score", "", data[["method", *kind.estimates.scores]], kind.kind.scores)
    for name, build in KIND_TABLES.items():
        if name not in ("answer", "scores", "group_gaps", "open_ties") and (table := build(kind)):
            yield table


def _with_answer(table: Sequence[str], found: Answer) -> str:
    """Put the terms of a table and an answer between them."""
    lines = [found.verdict]
    for heading, text in found.points.items():
        lines += wrapped(f"{heading}: {text}", "  ", "    ")
    blocks = [table, wrapped(" ".join(found.terms(" ".join(table)))), [*wrapped(lines[0]), *lines[1:]]]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _kind_table(analysis: KindAnalysis) -> list[str]:
    found = analysis.findings
    standings = found.standings[:_MOST_ROWS]
    records = analysis.kind.scores
    shown = [*main_scores(analysis), "phi_size_f1" if found.has_truth else "group_imbalance", "n_communities"]
    shown = [score for score in shown if score in analysis.estimates.scores]
    headings = {"phi_size_f1": "Φ size", "n_communities": "found"}
    for score in analysis.estimates.of_family("yours"):
        if records[score].heading:
            headings[score] = str(records[score].heading)
        elif score != found.quality:
            shown.remove(score)
    if not shown:
        return []
    columns = dict(zip(shown, _columns(Table("", "", "", means(standings, shown)[shown], records)), strict=True))
    columns = {score: replace(column, heading=headings.get(score, column.heading)) for score, column in columns.items()}
    if found.is_sample:
        ranking = Table("", "", "", means(standings, [found.ranked_by]), records)
        with_interval = _columns(ranking, with_intervals=True)
        columns = dict(zip([found.ranked_by, "interval"], with_interval, strict=False)) | columns
    instability = {one.method: one.instability for one in found.instabilities}
    if instability.keys() & {one.method for one in standings}:
        cells = [number(instability.get(one.method, math.nan)) for one in standings]
        columns["instability"] = _Column("instability", cells)
    if any(0 < one.n_ok < one.n_jobs for one in standings):
        cells = [f"{one.n_ok}/{one.n_jobs}" if one.n_ok < one.n_jobs else f"{one.n_ok}" for one in standings]
        columns["n_ok"] = _Column("ok", cells)
    if found.has_truth:
        columns["verdict"] = _Column("", _verdicts(found)[:_MOST_ROWS], is_numeric=False)
    names = [one.label for one in standings]
    has_more_to_show = found.is_sample or len(columns.keys() & RANKINGS.values()) > 1
    for extra in ("phi_size_f1", *(["ib_g", "ib_mean"] if has_more_to_show else []), "n_communities", "omega"):
        if extra != found.quality and not _is_one_block(names, list(columns.values())):
            columns.pop(extra, None)
    return [*_lay_out(names, list(columns.values())), *_left_off(len(found.standings))]


def _is_one_block(names: Sequence[str], columns: Sequence[_Column]) -> bool:
    """Tell whether columns fit beside the names. A very long name gets a line of its own in any case."""
    return min(max(map(cell_len, names)), _MOST_NAME_WIDTH) + _width(columns, 1) <= WIDTH


def _verdicts(found: KindFindings) -> list[str]:
    verdicts = [verdict_on_kind(one, found.titles, unfit="") for one in found.standings]
    if len(verdicts) == 1 and found.recommended:
        return ["fits"]
    return _with_short_repeats([one.method for one in found.standings], verdicts)


def _with_short_repeats(methods: Sequence[str], verdicts: Sequence[str]) -> list[str]:
    """Shorten "same as X" where the row above is X, or is itself the same as X."""
    shortened = list(verdicts[:1])
    for method_above, verdict_above, verdict in zip(methods, verdicts, verdicts[1:], strict=False):
        is_repeat = verdict.startswith("same as ") and verdict in (f"same as {method_above}", verdict_above)
        shortened.append("same as above" if is_repeat else verdict)
    return shortened


def _overall_table(analysis: Analysis, everything: bool) -> list[str]:
    """Return the overall table. Short of `everything`, the kinds have columns only if those fit in one block."""
    table = study_tables.overall(analysis)
    n_rows = None if everything else _MOST_ROWS
    columns = {
        name: replace(column, cells=column.cells[:n_rows])
        for name, column in zip(table.columns, _columns(table), strict=True)
    }
    names = columns.pop("method").cells
    if verdicts := columns.pop("verdict", None):
        methods = [one.method for one in analysis.standings]
        columns["verdict"] = _Column("", _with_short_repeats(methods, verdicts.cells), is_numeric=False)
    key = wrapped(table.caption.partition(". ")[0].rstrip(".") + ".")
    if verdicts and not everything and not _is_one_block(names, list(columns.values())):
        columns = {name: column for name, column in columns.items() if name not in table.best}
        key = []
    return [*_lay_out(names, list(columns.values())), *([] if everything else _left_off(len(table.data))), *key]


def _levels_table(analysis: Analysis, graph: str, everything: bool) -> list[str]:
    table = study_tables.levels(analysis, graph)
    n_rows = None if everything else _MOST_ROWS
    names, *columns = (replace(column, cells=column.cells[:n_rows]) for column in _columns(table))
    columns = [replace(one, heading="found") if one.heading == "communities" else one for one in columns]
    key = wrapped(table.caption.rpartition(" Lower")[0])
    return [*_lay_out(names.cells, columns), *([] if everything else _left_off(len(table.data))), *key]


def _left_off(n_methods: int) -> list[str]:
    return [f"and {n_methods - _MOST_ROWS:,} more, which --all shows"] if n_methods > _MOST_ROWS else []


def format_runs(summary: pd.DataFrame, analysis: Analysis) -> str:
    """Return every score of every run in the summary of an evaluation."""
    scores = [name for name in summary if summary[name].dtype.kind in "iuf" and summary[name].notna().any()]
    data = summary[["name", *summary.filter(["level"]), *(name for name in scores if name != "seed")]]
    return format_table(Table("runs", "Every run", "", data, analysis.scores))


def format_table(table: Table) -> str:
    """Return a table under its title. One that is too wide comes in several blocks, each with the first column."""
    names, *columns = _columns(table, with_intervals=True)
    return "\n".join([*wrapped(table.title), *_lay_out(names.cells, columns), *wrapped(table.caption)])


def _columns(table: Table, *, with_intervals: bool = False) -> list[_Column]:
    columns = []
    for name, cells in zip(table.columns, zip(*table.rows(), strict=True), strict=True):
        texts = [cell.text for cell in cells]
        if any(table.marks.get(name, ())) and table.is_numeric(name):
            # A space in place of a mark keeps the digits in line.
            texts = [text if mark else f"{text} " for text, mark in zip(texts, table.marks[name], strict=True)]
        columns.append(_Column(table.heading(name), texts, table.is_numeric(name)))
        if with_intervals and any(cell.interval for cell in cells):
            heading = "standard error" if f"{name}_se" in table.data else "95% interval"
            columns.append(_Column(heading, [cell.interval for cell in cells]))
    return columns


def wrapped(text: str, indent: str = "", later_indent: str = "") -> list[str]:
    """Break text into lines, but not at a non-breaking space, which then becomes an ordinary one."""
    wrapper = textwrap.TextWrapper(WIDTH, indent, later_indent, break_on_hyphens=False)
    return [line.replace(_NO_BREAK, " ") for line in wrapper.wrap(_printable(text))]


def _printable(text: str) -> str:
    """Spell out the characters of a user's names that would steer a terminal."""
    if text.isprintable():
        return text
    return "".join(one if one.isprintable() or one == _NO_BREAK else repr(one)[1:-1] for one in text)


def _heading_lines(column: _Column) -> list[str]:
    room = max(_LEAST_HEADING_WIDTH, *map(cell_len, column.cells))
    heading = _printable(column.heading.replace("\n", " "))[:_MOST_TEXT_WIDTH]
    return textwrap.wrap(heading, room, break_long_words=False)


def _texts(column: _Column) -> list[str]:
    texts = map(_printable, column.cells)
    return [
        text if cell_len(text) <= _MOST_TEXT_WIDTH else chop_cells(text, _MOST_TEXT_WIDTH - 1)[0] + "…"
        for text in texts
    ]


def _width(columns: Sequence[_Column], gap: int) -> int:
    return sum(gap + max(map(cell_len, [*_heading_lines(one), *_texts(one)])) for one in columns)


def _lay_out(names: Sequence[str], columns: Sequence[_Column]) -> list[str]:
    """Align columns after the names, in as many blocks as it takes."""
    names = list(map(_printable, names))
    longest = max(map(cell_len, names))
    if len(columns) > 1 and _width(columns, 1) + min(longest, _LEAST_NAME_WIDTH) > WIDTH:
        half = len(columns) // 2
        return [*_lay_out(names, columns[:half]), "", *_lay_out(names, columns[half:])]
    gap = 2 if longest + _width(columns, 2) <= WIDTH else 1
    room = min(longest, WIDTH - _width(columns, gap))
    depth = max(len(_heading_lines(column)) for column in columns)
    padded = []
    for column in columns:
        heading = _heading_lines(column)
        texts = [*[""] * (depth - len(heading)), *heading, *_texts(column)]
        width = _width([column], 0)
        spaces = [" " * (width - cell_len(text)) for text in texts]
        pairs = zip(spaces, texts, strict=True) if column.is_numeric else zip(texts, spaces, strict=True)
        padded.append([" " * gap + left + right for left, right in pairs])
    lines = []
    for name, cells in zip([*[""] * depth, *names], zip(*padded, strict=True), strict=True):
        if cell_len(name) > room:
            lines += chop_cells(name, WIDTH)
            name = ""
        lines.append((name + " " * (room - cell_len(name)) + "".join(cells)).rstrip())
    return lines
