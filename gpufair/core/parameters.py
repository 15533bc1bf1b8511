"""The parameters of methods and generators, checked before any work starts."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from gpufair.core.errors import InputError, unknown_name


@dataclass(frozen=True)
class Parameter:
    """A parameter of a method or a generator: a number or a list of numbers in a closed range, or a name.

    A name may be limited to `choices`. A parameter with no default must be given, unless it is optional.
    """

    name: str
    kind: type[int] | type[float] | type[str]
    default: float | str | None
    meaning: str
    minimum: float = 0
    maximum: float = math.inf
    optional: bool = False
    is_list: bool = False
    choices: Sequence[str] = ()

    def check(self, value: object, owner: str) -> float | list[float] | str:
        """Check `value` and convert it to the built-in type `kind`, so that 1 and 1.0 name the same job."""
        if self.kind is str:
            if self.choices and value not in self.choices:
                raise unknown_name(f"{self.name} of {owner}", value, self.choices)
            return str(value)
        if not self.is_list:
            return self._number(value, f"{self.name} of {owner}")
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise InputError(f"{self.name} of {owner} must be a list of numbers, not {value!r}.")
        return [self._number(entry, f"Each of the {self.name} of {owner}") for entry in value]

    def _number(self, value: object, subject: str) -> float:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
            whole_enough = self.kind is float or number.is_integer()
            if math.isfinite(number) and whole_enough and self.minimum <= number <= self.maximum:
                return number if self.kind is float else int(number)
        kind = "a whole number" if self.kind is int else "a number"
        limits = f"from {self.minimum} to {self.maximum}" if self.maximum < math.inf else f"of {self.minimum} or more"
        raise InputError(f"{subject} must be {kind} {limits}, not {value!r}.")


def resolve_parameters(declared: Sequence[Parameter], given: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Return every declared parameter's checked value, with the defaults filled in."""
    names = [parameter.name for parameter in declared]
    for name in given:
        if name not in names:
            raise unknown_name(f"parameter of {owner}", name, names)
    resolved = {}
    for parameter in declared:
        value = given.get(parameter.name, parameter.default)
        if value is None and not parameter.optional:
            raise InputError(f"{owner} needs {parameter.name}: {parameter.meaning}.")
        resolved[parameter.name] = None if value is None else parameter.check(value, owner)
    return resolved


def check_call(function: Callable[..., Any], given: Mapping[str, Any], owner: str, *supplied: str) -> dict[str, Any]:
    """Return the given parameters if a user's function accepts them beside the arguments that gpufair supplies.

    `supplied` names those arguments. `seed` is passed by keyword, and any other as the first argument.
    """
    signature = inspect.signature(function)
    first = [name for name in supplied if name != "seed"]
    declared = list(signature.parameters.values())[len(first) :]
    names = [one.name for one in declared if one.kind in (one.KEYWORD_ONLY, one.POSITIONAL_OR_KEYWORD)]
    takes_any = any(one.kind is one.VAR_KEYWORD for one in declared)
    for name in given:
        if name == "seed" or not (takes_any or name in names):
            raise unknown_name(f"parameter of {owner}", name, set(names) - {"seed"})
    try:
        signature.bind(*first, **dict.fromkeys({"seed"} & set(supplied)), **given)
    except TypeError as error:
        form = ", ".join([*first, "*", "seed", "**parameters"] if "seed" in supplied else [*first, "**parameters"])
        raise InputError(f"{owner} cannot be called as `function({form})`: {error}.") from None
    return dict(given)
