"""How numbers are spelt, and what verdicts and terms are called."""

import math
import re
import sys
from collections.abc import Mapping, Sequence

from gpufair.analysis.comparisons import CLOSE
from gpufair.analysis.findings import Comparison, Misfit, OverallStanding, Rule, Setting, Standing, Verdict
from gpufair.analysis.ranking import LEAST_AGREEMENT, MOST_MEAN_IB
from gpufair.core.wording import listing
from gpufair.methods import METHODS

TOO_FEW = "too few to tell"
_VERDICTS = {
    Verdict.HIGHER: "worse",
    Verdict.LOWER: "less IB",
    Verdict.NEGLIGIBLE: "tie",
    Verdict.TIE: "tie",
    Verdict.UNSETTLED: TOO_FEW,
    Verdict.UNTESTED: TOO_FEW,
}
_AGREEMENT = "is agreement with the truth, from 0 (chance) to 1."
# Each term, as a pattern, with the sentence that explains it.
_TERMS = {
    r"\bIB": "IB is how far a node's community is from its true one, from 0 to 1.",
    r"RMS\s+IB": "RMS IB is an average that weighs the worst served most.",
    r"balanced\s+RMS": "Balanced RMS IB counts each true community once, however small.",
    r"worst-group\s+RMS": "Worst-group RMS IB is that of the protected group for which it is highest.",
    r"\bHMI\b": "HMI is agreement with the whole hierarchy, from 0 to 1.",
    r"\bIB_G\b": "IB_G is the spread of IB.",
    **{rf"\b{name}\b": f"{name} {_AGREEMENT}" for name in ("AMI", "ARI", "RMI")},
    r"\bOmega\b": f"Omega, which allows for overlap, {_AGREEMENT}",
    r"\bmodularity\b": "Modularity is how many more edges lie inside communities than by chance.",
    r"\binstability\b": "Instability is the mean IB between a method's own runs, and is 0 if they agree.",
    r"\b[Mm]ixing\b": "Mixing is the share of a node's edges that leave its true community.",
    r"\bimbalance\b": "Imbalance is the share of nodes that must change group for each community to mirror the graph.",
    r"(?<!proportional )(?<!of )\bbalance\b": "Balance is 1 if each community has all groups equally.",
    r"proportional balance": "Proportional balance is 1 if no community is less even than the graph.",
    "Φ": "Φ, from −1 to 1, is above 0 where larger, denser or leakier communities are found better.",
    r"\bfits?\b|†": (
        f"A method fits if its mean IB is under {MOST_MEAN_IB}, and its agreement with the truth is at least "
        f"{LEAST_AGREEMENT} and half the best."
    ),
    r"\btie\b": f"A tie is within {CLOSE}.",
}
_MARKS = {
    "†": "†\u00a0Does not fit.",
    "*": "*\u00a0Was handed the true number of communities.",
    "‡": "‡\u00a0Was run without the graph's weights or direction.",
    "§": "§\u00a0Saw the protected groups.",
    "¶": "¶\u00a0Found several levels, and each truth chose the one that it scores.",
}
_GREEK = {"xi": "xi (ξ)", "mu": "mu (μ)"}


def explain_terms(text: str, meanings: Mapping[str, str]) -> list[str]:
    """Return a sentence for each term in some text. `meanings` are those of parameters."""
    terms = [sentence for pattern, sentence in _TERMS.items() if re.search(pattern, text)]
    parameters = [name for name in meanings if re.search(rf"\b{re.escape(name)}[= ]", text)]
    return terms + [f"{_GREEK.get(name, name)}: {meanings[name]}." for name in parameters]


def explain_marks(text: str) -> list[str]:
    return [meaning for mark, meaning in _MARKS.items() if mark in text]


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return format(value, "z.3f" if abs(value) < 1000 else ",.1f").replace("-", "−")


def signed(value: float) -> str:
    """Spell a value of Φ."""
    return "–" if math.isnan(value) else f"{value:+z.2f}".replace("-", "−").replace("+0.00", "0.00")


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return "–"
    return f"{seconds * 1000:.2g}\u00a0ms" if seconds < 0.0995 else f"{seconds:,.2f}\u00a0s"


def series(phrases: Sequence[str]) -> str:
    """Join phrases that may themselves have an "and"."""
    return ", and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def with_verb(subjects: Sequence[str], singular: str, plural: str) -> str:
    """Return a list of names, with the verb that suits it."""
    return f"{listing(subjects)} {singular if len(subjects) == 1 else plural}"


def what_it_is(setting: Setting) -> list[str]:
    """Say what a built-in method does, in the words that open its file in the catalogue."""
    METHODS.all()
    module = sys.modules.get(f"gpufair.methods.catalogue.{setting.name.replace('-', '_')}")
    if not (setting.engine and module and module.__doc__):
        return []
    sentences = module.__doc__.splitlines()[:1]
    if setting.parameters.get("repair"):
        sentences.append("Repair then moves the nodes that the edges place elsewhere.")
    if setting.parameters.get("levels") is True:
        sentences.append("Here it gives a hierarchy instead of one partition.")
    return sentences


def broken_rule(misfit: Misfit, titles: Mapping[str, str]) -> str:
    """Name in a few words the rule by which a method does not fit."""
    score = titles.get(misfit.score or "", "")
    return {
        Rule.BASELINE: "baseline",
        Rule.NEAR_CHANCE: f"{score} < {misfit.limit}",
        Rule.FAR_FROM_TRUTH: f"{score} ≥ {misfit.limit}",
        Rule.FAR_BELOW_BEST: f"{score} < half best",
        Rule.OUTDONE: "worse for all",
        Rule.NO_LEVEL: "at no level",
    }[misfit.rule]


def verdict_on_kind(standing: Standing, titles: Mapping[str, str], unfit: str = "does not fit: ") -> str:
    """Return a method's verdict for a table. `unfit` comes before a rule that it broke."""
    if not standing.n_ok:
        return "no results"
    if standing.misfit:
        return unfit + broken_rule(standing.misfit, titles)
    if not standing.fits:
        return ""
    return _verdict(standing.same_as, standing.behind) or "recommended"


def verdict_overall(standing: OverallStanding, first: OverallStanding) -> str:
    if not standing.n_kinds:
        return "not ranked"
    if not standing.n_fits:
        return "fits none"
    if standing is first:
        return "recommended"
    if standing.is_beaten_on_each_kind and not standing.same_as:
        return "worse on each"
    return _verdict(standing.same_as, standing.behind) or "lacks some kinds"


def _verdict(same_as: str | None, behind: Comparison | None) -> str:
    if same_as:
        return f"same as {same_as}"
    return _VERDICTS[behind.verdict] if behind else ""
