"""A store may be someone else's, so its code runs only at the user's word."""

import pytest

import gpufair
from gpufair import InputError
from sweep.kit import assert_same_rows, command  # noqa: F401

# ruff: noqa: F811

MODULE = """
import os
open(os.environ["GPUFAIR_TEST_TRACE"], "a").write("imported")
def find(graph, *, seed, k):
    return graph.degrees % k
def path(*, seed):
    return [(node, node + 1) for node in range(6 + seed)], [0, 1] * 3 + [0] * (1 + seed)
def first(data, labels):
    return labels[0]
"""


class Traced:
    """A method that leaves a trace when it is unpickled."""

    def __init__(self):
        self.trace = "unpickled"

    def __setstate__(self, state):
        import os
        from pathlib import Path

        vars(self).update(state)
        Path(os.environ["GPUFAIR_TEST_TRACE"]).write_text(self.trace)

    def __call__(self, graph, *, seed):
        return graph.degrees


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUFAIR_TEST_TRACE", str(tmp_path / "trace"))
    return tmp_path / "trace"


@pytest.fixture
def store(sweep, trace, tmp_path):
    (tmp_path / "theirs.py").write_text(MODULE)
    graphs = [{"generator": "theirs:path", "instances": 2}]
    own = {"python_path": [tmp_path], "scores": ["theirs:first"], "methods": ["theirs:find", Traced(), "cnm"]}
    assert sweep({"seeds": 2, "graphs": graphs, **own}, tmp_path / "store").counts["ok"] == 10
    (tmp_path / "theirs.py").unlink()
    trace.unlink()
    return tmp_path / "store"


def test_stored_code_runs_only_when_it_is_trusted(command, sweep, store, trace, tmp_path):
    status, listing, notes = command("sweep", store, "--out", tmp_path / "new", "--dry-run")
    assert (status, listing.splitlines()[-1]) == (0, "10 jobs: 0 done, 10 to run."), notes
    assert "--trust-code" in notes
    assert command("sweep", store, "--out", store, "--dry-run", "--trust-code")[1].endswith("10 done, 0 to run.\n")

    status, _, notes = command("sweep", store, "--out", tmp_path / "new")
    assert status == 2
    assert all(word in notes for word in ("theirs:find", "Traced", "theirs:path", "theirs:first", "--trust-code"))
    with pytest.raises(InputError, match="trust_code=True"):
        sweep(next(store.glob("sweeps/*/sweep.json")), tmp_path / "new")
    assert not trace.exists()
    assert not (tmp_path / "new").exists()

    sweep(store, tmp_path / "new", trust_code=True)
    assert trace.exists()
    assert_same_rows(store, tmp_path / "new")


def test_a_store_with_no_code_needs_no_trust_and_lends_no_module(sweep, trace, tmp_path):
    def third(data, labels):
        import colorsys

        return colorsys.ONE_THIRD

    sweep({"graphs": [{"dataset": "karate"}], "methods": ["cnm"]}, tmp_path / "store")
    (next(tmp_path.glob("store/sweeps/*/")) / "colorsys.py").write_text(MODULE)
    gpufair.register(gpufair.Score(name="third", compute=third))
    assert sweep(tmp_path / "store", tmp_path / "new").results()["third"].tolist() == [1 / 3]
    assert not trace.exists()
