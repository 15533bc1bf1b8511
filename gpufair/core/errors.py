"""Errors whose message is all that a user needs to see."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class GpufairError(Exception):
    """A fault that the user can mend. The command line prints it and exits 2."""


class InputError(GpufairError, ValueError):
    """A file, array, name or option cannot be used as given."""


class NotApplicableError(InputError):
    """A method does not apply to this graph: for example, it needs protected groups and the graph has none."""


class DeviceError(GpufairError, RuntimeError):
    """The requested device does not work here."""


class MissingLibraryError(GpufairError, ImportError):
    """A method needs a library that is not installed. A sweep records its jobs as skipped."""


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the likeliest intended one."""
    choices = sorted(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f"Choose from: {', '.join(choices)}." if choices else "There are none."
    return InputError(f"Unknown {kind}: {name!r}.{hint} {listing}")


def describe_error(error: BaseException) -> str:
    """Say in one line what went wrong in code that may be the user's, and where."""
    if isinstance(error, GpufairError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:1000].encode(errors="replace").decode()
    return f"{text} ({Path(frame.filename).name}, line {frame.lineno})"
