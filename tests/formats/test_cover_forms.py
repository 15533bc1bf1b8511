"""One cover in each form that a table can give it."""

import numpy as np
import pandas as pd
import pytest

from formats.kit import EDGES, TRUTH, labels, lines, true_sets
from gpufair import evaluate, load

COVER = [{0, 1, 2}, {2, 3}, {3, 4, 5}]
MATRIX = np.array([[node in members for members in COVER] for node in range(6)], int)
FRAME = pd.DataFrame(MATRIX, columns=list("ABC")).rename_axis("node")
OWN = [["A"], ["A"], ["A", "B"], ["B", "C"], ["C"], ["C"]]

FORMS = {
    "matrix": lines("{} {} {}", MATRIX),
    "matrix from savetxt": lines("{:.18e} {:.18e} {:.18e}", MATRIX),
    "matrix with a row for each community": lines("{} " * 6, MATRIX.T),
    "matrix with ids": FRAME.iloc[::-1].to_csv(header=False),
    "matrix with a header": FRAME.to_csv(index=False),
    "matrix with both": FRAME.iloc[::-1].to_csv(),
    "matrix of booleans": FRAME.astype(bool).to_csv(),
    "matrix with blanks for zeros": FRAME.to_csv().replace(",0", ","),
    **{f"lists with {mark!r}": "node\tsides\n" + labels("{}\t{}", map(mark.join, OWN)) for mark in [*";|,", "; "]},
    "lists in quotes": "node,sides\n" + labels('{},"{}"', map(",".join, OWN)),
    "lists from pandas": pd.Series(OWN, name="sides").to_csv(),
    "two columns": "node,first,second\n" + labels("{},{}", ["A,", "A,", "A,B", "B,C", "C,", "C,"]),
    "numbered lines": "0 0 1 2\n1 2 3\n2 3 4 5\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_cover(save, form):
    path = save(FORMS[form])
    assert true_sets(load(EDGES, truth=path, overlapping=True)) == set(map(frozenset, COVER))
    assert evaluate(EDGES, COVER, path, overlapping=True).summary["onmi"].tolist() == [1]


@pytest.mark.parametrize("source", [MATRIX, FRAME, pd.Series(map(";".join, OWN))], ids=["array", "frame", "series"])
def test_objects_give_the_cover(source):
    assert evaluate(EDGES, source, source, overlapping=True).covers()[0].sets() == COVER


def test_spaces_divide_labels_only_where_the_parts_are_labels(save):
    def read(names, **options):
        return load(EDGES, truth=save("node,side\n" + labels("{},{}", names)), **options).community_ids.tolist()

    compass = ["North", "North", "North East", "North East", "East", "East"]
    assert read(compass) == ["East", "North", "North East"]
    assert read(compass, overlapping=True) == ["East", "North"]
    assert read(["far left"] * 3 + ["far right"] * 3, overlapping=True) == ["far left", "far right"]


def test_runs_that_halve_the_graph_stay_partitions_beside_a_true_cover(save):
    runs = save("node,a,b,c\n" + labels("{0},{1},{1},0"))
    assert evaluate(EDGES, COVER, runs, overlapping=True).summary["name"].tolist() == ["a", "b", "c"]


def test_one_hot_columns_are_one_partition(save):
    path = save(pd.get_dummies(pd.Series(list("aabbcc"))).to_csv())
    assert load(EDGES, truth=path).truth.tolist() == [0, 0, 1, 1, 2, 2]
    assert evaluate(EDGES, TRUTH, path).summary["n_communities"].tolist() == [3]
