"""A user's method, generator or score, packed so that any process can run it and a store can keep it."""

import hashlib
import inspect
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from gpufair.api.own_parts import as_generator, as_method, as_score, import_part
from gpufair.core import InputError
from gpufair.sweep.planning.inputs import Inputs, is_own
from gpufair.sweep.planning.reach import Reach, is_own_module
from gpufair.sweep.planning.user_code import UserCode

ADAPTERS: dict[str, Callable[..., Any]] = {"method": as_method, "generator": as_generator, "score": as_score}
# In a row's `own_parts`, the digest of a graph's node attributes is under this prefix followed by the graph's key.
ATTRIBUTES = "the node attributes of "
_CACHED: type[Any] = type(lru_cache(len))


@dataclass(frozen=True)
class OwnPart:
    """Plain data, which a worker can pass on without importing anything of the user's.

    Attributes
    ----------
    role
        "method", "generator" or "score".
    source
        "module:function", or a pickle of something that was handed over in memory.
    folder
        The sweep file's folder, which relative paths start from.
    libraries
        The installed packages that its code imports.
    named_files
        The files that its code names.
    text
        The source of a pickled function, to be read by people.
    """

    role: str
    name: str
    source: str | bytes
    code: UserCode
    folder: str
    revision: str = ""
    libraries: Sequence[str] = ()
    named_files: Sequence[str] = ()
    text: str = ""


class LoadedPart:
    """A part in this process, with the files that it has read.

    The part's modules are in `sys.modules` only while it runs. So two parts that share a module each import it, and
    both are seen to read its data files. A notebook's older copy of a module is neither used nor disturbed.
    """

    def __init__(self, part: OwnPart) -> None:
        self.part = part
        self.inputs = Inputs(part.folder)
        self._modules: dict[str, ModuleType] = {}
        self._paths = list(part.code.folders)

    @property
    def is_loaded(self) -> bool:
        return "record" in vars(self)

    @cached_property
    def record(self) -> Any:
        source = self.part.source
        with self.running():
            return ADAPTERS[self.part.role](source if isinstance(source, str) else pickle.loads(source), self.part.name)

    @contextmanager
    def running(self, parameters: Mapping[str, Any] | None = None) -> Iterator[None]:
        code = self.part.code
        texts = [value for value in (parameters or {}).values() if isinstance(value, str)]
        named = [*self.part.named_files, *_files_named(texts, [self.part.folder])]
        earlier = {name: sys.modules.pop(name) for name in {*code.modules, *self._modules} if name in sys.modules}
        n_modules = len(sys.modules)
        path = list(sys.path)
        writes_bytecode = sys.dont_write_bytecode
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, code)
        sys.path += self._paths
        # Python would reuse stale bytecode after an edit that keeps a file's size and falls within the same second.
        sys.dont_write_bytecode = True
        try:
            with self.inputs.watched(named):
                yield
        finally:
            sys.meta_path.remove(code)
            self._paths = list(dict.fromkeys(entry for entry in sys.path if entry not in path))
            sys.path[:] = path
            sys.dont_write_bytecode = writes_bytecode
            if len(sys.modules) > n_modules + len(self._modules):
                self._modules |= _own_python(list(sys.modules)[n_modules:])
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(earlier)


def _own_python(names: Sequence[str]) -> dict[str, ModuleType]:
    """Return the user's among these modules, except packages with compiled code, which cannot be imported twice."""
    files = {name: str(getattr(sys.modules[name], "__file__", None)) for name in names if is_own_module(name)}
    compiled = {name.partition(".")[0] for name, file in files.items() if not file.endswith(".py")}
    return {name: sys.modules[name] for name in files if name.partition(".")[0] not in compiled}


def _files_named(texts: Iterable[str], folders: Iterable[str]) -> list[str]:
    paths = {os.path.abspath(Path(folder, text)) for folder in {".", *folders} for text in texts}  # noqa: PTH100
    return sorted(path for path in paths if os.path.isfile(path) and is_own(path))  # noqa: PTH113


def pack_reference(role: str, reference: str, folders: Sequence[Path]) -> tuple[OwnPart, Any]:
    """Return the part and the record of "module:function". Its revision hashes its source and any package version."""
    module = reference.partition(":")[0]
    if module == "__main__":
        raise InputError(f"Workers cannot import {reference}. Put the function in a module, or pass it in a dict.")
    code = UserCode.gather([module] if all(map(str.isidentifier, module.split("."))) else [], folders)
    loaded = LoadedPart(OwnPart(role, reference, reference, code, str(folders[0])))
    record = loaded.record
    content = [(key, source) for key, (_, source) in sorted(code.modules.items())]
    with loaded.running():
        reach = Reach(import_part(reference))
        if not content:
            from importlib import metadata

            origin = getattr(sys.modules[module], "__file__", None)
            owners = sorted(set(metadata.packages_distributions().get(module.partition(".")[0], ())))
            content = [(" ".join(map(metadata.version, owners)), Path(origin).read_bytes() if origin else b"")]
    return _finished(replace(loaded.part, name=record.name), content, reach), record


def pack_object(role: str, given: Any, name: str | None, folders: Sequence[Path]) -> tuple[OwnPart, Any]:
    """Return the part and the record of a function, an estimator or a record in memory, exactly as it is now."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # A function under functools.cache is pickled by its name, which a worker's `__main__` lacks.
            if type(value) is _CACHED and is_own_module(value.__module__):
                return _with_cache, (value.__wrapped__, value.cache_parameters())
            return super().reducer_override(value)

    record = ADAPTERS[role](given, name)
    reach = Reach(given)
    with ExitStack() as stack:
        # A module's file may have changed since it was imported, and a worker may not have it at all.
        for module in reach.defining & sys.modules.keys() - {"__main__", *cloudpickle.list_registry_pickle_by_value()}:
            cloudpickle.register_pickle_by_value(sys.modules[module])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])
        try:
            Pickler(source := io.BytesIO()).dump(given)
        except Exception as error:
            raise InputError(
                f"{record.name} cannot be sent to the workers: {error}. Open files and connections inside the "
                'function, or put it in a module and name it as "module:function".'
            ) from None
    code = UserCode.gather(reach.imported - {""}, folders)
    content = [(reach.digest, b""), *((key, text) for key, (_, text) in sorted(code.modules.items()))]
    part = OwnPart(role, record.name, source.getvalue(), code, str(folders[0]))
    with suppress(OSError, TypeError):
        part = replace(part, text=inspect.getsource(given))
    return _finished(part, content, reach), record


def _with_cache(function: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    return lru_cache(**options)(function)


def unpickle(path: Path, folders: Sequence[Path]) -> Any:
    """Return a part that a store keeps. The modules that it refers to are beside it."""
    sys.path[:0] = paths = list(map(str, folders))
    try:
        return pickle.loads(path.read_bytes())
    except Exception as error:
        raise InputError(
            f"Cannot load {path} ({type(error).__name__}: {error}). It needs the version of Python, and the packages, "
            "that the run's record names."
        ) from None
    finally:
        for entry in paths:
            with suppress(ValueError):
                sys.path.remove(entry)


def _finished(part: OwnPart, content: Sequence[tuple[str, bytes]], reach: Reach) -> OwnPart:
    # Line ends differ between checkouts of the same code.
    revision = hashlib.sha256(repr([(key, source.splitlines()) for key, source in content]).encode()).hexdigest()
    tops = {name.partition(".")[0] for name in part.code.imported | reach.imported}
    libraries = tops - {*sys.stdlib_module_names, *part.code.modules, "gpufair", ""}
    sources = [path for path, _ in part.code.modules.values()]
    folders = {part.folder, *(str(Path(path).parent) for path in sources)}
    named = [path for path in _files_named(sorted(reach.texts)[:10_000], folders) if path not in sources]
    return replace(part, revision=revision[:16], libraries=sorted(libraries), named_files=named)
