"""Stores that released versions wrote must open, resume, merge, rescore and report in every later version.

`format_1/` holds a store of 0.1.0 and `format_1_later/` one of 0.2.0, each with its inputs and with the `rows.csv` that
it exported. Never write them again. Methods have been revised since, and no test here depends on which.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import load_results
from gpufair.methods import METHODS
from gpufair.store import Store, load_labels, merge_stores, rescore
from gpufair.store.migration import upgraded_rows
from gpufair.store.parts import read_facts, read_part
from sweep.kit import fingerprint

pytestmark = pytest.mark.filterwarnings("ignore:.*Run their sweep again")

# 0.2.0 counted a pair with arcs both ways once in these, wherever it scored a cover. It did on every row of mail.csv.
MISCOUNTED = [
    "modularity",
    "phi_size_fcce",
    "phi_density_fcce",
    "phi_conductance_fccn",
    "phi_conductance_f1",
    "phi_conductance_fcce",
]
ADDED_SCORES = ["ami", "ib_split", "ib_merge", "ib_rms_balanced", "n_lost", "onmi", "omega", "average_f1"]


def copied(name, tmp_path):
    return shutil.copytree(Path(__file__).with_name(name), tmp_path / "old")


@pytest.fixture
def first(tmp_path):
    return copied("format_1", tmp_path)


@pytest.fixture
def later(tmp_path):
    return copied("format_1_later", tmp_path)


@pytest.fixture(params=["format_1", "format_1_later"])
def old(request, tmp_path):
    return copied(request.param, tmp_path)


def exported(old):
    """Return the rows that the old version exported, without the values that it got wrong."""
    rows = pd.read_csv(old / "rows.csv", dtype={"method_revision": str}).set_index("job")
    rows.loc[rows["graph"] == "mail.csv", MISCOUNTED] = np.nan
    return rows


def is_revised(rows):
    """Mark the rows whose method or generator has a new revision."""
    now = rows["method"].map(lambda name: str(METHODS.built_in[name].revision) if name in METHODS.built_in else None)
    is_revised_graph = [
        row.graph == "abcd" and row.graph_revision != f"abcd-{abcd_revision(row.graph_parameters)}"
        for row in rows.itertuples()
    ]
    return (now.notna() & (now != rows["method_revision"])) | np.array(is_revised_graph)


def abcd_revision(parameters):
    return gpufair.generators.GENERATORS.find("abcd").revision_for(json.loads(parameters))


def is_redone(rows):
    """Mark the rows that a sweep runs again. 0.1.0 did not note which files a user's method read."""
    return is_revised(rows) | ((rows["method"] == "mine:stripes") & ("libraries" not in rows))


def assert_holds(store, expected, *, is_rescored):
    """Rescoring may fill in a blank, but must leave every other value as it was."""
    rows = load_results(store).set_index("job").loc[expected.index]
    for name, column in expected.drop(columns=["score_seconds", "scores_revision"] if is_rescored else []).items():
        known = column.notna() if is_rescored else slice(None)
        if column.dtype.kind == "f":
            np.testing.assert_allclose(rows[name][known].astype(float), column[known], rtol=0, atol=1e-12, err_msg=name)
        else:
            assert rows[name].fillna("").tolist() == column.fillna("").tolist(), name


def assert_scores_are_those_of_evaluate(store):
    rows = load_results(store).query("status == 'ok'")
    for (key, _), found in rows.groupby(["graph_key", "method_key"]):
        data = gpufair.load(store / "graphs" / f"{key}.edges.parquet")
        labels = [load_labels(store, job) for job in found["job"]]
        matching = json.loads(found["parameters"].iloc[0]).get("matching", "greedy")
        expected = gpufair.evaluate(data, None, labels, matching=matching, tie_seed=found["seed"], device="cpu").summary
        names = [*MISCOUNTED, *ADDED_SCORES]
        np.testing.assert_allclose(found[names].astype(float), expected[names].astype(float), atol=1e-12)
    assert rows[["modularity", "ib_rms_balanced", "n_lost", "onmi"]].notna().all(axis=None)


def with_seeds(old, seeds):
    (old / "sweep.toml").write_text((old / "sweep.toml").read_text().replace("seeds = 2", f"seeds = {seeds}"))
    return old / "sweep.toml"


def test_it_opens_whole_and_unchanged(old):
    before = fingerprint(old)
    assert_holds(old / "store", exported(old), is_rescored=False)
    assert fingerprint(old) == before


def test_its_labels_and_graphs_open(first):
    rows = load_results(first / "store").query("graph == 'edges.csv' and method == 'cnm'")
    labels = load_labels(first / "store", rows["job"].item())
    assert labels.groupby(labels).groups[labels["ana"]].tolist() == ["ana", "ben", "cy"]
    scores = gpufair.load_scores(first / "store", rows["job"])
    assert scores.communities["community"].tolist() == ["blue", "green", "red"]
    assert scores.groups["group"].tolist() == ["north", "south"]


def test_it_resumes_with_only_the_jobs_that_are_new_or_outdated(old, sweep):
    store, rows = old / "store", exported(old)
    assert sweep(old / "sweep.toml", store).n_run == is_redone(rows).sum()
    assert sweep(with_seeds(old, 3), store).n_run == (rows["seed"] == 1).sum()
    assert_holds(store, rows[~is_redone(rows)], is_rescored=True)
    assert_scores_are_those_of_evaluate(store)
    assert len({pq.read_schema(path).remove_metadata() for path in store.glob("results/*")}) == 1
    assert json.loads((store / "gpufair-store.json").read_text()) == {"format_version": 2}
    kept = pd.concat(pd.read_parquet(path) for path in (*store.glob("results/*"), *store.glob("superseded/*.parquet")))
    assert set(rows.index) <= set(kept["job"])


def test_superseded_rows_come_back_with_their_input(first, sweep):
    rows = exported(first)
    with (first / "edges.csv").open("a") as edges:
        edges.write("ana,ivy\n")
    assert sweep(first / "sweep.toml", first / "store").n_run == is_redone(rows).sum()
    assert load_results(first / "store").query("graph == 'edges.csv'")["n_edges"].tolist() == [12] * 11


def test_it_merges_into_a_new_store(old, tmp_path):
    rows = exported(old)
    assert merge_stores([old / "store"], tmp_path / "all") == len(rows)
    assert_holds(tmp_path / "all", rows, is_rescored=False)
    assert rescore(tmp_path / "all", device="cpu") == (rows["status"] == "ok").sum()
    assert_scores_are_those_of_evaluate(tmp_path / "all")


def test_it_merges_with_the_rows_of_today(old, sweep, tmp_path):
    rows = exported(old)
    kept = sorted(set(rows["method"]) - set(rows["method"][is_revised(rows)]))
    spec = old / "sweep.toml"
    graphs = spec.read_text().partition("[[methods]]")[0].replace("seeds = 2", "seeds = [1, 2]")
    spec.write_text(f"{graphs}[[methods]]\nname = {json.dumps(kept)}\n")
    new = sweep(spec, tmp_path / "new").results()
    n_jobs = len({*rows.index, *new["job"]})
    assert merge_stores([old / "store", tmp_path / "new"], tmp_path / "all") >= n_jobs
    assert len(load_results(tmp_path / "all")) == len(pq.read_table(tmp_path / "all/results")) == n_jobs
    assert sweep(spec, tmp_path / "all").n_run == 0
    assert_scores_are_those_of_evaluate(tmp_path / "all")


def test_it_rescores_to_the_same_values_and_gains_the_new_ones(old):
    rows = exported(old)
    assert rescore(old / "store", device="cpu") == (rows["status"] == "ok").sum()
    assert_holds(old / "store", rows, is_rescored=True)
    assert_scores_are_those_of_evaluate(old / "store")


def test_the_first_reports(first):
    report = gpufair.Report(first / "store")
    assert report.graphs == ["edges.csv", "abcd"]
    answer = report.table("answer", "abcd").set_index("method")
    assert answer.loc["louvain", "nmi"] == pytest.approx(0.722, abs=5e-4)
    assert "mine:stripes" in report.write(figures="none").read_text()


def test_the_later_reports(later):
    report = gpufair.Report(later / "store")
    assert report.graphs == ["calls.csv", "mail.csv"]
    assert "mine:stripes" in report.write(figures="none").read_text()


def test_miscounted_arcs_are_blank_until_they_are_scored_again(later):
    store, wrong = later / "store", pd.read_csv(later / "rows.csv").query("graph == 'mail.csv'").set_index("job")
    with pytest.warns(UserWarning, match="blank in 20 rows"):
        assert load_results(store).query("graph == 'mail.csv'")[MISCOUNTED].isna().all(axis=None)
    rescore(store, device="cpu")
    right = load_results(store).set_index("job").loc[wrong.index]
    assert (abs(right["modularity"] - wrong["modularity"]) > 1e-3).all()

    import networkx as nx

    network = nx.from_pandas_edgelist(pd.read_csv(later / "mail.csv"), create_using=nx.DiGraph)
    job = wrong.query("method == 'leiden'").index[0]
    labels = load_labels(store, job)
    communities = labels.groupby(labels).groups.values()
    assert right.loc[job, "modularity"] == pytest.approx(nx.community.modularity(network, communities))
    kept = pd.read_parquet(store / "superseded").set_index("job").loc[wrong.index]
    np.testing.assert_allclose(kept["modularity"], wrong["modularity"])


def test_miscounted_arcs_with_no_labels_stay_blank_until_they_are_redone(later, sweep):
    store, spec = later / "store", later / "sweep.toml"
    for section in ("labels", "graphs"):
        shutil.rmtree(store / section)
    with pytest.warns(UserWarning, match="20 rows could not be scored again"):
        rescore(store, device="cpu")
    direct = pd.read_parquet(store / "results")
    assert direct.groupby("graph")["modularity"].count().to_dict() == {"calls.csv": 10, "mail.csv": 0}
    spec.write_text(f'keep = "scores"\n{spec.read_text()}')
    assert sweep(spec, store).n_run == 20
    assert load_results(store)["modularity"].count() == 20


@pytest.mark.parametrize(
    "method", ["infomap", *(pytest.param(name, marks=pytest.mark.slow) for name in ("spectral", "fluid"))]
)
def test_the_first_versions_rows_of_a_mended_method_are_named_and_redone(first, sweep, method):
    store, spec = first / "store", first / "sweep.toml"
    # The rows of cnm stand in for the method's own, at whatever revision that has today.
    for path in Store(store).parts("results"):
        rows = read_part(path).to_pandas()
        rows.loc[rows["method"] == "cnm", ["method", "method_revision"]] = method, str(METHODS.find(method).revision)
        rows = pa.Table.from_pandas(rows, read_part(path).schema, preserve_index=False)
        table = rows.replace_schema_metadata({"gpufair": json.dumps(read_facts(path))})
        pq.write_table(table, path)
    with pytest.warns(UserWarning, match=f"The rows of {method} that gpufair 0.1.0 made may be wrong"):
        doubtful = set(load_results(store).query("method == @method")["job"])
    rescore(store, device="cpu")
    spec.write_text(spec.read_text().partition("[[methods]]")[0] + f'[[methods]]\nname = "{method}"\n')
    assert sweep(spec, store).counts["ok"] == 6
    assert len(doubtful) == 3
    assert doubtful.isdisjoint(load_results(store)["job"])


@pytest.mark.parametrize(("unit", "is_doubted"), [(1, False), (1e-12, True)])
def test_a_librarys_rows_are_doubted_only_where_the_weights_are_extreme(later, unit, is_doubted):
    def rewrite(path, change):
        table = read_part(path)
        changed = pa.Table.from_pandas(change(table.to_pandas()), table.schema, preserve_index=False)
        pq.write_table(changed.replace_schema_metadata({"gpufair": json.dumps(read_facts(path))}), path)

    for path in Store(later / "store").parts("results"):
        rewrite(path, lambda rows: rows.assign(engine=rows["engine"].mask(rows["method"] == "leiden", "igraph")))
    for path in later.glob("store/graphs/*.edges.parquet"):
        rewrite(path, lambda edges: edges.assign(weight=edges["weight"] * unit) if "weight" in edges else edges)
    rows = pa.concat_tables(map(upgraded_rows, Store(later / "store").parts("results"))).to_pandas()
    is_weighted_leiden = (rows["method"] == "leiden") & (rows["graph"] == "calls.csv")
    assert rows["doubt"].notna().tolist() == (is_weighted_leiden & is_doubted).tolist()
    assert is_weighted_leiden.sum() == 4


def test_its_graphs_lose_the_folders_of_their_inputs(later, tmp_path):
    merge_stores([later / "store"], tmp_path / "merged")
    rescore(later / "store", device="cpu")
    for path in (*later.glob("store/graphs/*.nodes.parquet"), *tmp_path.glob("merged/graphs/*.nodes.parquet")):
        notes = " ".join(gpufair.load(path).notes)
        assert ("/study" in notes, "Read mail.csv as" in notes or "Read calls.csv as" in notes) == (False, True)
