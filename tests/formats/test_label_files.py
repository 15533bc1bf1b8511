"""Label files of every form, as truth and as prediction."""

import pandas as pd
import pytest

from formats.kit import EDGES, TRUTH, groups, labels, lines
from gpufair import InputError, evaluate, load

TRIANGLES = {frozenset({0, 1, 2}), frozenset({3, 4, 5})}
SHUFFLED = [(node, TRUTH[node]) for node in (3, 0, 5, 1, 4, 2)]
WORDS = [(node, ["far left", "right"][label]) for node, label in SHUFFLED]
LETTERS = [("abcdef"[source], "abcdef"[target]) for source, target in EDGES]

FORMS = {
    "pairs": lines(rows=SHUFFLED),
    "pairs, twice": lines(rows=SHUFFLED * 2),
    "header": "Node;Community\n" + lines("{};{}", SHUFFLED),
    "unusual header": "who,side\n" + lines("{},{}", WORDS),
    "header behind #": "# side, id\n" + lines("{1},{0}", SHUFFLED),
    "header with spaces": "Node id Community id\n" + lines(rows=SHUFFLED),
    "ids last": "community,node\n" + lines("{1},{0}", SHUFFLED),
    "title": "Results of run 3\n\nid,group\n" + lines("{},{}", WORDS),
    "title, no header": "Results of run 3\n" + lines(rows=SHUFFLED),
    "pandas index": ",node,side\n" + lines("{},{},{}", [(row, *pair) for row, pair in enumerate(SHUFFLED)]),
    "pandas series": ",0\n" + lines("{},{}", SHUFFLED),
    "quoted labels": lines('{} "{}"', WORDS),
    "tabs and spaces in labels": lines("{}\t{}", WORDS).encode("utf-16"),
    "zero decimals": lines("{}.0,{}.0", SHUFFLED),
    "trailing separators": lines("{},{},,", SHUFFLED),
    "names and scores beside": "Id,Label,side,rank\n" + lines("{0},book {0},{1},0.{0}5", SHUFFLED),
    "sides": labels(values=[-1, -1, -1, 1, 1, 1]),
    "a label per line": "7\n7\n7\n0\n0\n0\n",
    "a word per line": "a\na\na\nb\nb\nb\n",
    "a label per line, header": "side\na\na\na\nb\nb\nb\n",
    "a label per line, title": "My labels\nside\n1\n1\n1\n2\n2\n2\n",
    "labels on one line": "0 0 0 1 1 1\n",
    "a community per line": "5\t4\t3\n0\t1\t2\n",
    "named communities": "left: 0 1 2\nright: 3 4 5\n",
    "communities with titles": "Community 0: 0 1 2\nCommunity 1: 3 4 5\n",
    "bands": "id,age\n" + labels('{},"[{},9]"'),
    "Infomap": "# v2\n# node_id module flow\n" + lines("{} {} 0.1", SHUFFLED),
    "Infomap tree": "# path flow name node_id\n" + lines('{1}:{0} 0.1 "n {0}" {0}', SHUFFLED),
    "Pajek": "*Vertices 6\n1\n1\n1\n2\n2\n2\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_triangles(save, form):
    path = save(FORMS[form])
    assert groups(load(EDGES, truth=path)) == TRIANGLES
    assert evaluate(EDGES, TRUTH, path).summary["ari"].tolist() == [1]


@pytest.mark.parametrize(
    ("text", "n_communities"),
    [("0 1\n2 3\n4 5\n", 3), ("0 1 2 3\n4 5\n", 2), ("0,1,2,3\n4,,,\n5,,,\n", 3), ("0 1 2 3 4 5", 1)],
)
def test_lines_of_members_are_not_a_table(save, text, n_communities):
    assert load(EDGES, truth=save(text)).n_true_communities == n_communities


@pytest.mark.parametrize(
    "text",
    [
        labels() + "3 0\n",
        labels("{}\t{} ", [1, 1, 1, "1 2", 2, 2]),
        labels("{},{}", [1, 1, 1, "1,2", 2, 2]),
        "node,side\n" + labels("{},{}", [1, 1, 1, "1;2", 2, 2]),
        "node,side\n" + labels('{},"{}"', [[1], [1], [1], [1, 2], [2], [2]]),
    ],
)
def test_overlap_is_refused_naming_the_node(save, text):
    with pytest.raises(InputError, match=r"node 3 .*verlapping"):
        load(EDGES, truth=save(text))


@pytest.mark.parametrize("text", ["0 1 2 3\n3 4 5\n", "0 1 3\n2 3 4\n5\n", "0 1 2 3\n3 4 5 6\n"])
def test_lines_of_members_may_overlap(save, text):
    assert load(EDGES, truth=save(text)).truth.sets() == [set(map(int, line.split())) for line in text.splitlines()]


def test_every_column_but_ids_and_truth_is_a_partition(save):
    path = save("id,truth,same,none,one\n" + lines("{0},{1},{1},,5", SHUFFLED))
    scores = evaluate(EDGES, path, path, truth_column="truth")
    summary = scores.summary.set_index("name")
    assert summary["nmi"].dropna().to_dict() == {"same": 1, "one": 0}
    assert summary.loc["none"].drop("n_unassigned").isna().all()
    assert scores.nodes.query("name == 'none'")["ib"].isna().all()
    assert "'none'" in scores.notes[-1]
    assert evaluate(EDGES, path, path, predicted_columns=["ONE", 2]).summary["name"].tolist() == ["one", "truth"]


def test_a_column_is_the_truth_by_content_not_by_name(save):
    truth, predicted = save("id,side\n" + labels("{},{}")), save("id,side,other\n" + labels("{},5,{}"))
    assert evaluate(EDGES, truth, predicted).summary["name"].tolist() == ["side", "other"]


def test_arrays_saved_by_numpy(save):
    assert evaluate(EDGES, TRUTH, save("0 0 0 1 1 1\n1 1 1 1 1 1\n")).summary["nmi"].tolist() == [1, 0]
    by_columns = save(labels("{1} 0"))
    with pytest.raises(InputError, match="--predicted-format lines"):
        evaluate(EDGES, TRUTH, by_columns, unassigned="singleton")
    assert evaluate(EDGES, TRUTH, by_columns, predicted_format="lines").summary["nmi"].tolist() == [1, 0]


def test_a_table_without_ids_is_in_node_order(save):
    assert evaluate(EDGES, TRUTH, save("a,b\n" + labels("{1},0"))).summary["nmi"].tolist() == [1, 0]


@pytest.mark.parametrize("missing", ["", "NA", "nan", "-1", "#N/A"])
def test_ways_of_writing_no_label(save, missing):
    path = save(labels("{},{}", [0, 0, 0, 2, 2, missing]))
    with pytest.raises(InputError, match=r"no label for node 5\..*--unassigned singleton"):
        evaluate(EDGES, TRUTH, path)
    summary = evaluate(EDGES, TRUTH, path, unassigned="singleton").summary
    assert summary[["n_communities", "n_unassigned"]].to_numpy().tolist() == [[3, 1]]


def test_na_among_words_is_a_label_only_in_quotes(save):
    path = save(labels("{},{}", ['"NA"', '"NA"', "NA", '"EU"', "EU", "NA"]))
    with pytest.raises(InputError, match=r"no label for node 2 .*unquoted NA, as in 2 cells"):
        load(EDGES, truth=path)
    data = load(EDGES, truth=path, unlabelled="keep")
    assert (data.community_ids.tolist(), data.truth.tolist()) == (["EU", "NA"], [1, 1, -1, 0, 0, -1])
    assert load(EDGES, truth=["NA"] * 3 + ["EU"] * 3).community_ids.tolist() == ["EU", "NA"]


@pytest.mark.parametrize("name", ["NA", '"NA"'])
def test_a_node_may_be_called_na(save, name):
    data = load([("NA", "b"), ("b", "c")], truth=save(f"node,side\n{name},x\nb,NA\nc,y\n"), unlabelled="keep")
    assert dict(zip(data.graph.node_ids, data.truth, strict=True)) == {"NA": 0, "b": -1, "c": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\n0\n0\n1\n1\n", "5 labels, but the graph has 6 nodes"),
        ("0\n0\n0\n0\n1\n1\n1\n", "7 labels"),
        (lines("n{} {}", SHUFFLED), "for other nodes"),
        (lines(rows=[(node + 1, label) for node, label in SHUFFLED]), "numbers the nodes from 1"),
        (labels() + "Total 6\n", "'Total'"),
        (labels(values=[0.1, 0.2, 0.3, 0.5, 0.5, 0.5]), "fractions"),
        ("id,a,b\n" + labels("{0},{1},{1}"), "id, a, b.*--truth-column"),
        ("node\n0\n1\n2\n3\n4\n5\n", "ids but no labels"),
        ("*Vertices 6\n1\n1\n1\n2\n2\n", "5 labels"),
        ("0 1\n2 3\n", "--truth-format"),
        ("id a b\n0 1 1\n1 1\n", "line 3 has fewer cells"),
    ],
)
def test_a_doubtful_truth_is_refused_even_when_nodes_may_be_dropped(save, text, message):
    with pytest.raises(InputError, match=message):
        load(EDGES, truth=save(text), unlabelled="drop")


def test_a_column_for_each_community_is_not_taken_for_some_labels(save):
    with pytest.raises(InputError, match="each column listed a community") as refusal:
        load(EDGES, truth=save("A,B\n0,3\n1,4\n2,5\n"))
    assert "--unlabelled" not in str(refusal.value)


def test_ids_in_a_late_column_of_numbers_must_be_named(save):
    path = save("side,who\n" + lines("{1},{0}", SHUFFLED))
    with pytest.raises(InputError, match="'who' could be the node ids"):
        evaluate(EDGES, TRUTH, path)
    assert evaluate(EDGES, TRUTH, path, id_column="who").summary["ari"].tolist() == [1]


def test_labels_without_ids_need_an_order_of_the_names(save):
    truth = save("0\n0\n0\n1\n1\n1\n")
    assert groups(load(save(lines(rows=LETTERS)), truth=truth)) == {frozenset("abc"), frozenset("def")}
    with pytest.raises(InputError, match="no one order"):
        load(save(lines(rows=LETTERS[::-1])), truth=truth)


def test_a_first_row_of_names_may_be_an_isolated_node(save):
    rows = lines("{},{}", zip("abcdef", "xxxyyy", strict=True))
    assert load(LETTERS, truth=save("g,x\n" + rows)).graph.n_isolated == 1
    with pytest.raises(InputError, match="--truth-header"):
        load(LETTERS, truth=save("g,z\n" + rows))
    assert load(LETTERS, truth=save("g,z\n" + rows), truth_header=False).n_true_communities == 3
    assert load(LETTERS, truth=save("student,house\n" + rows)).graph.n_nodes == 6


def test_a_workbook_holds_both_graph_and_truth(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["A barbell"]}).to_excel(book, sheet_name="Read me")
        pd.DataFrame(EDGES, columns=["From", "To"]).to_excel(
            book, sheet_name="Edges", startrow=2, startcol=1, index=False
        )
        pd.DataFrame(SHUFFLED, columns=["id", "side"]).to_excel(book, sheet_name="Sides")
    with pytest.raises(InputError, match=r"Edges, Sides.*--truth-sheet"):
        load(path, truth=path)
    assert groups(load(path, truth=path, truth_sheet="Sides")) == TRIANGLES
