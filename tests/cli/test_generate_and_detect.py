"""`gpufair generate` and `gpufair detect` write what gpufair and other tools read back."""

import io
import json

import networkx as nx
import pandas as pd
import pytest

import gpufair
from formats.kit import EDGES, lines, save  # noqa: F401
from gpufair.generators import GENERATORS
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811

ABCD = "generate", "abcd", "--n", 400, "--xi=0.1", "--max-community", 200


def test_generated_files_are_the_generated_graph(command, tmp_path):
    for seed in (1, 2):
        assert command(*ABCD, "--seed", seed, "--out", tmp_path)[:2] == (0, "")
    drawn = gpufair.generate("abcd", n=400, xi=0.1, max_community=200, seed=2)
    data = gpufair.load(tmp_path / "edges.csv", truth=tmp_path / "truth.csv")
    assert (data.graph.digest, data.truth.tolist()) == (drawn.graph.digest, drawn.truth.tolist())
    assert len(nx.from_pandas_edgelist(pd.read_csv(tmp_path / "edges.csv")).edges) == drawn.graph.n_edges
    assert json.loads((tmp_path / "generated.json").read_text())["parameters"]["xi"] == 0.1


def test_generated_weights_and_groups_read_back(command, tmp_path):
    model = "generate", "lfr", "--n", 1000, "--mu", 0.3, "--out", tmp_path
    assert command(*model, "--weight-mu", 0.2, "--group-shares", "0.7,0.3")[0] == 0
    drawn = gpufair.generate("lfr", n=1000, mu=0.3, weight_mu=0.2, group_shares=[0.7, 0.3]).graph
    graph = gpufair.load(tmp_path / "edges.csv", groups=tmp_path / "groups.csv").graph
    assert (graph.digest, graph.groups.tolist()) == (drawn.digest, drawn.groups.tolist())
    assert command(*model)[0] == 0
    assert not (tmp_path / "groups.csv").exists()


def test_a_terminal_that_lacks_a_letter_gets_its_escape(command, save, monkeypatch):
    spec = save('[[graphs]]\nname = "Zoë"\ndataset = "karate"\n[[methods]]\nname = "single"\n', "s.toml")
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    assert command("sweep", spec, "--out", spec.parent / "out", "--dry-run")[0] == 0
    assert rb"Zo\xeb" in terminal.buffer.getvalue()


def test_help_lists_each_model_s_parameters(command):
    for name, generator in GENERATORS.all().items():
        status, output, _ = command("generate", name, "--help")
        assert status == 0
        assert all(f"--{parameter.name.replace('_', '-')} " in output for parameter in generator.parameters)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("abdc --n 400", "Did you mean 'abcd'"),
        ("abcd --n 400", "needs xi"),
        ("abcd --n 400 --xi 2", "from 0 to 1"),
        ("abcd --n 400 --xi", "--xi needs a value"),
        ("abcd --n 400 --xi 0.1 --size 3", "Unknown parameter"),
        ("abcd 400", "Unexpected '400'"),
    ],
)
def test_bad_parameters_write_nothing(command, tmp_path, arguments, message):
    status, _, notes = command("generate", "--out", tmp_path / "out", *arguments.split())
    assert (status, message in notes, list(tmp_path.iterdir())) == (2, True, [])


def test_other_files_are_not_replaced(command, save, tmp_path):
    path = save("source,target\n1,2\n", "edges.csv")
    assert "--overwrite" in command(*ABCD, "--out", tmp_path)[2]
    assert "--overwrite" in command("detect", "karate", "--method", "leiden", "--out", path)[2]
    assert "replace the input" in command("detect", path, "--method", "leiden", "--out", path, "--overwrite")[2]
    assert path.read_text() == "source,target\n1,2\n"


def test_detected_labels_come_back_under_awkward_names(command, save, tmp_path):
    names = ["=1+1", "007", "NA", "#tag", "a,b", "é"]
    graph = save("from,to\n" + lines('"{}","{}"', [(names[source], names[target]) for source, target in EDGES]))
    out = tmp_path / "labels.csv"
    assert command("detect", graph, "--method", "leiden", "--seeds", 2, "--out", out)[:2] == (0, "")
    table = pd.read_csv(out, keep_default_na=False)
    assert table.columns.tolist() == ["node", "leiden seed 0", "leiden seed 1"]
    assert set(table["node"]) == {"'=1+1", *names[1:]}
    assert gpufair.evaluate(graph, [set(names[:3]), set(names[3:])], out).summary["ari"].tolist() == [1, 1]


def test_detect_asks_for_k_without_a_truth(command, save, tmp_path):
    status, _, notes = command("detect", save(lines()), "--method", "spectral", "--out", tmp_path / "labels.csv")
    assert (status, "--parameter k=N" in notes) == (2, True)
