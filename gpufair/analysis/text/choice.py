"""What `choose` says of its pick."""

from collections.abc import Iterator
from dataclasses import replace

from gpufair.analysis.choice import STABLE, Basis, ChosenMethod, Scale
from gpufair.analysis.findings import Findings, GroupFindings
from gpufair.analysis.text import groups
from gpufair.analysis.text.kind_answer import Answer
from gpufair.analysis.text.names import number
from gpufair.analysis.text.overall_answer import answer
from gpufair.core.wording import counted, listing

# Beyond this factor, the nearest method is not near the number that was asked for.
_FAR = 1.5


def choice_answer(found: Findings, pick: ChosenMethod) -> Answer:
    if pick.scale is None:
        return _by_the_truth(found, pick)
    kind = found.kinds[0]
    if pick.basis == Basis.COUNT:
        verdict = f"For about {counted(pick.asked_count or 0, 'community', 'communities')}, use {pick.method}."
        why = _nearest(pick, pick.scale)
    else:
        verdict = f"With no labels this is only a guess: {pick.method}."
        why = _guessed(pick.scale)
    points = {
        "Why": why,
        "How stable": _stability(pick.scale),
        "Stable scales": _stable_scales(pick),
        "Protected groups": _about_groups(kind.groups, pick.method) if kind.groups else (),
        "What to do next": _next_steps(pick),
    }
    return Answer.of(verdict, points, kind.meanings)


def _by_the_truth(found: Findings, pick: ChosenMethod) -> Answer:
    said = answer(found)
    notes = []
    if found.recommended is None:
        notes.append(f"The partition is that of the nearest method, {pick.method}. Do not rely on it.")
    if pick.asked_count is not None:
        notes.append("The labels decided, and not the number of communities that you gave.")
    return replace(said, points={**said.points, "The partition": " ".join(notes)}) if notes else said


def _size(scale: Scale) -> str:
    """Say how many communities a method finds, and how many of them count if many are tiny."""
    found = counted(round(scale.n_communities), "community", "communities")
    if scale.n_communities < _FAR * scale.effective_count:
        return f"about {found}"
    return f"about {found} of uneven size, which count as {scale.effective_count:,.0f} equal ones"


def _guessed(scale: Scale) -> Iterator[str]:
    yield f"It has the highest modularity, {number(scale.modularity)}, with {_size(scale)}."
    yield "The edges do not say at which scale your communities lie, so another may suit you much better."


def _nearest(pick: ChosenMethod, scale: Scale) -> Iterator[str]:
    assert pick.asked_count
    yield f"It suits that number best, with {_size(scale)}."
    if not 1 / _FAR < scale.effective_count / pick.asked_count < _FAR:
        yield "That is not near: no method that was tried divides this graph as you expect."


def _stability(scale: Scale) -> Iterator[str]:
    if scale.instability < STABLE:
        yield f"Its runs agree (instability {number(scale.instability)}), which they can also do in error."
    elif scale.instability >= STABLE:
        yield (
            f"Its runs disagree (instability {number(scale.instability)}), so many nodes' communities depend on the "
            "seed. The partition is the run nearest to the others, and gives each node's instability."
        )


def _stable_scales(pick: ChosenMethod) -> Iterator[str]:
    if pick.stable_scales:
        named = [f"{scale.effective_count:,.0f} ({scale.method})" for scale in pick.stable_scales]
        yield f"Runs agree at these numbers of communities, counted as equal ones: {listing(named)}."
    elif pick.scale and pick.scale.instability >= STABLE:
        yield "There is no scale at which any method's runs agree."


def _about_groups(found: GroupFindings, method: str) -> Iterator[str]:
    """Speak of the chosen method alone, in the words for a graph with no truth."""
    gaps = [gap for gap in found.gaps if gap.method == method]
    mixes = [mix for mix in found.mixes if mix.method == method]
    return groups.about_groups(replace(found, gaps=gaps, mixes=mixes), None)


def _next_steps(pick: ChosenMethod) -> Iterator[str]:
    yield "Label about 50 nodes: `gpufair sample` writes a table of them, and `choose --truth` then picks by it."
    if pick.basis == Basis.GUESS:
        yield "If you know roughly how many communities there are, `--communities` already helps."
