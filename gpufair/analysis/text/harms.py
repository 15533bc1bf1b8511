"""Sentences about whom a method fails, what it does to them, and what goes with that."""

import math
from collections.abc import Iterator, Sequence

from gpufair.analysis.communities import FOUND, MERGED
from gpufair.analysis.findings import Containment, Failure, Harms, Run
from gpufair.analysis.harms import BAD_IB
from gpufair.analysis.text.names import percent, series, signed
from gpufair.core.wording import counted, listing

# The communities that fare worse when Φ is above 0, and when it is below.
_LOSERS = {
    "size": ("smaller", "larger"),
    "density": ("sparser", "denser"),
    "conductance": ("better separated", "less separated"),
}
# The nodes that fare worse when IB rises with a property, and when it falls.
_WORSE_OFF = {
    "degree": ("nodes with many edges", "nodes with few edges"),
    "mixing": ("nodes with more of it", "nodes with less of it"),
    "community size": ("nodes of large communities", "nodes of small communities"),
}
_VERBS = {"merged": "merges", "split": "splits", "scattered": "scatters", None: "does worst on"}
# If the truth's column has one of these names, the sentences use it in place of "community".
_PLURALS = {
    **{noun: f"{noun}s" for noun in ("club", "department", "grade", "region", "stream", "team", "topic", "type")},
    "class": "classes",
    "country": "countries",
    "party": "parties",
}
_MOST_FAILURES = 3
_MANY_FAILED = 10
_NOTABLE_SHARE = 0.1
_NOTABLE_ERROR = 0.05
_MOSTLY = 2 / 3


def whom_it_fails(harms: Harms, subject: str = "It") -> Iterator[str]:
    yield from losses(harms, subject)
    yield from failures(harms)
    if harms.problem:
        yield "Nodes and communities cannot be named without the stored labels."


def _nouns(harms: Harms) -> tuple[str, str]:
    """Return what one true community is called, and what several are."""
    noun = (harms.truth or "").lower()
    return (noun, _PLURALS[noun]) if noun in _PLURALS else ("community", "communities")


def losses(harms: Harms, subject: str = "It") -> Iterator[str]:
    """Say how many nodes are badly placed, and how many communities are lost."""
    said = []
    if harms.share_badly_placed > 0:
        estimated = "an estimated " if harms.is_sample else ""
        said.append(f"places {estimated}{percent(harms.share_badly_placed)} of the nodes badly")
    elif harms.share_badly_placed == 0 and not harms.n_lost > 0:
        said.append(f"places no {'labelled ' if harms.is_sample else ''}node badly")
    if harms.n_lost > 0:
        mean = "under 0.1" if harms.n_lost < 0.1 else f"{harms.n_lost:,.1f}"
        n_lost = f"{harms.n_lost:,.0f}" if harms.n_lost.is_integer() else f"on average {mean}"
        plural = _PLURALS.get(_nouns(harms)[0], "true communities")
        said.append(f"loses {n_lost} of the {harms.n_communities:,.0f} {plural}")
    if said:
        yield f"{subject} {' and '.join(said)} (an IB of {BAD_IB} or more)."


def failures(harms: Harms) -> Iterator[str]:
    """Say what befell the communities of highest IB, the worst first. If they are few of many, count the fates too."""
    named = harms.failures[:_MOST_FAILURES]
    if not named:
        yield from _splitting_and_merging(harms)
        return
    nouns = _nouns(harms)
    deeds = _deeds(named, nouns)
    n_failed = {fate: count for fate, count in harms.n_by_fate.items() if fate != FOUND and count}
    opening = "A typical run" if harms.run == Run.TYPICAL else "It"
    if not harms.n_by_fate:
        yield f"It {deeds}."
    elif harms.run == Run.WORST:
        yield f"A typical run finds every {nouns[0]}, but the worst {deeds}."
    elif len(named) == len(harms.failures):
        yield f"{opening} {deeds}."
    elif sum(n_failed.values()) < _MANY_FAILED:
        yield f"Worst of all, {opening.lower()} {deeds}."
    else:
        counts = [f"{_VERBS[fate]} {n_failed[fate]:,}" for fate in sorted(n_failed, key=lambda fate: -n_failed[fate])]
        yield f"{opening} {listing([f'{counts[0]} {nouns[1]}', *counts[1:]])}. Worst of all, it {deeds}."


def _splitting_and_merging(harms: Harms) -> Iterator[str]:
    """Say how a method errs where no single community can be named."""
    split = harms.ib_split
    merge = harms.ib_merge
    if harms.run is not None or not split + merge >= _NOTABLE_ERROR:
        return
    if max(split, merge) < _MOSTLY * (split + merge):
        how = "both by splitting and by merging"
    else:
        how = "mostly by splitting" if split > merge else "mostly by merging"
    yield (
        f"It errs {how}: on average {percent(split)} of a node's true community is put elsewhere, and "
        f"{percent(merge)} of its predicted one belongs elsewhere."
    )


def _deeds(named: Sequence[Failure], nouns: tuple[str, str]) -> str:
    """Word some failures, as in "scatters Teachers (10 nodes), and merges 5A with 5B"."""
    by_fate: dict[str | None, list[Failure]] = {}
    for failure in named:
        by_fate.setdefault(failure.fate, []).append(failure)
    clauses = []
    for fate, own in by_fate.items():
        if fate == MERGED:
            whom = series(
                [f"{_named(one.communities, nouns)} with {_named([one.merged_with or ''], nouns)}" for one in own]
            )
        else:
            whom = _named([one.communities[0] for one in own], nouns, [one.sizes[0] for one in own])
        clauses.append(f"{_VERBS[fate]} {whom}")
    return series(clauses)


def _named(names: Sequence[str], nouns: tuple[str, str], sizes: Sequence[int] = ()) -> str:
    """List some communities. A number alone would read as a count, so numbers follow a noun."""
    is_number = [name.lstrip("-").isdigit() for name in names]
    if sizes:
        names = [f"{name} ({counted(size, 'node')})" for name, size in zip(names, sizes, strict=True)]
    if len(names) > 1 and all(is_number):
        return f"{nouns[1]} {listing(names)}"
    return listing(f"{nouns[0]} {name}" if number else name for name, number in zip(names, is_number, strict=True))


def errors_stay(found: Containment) -> str:
    """Say whether the nodes that are wrongly put together at least belong together at the coarser level."""
    mostly = "" if found.share > 0.995 else "mostly "
    where = f"{mostly}stay within" if found.share > 0.5 else "mostly cross"
    return (
        f"Its errors {where} the coarser level: {percent(found.share)} of the nodes that it wrongly puts together "
        f"share their {found.coarser_level} ({percent(found.chance)} by chance)."
    )


def what_goes_with_it(harms: Harms) -> Iterator[str]:
    """Name the property that accounts for most of the variation in IB, and any lean of Φ."""
    shares = {name: abs(share) for name, share in harms.variation.items() if not math.isnan(share)}
    ordered = sorted(shares, key=lambda name: -shares[name])
    if ordered and shares[ordered[0]] >= _NOTABLE_SHARE:
        most, *others = ordered
        rest = listing(f"{name} for {percent(shares[name])}" for name in others)
        direction = f": {_WORSE_OFF[most][harms.variation[most] < 0]} fare worse"
        if most in harms.through_one_community:
            direction = ", but mostly through a single community"
        yield (
            f"{most.capitalize()} alone accounts for {percent(shares[most])} of the variation in IB"
            f"{f' ({rest})' if rest else ''}{direction}."
        )
    if harms.leans:
        losers = [f"{_LOSERS[lean.feature][lean.phi.value < 0]} (Φ {signed(lean.phi.value)})" for lean in harms.leans]
        yield f"It does worse on communities that are {listing(losers)}."
