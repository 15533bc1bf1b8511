"""The files that a user's code reads as it runs: helper modules and data."""

import hashlib
import os
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

ABSENT = "absent"
# A larger file gets its size and time in place of a hash, because every child process would have to read all of it.
_MOST_HASHED_BYTES = 2**28
_WRITING = os.O_WRONLY | os.O_RDWR
_watching: list["Inputs"] = []


@cache
def _system_folders() -> tuple[str, ...]:
    own = (Path(__file__).parents[2], Path(__file__).parents[3] / "kernels", sysconfig.get_path("stdlib"))
    shared = (
        f"{prefix}/{name}" for prefix in ("/usr", sys.prefix, sys.base_prefix) for name in ("lib", "lib64", "share")
    )
    home = (os.path.expanduser(f"~/{name}") for name in (".cache", ".config", ".cupy", ".nv"))  # noqa: PTH111
    return tuple(f"{folder}/" for folder in (*own, *shared, *home, "/proc", "/sys", "/dev", "/etc"))


def is_own(path: str) -> bool:
    """Tell a user's file from one of Python, of an installed package or of the system."""
    return not (path.startswith(_system_folders()) or "/site-packages/" in path or "/dist-packages/" in path)


def file_digest(path: str | Path) -> str:
    try:
        status = Path(path).stat()
        return (
            _digest(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if Path(path).is_file()
            else ABSENT
        )
    except OSError:
        return ABSENT


@lru_cache(maxsize=4096)
def _digest(path: str, size: int, modified_ns: int, _: int) -> str:
    if size > _MOST_HASHED_BYTES:
        return f"{size}@{modified_ns // 10**9}"
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def input_path(folder: str, name: str) -> str:
    """Return the path of a file that `Inputs.found` names."""
    return os.path.normpath(Path(folder, name))


def file_digests(paths: Iterable[str]) -> list[str]:
    return list(map(file_digest, paths))


class Inputs:
    """What one method, generator or score has read in this process, as a digest by path.

    Python reports each file that it opens. Native code and other programs do not, so the files that the code or its
    parameters name count as well. A file that the code itself writes is its output, and never counts.
    """

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._digests: dict[str, str] = {}
        self._outputs: set[str] = set()
        self._started = 0.0

    @property
    def found(self) -> dict[str, str]:
        """The digests by path. Paths are relative to the sweep's folder, so a copied project uses its own files."""
        return {os.path.relpath(path, self._folder): digest for path, digest in self._digests.items()}

    @contextmanager
    def watched(self, named: Iterable[str]) -> Iterator[None]:
        _listen()
        self._started = time.time()
        guessed = [path for path in named if path not in self._digests and path not in self._outputs]
        self._digests |= {path: digest for path in guessed if (digest := file_digest(path)) != ABSENT}
        _watching.append(self)
        try:
            yield
        finally:
            _watching.remove(self)
            for path in guessed:
                if file_digest(path) != self._digests.get(path, ABSENT):
                    self._note(path, is_written=True)

    def opened(self, name: str, flags: int) -> None:
        path = os.path.abspath(name)  # noqa: PTH100
        if "/__pycache__/" in path:
            if flags & _WRITING or not path.endswith(".pyc"):
                return
            path = source_from_cache(path)
        if is_own(path) and path not in self._outputs and (flags & _WRITING or path not in self._digests):
            self._note(path, is_written=bool(flags & _WRITING) or self._is_new(path))

    def _is_new(self, path: str) -> bool:
        """Tell whether native code or another program wrote a file during this call."""
        with suppress(OSError):
            return self._started <= Path(path).stat().st_mtime + 0.01 <= time.time() + 1
        return False

    def _note(self, path: str, *, is_written: bool) -> None:
        if is_written:
            self._outputs.add(path)
            self._digests.pop(path, None)
            return
        # Hashing opens the file too. This placeholder keeps `opened` from calling this method again.
        self._digests[path] = ABSENT
        self._digests[path] = file_digest(path)
        if self._digests[path] == ABSENT:
            del self._digests[path]


@cache
def _listen() -> None:
    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if _watching and event in ("open", "sqlite3.connect", "ctypes.dlopen"):
            # An error here would surface in the user's code.
            with suppress(Exception):
                _watching[-1].opened(os.fsdecode(arguments[0]), arguments[2] if event == "open" else 0)

    sys.addaudithook(hear)
