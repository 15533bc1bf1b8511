"""The sections of the page. Those about one kind of graph are functions in `_KIND_SECTIONS`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from gpufair.analysis import Analysis, KindAnalysis
from gpufair.analysis.text import groups, study_tables
from gpufair.analysis.text.kind_answer import Answer, headline, kind_answer
from gpufair.analysis.text.kind_tables import KIND_TABLES
from gpufair.analysis.text.overall_answer import answer, answer_on
from gpufair.analysis.text.table import Table
from gpufair.core.wording import counted, listing
from gpufair.report.content import figures
from gpufair.report.content.figure import Figure
from gpufair.report.content.flows import flows
from gpufair.report.content.inputs import describe_inputs
from gpufair.report.content.trends import trend_figure

_MOST_METHODS_IN_WORDS = 5

Tables = Mapping[str, Table]


@dataclass(frozen=True)
class Explained:
    """An answer, with a sentence for each term in it and in the table that follows it."""

    answer: Answer
    terms: Sequence[str]


@dataclass(frozen=True)
class ByMethod:
    """A table of which the page shows one method's rows at a time."""

    table: Table
    methods: Sequence[str]


Part = str | Explained | Table | ByMethod | Figure


@dataclass(frozen=True)
class Section:
    """`name` is its address in the page. `summary` stands beside the title."""

    name: str
    title: str
    summary: str
    parts: Sequence[Part]
    is_open: bool = False


@dataclass(frozen=True)
class Chapter:
    """The sections about one kind of graph. `slug` is its address, and begins the names of its files.

    `tables` are all its tables, on the page or not.
    """

    title: str
    slug: str
    summary: str
    facts: Sequence[str]
    sections: Sequence[Section]
    tables: Tables


def explained(found: Answer, table: Table) -> Explained:
    texts = [table.heading(column) for column in table.columns]
    texts += [cell.text for row in table.rows() for cell in row]
    return Explained(found, found.terms(" ".join(texts)))


def chapter_of(study: Analysis, analysis: KindAnalysis, number: int) -> Chapter:
    title = analysis.kind.title
    # The number keeps apart names that differ only in case, or in letters that a file's name loses.
    slug = f"{number}-{re.sub('[^a-z0-9]+', '-', title.lower())[:60]}".strip("-")
    tables = {name: table for name, build in KIND_TABLES.items() if (table := build(analysis))}
    sections = [section for build in _KIND_SECTIONS if (section := build(analysis, tables))]
    graph = analysis.kind.title_without_level
    if graph in study.levels:
        # The short answer for all the levels comes first, here or at the top of the page.
        sections[0] = replace(sections[0], is_open=False)
        if not study.only_graph_with_levels:
            sections.insert(0, _levels_section(study, graph))
    return Chapter(title, slug, headline(analysis.findings), describe_inputs(analysis), sections, tables)


def _levels_section(analysis: Analysis, graph: str) -> Section:
    table = study_tables.levels(analysis, graph)
    parts: list[Part] = [explained(answer_on(analysis.findings, graph), table), table]
    return Section("levels", "Level by level", graph, parts, is_open=True)


def overall_section(analysis: Analysis) -> Section:
    if graph := analysis.only_graph_with_levels:
        return _levels_section(analysis, graph)
    table = study_tables.overall(analysis)
    summary = analysis.recommended or "No method is recommended"
    return Section("overall", "Overall", summary, [explained(answer(analysis.findings), table), table], is_open=True)


def closing_sections(analysis: Analysis) -> list[Section]:
    """Return the sections that follow the kinds of graph, and span them."""
    sections = []
    names = [standing.setting.name for standing in analysis.standings]
    if len(set(names)) < len(names) and (tuned := study_tables.tuned(list(analysis.kinds.values()))):
        sections.append(Section("tuned", "Tuned", "Each method at its best setting, on graphs held out", [tuned]))
    if trend := trend_figure(analysis):
        summary = f"Each score against {listing(trend.choices['parameter'])}"
        sections.append(Section("trends", "Across the sweep", summary, [trend]))
    return sections


def _section(
    name: str, title: str, summary: str, parts: Iterable[Part | None], *, is_open: bool = False
) -> Section | None:
    shown = [part for part in parts if part]
    return Section(name, title, summary, shown, is_open) if shown else None


def _by_method(analysis: KindAnalysis, table: Table | None) -> ByMethod | None:
    if table is None:
        return None
    return ByMethod(table, list(dict.fromkeys([*analysis.methods_with_results, *table.data["method"]])))


def _which_method(analysis: KindAnalysis, tables: Tables) -> Section | None:
    found = analysis.findings
    chart = figures.tradeoff(analysis) if len(analysis.methods_with_results) > 1 else None
    parts: list[Part | None] = [explained(kind_answer(found), tables["answer"]), tables["answer"], chart]
    return _section("answer", "Which method?", headline(found), parts, is_open=True)


def _whom_it_fails(analysis: KindAnalysis, tables: Tables) -> Section | None:
    title = "Whom does it fail?"
    harms = analysis.findings.harms
    if harms and harms.problem:
        return _section("whom", title, "Cannot be shown", [f"This needs the graph and its partitions. {harms.problem}"])
    parts = [
        flows(analysis),
        _by_method(analysis, tables.get("worst_communities")),
        _by_method(analysis, tables.get("worst_nodes")),
        tables.get("variation"),
        figures.ib_by_degree_and_size(analysis),
        figures.communities(analysis),
    ]
    return _section("whom", title, "What became of each community, and what goes with IB", parts)


def _instability(analysis: KindAnalysis, tables: Tables) -> Section | None:
    title = "Who is at the mercy of the seed?"
    if problem := analysis.instabilities.problem:
        return _section(
            "instability", title, "Cannot be shown", [f"This needs the graph and its partitions. {problem}"]
        )
    nodes = tables.get("unstable_nodes")
    by_method = nodes and ByMethod(nodes, list(nodes.data["method"].unique()))
    return _section("instability", title, "Each method's instability", [tables.get("instability"), by_method])


def _protected_groups(analysis: KindAnalysis, tables: Tables) -> Section | None:
    found = analysis.groups
    if found is None:
        return None
    if found.problem:
        why = f"Naming the groups and testing a gap against chance take the partitions. {found.problem}"
        return _section("groups", "Protected groups", "Not tested", [why, tables.get("group_gaps")])
    widest = groups.widest_by_method(found)
    with_gaps = [gap.method for gap in widest]
    said = [" ".join(groups.gaps_of(found, method)) for method in with_gaps[:_MOST_METHODS_IN_WORDS]]
    shown = [
        _by_method(analysis, tables.get("group_tests")),
        tables.get("gap_parts"),
        *(_by_method(analysis, tables.get(name)) for name in ("groups", "group_mix")),
    ]
    if not analysis.has_truth:
        said = [" ".join(groups.gaps_without_truth(found.gaps))]
    in_ib = " in IB" if analysis.has_truth else ""
    attributes = listing(dict.fromkeys(census.attribute for census in found.censuses))
    uneven = counted(len(with_gaps), "method") if with_gaps else "no method"
    summary = f"By {attributes}: {uneven} with a gap{in_ib} beyond chance"
    summary += groups.between_communities(widest)
    return _section(
        "groups", "Protected groups", summary, [*said, " ".join(groups.not_counted(found.censuses)), *shown]
    )


def _price_of_balance(analysis: KindAnalysis, tables: Tables) -> Section | None:
    chart = figures.price(analysis)
    if chart is None:
        return None
    found = analysis.findings
    meaning = [f"Here alpha is {found.meanings['alpha']}."] if "alpha" in found.meanings else []
    said = list(groups.price_of_balance(found))
    if found.groups and not found.groups.problem:
        last_steps = [path.steps[-1].method for path in found.prices[:_MOST_METHODS_IN_WORDS]]
        said += [sentence for method in last_steps for sentence in groups.gaps_of(found.groups, method)]
        said += groups.absent(found.groups.censuses)
    parts: list[Part | None] = [" ".join([*meaning, *said]), chart, tables.get("price")]
    return _section("price", "The price of balance", "What a step towards mixed communities costs", parts)


def _score_against_score(analysis: KindAnalysis, tables: Tables) -> Section | None:
    if len(analysis.methods_with_results) < 2:
        return None
    parts = [figures.ib_quality(analysis), figures.ib_phi(analysis), figures.quality_phi(analysis)]
    return _section("scores", "Score against score", "IB_G, quality and the nine Φ", parts)


def _what_is_missing(analysis: KindAnalysis, tables: Tables) -> Section | None:
    n_jobs = sum(missing.n_jobs for missing in analysis.findings.missing)
    summary = f"{counted(n_jobs, 'job')} without a result" if n_jobs else "Scores that are undefined"
    return _section("missing", "What is missing", summary, [tables.get("missing")])


_KIND_SECTIONS: list[Callable[[KindAnalysis, Tables], Section | None]] = [
    _which_method,
    _whom_it_fails,
    _instability,
    _protected_groups,
    _price_of_balance,
    _score_against_score,
    _what_is_missing,
]
