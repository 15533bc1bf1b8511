"""`sample` draws nodes fairly, and a table that it wrote can be filled in, saved in any way and extended."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import InputError
from samples import cliques
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811

SIZES = [40] * 10
# One node in twenty is of the rare group.
KIND = np.where(np.arange(400) % 20 == 0, "rare", "common")
DATA = cliques(SIZES)
GRAPH = replace(DATA.graph, groupings={"kind": KIND})


def filled(table, n_rows=None):
    table = table.copy()
    rows = table.index[:n_rows]
    table.loc[rows, "truth"] = [f"team {int(node) // 40}" for node in table.loc[rows, "id"]]
    return table


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(GRAPH.edges, columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": range(400), "kind": KIND}).to_csv("people.csv", index=False)
    return tmp_path


def test_a_rare_group_gets_enough_rows_and_the_weights_undo_that():
    table = gpufair.sample(GRAPH, 50)
    by_kind = table.groupby(KIND[table["id"]])["stands_for"]
    assert table["id"].is_unique
    assert by_kind.size().to_dict() == {"common": 38, "rare": 12}
    assert by_kind.sum().to_dict() == pytest.approx({"common": 380, "rare": 20}, rel=0.01)


def test_each_node_is_drawn_as_often_as_its_weight_says():
    stood_for = np.zeros(400)
    for seed in range(300):
        table = gpufair.sample(GRAPH, 50, seed=seed)
        stood_for[table["id"]] += table["stands_for"] / 300
    assert stood_for.reshape(10, 40).mean(axis=1) == pytest.approx(1, abs=0.1)
    assert stood_for.min() > 0.4


def test_the_seed_decides_the_draw():
    assert gpufair.sample(GRAPH, seed=3).equals(gpufair.sample(GRAPH, seed=3))
    assert set(gpufair.sample(GRAPH, seed=3)["id"]) != set(gpufair.sample(GRAPH, seed=4)["id"])


def test_a_graph_smaller_than_the_sample_is_drawn_whole():
    table = gpufair.sample("karate", 50)
    assert (len(table), set(table["stands_for"])) == (34, {1})


def test_too_many_groups_for_the_sample_are_left_aside_with_a_warning():
    many = replace(DATA.graph, groupings={"street": np.arange(400) % 40})
    with pytest.warns(UserWarning, match="too few to compare the 40 groups by street"):
        assert set(gpufair.sample(many, 50)["stands_for"]) == {8}


def test_extending_keeps_every_row_and_cell_whatever_the_seed():
    first = filled(gpufair.sample(GRAPH, 30), 20).assign(remark=[f"r{row}" for row in range(30)])[::-1]
    longer = gpufair.sample(GRAPH, 80, seed=9, extend=first)
    kept = ["id", "truth", "remark"]
    assert longer[kept][:30].fillna("").to_numpy().tolist() == first[kept].fillna("").to_numpy().tolist()
    assert (len(longer), longer["id"].is_unique, longer["truth"][30:].isna().all()) == (80, True, True)
    assert longer["stands_for"].sum() == pytest.approx(400, rel=0.01)


@pytest.mark.parametrize(
    ("change", "graph", "message"),
    [
        (lambda table: table, DATA.graph, "drawn with other protected groups"),
        (lambda table: table.drop(columns="stands_for"), GRAPH, "lacks the columns id and stands_for"),
        (lambda table: pd.concat([table, table[:1]]), GRAPH, "twice"),
        (lambda table: table.assign(id=table["id"] + 1000), GRAPH, "which the graph lacks"),
    ],
)
def test_a_table_that_cannot_be_extended_soundly_is_refused(change, graph, message):
    with pytest.raises(InputError, match=message):
        gpufair.sample(graph, 80, extend=change(gpufair.sample(GRAPH, 50)))


SAVED = {
    "as written": lambda table: table.to_csv("t.csv", index=False) or "t.csv",
    "sorted": lambda table: table.sort_values("truth").to_csv("t.csv", index=False) or "t.csv",
    "by a German Excel": lambda table: (
        table.to_csv("t.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n") or "t.csv"
    ),
    "as a workbook": lambda table: table.to_excel("t.xlsx", index=False) or "t.xlsx",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=list(SAVED))
def test_a_partly_filled_table_scores_and_extends_alike_however_it_was_saved(files, save):
    table = filled(gpufair.sample(GRAPH, 50), 40)
    halves = np.arange(400) // 20
    path = save(table)
    expected = gpufair.evaluate(GRAPH, table, halves).summary["ib_rms"].item()
    assert gpufair.evaluate(GRAPH, path, halves).summary["ib_rms"].item() == pytest.approx(expected)
    assert any("leaves 10 of its 50 rows blank" in note for note in gpufair.load(GRAPH, truth=path).notes)
    longer = gpufair.sample(GRAPH, 60, extend=path)
    assert longer.set_index("id")["truth"].dropna().to_dict() == table.set_index("id")["truth"].dropna().to_dict()


def test_the_command_extends_its_table_in_place_and_keeps_a_copy(files, command):
    draw = "sample", "edges.csv", "--groups", "people.csv", "--out", "to_label.csv"
    assert command(*draw)[0] == 0
    filled(pd.read_csv("to_label.csv", dtype={"truth": object})).to_csv("to_label.csv", index=False)
    done = (files / "to_label.csv").read_bytes()

    status, _, errors = command(*draw)
    assert (status, "already has 50 rows" in errors, (files / "to_label.csv").read_bytes()) == (2, True, done)
    assert command(*draw, "--n", 70)[0] == 0
    assert (files / "to_label.csv.bak").read_bytes() == done
    assert pd.read_csv("to_label.csv")["truth"].notna().tolist() == [True] * 50 + [False] * 20


def test_the_command_replaces_no_other_file(files, command):
    (files / "notes.csv").write_text("what,when\nlunch,noon\n")
    for out in ("notes.csv", "edges.csv"):
        before = (files / out).read_bytes()
        assert command("sample", "edges.csv", "--out", out)[0] == 2
        assert (files / out).read_bytes() == before


def test_a_label_that_looks_like_a_formula_stays_text_and_stays_one_community(files, command):
    table = gpufair.sample(DATA.graph, 10).assign(truth=["=A1", "+north"] * 5)
    table.to_csv("t.csv", index=False)
    for n in (20, 30):
        assert command("sample", "edges.csv", "--out", "t.csv", "--n", n)[0] == 0
    assert not pd.read_csv("t.csv")["truth"].dropna().str.match("[=+]").any()
    assert sorted(gpufair.load("edges.csv", truth="t.csv").community_ids) == ["+north", "=A1"]
