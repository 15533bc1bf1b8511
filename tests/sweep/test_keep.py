"""Sweeps that keep only their scores."""

import pyarrow.parquet as pq
import pytest

from gpufair import InputError, load_results
from gpufair.store import load_labels, rescore
from sweep.kit import ABCD, KARATE, assert_same_rows, method, write_spec

TABLES = (
    KARATE,
    ABCD + "xi = 0.2\ninstances = 5\n",
    method("louvain", matching=["greedy", "optimal"]),
    method(":scatter"),
)
SCORES = 'keep = "scores"\n'


@pytest.fixture(scope="module")
def whole(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    sweep(write_spec(folder, *TABLES), folder / "out")
    return folder / "out"


def test_scores_alone_are_kept_until_the_labels_are_asked_for(sweep, whole, tmp_path):
    spec, out = write_spec(tmp_path, SCORES, *TABLES), tmp_path / "out"
    sweep(spec, out)
    assert {path.name for path in out.iterdir() if path.is_dir()} == {"results", "sweeps"}
    assert sweep(spec, out).n_run == 0
    with pytest.warns(UserWarning, match="54 rows could not be scored again"):
        assert rescore(out, device="cpu") == 0
    assert_same_rows(out, whole)
    job = load_results(out)["job"][0]
    with pytest.raises(InputError, match='keep = "scores"'):
        load_labels(out, job)
    with pytest.raises(InputError, match="lacks the graphs"):
        sweep(out, tmp_path / "again")

    assert sweep(write_spec(tmp_path, *TABLES), out).n_run == 54
    assert load_labels(out, job).equals(load_labels(whole, job))
    assert_same_rows(out, whole)
    assert sweep(write_spec(tmp_path, SCORES, *TABLES), out).n_run == 0


def test_with_no_labels_a_new_or_changed_score_runs_the_jobs_again(sweep, tmp_path):
    tables, out = (KARATE, method("louvain")), tmp_path / "out"
    sweep(write_spec(tmp_path, SCORES, *tables), out)
    for value in (1, 2):
        (tmp_path / "mine.py").write_text(f"def constant(data, labels):\n    return {value}\n")
        assert sweep(write_spec(tmp_path, SCORES, 'scores = ["mine:constant"]\n', *tables), out).n_run == 3
        assert load_results(out)["constant"].tolist() == [value] * 3


def test_a_new_score_for_one_seed_evicts_no_other_row(sweep, tmp_path):
    tables, out = (KARATE, method("louvain")), tmp_path / "out"
    before = sweep(write_spec(tmp_path, SCORES, *tables, seeds=100), out).results()

    def with_score(value, seeds):
        (tmp_path / "mine.py").write_text(f"def constant(data, labels):\n    return {value}\n")
        spec = write_spec(tmp_path, SCORES, 'scores = ["mine:constant"]\n', *tables, seeds=seeds)
        return sweep(spec, out).n_run, load_results(out)

    n_run, rows = with_score(1, seeds=1)
    assert (n_run, rows["nmi"].tolist()) == (1, before["nmi"].tolist())
    assert rows["constant"].dropna().to_dict() == {0: 1}

    # The value of the earlier code is not averaged with that of the present one, and is not lost either.
    n_run, rows = with_score(2, seeds=[7])
    assert (n_run, rows["nmi"].tolist()) == (1, before["nmi"].tolist())
    assert rows["constant"].dropna().to_dict() == {7: 2}
    assert any(1 in pq.read_table(path).to_pydict().get("constant", ()) for path in out.glob("superseded/*"))
