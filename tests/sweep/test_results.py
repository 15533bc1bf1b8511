"""A sweep's rows and its closing table."""

import asyncio
import re

import numpy as np
import pytest

import gpufair
from gpufair import load_results
from gpufair.analysis import kinds_of_store
from gpufair.store import load_labels
from samples import SCORE_COLUMNS
from sweep.kit import ABCD, KARATE, assert_same_rows, local_client, method, write_spec

ABCD_PARAMETERS = {"n": 60, "min_community": 15, "max_community": 30, "min_degree": 3, "max_degree": 9}


@pytest.fixture(scope="module")
def finished(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    graphs = KARATE, ABCD + "xi = [0.1, 0.5]\ninstances = 2\nseed = 100\n"
    methods = method("leiden", resolution=[0.5, 1]), method("louvain", engine=["auto", "igraph"]), method(":stripes")
    spec = write_spec(folder, *graphs, *methods)
    return spec, folder / "out", sweep(spec, folder / "out")


def test_each_row_is_what_the_python_calls_give(finished):
    _, out, outcome = finished
    rows = load_results(out)
    assert len(rows) == rows["job"].nunique() == outcome.n_planned == outcome.counts["ok"]
    assert set(rows["graph_seed"][rows["graph"] == "abcd"]) == {100, 101}
    assert set(rows["device"]) == {"cpu"}
    assert (rows["detect_seconds"] > 0).all()
    built_in = rows[rows["engine"] != "custom"]
    assert set(built_in["resolution"][built_in["method"] == "leiden"]) == {0.5, 1.0}
    for row in built_in.itertuples():
        if row.graph == "karate":
            data = gpufair.load("karate")
        else:
            data = gpufair.generate("abcd", xi=row.xi, seed=row.graph_seed, **ABCD_PARAMETERS)
        options = {"engine": row.engine, "resolution": row.resolution, "device": "cpu"}
        (labels,) = gpufair.detect(data.graph, row.method, seeds=[row.seed], **options)
        assert load_labels(out, row.job).tolist() == labels.tolist()
        assert (row.mixing, row.n_edges) == (data.mixing, data.graph.n_edges)
        expected = gpufair.evaluate(data.graph, data.truth, labels, device="cpu", tie_seed=row.seed).summary
        np.testing.assert_array_equal([getattr(row, name) for name in SCORE_COLUMNS], expected.loc[0, SCORE_COLUMNS])


def test_a_method_that_needs_k_is_handed_the_true_one_and_marked(finished):
    _, out, outcome = finished
    rows = load_results(out)
    stripes = rows[rows["given_true_k"]]
    assert set(stripes["method"]) == {"own_methods:stripes"}
    assert stripes["k"].tolist() == stripes["n_true_communities"].tolist() == stripes["n_communities"].tolist()
    assert "own_methods:stripes*" in str(outcome)


def test_a_true_kmax_is_one_marked_setting_across_graphs(sweep, tmp_path):
    spec = write_spec(tmp_path, ABCD.replace("60", "[45, 120]") + "xi = 0.1\n", method("fiedler", kmax=[2, "true-k"]))
    assert "fiedler*" in str(sweep(spec, tmp_path / "out"))
    rows = load_results(tmp_path / "out").query("given_true_k")
    assert rows["kmax"].tolist() == rows["n_true_communities"].tolist()
    assert len(rows) == rows["kmax"].nunique() == 2
    marks = [kind.methods["given_true_k"].to_dict() for kind in kinds_of_store(tmp_path / "out")]
    assert marks == [{"fiedler kmax=2": False, "fiedler": True}] * 2


def test_the_table_holds_the_means_of_each_engine_in_80_columns(finished):
    _, out, outcome = finished
    rows = load_results(out).query("xi == 0.5 and method == 'louvain'")
    summary = outcome.summary[outcome.summary["graph"].str.contains("xi=0.5")].query("method == 'louvain'")
    for name in ("nmi", "ib_g", "ib_mean", "phi_density_f1"):
        means = rows.groupby("engine")[name].mean()
        assert dict(zip(summary["engine"], summary[name], strict=True)) == pytest.approx(means.to_dict())
    table = str(outcome)
    assert max(map(len, table.splitlines())) <= 80
    assert "…" not in table
    first = summary.iloc[0]
    assert re.search(rf"louvain \({first.engine}\) .* {first.ib_rms:.3f}", table)


@pytest.mark.slow
def test_results_are_the_same_for_any_number_of_workers(finished, tmp_path):
    spec, out, _ = finished
    with local_client(n_workers=2, n_threads=2) as client:
        gpufair.run_sweep(spec, tmp_path, client=client, device="cpu")
        assert client.status == "running"
    assert_same_rows(out, tmp_path)


def test_a_sweep_runs_inside_an_event_loop_as_in_a_notebook(tmp_path):
    async def cell():
        spec = write_spec(tmp_path, KARATE, method(":scatter"))
        return gpufair.run_sweep(spec, tmp_path / "out", device="cpu", workers=1)

    assert asyncio.run(cell()).results()["status"].tolist() == ["ok"] * 3


def test_own_parameters_are_axes_of_any_type_and_never_hide_a_column(sweep, tmp_path):
    own = method(":anything", xi=[1, 2], nmi="high", weights=[[1, 2]], mode=["a", "b"])
    sweep(write_spec(tmp_path, ABCD + "xi = 0.3\n", own, seeds=[4, 9]), tmp_path / "out")
    rows = load_results(tmp_path / "out")
    assert sorted(zip(rows["method_xi"], rows["mode"], rows["seed"], strict=True)) == [
        (xi, mode, seed) for xi in (1, 2) for mode in "ab" for seed in (4, 9)
    ]
    assert (set(rows["graph_xi"]), set(rows["method_nmi"]), rows["weights"][0]) == ({0.3}, {"high"}, [1, 2])
    assert rows["nmi"].between(0, 1).all()


def test_long_names_and_counts_are_folded_and_no_number_is_cut(sweep, tmp_path):
    own = method(":anything", note="[bold]" + "x" * 90)
    table = str(sweep(write_spec(tmp_path, KARATE, own, seeds=1), tmp_path / "out"))
    assert max(map(len, table.splitlines())) <= 80
    assert "[bold]" in table
    assert "x" * 90 in "".join(table.split())
    assert re.search(r"( +−?\d\.\d{3}){4} ", table)


def test_football_and_email(sweep, tmp_path, test_data):
    real = test_data / "real"
    football = f'[[graphs]]\nfile = "{real}/football/football.gml"\ntruth_column = "value"\n'
    email = f'[[graphs]]\nfile = "{real}/email_eu_core/email-Eu-core.txt"\n'
    email += f'truth = "{real}/email_eu_core/email-Eu-core-department-labels.txt"\n'
    sweep(write_spec(tmp_path, football, email, method("leiden")), tmp_path / "out")
    rows = load_results(tmp_path / "out").groupby(["n_nodes", "n_edges", "n_true_communities"])
    assert rows["modularity"].mean().to_dict() == pytest.approx(
        {(115, 613, 12): 0.60, (1005, 16064, 42): 0.41}, abs=0.02
    )
    assert rows["nmi"].mean().tolist() == pytest.approx([0.88, 0.57], abs=0.04)
