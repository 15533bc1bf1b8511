"""Hierarchies from Infomap's trees, from paths and from several columns."""

import json

import infomap
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from formats.kit import EDGES, labels, lines
from gpufair import Hierarchy, evaluate, load
from gpufair.cli.app import app

COARSE = [0, 0, 0, 0, 1, 1]
FINE = [0, 0, 1, 1, 2, 2]
# The second module has no modules of its own, so its branch ends early.
TREE = ["1:1:1", "1:1:2", "1:2:1", "1:2:2", "2:1", "2:2"]
SUBJECTS = ["People/Artists", "People/Artists", "People/Kings", "People/Kings", "Maths", "Maths"]
FORMS = {
    "p.tree": "# path flow name node_id\n" + labels('{1} 0.1 "{0}" {0}', TREE),
    "bare.tree": labels('{1} 0.1 "{0}" {0}', TREE),
    "p.ftree": "# path flow name node_id\n" + labels('{1} 0.1 "{0}" {0}', TREE) + "*Links undirected\n1 2 0.1\n",
    "slashes.csv": "node,subject\n" + labels("{},{}", SUBJECTS),
    "arrows.csv": "node,subject\n" + labels("{},{}", SUBJECTS).replace("/", " > "),
    "lines.txt": labels("{1}", SUBJECTS),
}


@pytest.mark.parametrize("name", FORMS)
def test_paths_are_levels_when_asked_for_or_beside_a_truth_with_levels(save, name):
    path, tree = save(FORMS[name], name), Hierarchy([COARSE, FINE])
    data = load(EDGES, truth=path, truth_format="paths")
    assert [level.n_true_communities for level in data.by_level.values()] == [2, 3, 3]
    for scores in (evaluate(data, None, tree), evaluate(EDGES, tree, path)):
        assert scores.summary["ib_mean"].tolist() == pytest.approx([0, 0, 0])
        assert scores.summary["hmi"].iloc[-1] == pytest.approx(1)
    for flat in (COARSE, FINE):
        assert evaluate(EDGES, flat, path, predicted_format="paths").summary["ari"].tolist() == [1]


@pytest.mark.parametrize("name", FORMS)
def test_otherwise_a_tree_gives_its_top_modules_and_a_path_is_one_label(save, name):
    path, flat = save(FORMS[name], name), COARSE if name.endswith("tree") else FINE
    data = load(EDGES, truth=path)
    assert evaluate(data, None, flat).summary["ari"].tolist() == [1]
    assert "--truth-format paths reads all levels" in data.notes[-1]
    assert evaluate(EDGES, flat, path).summary["ari"].tolist() == [1]


def test_a_slash_in_a_label_is_no_path():
    departments = ["R&D/IT", "R&D/IT", "Sales", "Sales", "N/A", "N/A"]
    assert len(load(EDGES, truth=departments).notes) == 1
    assert "predicted_level" not in evaluate(EDGES, Hierarchy([COARSE, FINE]), departments).summary.dropna(axis=1)
    data = load(EDGES, truth=[*SUBJECTS[:4], "N/A", "N/A"], truth_format="paths")
    assert data.by_level["1"].community_ids.tolist() == ["N/A", "People"]


def test_a_tree_that_infomap_wrote(tmp_path):
    graph = nx.disjoint_union_all([nx.ring_of_cliques(4, 4)] * 12)
    graph.add_edges_from((16 * ring + 2, (16 * ring + 19) % 192) for ring in range(12))
    search = infomap.Infomap(silent=True, seed=1)
    search.add_links(graph.edges)
    result = search.run()
    search.write_flow_tree(str(path := tmp_path / "rings.ftree"))
    modules = np.array([own for _, own in sorted(result.multilevel_modules().items())]).T
    assert len(modules) > 1
    assert evaluate(graph, Hierarchy(modules), path).summary["hmi"].iloc[-1] == pytest.approx(1)


def test_the_subjects_of_wikispeedia_are_its_columns_of_levels(test_data):
    folder = test_data / "real/wikispeedia"
    data = load(folder / "edges.csv", truth=folder / "nodes.csv", truth_column="truth", truth_format="paths")
    people = pd.read_csv(folder / "nodes.csv", index_col="id")
    for level, column in (("1", "level1"), ("2", "level2"), ("3", "truth")):
        assert evaluate(data.by_level[level], None, people[column]).summary["ari"].tolist() == [1]


def test_the_command_takes_several_truth_columns(save):
    table = save("id,grade,class,found\n" + lines("{},{},{},{}", zip(range(6), COARSE, FINE, FINE, strict=True)))
    arguments = (
        f"evaluate {save(lines())} --truth {table} --truth-column class --truth-column grade --predicted {table}"
    )
    rows = json.loads(CliRunner().invoke(app, [*arguments.split(), "--json"]).stdout)["partitions"]
    assert [(row["name"], row["level"]) for row in rows] == [("found", "grade"), ("found", "class"), ("found", "all")]
    assert rows[1]["ib_mean"] == 0
