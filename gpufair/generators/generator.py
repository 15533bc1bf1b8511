"""The record that describes a graph model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpufair.core import (
    Cover,
    Dataset,
    Graph,
    InputError,
    Parameter,
    Registry,
    as_seeds,
    resolve_parameters,
    unknown_name,
)
from gpufair.generators.extensions import GROUPS, Extension


@dataclass(frozen=True, kw_only=True)
class Generator:
    """A random graph model. Pass one to `register` to use it by name.

    Attributes
    ----------
    sample
        `sample(rng, **parameters)` returns an (m, 2) array of edges and each node's community, numbered 0..k-1.
        A registered generator's function may take `seed` in place of `rng`, and may return anything that a sweep's
        `generator` function may.
    parameters
        If there are none, they are whatever `sample` accepts.
    check
        `check(**parameters)` refuses combinations that no graph satisfies.
    n_edges
        `n_edges(**parameters)` estimates a graph's number of edges. A sweep uses that to choose its engines.
    revision
        Raise it when a seed's graph can change, so that stored runs are redone. If only some parameters' graphs change,
        make it a function of the parameters.
    small_defaults
        `small_defaults(**parameters)` returns defaults for a small graph, tried if `check` refuses the usual ones.
    extensions
        What can be added to the drawn graph: by default, protected groups.

    Examples
    --------
    >>> def pairs(rng, *, n):
    ...     return rng.permutation(n).reshape(-1, 2), rng.integers(2, size=n)
    >>> _ = gpufair.register(gpufair.Generator(name="pairs", sample=pairs))
    >>> gpufair.generate("pairs", n=10, seed=1).graph.n_edges
    5
    """

    name: str
    sample: Callable[..., Any]
    parameters: Sequence[Parameter] = ()
    reference: str = ""
    check: Callable[..., None] = lambda **_: None
    n_edges: Callable[..., float] = lambda **_: 0
    revision: int | Callable[..., int] = 1
    small_defaults: Callable[..., Mapping[str, float]] = lambda **_: {}
    extensions: Sequence[Extension] = (GROUPS,)

    @property
    def all_parameters(self) -> list[Parameter]:
        """The declared parameters, and those of the extensions."""
        return [*self.parameters, *(one for extension in self.extensions for one in extension.parameters)]

    def resolve(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return all parameters, checked and with defaults filled in."""
        names = [one.name for one in self.all_parameters]
        if self.parameters and (unknown := given.keys() - names):
            raise unknown_name(f"parameter of {self.name}", next(iter(unknown)), names)
        parameters = self._resolve_own(self._own(given))
        for extension in self.extensions:
            if added := extension.resolve(given, self.name):
                extension.check(**parameters, **added)
                parameters |= added
        return parameters

    def revision_for(self, parameters: Mapping[str, Any]) -> int:
        return self.revision(**self._own(parameters)) if callable(self.revision) else self.revision

    def n_edges_for(self, parameters: Mapping[str, Any]) -> float:
        return self.n_edges(**self._own(parameters))

    def generate(self, given: Mapping[str, Any], *, seed: int) -> Dataset:
        """Return the graph of this seed."""
        rng = np.random.default_rng(as_seeds([seed]))
        parameters = self.resolve(given)
        model = self
        own = self._own(parameters)
        for extension in self.extensions:
            if extension.sample and (added := extension.own(parameters)):
                model = replace(self, sample=extension.sample)
                own = own | added
        data = model._draw(own, rng, seed)
        for extension in self.extensions:
            if added := extension.own(parameters):
                data = extension.add(data, rng, **added)
        return data

    def _own(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parameters of the model itself, without those of its extensions."""
        added = {name for extension in self.extensions for name in extension.names}
        return {name: value for name, value in given.items() if name not in added}

    def _resolve_own(self, given: Mapping[str, Any]) -> dict[str, Any]:
        parameters = resolve_parameters(self.parameters, given, self.name)
        try:
            self.check(**parameters)
        except InputError:
            with suppress(InputError):
                parameters = resolve_parameters(
                    self.parameters, {**self.small_defaults(**parameters), **given}, self.name
                )
                self.check(**parameters)
                return parameters
            raise
        return parameters

    def _draw(self, parameters: Mapping[str, Any], rng: np.random.Generator, seed: int) -> Dataset:
        edges, planted = self.sample(rng, **parameters)
        # Ids that follow the communities would help or hurt any method that visits nodes in order.
        if isinstance(planted, Cover):
            order = rng.permutation(planted.n_nodes)
            return Dataset(Graph.from_edges(np.argsort(order)[edges], len(order)), planted.take(order), self.name)
        new_id = rng.permutation(len(planted)).astype(np.int32)
        truth = np.empty_like(planted)
        truth[new_id] = planted
        return Dataset(Graph.from_edges(new_id[edges], len(truth)), truth, self.name)


GENERATORS = Registry(Generator, "gpufair.generators.catalogue")
