"""Phrases that messages, tables and reports share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def spell(parameters: Mapping[str, Any], names: Iterable[str] | None = None) -> str:
    """Return parameters, or those of these names, as `n=100 xi=0.2`."""
    chosen = parameters if names is None else set(names)
    return " ".join(f"{key}={json.dumps(v, ensure_ascii=False)}" for key, v in parameters.items() if key in chosen)


def varying(choices: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the names of the parameters whose values differ between these sets of parameters."""
    names = dict.fromkeys(name for parameters in choices for name in parameters)
    return [name for name in names if len({json.dumps(parameters.get(name)) for parameters in choices}) > 1]


def listing(names: Iterable[str], most: int = 4) -> str:
    """Join names as in a sentence, counting those past the first few."""
    shown = list(names)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
