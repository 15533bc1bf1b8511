"""Putting a report's files in a folder without harm to what else is there."""

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from gpufair.core import InputError
from gpufair.core.files import replacing
from gpufair.formats.writing import write_csv

_LIST = ".gpufair-report.json"
_OWN_NAME = re.compile(r"report\.html|(figures|tables)/[a-z0-9_-][a-z0-9_.-]*")

Content = Callable[[], str | bytes | pd.DataFrame]


def write_files(folder: Path, files: Mapping[str, Content], *, overwrite: bool) -> None:
    """Write each file in turn, and remove those of an earlier report that this one lacks.

    A list in the folder says which files are a report's. Any other is replaced only with `overwrite`.
    """
    earlier = _listed(folder)
    for name in files:
        if name not in earlier and not overwrite and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} already exists, and is not from a gpufair report. "
                "Choose another --out, or pass --overwrite to replace it."
            )
    _write(folder / _LIST, json.dumps(sorted({*earlier, *files})))
    for name, content in files.items():
        _write(folder / name, content())
    for name in earlier - set(files):
        (folder / name).unlink(missing_ok=True)
    _write(folder / _LIST, json.dumps(sorted(files)))


def _listed(folder: Path) -> set[str]:
    try:
        return {name for name in json.loads((folder / _LIST).read_bytes()) if _OWN_NAME.fullmatch(name)}
    except (OSError, ValueError, TypeError):
        return set()


def _write(path: Path, content: str | bytes | pd.DataFrame) -> None:
    if isinstance(content, pd.DataFrame):
        write_csv(content, path)
        return
    with replacing(path, durable=False) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
