"""Graphs that stay on the workers, and sweeps that keep only their scores."""

import pytest

from gpufair import InputError, load_results
from gpufair.store import load_labels, rescore
from gpufair.sweep.scheduling import graph_supply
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
    """A store with everything, whose driver could not read a graph back."""
    folder = tmp_path_factory.mktemp("whole")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph_supply, "read_graph", None)
        sweep(write_spec(folder, *TABLES), folder / "out")
    return folder / "out"


@pytest.mark.parametrize("keep", ["", SCORES])
def test_graphs_that_the_workers_have_let_go_are_read_or_made_again(sweep, whole, tmp_path, monkeypatch, keep):
    monkeypatch.setattr(graph_supply, "_KEPT_BYTES", 0)
    monkeypatch.setattr(graph_supply, "_LEAST_KEPT", 0)
    sweep(write_spec(tmp_path, keep, *TABLES), tmp_path / "out")
    assert_same_rows(tmp_path / "out", whole)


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
