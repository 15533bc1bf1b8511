"""Labels that are paths, such as People/Artists or Infomap's 1:2, as the levels of a hierarchy."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpufair.formats.advice import as_flag
from gpufair.formats.labels.labelling import Labelling, LabelRequest
from gpufair.formats.tables.cells import NOTHING, TEXT, Cells, matches

_MARKS = "/:>\\"


def split_paths(labelling: Labelling, request: LabelRequest, *, by_evidence: bool = False) -> list[Labelling]:
    """Return a labelling for each level of one column of paths, coarsest first.

    A slash may well be part of a label, so levels are read only where the format "paths" asks for them or, with
    `by_evidence`, where the labels form a tree. Otherwise Infomap's paths give the top modules, and others stay whole.
    """
    ((title, cells),) = labelling.columns.items()
    is_asked = request.format == "paths"
    if cells.type != TEXT and not is_asked:
        return [labelling]
    coded = pc.dictionary_encode(cells.cast(TEXT))
    mark = ":" if labelling.is_tree else _commonest_mark(coded.dictionary)
    if mark is None:
        return [labelling.noting(f"{labelling.name} holds no paths, so it has one level.") if is_asked else labelling]
    paths = [_steps(text, mark) for text in coded.dictionary.to_pylist()]
    depth = max(map(len, paths), default=1)

    def level(n_steps: int) -> Cells:
        prefixes = [mark.join(path[:n_steps]) if len(path) >= n_steps else None for path in paths]
        return pa.array(prefixes, TEXT).take(coded.indices)

    is_tree = depth > 1 and (labelling.is_tree or _form_a_tree(paths))
    if depth > 1 and (is_asked or (by_evidence and is_tree and request.format == "auto")):
        whole = labelling.noting(f"Read the paths in {labelling.name} as a hierarchy of {depth} levels.")
        steps = range(1, depth + 1)
        return [replace(whole, columns={str(step): level(step)}, divides_previous=step > 1) for step in steps]
    if is_tree and request.role != "groups":
        taken = "Only the top one was read" if labelling.is_tree else "Each was read as one label"
        flag = as_flag(f"{request.role}_format", "paths")
        labelling = labelling.noting(f"{labelling.name} has paths of {depth} levels. {taken}; {flag} reads all levels.")
    return [replace(labelling, columns={title: level(1)}) if labelling.is_tree else labelling]


def _commonest_mark(texts: Cells) -> str | None:
    texts = texts.filter(~matches(texts, NOTHING))
    counts = {mark: pc.sum(pc.match_substring(texts, mark)).as_py() or 0 for mark in _MARKS}
    mark = max(counts, key=counts.__getitem__)
    return mark if counts[mark] else None


def _steps(text: str, mark: str) -> list[str]:
    if text.upper() in ("N/A", "#N/A"):
        return [text]
    return [step.strip() for step in text.split(mark) if step.strip()]


def _form_a_tree(paths: list[list[str]]) -> bool:
    """Tell paths from labels that happen to hold a slash: most have several steps, and some share their first."""
    firsts = [path[0] for path in paths if len(path) > 1]
    return 2 * len(firsts) > len(paths) and len(set(firsts)) < len(firsts)
