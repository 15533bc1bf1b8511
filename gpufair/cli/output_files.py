"""Checking, before any work, that a command's output will destroy nothing."""

import os
from collections.abc import Iterable
from pathlib import Path

from gpufair.core import InputError


def check_output(path: Path, *, inputs: Iterable[str | None] = (), own_start: str, overwrite: bool) -> None:
    """Allow a new file, or one that starts as this command's output does. An input is never replaced."""
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that can be written to.")
    if not os.path.lexists(path):
        return
    if not path.is_file():
        raise InputError(f"Cannot write {path}: it exists and is not a file. Choose another --out.")
    if _is_among(path, inputs):
        raise InputError(f"The output would replace the input {path}. Choose another --out.")
    if not (_starts_with(path, own_start) or overwrite):
        raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite to replace it.")


def check_csv_output(path: Path, *, inputs: Iterable[str | None], own_start: str, overwrite: bool) -> None:
    """Check a file that the user has named, and that is to be CSV."""
    if path.suffix.lower() in (".xlsx", ".parquet", ".gz", ".zip", ".json", ".tsv", ".clu"):
        raise InputError(f"The table is written as CSV, so {path} would have the wrong ending. Use .csv.")
    check_output(path, inputs=inputs, own_start=own_start, overwrite=overwrite)


def remove_own_output(path: Path, *, inputs: Iterable[str | None], own_start: str) -> None:
    """Remove what an earlier run wrote and this one does not, so that the two are not taken for one."""
    if path.is_file() and _starts_with(path, own_start) and not _is_among(path, inputs):
        path.unlink()


def _is_among(path: Path, inputs: Iterable[str | None]) -> bool:
    return any(source and Path(source).exists() and path.samefile(source) for source in inputs)


def _starts_with(path: Path, start: str) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(start) and file.read(200).replace('"', "").startswith(start)
