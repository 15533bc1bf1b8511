"""What scores and columns are called, and how numbers and lists are spelt."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from gpufair.metrics import SCORES, Score, all_scores
from gpufair.metrics.group import COMMUNITY_SCORES

_TITLES = {"ib": "IB", "phi": "Φ", "r2": "R²", "rho": "Spearman's ρ", "rank_eta2": "rank η²"}
_TITLES |= {
    "behind": "behind by",
    "more_units": "more to settle it",
    "p_value": "p",
    "worst": "worst served",
    "best": "best served",
    "chance": "by chance",
    "fits": "kinds it fits",
}
_TITLES |= {score: score.upper() for score in COMMUNITY_SCORES}


# Users' scores as stores describe them, so that a report needs none of the user's code.
_STORED: dict[str, Score] = {}


def learn_scores(described: Iterable[Mapping[str, Any]]) -> None:
    for facts in described:
        low, high = map(float, facts["range"])
        _STORED[facts["name"]] = Score(**{**facts, "range": (low, high)}, compute=float)


def known_scores() -> dict[str, Score]:
    return all_scores(more=[score for name, score in _STORED.items() if name not in SCORES.all()])


def _record(score: str) -> Score | None:
    return SCORES.all().get(score) or _STORED.get(score)


def title(column: str) -> str:
    return score.title if (score := _record(column)) else _TITLES.get(column, column.replace("_", " "))


def number(value: float, column: str = "") -> str:
    """Spell a value of a score, or of any other column as IB is spelt."""
    if column in ("more_units", "rank"):
        return "" if math.isnan(value) else "too many" if math.isinf(value) else f"{value:,.0f}"
    score = _record("phi_size_f1" if column == "phi" else column) or SCORES.built_in["ib_mean"]
    return score.format(value).replace("-", "−").replace("+0.00", "0.00")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.2g}\u00a0ms" if seconds < 0.0995 else f"{seconds:,.2f}\u00a0s"


def axis_title(score: str) -> str:
    """Return a score's title, with the way that is better."""
    better = record.better if (record := _record(score)) else None
    hint = "lower is more even" if score == "ib_g" else "0 is no lean" if better == "zero" else f"{better} is better"
    return f"{title(score)} ({hint})" if better else title(score)
