"""Running a sweep again: only what is missing or outdated is run, and nothing is lost."""

import errno
import os
import shutil
from dataclasses import replace
from itertools import count

import pyarrow.parquet as pq
import pytest

from gpufair import GpufairError, InputError, load_results, load_scores
from gpufair.methods import METHODS
from gpufair.store import Store, load_labels, rescore
from gpufair.store.parts import read_part, write_part
from gpufair.sweep.run import preview_sweep
from sweep.kit import ABCD, KARATE, assert_same_rows, fingerprint, method, write_network, write_spec


@pytest.fixture(scope="module")
def unbroken(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    spec = write_spec(folder, KARATE, ABCD + "xi = 0.2\n", method(":scatter"), seeds=20)
    sweep(spec, folder / "out")
    return spec, folder / "out"


def test_a_finished_sweep_changes_nothing_and_starts_no_cluster(sweep, unbroken, monkeypatch):
    spec, out = unbroken
    before = fingerprint(out)
    monkeypatch.setattr("distributed.LocalCluster", None)
    assert sweep(spec, out, client=None).n_run == 0
    assert fingerprint(out) == before


def test_more_seeds_and_methods_run_only_the_new_jobs(sweep, tmp_path):
    log = tmp_path / "calls"
    sweep(write_spec(tmp_path, KARATE, method(":scatter", log=str(log)), seeds=2), tmp_path / "out")
    log.unlink()
    spec = write_spec(tmp_path, KARATE, method(":scatter", log=str(log), seeds=[0], n_groups=2), seeds=4)
    spec.write_text(spec.read_text() + method(":scatter", log=str(log)))
    assert sweep(spec, tmp_path / "out").n_run == 3
    assert [line.split()[0] for line in log.read_text().splitlines()] == ["0", "2", "3"]
    assert len(load_results(tmp_path / "out")) == 5


def test_rows_of_a_changed_file_are_kept_apart_and_return_with_it(sweep, tmp_path, capsys):
    spec, out = write_spec(tmp_path, write_network(tmp_path), KARATE, method(":scatter")), tmp_path / "out"
    sweep(spec, out)
    original = load_results(out)
    write_network(tmp_path, "aabbcc")
    assert sweep(spec, out).n_run == 3
    assert "has changed. Its 3 earlier rows moved" in capsys.readouterr().err
    assert sorted(load_results(out)["n_true_communities"]) == [2, 2, 2, 3, 3, 3]
    assert (len(pq.read_table(out / "results")), len(pq.read_table(out / "superseded"))) == (6, 3)
    write_network(tmp_path)
    assert preview_sweep(spec, out, device="cpu").counts()["to run"] == 0
    assert sweep(spec, out).n_run == 0
    assert load_results(out).equals(original)


def test_a_renamed_graph_keeps_its_rows(sweep, unbroken, tmp_path):
    shutil.copytree(unbroken[1], tmp_path / "out")
    spec = write_spec(tmp_path, KARATE + 'name = "club"\n', method(":scatter"), seeds=10)
    outcome = sweep(spec, tmp_path / "out")
    assert (outcome.n_run, outcome.summary["n_ok"].tolist()) == (0, [10])
    assert load_results(tmp_path / "out")["graph"].value_counts().to_dict() == {"abcd": 20, "club": 20}


def test_a_new_revision_of_a_method_is_never_served_from_old_rows(sweep, planted, tmp_path, monkeypatch):
    spec, out = write_spec(tmp_path, KARATE, method("planted"), method(":stripes")), tmp_path / "out"
    sweep(spec, out)
    monkeypatch.setitem(METHODS.built_in, "planted", replace(METHODS.all()["planted"], revision=2))
    source = tmp_path / "own_methods.py"
    source.write_text(source.read_text().replace("% k", "% (k + 1)"))
    assert sweep(spec, out).n_run == 6
    rows = load_results(out)
    assert rows["n_communities"][rows["engine"] == "custom"].tolist() == [3, 3, 3]
    assert rows["method_revision"][rows["method"] == "planted"].tolist() == ["2"] * 3


def _truncate(content):
    return content[: len(content) // 2]


def _flip(content):
    return content[:40] + bytes(byte ^ 0xFF for byte in content[40:44]) + content[44:]


@pytest.mark.parametrize(
    ("pattern", "spoil"),
    [("results/*", _truncate), ("results/*", _flip), ("labels/*", _flip), ("labels/*", None), ("graphs/*", _truncate)],
)
def test_a_damaged_part_is_named_and_redone(sweep, unbroken, tmp_path, capsys, pattern, spoil):
    spec, out = unbroken[0], shutil.copytree(unbroken[1], tmp_path / "out")
    paths = list(out.glob(pattern))
    for path in paths:
        path.write_bytes(spoil(path.read_bytes())) if spoil else path.unlink()
    sweep(spec, out)
    notes = capsys.readouterr().err
    assert all(path.name in notes for path in paths)
    assert rescore(out, device="cpu") == 40
    assert_same_rows(out, unbroken[1])


def test_rows_whose_labels_missed_a_copy_are_redone(sweep, unbroken, tmp_path):
    spec, out = unbroken[0], shutil.copytree(unbroken[1], tmp_path / "out")
    for path in Store.open(out).parts("labels"):
        write_part(path, read_part(path)[:-1])
    assert sweep(spec, out).n_run == 40
    assert rescore(out, device="cpu") == 40


def test_silent_damage_is_redone_once_a_reader_has_met_it(sweep, unbroken, tmp_path):
    spec, out = unbroken[0], shutil.copytree(unbroken[1], tmp_path / "out")
    for path in out.glob("labels/*"):
        times = path.stat()
        path.write_bytes(_flip(path.read_bytes()))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    job = load_results(out)["job"][0]
    with pytest.raises(InputError, match="damaged"):
        load_labels(out, job)
    assert sweep(spec, out).n_run > 0
    assert load_labels(out, job).equals(load_labels(unbroken[1], job))


@pytest.mark.slow
def test_a_disk_that_fills_at_any_write_loses_nothing(sweep, unbroken, tmp_path, monkeypatch):
    """The disk takes one more file on each attempt, so that every kind of write fails in turn."""
    real_fsync, failed = os.fsync, set()
    for n_allowed in count():
        writes = count()

        def fsync(descriptor, writes=writes, n_allowed=n_allowed):
            if next(writes) >= n_allowed:
                raise OSError(errno.ENOSPC, "full")
            real_fsync(descriptor)

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            sweep(unbroken[0], tmp_path)
            break
        except GpufairError as error:
            assert "No space left on device" in str(error)
            failed.add(str(error).split("/")[-2])
    assert {"sweeps", "labels"} <= failed
    assert not list(tmp_path.rglob("*.tmp"))
    assert_same_rows(tmp_path, unbroken[1])


def test_a_second_sweep_on_a_folder_is_turned_away(sweep, unbroken):
    spec, out = unbroken
    with Store.open(out).locked(), pytest.raises(InputError, match="Another gpufair command is writing"):
        sweep(spec, out)


def test_other_things_in_the_folder_are_never_harmed(sweep, unbroken, tmp_path):
    (tmp_path / "notes.parquet").write_text("mine")
    (tmp_path / "results").mkdir()
    before = fingerprint(tmp_path)
    with pytest.raises(InputError, match="not a gpufair store, and already holds 'results'"):
        sweep(unbroken[0], tmp_path)
    assert fingerprint(tmp_path) == before
    (tmp_path / "results").rmdir()
    sweep(unbroken[0], tmp_path)
    (tmp_path / "results" / "mine.parquet").write_text("mine")
    assert sweep(unbroken[0], tmp_path).n_run == 0
    assert (tmp_path / "notes.parquet").read_text() == (tmp_path / "results" / "mine.parquet").read_text() == "mine"


def test_settings_that_differ_only_in_their_matching_detect_once(sweep, tmp_path):
    log = tmp_path / "calls"

    def seeds_detected(out, matching, seeds):
        log.write_text("")
        spec = write_spec(
            tmp_path, ABCD + "xi = 0.3\n", method(":scatter", log=str(log), matching=matching), seeds=seeds
        )
        sweep(spec, tmp_path / out)
        return sorted(int(line.split()[0]) for line in log.read_text().splitlines())

    assert seeds_detected("at once", ["greedy", "optimal"], 4) == [0, 1, 2, 3]
    assert seeds_detected("in turn", "optimal", 2) == [0, 1]
    assert seeds_detected("in turn", ["greedy", "optimal"], 4) == [0, 1, 2, 3]
    assert_same_rows(tmp_path / "at once", tmp_path / "in turn")
    rows = load_results(tmp_path / "in turn").query("matching == 'optimal'")
    scores = load_scores(tmp_path / "in turn", rows["job"])
    assert scores.summary["phi_size_f1"].tolist() == pytest.approx(rows["phi_size_f1"].tolist())
