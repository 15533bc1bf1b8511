"""The report on a real sweep whose names are awkward, as files, in Python and in a browser."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpufair
from gpufair.store import Store, load_labels, read_records
from gpufair.store.parts import read_part, write_part
from gpufair.store.records import write_record
from samples import SCORE_COLUMNS
from sweep.kit import ABCD, command, method, sweep, write_spec  # noqa: F401

# ruff: noqa: F811
pytestmark = pytest.mark.xdist_group("report")

NAME = '=a</script><img src=x onerror="console.error(1)">&_$\\'
NODES = ["=1+1", "<b>b</b>", "[c]_50%", "d", "e", "f"]
FAULTY = 'own_methods:faulty fault="raises"'


@pytest.fixture(scope="module")
def store(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    edges = [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5), (2, 3)]
    (folder / "edges.csv").write_text("source,target\n" + "".join(f"{NODES[a]},{NODES[b]}\n" for a, b in edges))
    (folder / "truth.csv").write_text("node,community\n" + "".join(map("{},{}\n".format, NODES, "xxyyyy")))
    graphs = (
        f"[[graphs]]\nname = '{NAME}'\nfile = 'edges.csv'\ntruth = 'truth.csv'\n{ABCD}xi = [0.1, 0.3]\ninstances = 3\n"
    )
    methods = method("louvain", resolution=[0.5, 1.0]), method("spectral"), method(":faulty", fault="raises")
    sweep(write_spec(folder, graphs, *methods), folder / "out", progress=False)
    return folder / "out"


@pytest.fixture(scope="module")
def report(store):
    report = gpufair.Report(store)
    report.write(figures="none")
    return report


@pytest.fixture
def copy(store, tmp_path):
    return shutil.copytree(store, tmp_path / "copy")


def test_settings_stay_apart_and_means_are_the_stores(store, report):
    assert report.graphs == [NAME, "abcd xi=0.1", "abcd xi=0.3"]
    table = report.table("answer", "abcd xi=0.3").set_index("method")
    assert set(table.index) == {"louvain resolution=0.5", "louvain resolution=1.0", "spectral", FAULTY}
    rows = gpufair.load_results(store).query("xi == 0.3 and resolution == 0.5")
    assert table["ib_g"]["louvain resolution=0.5"] == pytest.approx(rows["ib_g"].mean())
    assert "given true k" in table["notes"]["spectral"]
    assert table["runs"][FAULTY] == "6 of 9"
    *counted, reason = report.table("missing", "abcd xi=0.3").iloc[0]
    assert (counted, "no luck" in reason) == ([FAULTY, "failed", 3], True)


def test_the_worst_nodes_are_those_of_the_stored_labels(store, report):
    jobs = gpufair.load_results(store).query("graph == @NAME and resolution == 1")["job"]
    data = gpufair.load(store.parent / "edges.csv", truth=store.parent / "truth.csv")
    nodes = gpufair.evaluate(data, None, np.array([load_labels(store, job) for job in jobs])).nodes
    worst = report.table("worst_nodes", NAME).query("method == 'louvain resolution=1.0'").set_index("node")["ib"]
    assert worst.index[0] == "[c]_50%"
    assert worst.tolist() == pytest.approx(nodes.groupby("node")["ib"].mean().nlargest(5).tolist())
    rows = pd.DataFrame(report.chart("ib_by_degree_and_size", NAME).datasets["rows"])
    by_size = rows.query("method == 'louvain resolution=1.0' and by == 'true community size'").set_index("span")["ib"]
    assert by_size.to_dict() == pytest.approx(
        nodes.groupby("community")["ib"].mean().set_axis(["2–3", "4–7"]).to_dict()
    )


def test_the_fitted_line_has_the_angle_of_phi(store, report):
    rows = pd.DataFrame(report.chart("communities", NAME, method="louvain resolution=1.0").datasets["rows"])
    line = rows.query("is_fit").dropna(subset="size")["f1"]
    phi = gpufair.load_results(store).query("graph == @NAME and resolution == 1")["phi_size_f1"]
    assert 2 / np.pi * np.arctan(line.diff().iloc[-1]) == pytest.approx(phi.mean())
    assert phi.mean() > 0.01


def test_names_stay_text_in_csv_and_latex(store, report):
    table = pd.read_csv(store / "tables" / "worst_nodes.csv", dtype=str)
    assert table["graph"][0] == f"'{NAME}"
    assert "'=1+1" in set(table["node"])
    latex = next(store.glob("tables/1-*-worst_nodes.tex")).read_text()
    assert r"{[}c{]}\_50\% &" in latex
    assert r"\textless{}b\textgreater{}b" in latex
    assert r"own\_methods:faulty" in latex


def test_every_chart_is_valid_altair_and_can_be_saved(report, tmp_path):
    names = "ib_quality ib_phi quality_phi ib_distribution correlation comparisons variance run_times trend"
    for name in names.split():
        report.chart(name, "abcd xi=0.3").save(tmp_path / "chart.svg")
        assert "<path" in (tmp_path / "chart.svg").read_text()
    assert "ARI (higher is better)" in report.chart("tradeoff", NAME, x="ari")._repr_mimebundle_()["text/html"]
    with pytest.raises(gpufair.InputError, match="Did you mean 'ari'"):
        report.chart("tradeoff", NAME, x="arri")


def test_the_command_replaces_only_its_own_files(command, store, tmp_path):
    arguments = "report", store, "--out", tmp_path, "--graph", "abcd*0.3", "--method", "louvain*"
    (tmp_path / "report.html").write_text("mine")
    status, _, notes = command(*arguments)
    assert (status, "--overwrite" in notes, [path.name for path in tmp_path.iterdir()]) == (2, True, ["report.html"])
    status, output, _ = command(*arguments, "--overwrite", "--figures", "pdf")
    assert (status, "Use louvain" in output, "spectral" in output) == (0, True, False)
    assert (tmp_path / "figures" / "1-abcd-xi-0-3-tradeoff.pdf").read_bytes().startswith(b"%PDF")
    (tmp_path / "figures" / "mine.pdf").touch()
    assert command(*arguments, "--figures", "none")[0] == 0
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.pdf"]
    assert command("report", tmp_path)[0] == command(*arguments, "--quality", "ib_g")[0] == 2


def test_a_sweep_ends_with_a_report_and_survives_its_failure(command, store, copy, monkeypatch):
    def write(*arguments, **options):
        raise RuntimeError("no ink")

    spec = write_spec(store.parent, ABCD, "xi = 0.1\n", method("spectral"))
    monkeypatch.setattr("gpufair.report.output.exports.write_files_of", write)
    status, _, notes = command("sweep", spec, "--out", copy, "--device", "cpu")
    assert (status, notes.splitlines()[-1]) == (0, "The report could not be written. RuntimeError('no ink')")
    assert "report" not in command("sweep", spec, "--out", copy, "--device", "cpu", "--no-report")[2].replace(
        str(copy), ""
    )


def test_jobs_that_have_not_run_are_shown(copy):
    plan = read_records(Store.open(copy))[-1]["plan"]
    plan["methods"][0]["seeds"] = [[0, 4]]
    plan["graphs"].append({"graph": "later", "parameters": {}, "graph_keys": ["0" * 16]})
    write_record(Store.open(copy), "29990101T000000-00000000", "", {"plan": plan})
    report = gpufair.Report(copy, graphs=["later", "*0.1"], methods="louvain*")
    assert "No job has succeeded" in report.answer("later")
    runs = report.table("answer", "abcd xi=0.1").set_index("method")["runs"]
    assert runs["louvain resolution=0.5"] == "9 of 15"
    assert "unfinished: 14 planned jobs" in report.write(figures="none").read_text()


def test_a_sweep_stopped_before_its_first_row_has_a_page(copy):
    shutil.rmtree(copy / "results")
    assert "unfinished: 84 planned jobs" in gpufair.write_report(copy).read_text()


def test_a_graph_with_no_truth_scores_still_has_a_page(copy):
    for path in Store.open(copy).parts("results"):
        rows = read_part(path)
        for name in set(SCORE_COLUMNS) - {"modularity", "n_communities", "n_unassigned"}:
            rows = rows.set_column(rows.column_names.index(name), name, pa.nulls(len(rows), rows[name].type))
        write_part(path, rows)
    report = gpufair.Report(copy, graphs="*0.1")
    assert "no method is recommended. A sound pick needs labels" in report.answer()
    assert "No true communities" in report.write(figures="none").read_text()


def test_lost_labels_cost_only_the_parts_that_need_them(copy):
    shutil.rmtree(copy / "labels")
    page = gpufair.write_report(copy, graphs="*0.1", figures="none").read_text()
    assert "is damaged or missing" in page
    assert "Every method" in page
