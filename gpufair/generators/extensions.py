"""Weights and protected groups, which are added to a drawn graph and leave its edges as they are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufair.core import Cover, Dataset, Floats, InputError, Parameter, resolve_parameters

_N_FITTING_ROUNDS = 20


@dataclass(frozen=True)
class Extension:
    """An optional feature of a model, such as weights. It is switched on by giving the first of its `parameters`.

    `add(data, rng, **parameters)` returns the data set with the feature. If the extension has a `sample`, that draws
    the graph in place of the model's own. `check` and `sample` are handed the model's parameters as well as these.
    """

    parameters: Sequence[Parameter]
    add: Callable[..., Dataset]
    check: Callable[..., None]
    sample: Callable[..., Any] | None = None

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.parameters]

    def own(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of the given parameters that belong to this extension."""
        return {name: given[name] for name in self.names if given.get(name) is not None}

    def resolve(self, given: Mapping[str, Any], owner: str) -> dict[str, Any]:
        """Return the extension's checked parameters.

        They are empty unless it is switched on, so that the key of a graph without the extension does not depend on it.
        """
        own = self.own(given)
        switch = self.parameters[0]
        if own and switch.name not in own:
            raise InputError(f"{next(iter(own))} of {owner} needs {switch.name}: {switch.meaning}.")
        return resolve_parameters(self.parameters, own, owner) if own else {}


def _check_groups(*, group_shares: list[float], **_: Any) -> None:
    if len(group_shares) < 2 or min(group_shares) == 0:
        raise InputError(f"group_shares needs a share above 0 for each of two or more groups, not {group_shares}.")


def _add_groups(data: Dataset, rng: np.random.Generator, *, group_shares: list[float], segregation: float) -> Dataset:
    """Fill the communities with one group after another, and then shuffle the groups of some nodes."""
    n_nodes = data.graph.n_nodes
    totals = np.cumsum(group_shares)
    sizes = np.diff(np.rint(totals / totals[-1] * n_nodes).astype(int), prepend=0)
    if not sizes.all():
        raise InputError(f"With {n_nodes:,} nodes, group_shares = {group_shares} leaves a group empty. Raise n.")
    if data.truth is None:
        raise InputError(f"{data.name} returned no true communities, which group_shares needs.")
    finest = data.finest.truth
    truth = finest.first if isinstance(finest, Cover) else np.asarray(finest)
    order = np.lexsort((rng.random(n_nodes), rng.permutation(truth.max() + 1)[truth]))
    groups = np.empty(n_nodes, np.int32)
    groups[order] = np.repeat(np.arange(len(sizes)), sizes)
    mixed = rng.permutation(n_nodes)[round(segregation * n_nodes) :]
    groups[mixed] = groups[rng.permutation(mixed)]
    return replace(data, graph=replace(data.graph, groupings={"group": groups}))


def _check_weights(*, mu: float, weight_mu: float, **_: Any) -> None:
    if weight_mu != mu and not (0 < mu < 1 and 0 < weight_mu < 1):
        raise InputError(
            f"At mu = {mu} no weights give weight_mu = {weight_mu}, since every edge weighs more than 0. "
            "Keep both strictly between 0 and 1."
        )


def _add_weights(data: Dataset, _: np.random.Generator, *, weight_mu: float, weight_exponent: float) -> Dataset:
    """Give each node the strength degree^exponent, with the share `weight_mu` of it on edges to other communities."""
    # Single precision hides the last bits of the powers, which differ between machines.
    graph = data.graph
    strengths = (data.graph.degrees**weight_exponent).astype(np.float32).astype(float)
    leaves = data.crosses()
    weights = np.empty(graph.n_edges)
    for kind, share in ((leaves, weight_mu), (~leaves, 1 - weight_mu)):
        fitted = _fit_strengths(graph.edges[kind], strengths)
        weights[kind] = fitted * (share * strengths.sum() / 2 / (fitted.sum() or 1))
    return replace(data, graph=replace(graph, weights=weights))


def _fit_strengths(edges: Any, strengths: Floats) -> Floats:
    """Return weights that add up to about `strengths`. Each round spreads what a node lacks evenly over its edges."""
    first, second = np.ascontiguousarray(edges.T, np.intp)
    n_nodes = len(strengths)
    counts = np.maximum(np.bincount(edges.reshape(-1), minlength=n_nodes), 1)
    weights = np.zeros(len(edges))
    for _ in range(_N_FITTING_ROUNDS):
        lacking = (strengths - np.bincount(first, weights, n_nodes) - np.bincount(second, weights, n_nodes)) / counts
        moved = weights + (lacking[first] + lacking[second]) / 2
        weights = np.where(moved > 0, moved, weights)
    return weights


GROUPS = Extension(
    [
        Parameter("group_shares", float, None, "the protected groups' relative sizes", optional=True, is_list=True),
        Parameter("segregation", float, 0.0, "the share of nodes whose group follows their community", maximum=1),
    ],
    _add_groups,
    _check_groups,
)
WEIGHTS = Extension(
    [
        Parameter("weight_mu", float, None, "the share of weight between communities", maximum=1, optional=True),
        Parameter("weight_exponent", float, 1.5, "a node's strength is its degree to this power", maximum=4),
    ],
    _add_weights,
    _check_weights,
)
