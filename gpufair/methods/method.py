"""The record that describes a method, and what an engine is asked to run."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gpufair.backend import Device
from gpufair.core import (
    DeviceArray,
    Graph,
    InputError,
    LabelBatch,
    Parameter,
    Registry,
    resolve_parameters,
)
from gpufair.core.parameters import check_call
from gpufair.methods.libraries import Library

# A setting of every method, kept among its parameters: True, or the names of the attributes that count as evidence.
REPAIR = "repair"
# A setting of the methods that can give a hierarchy. Like `repair`, it is among their parameters only when it is on.
LEVELS = "levels"


@dataclass(frozen=True)
class Request:
    """Runs of a method on one graph with one set of resolved parameters: one for each seed."""

    graph: Graph
    seeds: Sequence[int]
    parameters: Mapping[str, Any]


class Engine(Protocol):
    """One implementation of a method."""

    @property
    def uses_gpu(self) -> bool:
        """Whether detection itself runs on the GPU under the `cuda` device."""

    @property
    def gpu_edges(self) -> float:
        """The fewest edges at which a GPU should beat a core. A job on a smaller graph gets a GPU only on request."""

    @property
    def batched(self) -> bool:
        """Whether the runs of one call share a launch. If so, large calls are faster and only their total is timed."""

    @property
    def weighted(self) -> bool:
        """Whether it uses weights. If not, it is handed the graph without them."""

    @property
    def directed(self) -> bool:
        """Whether it uses direction. If not, it is handed the graph without it."""

    @property
    def lacks(self) -> frozenset[str]:
        """The method's parameters that this engine supports only at their defaults."""

    @property
    def library(self) -> Library | None:
        """The library that it calls, beyond NumPy, SciPy and the device's own."""

    def run(self, requests: Sequence[Request], device: Device) -> list[DeviceArray]:
        """Return a (seeds, n) int32 array on the device for each request. −1 marks a node left out.

        An engine that can find covers or hierarchies returns a `LabelBatch` in place of the array.
        """


def graph_for(engine: Engine, graph: Graph) -> Graph:
    """Return the graph without what the engine does not use."""
    graph = graph if engine.directed else graph.undirected()
    return graph if engine.weighted else graph.unweighted()


@dataclass(frozen=True, kw_only=True)
class Method:
    """A community detection method. Pass one to `register` to use it by name.

    Attributes
    ----------
    engines
        Its implementations by name, the preferred one first. The simplest is `function(graph, *, seed, **parameters)`.
    parameters
        If there are none, they are whatever such a function accepts.
    levels
        For each engine that can give a hierarchy, what `levels=True` calls: `function(graph, seeds, device,
        **parameters)`, which yields a list of nested partitions for each seed. Your own method needs none of this, and
        can simply return a `Hierarchy`.
    randomised
        Whether the seed matters. If it does not, the method runs just once.
    uses_groups
        Whether it looks at the protected groups. Reports mark such a method.
    revision
        Raised when results can change, so that stored runs are redone.

    Examples
    --------
    >>> def by_degree(graph, *, seed, bound=4):
    ...     return graph.degrees > bound
    >>> _ = gpufair.register(gpufair.Method(name="hubs", engines={"python": by_degree}, randomised=False))
    >>> int(gpufair.detect("karate", "hubs", bound=10).sum())
    3
    """

    name: str
    engines: Mapping[str, Any]
    family: str = "yours"
    reference: str = ""
    parameters: Sequence[Parameter] = ()
    levels: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    randomised: bool = True
    uses_groups: bool = False
    revision: int = 1

    def __post_init__(self) -> None:
        if not (isinstance(self.engines, Mapping) and self.engines):
            raise InputError(f'{self.name} needs engines, such as {{"python": function}}.')
        vars(self)["engines"] = {
            name: SeedBySeed(engine, weighted=True, directed=True, is_plain=True) if callable(engine) else engine
            for name, engine in self.engines.items()
        }

    @property
    def takes_k(self) -> bool:
        """Whether it must be told the number of communities, which by default is the true one."""
        if function := self._undeclared:
            k = inspect.signature(function).parameters.get("k")
            return k is not None and k.default is k.empty
        return any(parameter.name == "k" and parameter.default is None for parameter in self.parameters)

    @property
    def parameter_names(self) -> list[str]:
        """The names of the parameters that it takes. "**" stands for any name."""
        if function := self._undeclared:
            declared = list(inspect.signature(function).parameters.values())[1:]
            return ["**" if one.kind is one.VAR_KEYWORD else one.name for one in declared if one.name != "seed"]
        names = [parameter.name for parameter in self.parameters]
        return [*names, LEVELS] if self.levels else names

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parameters, checked and with defaults filled in. `repair` and `levels` are left out if off."""
        given = dict(given)
        repair = {} if REPAIR in self.parameter_names else _checked_repair(given.pop(REPAIR, False))
        if function := self._undeclared:
            return check_call(function, given, self.name, "graph", "seed") | repair
        has_own_levels = any(parameter.name == LEVELS for parameter in self.parameters)
        levels = {} if has_own_levels else self._checked_levels(given.pop(LEVELS, False))
        if levels and repair:
            raise InputError(f"repair takes partitions, and {self.name} with levels gives a hierarchy. Choose one.")
        return resolve_parameters(self.parameters, given, self.name) | levels | repair

    def _checked_levels(self, value: Any) -> dict[str, Any]:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"levels of {self.name} must be true or false, not {value!r}.")
        if value and not self.levels:
            able = ", ".join(name for name, method in METHODS.all().items() if method.levels)
            raise InputError(f"{self.name} finds only one level. These methods take levels: {able}.")
        return {LEVELS: True} if value else {}

    def wants_levels(self, parameters: Mapping[str, Any]) -> bool:
        """Tell whether checked parameters ask for this method's hierarchy."""
        return bool(self.levels) and LEVELS in parameters

    def repair_in(self, parameters: Mapping[str, Any]) -> list[str] | None:
        """Return the attributes that checked parameters give to repair, or None if they do not ask for it."""
        # A method that has its own parameter of this name keeps it.
        if REPAIR not in parameters or REPAIR in self.parameter_names:
            return None
        return [] if parameters[REPAIR] is True else list(parameters[REPAIR])

    @property
    def _undeclared(self) -> Callable[..., Any] | None:
        """The plain function whose signature defines the parameters, for a method that declares none."""
        first = next(iter(self.engines.values()))
        return first.function if getattr(first, "is_plain", False) and not self.parameters else None


def _checked_repair(value: Any) -> dict[str, Any]:
    if isinstance(value, bool | np.bool_):
        return {REPAIR: True} if value else {}
    names = [value] if isinstance(value, str) else value
    if not (isinstance(names, list | tuple) and names and all(isinstance(name, str) for name in names)):
        raise InputError(f"repair must be true, false, or the names of node attributes, not {value!r}.")
    return {REPAIR: sorted(set(names))}


METHODS = Registry(Method, "gpufair.methods.catalogue")


@dataclass(frozen=True)
class SeedBySeed:
    """An engine made of `function(graph, *, seed, **parameters)`, which returns an int32 label per node."""

    function: Callable[..., DeviceArray]
    uses_gpu: bool = False
    lacks: frozenset[str] = frozenset()
    library: Library | None = None
    weighted: bool = False
    directed: bool = False
    is_plain: bool = False  # whether the method was given a bare function as this engine
    gpu_edges = 0
    batched = False

    def run(self, requests: Sequence[Request], device: Device) -> list[DeviceArray]:
        if self.library:
            self.library.require()
        batches = [LabelBatch.join(self._labels(request), device.arrays) for request in requests]
        return [batch.labels if batch.is_plain else batch for batch in batches]

    def _labels(self, request: Request) -> list[DeviceArray]:
        graph = graph_for(self, request.graph)
        return [self.function(graph, seed=int(seed), **request.parameters) for seed in request.seeds]
