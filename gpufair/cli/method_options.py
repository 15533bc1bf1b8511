"""The options with which `evaluate` and `detect` choose and run methods."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpufair.core import InputError, unknown_name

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
        help="A parameter of the methods that have it, as resolution=0.5, or of one, as leiden.resolution=0.5.",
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
    """Return each method with the parameters given for it. With `repair`, each comes without repair and with it."""
    from gpufair.api.own_parts import as_method

    methods = {method.name.lower(): method for method in map(as_method, names)}
    given: dict[str, dict[str, Any]] = {name: {} for name in methods}
    # A setting for one method is applied last, and so overrides one for all.
    for setting in sorted(settings, key=lambda setting: "." in setting.partition("=")[0]):
        key, equals, value = setting.partition("=")
        owner, _, name = key.strip().rpartition(".")
        name, owner = name.replace("-", "_"), owner.lower()
        if not equals:
            raise InputError(f"--parameter takes NAME=VALUE, such as resolution=0.5, not {setting!r}.")
        if owner and owner not in methods:
            raise InputError(f"--parameter {setting} is for a method that is not being run.")
        declared = {key: [*methods[key].parameter_names, "repair"] for key in ([owner] if owner else methods)}
        takers = [method for method, known in declared.items() if name in known or "**" in known]
        if not takers and len(declared) > 1:
            raise unknown_name("parameter", name, {known for names in declared.values() for known in names})
        for taker in takers or declared:
            given[taker][name] = {"true": True, "false": False}.get(value.lower(), parse_number(value))
            if name == "repair" and name not in methods[taker].parameter_names and "," in value:
                given[taker][name] = [attribute.strip() for attribute in value.split(",")]
    ways = {
        name: [own | {"repair": False}, own | {"repair": own.get("repair") or True}] if repair else [own]
        for name, own in given.items()
    }
    return [(method, way) for name, method in methods.items() for way in ways[name]]


def parse_number(text: str) -> Any:
    """Return the number that the text spells, or else the text, which the parameter's own check then judges."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
