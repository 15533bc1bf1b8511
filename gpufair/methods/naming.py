"""What a method is called once it has an engine and parameters, and the marks that follow its name."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from gpufair.core.wording import spell, varying
from gpufair.methods.method import LEVELS, METHODS, REPAIR


class SettingName(NamedTuple):
    """`label` is the method's name, followed by its engine and `parameters` where those tell it from other settings."""

    label: str
    parameters: str


def name_settings(
    settings: Iterable[tuple[str, str, Mapping[str, Any]]], *, briefly: bool = False
) -> list[SettingName]:
    """Name each method, engine and parameters by what sets it apart from the other settings of its method.

    Unless `briefly`, a parameter that differs from its default is named too.
    """
    listed = list(settings)
    known = METHODS.all()
    by_name: dict[str, list[tuple[str, Mapping[str, Any]]]] = {}
    for name, engine, parameters in listed:
        by_name.setdefault(name, []).append((engine, parameters))
    named_parameters = {}
    has_several_engines = {}
    for name, own in by_name.items():
        engines = {engine for engine, _ in own}
        choices = [parameters for _, parameters in own]
        # A partition from a file has no engine, and only happens to share a method's name.
        declared = known[name].parameters if name in known and any(engines) else ()
        defaults = {parameter.name: parameter.default for parameter in declared}
        named_parameters[name] = [*varying(choices if briefly else [defaults, *choices]), REPAIR]
        if name in known and known[name].levels and LEVELS not in named_parameters[name]:
            named_parameters[name].append(LEVELS)
        has_several_engines[name] = len(engines) > 1
    names = []
    for name, engine, parameters in listed:
        spelt = spell(parameters, named_parameters[name])
        words = [name, f"({engine})" if has_several_engines[name] else "", spelt]
        names.append(SettingName(" ".join(filter(None, words)), spelt))
    return names


def marks(
    *, given_true_k: bool = False, is_unfit: bool = False, lacks_inputs: bool = False, saw_groups: bool = False
) -> str:
    """Return the marks that follow a method's name."""
    applies = {"*": given_true_k, "†": is_unfit, "‡": lacks_inputs, "§": saw_groups}
    return "".join(sign for sign in applies if applies[sign])
