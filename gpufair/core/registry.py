"""Methods, generators, scores and formats by name: built in, from installed packages, or registered by the user."""

import pkgutil
import warnings
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Generic, Protocol, TypeVar

from gpufair.core.errors import InputError, unknown_name


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Record = TypeVar("Record", bound=_Named)
_REGISTRIES: dict[type, "Registry[Any]"] = {}


class Registry(Generic[Record]):
    """The records of one type, by name. The built-in ones are found in the modules of the package `catalogue`."""

    def __init__(self, kind: type[Record], catalogue: str) -> None:
        self._kind = kind
        self._catalogue = catalogue
        self.plug_ins: dict[str, Record] = {}
        self.registered: dict[str, Record] = {}
        _REGISTRIES[kind] = self

    @cached_property
    def built_in(self) -> dict[str, Record]:
        entries = pkgutil.iter_modules(import_module(self._catalogue).__path__, f"{self._catalogue}.")
        values = (value for entry in entries for value in _each(list(vars(import_module(entry.name)).values())))
        return {value.name: value for value in values if isinstance(value, self._kind)}

    def all(self) -> dict[str, Record]:
        _load_plug_ins()
        return self.built_in | self.plug_ins | self.registered

    def find(self, name: str) -> Record:
        """Return the record of this name, in any letter case."""
        records = self.all()
        if found := records.get(name) or {key.lower(): value for key, value in records.items()}.get(name.lower()):
            return found
        raise unknown_name(self._kind.__name__.lower(), name, records)


def register(record: Record) -> Record:
    """Make a `Method`, a `Generator` or a `Score` known by its name, to every call and sweep of this process.

    Registering a name again replaces the record, as when a notebook's cell is run twice. A built-in name is refused.

    Examples
    --------
    >>> import numpy as np
    >>> def largest(data, labels):
    ...     return np.bincount(labels).max() / len(labels)
    >>> _ = gpufair.register(gpufair.Score(name="largest", better="lower", compute=largest))
    >>> gpufair.compare("karate", ["single"]).summary["largest"].item()
    1.0
    """
    registry = _REGISTRIES.get(type(record))
    if registry is None:
        raise InputError(f"register takes a Method, a Generator or a Score, not {type(record).__name__}.")
    if record.name.lower() in registry.built_in:
        raise InputError(f"{record.name} is the name of a built-in {type(record).__name__.lower()}. Choose another.")
    registry.registered[record.name] = record
    return record


def _each(value: object) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _each(entry)
    else:
        yield value


_loading = False


@cache
def _load_plug_ins() -> None:
    """Load the entry points of the group `gpufair`: each a record, a list of them, or a function that registers."""
    global _loading
    from importlib.metadata import entry_points

    if _loading:
        return
    _loading = True
    own = {registry: dict(registry.registered) for registry in _REGISTRIES.values()}
    for entry in entry_points(group="gpufair"):
        for registry in _REGISTRIES.values():
            registry.registered = {}
        try:
            loaded = entry.load()
            for record in _each(loaded() if callable(loaded) else loaded):
                if type(record) in _REGISTRIES:
                    register(record)
        except Exception as error:
            warnings.warn(f"The plug-in {entry.value} cannot be loaded: {error}", RuntimeWarning, stacklevel=2)
        for registry in _REGISTRIES.values():
            for name in registry.registered.keys() & registry.plug_ins.keys():
                warnings.warn(f"Two plug-ins define {name}. That of {entry.value} is used.", stacklevel=2)
            registry.plug_ins |= registry.registered
            registry.registered = own.get(registry, {})
    _loading = False
