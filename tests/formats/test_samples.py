"""A table of sampled nodes, as people fill it in and spreadsheets save it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from formats.kit import advice_in
from gpufair import InputError, evaluate, load

RING = nx.cycle_graph(30)
# Four nodes of a group of 25, and two of a group of 5.
TABLE = pd.DataFrame(
    {
        "id": [3, 8, 17, 21, 26, 29],
        "truth": ["left", "left", "right", "right", "right", "left"],
        "stands_for": [6.25] * 4 + [2.5] * 2,
        "name": list("abcdef"),
    }
)


def sample_of(data):
    drawn = np.flatnonzero(data.labelled)
    return {data.graph.node_ids[node]: (data.community_ids[data.truth[node]], data.stands_for[node]) for node in drawn}


SAVES = {
    "as written": lambda path: TABLE.to_csv(path, index=False),
    "sorted": lambda path: TABLE.sort_values("truth", ascending=False).to_csv(path, index=False),
    "columns moved": lambda path: TABLE.iloc[:, ::-1].to_csv(path, index=False),
    "with remarks": lambda path: TABLE.assign(remark=["sure", "", "", "ask Bo", "", ""]).to_csv(path, index=False),
    "truth renamed": lambda path: TABLE.rename(columns={"truth": "side"}).to_csv(path, index=False),
    "typed": lambda path: TABLE.assign(truth=["left ", "left", "right", "Right", "right", "left"]).to_csv(path),
    "German Excel": lambda path: TABLE.to_csv(path, sep=";", decimal=",", index=False, lineterminator="\r\n"),
    "Unicode text": lambda path: TABLE.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "workbook": lambda path: TABLE.to_excel(path, index=False),
}


@pytest.mark.parametrize("how", SAVES)
def test_a_table_with_stands_for_is_a_sample(tmp_path, how):
    SAVES[how](path := tmp_path / ("table.xlsx" if how == "workbook" else "table.csv"))
    data = load(RING, truth=path)
    assert sample_of(data) == {row.id: (row.truth, row.stands_for) for row in TABLE.itertuples()}
    assert "as a random sample" in data.notes[0] and "blank" not in " ".join(data.notes)
    assert sample_of(load(RING, truth=TABLE)) == sample_of(data)


@pytest.mark.parametrize("blank", ["", " ", "?", "NA"])
def test_a_blank_row_is_taken_over_by_those_drawn_like_it(save, blank):
    table = TABLE.assign(truth=["left", "left", "right", "right", blank, "left"])
    data = load(RING, truth=save(table.to_csv(index=False)))
    assert [weight for _, weight in sample_of(data).values()] == [6.25] * 4 + [5]
    assert "leaves 1 of its 6 rows blank. The estimates assume" in data.notes[-1]


def test_a_group_that_nobody_labelled_is_said(save):
    data = load(RING, truth=save(TABLE.assign(truth=[*TABLE["truth"][:4], "", ""]).to_csv(index=False)))
    assert data.stands_for.sum() == 30
    assert "For 2 of them there is no such labelled node" in data.notes[-1]


@pytest.mark.parametrize(
    "counts", [["1,200", "1,200", "600"], ["1.200", "1.200", "600"], ["1.200,0", "1.200,0", "600"]]
)
def test_thousands_are_told_from_decimals_by_the_total(save, counts):
    text = "id;truth;stands_for\n" + "".join(f"{node};a;{count}\n" for node, count in enumerate(counts))
    assert load(nx.path_graph(3000), truth=save(text)).stands_for[:3].tolist() == [1200, 1200, 600]
    if counts[0] != "1.200,0":
        few = load(nx.path_graph(5), truth=save(text.replace("600", "2"))).stands_for
        assert few[0] / few[2] == pytest.approx(0.6)


def test_ids_get_back_the_zeros_that_a_spreadsheet_took(save):
    data = load(nx.relabel_nodes(RING, "{:03}".format), truth=save(TABLE.to_csv(index=False)))
    assert (data.graph.n_nodes, list(sample_of(data))) == (30, ["003", "008", "017", "021", "026", "029"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"truth": ""}, "its column 'truth' is empty"),
        ({"stands_for": [6.25] * 4 + [2.5, None]}, "beside the label of node 29.*--unlabelled keep"),
        ({"id": [3, 8, 17, 21, 26, 46000]}, "node 46000, which the graph lacks"),
    ],
)
def test_a_spoilt_sample_is_refused(save, change, message):
    with pytest.raises(InputError, match=message):
        load(RING, truth=save(TABLE.assign(**change).to_csv(index=False)))


def test_keep_scores_the_labelled_nodes_alone():
    assert load(RING, truth=TABLE, unlabelled="keep").stands_for is None
    halves = np.arange(30) // 15
    assert evaluate(RING, TABLE, halves).summary["ib_mean"][0] > 0


def test_missing_labels_explain_both_ways_to_go_on():
    with pytest.raises(InputError, match=r"just the labelled nodes.*drawn at random") as refusal:
        load(RING, truth=TABLE[["id", "truth"]])
    assert list(advice_in(refusal)) == ["--unlabelled keep", "--unlabelled sample"]
