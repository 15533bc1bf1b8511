"""Node ids and labels as names: int64 where all of them are whole numbers, otherwise text."""

import unicodedata
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpufair.core import Floats, InputError, Labels
from gpufair.core.arrays import distinct
from gpufair.formats.tables.cells import INTEGER, NOTHING, NUMBER, TEXT, Cells, as_cells, matches

Names: TypeAlias = NDArray[Any]

_ZERO_DECIMALS = r"^(-?\d+)(\.0+|,00?)$"
# As R and numpy.savetxt write whole numbers. Without the sign, 1e5 could as well be a hexadecimal name.
_SCIENTIFIC = r"^\d(\.\d+)?[eE]\+\d+$"


def plain_integers(cells: Cells) -> NDArray[Any] | None:
    """Return the cells as numbers if each is written exactly as its number prints, so that 007 is not 7."""
    if cells.null_count or pa.types.is_floating(cells.type):
        return None
    if cells.type == TEXT and not matches(cells[:100], INTEGER).all():
        return None
    try:
        numbers: NDArray[Any] = (cells if cells.type == pa.int32() else cells.cast(pa.int64())).to_numpy()
    except pa.ArrowInvalid:
        return None
    # The other spellings that the cast accepts start with a zero or a sign, so they sort before "1". Check only those.
    if cells.type == TEXT and not matches(cells.filter(pc.less(cells, "1")), INTEGER).all():
        return None
    return numbers


def as_names(cells: Cells) -> Names:
    """Return cells, none of them missing, as int64 if all are whole numbers and otherwise as text."""
    numbers = plain_integers(cells)
    if numbers is not None:
        return numbers.astype(np.int64, copy=False)
    if pa.types.is_floating(cells.type):
        whole = _whole(cells.to_numpy())
        return cells.cast(TEXT).to_numpy(zero_copy_only=False) if whole is None else whole
    cells = cells.cast(TEXT)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        cells = pa.array(map(_normalise, cells.to_pylist()), TEXT, size=len(cells))
    if matches(cells[:100], "^'.*'$").all() and matches(cells, "^'.+'$").all():
        return as_names(pc.utf8_slice_codeunits(cells, 1, -1))
    if matches(cells[:100], NUMBER).all():
        bare = pc.replace_substring_regex(cells, _ZERO_DECIMALS, r"\1")
        numbers = plain_integers(bare)
        if numbers is None and (matches(bare, INTEGER) | matches(bare, _SCIENTIFIC)).all():
            numbers = _whole(bare.cast(pa.float64()).to_numpy())
    return np.asarray(cells.to_numpy(zero_copy_only=False)) if numbers is None else numbers


def as_numbers(cells: Cells, where: Callable[[int], str]) -> Floats:
    """Return weights as floats, with NaN for those that are empty. A comma is a decimal point."""
    if cells.type == TEXT and not matches(cells[:100], r"^\d+\.(\d\d?|\d{4,})$").any():
        cells = pc.if_else(pc.match_substring_regex(cells, NOTHING), None, cells)
        has_mark, is_grouped = matches(cells, "[.,]"), matches(cells, r"^[1-9]\d{0,2}[.,]\d{3}$")
        # Beside a number such as 950, 1.200 could be a little over one or over a thousand.
        if is_grouped.any() and (has_mark == is_grouped).all() and matches(cells, r"^\d\d+$").any():
            raise _not_a_number(cells, is_grouped, where)
        cells = pc.replace_substring(cells, ",", ".")
    try:
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        raise _not_a_number(cells, ~matches(cells.fill_null("0"), r"^[-+]?\d*\.?\d+([eE][-+]?\d+)?$"), where) from None


def _not_a_number(cells: Cells, is_faulty: NDArray[np.bool_], where: Callable[[int], str]) -> InputError:
    row = int(np.argmax(is_faulty))
    return InputError(
        f"{where(row)} has the weight {show(cells[row].as_py())}. Write weights as plain numbers, with no thousands "
        "separator."
    )


def _normalise(name: str) -> str:
    """Spell alike what looks alike: accents as macOS stores them, no-break spaces, full-width digits."""
    return unicodedata.normalize("NFKC" if name.isdecimal() else "NFC", name).replace("\u00a0", " ")


def _whole(values: NDArray[Any]) -> NDArray[np.int64] | None:
    exact = (np.abs(values) <= 2**53).all() and (values == np.rint(values)).all()
    return values.astype(np.int64) if exact else None


def encode(cells: Cells) -> tuple[Names, Labels]:
    """Return the distinct names, sorted, and each cell's position among them: −1 where it is missing."""
    if pa.types.is_signed_integer(cells.type) and cells.null_count == 0:
        names, codes = distinct(np.asarray(cells.to_numpy()))
        return names.astype(np.int64, copy=False), codes
    coded = pc.dictionary_encode(cells)
    chunks = coded.chunks if isinstance(coded, pa.ChunkedArray) else [coded]
    # The last chunk's dictionary holds the names of all.
    names = as_names(chunks[-1].dictionary if chunks else pa.array([], TEXT))
    if names.dtype == object:
        rank = pc.rank(pa.array(names, TEXT), tiebreaker="dense").to_numpy().astype(np.int64) - 1
        names = names[np.unique(rank, return_index=True)[1]]
    else:
        names, rank = np.unique(names, return_inverse=True)
    rank = np.append(rank, np.int32(-1)).astype(np.int32)
    return names, np.concatenate([rank[:0], *(rank[chunk.indices.fill_null(-1).to_numpy()] for chunk in chunks)])


def locate(wanted: Names, among: Names) -> Labels:
    """Return the position of each wanted name, or −1. The number 7 and the text "7" are one name."""
    sought, known = as_cells(wanted), as_cells(among)
    if sought.type != known.type:
        sought, known = sought.cast(TEXT), known.cast(TEXT)
    if sought.equals(known):
        return np.arange(len(known), dtype=np.int32)
    found = pc.index_in(sought, known)
    if found.null_count and known.type == TEXT:
        found = pc.coalesce(found, pc.index_in(_loosely(sought), _loosely(known)))
    return np.asarray(found.fill_null(-1).to_numpy())


def _loosely(cells: Cells) -> Cells:
    return pc.replace_substring_regex(
        pc.utf8_trim_whitespace(as_cells(as_names(cells.fill_null(""))).cast(TEXT)), _ZERO_DECIMALS, r"\1"
    )


def show(name: object) -> str:
    """Return a name as messages print it."""
    return repr(str(name)[:60]) if isinstance(name, str) else str(name)


def show_some(names: Names) -> str:
    return f"node {show(names[0])}" + (f" (and {len(names) - 1:,} more)" if len(names) > 1 else "")
