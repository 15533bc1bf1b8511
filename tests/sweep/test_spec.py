"""Sweep files: what they mean, and how mistakes in them are reported."""

import sys

import pytest

from gpufair import InputError
from gpufair.store import Store
from gpufair.sweep.planning.plan import Planner
from gpufair.sweep.planning.spec import preset_names, read_spec
from sweep.kit import ABCD, KARATE, method, write_network, write_spec

LEIDEN = method("leiden")


def plan(spec):
    return Planner(read_spec(spec), Store.at("nowhere")).plan(has_rapids=False)


def keys(spec):
    planned = plan(spec)
    return {(graph.key, setting.key) for graph in planned.graphs for setting in planned.settings}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 3\n" + KARATE + LEIDEN, "Unknown key: 'seed'. Did you mean 'seeds'"),
        ("seeds = 0\n" + KARATE + LEIDEN, "seeds must be a number of runs"),
        ("seeds = true\n" + KARATE + LEIDEN, "seeds must be"),
        ("timeout = '1h'\n" + KARATE + LEIDEN, "timeout must be a number of seconds"),
        ("timeout = nan\n" + KARATE + LEIDEN, "timeout must be a number of seconds"),
        ("seeds = = 3", "cannot be read as TOML.*line 1"),
        (KARATE, "methods is missing"),
        ('[graphs]\ndataset = "karate"\n' + LEIDEN, r"tables headed \[\[graphs\]\]"),
        ("[[graphs]]\nn = 5\n" + LEIDEN, "exactly one of generator, dataset and file"),
        (KARATE + "instances = 3\n" + LEIDEN, r"\[\[graphs\]\] 1: Unknown key: 'instances'"),
        ('[[graphs]]\ndataset = "karat"\n' + LEIDEN, "Did you mean 'karate'"),
        ('[[graphs]]\nfile = "nowhere.txt"\n' + LEIDEN, "nowhere.txt"),
        ('[[graphs]]\nfile = "edges.txt"\n[[methods]]\nname = "spectral"', "no truth to take k from"),
        (ABCD + "xi = [0.2, 7]\n" + LEIDEN, "xi of abcd must be"),
        (ABCD + "xi = []\n" + LEIDEN, "xi is an empty list"),
        ("seeds = 1000\n" + ABCD + "xi = 0.2\ninstances = 1000000\n" + LEIDEN, "1,000,000,000 jobs"),
        (KARATE + method(":anything", **{name: list(range(101)) for name in "abc"}), "1,030,301 combinations"),
        (KARATE + LEIDEN + method("lieden"), r"\[\[methods\]\] 2: Unknown method: 'lieden'. Did you mean 'leiden'"),
        (KARATE + method("leiden", resolutoin=2), "Did you mean 'resolution'"),
        (KARATE + method("leiden", engine="fast"), "Unknown engine of leiden"),
        (KARATE + "[[methods]]\nresolution = 1\n", "name is missing"),
        (KARATE + method("absent:f"), "Cannot import absent"),
        (KARATE + method("own_methods.py:scatter"), "no folder and no .py"),
        (KARATE + method("__main__:f"), "Put the function in a module"),
        (KARATE + method(":scater"), "Did you mean 'scatter'"),
        (KARATE + method(":scatter", groups=2), "Did you mean 'n_groups'"),
        (KARATE + method(":anything", seed=2), "Unknown parameter of own_methods:anything: 'seed'"),
        (KARATE + method(":faulty"), "missing a required.* argument: 'fault'"),
        (KARATE + method(":anything") + "day = 2020-01-01\n", "a date or a time"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, message):
    write_network(tmp_path)
    spec = write_spec(tmp_path)
    spec.write_text(text)
    with pytest.raises(InputError, match=message):
        plan(spec)


def test_a_file_saved_on_windows_means_the_same(tmp_path):
    spec = write_spec(tmp_path, KARATE, LEIDEN)
    expected, text = keys(spec), spec.read_text()
    spec.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert keys(spec) == expected
    spec.write_text(text, encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        plan(spec)


def test_keys_come_from_content_and_not_from_order_spelling_or_place(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    tables = write_network(first), ABCD + "xi = [0.25, 0.5]\n", method("leiden", resolution=[1, 2]), method(":scatter")
    renamed = write_network(second).replace("edges.txt", "links.txt") + 'name = "other"\n'
    (second / "links.txt").write_text("".join(reversed((second / "edges.txt").read_text().splitlines(True))))
    others = ABCD + "gamma = 2.5\nxi = [0.5, 0.25, 0.5]\n", renamed, method(":scatter")
    others += method("Leiden", resolution=2.0), LEIDEN
    assert len(keys(write_spec(first, *tables))) == 9
    assert keys(write_spec(first, *tables)) == keys(write_spec(second, *others, timeout=5))


def test_one_file_with_two_truths_gives_two_names(tmp_path):
    write_network(tmp_path, "aabbcc")
    (tmp_path / "truth.txt").rename(tmp_path / "pairs.txt")
    table = write_network(tmp_path).replace('"truth.txt"', '["truth.txt", "pairs.txt"]')
    names = [graph.name for graph in plan(write_spec(tmp_path, table, LEIDEN)).graphs]
    assert [name.partition(" ")[2] for name in names] == ["(truth=truth.txt)", "(truth=pairs.txt)"]


def test_namesakes_gain_no_more_than_tells_them_apart(tmp_path):
    for folder, truth in (("a", "aabbcc"), ("b", "aaabbb")):
        (tmp_path / folder).mkdir()
        write_network(tmp_path / folder, truth)
    file = next(path.name for path in (tmp_path / "a").iterdir() if path.name != "truth.txt")
    tables = [f'[[graphs]]\nfile = "{folder}/{file}"\ntruth = "{folder}/truth.txt"\n' for folder in "ab"]
    names = [graph.name for graph in plan(write_spec(tmp_path, *tables, LEIDEN)).graphs]
    assert names == [f"{file} (file=a/{file})", f"{file} (file=b/{file})"]


def test_reading_options_reach_the_reader(tmp_path):
    table = write_network(tmp_path)
    (tmp_path / "edges.txt").write_text("10 11\n11 12\n12 13\n14 15\n")
    (graph,) = plan(write_spec(tmp_path, table + "largest_component = true\n", LEIDEN)).graphs
    assert graph.data.graph.node_ids.tolist() == [10, 11, 12, 13]


def test_a_method_that_ignores_seeds_runs_once_and_a_table_may_set_its_own(tmp_path, planted, monkeypatch):
    from dataclasses import replace

    from gpufair.methods import METHODS

    monkeypatch.setitem(METHODS.built_in, "planted", replace(METHODS.all()["planted"], randomised=False))
    spec = write_spec(tmp_path, KARATE, method("planted"), LEIDEN, method("louvain", seeds=[7, 2], timeout=5))
    found = [(setting.seeds.tolist(), setting.timeout) for setting in plan(spec).settings]
    assert found == [([0], 60), ([0, 1, 2], 60), ([2, 7], 5)]


def test_editing_a_method_or_what_it_imports_makes_new_jobs(tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "main.py").write_text("from . import steps\ndef find(graph, *, seed): ...\n")
    (tmp_path / "lab" / "steps.py").write_text("N = 1\n")
    spec = write_spec(tmp_path, KARATE, method("lab.main:find"))
    before, path = keys(spec), list(sys.path)
    (tmp_path / "lab" / "unrelated.py").write_text("N = 1\n")
    assert keys(spec) == before
    (tmp_path / "lab" / "steps.py").write_text("N = 2\n")
    assert keys(spec) != before
    assert sys.path == path
    assert "lab.main" not in sys.modules


def test_quick_is_a_preset_and_other_names_are_refused():
    assert "quick" in preset_names()
    assert {graph.name for graph in plan("quick").graphs} == {"karate", "abcd"}
    with pytest.raises(InputError, match=r"no sweep file slow, and no such preset.*quick"):
        read_spec("slow")


@pytest.mark.parametrize("key", ["groups", "groups_column"])
@pytest.mark.parametrize("graphs", [{"file": "a.gml"}, {"file": ["a.gml"]}, {"data": [object()], "name": "many"}])
def test_a_list_of_protected_attributes_is_one_value(key, graphs):
    ((_, table),) = read_spec({"graphs": [{**graphs, key: ["sex", "age"]}], "methods": ["leiden"]}).graphs
    assert table.others[key] == ["sex", "age"]


@pytest.mark.parametrize("key", ["groups", "groups_column"])
def test_a_list_of_lists_of_protected_attributes_is_an_axis(key):
    spec = read_spec({"graphs": [{"file": "a.gml", key: [["sex"], ["sex", "age"]]}], "methods": ["leiden"]})
    assert [table.others[key] for _, table in spec.graphs] == [["sex"], ["sex", "age"]]
