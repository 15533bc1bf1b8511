"""What the report says was used and left out, and the methods that saw less than others."""

from dataclasses import replace

import numpy as np
import pytest

import gpufair
from samples import cliques
from sweep.kit import method, sweep, write_spec  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.xdist_group("report")


def test_a_method_that_ignores_weights_is_marked_everywhere(sweep, tmp_path):
    data = cliques([5, 6, 7])
    rows = "".join(f"{a},{b},{1 + (a + b) % 3},9\n" for a, b in [*data.graph.edges, (0, 1), (2, 2)])
    (tmp_path / "edges.csv").write_text(f"source,target,weight,age\n{rows}")
    (tmp_path / "truth.csv").write_text("node,community\n" + "".join(map("{},{}\n".format, range(18), data.truth)))
    graphs = "[[graphs]]\nfile = 'edges.csv'\ntruth = 'truth.csv'\n"
    outcome = sweep(write_spec(tmp_path, graphs, method("mcode"), method("cnm"), seeds=1), tmp_path / "out")
    scores = gpufair.compare(tmp_path / "edges.csv", ["mcode", "cnm"], truth=tmp_path / "truth.csv")
    assert scores.marks() == ["‡", ""]
    for text in (str(outcome), str(gpufair.Report(scores))):
        assert "cnm‡" not in text
        assert "mcode‡" in text
        assert "‡ Was run without the graph's weights" in " ".join(text.split())
    assert "It was run without the graph's weights." in gpufair.Report(scores, methods="mcode").answer()
    page = gpufair.write_report(tmp_path / "out", figures="none").read_text()
    for said in (
        "edges with weights from “weight”",
        "“age”",
        "1 self-loop",
        "whose weights were added up",
        "no weights",
    ):
        assert said in page


def test_a_partial_truth_gives_views_of_the_labelled_nodes_by_name(tmp_path):
    data, known = cliques([8, 9, 10]), np.arange(27) % 3 > 0
    graph = replace(data.graph, node_values={"Label": np.array([f"n{node}" for node in range(27)], object)})
    data = gpufair.Dataset.from_labels(graph, np.asarray(data.truth), labelled=known)
    scores = gpufair.evaluate(
        data, predicted=np.where(np.isin(np.arange(27), [3, 10]), 2, np.repeat([0, 1, 2], [8, 9, 10]))
    )
    report = gpufair.Report(scores)
    worst = report.table("worst_nodes").iloc[0]
    assert worst[["name", "node", "degree"]].tolist() == ["n10", "10", 8]
    assert worst["ib"] == pytest.approx(scores.nodes["ib"].max())
    assert len(scores.nodes) == 18
    assert "9 unlabelled nodes" in report.write(tmp_path, figures="none").read_text()


def test_a_store_of_scores_alone_has_an_answer_and_says_what_it_cannot_show(sweep, tmp_path):
    data = cliques([6, 7, 8])
    data = replace(data, graph=replace(data.graph, groups=np.arange(21) % 2))
    spec = {"keep": "scores", "seeds": 3, "graphs": [{"data": data, "name": "g"}], "methods": ["single", "leiden"]}
    assert "cannot be tested against chance" in " ".join(str(sweep(spec, tmp_path)).split())
    report = gpufair.Report(tmp_path)
    assert report.best() == "leiden"
    assert "Nodes and communities cannot be named" in report.answer()
    page = report.write(figures="none").read_text()
    assert all(
        said in page for said in ("keep = &#34;scores&#34;", "Not tested", "what was left out of it is not known")
    )
    assert "damaged" not in page
