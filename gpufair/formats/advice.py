"""Refusals that name an option only after trying it.

A reader that cannot go on raises a `Doubt` with the remedies that might settle it. `read_or_advise` reads the input
again with each of them, and the message lists those that work, with what each one gives.
"""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from gpufair.core import InputError

# Values of reading options, by their names in Python.
Changes: TypeAlias = Mapping[str, Any]
Result = TypeVar("Result")

# A remedy may lead to another doubt, which takes a further option.
_MOST_STEPS = 3
_MOST_SHOWN = 8
# The content of the pipes read so far in this reading. A pipe can be read only once, and each trial needs it again.
PIPED: ContextVar[dict[Path, bytes]] = ContextVar("piped")


@dataclass(frozen=True)
class Remedy:
    """Options that may settle a doubt. `condition` says when they are the right ones, as in "it is a header"."""

    changes: Changes
    condition: str = ""


class Doubt(InputError):
    """A refusal whose remedies are yet to be tried. `otherwise` is what the user is told if none of them works."""

    def __init__(self, cause: str, *remedies: Remedy, otherwise: str | None = None) -> None:
        super().__init__(cause)
        self.remedies = remedies
        self.otherwise = otherwise


def read_or_advise(read: Callable[[], Result], try_out: Callable[[Changes], str], last_resort: str) -> Result:
    """Return what `read` does, or turn its doubt into an error with advice that has been tried.

    Parameters
    ----------
    try_out
        Reads with some options changed, and says what that gives, as in "6 nodes and 10 edges". It raises an
        `InputError` if the reading is not clean.
    last_resort
        What to say if no remedy works and the doubt has no `otherwise` of its own.
    """
    token = PIPED.set(PIPED.get({}))
    try:
        return read()
    except Doubt as doubt:
        advice = [_as_sentence(*found) for found in _working(doubt.remedies, Remedy({}), try_out, _MOST_STEPS)]
        otherwise = last_resort if doubt.otherwise is None else doubt.otherwise
        raise InputError(" ".join([str(doubt), *(advice[:_MOST_SHOWN] or [otherwise])]).strip()) from None
    finally:
        PIPED.reset(token)


def _working(
    remedies: Sequence[Remedy], earlier: Remedy, try_out: Callable[[Changes], str], n_steps: int
) -> Iterator[tuple[Remedy, str]]:
    """Yield each remedy that works on top of an earlier one, with what it gives."""
    for remedy in remedies:
        if n_steps == 0 or not earlier.changes.keys().isdisjoint(remedy.changes):
            continue
        conditions = filter(None, [earlier.condition, remedy.condition])
        joined = Remedy({**earlier.changes, **remedy.changes}, " and ".join(conditions))
        try:
            yield joined, try_out(joined.changes)
        except Doubt as further:
            yield from _working(further.remedies, joined, try_out, n_steps - 1)
        except InputError:
            continue


def _as_sentence(remedy: Remedy, outcome: str) -> str:
    options = " ".join(as_flag(name, value) for name, value in remedy.changes.items())
    return f"If {remedy.condition}, {options} reads {outcome}." if remedy.condition else f"{options} reads {outcome}."


def as_flag(name: str, value: Any = True) -> str:
    """Spell an option as it is typed on the command line."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return f"--{flag} {shlex.quote(text)}"


def idle_note(options: Changes, what: str) -> tuple[str, ...]:
    """Return a note for each of these options, saying that it was given but had no effect."""
    return tuple(f"{as_flag(name, value)} has no effect on {what}." for name, value in options.items())
