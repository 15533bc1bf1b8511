"""The list of jobs that a dry run prints."""

from collections.abc import Iterator, Sequence

from gpufair.core.wording import counted, spell, varying
from gpufair.methods.naming import name_settings
from gpufair.store import FAILURES
from gpufair.sweep.planning.graphs import PlannedGraph
from gpufair.sweep.planning.job_states import STATES, TO_RUN, JobStates
from gpufair.sweep.planning.plan import PlannedSetting, seed_ranges


def _graph_title(graph: PlannedGraph) -> str:
    declared = graph.generator.parameters if graph.generator else ()
    defaults = {one.name: one.default for one in declared}
    return f"{graph.name} {spell(graph.parameters, varying([defaults, graph.parameters]))}".strip()


def _setting_parameters(settings: Sequence[PlannedSetting]) -> list[str]:
    named = name_settings((one.method.name, one.engine_name, one.shown_parameters) for one in settings)
    return [name.parameters for name in named]


def list_jobs(states: JobStates) -> Iterator[str]:
    """Yield a line for each graph, one under it for each setting with its seeds by state, and the totals."""
    plan = states.plan
    spelt = _setting_parameters(plan.settings)
    for index, graph in enumerate(plan.graphs):
        yield _graph_title(graph) + (
            f", graph seed {graph.seed}" if graph.generator else f", {graph.member}" if graph.member else ""
        )
        for number, setting in enumerate(plan.settings):
            parts = []
            for state in STATES:
                if ranges := seed_ranges(states.seeds(index, number, state)):
                    seeds = ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)
                    parts.append(f"seeds {seeds} {'done' if state == 'ok' else state}")
            yield f"  {setting.method.name} ({setting.engine_name}) {spelt[number]}".rstrip() + f": {'; '.join(parts)}"
    counts = states.counts()
    failed = "".join(f", {counts[status]:,} {status}" for status in FAILURES if counts[status])
    yield f"{counted(plan.n_jobs, 'job')}: {counts['ok']:,} done{failed}, {counts[TO_RUN]:,} to run."
