"""From a path to bytes and text, through compression and archives, within limits."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

from charset_normalizer import from_bytes

from gpufair.core import InputError, unknown_name
from gpufair.core.memory import require_memory
from gpufair.formats.advice import PIPED, Doubt, Remedy

MEMORY_PER_BYTE = 10
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20

_README_OR_LIKE = r"(^|/)(read.?me|licen[sc]e|(notes?|about|info|legend|metadata)\b)"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
# By the time that these signatures are checked, any other kind of zip file has been unpacked.
_BINARY_FORMS = rb"PK\x03\x04|PAR1[^\n]*\x15|\x93NUMPY|MATLAB 5"
_UNREAD_FORMS = {
    "HDF5, as is a .mat file of MATLAB 7.3": rb"\x89HDF|MATLAB 7\.3",
    "an .xls workbook, or one with a password": rb"\xd0\xcf\x11\xe0",
    "an OpenDocument file": rb"(?s)PK.{28}mimetypeapplication/vnd\.oasis",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "R data": rb"RDX\d\n|X\n\0",
    "Arrow or Feather": rb"ARROW1|FEA1",
    "a SQLite database": rb"SQLite format",
    "a graph-tool file": rb"\xe2\x9b\xbe gt",
    "a PDF": rb"%PDF-",
    "packed with 7-Zip, RAR or Zstandard": rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
}
_OTHER_ENCODINGS = {
    "shift-jis": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
    "windows-1251": "Cyrillic",
    "windows-1250": "Central European",
    "mac-roman": "from an old Mac",
}
_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08\x0e-\x19\x1b-\x1f]")
# Line ends, no-break spaces, and the invisible marks that editors and joined files leave.
_PLAINER = {b"\r\n": b"\n", b"\r": b"\n", b"\x1a": b"", b"\xc2\xa0": b" ", codecs.BOM_UTF8: b"", b"\xe2\x80\x8b": b""}


@dataclass(frozen=True)
class Member:
    """Which of an archive's files or a workbook's sheets is wanted: the one called `chosen`, else the one that fits.

    `option` is the name of the option that chooses, and `fitting` is a pattern for the names of likely members.
    """

    chosen: str | None
    option: str
    fitting: str

    def pick(self, names: Sequence[str], container: str) -> str:
        if self.chosen is not None:
            for name in names:
                if self.chosen in (name, PurePosixPath(name).name):
                    return name
            raise unknown_name(f"part of {container}", self.chosen, names)
        names = [name for name in names if not re.search(_README_OR_LIKE, name, re.IGNORECASE)] or names
        fitting = [name for name in names if re.search(self.fitting, PurePosixPath(name).name, re.IGNORECASE)]
        if len(names) == 1 or len(fitting) == 1:
            return (fitting or names)[0]
        if not names:
            raise InputError(f"{container} is empty.")
        raise Doubt(
            f"{container} has several parts: {', '.join(names[:10])}{', ...' if len(names) > 10 else ''}.",
            *(Remedy({self.option: name}) for name in (fitting + [one for one in names if one not in fitting])[:10]),
        )


@dataclass(frozen=True)
class File:
    """A file's unpacked content.

    Attributes
    ----------
    name
        What messages call it.
    suffix
        The ending of its innermost name, in lower case.
    member
        Its name within an archive, if it came from one.
    """

    name: str
    suffix: str
    content: bytes
    given_encoding: str | None = None
    member: str | None = None

    @property
    def is_binary(self) -> bool:
        return re.match(_BINARY_FORMS, self.content[:100]) is not None

    @cached_property
    def _decoded(self) -> tuple[str, bytes]:
        """The name of the encoding, and the text in UTF-8."""
        allowed = ["utf_8", "utf_16", self.given_encoding or "cp1252"]
        # A list of names does not look like prose, so switch off the check that would reject it as garbled.
        fitting = from_bytes(self.content, threshold=math.inf, cp_isolation=allowed, preemptive_behaviour=False)
        match = min(fitting, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
        if match is None:
            raise Doubt(
                f"{self.name} is binary, or is not text in UTF-8, UTF-16 or {self.given_encoding or 'Windows-1252'}.",
                *(Remedy({"encoding": name}, f"it is {script}") for name, script in _OTHER_ENCODINGS.items()),
                otherwise="Save it as UTF-8 text.",
            )
        return match.encoding, self.content if match.encoding == "utf_8" else str(match).encode()

    @cached_property
    def utf8(self) -> bytes:
        """The text in UTF-8, with line feeds for line ends."""
        _, content = self._decoded
        for old, new in _PLAINER.items():
            # Looking for one byte is many times faster than for several.
            content = content.replace(old, new) if old[:1] in content else content
        if b"\0" in content or _CONTROL_CHARACTER.search(content, 0, 65536):
            raise _not_text(self.name)
        return content

    @property
    def notes(self) -> tuple[str, ...]:
        if self.is_binary or self.given_encoding or self._decoded[0] != "cp1252":
            return ()
        words = re.findall(r"\w+", self.utf8[:100_000].decode(errors="ignore"))
        example = next((word for word in words if not word.isascii()), "a name")
        return (f"Took {self.name} to be in Windows-1252. If {example} is garbled, pass --encoding.",)


@contextmanager
def passing_on_complaints(name: str, form: str) -> Iterator[None]:
    """Report a library's error in its own words. It may mean a damaged file, or a sound one that it cannot read."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"Cannot read {name} as {form}. Its parser says: {error or type(error).__name__}") from None


def open_file(path: Path, wanted_member: Member, encoding: str | None) -> File:
    """Read a file, unpacking gzip, bz2, xz, zip and tar."""
    name = str(path)
    content = _read_bytes(path)
    with passing_on_complaints(name, "an archive"):
        member, content = _unpack(name, content, wanted_member)
    if not content:
        raise InputError(f"{name} is empty.")
    for form, magic in _UNREAD_FORMS.items():
        if re.match(magic, content):
            raise InputError(f"{name} is {form}, which gpufair does not read. Save it as text, xlsx or Parquet.")
    suffix = PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", (member or path.name).lower())).suffix
    return File(name, suffix, content, encoding, member)


def _read_bytes(path: Path) -> bytes:
    piped = PIPED.get({})
    if path in piped:
        return piped[path]
    try:
        with path.open("rb") as stream:
            check_memory(str(path), MEMORY_PER_BYTE * path.stat().st_size)
            return stream.read() if path.is_file() else piped.setdefault(path, _read_all(str(path), stream, None))
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def check_memory(name: str, n_bytes: int) -> None:
    require_memory(f"{name} is too large: reading it", n_bytes, "Use a larger machine.")


def _unpack(name: str, content: bytes, wanted_member: Member) -> tuple[str | None, bytes]:
    """Return the name of the archive's member that was taken, if it is an archive, and the unpacked content."""
    for magic, unpacker in _UNPACKERS.items():
        if re.match(magic, content):
            packed = io.BytesIO(content)
            content = _read_all(name, unpacker(packed), packed.tell)
            break
    if content.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = archive.namelist()
            if {"xl/workbook.xml", "mimetype"} & set(names) or all(inner.endswith(".npy") for inner in names):
                check_unpacked(name, sum(entry.file_size for entry in archive.infolist()), len(content))
                return None, content
            inner = wanted_member.pick(_data_files(names), name)
            entry = archive.getinfo(inner)
            check_unpacked(name, entry.file_size, min(entry.compress_size, len(content)))
            return inner, _read_all(name, archive.open(entry), None)
    if content[257:262] == b"ustar" and b"\0" in content[:257]:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as bundle:
            inner = wanted_member.pick(_data_files([member.name for member in bundle if member.isfile()]), name)
            return inner, _read_all(name, bundle.extractfile(inner) or io.BytesIO(), content.__len__)
    return None, content


def _data_files(names: Sequence[str]) -> list[str]:
    """Leave out folders, hidden files and what macOS adds."""
    return [name for name in names if not re.search(r"/$|(^|/)(\.[^/]|__MACOSX/)", name)]


def _read_all(name: str, stream: IO[bytes], n_packed: Callable[[], int] | None) -> bytes:
    """Read block by block, so that a bomb or an endless pipe is stopped early."""
    content = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        if content.tell() == 0 and block.startswith(bytes(8)):
            raise _not_text(name)
        content.write(block)
        if content.tell() % ALWAYS_UNPACKED_BYTES == 0 or n_packed:
            check_unpacked(name, content.tell(), n_packed() if n_packed else content.tell())
    return content.getvalue()


def check_unpacked(name: str, n_bytes: int, n_packed: int) -> None:
    if n_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * n_packed):
        raise InputError(
            f"{name} unpacks to over {MAX_PACKING_RATIO} times its size, as a compression bomb does. "
            "If you trust it, unpack it first."
        )
    check_memory(name, MEMORY_PER_BYTE * n_bytes)


def _not_text(name: str) -> InputError:
    return InputError(f"{name} is binary, and in no format that gpufair reads. Save it as UTF-8 text, xlsx or Parquet.")
