"""Sentences about whom a method fails, what it does to them, and what goes with that."""

import math
from collections.abc import Iterator, Sequence

from gpufair.analysis.findings import Containment, Failure, Harms
from gpufair.analysis.harms import BAD_IB
from gpufair.analysis.text.names import percent, signed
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
_VERBS = {"merged": "merges", "split": "splits", "scattered": "scatters", None: "serves worst"}
# A truth whose column has one of these names lends its word to the communities.
_PLURALS = {
    **{noun: f"{noun}s" for noun in ("club", "department", "grade", "region", "stream", "team", "topic", "type")},
    "class": "classes",
    "country": "countries",
    "party": "parties",
}
_MOST_FAILURES = 3
_NOTABLE_SHARE = 0.1


def whom_it_fails(harms: Harms, subject: str = "It") -> Iterator[str]:
    yield from losses(harms, subject)
    yield from failures(harms)
    if harms.problem:
        yield "Nodes and communities cannot be named without the stored labels."


def losses(harms: Harms, subject: str = "It") -> Iterator[str]:
    """Say how many nodes are badly placed, and how many communities are lost."""
    said = []
    if harms.share_badly_placed > 0:
        said.append(f"places {percent(harms.share_badly_placed)} of the nodes badly")
    elif harms.share_badly_placed == 0 and not harms.n_lost > 0:
        said.append("places no node badly")
    if harms.n_lost > 0:
        n_lost = f"{harms.n_lost:,.0f}" if harms.n_lost.is_integer() else f"on average {harms.n_lost:,.1f}"
        plural = _PLURALS.get((harms.truth or "").lower(), "true communities")
        said.append(f"loses {n_lost} of the {harms.n_communities:,.0f} {plural}")
    if said:
        yield f"{subject} {' and '.join(said)} (an IB of {BAD_IB} or more)."


def failures(harms: Harms) -> Iterator[str]:
    """Say what befell the communities of highest IB, the worst first."""
    noun = (harms.truth or "").lower()
    noun = noun if noun in _PLURALS else "community"
    by_fate: dict[str | None, list[Failure]] = {}
    for failure in harms.failures[:_MOST_FAILURES]:
        by_fate.setdefault(failure.fate, []).append(failure)
    clauses = []
    for fate, own in by_fate.items():
        if fate == "merged":
            mergers = [f"{_named(one.communities, noun)} with {_named([one.merged_with or ''], noun)}" for one in own]
            clauses.append(f"merges {_series(mergers)}")
        else:
            named = _named([one.communities[0] for one in own], noun, [one.sizes[0] for one in own])
            clauses.append(f"{_VERBS[fate]} {named}")
    if None in by_fate:
        yield f"It {clauses[0]}."
    elif clauses:
        is_more = len(harms.failures) > _MOST_FAILURES
        worst = "Worst of all, in a typical run it" if harms.runs_differ else "Worst of all, it"
        every = "In a typical run it" if harms.runs_differ else "It"
        yield f"{worst if is_more else every} {_series(clauses)}."


def _named(names: Sequence[str], noun: str, sizes: Sequence[int] = ()) -> str:
    """List some communities. A number alone would read as a count, so numbers follow a noun."""
    with_sizes = [f"{name} ({counted(size, 'node')})" for name, size in zip(names, sizes, strict=False)]
    listed = listing(with_sizes or names)
    if not all(name.lstrip("-").isdigit() for name in names):
        return listed
    return f"{noun if len(names) == 1 else _PLURALS.get(noun, 'communities')} {listed}"


def _series(phrases: Sequence[str]) -> str:
    """Join phrases that may themselves have an "and"."""
    return ", and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def errors_stay(found: Containment) -> str:
    where = "mostly stay within" if found.share > 0.5 else "mostly cross"
    return (
        f"Its errors {where} the coarser level: {percent(found.share)} of a node's wrong companions share its "
        f"{found.coarser_level}, against {percent(found.chance)} by chance."
    )


def what_goes_with_it(harms: Harms) -> Iterator[str]:
    """Name the property that accounts for most of the variation in IB, and any lean of Φ."""
    shares = {name: share for name, share in harms.variation.items() if not math.isnan(share)}
    ordered = sorted(shares, key=lambda name: -abs(shares[name]))
    if ordered and abs(shares[ordered[0]]) >= _NOTABLE_SHARE:
        most, *others = ordered
        rest = listing(f"{name} {percent(abs(shares[name]))}" for name in others)
        yield (
            f"{most.capitalize()} accounts for {percent(abs(shares[most]))} of the variation in IB"
            f"{f' ({rest})' if rest else ''}: {_WORSE_OFF[most][shares[most] < 0]} fare worse."
        )
    if harms.leans:
        losers = [f"{_LOSERS[lean.feature][lean.phi.value < 0]} (Φ {signed(lean.phi.value)})" for lean in harms.leans]
        yield f"It does worse on communities that are {listing(losers)}."
