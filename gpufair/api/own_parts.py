"""Turning a user's own parts into records. A part is a method, a generator or a score, in any accepted form."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial, wraps
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gpufair.api.loading import load
from gpufair.api.returned_labels import as_labels
from gpufair.core import Cover, Dataset, Graph, Hierarchy, InputError, Labels, Registry, unknown_name
from gpufair.core.errors import describe_error
from gpufair.core.parameters import check_call
from gpufair.generators import GENERATORS, Generator
from gpufair.methods import METHODS, Method
from gpufair.methods.method import SeedBySeed
from gpufair.metrics import SCORES, Score

Record = TypeVar("Record", Method, Generator, Score)


def import_part(reference: str) -> Any:
    """Return the object that "module:name" stands for. The module may be in the working folder."""
    module_name, _, name = reference.partition(":")
    if not all(word.isidentifier() for word in (*module_name.split("."), *name.split("."))) or ".py:" in reference:
        raise InputError(f'Name your own code as "module:function", with no folder and no .py, not {reference!r}.')
    if str(Path.cwd()) not in sys.path and "" not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        # Standard output is for results.
        with redirect_stdout(sys.stderr):
            module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {module_name} for {reference}: {type(error).__name__}: {error}") from None
    try:
        return attrgetter(name)(module)
    except AttributeError:
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module_name]
        raise unknown_name(f"function of {module_name}", name, own) from None


def name_of(part: Any) -> str:
    """Return what a record, a function or an estimator is called in results."""
    if isinstance(part, Method | Generator | Score):
        return part.name
    if isinstance(part, partial):
        fixed = (f"{key}={value!r}" for key, value in part.keywords.items() if isinstance(value, int | float | str))
        return " ".join([name_of(part.func), *fixed])
    if hasattr(part, "get_params") and not isinstance(part, type) and " at 0x" not in repr(part):
        return " ".join(repr(part).split())
    return str(getattr(part, "__name__", type(part).__name__)).strip("<>")


def _find(registry: Registry[Record], given: Any, name: str | None) -> tuple[Any, str]:
    """Return the object that the user means, and its name. The user's own object gets "my_" before a built-in name."""
    if isinstance(given, str):
        if ":" in given:
            return import_part(given), given
        found = registry.find(given)
        return found, found.name
    name = name or name_of(given)
    if registry.built_in.get(name) is not given and name.lower() in registry.built_in:
        name = f"my_{name}"
    return given, name


def as_method(given: Any, name: str | None = None) -> Method:
    """Return a method from its name, "module:function", a function, an estimator with `fit_predict`, or a record."""
    part, name = _find(METHODS, given, name)
    if not isinstance(part, Method):
        if not (hasattr(part, "fit_predict") or callable(part)):
            raise InputError(f"A method is a name, a function or an object with fit_predict, not {part!r:.60}.")
        part = Method(name=name, engines={"custom": _fitting(part) if hasattr(part, "fit_predict") else part})
    if METHODS.built_in.get(name) is part:
        return part
    engines = {
        key: replace(engine, function=_reading_labels(engine.function)) if isinstance(engine, SeedBySeed) else engine
        for key, engine in part.engines.items()
    }
    return replace(part, name=name, engines=engines)


def _reading_labels(function: Callable[..., Any]) -> Callable[..., Labels | Cover | Hierarchy]:
    @wraps(function, updated=())
    def run(graph: Graph, /, *, seed: int, **parameters: Any) -> Labels | Cover | Hierarchy:
        # Copy the parameters, so that a method which changes a list or a table cannot affect later jobs.
        return as_labels(function(graph, seed=seed, **deepcopy(parameters)), graph)

    return run


def _fitting(estimator: Any) -> Callable[..., Any]:
    """Return a method that fits a fresh copy of an estimator, seeded, to the adjacency matrix."""

    def run(graph: Graph, /, *, seed: int, **parameters: Any) -> Any:
        from scipy.sparse import csr_matrix

        if isinstance(estimator, type):
            fresh = estimator(**parameters)
        else:
            fresh = deepcopy(estimator)
            for key, value in parameters.items():
                if not hasattr(fresh, key):
                    raise unknown_name(f"parameter of {name_of(estimator)}", key, vars(fresh))
                setattr(fresh, key, value)
        for key in {"random_state", "seed"} & set(dir(fresh)):
            # scikit-network turns its seed into a generator as soon as it is given one.
            is_generator = isinstance(getattr(fresh, key), np.random.RandomState)
            setattr(fresh, key, np.random.RandomState(seed % 2**32) if is_generator else seed % 2**32)
        return fresh.fit_predict(csr_matrix(graph.adjacency()))

    return run


def as_score(given: Any, name: str | None = None) -> Score:
    """Return a score from its name, "module:function", `function(data, labels)` or a record."""
    part, name = _find(SCORES, given, name)
    if isinstance(part, Score):
        return part
    if isinstance(given, str):
        _, name = _find(SCORES, part, given.rpartition(":")[2].rpartition(".")[2])
    return Score(name=name, compute=part)


@dataclass(frozen=True, kw_only=True)
class _OwnGenerator(Generator):
    """A user's generator.

    Its `sample` function takes either a `seed` keyword or a NumPy generator as its first argument. It returns a graph
    in any form that `load` reads, or a pair of a graph and its truth.
    """

    def __post_init__(self) -> None:
        # Leave out any extension with a parameter whose name the user's generator already uses.
        taken = {*inspect.signature(self.sample).parameters, *(one.name for one in self.parameters)}
        vars(self)["extensions"] = [one for one in self.extensions if taken.isdisjoint(one.names)]

    def _resolve_own(self, given: Mapping[str, Any]) -> dict[str, Any]:
        if self.parameters:
            return super()._resolve_own(given)
        parameters = check_call(self.sample, given, self.name, "seed" if self._takes_seed else "rng")
        self.check(**parameters)
        return parameters

    @property
    def _takes_seed(self) -> bool:
        return "seed" in inspect.signature(self.sample).parameters

    def _draw(self, parameters: Mapping[str, Any], rng: np.random.Generator, seed: int) -> Dataset:
        sample = partial(self.sample, **deepcopy(parameters))
        try:
            made = sample(seed=seed) if self._takes_seed else sample(rng)
        except Exception as error:
            raise InputError(f"{self.name} failed: {describe_error(error)}") from error
        graph, truth = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
        if isinstance(graph, list | np.ndarray) and isinstance(truth, list | np.ndarray) and np.isscalar(truth[0]):
            # An edge list omits isolated nodes, so take the number of nodes from the truth.
            ends = np.asarray(graph)
            if ends.dtype.kind in "iu" and ends.shape[1:] == (2,) and ends.max(initial=0) < len(truth):
                graph = Graph.from_edges(ends, len(truth))
        return replace(load(graph, truth=truth), name=self.name, notes=())


def as_generator(given: Any, name: str | None = None) -> Generator:
    """Return a generator from its name, "module:function", `function(*, seed, **parameters)` or a record."""
    part, name = _find(GENERATORS, given, name)
    if GENERATORS.built_in.get(name) is part:
        return GENERATORS.built_in[name]
    if isinstance(part, Generator):
        return replace(_OwnGenerator(**vars(part)), name=name)
    if not callable(part):
        raise InputError(f"A generator is a name or a function, not {part!r:.60}.")
    return _OwnGenerator(name=name, sample=part)
