"""Joining Parquet files of one schema without decoding them, which PyArrow cannot do.

A file is "PAR1", its row groups, a footer, the footer's length, and "PAR1". Only the footer says where anything is, so
row groups can be copied as they are. The footer is a `FileMetaData` of parquet.thrift, in Thrift's compact protocol.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

_MAGIC = b"PAR1"
# Thrift's types. A struct is read as a dict from each field's number to its type and value.
_TRUE, _FALSE, _BYTE, _BINARY, _LIST, _STRUCT = 1, 2, 3, 8, 9, 12
_INTEGERS = (4, 5, 6)
# Fields of FileMetaData, RowGroup and ColumnChunk.
_N_ROWS, _ROW_GROUPS = 3, 4
_COLUMNS, _ORDINAL = 1, 7
_META_DATA = 3
# The fields that are positions in the file, of RowGroup, ColumnChunk and ColumnMetaData.
_GROUP_OFFSETS, _CHUNK_OFFSETS, _PAGE_OFFSETS = (5,), (2,), (9, 10, 11)

Struct = dict[int, tuple[int, Any]]


class JoinedFile:
    """The rows of files that have no page index or Bloom filter, under the footer's facts of the first."""

    def __init__(self) -> None:
        self.n_bytes = len(_MAGIC)
        self._bodies: list[memoryview] = []
        self._groups: list[bytes] = []
        self._footer: Struct = {}

    def __len__(self) -> int:
        return len(self._bodies)

    def append(self, content: bytes) -> None:
        body_end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        footer, shift = _read(iter(content[body_end:]), _STRUCT), self.n_bytes - len(_MAGIC)
        for group in footer[_ROW_GROUPS][1][1]:
            group.pop(_ORDINAL, None)
            _add(group, _GROUP_OFFSETS, shift)
            for chunk in group[_COLUMNS][1][1]:
                _add(chunk, _CHUNK_OFFSETS, shift)
                _add(chunk[_META_DATA][1], _PAGE_OFFSETS, shift)
            self._groups.append(_write(group, _STRUCT))
        if self._footer:
            _add(self._footer, (_N_ROWS,), footer[_N_ROWS][1])
        self._footer = self._footer or footer
        self._bodies.append(memoryview(content)[len(_MAGIC) : body_end])
        self.n_bytes += len(self._bodies[-1])

    def pieces(self) -> list[bytes | memoryview]:
        """Return what to write, in turn."""
        footer = _write({**self._footer, _ROW_GROUPS: (_LIST, (_STRUCT, self._groups))}, _STRUCT)
        return [_MAGIC, *self._bodies, footer, len(footer).to_bytes(4, "little"), _MAGIC]


def _add(struct: Struct, fields: tuple[int, ...], amount: int) -> None:
    for field in fields:
        # An offset of 0 stands for none.
        if field in struct and struct[field][1]:
            struct[field] = struct[field][0], struct[field][1] + amount


def _read_varint(stream: Iterator[int]) -> int:
    value = shift = 0
    while (byte := next(stream)) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _read(stream: Iterator[int], kind: int) -> Any:
    if kind in _INTEGERS:
        zigzag = _read_varint(stream)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == _STRUCT:
        fields, number = {}, 0
        while header := next(stream):
            number = number + (header >> 4) if header >> 4 else _read(stream, _INTEGERS[0])
            fields[number] = header & 15, _read(stream, header & 15)
        return fields
    if kind == _LIST:
        header = next(stream)
        length = header >> 4 if header >> 4 < 15 else _read_varint(stream)
        return header & 15, [_read(stream, header & 15) for _ in range(length)]
    # A truth value is all in its field's header.
    length = _read_varint(stream) if kind == _BINARY else {_TRUE: 0, _FALSE: 0, _BYTE: 1}[kind]
    return bytes(islice(stream, length))


def _write(value: Any, kind: int) -> bytes:
    if isinstance(value, bytes):
        return _varint(len(value)) + value if kind == _BINARY else value
    if kind in _INTEGERS:
        return _varint(value << 1 ^ value >> 63)
    if kind == _LIST:
        inner, entries = value
        header = bytes([min(len(entries), 15) << 4 | inner]) + (_varint(len(entries)) if len(entries) >= 15 else b"")
        return header + b"".join(_write(entry, inner) for entry in entries)
    written, last = [], 0
    for number, (inner, entry) in value.items():
        is_near = 0 < number - last <= 15
        written.append(bytes([(number - last) << 4 | inner]) if is_near else bytes([inner]) + _varint(number << 1))
        written.append(_write(entry, inner))
        last = number
    return b"".join(written) + b"\0"
