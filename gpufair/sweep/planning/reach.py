"""All that a user's function or object depends on in memory: its code, and the values that the code refers to."""

import dis
import hashlib
import sys
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from os import PathLike, fspath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gpufair.sweep.planning.inputs import is_own

_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...))
# What Python and cloudpickle keep on a class, which differs between processes or follows its place in a file.
_INCIDENTAL = {"__dict__", "__weakref__", "__module__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}


def is_own_module(name: str) -> bool:
    """Tell whether a module is the user's. A module that is not loaded came in a pickle, so it is the user's too."""
    if name == "__main__" or name not in sys.modules:
        return True
    return is_own(file) if isinstance(file := getattr(sys.modules[name], "__file__", None), str) else False


class Reach:
    """A walk from one object through the user's own code. It stops at installed code, and at modules.

    Attributes
    ----------
    digest
        A hash of all that the walk reaches. It does not depend on the process, or on where in a file the code stands.
    defining
        The user's modules whose functions and classes it reaches.
    imported
        The other modules that it refers to or imports.
    texts
        Its strings and paths, any of which may name a file.
    """

    def __init__(self, root: object) -> None:
        self.defining: set[str] = set()
        self.imported: set[str] = set()
        self.texts: set[str] = set()
        # Objects are kept, so that no other takes the id of one that was seen.
        seen: dict[int, tuple[int, object]] = {}
        content = hashlib.sha256()
        waiting = [root]
        while waiting:
            value = waiting.pop()
            if type(value) in _PLAIN:
                content.update(repr(value).encode(errors="replace"))
                if isinstance(value, str) and 0 < len(value) < 1024:
                    self.texts.add(value)
            elif id(value) in seen:
                content.update(b"again %d" % seen[id(value)][0])
            else:
                if not isinstance(value, tuple | frozenset | CodeType | PathLike):
                    seen[id(value)] = len(seen), value
                contents = list(self._contents(value))
                content.update(b"%d parts" % len(contents))
                waiting += contents
        self.digest = content.hexdigest()[:16]

    def _contents(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            self.imported.add(value.__name__)
            yield value.__name__
        elif isinstance(value, CodeType):
            self.imported.update(one.argval for one in dis.get_instructions(value) if one.opname == "IMPORT_NAME")
            yield from (value.co_code, " ".join((*value.co_names, *value.co_varnames)).encode(), *value.co_consts)
        elif isinstance(value, FunctionType | type):
            yield from self._definition(value)
        elif isinstance(value, PathLike):
            yield fspath(value)
        elif isinstance(value, np.ndarray) and value.dtype != object:
            yield from (value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest())
        elif isinstance(value, Set):
            yield from sorted(value, key=lambda member: Reach(member).digest)
        elif type(value) in (list, tuple):
            yield from value
        elif isinstance(value, Mapping) and type(value).__module__ == "builtins":
            yield from value.items()
        else:
            yield from _state(value)

    def _definition(self, value: FunctionType | type) -> Iterator[Any]:
        module = value.__module__ or "builtins"
        if not is_own_module(module):
            self.imported.add(module)
            yield f"{module}.{value.__qualname__}".encode()
        elif isinstance(value, type):
            self.defining.add(module)
            yield from (value.__bases__, sorted((k, v) for k, v in vars(value).items() if k not in _INCIDENTAL))
        else:
            self.defining.add(module)
            names = [name for name in _global_names(value.__code__) if name in value.__globals__]
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
            yield from (value.__globals__[name] for name in names)
            # A module's attributes, as in `config.PATH`, may name files too.
            for used in (value.__globals__[name] for name in names):
                if isinstance(used, ModuleType) and is_own_module(used.__name__):
                    self.texts.update(fspath(text) for text in vars(used).values() if isinstance(text, str | PathLike))
        # An installed decorator holds the user's function in its closure.
        for cell in getattr(value, "__closure__", None) or ():
            with suppress(ValueError):
                if is_own_module(module) or isinstance(cell.cell_contents, FunctionType):
                    yield cell.cell_contents


def _global_names(code: CodeType) -> list[str]:
    names = [one.argval for one in dis.get_instructions(code) if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    return names + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _global_names(inner)]


def _state(value: Any) -> list[Any]:
    """Return what pickling would keep of any other object."""
    if isinstance(value, property):
        return [value.fget]
    with suppress(Exception):
        # Caches, Numba's compiled functions and class methods stand for the functions that they wrap.
        if (callable(value) and (inner := getattr(value, "__wrapped__", None))) or isinstance(value, classmethod):
            return [inner or value.__func__]
        reduced = value.__reduce_ex__(4)
        return (
            [reduced]
            if isinstance(reduced, str)
            else [list(one) if isinstance(one, Iterator) else one for one in reduced]
        )
    return [type(value)]
