"""The source of users' own modules. It is hashed into their revision, and sent to workers, which may lack the files."""

import ast
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path

from gpufair.sweep.planning.inputs import is_own


@dataclass(frozen=True)
class UserCode(SourceLoader):
    """Modules as they were when the sweep began. On `sys.meta_path`, it imports them from memory.

    Attributes
    ----------
    folders
        Where they were found, and where modules that they import later are looked for.
    modules
        Each one's path and source, by name.
    """

    folders: Sequence[str]
    modules: dict[str, tuple[str, bytes]]

    @classmethod
    def gather(cls, names: Iterable[str], folders: Sequence[Path]) -> "UserCode":
        """Find modules in these folders, the working folder or the path, with what they import from beside them."""
        roots = [*folders, Path.cwd(), *(Path(entry).absolute() for entry in sys.path)]
        used = []
        modules = dict[str, tuple[str, bytes]]()
        for name in sorted(names):
            root = next((root for root in roots if _locate(root, name)), None)
            if root and is_own(str(_locate(root, name))):
                used.append(root)
                modules |= _with_imports(root, name)
        return cls(list(dict.fromkeys(map(str, (*used, *folders)))), modules)

    @property
    def imported(self) -> set[str]:
        return {
            name for module, (path, source) in self.modules.items() for name in _imported_names(module, path, source)
        }

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return spec_from_file_location(name, self.get_filename(name), loader=self) if name in self.modules else None

    def get_filename(self, name: str) -> str:
        return self.modules[name][0]

    def get_data(self, path: str) -> bytes:
        sources = dict(self.modules.values())
        return sources[path] if path in sources else Path(path).read_bytes()


def _locate(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)


def _with_imports(root: Path, module: str) -> dict[str, tuple[str, bytes]]:
    """Return a module, the packages that hold it, and all under `root` that their import statements reach."""
    modules: dict[str, tuple[str, bytes]] = {}
    wanted = [module]
    while wanted:
        name = wanted.pop()
        path = _locate(root, name) if name and name not in modules and name.partition(".")[0] != "gpufair" else None
        if path is None:
            continue
        modules[name] = (str(path), path.read_bytes())
        wanted.extend(_imported_names(name, *modules[name]))
        for parent in _parents(name):
            if _locate(root, parent):
                wanted.append(parent)
            else:
                modules[parent] = (str(root.joinpath(*parent.split("."), "__init__.py")), b"")
    return modules


def _parents(name: str) -> Sequence[str]:
    words = name.split(".")
    return [".".join(words[:length]) for length in range(1, len(words))]


def _imported_names(module: str, path: str, source: bytes) -> Iterator[str]:
    package = module if Path(path).name == "__init__.py" else module.rpartition(".")[0]
    # A file that does not parse is reported when it is imported.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
