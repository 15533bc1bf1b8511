"""Weights and protected groups on generated graphs."""

import numpy as np
import pytest

from gpufair import InputError, generate
from gpufair.generators import GENERATORS

MODELS = {"abcd": {"n": 4000, "xi": 0.3}, "lfr": {"n": 4000, "mu": 0.3}, "hich-ba": {"n": 1000, "shares": [1] * 8}}


@pytest.mark.parametrize("weight_mu", [0.1, 0.4, 0.8])
def test_weights_give_each_node_its_strength_and_send_a_share_of_it_outside(weight_mu):
    data = generate("lfr", n=4000, mu=0.4, weight_mu=weight_mu)
    graph, leaves = data.graph, np.not_equal(*data.truth[data.graph.edges.T])
    assert np.array_equal(graph.edges, generate("lfr", n=4000, mu=0.4).graph.edges)
    assert graph.weights[leaves].sum() / graph.weights.sum() == pytest.approx(weight_mu)
    outside = np.bincount(graph.edges[leaves].ravel(), graph.weights[leaves].repeat(2)) / graph.strengths
    assert np.median(abs(outside - weight_mu)) < 0.01
    assert np.median(abs(graph.strengths / graph.degrees**1.5 - 1)) < 0.02


@pytest.mark.parametrize("model", MODELS)
def test_groups_have_their_shares_and_follow_communities_as_far_as_asked(model):
    plain, gaps = generate(model, **MODELS[model]), []
    for segregation in (0, 0.5, 1):
        data = generate(model, **MODELS[model], group_shares=[3, 1], segregation=segregation)
        assert data.graph.digest == plain.graph.digest
        assert data.graph.groups.mean() == 0.25
        minority = np.bincount(data.truth, data.graph.groups) / np.bincount(data.truth)
        gaps.append(minority[data.truth].std() / data.graph.groups.std())
    assert gaps == pytest.approx([0, 0.5, 1], abs=0.2)
    assert np.count_nonzero(minority % 1) <= 1


@pytest.mark.parametrize("model", MODELS)
def test_a_plain_graphs_recipe_names_no_extension(model):
    generator = GENERATORS.find(model)
    assert list(generator.resolve(MODELS[model])) == [parameter.name for parameter in generator.parameters]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segregation": 0.5}, "segregation of lfr needs group_shares"),
        ({"group_shares": [1]}, "two or more groups"),
        ({"group_shares": [1, 1e-6]}, "leaves a group empty"),
        ({"group_share": [1, 1]}, "Did you mean 'group_shares'"),
        ({"weight_exponent": 1}, "needs weight_mu"),
        ({"weight_mu": 0}, "every edge weighs more than 0"),
        ({"mu": 0, "weight_mu": 0.2}, "strictly between"),
    ],
)
def test_impossible_extensions_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        generate("lfr", **{"n": 500, "mu": 0.3} | changes)


def test_a_users_generator_takes_groups_unless_it_has_such_a_parameter_itself():
    def pairs(*, seed):
        return np.arange(20).reshape(-1, 2), np.arange(20) // 2

    def own(*, seed, segregation):
        return np.arange(20).reshape(-1, 2), np.arange(20) // segregation

    assert generate(pairs, group_shares=[3, 1]).graph.groups.sum() == 5
    assert generate(own, segregation=4).n_true_communities == 5


@pytest.mark.parametrize("model", ["abcd", "lfr"])
@pytest.mark.parametrize("within_parent", [0, 0.6, 1])
def test_nesting_keeps_degrees_and_mixing_and_gathers_edges_inside_parents(model, within_parent):
    parameters = MODELS[model] | {"min_community": 50, "max_community": 150, "max_degree": 40}
    plain = generate(model, **parameters)
    data = generate(model, **parameters, n_parents=4, within_parent=within_parent, group_shares=[1, 1])
    parents, communities = data.by_level["parent"], data.by_level["community"]
    assert (list(data.by_level), parents.n_true_communities) == (["parent", "community", "all"], 4)
    assert np.array_equal(communities.truth, plain.truth)
    assert np.abs(data.graph.degrees - plain.graph.degrees).sum() <= 4
    assert communities.mixing == pytest.approx(plain.mixing, abs=0.001)
    assert parents.mixing == pytest.approx(plain.mixing * (1 - within_parent) * 3 / 4, abs=0.012)


def test_nesting_is_refused_where_it_cannot_be_had():
    with pytest.raises(InputError, match="too few to give each of 50 parents two"):
        generate("abcd", n=2000, xi=0.3, n_parents=50)
    with pytest.raises(InputError, match="cannot nest"):
        generate("lfr", n=2000, mu=0.3, n_parents=2, n_overlapping=10)
