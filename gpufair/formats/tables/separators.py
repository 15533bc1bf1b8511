"""Deciding from a text's first lines what separates its cells."""

import io
import re
from itertools import islice

from gpufair.core import InputError
from gpufair.formats.advice import Doubt, Remedy
from gpufair.formats.tables.text import COMMENT, Text

_CODE_OR_MARKUP = r"(?i)\s*([\[{(]\s*([\[{(\d\"']|$)|<(\?xml|!doctype|html)|```)"
_STARTS_WITH_TUPLE = r"\([^()]*,[^()]*\)(\s+|[,;|])[\w(\"]"
_ENDS_IN_DICT = r"[\s,;]\{('.*)?\}$"
# Lines in which the commonest mark is not the separator, each with an example.
_TABS_BETWEEN_THOUSANDS = r"^\d{1,3}( \d{3})*(\t\d{1,3}( \d{3})*)+$"  # 1 200⇥3 400
_SPACED_NUMBERS = r"^[\d.]+:? +[\d.]+(\s|$)|^[\d.]+\t[\d.]+ +\d"  # 1 2 a,b
_SPACED_WITH_DECIMAL_COMMA = r"^[^\s,;]+ +[^\s,;]+ +\d+,\d+$"  # a b 0,5
_COMMA_IN_FIRST_CELL = r"^\d+,0+;|^[^;]*, .*;\S"  # 1,0;2,0 and Lee, Ann;Bo


def open_text(name: str, content: bytes, separator: str | None, comments: bool | None) -> Text:
    lines = (line[:10_000].decode(errors="ignore").strip("\n") for line in io.BytesIO(content))
    filled = (line for line in lines if re.search(r'[^\s,;"]', line) and (comments is False or not COMMENT.match(line)))
    if not (sample := list(islice(filled, 200))):
        remedy = Remedy({"comments": False}, "its names start with # or %")
        raise Doubt(f"{name} holds no data, only blank lines or comments.", remedy, otherwise="")
    if all(re.match(_STARTS_WITH_TUPLE, line) for line in sample[len(sample) // 2 :]):
        # networkx writes the nodes of a grid as (0, 1), which is to be one cell.
        content = re.sub(rb"\([^()\n]*\)", lambda found: b'"%s"' % found[0].replace(b'"', b"'"), content)
        sample = [re.sub(r"\([^()]*\)", "q", line) for line in sample]
    if re.match(_CODE_OR_MARKUP, sample[0]):
        raise InputError(f"{name} is JSON, markup or code of a kind that gpufair does not read. Save a plain table.")
    if re.search(_ENDS_IN_DICT, sample[-1]):
        # networkx ends each edge with a dict, which is to be one cell.
        content = re.sub(rb"\{.*\}", lambda found: b'"%s"' % found[0].replace(b'"', b"'"), content)
    bare = [re.sub(r'"[^"]*"|\{.*\}$', "q", line) for line in sample]
    separator = separator or _find_separator([line.strip().rstrip(";,") for line in bare])
    return Text(name, _without_padding(content, separator, bare), separator, comments)


def _find_separator(lines: list[str]) -> str:
    split = [line for line in lines if re.search(r"[\t;,| ]", line)]
    # The last rows speak for the file, since the first may be a title.
    body = split[min(10, len(split) // 2) :]

    def share(pattern: str) -> float:
        return sum(re.search(pattern, line) is not None for line in body) / max(len(body), 1)

    if share(_TABS_BETWEEN_THOUSANDS) == 1 and share(" "):
        return "\t"
    if share(_SPACED_NUMBERS) or share(_SPACED_WITH_DECIMAL_COMMA) == 1:
        return " "
    is_comma_first = share(r"^[^;]*,") > 0.5 and not share(_COMMA_IN_FIRST_CELL)
    best = max("\t,;|" if is_comma_first else "\t;,|", key=lambda mark: share(f"[{mark}]"))
    # Tabs are mere blanks if some lines have spaces in their place, or if they line up two columns.
    is_aligned = share("\t\t") and share(r"^\S+\t+\S+$") == 1
    are_blanks = is_aligned or share(r"^\S+ +\S+$") or re.fullmatch(r"\d+ +\d+", lines[0])
    return " " if share(f"[{best}]") <= 0.5 or (best == "\t" and are_blanks) else best


def _without_padding(content: bytes, separator: str, lines: list[str]) -> bytes:
    """Take out what these first lines show: closing semicolons, empty columns to the left, and runs of blanks."""
    if separator != ";" and all(line.endswith(";") for line in lines[len(lines) // 2 :]):
        content = (content + b"\n").replace(b";\n", b"\n")
    if separator != " ":
        margin = separator.encode() * min(len(line) - len(line.lstrip(separator)) for line in lines)
        return (b"\n" + content).replace(b"\n" + margin, b"\n")[1:] if margin else content
    content = content.replace(b"\t", b" ")
    if b'"' not in content and any(re.search(r"^\s|\s\s|\s$", line) for line in lines[10:]):
        while b"  " in content:
            content = content.replace(b"  ", b" ")
        content = content.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
    return content
