"""What an analysis finds, as plain values. Every sentence, table and caption is made from these, and so is the JSON.

A number that is undefined is NaN. Scores go by the names of their columns, and methods by their labels.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from gpufair.methods.naming import marks


class Estimate(NamedTuple):
    """A mean with its 95% interval."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Verdict(StrEnum):
    """What a test says of one mean beside another."""

    HIGHER = "higher"
    LOWER = "lower"
    #: The difference is established, but too small to matter.
    NEGLIGIBLE = "negligible"
    #: No difference is established, and a large one is ruled out.
    TIE = "tie"
    #: No difference is established, but there may be a large one.
    UNSETTLED = "unsettled"
    UNTESTED = "untested"
    SAME = "same"


@dataclass(frozen=True)
class Comparison:
    """One method's mean less another's. `more_units` would most likely settle a difference that is not established."""

    difference: Estimate
    verdict: Verdict
    p_value: float
    more_units: float = math.nan


class Rule(StrEnum):
    """The rules that a method must pass in order to fit the true communities."""

    BASELINE = "baseline"
    NEAR_CHANCE = "near chance"
    FAR_FROM_TRUTH = "far from the truth"
    FAR_BELOW_BEST = "far below the best"
    OUTDONE = "worse for every node"
    NO_LEVEL = "fits no level"


@dataclass(frozen=True)
class Misfit:
    """The rule that a method failed: the `value` of its `score` is beyond the `limit`.

    Where the rule compares it with another method, that method is `other`.
    """

    rule: Rule
    score: str | None = None
    value: float = math.nan
    limit: float = math.nan
    other: str | None = None
    fails_everyone_alike: bool = False


@dataclass(frozen=True)
class Setting:
    """A method with one engine and one set of parameters. `method` is the label that tells it from the others."""

    method: str
    name: str
    engine: str
    parameters: Mapping[str, Any]
    family: str
    given_true_k: bool
    saw_groups: bool
    #: What it did not see of the graph: "weights", "direction", both or "".
    unused: str
    #: Whether it found several levels, of which the truth chose the one that is scored.
    truth_chose_level: bool = False

    @property
    def help_given(self) -> tuple[bool, ...]:
        """What it was told beyond the edges. Among equals, the method that needed less comes first."""
        return self.given_true_k, self.truth_chose_level, self.saw_groups

    @property
    def had_help(self) -> bool:
        """Whether the truth helped it, as it could not on a graph without one."""
        return self.given_true_k or self.truth_chose_level

    @property
    def spelt_parameters(self) -> str:
        """The parameters in its label."""
        return self.method.removeprefix(self.name).removeprefix(f" ({self.engine})").strip()

    def marked(self, *, is_unfit: bool = False) -> str:
        """Return its label with the marks that follow it."""
        signs = marks(
            given_true_k=self.given_true_k,
            is_unfit=is_unfit,
            lacks_inputs=bool(self.unused),
            saw_groups=self.saw_groups,
        )
        return self.method + signs + ("¶" if self.truth_chose_level else "")


@dataclass(frozen=True)
class Standing:
    """How one method did on one kind of graph.

    Attributes
    ----------
    harm
        The score that it is ranked by, adjusted for any graphs on which it has no result.
    agreement
        The score, corrected for chance, by which its fit is judged.
    contends
        Whether it could have led. It fits or, on the rough evidence of a labelled sample, fails only by its mean IB.
    same_as
        An earlier method with the same results.
    behind
        Its ranking score less that of the first method.
    seconds
        Its median time to detect.
    """

    setting: Setting
    scores: Mapping[str, Estimate]
    n_ok: int
    n_jobs: int
    n_graphs: int
    seconds: float
    harm: float
    agreement: str | None
    finds_overlap: bool
    misfit: Misfit | None = None
    contends: bool = False
    same_as: str | None = None
    behind: Comparison | None = None
    on_front: bool = False

    @property
    def method(self) -> str:
        return self.setting.method

    @property
    def label(self) -> str:
        return self.setting.marked(is_unfit=self.misfit is not None)

    @property
    def fits(self) -> bool:
        return self.misfit is None and not math.isnan(self.harm)

    def mean(self, score: str | None) -> float:
        return self.scores[score].value if score and score in self.scores else math.nan


@dataclass(frozen=True)
class QualityCost:
    """A method that fits and has a notably better quality than the recommended one."""

    method: str
    value: float
    is_established: bool


@dataclass(frozen=True)
class Pick:
    """The method that one way of ranking recommends.

    Attributes
    ----------
    had_help
        Whether the truth told it the number of communities, or chose its level.
    harms
        Its score by each way of ranking.
    is_established
        Whether, by this way's score, it is clearly ahead of the method that is recommended.
    """

    rank_by: str
    method: str
    had_help: bool
    harms: Mapping[str, float]
    n_lost: float
    is_established: bool


@dataclass(frozen=True)
class Containment:
    """Of the nodes that a method wrongly puts together, the `share` that belong together at the coarser level.

    `chance` is the share that errors made at random would have.
    """

    method: str
    coarser_level: str
    share: float
    chance: float


@dataclass(frozen=True)
class Lean:
    """An established lean of the communities' F1 with their size, density or conductance."""

    feature: str
    phi: Estimate


@dataclass(frozen=True)
class Failure:
    """What befell some true `communities`: one that was split or scattered, or all that were `merged_with` another.

    `ib` is the highest of their mean IB. Where communities overlap, there is no `fate`.
    """

    fate: str | None
    communities: Sequence[str]
    sizes: Sequence[int]
    merged_with: str | None
    ib: float


class Run(StrEnum):
    """Which of a method's first runs a finding describes."""

    #: They all treat the true communities alike.
    EVERY = "every"
    TYPICAL = "typical"
    #: The typical run finds every true community.
    WORST = "worst"


@dataclass(frozen=True)
class Harms:
    """Whom a method fails.

    Attributes
    ----------
    truth
        The column that the truth was read from.
    is_sample
        Whether these are estimates from a labelled sample.
    ib_split, ib_merge
        The two parts of a node's IB, as means over every run.
    n_lost, n_communities
        The true communities with a mean IB of a half or more, and all of them, as means over every run.
    run, n_by_fate, failures
        One run, the number of true communities that meet each fate in it, and the worst that befalls them. These are
        empty where a kind has several graphs, with a labelled sample, and against a whole hierarchy.
    variation
        The share of the variance of the nodes' IB that degree, mixing and community size each account for. It is
        negative where IB falls as the property rises.
    through_one_community
        Those of the three whose share comes mostly from a single community, and so is no trend.
    problem
        Why the partitions could not be read.
    """

    method: str
    truth: str | None = None
    is_sample: bool = False
    share_badly_placed: float = math.nan
    ib_split: float = math.nan
    ib_merge: float = math.nan
    n_lost: float = math.nan
    n_communities: float = math.nan
    run: Run | None = None
    n_by_fate: Mapping[str, int] = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    variation: Mapping[str, float] = field(default_factory=dict)
    through_one_community: Sequence[str] = ()
    leans: Sequence[Lean] = ()
    problem: str | None = None


@dataclass(frozen=True)
class Gap:
    """The widest gap between two protected groups in one score.

    Attributes
    ----------
    worst, best
        The groups with the higher and the lower IB or instability, or with the lower and the higher modularity.
    is_real
        Whether it is beyond chance, once the number of tests is allowed for.
    interval
        With a labelled sample, the 95% interval of a gap in IB.
    parts, shares_communities
        For a real gap in IB: how much of it goes with degree, mixing and the true community, and how much is
        unexplained; and whether some true community has members of both groups.
    """

    method: str
    graph: str | None
    attribute: str
    score: str
    worst: str
    best: str
    at_worst: float
    at_best: float
    gap: float
    chance: float
    p_value: float
    is_real: bool
    interval: Estimate | None = None
    parts: Mapping[str, float] = field(default_factory=dict)
    shares_communities: bool = True

    @property
    def is_between_communities(self) -> bool:
        """Whether the gap is mostly one between the true communities that the groups are in."""
        return not self.shares_communities or self.parts.get("community", 0) > self.gap / 2


@dataclass(frozen=True)
class Mix:
    """How a method's communities mix the groups of one attribute, beside what groups given at random would score."""

    method: str
    attribute: str
    score: str
    value: float
    chance: float
    is_segregated: bool


@dataclass(frozen=True)
class Census:
    """Who counts towards the gaps by one attribute of one graph.

    Attributes
    ----------
    unknown, tiny
        The sizes of the groups that set no gap.
    absent
        For each group, its members who are not in the graph and all its members. It is empty if nobody is absent.
    follows_truth
        Whether every true community lies within one group.
    """

    graph: str | None
    attribute: str
    unknown: Mapping[str, int]
    tiny: Mapping[str, int]
    absent: Mapping[str, tuple[int, int]]
    follows_truth: bool


@dataclass(frozen=True)
class GroupFindings:
    """What the methods' first runs show of protected groups. `problem` says why the partitions could not be read."""

    gaps: Sequence[Gap] = ()
    mixes: Sequence[Mix] = ()
    censuses: Sequence[Census] = ()
    problem: str | None = None


@dataclass(frozen=True)
class PriceStep:
    """One setting on a path, with each score's change from the setting before it and from the first."""

    method: str
    alpha: float
    from_previous: Mapping[str, Comparison]
    from_start: Mapping[str, Comparison]


@dataclass(frozen=True)
class PricePath:
    """What a method gives up for fairness between groups as its `alpha` falls.

    `fairness` and `cost` are the scores that are gained and lost. `tiny_groups` are those that make the method's own
    score of balance meaningless, so that `fairness` is the imbalance instead.
    """

    name: str
    fairness: str
    cost: str
    steps: Sequence[PriceStep]
    starts_from_plain_leiden: bool
    tiny_groups: Mapping[str, int]


@dataclass(frozen=True)
class Instability:
    """A method's mean IB between its own runs: over the nodes, its spread, and the share of nodes above a half."""

    method: str
    runs: int
    instability: float
    spread: float
    share_above_half: float


@dataclass(frozen=True)
class Missing:
    """Some of a method's jobs that have no result, with the commonest reason."""

    method: str
    status: str
    n_jobs: int
    reason: str


@dataclass(frozen=True)
class KindFindings:
    """All that the answer for one kind of graph rests on.

    Attributes
    ----------
    level
        Which of a graph's several truths it is about, or "all" for their hierarchy.
    rank_by, ranked_by
        Who counts, and the score that stands for that. It is "nodes" where `asked_rank_by` cannot be measured.
    picks
        What each way of ranking recommends, `rank_by` first. There are none if no method fits.
    unit
        What the statistics count: "graph" if the kind has several, "label" with a labelled sample, and else "seed".
    is_sample, n_labelled
        Whether the scores are estimates from a labelled sample, and its nodes if it is one graph's and can be read.
    quality
        The score that stands beside the ranking score. It differs from `asked_quality` where that is undefined.
    standings
        The methods that fit, the best first, and then the others, those nearest to fitting first. With no truth they
        are in the order in which they were run.
    harms
        Whom the first method of the standings fails.
    titles, meanings
        What each score is called, and what each parameter in the name of the kind or of a method means.
    """

    graph: str
    graph_without_level: str
    level: str | None
    n_graphs: int
    unit: str
    has_truth: bool
    is_sample: bool
    n_labelled: int
    rank_by: str
    asked_rank_by: str
    ranked_by: str
    quality: str
    asked_quality: str
    recommended: str | None
    standings: Sequence[Standing]
    picks: Sequence[Pick]
    quality_cost: QualityCost | None
    harms: Harms | None
    containment: Sequence[Containment]
    groups: GroupFindings | None
    prices: Sequence[PricePath]
    instabilities: Sequence[Instability]
    missing: Sequence[Missing]
    titles: Mapping[str, str]
    meanings: Mapping[str, str]

    def standing(self, method: str) -> Standing | None:
        return next((one for one in self.standings if one.method == method), None)


@dataclass(frozen=True)
class OverallStanding:
    """How one method did over the kinds of graph that are ranked.

    Attributes
    ----------
    n_kinds, n_fits
        The ranked kinds on which it has results, and those that it fits.
    harm
        Its mean ranking score over the first method's kinds. It is NaN if the method lacks one of them.
    behind
        That mean less the recommended method's, with the kind as the unit.
    is_beaten_on_each_kind
        Whether the recommended method is clearly ahead of it on every one of several kinds, each tested by itself.
    own_scores
        Its mean in each of the user's scores, over the kinds that define the score. It is NaN if the method lacks one.
    """

    setting: Setting
    place: int
    n_kinds: int
    n_fits: int
    harm: float
    same_as: str | None
    own_scores: Mapping[str, float]
    behind: Comparison | None = None
    is_beaten_on_each_kind: bool = False

    @property
    def method(self) -> str:
        return self.setting.method


@dataclass(frozen=True)
class LevelFindings:
    """A graph with several truths. `kinds` are its levels, and `ranked_kinds` those that chose one method for all."""

    graph: str
    kinds: Sequence[str]
    ranked_kinds: Sequence[str]
    recommended: str | None


@dataclass(frozen=True)
class Findings:
    """The findings on each kind of graph, and over all of them.

    Attributes
    ----------
    counted_kinds
        Every kind, except that nested levels count once, as their whole hierarchy.
    ranked_kinds
        Those of them that some method fits or, if there are none, all those with a truth.
    picks
        What each way of ranking recommends over the ranked kinds, `rank_by` first.
    worst_kind
        Where the recommended method does worst, of all the kinds with a truth.
    harms, harms_kind
        Whom the recommended method fails, on the ranked kind where it does worst.
    missing
        The jobs without a result, by the name of the method. Each counts once, however many truths its graph has.
    """

    recommended: str | None
    rank_by: str
    ranked_by: str
    counted_kinds: Sequence[str]
    ranked_kinds: Sequence[str]
    standings: Sequence[OverallStanding]
    picks: Sequence[Pick]
    worst_kind: str | None
    harms_kind: str | None
    harms: Harms | None
    n_runs: int
    n_graphs: int
    missing: Sequence[Missing]
    levels: Sequence[LevelFindings]
    kinds: Sequence[KindFindings]

    def kind(self, graph: str) -> KindFindings:
        return next(kind for kind in self.kinds if kind.graph == graph)


def as_plain(value: Any) -> Any:
    """Return a finding as the dicts, lists, text and numbers of JSON. What is undefined or endless becomes None."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Estimate):
        return as_plain(value._asdict())
    if is_dataclass(value):
        plain = {field.name: as_plain(getattr(value, field.name)) for field in fields(value)}
        fits = {"fits": value.fits} if isinstance(value, Standing) else {}
        return plain.pop("setting", {}) | fits | plain
    if isinstance(value, Mapping):
        return {str(key): as_plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(entry) for entry in value]
    return str(value) if isinstance(value, str) else value
