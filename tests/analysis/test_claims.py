"""Every claim of an answer, held to the rows of stores with missing, failed, skipped, tied and degenerate methods."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpufair
from analysis.made_up import rows_of, without_result, write_store

NUMBER = r"(\d\.\d{3})"
NAMES = r"([a-z_]+)"
ONE_BLOCK = {"ami": 0.0, "ari": 0.0, "ib_g": 0.05, "ib_mean": 0.3, "ib_rms": 0.3}
ONE_BLOCK |= {"ib_rms_balanced": 0.6, "ib_split": 0.0, "ib_merge": 0.5, "n_lost": 5}


def random_sweep(seed):
    """Return the stored rows and the planned rows of a sweep in which much has gone wrong."""
    random = np.random.default_rng(seed)
    n_seeds = int(random.choice([1, 2, 5]))
    planned = []
    for graph in ["north", "south", "east", "west", "up"][: random.integers(1, 6)]:
        hardness = random.choice([0, 0.2, 0.6])
        methods = {"single": ONE_BLOCK, "lumps": ONE_BLOCK}
        for name in ("plain", "steady", "flaky", "absent", "unfinished", "patchy", "covers"):
            harm = float(hardness + random.uniform(0.08, 0.3))
            agreement = float(random.choice([1 - harm, 0.3 - harm / 3], p=[0.8, 0.2]))
            qualities = {"omega": agreement} if name == "covers" else {"ami": agreement, "ari": agreement}
            methods[name] = {"ib_rms": harm, "ib_mean": 0.9 * harm, "ib_g": 0.4 * harm, **qualities}
            split, balanced = (float(harm * share) for share in random.uniform([0, 0.7], [1, 1.3]))
            methods[name] |= {"ib_split": split, "ib_merge": harm - split, "ib_rms_balanced": min(balanced, 0.9)}
            methods[name]["n_lost"] = int(random.integers(4))
        if random.random() < 0.15:
            methods = {name: {"modularity": float(random.random())} for name in methods}
        shape = {
            "n_graphs": int(random.choice([1, 3, 6])),
            "n_seeds": n_seeds,
            "noise": random.choice([0, 0.003, 0.02]),
        }
        rows = rows_of(methods, graph=graph, random_seed=random.integers(99), **shape)
        rows = [row | {"n_true_communities": 9} for row in rows]
        planned += rows + [row | {"method": "twin", "method_key": "twin"} for row in rows if row["method"] == "plain"]
    skipped_kind = random.choice(["north", "south"])
    stored = []
    for row in planned:
        if row["method"] == "absent" or (row["method"], row["graph"]) == ("patchy", skipped_kind):
            stored.append(without_result(row, "skipped"))
        elif row["method"] == "flaky" and random.random() < 0.4:
            stored.append(without_result(row, str(random.choice(["failed", "timeout"]))))
        elif row["method"] != "unfinished" or random.random() < 0.5:
            stored.append(row)
    return stored, planned


class Rows:
    """One kind's rows, with literal versions of what the answer speaks of."""

    def __init__(self, rows):
        self.ok = rows[rows["status"] == "ok"].assign(omega=rows["omega"].fillna(rows["ari"]))
        self.is_paired = rows["graph_key"].nunique() > 1
        scores = ["ib_rms", "ib_mean", "ami", "ari", "omega", "ib_rms_balanced", "ib_split", "ib_merge", "n_lost"]
        self.units = self.ok.groupby(["method", "graph_key" if self.is_paired else "seed"])[scores].mean()
        self.means = self.units.groupby("method").mean().dropna(subset="ib_rms")
        means = self.means
        passes = (means["ib_mean"] < 0.5) & (means[["ami", "ari", "omega"]].min(axis=1) >= 0.1)
        passes &= means.index != "single"
        half_best = means[passes].max() / 2
        is_near_best = (means["ami"] >= half_best["ami"]).where(
            means["ami"].notna(), means["omega"] >= half_best["omega"]
        )
        self.fitting = set(means.index[passes & is_near_best.astype(bool)])

    def p_value(self, method, other, score="ib_rms"):
        pair = self.units[score].unstack("method")[[method, other]]
        return p_value(pair, self.is_paired)


def p_value(pair, is_paired):
    """Return the p-value of a plain t test, which any corrected claim must also pass."""
    if is_paired:
        differences = pair.dropna().diff(axis=1).iloc[:, 1]
        return 0 if differences.std() < 1e-9 else stats.ttest_1samp(differences, 0).pvalue
    one, other = (column.dropna() for _, column in pair.items())
    if max(np.ptp(one), np.ptp(other)) < 1e-9:
        return 0
    return stats.ttest_ind(one, other, equal_var=False).pvalue


def check_kind(report, graph, rows):
    answer = report.answer(graph)
    table = report.table("answer", graph).set_index("method")
    best = report.best(graph)
    assert (best is None) == (not rows.fitting)
    assert set(table.index[~table["runs"].str.startswith("0")]) == set(rows.ok["method"])
    assert re.search(r"There are no results for [^.]*(absent|others)", answer)
    if rows.means.empty:
        assert answer.startswith("There are no true communities")
        return
    assert table["ib_rms"].dropna().to_dict() == pytest.approx(rows.means["ib_rms"].to_dict())
    assert set(table.index[~table["verdict"].str.match("does not fit|no results")]) == rows.fitting
    if best is None:
        method, title, value = re.search(rf"The nearest is {NAMES}, but its (.*?) is (\S+),", answer).groups()
        assert method == table.index[0] != "single"
        score = {"mean IB": "ib_mean"}.get(title, title.lower())
        assert float(value.replace("−", "-")) == pytest.approx(rows.means[score][method], abs=6e-4)
        return

    harm = rows.means["ib_rms"]
    assert answer.startswith(f"Use {best}.")
    assert best == table.index[0]
    assert re.search(rf"RMS IB(,| is) {harm[best]:.3f}\.", answer)
    assert (f"Of the {len(rows.fitting)} methods" if len(rows.fitting) > 1 else "It is the only method") in answer
    lower = set(harm.index[harm < harm[best] - 1e-9])
    assert bool(lower & rows.fitting) == ("a lower mean only for not having results on the same graphs" in answer)
    assert bool(lower - rows.fitting) == ("has a lower RMS IB, but" in answer)
    for method, row in table.iterrows():
        if row["verdict"] == "worse":
            assert row["behind_low"] > 0
            assert rows.p_value(best, method) < 0.05
        elif row["verdict"] == "tie":
            assert abs(row["behind"]) <= 0.02
        elif row["verdict"].startswith("same as"):
            assert harm[method] == pytest.approx(harm[row["verdict"].removeprefix("same as ")])
        assert not (row["behind_low"] < -1 or row["behind_high"] > 1)
    assert ("twin" in rows.fitting) == any(verdict in ("same as plain", "same as twin") for verdict in table["verdict"])
    check_rivals(answer, table)
    check_errors(answer, rows.means.loc[best])
    check_who_counts(answer, best, rows)


def check_errors(answer, means):
    """The communities that the recommended method loses, and whether it splits or merges."""
    lost = re.search(r"loses (\d) of the 9 true communities", answer)
    assert (int(lost[1]) if lost else 0) == means["n_lost"]
    how, split, merge = re.search(r"It errs (.*?): on average (\S+ ?1?%).*?, and (\S+ ?1?%)", answer).groups()
    assert ("splitting" in how) == (means["ib_merge"] < 2 * means["ib_split"])
    assert ("merging" in how) == (means["ib_split"] < 2 * means["ib_merge"])
    for said, score in ((split, "ib_split"), (merge, "ib_merge")):
        assert said == ("under 1%" if 0 < means[score] < 0.005 else f"{means[score]:.0%}")


def check_who_counts(answer, best, rows):
    """Another pick is named exactly where counting each community once would change the recommendation."""
    means = rows.means.loc[sorted(rows.fitting)]
    # A mean over several graphs is adjusted for those that the method lacks.
    if rows.is_paired and rows.fitting & {"flaky", "unfinished"}:
        return
    balanced = means["ib_rms_balanced"]
    said = re.search(rf"use {NAMES}. That takes balanced RMS IB from {NUMBER} to {NUMBER}(.*?) to {NUMBER}", answer)
    assert bool(said) == (balanced[best] - balanced.min() >= 0.005)
    if said:
        expected = [balanced[best], balanced.min(), means["ib_rms"][said[1]]]
        assert [float(said[group]) for group in (2, 3, 5)] == pytest.approx(expected, abs=6e-4)
        assert balanced[said[1]] == balanced.min()
        assert "may be chance" in said[4] or rows.p_value(best, said[1], "ib_rms_balanced") < 0.05


def check_rivals(answer, table):
    """Each sentence about rivals names first the nearest method that has its verdict in the table."""
    for verdict, words in {"worse": "clearly beats", "too few to tell": "to tell it from"}.items():
        behind = table["behind"][table["verdict"] == verdict]
        said = re.search(rf"{words} {NAMES}(?: \({NUMBER} (?:behind|ahead))?", answer)
        assert bool(said) == bool(len(behind))
        if said and behind.notna().any():
            assert behind[said[1]] == behind.min()
            assert float(said[2]) == pytest.approx(abs(behind.min()), abs=6e-4)


def check_overall(report, kinds):
    answer = report.answer()
    table = report.table("overall").set_index("method")
    best = report.best()
    ranked = [graph for graph, rows in kinds.items() if rows.fitting]
    assert (best is None) == (not ranked)
    assert table["fits"].to_dict() == {one: sum(one in rows.fitting for rows in kinds.values()) for one in table.index}
    if best is None:
        return
    n_judged = sum(len(rows.means) > 0 for rows in kinds.values())
    assert table["fits"][best] == table["fits"].max()
    assert f"It fits {table['fits'][best]} of {n_judged} kind" in answer
    assert ("more than any other" in answer) == ((table["fits"] == table["fits"].max()).sum() == 1)

    harm = pd.DataFrame({graph: rows.means["ib_rms"] for graph, rows in kinds.items()})
    assert f"It does worst on {harm.loc[best].idxmax()} (RMS IB {harm.loc[best].max():.3f})" in answer
    assert report.findings()["harms"]["method"] == best
    own_kinds = harm.loc[best, ranked].dropna().index
    by_graph = [graph for graph in own_kinds if kinds[graph].is_paired]
    for method, row in table.iterrows():
        has_all = method in harm.index and harm.loc[method, own_kinds].notna().all()
        assert has_all == (not np.isnan(row["ib_rms"]))
        if row["verdict"] in ("worse", "worse on each", "tie", "too few to tell"):
            assert has_all
        # A mean over several graphs is adjusted for those that the method lacks.
        is_unadjusted = not by_graph or not {method, best} & {"flaky", "unfinished"}
        if has_all and is_unadjusted:
            assert row["ib_rms"] == pytest.approx(harm.loc[method, own_kinds].mean())
        if row["verdict"] == "worse" and is_unadjusted:
            assert len(own_kinds) > 1
            assert p_value(harm.loc[[best, method], own_kinds].T, is_paired=True) < 0.05
        if row["verdict"] == "worse on each":
            assert all(kinds[graph].p_value(best, method) < 0.05 for graph in own_kinds)
    assert ("On each of these" in answer) == (table["verdict"] == "worse on each").any()
    check_rivals(re.sub("On each of these [^.]*", "", answer), table)
    for graph, other in re.findall(rf"On {NAMES}, {NAMES} is ahead", answer):
        assert other == report.best(graph) != best
    for graph in re.findall(rf"It does not fit {NAMES}:", answer):
        assert best not in kinds[graph].fitting
    assert re.search(r"There are no results for [^.]*absent", answer)


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8, 150))])
def test_each_claim_holds_in_the_rows(seed):
    with tempfile.TemporaryDirectory() as name:
        folder = write_store(Path(name), *random_sweep(seed))
        report = gpufair.Report(folder)
        kinds = {graph: Rows(rows) for graph, rows in gpufair.load_results(folder).groupby("graph")}
        for graph, rows in kinds.items():
            check_kind(report, graph, rows)
        if len(kinds) > 1 and any(len(rows.means) for rows in kinds.values()):
            check_overall(report, kinds)
        findings = json.loads(json.dumps(report.findings(), allow_nan=False))
        assert findings["recommended"] == report.best()
        text = report.as_text(everything=seed % 4 == 0)
        assert max(map(len, text.splitlines())) <= 80
        assert not re.search(r"\b(nan|None(?! of)|inf)\b", text)
        if seed % 4 == 1:
            assert report.answer().split(".")[0] in report.write().read_text()
