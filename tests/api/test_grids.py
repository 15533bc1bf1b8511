"""Grids of parameters, in `compare` and on the command line."""

import json

import numpy as np
import pytest

import gpufair
from gpufair.cli.method_options import choose_methods
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811
RESOLUTIONS = [f"leiden resolution={value}" for value in (0.5, 1.0, 2.0)]


def modulo(graph, *, seed, divisors=(2,), note=""):
    return np.arange(graph.n_nodes) % sum(divisors)


@pytest.mark.parametrize("axis", [[0.5, 1, 2], (0.5, 1, 2), np.array([0.5, 1, 2])])
def test_a_grid_is_its_settings_one_by_one(axis):
    grid = gpufair.compare("karate", [{"name": "leiden", "resolution": axis}]).summary
    listed = gpufair.compare("karate", [{"name": "leiden", "resolution": value} for value in (0.5, 1, 2)]).summary
    assert grid["method"].tolist() == RESOLUTIONS
    assert grid.equals(listed)


def test_names_parameters_and_repair_are_crossed():
    entry = {"name": ["leiden", "louvain"], "resolution": range(1, 3)}
    assert gpufair.compare("karate", [entry], repair=[False, True]).summary["method"].nunique() == 8
    with pytest.raises(gpufair.InputError, match="resolution is an empty list"):
        gpufair.compare("karate", [{"name": "leiden", "resolution": []}])


def test_a_nested_list_or_a_tuple_is_one_value_of_a_users_method():
    methods = [{"name": modulo, "divisors": [[1, 2], [5]]}, {"name": modulo, "divisors": (2, 2)}]
    assert gpufair.compare("karate", methods).summary["n_communities"].tolist() == [3, 5, 4]


@pytest.mark.parametrize("settings", ["-p resolution=0.5,1,2", "-p resolution=0.5 -p resolution=1,2,0.5"])
def test_every_value_on_the_command_line_is_run(command, settings):
    output = command("evaluate", "karate", "--method", "leiden", *settings.split(), "--json")[1]
    assert [run["method"] for run in json.loads(output)["partitions"]] == RESOLUTIONS


def test_commas_that_make_no_grid():
    def points(*settings, repair=False):
        return [point for _, point in choose_methods([modulo], settings, repair)]

    assert points('note="a,b"') == [{"note": "a,b"}]
    assert points("repair=grade,town", repair=True) == [{"repair": False}, {"repair": ["grade", "town"]}]
    assert points("repair=false,true") == [{"repair": False}, {"repair": True}]
    assert points("modulo.note=c", "note=a,b") == [{"note": "c"}]
