"""Where two readings fit, the message names an option, and that option gives the right result."""

import re
import shlex

import pytest
import typer

from formats.kit import EDGES, labels, lines, named_edges
from gpufair import InputError, evaluate, load
from gpufair.cli.reading_options import with_reading_options

BARBELL = set(map(frozenset, EDGES))
COUNTED = [(index, *edge) for index, edge in enumerate(EDGES)]
LETTERS = [("abcdef"[source], "abcdef"[target]) for source, target in EDGES]
SPELLED = set(map(frozenset, LETTERS))
CONTACTS = [(20 * (index // 3 + 1), *edge) for index, edge in enumerate(EDGES * 3)]
SPARSE = [(row // 9, row * 7919 % 10**5, row * 104729 % 10**5 + 1) for row in range(200)]
EVENTS = [(1, 1), (1, 2), (2, 2), (3, 1)]


def edges(*pairs):
    return set(map(frozenset, pairs))


# The file, the advice as the message must give it, any value that only the user knows, and the right edges.
GRAPHS = {
    "first row of names": ("x,y\n" + lines("{},{}", LETTERS), "--header", "", SPELLED),
    "first row is an edge": ("x,y\n" + lines("{},{}", LETTERS), "--no-header", "", SPELLED | edges("xy")),
    "title like an edge": ("Table 1\n" + lines(), "--header", "", BARBELL),
    "title above names": ("My network\na b c\nb c\nc\n", "--header", "", edges("ab", "ac", "bc")),
    "header among words": ("from to\nto go\n", "--no-header", "", edges(("from", "to"), ("to", "go"))),
    "counts first": ("6 7\n" + lines(), "--header", "", BARBELL),
    "sizes first": ("6 6 7\n" + lines(), "--header", "", BARBELL),
    "METIS as text": ("3 3\n2 3\n1 3\n1 2\n", "--format metis", "", edges((1, 2), (1, 3), (2, 3))),
    "neighbours": ("0 1 2\n1 2 0\n2 0 1\n", "--format adjlist", "", edges((0, 1), (0, 2), (1, 2))),
    "some neighbours": ("1 2 3\n2 3\n3 4 1\n", "--format adjlist", "", edges((1, 2), (1, 3), (2, 3), (3, 4))),
    "some weights": ("1 2 3\n2 3\n3 4 1\n", "--format edgelist --weights none", "", edges((1, 2), (2, 3), (3, 4))),
    "some fractions": (lines(rows=EDGES[:3]) + lines("{} {} 0.5", EDGES[3:]), "--weights none", "", BARBELL),
    "ragged": (lines() + "0 4 5\n", "--format edgelist --weights none", "", BARBELL | edges((0, 4))),
    "row numbers": (lines("{} {} {}", COUNTED), "--columns", "2,3", BARBELL),
    "edge ids": (lines("e{} {} {}", COUNTED), "--columns", "2,3", BARBELL),
    "ids and bars": ("DIRECTED\tcites\nNONE\n" + lines("{}\t{}\t|\t{}", COUNTED), "--columns", "2,4", BARBELL),
    "arrows": (lines("{} -> {}"), "--columns", "1,3", BARBELL),
    "relations": (lines("{} pp {}", LETTERS), "--columns", "1,3", SPELLED),
    "contacts": (lines("{} {} {}", CONTACTS), "--columns", "2,3", BARBELL),
    "contacts with classes": (lines("{} {} {} 1A 2B", CONTACTS), "--columns", "2,3", BARBELL),
    "sparse contacts": (lines("{} {} {}", SPARSE), "--columns", "2,3", edges(*(row[1:] for row in SPARSE))),
    "dates first": (lines("2024-01-0{} {} {}", COUNTED * 2), "--columns", "2,3", BARBELL),
    "time first": ("when,x,y\n" + lines("2024,{},{}"), "--columns", "x,Y", BARBELL),
    "time last": (lines("{1} {2} 12345678{0}0", COUNTED), "--weights none", "", BARBELL),
    "events": (lines("{1} {2} {0}", CONTACTS), "--weights count", "", BARBELL),
    "weight first": (lines("0.5 {} {}"), "--columns", "2,3", BARBELL),
    "no size line": ("%%MatrixMarket matrix coordinate pattern\n% 6 6 7\n" + lines(), "--format edgelist", "", BARBELL),
    "hashtags": ("from,to\na,#b\n#b,c\n", "--no-comments", "", edges(("a", "#b"), ("#b", "c"))),
    "a word among numbers": (
        lines("{},{}") + "x,7\n",
        "--format edgelist",
        "",
        edges(*(map(str, e) for e in EDGES), "x7"),
    ),
    "KONECT's sides": ("% bip unweighted\n1 1\n", "--format bipartite", "", edges(("left 1", "right 1"))),
    "two kinds": (
        "woman,event\n" + lines("{},{}", EVENTS),
        "--format bipartite",
        "",
        edges(*((f"woman {woman}", f"event {event}") for woman, event in EVENTS)),
    ),
    "one kind": ("boss,worker\n" + lines("{},{}", EVENTS), "--format edgelist", "", edges((1, 2), (1, 3))),
    "Japanese": ("from,to\n高橋,鈴木\n".encode("shift-jis"), "--encoding shift-jis", "", edges(("高橋", "鈴木"))),
}


def as_options(words):
    """Parse advice as the command line does."""
    found, app = [], typer.Typer()
    app.command()(with_reading_options(lambda reading: found.append(reading)))
    app(shlex.split(words), standalone_mode=False)
    return vars(found[0])


def gives(refusal, advice):
    return re.search(re.escape(advice) + r"(?![\w-])", str(refusal.value))


@pytest.mark.parametrize("case", GRAPHS)
def test_following_the_advice_gives_the_graph(save, case):
    content, advice, value, expected = GRAPHS[case]
    with pytest.raises(InputError) as refusal:
        load(path := save(content))
    assert gives(refusal, advice) and path.name in str(refusal.value)
    assert named_edges(load(path, **as_options(f"{advice} {value}")).graph) == expected


TRUTHS = {
    "some labels": ("0 a\n1 a\n4 b\n5 b\n", "--unlabelled keep", "", [0, 0, -1, -1, 1, 1]),
    "a number as header": ("0\n0\n0\n0\n1\n1\n1\n", "--truth-header", "", [0, 0, 0, 1, 1, 1]),
    "numbered communities": ("10 0 1 2\n11 3 4 5\n", "--truth-format communities", "", [0, 0, 0, 1, 1, 1]),
    "ids last": (labels("{1} {0}"), "--id-column", "2", [0, 0, 0, 1, 1, 1]),
    "two partitions": ("id,a,b\n" + labels("{0},{1},{1}"), "--truth-column", "", None),
    "a word as a node": (labels() + "x 1\n", "--truth-format table", "", [0, 0, 0, 1, 1, 1, 1]),
}


@pytest.mark.parametrize("case", TRUTHS)
def test_following_the_advice_gives_the_truth(save, case):
    text, advice, value, expected = TRUTHS[case]
    with pytest.raises(InputError) as refusal:
        load(EDGES, truth=(path := save(text)))
    assert gives(refusal, advice)
    options = as_options(f"{advice} {value}") if expected else {"truth_column": "b"}
    assert load(EDGES, truth=path, **options).truth.tolist() == (expected or [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("graph G {\n a -- b;\n}\n", "DOT"),
        ("digraph {\n graph [rankdir=LR];\n a -> b\n}\n", "DOT"),
        ("# ann\nbob\ncy 5\n# cy\ndi\n", "LGL"),
        ("c made by hand\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("graph [ node [ id 1 ] ] graph [ node [ id 2 ] ]", "several graphs"),
        ("1 First\n2 Second\n#\n1 2\n", "Trivial Graph Format"),
        ("dl nr=2 nc=3\ndata:\n0 1 1\n1 0 0\n", "UCINET"),
        ("dl n=2 nm=2\ndata:\n0 1\n1 0\n0 1\n1 0\n", "UCINET"),
        ("0 1 1 0\n1 0 0 1\n1 1 0 0\n0 0 1 1\n1 0 1 0\n", "5 × 4 matrix"),
        (lines("({}, {})"), "code"),
        ("0 0 1 2 3 3 4\n1 2 2 3 4 5 5\n", "transpose"),
        (b"MATLAB 7.3 MAT-file", "HDF5"),
        (b"\x80\x04\x95", "pickle"),
        (b"\xd0\xcf\x11\xe0", r"\.xls"),
    ],
)
def test_what_is_not_read_is_refused_by_name(save, content, message):
    with pytest.raises(InputError, match=message):
        load(save(content))


@pytest.mark.parametrize(
    ("text", "message"),
    [("0\t[0, 1, 2]\n1\t[3, 4, 5]\n", "bracketed lists"), (labels() + "0 0\n1 0\n0 0\n", "several levels")],
)
def test_labels_that_are_not_read_are_refused_by_name(save, text, message):
    with pytest.raises(InputError, match=message):
        evaluate(EDGES, None, save(text), unassigned="singleton")


def test_a_guessed_encoding_is_said(save):
    assert "Windows-1252. If Zoë is garbled" in load(save("from,to\nZoë,Bo\n".encode("cp1252"))).notes[1]


@pytest.mark.parametrize(("names", "encoding"), [(("田中", "鈴木"), "shift-jis"), (("Юлия", "Лидия"), "windows-1251")])
def test_names_that_pass_for_windows_1252_are_noted_with_the_option(save, names, encoding):
    path = save(lines("{},{}", [("from", "to"), names]).encode(encoding))
    assert "is garbled, pass --encoding" in load(path).notes[1]
    assert named_edges(load(path, encoding=encoding).graph) == edges(names)
