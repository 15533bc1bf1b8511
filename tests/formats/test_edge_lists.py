"""Delimited graph files as people save and type them."""

import pandas as pd
import pyarrow as pa
import pytest

from formats.kit import EDGES, labels, lines, named_edges
from gpufair import InputError, load

ADJACENCY = "0 1 2\n1 2\n2 3\n3 4 5\n4 5\n5\n"
MATRIX = [[int((i, j) in EDGES or (j, i) in EDGES) for j in range(6)] for i in range(6)]
COUNTED = [(index, *edge) for index, edge in enumerate(EDGES)]
NAMES = ["Zoë", "Ann Lee", "NA", "007", "7", "null"]
NAMED = [(NAMES[source], NAMES[target]) for source, target in EDGES]
LETTERS = [("abcdef"[source], "abcdef"[target]) for source, target in EDGES]

SAME_AS_CLEAN = {
    "commas": lines("{},{}"),
    "commas and spaces": lines("{}, {}"),
    "semicolons": lines("{};{}"),
    "tabs": lines("{}\t{}"),
    "bars": lines("{}|{}"),
    "runs of spaces": lines("  {}    {} "),
    "two tabs": lines("{}\t\t{}"),
    "tabs on some lines": lines("{}\t{}", EDGES[:3]) + lines("{} {}", EDGES[3:]),
    "spaces on the first line": lines("{} {}", EDGES[:1]) + lines("{}\t{}", EDGES[1:]),
    "header": "source,target\n" + lines("{},{}"),
    "header in capitals": "SOURCE TARGET\n" + lines(),
    "unusual header": "left;right\n" + lines("{};{}"),
    "header with spaces": "From Node To Node\n" + lines(),
    "header behind #": "# weight, source, target\n" + lines("9,{},{}"),
    "header again": "source,target\n" + lines("{},{}", EDGES[:3]) + "source,target\n" + lines("{},{}", EDGES[3:]),
    "ends not first": "Id,Source,Target,Type\n" + lines("{},{},{},Undirected", COUNTED),
    "pandas index": ",0,1\n" + lines("{},{},{}", COUNTED),
    "R row names": '"a" "b"\n' + lines('"{}" {} {}', COUNTED),
    "title": "My little network\n\n" + lines(),
    "title of two words": "My network\nleft right\n" + lines(),
    "title with commas": "Friends, 2024, by Ann\n\nsource,target\n" + lines("{},{}"),
    "title with commas, unusual header": "Friends, 2024, by Ann\n\nx,y\n" + lines("{},{}"),
    "title with commas, no header": "Friends, colleagues, others\n" + lines("{},{}"),
    "title from a spreadsheet": "Friends;;\n;;\nSource;Target;Weight\n" + lines("{};{};0,5"),
    "Excel's separator line": "sep=;\n" + lines("{};{}"),
    "comments": "# a, b; c\n% 7 6\n" + lines(rows=EDGES[:2]) + "#0 5\n" + lines("{} {} # kept", EDGES[2:]),
    "blank rows": "\n\n" + lines("{},{}\n ,\n"),
    "rows of odd blanks": "\u2003\n" + lines("{} {}\n\f"),
    "empty first column": lines(",{},{},,"),
    "no last line end": lines().strip(),
    "CRLF": lines().replace("\n", "\r\n"),
    "CR": lines().replace("\n", "\r"),
    "BOM": lines().encode("utf-8-sig"),
    "UTF-16": lines("{}\t{}").encode("utf-16"),
    "quotes": lines('"{}","{}"'),
    "single quotes": lines("'{}','{}'"),
    "zero decimals": lines("{}.0,{}"),
    "zero decimals after a comma": lines("{},0;{},0"),
    "numpy.savetxt": lines("{:.18e} {:.18e}"),
    "weights": lines("{} {} 0.25"),
    "whole weights": lines("{0} {1} {1}"),
    "weights with a decimal comma": lines("{} {} 0,25"),
    "weights without a heading": "source,target\n" + lines("{},{},3"),
    "networkx attributes": lines("{} {} {{'weight': 1, 'kind': 'a'}}"),
    "quoted remarks": lines('{},{},"met, ""once""\n# in May"'),
    "trailing semicolons": lines("{}\t{};"),
    "adjacency list": ADJACENCY,
    "adjacency list with a title": "My little network\n" + ADJACENCY,
    "adjacency list with colons": "0: 1 2\n1: 2\n2: 3\n3: 4 5\n4: 5\n",
    "adjacency list from a spreadsheet": "0,1,2\n1,2,\n2,3,\n3,4,5\n4,5,\n5,,\n",
    "adjacency list with a header": "node,neighbours\n" + ADJACENCY.replace(" ", ","),
    "matrix": lines("{} " * 6, MATRIX),
    "matrix with names": ",0,1,2,3,4,5\n" + lines("{}," * 6 + "{}", [(i, *row) for i, row in enumerate(MATRIX)]),
    "matrix from pandas without its index": "0,1,2,3,4,5\n" + lines("{}," * 5 + "{}", MATRIX),
}


@pytest.mark.parametrize("case", SAME_AS_CLEAN)
def test_saved_forms_read_as_the_clean_file(save, case):
    graph = load(save(SAME_AS_CLEAN[case])).graph
    assert (graph.node_ids.tolist(), graph.edges.tolist()) == (list(range(6)), [list(edge) for edge in EDGES])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("pattern", ["{},{}", "{}\t{}", "{} ; {}", '"{}" "{}"', '"{}", "{}"'])
@pytest.mark.parametrize("top", [[], [("from", "to")]])
def test_ids_are_names(save, encoding, pattern, top):
    graph = load(save(lines(pattern, top + NAMED).encode(encoding))).graph
    assert named_edges(graph) == set(map(frozenset, NAMED))


@pytest.mark.parametrize("top", ["", "My little network\n\n", "from,to,weight\n"])
def test_numbered_names_are_not_a_header(save, top):
    edges = [(f"user{(source + 1) % 6}", f"user{(target + 1) % 6}") for source, target in EDGES]
    for rows in (edges, edges[::-1]):
        assert named_edges(load(save(top + lines("{},{},3", rows))).graph) == set(map(frozenset, edges))


@pytest.mark.parametrize(("pattern", "name"), [("{};{}", "Lee, {}"), ("{} {} 0,5", "{}"), ("{},{},x;y", "{}")])
def test_the_separator_is_not_the_punctuation_in_a_cell(save, pattern, name):
    edges = [(name.format(source), name.format(target)) for source, target in LETTERS]
    assert named_edges(load(save(lines(pattern, edges))).graph) == set(map(frozenset, edges))


def test_names_that_look_alike_are_one(save):
    graph = load(save("from,to\nZoe\u0308,Ann\u00a0Lee\nZoë,Bo\nAnn Lee,Bo\n")).graph
    assert graph.node_ids.tolist() == ["Ann Lee", "Bo", "Zoë"]


def test_large_ids_stay_exact(save):
    assert load(save(f"0 1\n1 {10**12}\n2 {2**63 - 1}\n")).graph.node_ids.tolist() == [0, 1, 2, 10**12, 2**63 - 1]
    assert load(save(f"{2**64} {2**64 + 1}\n")).graph.n_nodes == 2


def test_a_late_odd_id_is_not_taken_for_a_number(save):
    path = save(lines(rows=[(node, node + 1) for node in range(200)]) + "007 0x10\n")
    assert {"7", "007", "16", "0x10"} <= set(load(path, format="edgelist").graph.node_ids)


def test_what_follows_the_first_rows_is_read_alike(save, monkeypatch):
    monkeypatch.setattr("gpufair.formats.tables.text.SAMPLED_ROWS", 4)
    for case in ("comments", "header again", "quoted remarks", "blank rows"):
        assert named_edges(load(save(SAME_AS_CLEAN[case])).graph) == set(map(frozenset, EDGES))
    assert named_edges(load(save(lines("{},{}", NAMED))).graph) == set(map(frozenset, NAMED))
    with pytest.raises(InputError, match="line 10 has only one end"):
        load(save("# c\n\n" + lines() + "4\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines() + "4", "line 8 has only one end"),
        (",1\n" + lines("{},{}"), "line 1 has only one end"),
        (lines("{},{}") + "#REF!,3\n", "line 8.*spreadsheet"),
        (lines("{},{}") + "1.23457E+11,3\n", "line 8.*spreadsheet"),
        (lines("{};{}") + "1.200;3\n", "thousands"),
        (lines("{},{}") + '"4,5\n', "line 8: a quote"),
        ("from,to\nann,bob\nLee, Ann,bob\n", "line 3 has 3 cells"),
        ("[[0, 1], [1, 2]]", "JSON"),
        ('{"nodes": [1, 2], "links": []}', "JSON"),
        ("<html><body>Not found</body></html>", "markup"),
        ("source,target\n", "a header but no data"),
        ("# nothing\n\n", "no data"),
        ("1\n2\n3\n", "one column"),
    ],
)
def test_a_broken_file_names_its_line(save, text, message):
    with pytest.raises(InputError, match=message):
        load(save(text))


def test_one_note_says_what_was_read_and_dropped(save):
    path = save("Barbell\nsource,target,weight\n" + lines("{},{},2", [*EDGES, (3, 2), (0, 0)]))
    assert load(path, truth=save(labels(values=[0, 0, 0, 1, 1, 1, 1]))).notes == (
        f"Read {path} as an edge list (commas, a title of 1 line, a header): 7 nodes (1 isolated), 7 edges, "
        "2 true communities. Weighted by 'weight', adding up 1 repeated or reversed edge. Dropped 1 self-loop.",
    )


@pytest.mark.parametrize(
    ("saved", "given"), [("cp1252", None), ("utf-8", None), ("utf-8", "cp1251"), ("utf-16", "sjis")]
)
@pytest.mark.parametrize("names", [("Zoë", "é"), ("Conceição", "Hämäläinen"), ("O’Neil", "Þórðarson"), ("à", "Éloïse")])
def test_short_files_keep_their_accents(save, saved, given, names):
    path = save(lines("{},{}", [("from", "to"), names]).encode(saved))
    assert named_edges(load(path, encoding=given).graph) == {frozenset(names)}


def test_arrows_threads_are_handed_no_memory_of_pythons(tmp_path, monkeypatch):
    """They may free it while the interpreter exits, which aborts about one process in forty."""
    pd.DataFrame({"source": [0, 1], "target": [1, 2]}).to_parquet(tmp_path / "edges.parquet")
    (tmp_path / "edges.csv").write_text("0,1\n1,2\n")
    sources, reader = [], pa.BufferReader
    monkeypatch.setattr(pa, "BufferReader", lambda source: sources.append(source) or reader(source))
    for name in ("edges.parquet", "edges.csv"):
        assert load(tmp_path / name).graph.n_edges == 2
    # A view of Python's bytes cannot be written to.
    assert [source.is_mutable for source in sources] == [True, True]
