"""What fairness between groups costs, for the methods that trade it against modularity by a parameter `alpha`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gpufair.analysis.estimates import Estimates
from gpufair.analysis.findings import Census, PricePath, PriceStep, Setting, Standing
from gpufair.core.wording import spell, varying

# The score that measures each objective of balance. Any other objective is measured by the groups' gap in modularity.
_BALANCES = {"proportional": "group_proportional_balance", "balance": "group_balance"}
_OTHER_FAIRNESS = "group_unfairness"
# Fair Leiden has these parameters beyond those of Leiden.
_OF_FAIRNESS = ("alpha", "objective", "protected")


def find_prices(
    standings: Sequence[Standing], estimates: Estimates, census: Census | None, ranked_by: str, quality: str
) -> list[PricePath]:
    """Return a path for each method with an `alpha`, and each choice of its other parameters.

    `census` is of the first protected attribute, by which the scores are measured.
    """
    by_label = {standing.method: standing.setting for standing in standings if standing.n_ok}
    settings = [by_label[method] for method in estimates.methods if method in by_label]
    dials = [one for one in settings if one.saw_groups and isinstance(one.parameters.get("alpha"), int | float)]
    paths: dict[str, list[Setting]] = defaultdict(list)
    for setting in dials:
        swept = varying([other.parameters for other in dials if other.name == setting.name])
        paths[f"{setting.name} {spell(setting.parameters, set(swept) - {'alpha'})}".strip()].append(setting)

    found = []
    for name, own in paths.items():
        route = [(one.method, float(one.parameters["alpha"])) for one in own]
        route.sort(key=lambda stop: -stop[1])
        is_leiden = own[0].name == "fair-leiden"
        if is_leiden and route[0][1] < 1 and (plain := _plain_leiden(own[0], settings)):
            route.insert(0, (plain, 1.0))
        fairness = _BALANCES.get(own[0].parameters.get("objective", ""), _OTHER_FAIRNESS)
        # A community that lacks any group has no balance, and a group of one or two nodes is in hardly any.
        tiny_groups = census.tiny if census and fairness != _OTHER_FAIRNESS else {}
        fairness = "group_imbalance" if tiny_groups else fairness
        cost = ranked_by if ranked_by in estimates.scores else "modularity"
        if fairness not in estimates.scores or cost not in estimates.scores:
            continue
        scores = [one for one in dict.fromkeys([fairness, "modularity", quality, cost]) if one in estimates.scores]
        steps = [PriceStep(*route[0], {}, {})]
        for method, alpha in route[1:]:
            from_previous = {score: estimates.change(score, steps[-1].method, method) for score in scores}
            from_start = {score: estimates.change(score, steps[0].method, method) for score in (fairness, cost)}
            steps.append(PriceStep(method, alpha, from_previous, from_start))
        found.append(PricePath(name, fairness, cost, steps, is_leiden and route[0][1] == 1, tiny_groups))
    return found


def _plain_leiden(fair: Setting, settings: Sequence[Setting]) -> str | None:
    """Return the method that is this setting of Fair Leiden without its fairness, if one was run."""

    def shared(parameters: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in parameters.items() if name not in _OF_FAIRNESS}

    plain = [
        one
        for one in settings
        if one.name == "leiden" or (one.name == fair.name and one.parameters["alpha"] == 1)
        if shared(one.parameters) == shared(fair.parameters)
    ]
    plain.sort(key=lambda one: one.engine != fair.engine)
    return plain[0].method if plain else None
