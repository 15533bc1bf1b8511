"""Graph files as other programs write them, which were once taken for something else or called damaged."""

import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

from formats.forms import written
from formats.kit import EDGES, TRUTH, groups, lines, named_edges, true_sets
from gpufair import InputError, evaluate, load

NAMES = ["ann", "bo", "cy", "di", "ed", "flo"]
BARBELL = set(map(frozenset, EDGES))
NAMED = {frozenset({NAMES[source], NAMES[target]}) for source, target in EDGES}
MATRIX = nx.to_numpy_array(nx.Graph(EDGES)).astype(int)
COVER = np.array([[1, 0], [1, 0], [1, 0], [1, 1], [0, 1], [0, 1]])
OVERLAP = {frozenset({0, 1, 2, 3}), frozenset({3, 4, 5})}


@pytest.mark.parametrize("diagonal", ["NA", "NaN", "-", "x", "Inf", ""])
@pytest.mark.parametrize(
    "layout",
    [{}, {"index_label": "name"}, {"index_label": False}, {"index": False}, {"index": False, "header": False}],
    ids=str,
)
def test_a_placeholder_on_the_diagonal_is_no_edge(save, diagonal, layout):
    frame = pd.DataFrame(np.where(np.eye(6), diagonal, (3 * MATRIX).astype(str)), NAMES, NAMES)
    graph = load(save(frame.to_csv(**layout))).graph
    assert named_edges(graph) == (BARBELL if "header" in layout else NAMED)
    assert set(graph.weights) == {3}


def test_the_rows_of_a_matrix_meet_its_columns_by_name(save):
    frame = pd.DataFrame(MATRIX, NAMES, NAMES).iloc[::-1]
    for source in (frame, save(frame.to_csv()), save(frame.to_csv(index_label="who"))):
        assert named_edges(load(source).graph) == NAMED


def test_a_matrix_of_booleans(save):
    assert named_edges(load(save(pd.DataFrame(MATRIX > 0, NAMES, NAMES).to_csv())).graph) == NAMED


def test_a_missing_entry_off_the_diagonal_is_named(save):
    with pytest.raises(InputError, match="row 1, column 4"):
        load(save(lines("{} " * 6, MATRIX).replace("0 1 1 0", "0 1 1 NA", 1)))


def test_a_matrix_of_two_kinds_of_node(save):
    frame = pd.DataFrame(2 * COVER, NAMES, ["dance", "fair"]).assign(gala=[0, 0, 0, 0, 0, 1])
    matrix = sparse.csr_array(frame.to_numpy())
    named = [frame, save(frame.to_csv()), save(frame.to_csv(index_label="who", sep="\t"))]
    bare = [matrix, save(lines("{} {} {}", COVER[:, [0, 1, 1]]).replace("1 1 1", "1 1 0").replace("0 1 1", "0 1 0", 1))]
    for source in named:
        graph = load(source, format="bipartite").graph
        assert (graph.n_nodes, graph.n_edges, graph.weights.sum()) == (9, 8, 15)
        assert frozenset({"flo", "gala"}) in named_edges(graph)
    for source in [*bare, save(written(lambda file: sparse.save_npz(file, matrix)))]:
        assert frozenset({"left 5", "right 2"}) in named_edges(load(source, format="bipartite").graph)


def test_named_rows_of_several_lengths_are_no_matrix(save):
    rows = [[name, *range(first, 30)] for first, name in enumerate(NAMES)]
    assert load(save("".join(" ".join(map(str, row)) + "\n" for row in rows))).graph.n_edges == 165


def test_titles_that_span_columns_are_not_the_header(tmp_path):
    top = [[None, None, "Visual Properties", "Other Columns"], ["Vertex 1", "Vertex 2", "Color", "Edge Weight"]]
    rows = [[NAMES[source], NAMES[target], "red", 2] for source, target in EDGES]
    pd.DataFrame(top + rows).to_excel(path := tmp_path / "nodexl.xlsx", header=False, index=False)
    for options in ({}, {"columns": [1, 2]}, {"columns": ["Vertex 1", "Vertex 2"]}):
        data = load(path, **options)
        assert named_edges(data.graph) == NAMED
        assert "Not used: 'Edge Weight', which --weights can name. Left unread: 'Color'." in data.notes[0]


@pytest.mark.parametrize(("separator", "data"), [(" ", False), (" ", True), (",", ["weight"]), ("\t", ["weight"])])
def test_nodes_of_a_grid(save, separator, data):
    grid = nx.grid_2d_graph(2, 3)
    nx.set_edge_attributes(grid, 2.5, "weight")
    path = save("\n".join(nx.generate_edgelist(grid, separator, data)))
    assert named_edges(load(path).graph) == named_edges(load(grid).graph)


def test_sif(save):
    data = load(save("ann lee\tbinds to\tbo\tcy\nbo\tpd\tcy\ngus\n", "g.sif"))
    assert (data.graph.node_ids.tolist(), data.graph.n_edges) == (["ann lee", "bo", "cy", "gus"], 3)
    assert "Joined the 2 kinds" in data.notes[1]


def test_graphml_with_values_of_several_types(save):
    graph = nx.Graph([(0, 1, {"weight": 2}), (1, 2, {"weight": 0.5})])
    nx.set_node_attributes(graph, {0: 7, 1: 7, 2: "other"}, "side")
    data = load(save(written(lambda file: nx.write_graphml(graph, file))), truth_column="side")
    assert (data.graph.weights.tolist(), data.community_ids.tolist()) == ([2, 0.5], ["7", "other"])


@pytest.mark.parametrize("edge_keys", [["weight"], ["name", "weight"]])
@pytest.mark.parametrize("owner", ["node", "edge", "all"])
def test_graphml_whose_keys_cytoscape_declared(save, owner, edge_keys):
    key = '<key attr.name="{0}" attr.type="{1}" for="{2}" id="{0}"/>\n'
    keys = key.format("name", "string", "node")
    keys += "".join(key.format(name, "double" if name == "weight" else "string", owner) for name in edge_keys)
    nodes = lines('<node id="6{}"><data key="name">{}</data></node>', enumerate(NAMES))
    edges = lines('<edge source="6{}" target="6{}"><data key="name">pp</data><data key="weight">2</data></edge>')
    edges = edges if "name" in edge_keys else edges.replace('<data key="name">pp</data>', "")
    path = save(f'<graphml>{keys}<graph edgedefault="directed" id="g">{nodes}{edges}</graph></graphml>')
    graph = load(path, truth=dict(zip(NAMES, TRUTH, strict=True))).graph
    assert (named_edges(graph), set(graph.weights)) == (NAMED, {2})


@pytest.mark.parametrize("top", ['*Network "x"\n*Description "y"\n', ""])
@pytest.mark.parametrize("section", ["*Edges", "*Bipartite 3", "*Events\nTI 1\n*Arcs"])
def test_pajek_with_further_sections(save, top, section):
    data = load(
        save(f'{top}*Vertices 3\n1 "a"\n2 "b"\n3 "c"\n{section}\n1 3\n2 3\n*Partition p\n*Vertices 3\n1\n1\n2\n')
    )
    assert named_edges(data.graph) == {frozenset("ac"), frozenset("bc")}
    assert "'*Partition'" in data.notes[0] and ("'*Description'" in data.notes[0]) == bool(top)


ORDER = [3, 1, 0, 2, 5, 4]
JSON_FORMS = {
    "graphology": {
        "nodes": [{"key": str(node), "attributes": {"side": TRUTH[node]}} for node in ORDER],
        "edges": [{"source": str(u), "target": str(v), "attributes": {"weight": 2}} for u, v in EDGES],
    },
    "Cytoscape": {
        "elements": {
            "nodes": [{"data": {"id": node, "side": TRUTH[node]}} for node in ORDER],
            "edges": [{"data": {"source": u, "target": v, "weight": 2}} for u, v in EDGES],
        }
    },
    "positions of numbered nodes": {
        "nodes": [{"id": node + 1, "side": TRUTH[node]} for node in ORDER],
        "links": [{"source": ORDER.index(u), "target": ORDER.index(v), "weight": 2} for u, v in EDGES],
    },
    "ids under another key": {
        "nodes": [{"side": TRUTH[node], "code": NAMES[node]} for node in ORDER],
        "links": [{"source": NAMES[u], "target": NAMES[v], "weight": 2} for u, v in EDGES],
    },
}


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_edges_find_their_nodes(save, form):
    data = load(save(json.dumps(JSON_FORMS[form])), truth_column="side")
    assert data.graph.digest == load([(*edge, 2) for edge in EDGES]).graph.digest
    assert data.truth.tolist() == TRUTH


@pytest.mark.parametrize(("key", "edges"), [("edges", np.array(EDGES)), ("edge_index", np.array(EDGES).T)])
def test_an_archive_with_an_array_of_edges_keeps_its_isolated_nodes(save, key, edges):
    arrays = {key: edges, "edge_weight": np.arange(1, 8) / 2, "y": [*TRUTH, 1, 1], "x": np.ones((8, 8))}
    data = load(save(written(lambda file: np.savez(file, **arrays))), truth_column="y")
    assert (named_edges(data.graph), data.graph.weights.sum()) == (BARBELL, 14)
    assert (data.truth.tolist(), "Left unread: 'x'" in data.notes[0]) == ([*TRUTH, 1, 1], True)


def test_one_of_several_matrices_is_chosen_by_name(save):
    path = save(written(lambda file: scipy.io.savemat(file, {"calls": MATRIX, "mails": np.triu(MATRIX, 2)})))
    with pytest.raises(InputError, match=r"--sheet calls reads 6 nodes and 7 edges.*--sheet mails .* 2 edges"):
        load(path)
    assert load(path, sheet="mails").graph.n_edges == 2


@pytest.mark.parametrize("cover", [COVER, sparse.csc_array(COVER)], ids=["dense", "sparse"])
def test_a_cover_in_the_graph_s_own_file(save, cover):
    def parts(name, matrix):
        matrix = sparse.csr_array(matrix)
        return {f"{name}.{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}

    archive = parts("adj_matrix", MATRIX) | (parts("group", cover) if sparse.issparse(cover) else {"group": cover})
    files = {
        0: save(written(lambda file: np.savez(file, **archive))),
        1: save(written(lambda file: scipy.io.savemat(file, {"network": sparse.csc_array(MATRIX), "group": cover}))),
    }
    for first_id, path in files.items():
        for options in ({"truth_column": "group"}, {"truth": path}, {"truth": path, "truth_column": "group"}):
            found = true_sets(load(path, **options))
            assert {frozenset(node - first_id for node in members) for members in found} == OVERLAP


def test_labels_in_an_array_file(save):
    for shape in [(6,), (6, 1), (1, 6)]:
        path = save(written(lambda file, shape=shape: np.save(file, np.reshape(TRUTH, shape))))
        assert groups(load(EDGES, truth=path)) == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}
    batch = save(written(lambda file: np.save(file, [TRUTH, [0] * 6])))
    assert evaluate(EDGES, TRUTH, batch).summary["nmi"].tolist() == [1, 0]


def test_a_parser_s_complaint_is_passed_on_as_it_is(save):
    path = save('<graphml><key id="w" for="edge" attr.name="w" attr.type="list"/><graph/></graphml>')
    with pytest.raises(InputError, match="Its parser says") as refusal:
        load(path)
    assert "damaged" not in str(refusal.value) and "cut short" not in str(refusal.value)
    path = save('<graphml><graph><node id="a"><data key="weight">2</data></node></graph></graphml>')
    assert "remarks: Unknown attribute key 'weight'" in load(path).notes[1]
