"""`gpufair evaluate`, as a user meets it."""

import json

import pandas as pd
import pytest

import gpufair
from formats.kit import labels, lines, save  # noqa: F401
from gpufair.backend import gpu_problem
from samples import SCORE_COLUMNS, cliques
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def barbell(save, tmp_path, monkeypatch):
    """Work in a folder with the barbell, its truth and a prediction, and return the start of a command."""
    monkeypatch.chdir(tmp_path)
    save(lines() + "3 2\n0 0\n", "edges.txt")
    save(labels(), "truth.txt")
    save(labels(values=[0, 0, 0, 0, 1, 1]), "found.txt")
    return "evaluate", "edges.txt", "--truth", "truth.txt"


def test_json_is_all_that_is_printed(command, barbell):
    status, output, notes = command(*barbell, "--predicted", "found.txt", "--json")
    result = json.loads(output)
    assert status == 0
    assert result["graph"] == {
        "n_nodes": 6, "n_edges": 7, "n_self_loops": 1, "n_duplicates": 1, "n_isolated": 0, "n_true_communities": 2
    }  # fmt: skip
    (partition,) = result["partitions"]
    assert list(partition) == ["name", *SCORE_COLUMNS]
    assert (partition["name"], partition["ari"], partition["phi_size_f1"]) == ("found", pytest.approx(12 / 37), None)
    assert notes.count("\n") == notes.count("1 self-loop") == 1


def test_the_table_shows_mean_ib_beside_ib_g(command, barbell):
    _, output, _ = command(*barbell, "--predicted", "found.txt", "--predicted", "truth.txt")
    assert [" ".join(line.split()) for line in output.splitlines()[:3]] == [
        "RMS IB AMI mean IB IB_G found",
        "truth 0.000 1.000 0.000 0.000 2 recommended",
        "found† 0.323 0.355 0.247 0.209 2 AMI < half best",
    ]


def test_a_small_comparison_fits_a_screen_and_ends_with_the_answer(command):
    methods = [word for name in ("leiden", "louvain", "infomap", "cnm") for word in ("--method", name)]
    output = command("evaluate", "karate", *methods, "--repair", "--seeds", 10)[1]
    table, _, answer = output.split("\n\n")
    assert len(output.splitlines()) <= 30
    assert answer.startswith("Use ")
    assert sum(line.startswith(("leiden", "louvain", "infomap", "cnm")) for line in table.splitlines()) == 8
    everything = command("evaluate", "karate", *methods, "--repair", "--seeds", 10, "--all")[1]
    assert everything.endswith(output)
    assert all(text in everything for text in ("leiden repair=true seed 9", "NF1", "Worst-served nodes"))


def test_the_tables_fit_80_columns_whatever_the_names():
    names = ["x" * 100, "a\x1b[31m\nb", "Label Propagation"]
    scores = gpufair.evaluate(cliques([3, 3]), predicted=[[0, 0, 0, 0, 1, 1]] * 3, names=names)
    text = gpufair.Report(scores).as_text(everything=True)
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text


def test_methods_take_seeds_and_parameters(command):
    methods = "--method", "leiden", "--method", "spectral", "--method", "louvain"
    settings = "-p", "louvain.resolution=0.01", "-p", "resolution=3"
    _, output, notes = command("evaluate", "karate", *methods, *settings, "--seed", 5, "--seeds", 2, "--json")
    found = {partition["name"]: partition["n_communities"] for partition in json.loads(output)["partitions"]}
    assert found["leiden seed 6"] > 6
    assert (found["spectral seed 5"], found["louvain seed 5"], len(found)) == (2, 1, 6)
    assert "spectral was given the true number of communities, k = 2" in notes
    assert "true number" not in command("evaluate", "karate", "--method", "spectral", "-p", "k=3")[2]


def test_reading_options_reach_the_reader(command, barbell, save):
    save("x;y;z\n" + lines("a;{};{}") + "a;7;8\n", "edges.txt")
    save(labels(values=[0, 0, 0, 1, 1, 1, "", 2, 2]), "truth.txt")
    options = "--columns", "y,z", "--header", "--separator", "semicolon", "--largest-component"
    _, output, _ = command(*barbell, *options, "--predicted", "truth.txt", "--json")
    assert json.loads(output)["graph"]["n_nodes"] == 6


def test_out_holds_the_tables_and_can_be_written_again(command, barbell, tmp_path):
    for predicted in ("truth.txt", "found.txt"):
        assert command(*barbell, "--predicted", predicted, "--out", "new/out", "--no-report")[0] == 0
    tables = {path.stem: pd.read_csv(path) for path in (tmp_path / "new/out").glob("*.csv")}
    assert {name: len(table) for name, table in tables.items()} == {
        "summary": 1,
        "communities": 2,
        "nodes": 6,
        "trends": 9,
    }
    assert tables["nodes"]["ib"].mean() == pytest.approx(0.2467092487)


def test_out_replaces_neither_an_input_nor_a_stranger(command, barbell, save):
    path = save(labels(), "nodes.csv")
    assert "replace the input" in command(*barbell, "--predicted", path, "--out", ".", "--overwrite")[2]
    assert "--overwrite" in command(*barbell, "--predicted", "found.txt", "--out", ".")[2]
    assert path.read_text() == labels()
    assert command(*barbell, "--predicted", "found.txt", "--out", ".", "--overwrite", "--no-report")[0] == 0


MISTAKES = {
    "--predicted nothing.txt": "There is no file nothing.txt",
    "--predicted short.txt": "2 labels, but the graph has 6 nodes",
    "--predicted other.txt": "is for other nodes",
    "--predicted gap.txt": "no label for node 5",
    "--predicted found.txt --predicted-column x": "no column 'x'",
    "--method leidn": "Did you mean 'leiden'",
    "--method leiden -p resolution=high": "must be a number",
    "--method leiden --method louvain -p k=2": "Unknown parameter",
    "--method leiden --engine other": "Unknown engine",
    "--method leiden --predicted found.txt": "either --predicted",
    "--predicted found.txt --seeds 3": "are for --method",
    "--method leiden --unassigned none": "singleton",
    "--method leiden --format xml": "Choose from",
    **({"--method leiden --device cuda": "cannot run here"} if gpu_problem() else {}),
}


@pytest.mark.parametrize("arguments", MISTAKES)
def test_bad_input_gets_one_message_and_touches_nothing(command, barbell, save, tmp_path, arguments):
    save("0\n1\n", "short.txt")
    save(labels("1{} {}"), "other.txt")
    save(labels(values=[0, 0, 0, 1, 1]), "gap.txt")
    command(*barbell, "--predicted", "found.txt", "--out", "out", "--no-report")
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    for out in ("out", "fresh"):
        status, output, notes = command(*barbell, *arguments.split(), "--out", out)
        assert (status, output, notes.count("\n")) == (2, "", 1)
        assert MISTAKES[arguments] in notes
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    assert not (tmp_path / "fresh").exists()
