"""The options with which `evaluate` and `detect` choose and run methods."""

import csv
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufair.core import InputError, unknown_name
from gpufair.core.grid import grid_points

if TYPE_CHECKING:
    from gpufair.methods import Method

MethodOption = Annotated[
    list[str] | None,
    typer.Option(
        "--method", metavar="NAME", help="A method to run, or your own as module:function. Repeat it for several."
    ),
]
ParameterOption = Annotated[
    list[str] | None,
    typer.Option(
        "--parameter",
        "-p",
        metavar="NAME=VALUE",
        help="A parameter of the methods that have it, as resolution=0.5, or of one, as leiden.resolution=0.5. "
        "Several values, as resolution=0.5,1,2, are each run.",
    ),
]
RepairOption = Annotated[
    bool, typer.Option("--repair", help="Add each partition once repaired. For those alone, give -p repair=true.")
]
SeedsOption = Annotated[int, typer.Option(min=1, max=10**6, metavar="N", help="Runs of each randomised method.")]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the first run.")]
EngineOption = Annotated[str, typer.Option(metavar="NAME", help="The engine of every method that has it.")]


def choose_methods(
    names: Sequence[str], settings: Sequence[str], repair: bool = False
) -> list[tuple["Method", dict[str, Any]]]:
    """Return each method with each combination of the values given for it. `repair` adds each once repaired."""
    from gpufair.api.own_parts import as_method

    methods = {method.name.lower(): method for method in map(as_method, names)}
    for_all: dict[str, dict[str, list[Any]]] = {name: {} for name in methods}
    for_one: dict[str, dict[str, list[Any]]] = {name: {} for name in methods}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--parameter takes NAME=VALUE, such as resolution=0.5, not {setting!r}.")
        owner, _, parameter = key.strip().rpartition(".")
        owner = owner.lower()
        parameter = parameter.replace("-", "_")
        if owner and owner not in methods:
            raise InputError(f"--parameter {setting} is for a method that is not being run.")
        for taker in [owner] if owner else _takers(parameter, methods):
            axis = (for_one if owner else for_all)[taker].setdefault(parameter, [])
            for value in _values(text, parameter, methods[taker]):
                if value not in axis:
                    axis.append(value)
    chosen = []
    for name, method in methods.items():
        axes = for_all[name] | for_one[name]
        if repair:
            axes["repair"] = [False, *([way for way in axes.get("repair", ()) if way] or [True])]
        chosen += [(method, point) for point in grid_points(axes)]
    return chosen


def _takers(parameter: str, methods: Mapping[str, "Method"]) -> list[str]:
    """Return the methods that have a parameter. A lone method is left to refuse it in its own words."""
    declared = {name: [*method.parameter_names, "repair"] for name, method in methods.items()}
    takers = [name for name, known in declared.items() if parameter in known or "**" in known]
    if not takers and len(methods) > 1:
        raise unknown_name("parameter", parameter, {known for names in declared.values() for known in names})
    return takers or list(methods)


def _values(text: str, parameter: str, method: "Method") -> list[Any]:
    """Return the values between the commas. One that holds a comma stands in double quotes."""
    words = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True)) or [""]
    values = [{"true": True, "false": False}.get(word.lower(), parse_number(word)) for word in words]
    is_evidence = parameter == "repair" and parameter not in method.parameter_names
    if is_evidence and not all(isinstance(value, bool) for value in values):
        # These are the node attributes that one repair reads together.
        return [[word.strip() for word in words]]
    return values


def parse_number(text: str) -> Any:
    """Return the number that the text spells, or else the text, which the parameter's own check then judges."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
