"""Scores outlive their labels, and nothing is deleted without a copy."""

import os
import shutil

import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import load_results
from gpufair.store import load_labels, merge_stores, rescore
from sweep.kit import KARATE, assert_same_rows, method, write_spec


@pytest.fixture(scope="module")
def good(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    sweep(write_spec(folder, KARATE, method("leiden"), seeds=20), folder / "out")
    return folder / "out"


@pytest.fixture
def out(good, tmp_path):
    return shutil.copytree(good, tmp_path / "out")


def spoil_silently(path):
    times, content = path.stat(), path.read_bytes()
    path.write_bytes(content[:40] + bytes(byte ^ 0xFF for byte in content[40:44]) + content[44:])
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_scores_outlive_their_labels_and_find_them_again(sweep, good, out, tmp_path):
    (out / "labels").rename(tmp_path / "away")
    assert sweep(write_spec(tmp_path, KARATE, method("louvain"), seeds=20), out).n_run == 20
    with pytest.warns(UserWarning, match="20 rows could not be scored again"):
        assert rescore(out, device="cpu") == 20
    leiden = load_results(out).query("method == 'leiden'")
    assert leiden["nmi"].tolist() == load_results(good)["nmi"].tolist()
    assert gpufair.Report(out).table("answer")["runs"].tolist() == ["20", "20"]
    shutil.copytree(tmp_path / "away", out / "labels", dirs_exist_ok=True)
    assert load_labels(out, leiden["job"][0]).equals(load_labels(good, leiden["job"][0]))


def test_a_job_that_cannot_find_its_labels_again_keeps_its_scores(sweep, tmp_path, monkeypatch):
    (tmp_path / "moody.py").write_text(
        "import os\ndef find(graph, *, seed):\n    assert 'MOODY' not in os.environ\n    return graph.degrees\n"
    )
    spec, out = write_spec(tmp_path, KARATE, method("moody:find")), tmp_path / "out"
    sweep(spec, out)
    before = load_results(out)
    shutil.rmtree(out / "labels")
    monkeypatch.setenv("MOODY", "")
    assert sweep(spec, out).n_run == 3
    assert load_results(out).equals(before)
    assert pq.read_table(out / "superseded")["status"].to_pylist() == ["failed"] * 3


def test_a_second_damaged_file_of_one_name_does_not_replace_the_first(sweep, out, tmp_path):
    for content in (b"first", b"second"):
        next(out.glob("graphs/*.edges.parquet")).write_bytes(content)
        sweep(write_spec(tmp_path, KARATE, method("leiden")), out)
    assert {path.read_bytes() for path in out.glob("damaged/*")} == {b"first", b"second"}


@pytest.mark.filterwarnings("ignore:.*is damaged or missing, and is left out")
@pytest.mark.parametrize("pattern", ["labels/*", "graphs/*.edges.parquet"])
@pytest.mark.parametrize("case", ["bad first", "bad last", "into bad", "another run"])
def test_merging_keeps_the_sound_file(sweep, good, out, tmp_path, pattern, case):
    if case == "another run":
        sweep(write_spec(tmp_path, KARATE, method("leiden"), seeds=20), out := tmp_path / "again")
    for path in out.glob(pattern):
        spoil_silently(path)
    merged = out if case == "into bad" else tmp_path / "merged"
    merge_stores([good, out] if case == "bad last" else [out, good], merged)
    assert rescore(merged, device="cpu") == 20
    assert_same_rows(merged, good)


def test_merging_keeps_scores_whose_labels_no_store_has(good, out, tmp_path):
    shutil.rmtree(out / "labels")
    with pytest.warns(UserWarning, match="The scores are kept"):
        assert merge_stores([out], tmp_path / "merged") == 20
    assert_same_rows(tmp_path / "merged", good)
