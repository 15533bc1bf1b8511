"""A stored row is served only while all that it was made from is unchanged."""

import shutil

import networkx as nx
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import Report, load_results
from gpufair.store import Store, merge_stores, read_records
from gpufair.sweep.worker import survey
from sweep.kit import KARATE, method, write_network, write_spec

pytestmark = pytest.mark.slow

HEAD = "import importlib, subprocess, sys\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
# How a method comes by its number of communities, and the file that holds it.
READERS = {
    "sys.path": ("sys.path.insert(0, str(HERE.parent / 'lib'))\nimport helper", "helper.N", "../lib/helper.py"),
    "late import": ("", "importlib.import_module('hel' + 'per').N", "helper.py"),
    "data": ("", "int((HERE / ('n' + '.txt')).read_text())", "n.txt"),
    "data at import": ("N = int(open(f'{HERE}/n.txt').read())", "N", "n.txt"),
    "native code": ("import pyarrow.parquet as pq", "pq.read_table(HERE / 'n.parquet')['n'][0].as_py()", "n.parquet"),
    "a program": ("", "int(subprocess.check_output(['cat', HERE / 'n.txt']))", "n.txt"),
}


def set_number(path, number):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".parquet":
        pd.DataFrame({"n": [number]}).to_parquet(path)
    else:
        path.write_text(f"N = {number}" if path.suffix == ".py" else str(number))


def counts(out, name):
    return load_results(out).query("method == @name")["n_communities"].tolist()


@pytest.mark.parametrize("reader", READERS)
def test_editing_what_a_method_reads_redoes_its_jobs_alone(sweep, tmp_path, reader, capsys):
    prelude, number, file = READERS[reader]
    folder = tmp_path / "project"
    spec = write_spec(folder, KARATE, method("mine:find"), method(":scatter"), seeds=2)
    body = f"def find(graph, *, seed):\n    n = {number}\n    return [node % n for node in range(graph.n_nodes)]\n"
    (folder / "mine.py").write_text(f"{HEAD}{prelude}\n{body}")
    for value, n_run in ((2, 4), (2, 0), (3, 2), (2, 0)):
        set_number(folder / file, value)
        assert sweep(spec, folder / "out").n_run == n_run
        assert counts(folder / "out", "mine:find") == [value] * 2
    assert f"{file.removeprefix('..')}, which mine:find reads, has changed" in capsys.readouterr().err


def test_two_methods_that_share_a_helper_both_follow_its_data_and_a_copy_follows_its_own(sweep, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    spec = write_spec(first, KARATE, method("mine:one"), method("mine:other"), seeds=1)
    (first / "helper.py").write_text(f"{HEAD}N = int((HERE / ('n' + '.txt')).read_text())")
    body = "(graph, *, seed):\n    return graph.degrees % importlib.import_module('hel' + 'per').N\n"
    (first / "mine.py").write_text(f"{HEAD}def one{body}def other{body}")
    set_number(first / "n.txt", 2)
    sweep(spec, first / "out")
    shutil.copytree(first, second)
    set_number(second / "n.txt", 3)
    assert sweep(second / spec.name, second / "out").n_run == 2
    assert load_results(second / "out")["n_communities"].tolist() == [3, 3]


def test_what_a_method_writes_is_no_input(sweep, tmp_path):
    spec = write_spec(tmp_path, KARATE, method("mine:find", log=str(tmp_path / "log")))
    (tmp_path / "log").touch()
    (tmp_path / "mine.py").write_text(
        f"{HEAD}def find(graph, *, seed, log):\n"
        "    subprocess.run(f'echo {seed} >> {log}; echo {seed} > {log}.out', shell=True)\n"
        "    return graph.degrees > int(open(log + '.out').read())\n"
    )
    assert [sweep(spec, tmp_path / "out").n_run for _ in range(2)] == [3, 0]


def test_generators_and_scores_follow_their_files_too(sweep, tmp_path):
    (tmp_path / "mine.py").write_text(
        f"{HEAD}def read(name): return int((HERE / (name + '.txt')).read_text())\n"
        "def path(*, seed): return [(n, n + 1) for n in range(read('length'))]\n"
        "def bonus(data, labels): return read('bonus')\n"
    )
    spec = write_spec(tmp_path, 'scores = ["mine:bonus"]\n[[graphs]]\ngenerator = "mine:path"\n', method("cnm"))
    for length, bonus, n_run in ((5, 1, 1), (5, 2, 0), (8, 2, 1)):
        set_number(tmp_path / "length.txt", length)
        set_number(tmp_path / "bonus.txt", bonus)
        assert sweep(spec, tmp_path / "out").n_run == n_run
        assert load_results(tmp_path / "out")[["n_edges", "bonus"]].to_numpy().tolist() == [[length, bonus]]


def test_editing_a_node_attribute_redoes_only_the_users_method(sweep, tmp_path):
    network = nx.karate_club_graph()
    for modulus, n_run in ((2, 2), (3, 1)):
        nx.set_node_attributes(network, {node: node % modulus for node in network}, "floor")
        methods = ["cnm", lambda graph, *, seed: graph.attributes["floor"]]
        outcome = sweep({"graphs": [network], "methods": methods}, tmp_path)
        assert (outcome.n_run, outcome.results()["n_communities"].tolist()) == (n_run, [3, modulus])


def graphs(out):
    return sorted(map(tuple, load_results(out)[["graph", "n_true_communities"]].to_numpy().tolist()))


def in_folder(name):
    return f'[[graphs]]\nfile = "{name}/edges.txt"\ntruth = "{name}/truth.txt"\n'


def test_two_files_of_one_name_are_two_graphs(sweep, tmp_path):
    out = tmp_path / "out"
    for name, truth in (("A", "aaabbb"), ("B", "aabbcc"), ("C", "abcddd")):
        sweep(write_spec(tmp_path / name, write_network(tmp_path / name, truth), method("cnm")), out)
    before = graphs(out)
    assert sorted(count for _, count in before) == [2, 3, 4]
    assert len(gpufair.Report(out).graphs) == 3
    assert sweep(tmp_path / "B/sweep.toml", out).n_run == 0
    assert graphs(out) == before


def test_a_graph_edited_as_its_namesake_is_added_is_outdated(sweep, tmp_path):
    write_network(tmp_path / "A")
    sweep(write_spec(tmp_path, in_folder("A"), method("cnm")), tmp_path / "out")
    write_network(tmp_path / "A", "abcddd"), write_network(tmp_path / "B", "aabbcc")
    sweep(write_spec(tmp_path, in_folder("A"), in_folder("B"), method("cnm")), tmp_path / "out")
    assert [(name.split("=")[1][0], count) for name, count in graphs(tmp_path / "out")] == [("A", 4), ("B", 3)]


@pytest.mark.parametrize("change", ['name = "other"\n', "largest_component = true\n"])
def test_an_edited_file_is_outdated_in_a_moved_project_whatever_else_changes(sweep, tmp_path, change):
    sweep(write_spec(tmp_path / "old", write_network(tmp_path / "old"), method("cnm")), tmp_path / "old/out")
    new = (tmp_path / "old").rename(tmp_path / "new")
    sweep(write_spec(new, write_network(new, "aabbcc") + change, method("cnm")), new / "out")
    assert [count for _, count in graphs(new / "out")] == [3]


def test_graphs_in_memory_replace_each_other_only_under_a_given_name(sweep, tmp_path):
    for n_nodes in (5, 6):
        tables = [nx.path_graph(n_nodes), {"data": nx.cycle_graph(n_nodes), "name": "ring"}]
        sweep({"graphs": tables, "methods": ["cnm"]}, tmp_path)
    rows = load_results(tmp_path)
    assert (sorted(rows["n_edges"]), rows["graph"].nunique()) == ([4, 5, 6], 3)


def test_rows_of_two_versions_of_a_library_are_never_pooled_unsaid(sweep, tmp_path, monkeypatch, capsys):
    def run(version, seeds, out):
        monkeypatch.setattr(survey, "library_version", lambda name: version if name == "igraph" else "1")
        n_run = sweep(
            write_spec(tmp_path, KARATE, method("louvain", engine=["igraph", "kernel"]), seeds=seeds), out
        ).n_run
        return n_run, load_results(out)["libraries"].dropna().tolist()

    out = tmp_path / "out"
    assert run("1.0", 2, out) == (4, ["igraph 1.0"] * 2)
    assert run("1.1", 2, out) == (0, ["igraph 1.0"] * 2)
    assert run("1.1", 3, out) == (4, ["igraph 1.1"] * 3)
    assert "The library of louvain (from igraph 1.0 to igraph 1.1) has changed" in capsys.readouterr().err
    assert len(pq.read_table(out / "superseded")) == 2
    run("1.0", [7], tmp_path / "other")
    said = "were made with igraph 1.0 and with igraph 1.1."
    with pytest.warns(UserWarning, match=said):
        merge_stores([out, tmp_path / "other"], tmp_path / "merged")
    assert said in Report(tmp_path / "merged").write(figures="none").read_text()
    assert run("1.1", 3, tmp_path / "merged") == (0, ["igraph 1.1"] * 3)


def test_a_new_numpy_outdates_nothing_that_gpufair_computes_itself(sweep, tmp_path, monkeypatch):
    for seeds in (1, 2):
        monkeypatch.setattr(survey, "library_version", lambda name, seeds=seeds: str(seeds))
        assert sweep(write_spec(tmp_path, KARATE, method("random"), seeds=seeds), tmp_path / "out").n_run == 1


def test_every_library_is_recorded_and_compared(sweep, tmp_path):
    def mine(graph, *, seed):
        return nx.community.label_propagation_communities(graph.to_networkx())

    rows = sweep({"graphs": [{"dataset": "karate"}], "methods": [mine]}, tmp_path).results()
    assert rows["libraries"].tolist() == [f"networkx {nx.__version__}"]
    (worker,) = read_records(Store.open(tmp_path))[0]["workers"].values()
    for name in ("scikit-network", "pycombo", "networkx"):
        facts = {"software": survey.own_software(), "libraries": worker["libraries"]}
        assert name in survey.mismatch(facts, {name: "0"})


def test_cut_output_is_marked(sweep, tmp_path, monkeypatch):
    def chatty(graph, *, seed):
        print("first words", "x" * 300_000, "last words")
        return graph.degrees

    monkeypatch.setattr("gpufair.store.records._MOST_OUTPUT_BYTES", 200_000)
    sweep({"seeds": 4, "graphs": [{"dataset": "karate"}], "methods": [chatty]}, tmp_path)
    log = next(tmp_path.glob("sweeps/*.log")).read_text()
    assert (log.startswith("first words"), "last words" in log) == (True, True)
    assert "bytes of output are cut here" in log
    assert log.endswith("this log is cut here, at 200,000 bytes.]\n")


def test_auto_keeps_the_engine_of_stored_rows_and_a_top_level_engine_is_for_methods_that_have_it(sweep, tmp_path):
    methods = method("louvain"), method("label-propagation")
    sweep(write_spec(tmp_path, 'engine = "igraph"\n', KARATE, *methods, seeds=1), tmp_path / "out")
    outcome = sweep(write_spec(tmp_path, KARATE, *methods, method("leiden"), seeds=2), tmp_path / "out")
    assert (outcome.n_run, outcome.summary["engine"].tolist()) == (4, ["igraph", "kernel", "kernel"])
