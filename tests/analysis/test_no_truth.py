"""The answer where there are no true communities."""

import numpy as np
import pytest

import gpufair
from samples import cliques

DATA = cliques([10] * 8)
BLOCKS = np.asarray(DATA.truth)


def test_the_highest_modularity_is_not_put_first_and_the_answer_says_what_to_do():
    report = gpufair.Report(gpufair.evaluate(DATA.graph, None, {"halves": BLOCKS // 4, "tight": BLOCKS}))
    table = report.table("answer")
    assert table["method"].tolist() == ["halves", "tight"]
    assert table["modularity"].is_monotonic_increasing
    assert report.best() is None
    assert all(words in report.answer() for words in ("needs labels", "`gpufair sample`", "`gpufair choose`"))
    assert f"{table['modularity'].max():.3f}" not in report.answer()


def test_both_tests_of_groups_say_what_they_measure_and_name_nobody_as_served_worst():
    is_left = np.arange(80) % 10 < 3
    runs = [np.where(is_left, np.random.default_rng(seed).permutation(BLOCKS), BLOCKS) for seed in range(4)]

    def answer(groups):
        return gpufair.Report(gpufair.evaluate(DATA.graph, None, runs, names=["m"] * 4, groups=groups)).answer()

    uneven = answer(np.where(is_left, "left", "right"))
    even = answer(np.arange(80) // 40)
    assert "Under m, modularity per edge end (how far" in uneven
    assert "Under m, instability (how far" in uneven
    assert "no gap exceeds chance in modularity per edge end (how far" in even
    assert " or in instability (how far" in even
    assert "served worst" not in uneven + even


@pytest.mark.slow
def test_a_placebo_is_seldom_named_however_many_methods_there_are():
    data = gpufair.generate("abcd", n=400, xi=0.5, min_community=20, max_community=80)
    found = gpufair.compare(data.graph, [{"name": "leiden", "resolution": [0.5, 1, 1.5, 2, 3, 4]}, "infomap"], seeds=3)
    n_named = 0
    for seed in range(100):
        placebo = np.random.default_rng(seed).integers(2, size=400)
        scores = gpufair.evaluate(data.graph, None, found.labels, names=list(found.summary["method"]), groups=placebo)
        n_named += any(gap["is_real"] for gap in gpufair.Report(scores).findings()["kinds"][0]["groups"]["gaps"])
    print(n_named)
    assert n_named <= 9
