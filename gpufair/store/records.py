"""The record in `sweeps/` of each run: what it was asked to do, and on which machines and versions it ran."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gpufair.core.files import explain_write_errors, replacing
from gpufair.store.folder import FORMAT_VERSION, Store

_MOST_OUTPUT_BYTES = 10_000_000


def write_record(store: Store, run: str, sweep_file: str, facts: Mapping[str, Any]) -> None:
    """Keep a run's plan and versions as RUN.json."""
    record = json.dumps({"format_version": FORMAT_VERSION, "run": run, **facts, "sweep_file": sweep_file}, indent=1)
    keep_file(store, f"{run}.json", f"{record}\n".encode())


def keep_file(store: Store, name: str, content: bytes) -> None:
    with replacing(store.path / "sweeps" / name) as draft:
        draft.write_bytes(content)


def read_records(store: Store) -> list[dict[str, Any]]:
    """Return the records that can be read, oldest first."""
    records = []
    for path in sorted((store.path / "sweeps").glob("????????T??????-????????.json")):
        with suppress(OSError, ValueError):
            records.append(json.loads(path.read_bytes()))
    return records


def append_output(store: Store, run: str, text: str) -> None:
    """Add what methods printed to RUN.log, until that is too long to be worth reading."""
    path = store.path / "sweeps" / f"{run}.log"
    with explain_write_errors(path), path.open("a", encoding="utf-8") as log:
        if log.tell() < _MOST_OUTPUT_BYTES:
            log.write(text)
            if log.tell() >= _MOST_OUTPUT_BYTES:
                log.write(f"\n[gpufair: this log is cut here, at {_MOST_OUTPUT_BYTES:,} bytes.]\n")
