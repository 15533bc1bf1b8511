"""Weights, direction, a partial truth and several protected attributes, from every kind of source."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

from formats.forms import ARCS, BINARIES, FRAME, MATRIX, OBJECTS, TEXTS, written
from formats.kit import EDGES, TRUTH, labels, lines
from gpufair import Dataset, Graph, InputError, evaluate, load
from gpufair.formats.writing import dataset_tables, write_csv
from gpufair.store import content_digest

ENDS, WEIGHTS = np.array(ARCS)[:, :2], np.array(ARCS)[:, 2]


@pytest.mark.parametrize("name", [*TEXTS, *BINARIES, *OBJECTS])
def test_every_source_gives_its_weights_and_direction(save, name):
    source = OBJECTS[name] if name in OBJECTS else save(TEXTS.get(name) or written(BINARIES[name]), name)
    assert load(source).graph.digest == Graph.from_edges(ENDS, weights=WEIGHTS).digest
    assert load(source, directed=True).graph.digest == Graph.from_edges(ENDS, weights=WEIGHTS, directed=True).digest
    assert load(source, weights="none").graph.digest == Graph.from_edges(ENDS).digest


def test_metis_and_a_symmetric_matrix_are_not_doubled(save):
    assert load(save("3 2 11\n5 2 7\n5 1 7 3 4\n5 2 4\n", "g.graph")).graph.weights.tolist() == [7, 4]
    data = load(MATRIX + MATRIX.T, directed=True)
    assert data.graph.digest == load(ARCS).graph.digest
    assert "no direction to keep" in data.notes[1]


@pytest.mark.parametrize("rows", [[(*edge, 1) for edge in EDGES], [(0, 5, 0), *((*edge, 1) for edge in EDGES)]])
def test_ones_and_zeros_leave_a_graph_unweighted(save, rows):
    for source in (rows, save("u,v,weight\n" + lines("{},{},{}", rows)), nx.to_numpy_array(nx.Graph(EDGES))):
        assert content_digest(load(source)) == content_digest(load(EDGES))


@pytest.mark.parametrize("weight", [1, 3])
def test_repeats_add_up_and_directions_may_give_the_greater(save, weight):
    rows = [(0, 1, weight), (0, 1, weight), (1, 0, weight), (1, 2, weight)]
    for source in (rows, save(lines("{} {} {}", rows)), save("*Vertices\n0\n1\n2\n*Arcs\n" + lines("{} {} {}", rows))):
        assert load(source).graph.weights.tolist() == [3 * weight, weight]
        data = load(source, merge_directions="max")
        assert (data.graph.weights.tolist(), data.graph.n_duplicates) == ([2 * weight, weight], 2)
        assert "the heavier direction counts" in data.notes[0]
    assert "--merge-directions max has no effect" in load(rows, merge_directions="max", directed=True).notes[1]


def test_two_directions_add_up_only_where_weights_are_stated(save):
    arcs = [(1, 2), (2, 1), (2, 3)]
    for source in (save("*Vertices 3\n*Arcs\n" + lines(rows=arcs)), nx.to_scipy_sparse_array(nx.DiGraph(arcs))):
        assert load(source).graph.weights is None
    stated = save(lines("{} {} 1", arcs))
    assert load(stated).graph.weights.tolist() == [2, 1]
    assert load(stated, merge_directions="max").graph.digest == load(arcs).graph.digest


@pytest.mark.parametrize("separator", [" ", "\t"])
def test_rows_between_blanks_may_leave_out_a_weight_of_one(save, separator):
    data = load(save(lines().replace("2 3", "2 3 0.5").replace(" ", separator)))
    assert data.graph.weights.tolist() == [1, 1, 1, 0.5, 1, 1, 1]
    assert "6 rows" in data.notes[1]
    with pytest.raises(InputError, match="line 7 has no weight"):
        load(save(lines("{} {} 0.5").removesuffix(" 0.5\n").replace(" ", separator)))


def test_other_numbers_are_named_and_used_only_when_asked(save):
    path = save("id,source,target,duration,count,kind\n7,a,b,20,2,x\n8,b,a,40,3,x\n9,b,c,60,4,x\n")
    data = load(path)
    assert (data.graph.weights, data.graph.unused_numbers) == (None, ("duration", "count"))
    assert "Not used: 'duration', 'count', which --weights" in data.notes[0]
    for wanted, weights in (("Duration", [60, 60]), (4, [60, 60]), ("4", [60, 60]), ("count", [5, 4])):
        assert load(path, weights=wanted).graph.weights.tolist() == weights
    assert load(path, weights=5).graph.weights_name == "count"
    assert load(save("a b\nb a\nb c\n"), weights="count").graph.weights.tolist() == [2, 1]
    for wanted, message in (("time", "no column 'time' for --weights"), (2, "holds an end"), ("kind", "line 2.*'x'")):
        with pytest.raises(InputError, match=message):
            load(path, weights=wanted)


@pytest.mark.parametrize("weight", ["-2", "inf", "", "NA", "heavy", '"1,200"', "1.200"])
def test_a_faulty_weight_names_its_line(save, weight):
    path = save(f"source,target,weight\n\n0,1,950\n# a comment\n1,2,{weight}\n")
    with pytest.raises(InputError, match=r"line 5 has .*--weights none"):
        load(path)
    assert load(path, weights="none").graph.n_edges == 2


def test_edges_among_arcs_go_both_ways(save):
    gephi = "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n"
    xml = '<{0}><graph><edge source="1" target="2" {1}/><edge source="3" target="2"/></graph></{0}>'
    markup = xml.format("graphml", 'directed="true"').replace("h>", 'h edgedefault="undirected">', 1)
    for text in ("*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n", gephi, markup, xml.format("gexf", 'type="directed"')):
        assert load(save(text), directed=True).graph.arcs.tolist() == [[0, 1], [1, 2], [2, 1]]
        assert "Dropped direction" in load(save(text)).notes[0]


def test_weights_follow_their_edges_when_a_truth_adds_nodes():
    graph = load(FRAME, truth={node: node // 4 for node in range(7)}, directed=True).graph
    assert sorted(np.column_stack([graph.arcs, graph.arc_weights]).tolist()) == sorted(map(list, ARCS))
    assert graph.weights_name == "Weight"


def test_a_graph_keeps_what_it_has_unless_told():
    data = load(ARCS, directed=True)
    assert load(data).graph is data.graph
    assert load(data, weights="none", directed=False).graph.digest == Graph.from_edges(ENDS).digest
    with pytest.raises(InputError, match="read without"):
        load(Graph.from_edges(ENDS), directed=True)


def test_named_data_sets_are_unweighted_unless_asked():
    assert load("karate").graph.weights is None
    assert load("karate", weights="weight").graph.weights.sum() == 231


@pytest.mark.parametrize("graph", [EDGES, Graph.from_edges(EDGES)])
@pytest.mark.parametrize("truth", [{0: "a", 1: "a", 4: "b", 5: "b"}, [0, 0, -1, -1, 7, 7], [0, 0, None, None, 1, 1]])
def test_unlabelled_nodes_may_stay(graph, truth):
    data = load(graph, truth=truth, unlabelled="keep")
    assert (data.graph.n_edges, data.truth.tolist()) == (7, [0, 0, -1, -1, 1, 1])
    assert "6 nodes (4 labelled)" in data.notes[0]
    assert evaluate(data.graph, data.truth, [0, 0, 1, 0, 1, 1]).summary["ari"].tolist() == [1]
    assert load(data, largest_component=True).truth.tolist() == data.truth.tolist()
    assert load(data, unlabelled="drop").truth.tolist() == [0, 0, 1, 1]


PEOPLE = pd.DataFrame({"id": range(6), "side": TRUTH, "sex": list("fmFmfm"), "age": [1, 1, 2, None, 2, 2]})


def test_several_attributes_from_any_source(save):
    path, network = save(PEOPLE.to_csv(index=False)), nx.Graph(EDGES)
    network.add_nodes_from(PEOPLE.set_index("id").to_dict("index").items())
    own = [save(labels("{},{}", PEOPLE[name].astype(object).fillna("")), f"{name}.csv") for name in ("sex", "age")]
    for source, options in (
        (EDGES, {"truth": path, "truth_column": "side", "groups": ["sex", "age"]}),
        (EDGES, {"groups": path, "groups_column": ["sex", "age"]}),
        (EDGES, {"groups": PEOPLE, "groups_column": ["sex", "age"]}),
        (EDGES, {"groups": own}),
        (network, {"groups": ["sex", own[1]]}),
    ):
        data = load(source, **options)
        found = [(name, "|".join(values)) for name, values in data.graph.groupings.items()]
        assert found == [("sex", "f|m|f|m|f|m"), ("age", "1|1|2||2|2")]
        assert any("took 'F' and 'f' as one" in note for note in data.notes)


def test_slips_of_typing_are_one_label():
    data = load(EDGES, truth=["left", "left.", "\uff4ceft", "right", "right", "right"])
    assert (data.n_true_communities, "as one" in data.notes[1]) == (2, True)


def test_labels_that_mostly_differ_in_case_stay_apart():
    data = load(EDGES, truth=["a", "A", "b", "B", "c", " c "])
    assert data.n_true_communities == 5
    assert "apart" in data.notes[1]


def test_facebook100_s_columns_are_attributes(save):
    info = np.tile([1, 2, 0, 0, 5, 2008, 9], (6, 1))
    info[:, 1], info[:, 4] = [1, 2, 0, 1, 2, 1], np.array(TRUTH) + 5
    path = save(written(lambda file: scipy.io.savemat(file, {"A": MATRIX, "local_info": info})))
    data = load(path, truth_column="dorm", groups="gender")
    assert (data.truth.tolist(), data.graph.groupings["gender"].tolist()) == (TRUTH, ["1", "2", "", "1", "2", "1"])


def test_what_is_written_reads_back_the_same(tmp_path):
    graph = Graph.from_edges(ENDS.astype(int) - 1, 6, WEIGHTS / 3, directed=True)
    data = load(Dataset.from_labels(graph, TRUTH, labelled=np.arange(6) != 2), groups=PEOPLE, groups_column=[3, 4])
    for name, table in dataset_tables(data).items():
        write_csv(table, tmp_path / name)
    options = {"groups": tmp_path / "groups", "groups_column": ["sex", "age"], "unlabelled": "keep"}
    again = load(tmp_path / "edges", truth=tmp_path / "truth", directed=True, **options)
    assert (again.graph.digest, again.truth.tolist()) == (graph.digest, data.truth.tolist())
    assert str(again.graph.groupings) == str(data.graph.groupings)


def test_each_reading_of_a_file_has_its_own_key(save):
    path, truth = save(TEXTS["edges.csv"]), {node: node // 4 for node in range(1, 7)}
    readings = [{}, {"weights": "none"}, {"weights": "year"}, {"directed": True}, {"weights": "none", "directed": True}]
    keys = [content_digest(load(path, truth=truth, **options)) for options in readings]
    keys += [content_digest(load(path, truth=truth | {6: None}, unlabelled=policy)) for policy in ("keep", "drop")]
    assert len(set(keys)) == len(keys)
    assert keys[1] == content_digest(load(ENDS, truth=truth))


def test_groups_numbered_from_zero_keep_the_key_of_the_first_release():
    assert content_digest(load([(0, 1), (1, 2), (2, 3)], groups=[0, 1, 0, 1])).startswith("d01125dbe375")


def test_pajek_s_words_on_drawing_are_no_weight(save):
    assert load(save('*Vertices 3\n*Edges\n1 2 4 c Blue l "a b"\n2 3 c Red\n')).graph.weights.tolist() == [4, 1]
    with pytest.raises(InputError, match="--weights none"):
        load(save("*Vertices 3\n*Edges\n1 2 inf c Red\n"))
