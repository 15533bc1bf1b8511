"""The layout of a store's folder, and the lock that keeps two commands from writing to it at once."""

import errno
import fcntl
import json
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpufair.core import InputError
from gpufair.core.files import UNFINISHED, explain_write_errors, replacing

FORMAT_VERSION = 2

_MARKER = "gpufair-store.json"
_LOCK = ".gpufair.lock"
_SECTIONS = ("results", "labels", "graphs", "sweeps", "superseded", "damaged")
# Files of other names are the user's: they are never read, moved or deleted.
_PART = re.compile(r"(\d{8}T\d{6}-[0-9a-f]{8}-\d+|[0-9a-f]{16}\.(edges|nodes))\.parquet")


@dataclass(frozen=True)
class Store:
    """A folder that is a store, or can become one without harm to what it holds."""

    path: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str]) -> "Store":
        """Check a folder for use as a store, without changing or creating it."""
        store = cls(Path(folder).expanduser().absolute())
        if store.path.exists() and not store.path.is_dir():
            raise InputError(f"{folder} is a file. Results need a folder.")
        if store.exists:
            if (version := store._format()) > FORMAT_VERSION:
                raise InputError(f"{store.path} has format {version}, from a later gpufair. Upgrade to open it.")
        elif taken := [name for name in _SECTIONS if os.path.lexists(store.path / name)]:
            raise InputError(
                f"{folder} is not a gpufair store, and already holds {taken[0]!r}, a name that a store needs. "
                "Choose another folder."
            )
        return store

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> "Store":
        """Return a store that must already exist."""
        if not (Path(folder).expanduser() / _MARKER).is_file():
            raise InputError(f"{folder} holds no results. Name the folder that a sweep was given as --out.")
        return cls.at(folder)

    @property
    def exists(self) -> bool:
        return (self.path / _MARKER).is_file()

    def parts(self, section: str) -> list[Path]:
        """Return a section's Parquet files, oldest first."""
        folder = self.path / section
        return [folder / name for name in sorted(path.name for path in folder.glob("*")) if _PART.fullmatch(name)]

    def part(self, section: str, name: str) -> Path:
        """Return the path of a part. The name is checked, because it may come from somebody else's rows."""
        if not _PART.fullmatch(f"{name}.parquet"):
            raise InputError(f"{self.path} refers to {name!r}, which is not the name of a part of a store.")
        return self.path / section / f"{name}.parquet"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the store if need be, and keep other writers out. The lock ends with the process, however it dies."""
        with explain_write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / _LOCK).open("a")
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                # Some cluster file systems have no locks. Even there, two writers never pick the same part name.
                if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                    raise InputError(
                        f"Another gpufair command is writing to {self.path}. Wait for it, or choose another folder."
                    ) from None
            else:
                for folder in (self.path, *(self.path / section for section in _SECTIONS)):
                    for unfinished in list(folder.glob(UNFINISHED)):
                        _remove(unfinished)
            if not self.exists:
                self.mark_format()
            yield

    def drafts(self, run: str) -> Path:
        """Return the hidden folder in which a run's workers write each file before they move it into place."""
        return self.path / UNFINISHED.replace("*", run)

    @contextmanager
    def open_to_workers(self, run: str) -> Iterator[None]:
        """Let a run's workers add files. They can do so only while the run's folder of drafts exists.

        If the driver is killed, the next command that locks the store removes the folder. So a task that outlives its
        driver cannot write behind that command's back.
        """
        with explain_write_errors(self.path):
            self.drafts(run).mkdir()
        try:
            yield
        finally:
            _remove(self.drafts(run))

    def mark_format(self) -> None:
        """Say that the store has this gpufair's format, so that earlier versions leave it alone."""
        if not self.exists or self._format() < FORMAT_VERSION:
            with replacing(self.path / _MARKER) as draft:
                draft.write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")

    def _format(self) -> int:
        marker = self.path / _MARKER
        try:
            return int(json.loads(marker.read_bytes())["format_version"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f'{marker} cannot be read. It should hold {{"format_version": {FORMAT_VERSION}}}.'
            ) from None


def _remove(unfinished: Path) -> None:
    if not unfinished.is_dir():
        unfinished.unlink(missing_ok=True)
        return
    # Renaming shuts the folder at once, even while a worker is adding to it.
    with explain_write_errors(unfinished):
        shut = unfinished.rename(unfinished.with_name(UNFINISHED.replace("*", secrets.token_hex(8))))
    shutil.rmtree(shut, ignore_errors=True)


def new_run_id() -> str:
    """Return a name that sorts by time and that no other writer, on any machine, will choose."""
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def new_part_name(run: str | None = None, number: int = 0) -> str:
    """Return a name that no other part has, not even that of the same batch if Dask runs it twice."""
    return f"{run or new_run_id()}-{number:07}{secrets.randbelow(10**9):09}"
