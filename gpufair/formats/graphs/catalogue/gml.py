"""GML, which igraph parses."""

import html
import math
import re
from dataclasses import replace

from gpufair.core import InputError
from gpufair.formats.graphs.listing import Format, Listing, read_with_igraph
from gpufair.formats.options import ReadOptions
from gpufair.formats.tables.cells import as_cells, matches
from gpufair.formats.tables.files import File
from gpufair.formats.tables.names import as_names

_COMMENT_LINE = re.compile(r"\n[ \t]*[#%].*")
# Finds a second graph, which igraph would skip silently.
_SECOND_GRAPH = r"(?s)graph\s*\[.*[\n\]]\s*graph\s*\["
_STRING_OR_LONG_NUMBER = re.compile(r'"[^"]*"|(?P<key>\w+)\s+(?P<number>-?\d{16,99})(?=[\s\]])')
# igraph decodes only a few entities. Decode all the others first, and leave these two to it, so none is decoded twice.
_RESERVED = {'"': "&quot;", "&": "&amp;"}


def _read(file: File, options: ReadOptions) -> Listing:
    text = _COMMENT_LINE.sub("\n", "\n" + file.utf8.decode())[1:]
    text = re.sub(r"&(#?\w+;)?", lambda found: _RESERVED.get(plain := html.unescape(found[0]), plain), text)
    if matches(as_cells([text]), _SECOND_GRAPH).any():
        raise InputError(f"{file.name} holds several graphs. Save one.")
    text, long_ids = _shorten_ids(text)
    listing = read_with_igraph(file.name, "GML", text)
    others = dict(listing.namings)
    ids = listing.attributes.get("id", others.pop("index"))
    ids = [long_ids.get(number, number if math.isnan(number) else int(number)) for number in ids]
    # igraph keeps a node's own name in `name` and networkx in `label`; both write its position as `id`.
    own = {key: names for key, names in others.items() if key == "name" or as_names(as_cells(names)).dtype != object}
    header = listing.values.header or []
    return replace(
        listing,
        namings=own | {"id": ids} | others,
        attributes={**listing.attributes, "id": ids},
        weight_column=header.index("value") if "value" in header else None,
    )


def _shorten_ids(text: str) -> tuple[str, dict[float, int]]:
    """Protect numbers of over 15 digits, which igraph rounds.

    Values are quoted, and ids get short stand-ins. Return the text, and the id behind each stand-in.
    """
    stand_ins: dict[int, int] = {}

    def shorten(found: re.Match[str]) -> str:
        if found["key"] in ("id", "source", "target"):
            return f"{found['key']} {stand_ins.setdefault(int(found['number']), 10**15 + len(stand_ins))}"
        return f'{found["key"]} "{found["number"]}"' if found["key"] else found[0]

    if matches(as_cells([text]), r"\s-?\d{16}").any():
        text = _STRING_OR_LONG_NUMBER.sub(shorten, text)
    return text, {stand_in: number for number, stand_in in stand_ins.items()}


# Graphviz also has a line that starts so, but it ends as in "graph [rankdir=LR];".
FORMAT = Format("gml", r"(?m)^[ \t]*graph\s*\[(?![^\]]*=[^\]]*\];)", (".gml",), _read)
