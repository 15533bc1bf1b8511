"""The HICH-BA generator, and its list of shares wherever a parameter can be given."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from gpufair import InputError, generate
from gpufair.cli.app import app
from gpufair.methods.igraph_calls import as_igraph
from gpufair.store import Store
from gpufair.sweep.planning.plan import Planner
from gpufair.sweep.planning.spec import read_spec


@pytest.mark.parametrize(
    ("shares", "n_edges", "mixing", "clustering"),
    [([0.3, 0.03, 0.003] * 3, 97_200, 0.176, 0.30), ([0.9, *[0.02, 0.01, 0.005] * 3], 91_700, 0.028, 0.28)],
)
def test_graphs_are_like_the_published_ones(shares, n_edges, mixing, clustering):
    data = generate("hich-ba", n=10_000, shares=shares)
    assert data.graph.n_edges == pytest.approx(n_edges, rel=0.03)
    assert data.mixing == pytest.approx(mixing, abs=0.015)
    assert as_igraph(data.graph).transitivity_avglocal_undirected(mode="zero") == pytest.approx(clustering, abs=0.03)
    assert np.bincount(data.truth) / 10_000 == pytest.approx(shares, abs=0.015)
    assert (data.graph.n_self_loops, data.graph.n_duplicates) == (0, 0)


def test_each_probability_has_its_effect():
    def sample(**changes):
        return generate("hich-ba", n=600, shares=(1, 1), **changes)

    assert sample(homophily=1).mixing == 0
    assert sample(p_node=1).graph.n_edges == 598
    assert sample(p_preferential=1).graph.degrees.max() > sample(p_preferential=0).graph.degrees.max()
    assert sample(p_triad=1).mixing == 0 < sample(p_triad=0).mixing
    assert sample(seed=1).graph.digest == sample(seed=1).graph.digest != sample(seed=2).graph.digest


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        (0.5, "a list of numbers"),
        ([1], "two or more"),
        ([1, 0], "above 0"),
        ([1, "a"], "Each of"),
        ([1] * 10, "n is 10"),
    ],
)
def test_bad_shares_are_refused(shares, message):
    with pytest.raises(InputError, match=message):
        generate("hich-ba", n=10, shares=shares)


@pytest.mark.parametrize(("text", "points"), [("[3, 1]", [[3, 1]]), ("[[3, 1], [1, 1, 1]]", [[3, 1], [1, 1, 1]])])
def test_in_a_sweep_only_a_list_of_lists_is_an_axis(tmp_path, text, points):
    spec = tmp_path / "spec.toml"
    spec.write_text(f'[[graphs]]\ngenerator = "hich-ba"\nn = 50\nshares = {text}\n[[methods]]\nname = "single"')
    plan = Planner(read_spec(spec), Store.at("nowhere")).plan(has_rapids=False)
    assert [graph.parameters["shares"] for graph in plan.graphs] == points


def test_the_command_takes_shares_with_commas(tmp_path):
    CliRunner().invoke(app, ["generate", "hich-ba", "--n", "50", "--shares", "0.8,0.2", "--out", str(tmp_path)])
    assert json.loads((tmp_path / "generated.json").read_text())["parameters"]["shares"] == [0.8, 0.2]


def test_a_seed_keeps_its_graph_while_the_revision_stands():
    changes = {"homophily": 0.3, "p_triad": 0.7, "p_preferential": 0.4}
    assert generate("hich-ba", n=300, shares=[1] * 9, seed=4, **changes).graph.digest.startswith("941a16c43fa6")
