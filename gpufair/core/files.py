"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gpufair.core.errors import InputError

UNFINISHED = ".gpufair-*.tmp"


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(
            f"Cannot write {path}: {cause}. What is stored is intact; mend this and run the same command again."
        ) from None


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden temporary path to write to, and then rename it to `path`.

    If `durable`, the content is flushed to the disk before the rename.
    """
    draft = path.with_name(UNFINISHED.replace("*", secrets.token_hex(8)))
    with explain_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            if durable:
                with draft.open("r+b") as written:
                    os.fsync(written.fileno())
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
