"""The record that describes a score. Every table, menu, axis and store column comes from it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from gpufair.core import Dataset, InputError, Registry
from gpufair.core.errors import describe_error

FAMILIES = ("individual", "group", "quality", "count", "protected", "yours")
# The other columns of summaries and of the report's tables. A user's score may not have one of these names.
_TAKEN = {"name", "method", "engine", "parameters", "seed", "graph", "status", "reason", "job", "matching", "family"}
_TAKEN |= {"label", "rank", "notes", "runs", "instability", "level", "value", "n_ok", "n_jobs", "n_planned", "x", "y"}


@dataclass(frozen=True, kw_only=True)
class Score:
    """A number that describes a partition. Pass one to `register`, or name it in a sweep file's `scores`.

    Attributes
    ----------
    name
        Its column.
    compute
        `compute(data, labels)` returns a number for a `Dataset` and a label per node. The labels run from 0 with no
        gaps, and a node that the method left out is a community of its own.
    better
        "higher", "lower", "zero" or None.
    title
        What the report calls it. By default, its name.
    range
        The least and greatest values, to which the report cuts its intervals.
    needs
        With "truth" or "groups", the score is undefined on a graph that lacks them, and `compute` is not called.
        "cover" also needs a truth, but accepts overlapping communities: `compute` is then always handed a `Cover` as
        the labels. Any other score of your own is undefined where the truth or the prediction overlaps.
    revision
        Raise it when values can change, so that stored partitions are scored again.
    family
        Decides where its column stands among the others.
    heading
        Its heading in the table that `evaluate` and `sweep` print. By default its title; None leaves it out.
    batched
        Whether `compute` takes the `Measures` of a batch of partitions, and returns a number for each.

    Examples
    --------
    >>> def hubs_together(data, labels):
    ...     first, second = data.graph.degrees.argsort()[-2:]
    ...     return labels[first] == labels[second]
    >>> _ = gpufair.register(gpufair.Score(name="hubs_together", compute=hubs_together, range=(0, 1)))
    >>> gpufair.compare("karate", ["leiden", "single"]).summary["hubs_together"].tolist()
    [0.0, 1.0]
    """

    name: str
    compute: Callable[..., Any]
    better: Literal["higher", "lower", "zero"] | None = None
    title: str = ""
    range: tuple[float, float] = (-math.inf, math.inf)
    needs: Literal["graph", "truth", "groups", "cover", "levels"] = "graph"
    revision: int = 1
    family: str = "yours"
    heading: str | None = ""
    batched: bool = False

    def __post_init__(self) -> None:
        choices = {
            "better": ("higher", "lower", "zero", None),
            "needs": ("graph", "truth", "groups", "cover", "levels"),
            "family": FAMILIES,
        }
        for option, known in choices.items():
            if getattr(self, option) not in known:
                raise InputError(f"{option} of the score {self.name} must be one of {known}.")
        if not (isinstance(self.name, str) and self.name.isidentifier() and callable(self.compute)):
            raise InputError(f"A score needs a name of letters, digits and _, and a function. {self.name!r} lacks one.")
        if self.family == "yours" and (self.name in _TAKEN or self.name.endswith(("_low", "_high"))):
            raise InputError(f"gpufair's tables have a column of their own called {self.name}. Choose another name.")
        vars(self)["title"] = self.title or self.name.replace("_", " ")
        vars(self)["heading"] = self.title if self.heading == "" else self.heading

    def of_one(self, data: Dataset, labels: Any) -> float:
        """Call a `compute` that is not batched."""
        try:
            value = float(self.compute(data, labels))
        except Exception as error:
            raise InputError(
                f"The score {self.name} failed: {describe_error(error)}. "
                "It must take a data set and a label for each node, and return a number."
            ) from error
        return value if math.isfinite(value) else math.nan

    def format(self, value: float | None) -> str:
        """Return a value or a mean as tables show it."""
        if value is None or math.isnan(value):
            return "–"
        form = "+z.2f" if self.family == "group" else "z.3f" if abs(value) < 1000 else ",.1f"
        return f"{value:.1f}".removesuffix(".0") if self.family == "count" else format(value, form)


SCORES = Registry(Score, "gpufair.metrics.catalogue")


def all_scores(*families: str, more: Iterable[Score] = ()) -> dict[str, Score]:
    """Return the known scores and `more`, or those of some families, in the order of their columns."""
    known = (SCORES.all() | {score.name: score for score in more}).values()
    return {score.name: score for family in families or FAMILIES for score in known if score.family == family}
