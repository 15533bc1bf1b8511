"""A store that gpufair 0.1.0 wrote must open, resume, merge and report in every later version.

`format_1/` holds that store with its inputs, and `rows.csv` is what 0.1.0 exported from it. Never write them again.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair.store import load_labels, merge_stores, rescore


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")


def assert_holds_the_old_rows(store, old, ignored=()):
    expected = pd.read_csv(old / "rows.csv").set_index("job").drop(columns=list(ignored))
    rows = gpufair.load_results(store).set_index("job").loc[expected.index]
    for name, column in expected.items():
        if column.dtype.kind == "f":
            np.testing.assert_allclose(rows[name].astype(float), column, rtol=0, atol=1e-12, err_msg=name)
        else:
            assert rows[name].fillna("").tolist() == column.fillna("").tolist(), name


def test_it_opens_whole(old):
    assert_holds_the_old_rows(old / "store", old)
    rows = gpufair.load_results(old / "store").query("graph == 'edges.csv' and method == 'cnm'")
    labels = load_labels(old / "store", rows["job"].item())
    assert labels.groupby(labels).groups[labels["ana"]].tolist() == ["ana", "ben", "cy"]
    scores = gpufair.load_scores(old / "store", rows["job"])
    assert scores.communities["community"].tolist() == ["blue", "green", "red"]
    assert scores.groups["group"].tolist() == ["north", "south"]


def test_it_resumes_with_only_the_new_jobs(old, sweep):
    assert sweep(old / "sweep.toml", old / "store").n_run == 0
    (old / "sweep.toml").write_text((old / "sweep.toml").read_text().replace("seeds = 2", "seeds = 3"))
    assert sweep(old / "sweep.toml", old / "store").n_run == 15
    assert_holds_the_old_rows(old / "store", old, ignored=["score_seconds"])
    assert gpufair.load_results(old / "store").query("status == 'ok'")["ami"].notna().all()
    assert len({pq.read_schema(path).remove_metadata() for path in (old / "store/results").glob("*.parquet")}) == 1


def test_its_superseded_rows_come_back_with_their_input(old, sweep):
    with (old / "edges.csv").open("a") as edges:
        edges.write("ana,ivy\n")
    assert sweep(old / "sweep.toml", old / "store").n_run == 1  # the job that had failed
    assert gpufair.load_results(old / "store").query("graph == 'edges.csv'")["n_edges"].tolist() == [12] * 11


def test_it_merges_with_a_new_store(old, sweep, tmp_path):
    (old / "sweep.toml").write_text((old / "sweep.toml").read_text().replace("seeds = 2", "seeds = [1, 2]"))
    sweep(old / "sweep.toml", tmp_path / "new")
    assert merge_stores([old / "store", tmp_path / "new"], tmp_path / "all") == 33 + 15
    assert_holds_the_old_rows(tmp_path / "all", old, ignored=["score_seconds"])
    assert sweep(old / "sweep.toml", tmp_path / "all").n_run == 0


def test_it_rescores_to_the_same_values(old):
    assert rescore(old / "store", device="cpu") == 30
    assert_holds_the_old_rows(old / "store", old, ignored=["score_seconds"])


def test_it_reports(old):
    report = gpufair.Report(old / "store")
    assert report.graphs == ["edges.csv", "abcd"]
    answer = report.table("answer", "abcd").set_index("method")
    assert answer.loc["louvain", "nmi"] == pytest.approx(0.722, abs=5e-4)
    assert "mine:stripes" in report.write(figures="none").read_text()
