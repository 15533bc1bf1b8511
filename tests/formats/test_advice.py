"""Where two readings fit, the message names options. Each gives what the message says, and one the right result."""

import os
import re
import threading

import pytest

from formats.kit import EDGES, TRUTH, advice_in, as_options, labels, lines, named_edges, true_sets
from gpufair import InputError, evaluate, load

BARBELL = set(map(frozenset, EDGES))
COUNTED = [(index, *edge) for index, edge in enumerate(EDGES)]
LETTERS = [("abcdef"[source], "abcdef"[target]) for source, target in EDGES]
SPELLED = set(map(frozenset, LETTERS))
CONTACTS = [(20 * (index // 3 + 1), *edge) for index, edge in enumerate(EDGES * 3)]
SPARSE = [(row // 9, row * 7919 % 10**5, row * 104729 % 10**5 + 1) for row in range(200)]
TIMED = [(1, 2, 5), (1, 3, 6), (2, 1, 4), (2, 4, 6), (3, 2, 3), (4, 1, 5), (4, 5, 6), (5, 1, 2), (6, 3, 4)]
SHIFTED = [(source + 11, target + 11) for source, target in EDGES]
EVENTS = [(1, 1), (1, 2), (2, 2), (3, 1)]


def edges(*pairs):
    return set(map(frozenset, pairs))


# The file, the advice that the message must give, and the right edges.
GRAPHS = {
    "first row of names": ("x,y\n" + lines("{},{}", LETTERS), "--header", SPELLED),
    "first row is an edge": ("x,y\n" + lines("{},{}", LETTERS), "--no-header", SPELLED | edges("xy")),
    "title like an edge": ("Table 1\n" + lines(), "--header", BARBELL),
    "title above names": ("My network\na b c\nb c\nc\n", "--header", edges("ab", "ac", "bc")),
    "header among words": ("from to\nto go\n", "--no-header", edges(("from", "to"), ("to", "go"))),
    "counts first": ("6 7\n" + lines(), "--header", BARBELL),
    "sizes first": ("6 6 7\n" + lines(), "--header", BARBELL),
    "METIS as text": ("3 3\n2 3\n1 3\n1 2\n", "--format metis", edges((1, 2), (1, 3), (2, 3))),
    "neighbours": ("0 1 2\n1 2 0\n2 0 1\n", "--format adjlist", edges((0, 1), (0, 2), (1, 2))),
    "some neighbours": ("1 2 3\n2 3\n3 4 1\n", "--format adjlist", edges((1, 2), (1, 3), (2, 3), (3, 4))),
    "some weights": ("1 2 3\n2 3\n3 4 1\n", "--format edgelist --weights none", edges((1, 2), (2, 3), (3, 4))),
    "some whole weights": (
        lines(rows=EDGES[:3]) + lines("{} {} 2", EDGES[3:]),
        "--format edgelist --weights 3",
        BARBELL,
    ),
    "a negative weight": (lines("{} {} -0.5"), "--weights none", BARBELL),
    "a count first": ("6\n" + lines(), "--header", BARBELL),
    "years before names": ("year,author,coauthor\n" + lines("2020,{},{}", LETTERS), "--columns 2,3", SPELLED),
    "a lone node": (lines() + "6\n", "--format adjlist", BARBELL),
    "a lone node among relations": (lines("{}\tpp\t{}", LETTERS) + "g\n", "--format sif", SPELLED),
    "several targets of a relation": ("a pp b c\nb pp c\nc pp d\nd pp e f\ne pp f\n", "--format sif", SPELLED),
    "header from pandas": ("0,1\n" + lines("{},{}", SHIFTED), "--header", edges(*SHIFTED)),
    "header from pandas above names": ("0 1 2\n" + lines("{} {} 0.5", LETTERS), "--header", SPELLED),
    "small times first": (lines("{} {} {}", TIMED), "--columns 2,3", edges(*(row[1:] for row in TIMED))),
    "times from zero": (lines("{1} {2} {0}", COUNTED), "--weights none", BARBELL),
    "times in ticks": (lines("{1} {2} 1{0}0", COUNTED), "--weights none", BARBELL),
    "key and kind first": (
        "n,kind,x,y\n" + lines("{0},pp,n{1},n{2}", COUNTED),
        "--columns 3,4",
        edges(*((f"n{u}", f"n{v}") for u, v in EDGES)),
    ),
    "people by events": (
        "who,E1,E2\nann,1,0\nbo,1,1\ncy,0,1\n",
        "--format bipartite",
        edges(("ann", "E1"), ("bo", "E1"), ("bo", "E2"), ("cy", "E2")),
    ),
    "as many people as events": (",x,y,z\na,1,0,0\nb,0,2,0\nc,0,0,1\n", "--format bipartite", edges("ax", "by", "cz")),
    "oblong Matrix Market": (
        "%%MatrixMarket matrix coordinate pattern general\n3 2 1\n3 1\n",
        "--format bipartite",
        edges(("left 3", "right 1")),
    ),
    "communities for a graph": ("1 2 3 4\n5 6\n", "--format adjlist", edges((1, 2), (1, 3), (1, 4), (5, 6))),
    "ragged": (lines() + "0 4 5\n", "--format edgelist --weights none", BARBELL | edges((0, 4))),
    "row numbers": (lines("{} {} {}", COUNTED), "--columns 2,3", BARBELL),
    "edge ids": (lines("e{} {} {}", COUNTED), "--columns 2,3", BARBELL),
    "ids and bars": ("DIRECTED\tcites\nNONE\n" + lines("{}\t{}\t|\t{}", COUNTED), "--columns 2,4", BARBELL),
    "arrows": (lines("{} -> {}"), "--columns 1,3", BARBELL),
    "relations": (lines("{} pp {}", LETTERS), "--columns 1,3", SPELLED),
    "contacts": (lines("{} {} {}", CONTACTS), "--columns 2,3", BARBELL),
    "contacts with classes": (lines("{} {} {} 1A 2B", CONTACTS), "--columns 2,3", BARBELL),
    "sparse contacts": (lines("{} {} {}", SPARSE), "--columns 2,3", edges(*(row[1:] for row in SPARSE))),
    "dates first": (lines("2024-01-0{} {} {}", COUNTED * 2), "--columns 2,3", BARBELL),
    "time first": ("when,x,y\n" + lines("2024,{},{}"), "--columns 2,3", BARBELL),
    "time last": (lines("{1} {2} 12345678{0}0", COUNTED), "--weights none", BARBELL),
    "events": (lines("{1} {2} {0}", CONTACTS), "--weights count", BARBELL),
    "weight first": (lines("0.5 {} {}"), "--columns 2,3", BARBELL),
    "no size line": ("%%MatrixMarket matrix coordinate pattern\n% 6 6 7\n" + lines(), "--format edgelist", BARBELL),
    "hashtags": ("from,to\na,#b\n#b,c\n", "--no-comments", edges(("a", "#b"), ("#b", "c"))),
    "a word among numbers": (
        lines("{},{}") + "x,7\n",
        "--format edgelist",
        edges(*(map(str, e) for e in EDGES), "x7"),
    ),
    "KONECT's sides": ("% bip unweighted\n1 1\n", "--format bipartite", edges(("left 1", "right 1"))),
    "two kinds": (
        "woman,event\n" + lines("{},{}", EVENTS),
        "--format bipartite",
        edges(*((f"woman {woman}", f"event {event}") for woman, event in EVENTS)),
    ),
    "one kind": ("boss,worker\n" + lines("{},{}", EVENTS), "--format edgelist", edges((1, 2), (1, 3))),
    "Japanese": ("from,to\n高橋,鈴木\n".encode("shift-jis"), "--encoding shift-jis", edges(("高橋", "鈴木"))),
}


@pytest.mark.parametrize("case", GRAPHS)
def test_following_the_advice_gives_the_graph(save, case):
    content, right_advice, expected = GRAPHS[case]
    with pytest.raises(InputError) as refusal:
        load(path := save(content))
    assert path.name in str(refusal.value)
    graphs = {}
    for advice, outcome in advice_in(refusal).items():
        graph = graphs[advice] = load(path, **as_options(advice)).graph
        assert re.match(rf"{graph.n_nodes} nodes? and {graph.n_edges} edge", outcome)
    assert named_edges(graphs[right_advice]) == expected


def test_advice_on_a_long_file_is_tried_on_its_first_rows(save, monkeypatch):
    monkeypatch.setattr("gpufair.formats.graphs.reading._TRIAL_BYTES", 500)
    with pytest.raises(InputError, match=r"--columns 2,3 reads \d\d nodes and \d\d edges from the first rows"):
        load(save(lines("{} {} {}", SPARSE)))


def test_advice_on_a_pipe_does_not_read_it_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[lines("{} -> {}")], daemon=True).start()
    with pytest.raises(InputError, match="--columns 1,3 reads 6 nodes and 7 edges"):
        load(pipe)


@pytest.mark.parametrize(
    "content",
    [
        "SUID,interaction,name\n" + lines("10{0},pp,n{1} (pp) n{2}", COUNTED),
        "id,class,gender\n" + labels("{},{},f", "aaabbb"),
        "(mclheader\nmcltype matrix\n)\n(mclmatrix\nbegin\n0 1 2 $\n1 0 $\n)\n",
        "begin\n0 1 2 $\n1 0 2 $\n2 0 1 3 $\n3 2 $\n",
        lines("{} {} 0.5") + "4\n",
        "name,interaction,selected\n" + lines("{} (pp) {},pp,false", LETTERS),
        "name,weight\n" + lines("{} (pp) {},0.5", LETTERS),
        lines("{} {}:0.5"),
        'node,neighbours\na,"b,c"\nb,"a,c"\nc,"a,b,d"\nd,c\n',
        "source,target\n" + lines("{},{}", LETTERS) + "\nid,label\na,Ann\nb,Bo\n",
        "nodes\n0\n1\n2\nedges\n0 1\n1 2\n",
        "6\n7\n" + lines(),
    ],
)
def test_where_no_option_helps_the_message_says_how_to_export(save, content):
    with pytest.raises(InputError, match="Export an edge list") as refusal:
        load(save(content))
    assert advice_in(refusal) == {}


LEFT, RIGHT = {0, 1, 2}, {3, 4, 5}
OVERLAP = [{0, 1, 2, 3}, RIGHT]
MEMBERSHIPS = ["1,0", "1,0", "1,0", "1,1", "0,1", "0,1"]
# The file, the advice that the message must give, and the right communities.
LABELS = {
    "a number as header": ("0\n0\n0\n0\n1\n1\n1\n", "--{}-header", [LEFT, RIGHT]),
    "numbered communities": ("10 0 1 2\n11 3 4 5\n", "--{}-format named-communities", [LEFT, RIGHT]),
    "communities numbered like nodes": ("1 3 4 5\n2 0 1\n3 2\n", "--{}-format named-communities", [RIGHT, {0, 1}, {2}]),
    "ids last": (labels("{1} {0}"), "--id-column 2", [LEFT, RIGHT]),
    "a node twice": (labels() + "3 0\n", "--overlapping", OVERLAP),
    "a list in a cell": ("node,side\n" + labels("{},{}", ["A", "A", "A", "A|B", "B", "B"]), "--overlapping", OVERLAP),
    "a label with a bar": (
        "node,side\n" + labels("{},{}", ["A", "A", "A", "A|B", "B", "B"]),
        "--{}-format table",
        [LEFT, {3}, {4, 5}],
    ),
    "a bare matrix": (labels("{1}", MEMBERSHIPS), "--{}-format matrix", OVERLAP),
}
TRUTHS = LABELS | {
    "some labels": ("0 a\n1 a\n4 b\n5 b\n", "--unlabelled keep", [{0, 1}, {4, 5}]),
    "a sample": ("0 a\n1 a\n4 b\n5 b\n", "--unlabelled sample", [{0, 1}, {4, 5}]),
    "an isolated node": ("0\n0\n0\n1\n1\n1\n1\n", "--truth-format indexed", [LEFT, {3, 4, 5, 6}]),
    "two partitions": (
        "id,a,b c\n" + labels("{0},{0},{1}").replace("1,1,", "1,0,"),
        "--truth-column 'b c'",
        [LEFT, RIGHT],
    ),
    "a second label": (
        "id,first,second\n" + labels("{},{}", ["a,", "a,", "a,", "a,b", "b,", "b,"]),
        "--overlapping",
        OVERLAP,
    ),
    "a matrix": ("id,x,y\n" + labels("{},{}", MEMBERSHIPS), "--truth-format matrix", OVERLAP),
    "a matrix with remarks": (
        "id,x,y,remark\n" + labels("{0},{1},r{0}", MEMBERSHIPS),
        "--truth-format matrix",
        OVERLAP,
    ),
    "a word as a node": (labels() + "x 1\n", "--truth-format table", [set("012"), set("345x")]),
    "a header behind #": (
        "#method\tcluster\tcolour\tprotein name\n" + labels("MCL\t{1}\tc{1}\t{0}"),
        "--truth-column cluster",
        [LEFT, RIGHT],
    ),
    "mostly other nodes": (
        "0 1 2 6 7 8 9\n3 4 5 10 11 12\n",
        "--truth-format communities",
        [{*LEFT, 6, 7, 8, 9}, {*RIGHT, 10, 11, 12}],
    ),
}


def as_sets(communities):
    return set(map(frozenset, communities))


@pytest.mark.parametrize("case", TRUTHS)
def test_following_the_advice_gives_the_truth(save, case):
    text, right_advice, expected = TRUTHS[case]
    with pytest.raises(InputError) as refusal:
        load(EDGES, truth=(path := save(text)))
    found = {}
    for advice, outcome in advice_in(refusal).items():
        data = load(EDGES, truth=path, **as_options(advice))
        assert re.match(rf"{data.graph.n_nodes} nodes .*and {data.n_true_communities} true", outcome)
        found[advice] = true_sets(data)
    assert found[right_advice.format("truth")] == as_sets(expected)


@pytest.mark.parametrize("case", LABELS)
def test_following_the_advice_gives_the_prediction(save, case):
    text, right_advice, expected = LABELS[case]
    with pytest.raises(InputError) as refusal:
        evaluate(EDGES, TRUTH, path := save(text))
    found = {
        advice: evaluate(EDGES, TRUTH, path, unassigned="singleton", **as_options(advice)).covers()[0].sets()
        for advice in advice_in(refusal)
    }
    assert as_sets(found[right_advice.format("predicted")]) == as_sets(expected)


@pytest.mark.parametrize(
    ("name", "options", "flag"),
    [
        ("g.gml", {"columns": [1, 2]}, "--columns 1,2"),
        ("g.gml", {"header": False}, "--no-header"),
        ("g.gml", {"format": "adjlist"}, "--format adjlist"),
        ("g.txt", {"sheet": "Edges"}, "--sheet Edges"),
        ("g.txt", {"truth_header": True}, "--truth-header"),
        ("g.txt", {"truth": TRUTH, "truth_sheet": "Nodes"}, "--truth-sheet Nodes"),
        ("g.txt", {"groups_format": "lines"}, "--groups-format lines"),
    ],
)
def test_an_option_with_nothing_to_settle_is_named(save, name, options, flag):
    gml = "graph [\n" + lines("node [ id {} ]", zip(range(6))) + lines("edge [ source {} target {} ]") + "]"
    data = load(save(gml if name == "g.gml" else lines(), name), **options)
    assert named_edges(data.graph) == BARBELL
    assert f"{flag} has no effect" in " ".join(data.notes)


def test_options_that_contradict_each_other_are_refused(save):
    with pytest.raises(InputError, match="cannot go with --format adjlist"):
        load(save(lines("{} pp {}")), columns=[1, 3], format="adjlist")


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
