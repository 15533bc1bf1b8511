"""Methods that give a hierarchy when they are asked for `levels`."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import Graph, Hierarchy, InputError
from gpufair.core.hierarchy import nests
from gpufair.methods import METHODS, resolve
from samples import AWKWARD, same_partition

ENGINES = [(name, engine) for name, method in METHODS.built_in.items() for engine in method.levels]


def planted(n_parents, n_children, size, inside, siblings, between, seed=0):
    nodes = np.arange(n_parents * n_children * size)
    fine = nodes // size
    coarse = fine // n_children
    chance = np.select([fine[:, None] == fine, coarse[:, None] == coarse], [inside, siblings], between)
    edges = np.argwhere(np.triu(np.random.default_rng(seed).random(chance.shape) < chance, 1))
    return Graph.from_edges(edges, len(nodes)), coarse, fine


NESTED, COARSE, FINE = planted(8, 4, 20, inside=0.9, siblings=0.12, between=0.002)


def test_the_six_methods_take_levels():
    assert {name for name, _ in ENGINES} == {"infomap", "leiden", "louvain", "paris", "sbm-nested", "walktrap"}


@pytest.mark.parametrize(("name", "engine"), ENGINES)
def test_both_planted_levels_are_found(name, engine):
    (tree,) = gpufair.detect(NESTED, name, levels=True, engine=engine)
    assert isinstance(tree, Hierarchy)
    for truth in (COARSE, FINE):
        assert gpufair.evaluate(NESTED, truth, np.array(tree)).summary["ib_mean"].min() < 0.1


@pytest.mark.parametrize(("name", "engine"), ENGINES)
@pytest.mark.parametrize("form", ["plain", "weighted", "directed"])
def test_levels_nest_and_include_the_flat_result(name, engine, form):
    edges = gpufair.load("karate").graph.edges
    weights = np.random.default_rng(0).uniform(1, 5, len(edges)) if form == "weighted" else None
    # Two clubs that never meet, and three people who know nobody.
    both = np.vstack([edges, edges + 36])
    graph = Graph.from_edges(both, 71, None if weights is None else np.tile(weights, 2), directed=form == "directed")
    trees = gpufair.detect(graph, name, seeds=[3, 4], levels=True, engine=engine)
    for tree, flat in zip(trees, gpufair.detect(graph, name, seeds=[3, 4], engine=engine), strict=True):
        assert all(nests(coarse, fine) and coarse.max() < fine.max() for coarse, fine in pairwise(np.array(tree)))
        # Infomap's search for several levels is another than that for one.
        assert name == "infomap" or any(same_partition(level, flat) for level in np.array(tree))


@pytest.mark.parametrize(("name", "engine"), ENGINES)
def test_awkward_graphs_get_a_hierarchy(name, engine):
    for graph in AWKWARD.values():
        (tree,) = gpufair.detect(graph, name, levels=True, engine=engine)
        assert np.array(tree).shape[1] == graph.n_nodes
        assert all(nests(coarse, fine) for coarse, fine in pairwise(np.array(tree)))


@pytest.mark.parametrize("name", ["leiden", "paris", "walktrap", "infomap"])
def test_no_level_is_invented_where_only_one_was_planted(name):
    graph, _, fine = planted(1, 8, 60, inside=0.25, siblings=0.005, between=0)
    (tree,) = gpufair.detect(graph, name, levels=True)
    assert len(tree) == 1
    assert gpufair.evaluate(graph, fine, tree).summary["ib_mean"].item() < 0.15


def test_a_job_without_levels_keeps_its_parameters():
    assert resolve(METHODS.find("louvain"), {"levels": False}).parameters == {"resolution": 1}


def test_runs_with_and_without_levels_are_named_apart_and_scored_at_each_level():
    truth = Hierarchy({"parent": COARSE, "child": FINE})
    summary = gpufair.compare(NESTED, [{"name": "leiden", "levels": [False, True]}], truth=truth).summary
    bias = summary.set_index(["name", "level"])["ib_mean"]
    assert bias["leiden levels=true", "child"] < 0.01 < 0.4 < bias["leiden", "child"]


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("cnm", {"levels": True}, "cnm finds only one level. These methods take levels: infomap, leiden"),
        ("leiden", {"levels": 3}, "must be true or false, not 3"),
        ("leiden", {"levels": True, "repair": True}, "repair takes partitions"),
        ("infomap", {"levels": True, "engine": "kernel"}, "cannot set levels. Here infomap can use: infomap"),
    ],
)
def test_what_cannot_give_levels_is_refused(name, given, message):
    with pytest.raises(InputError, match=message):
        gpufair.detect("karate", name, **given)


def test_the_hierarchy_that_detect_writes_is_read_back_whole(tmp_path):
    edges, found = tmp_path / "edges.csv", tmp_path / "found.csv"
    pd.DataFrame(NESTED.edges, columns=["source", "target"]).to_csv(edges, index=False)
    arguments = ["detect", edges, "--method", "infomap", "-p", "levels=true", "--out", found]
    subprocess.run([sys.executable, "-m", "gpufair", *arguments], check=True)
    truth = Hierarchy([COARSE, FINE])
    summary = gpufair.evaluate(NESTED, truth, found).summary.set_index("level")
    assert summary.loc["all", "hmi"] == pytest.approx(1)
