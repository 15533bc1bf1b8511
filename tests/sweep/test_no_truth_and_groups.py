"""Sweeps with no truth, with protected groups and with the optimal matching."""

import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair.store import rescore
from samples import GROUP_COLUMNS, SCORE_COLUMNS
from sweep.kit import method, write_spec

COLUMNS = [*SCORE_COLUMNS, *GROUP_COLUMNS]


def test_stored_scores_are_those_of_evaluate(sweep, tmp_path):
    data = gpufair.generate("abcd", n=200, xi=0.6, min_community=8, max_community=60, max_degree=12, seed=3)
    pd.DataFrame(data.graph.edges).to_csv(tmp_path / "edges.csv", index=False, header=False)
    people = pd.DataFrame({"id": range(200), "truth": data.truth, "side": np.resize(["=left", "right", "right"], 200)})
    people.to_csv(tmp_path / "people.csv", index=False)
    graphs = '[[graphs]]\nname = "known"\nfile = "edges.csv"\ntruth = "people.csv"\ngroups = "side"\n'
    graphs += '[[graphs]]\nname = "unknown"\nfile = "edges.csv"\ngroups = "people.csv"\ngroups_column = "side"\n'
    out = tmp_path / "out"
    outcome = sweep(write_spec(tmp_path, graphs, method("louvain", matching=["greedy", "optimal"]), seeds=5), out)

    rows, labels = gpufair.load_results(out), gpufair.detect(data.graph, "louvain", seeds=range(5))
    for (graph, matching), found in rows.fillna({"matching": "greedy"}).groupby(["graph", "matching"]):
        truth = data.truth if graph == "known" else None
        options = {"groups": people["side"], "matching": matching, "tie_seed": range(5)}
        expected, loaded = (
            gpufair.evaluate(data.graph, truth, labels, **options),
            gpufair.load_scores(out, found["job"]),
        )
        np.testing.assert_array_equal(found[COLUMNS], expected.summary[COLUMNS])
        pd.testing.assert_frame_equal(loaded.groups.drop(columns="name"), expected.groups.drop(columns="name"))
    assert rows[rows["graph"] == "known"].groupby("seed")["phi_size_f1"].nunique().max() == 2

    instability = gpufair.instability(labels).mean()
    assert outcome.summary["instability"].tolist() == pytest.approx([np.nan] * 2 + [instability] * 2, nan_ok=True)
    assert all(
        word in outcome.as_text(everything=True) for word in (f"{instability:.3f}", "imbalance", 'matching="optimal"')
    )
    rescore(out, device="cpu")
    pd.testing.assert_frame_equal(gpufair.load_results(out)[COLUMNS], rows[COLUMNS])
    with pytest.raises(gpufair.InputError, match="differ in their graph"):
        gpufair.load_scores(out, rows["job"])
