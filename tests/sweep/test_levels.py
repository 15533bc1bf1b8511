"""Several truths, hierarchies and labelled samples, from the sweep file to the store and back."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import Cover, Dataset, Hierarchy, Levels, load_results
from gpufair.store import Store, content_digest, load_labels, merge_stores, read_graph, rescore
from gpufair.store.adding import write_files
from gpufair.store.graphs import graph_files
from gpufair.store.schema import BUILT_IN_SCORES
from samples import same_partition
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811

N_NODES = 24
NODES = np.arange(N_NODES)
EDGES = [(a, b) for a in range(N_NODES) for b in range(a) if a // 4 == b // 4 or a - b == 5]


def tree(graph, *, seed):
    nodes = np.arange(graph.n_nodes)
    return Hierarchy([nodes // 12, nodes // (3 + seed)])


def unlucky(graph, *, seed):
    raise ValueError("no luck")


@pytest.fixture(scope="module")
def school(tmp_path_factory):
    folder = tmp_path_factory.mktemp("school")
    pd.DataFrame(EDGES, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    truths = {"grade": [f"G{node // 8}" for node in NODES], "class": NODES // 4 + 10, "club": NODES % 3}
    pd.DataFrame({"id": NODES, **truths}).to_csv(folder / "people.csv", index=False)
    return {"file": folder / "edges.csv", "truth": folder / "people.csv"}


def assert_same_scores(rows, summary):
    names = [name for name in summary if name in BUILT_IN_SCORES]
    np.testing.assert_allclose(rows[names].astype(float), summary[names].astype(float), atol=1e-12)


@pytest.mark.parametrize(
    ("columns", "levels"), [(["grade", "class"], ["grade", "class", "all"]), (["club", "class"], ["club", "class"])]
)
def test_a_job_is_detected_once_and_has_a_row_for_each_truth(sweep, school, tmp_path, columns, levels):
    methods = [{"name": "leiden", "matching": ["greedy", "optimal"]}, tree, unlucky]
    spec, out = {"seeds": 2, "graphs": [school | {"truth_column": columns}], "methods": methods}, tmp_path / "out"
    outcome = sweep(spec, out)
    rows = outcome.results()
    assert (outcome.n_planned, outcome.counts["ok"], outcome.n_failed) == (8, 6, 2)
    assert rows["level"].tolist() == levels * 8
    assert rows["n_true_communities"].tolist()[:2] == [3, 6]
    assert sorted(pq.read_table(out / "labels")["job"].to_pylist()) == sorted(set(rows.query("status == 'ok'")["job"]))

    data = gpufair.load(school["file"], truth=school["truth"], truth_column=columns)
    for job, found in rows.query("status == 'ok'").fillna({"matching": "greedy"}).groupby("job"):
        options = {"matching": found["matching"].iloc[0], "tie_seed": found["seed"].iloc[0]}
        assert_same_scores(found, gpufair.evaluate(data, None, load_labels(out, job), **options).summary)
        assert_same_scores(found, gpufair.load_scores(out, found["job"]).summary)
    assert rows.query("method == 'tree' and level != 'all'")["predicted_level"].notna().all()

    assert sweep(spec, out).n_run == 0
    assert merge_stores([out, out], tmp_path / "merged") == 8
    assert rescore(tmp_path / "merged", device="cpu") == 6
    sweep(out, tmp_path / "again", trust_code=True)
    for other in ("merged", "again"):
        assert_same_scores(load_results(tmp_path / other), rows)


def test_a_job_that_is_run_again_keeps_the_rows_of_one_run(sweep, school, tmp_path):
    spec = {"seeds": 2, "graphs": [school | {"truth_column": ["grade", "class"]}], "methods": ["leiden"]}
    sweep({**spec, "keep": "scores"}, tmp_path)
    assert sweep(spec, tmp_path).n_run == 2
    rows = pd.read_parquet(tmp_path / "results")
    assert (len(rows), rows["labels_part"].count(), len(pq.read_table(tmp_path / "superseded"))) == (6, 6, 6)


def test_a_list_of_lists_of_truths_is_an_axis(sweep, school, tmp_path):
    spec = {"graphs": [school | {"truth_column": [["club"], ["grade", "class"]]}], "methods": ["cnm"]}
    assert sorted(sweep(spec, tmp_path).results().groupby("graph").size()) == [1, 3]


def test_a_stored_graph_keeps_the_name_of_its_truth(sweep, school, tmp_path):
    sweep({"graphs": [school | {"truth_column": "class"}], "methods": [{"name": "leiden"}]}, tmp_path / "out")
    (edges,) = tmp_path.glob("out/graphs/*.edges.parquet")
    assert gpufair.load(edges).truth_column == "class"


def test_a_stored_hierarchy_comes_back_with_every_level(command, sweep, school, tmp_path):
    (job,) = sweep({"graphs": [school | {"truth_column": "class"}], "methods": [tree]}, tmp_path).results()["job"]
    found = load_labels(tmp_path, job)
    assert [level.nunique() for level in found] == [2, 8]
    assert command("labels", tmp_path, job, "--out", tmp_path / "tree.csv")[0] == 0
    exported = pd.read_csv(tmp_path / "tree.csv")
    assert exported.to_dict("list") == {"node": list(NODES), "level_1": list(found[0]), "level_2": list(found[1])}


@pytest.mark.parametrize("name", ["louvain", "infomap"])
def test_the_levels_of_a_built_in_method_survive_resuming_merging_and_rescoring(sweep, tmp_path, name):
    nodes = np.arange(640)
    teams, floors = nodes // 8, nodes // 64
    chance = np.select([np.equal.outer(teams, teams), np.equal.outer(floors, floors)], [0.95, 0.03], 0.0002)
    edges = np.argwhere(np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1))
    data = Dataset(gpufair.Graph.from_edges(edges, len(nodes)), Levels({"floor": floors, "team": teams}))
    spec, out = {"graphs": [data], "methods": [{"name": name, "levels": True}]}, tmp_path / "out"
    assert [sweep({**spec, "seeds": n_seeds}, out).n_run for n_seeds in (1, 3, 3)] == [1, 2, 0]
    assert merge_stores([out], tmp_path / "merged") == rescore(tmp_path / "merged", device="cpu") == 3

    trees = gpufair.detect(data.graph, name, seeds=range(3), levels=True, device="cpu")
    for store in (out, tmp_path / "merged"):
        for (job, seed), rows in load_results(store).groupby(["job", "seed"]):
            stored = load_labels(store, job)
            assert len(stored) == len(trees[seed]) > 1
            assert all(map(same_partition, map(np.asarray, stored), trees[seed]))
            assert rows["level"].tolist() == ["floor", "team", "all"]
            assert_same_scores(rows, gpufair.evaluate(data, None, trees[seed], tie_seed=seed).summary)


def test_a_sample_is_scored_as_one_and_is_another_graph_than_the_same_labels_kept(sweep, school, tmp_path):
    people = pd.read_csv(school["truth"])[["id", "class"]][::2]
    people.to_csv(tmp_path / "some.csv", index=False)
    table = {"file": school["file"], "truth": tmp_path / "some.csv", "unlabelled": ["keep", "sample"]}
    spec, out = {"graphs": [table], "methods": ["cnm"]}, tmp_path / "out"
    rows = sweep(spec, out).results()
    assert rows["graph_key"].nunique() == 2
    assert sweep(spec, out).n_run == 0
    assert merge_stores([out], tmp_path / "merged") == rescore(tmp_path / "merged", device="cpu") == 2
    repeated = sweep(out, tmp_path / "again").results()
    for unlabelled in ("keep", "sample"):
        data = gpufair.load(school["file"], truth=tmp_path / "some.csv", unlabelled=unlabelled)
        expected = gpufair.compare(data, ["cnm"], seeds=1).summary
        for found in (rows, load_results(tmp_path / "merged"), repeated):
            assert_same_scores(found[found["graph"].str.contains(unlabelled)], expected)
    assert "low" in gpufair.load_scores(out, rows["job"][1]).intervals


@pytest.mark.parametrize("is_sample", [False, True])
@pytest.mark.parametrize("kind", ["nested", "with a cover"])
def test_a_graph_comes_back_with_every_truth(tmp_path, kind, is_sample):
    graph, is_labelled = gpufair.Graph.from_edges(EDGES), NODES % 5 > 0

    def partly(labels):
        return Dataset.from_labels(graph, labels, labelled=is_labelled).truth

    second = partly(NODES // 4)
    if kind == "with a cover":
        second = Cover.from_pairs(np.append(NODES, 1), np.append(NODES // 4, 3), N_NODES)
    truth = Levels({"a:b": partly([f"G{node // 8}" for node in NODES]), "truth": second})
    data = Dataset(graph, truth, stands_for=1.0 + NODES % 2 if is_sample else None)
    write_files(graph_files(store := Store.at(tmp_path), "0" * 16, data))
    back = read_graph(store, "0" * 16)
    assert (content_digest(back), list(back.by_level)) == (content_digest(data), list(data.by_level))
    assert back.by_level["a:b"].community_ids.tolist() == ["G0", "G1", "G2"]
    assert (back.by_level["a:b"].stands_for is not None) == is_sample
