"""The text or the table in a file, be it delimited, a workbook or Parquet."""

import io
import re
import zipfile
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gpufair.core import InputError
from gpufair.formats.tables.cells import arrow_copy
from gpufair.formats.tables.files import File, Member, check_unpacked, passing_on_complaints
from gpufair.formats.tables.separators import open_text
from gpufair.formats.tables.table import Table, table_from_frame
from gpufair.formats.tables.text import Text

_MAX_SHEET_CELLS = 50_000_000
# A cell's place, as in r="B12". Within columns A to Z and a million rows, no sheet reaches the limit.
_PLACE = re.compile(rb"""r=["']([A-Za-z]+)(\d+)""")
_FAR_PLACE = re.compile(rb"""r=["'](?:[A-Za-z]{2}|[A-Za-z]\d{7})""")


def read_cells(
    file: File, wanted_member: Member, *, separator: str | None = None, comments: bool | None = None
) -> Text | Table:
    """Return a `Table` where the format itself names the columns, and otherwise the `Text`."""
    if not file.is_binary:
        return open_text(file.name, file.utf8, separator, comments)
    if file.content.startswith(b"PAR1"):
        with passing_on_complaints(file.name, "Parquet"):
            return _read_parquet(file)
    with passing_on_complaints(file.name, "a workbook"):
        sheet, rows = _read_sheet(file, wanted_member)
    if len(rows[0]) == 1:
        # Delimited text that a spreadsheet did not split lands whole in the first column.
        content = "\n".join(_spell(row[0]) for row in rows).encode()
        return replace(open_text(file.name, content, separator, comments), sheet=sheet)
    # Below the title and the header, most columns are of one type.
    lines = [_join_cells(piece) for piece in (rows[:20], rows[20:]) if piece]
    return replace(open_text(file.name, "\n".join(lines).encode(), "\t", comments), sheet=sheet)


def _join_cells(rows: list[list[Any]]) -> str:
    columns = []
    for cells in zip(*rows, strict=True):
        if set(map(type, cells)) == {float} and max(cells) < 1e9:
            columns.append(pa.array(cells, pa.float64()).cast(pa.string()))
        else:
            texts = map(_spell, cells)
            columns.append(
                ['"{}"'.format(text.replace('"', '""')) if re.search('["\t\n]', text) else text for text in texts]
            )
    lines = pc.binary_join_element_wise(*columns, "\t")
    return str(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py())


def _spell(cell: object) -> str:
    # A workbook has no integers, only floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and cell < 2**53 else cell)


def _read_parquet(file: File) -> Table:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(pa.BufferReader(arrow_copy(file.content)))
    about = parquet.metadata
    n_bytes = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
    check_unpacked(file.name, max(n_bytes, 4 * about.num_rows * about.num_columns), len(file.content))
    return table_from_frame(file.name, parquet.read().to_pandas(integer_object_nulls=True))


def _read_sheet(file: File, wanted_member: Member) -> tuple[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    _check_extent(file)
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    every_sheet = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
    sheets = {title: sheet for title, sheet in every_sheet.items() if sheet.height}
    title = wanted_member.pick(list(sheets), file.name)
    return title, sheets[title].to_python(skip_empty_area=False)


def _check_extent(file: File) -> None:
    """calamine fills the whole rectangle around a sheet's cells, so two far corners would take all the memory."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        for sheet in filter(_FAR_PLACE.search, map(archive.read, archive.namelist())):
            places = _PLACE.findall(sheet)
            width = max(map(_column_number, {letters for letters, _ in places}), default=0)
            if width * max((int(row[:12]) for _, row in places), default=0) > _MAX_SHEET_CELLS:
                raise InputError(f"{file.name} is too large for a workbook. Save it as CSV or Parquet.")


def _column_number(letters: bytes) -> int:
    return int(sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1][:9])))
