"""Writing, reading and checking one Parquet file."""

import json
import os
import shutil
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
from gpufair.store.schema import REVISED_SCORES


class DamagedPartError(InputError):
    """A file of the store is missing or does not hold what was written."""


class Encoded(NamedTuple):
    """A file's content, and the time in its footer. That becomes its modification time, so a later change shows."""

    content: bytes
    stamp: int


def encode(
    schema: pa.Schema, tables: Iterable[pa.Table], facts: Mapping[str, Any] | None = None, **options: Any
) -> Encoded:
    """Return tables as one part, with checksums, and with `facts` in its footer."""
    stamp = int(time.time()) - 1
    sink = pa.BufferOutputStream()
    footer = {**(facts or {}), "format_version": FORMAT_VERSION, "stamp": stamp, "columns": schema.names}
    stamped = schema.with_metadata({"gpufair": json.dumps(footer)})
    with pq.ParquetWriter(sink, stamped, compression="zstd", write_page_checksum=True, **options) as writer:
        for table in tables:
            writer.write_table(table)
    return Encoded(sink.getvalue().to_pybytes(), stamp)


def encode_rows(rows: pa.Table) -> Encoded:
    # Job names and scores seldom repeat, so Parquet's dictionaries and statistics for them would only cost time.
    repetitive = [field.name for field in rows.schema if field.type != pa.float64() and field.name != "job"]
    facts = {"revised_scores": REVISED_SCORES}
    return encode(rows.schema, [rows], facts, use_dictionary=repetitive, write_statistics=repetitive)


def write_part(path: Path, rows: pa.Table) -> None:
    write_encoded(path, encode_rows(rows))


def write_encoded(path: Path, file: Encoded) -> None:
    with replacing(path) as draft:
        fill(draft, file)


def fill(draft: Path, file: Encoded) -> None:
    draft.write_bytes(file.content)
    # Some file systems let only a file's owner do this. The part is then always checked in full.
    with suppress(PermissionError):
        os.utime(draft, (file.stamp, file.stamp))


def copy_part(source: Path, destination: Path) -> None:
    with replacing(destination) as draft:
        shutil.copyfile(source, draft)


@contextmanager
def open_part(path: Path, *, as_dictionaries: Sequence[str] = ()) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    """Yield a part and its footer's facts. Whatever shows it to be damaged is raised as `DamagedPartError`."""
    try:
        # Arrow's threads would abort the process if they freed a Python file at exit.
        with pa.OSFile(os.fsencode(path)) as file:
            part = pq.ParquetFile(file, page_checksum_verification=True)
            facts = json.loads(part.metadata.metadata[b"gpufair"])
            if part.schema_arrow.names != facts["columns"]:
                raise ValueError
            if coded := [name for name in as_dictionaries if name in facts["columns"]]:
                part = pq.ParquetFile(
                    file, metadata=part.metadata, read_dictionary=coded, page_checksum_verification=True
                )
            yield part, {**facts, "n_rows": part.metadata.num_rows}
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, ValueError, KeyError, TypeError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            # A missing permission, or a network file system that is down, does not mean that the file is damaged.
            raise InputError(f"Cannot read {path}: {os.strerror(error.errno)}.") from None
        # The next sweep checks in full only parts whose time has changed, and a disk fault does not change it.
        with suppress(OSError):
            os.utime(path)
        raise DamagedPartError(f"{path} is damaged or missing. Run its sweep again to redo what it held.") from None


def read_part(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Return those of `columns` that the part has."""
    with open_part(path) as (part, facts):
        wanted = None if columns is None else [name for name in columns if name in facts["columns"]]
        return part.read(wanted).replace_schema_metadata()


def read_facts(path: Path) -> dict[str, Any]:
    with open_part(path) as (_, facts):
        return facts


def check_part(path: Path, *, thorough: bool = False) -> dict[str, Any] | None:
    """Return a part's facts, or None if it is damaged or missing.

    Unless `thorough`, only the footer is read of a part that is unchanged since it was written.
    """
    try:
        with open_part(path) as (part, facts):
            is_changed = path.stat().st_mtime != facts["stamp"]
            if thorough or is_changed:
                for group in range(part.num_row_groups):
                    part.read_row_group(group)
    except DamagedPartError:
        return None
    if is_changed:
        with suppress(OSError):
            os.utime(path, (facts["stamp"], facts["stamp"]))
    return facts
