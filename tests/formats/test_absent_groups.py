"""Members of protected groups who are not in the graph are counted."""

import networkx as nx
import pytest

from formats.kit import EDGES, TRUTH, labels
from gpufair import load
from gpufair.store import Store, content_digest
from gpufair.store.adding import write_files
from gpufair.store.graphs import graph_files, read_graph

SEXES = "fmfmfmffm"


def test_people_with_no_edge_are_counted_once_by_group(save):
    people = save("id,sex\n" + labels("{},{}", [*SEXES, ""]) + "6,f\n")
    data = load(EDGES, groups=people)
    assert data.graph.absent_by_group == {"sex": {"f": 2, "m": 1, "(none)": 1}}
    assert "lacks 4 of the 10 nodes listed under 'sex'" in data.notes[-1]
    assert "2 of 5 in group 'f' (40%) and 1 of 4 in group 'm' (25%)" in data.notes[-1]


def test_nobody_is_absent_from_a_whole_graph():
    data = load(EDGES, groups=list(SEXES[:6]))
    assert data.graph.absent_by_group == {}
    assert "lacks" not in " ".join(data.notes)


@pytest.mark.parametrize("dropping", [{"largest_component": True}, {"unlabelled": "drop"}])
def test_people_whom_an_option_drops_are_counted(dropping):
    graph = nx.Graph([*EDGES, (6, 7)])
    groups = dict(enumerate(SEXES))
    truth = dict(enumerate(TRUTH))
    at_once = load(graph, truth=truth, groups=groups, **{"unlabelled": "keep"} | dropping)
    afterwards = load(load(graph, truth=truth, groups=groups, unlabelled="keep"), **dropping)
    for data in (at_once, afterwards):
        assert data.graph.absent_by_group == {"group": {"f": 2, "m": 1}}
        assert "lacks 3 of the 9 nodes" in data.notes[-1]


def test_a_store_keeps_the_counts_under_the_same_key(tmp_path):
    data = load(EDGES, groups=dict(enumerate(SEXES)))
    assert content_digest(data) == content_digest(load(EDGES, groups=list(SEXES[:6])))
    store = Store(tmp_path)
    (tmp_path / "graphs").mkdir()
    write_files(graph_files(store, content_digest(data)[:16], data))
    assert read_graph(store, content_digest(data)[:16]).graph.absent_by_group == {"group": {"f": 2, "m": 1}}


def test_the_drug_users_who_named_nobody(test_data):
    folder = test_data / "real/drugnet"
    data = load(folder / "edges.csv", groups=folder / "nodes.csv", groups_column=["gender", "ethnicity"])
    assert [sum(counts.values()) for counts in data.graph.absent_by_group.values()] == [81, 81]
    assert "(43%)" in data.notes[1] and "(20%)" in data.notes[1]
