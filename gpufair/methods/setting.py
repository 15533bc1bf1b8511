"""The one place that settles a method's engine and parameters."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gpufair.core import DeviceError, Graph, InputError, unknown_name
from gpufair.methods.attribute_evidence import attribute_values
from gpufair.methods.method import LEVELS, Engine, Method

# As the value of `k` or `kmax`, this stands for the true number of communities.
TRUE_K = "true-k"
# cuGraph puts the whole GPU on one job, which repays its fixed costs only on a large graph.
CUGRAPH_EDGES = 1_000_000
# `auto` never takes these engines of these methods. With weights, cuGraph's ECG is another method: its last step
# keeps the edges' own weights, and more votes can make a light edge lighter.
_ONLY_ON_REQUEST = {("ecg", "cugraph")}


@dataclass(frozen=True)
class Setting:
    """A method with an engine and a value for each parameter, except `true_k_parameter`, which the truth gives."""

    method: Method
    engine_name: str
    parameters: Mapping[str, Any]
    true_k_parameter: str | None

    def gains_from_gpu(self, n_edges: float) -> bool:
        return self.engine.uses_gpu and n_edges >= self.engine.gpu_edges

    def uses(self, has_weights: bool, has_direction: bool) -> dict[str, bool]:
        """Return the `used_weights` and `used_direction` columns for a graph that has, or lacks, those."""
        return {
            "used_weights": (self.engine.weighted or self.repair is not None) and has_weights,
            "used_direction": self.engine.directed and has_direction,
        }

    @property
    def engine(self) -> Engine:
        engine: Engine = self.method.engines[self.engine_name]
        return engine

    @property
    def repair(self) -> list[str] | None:
        """The attributes that its repair reads, or None if it has no repair."""
        return self.method.repair_in(self.parameters)

    def check_attributes(self, graph: Graph) -> None:
        for name in self.repair or ():
            attribute_values(graph, name)

    def parameters_on(self, true_k: int | None, graph: str = "The graph") -> dict[str, Any]:
        """Return all the parameters, for a graph with this many true communities."""
        if (name := self.true_k_parameter) and true_k is None:
            raise InputError(
                f"{self.method.name} needs {name}, the number of communities. {graph} has no truth to take {name} "
                f"from: give it one, or set {name}, as with --parameter {name}=N."
            )
        return {**self.parameters, **({name: true_k} if name else {})}


def count_parameter(parameters: Mapping[str, Any]) -> str:
    """Return which of these parameters can take the true number of communities."""
    return "k" if "k" in parameters else "kmax"


def resolve(
    method: Method,
    given: Mapping[str, Any],
    engine: str = "auto",
    *,
    has_rapids: bool = False,
    n_edges: float = 0,
    directed: bool = False,
    stored: Collection[str] = (),
) -> Setting:
    """Check the parameters and choose the engine.

    For `auto`, the preferences are, in order: an engine in `stored`, which earlier rows used; one that uses direction,
    if the graph is `directed`; cuGraph, if `n_edges` (that of the smallest graph) is large enough or there is no
    kernel; and the method's first. `auto` never takes an engine of `_ONLY_ON_REQUEST`. An engine whose library is
    missing is chosen only if it was asked for or there is no other, and running it then says what to install.
    """
    given = {"k": TRUE_K, **given} if method.takes_k else given
    count = count_parameter(given)
    is_true_k = isinstance(given.get(count), str) and given[count] == TRUE_K
    parameters = method.check({**given, count: 2} if is_true_k else given)
    if is_true_k:
        del parameters[count]

    changed = {one.name for one in method.parameters if parameters.get(one.name) != one.default}
    lacking = {name: changed & one.lacks for name, one in method.engines.items()}
    if method.wants_levels(parameters):
        lacking |= {name: {LEVELS} for name in method.engines if name not in method.levels}
    usable = [name for name in usable_engines(method, has_rapids) if not lacking[name]]
    if engine == "auto":
        suits = n_edges >= CUGRAPH_EDGES or "kernel" not in method.engines
        ranked = sorted(
            (name for name in usable if (method.name, name) not in _ONLY_ON_REQUEST),
            key=lambda name: (
                name not in stored,
                directed > method.engines[name].directed,
                (name == "cugraph") != suits,
            ),
        )
        engine = (ranked or [name for name in method.engines if name != "cugraph"])[0]
    advice = f"Here {method.name} can use: {', '.join(usable)}."
    if engine not in method.engines:
        raise unknown_name(f"engine of {method.name}", engine, ["auto", *method.engines])
    if lacking[engine]:
        raise InputError(f"The {engine} engine cannot set {', '.join(sorted(lacking[engine]))}. {advice}")
    if engine == "cugraph" and not has_rapids:
        raise DeviceError(f"The cugraph engine needs the cuda device and the [rapids] extra. {advice}")
    return Setting(method, engine, parameters, count if is_true_k else None)


def engine_for(method: Method, asked: str, methods: Collection[Method]) -> str:
    """Return the engine for one of several methods: the one asked for, or `auto` if only the others have it."""
    return "auto" if asked not in method.engines and any(asked in one.engines for one in methods) else asked


def engines_note(chosen: Iterable[Setting]) -> str | None:
    """Say what `auto` chose for these settings, where it had a choice."""
    names: dict[str, dict[str, None]] = {}
    for setting in chosen:
        if len(setting.method.engines) > 1:
            names.setdefault(setting.engine_name, {})[setting.method.name] = None
    listed = "; ".join(f"{engine} for {', '.join(methods)}" for engine, methods in names.items())
    return f"Engines: {listed}." if names else None


def usable_engines(method: Method, has_rapids: bool) -> list[str]:
    """Return the engines that can run here."""
    return [
        name
        for name, engine in method.engines.items()
        if (has_rapids or name != "cugraph") and (engine.library is None or engine.library.is_installed)
    ]
