"""Writing, reading and checking one Parquet file."""

import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from gpufair.core import InputError
from gpufair.core.files import replacing
from gpufair.store.folder import FORMAT_VERSION


class DamagedPartError(InputError):
    """A file of the store is missing or does not hold what was written."""


class Encoded(NamedTuple):
    """A file's content, and the time in its footer. The file gets that time, so that any later change to it shows."""

    content: bytes
    stamp: int


def encode(
    schema: pa.Schema, tables: Iterable[pa.Table], facts: Mapping[str, Any] | None = None, **options: Any
) -> Encoded:
    """Return tables as one part, with checksums, and with `facts` in its footer."""
    stamp, sink = int(time.time()) - 1, pa.BufferOutputStream()
    footer = {**(facts or {}), "format_version": FORMAT_VERSION, "stamp": stamp, "columns": schema.names}
    stamped = schema.with_metadata({"gpufair": json.dumps(footer)})
    with pq.ParquetWriter(sink, stamped, compression="zstd", write_page_checksum=True, **options) as writer:
        for table in tables:
            writer.write_table(table)
    return Encoded(sink.getvalue().to_pybytes(), stamp)


def write_part(path: Path, table: pa.Table) -> None:
    write_encoded(path, encode(table.schema, [table]))


def write_encoded(path: Path, file: Encoded) -> None:
    write_pieces(path, [file.content], file.stamp)


def write_pieces(path: Path, pieces: Iterable[bytes | memoryview], stamp: int) -> None:
    with replacing(path) as draft:
        with draft.open("wb") as file:
            file.writelines(pieces)
        # Some file systems let only a file's owner do this. The part is then always checked in full.
        with suppress(PermissionError):
            os.utime(draft, (stamp, stamp))


@contextmanager
def open_part(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    """Yield a part and its footer's facts. Whatever shows it to be damaged is raised as `DamagedPartError`."""
    try:
        # Arrow's threads would abort the process if they freed a Python file at exit.
        with pa.OSFile(os.fsencode(path)) as file:
            part = pq.ParquetFile(file, page_checksum_verification=True)
            facts = json.loads(part.metadata.metadata[b"gpufair"])
            if part.schema_arrow.names != facts["columns"]:
                raise ValueError
            yield part, facts
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, ValueError, KeyError, TypeError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            # No permission, or a network file system that is down, says nothing of the file's content.
            raise InputError(f"Cannot read {path}: {os.strerror(error.errno)}.") from None
        raise DamagedPartError(f"{path} is damaged or missing. Run its sweep again to redo what it held.") from None


def read_part(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Return those of `columns` that the part has."""
    with open_part(path) as (part, _):
        wanted = None if columns is None else [name for name in columns if name in part.schema_arrow.names]
        return part.read(wanted).replace_schema_metadata()


def read_facts(path: Path) -> dict[str, Any]:
    with open_part(path) as (part, facts):
        return {**facts, "n_rows": part.metadata.num_rows}


def is_intact(path: Path, *, thorough: bool, n_rows: int = 0) -> bool:
    """Tell whether a part can be read and has at least `n_rows`.

    Unless `thorough`, only the footer is read of one that is unchanged since it was written.
    """
    try:
        with open_part(path) as (part, facts):
            changed = path.stat().st_mtime != facts["stamp"]
            for group in range(part.num_row_groups) if thorough or changed else ():
                part.read_row_group(group)
            if changed:
                with suppress(OSError):
                    os.utime(path, (facts["stamp"], facts["stamp"]))
            return bool(part.metadata.num_rows >= n_rows)
    except DamagedPartError:
        return False


@contextmanager
def flagging_damage(path: Path) -> Iterator[None]:
    """Make the next sweep check this part in full if it proves damaged here, as after a silent disk fault."""
    try:
        yield
    except DamagedPartError:
        with suppress(OSError):
            os.utime(path)
        raise
