"""What `load`, `generate`, `detect` and `evaluate` promise."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpufair
from formats.kit import EDGES, TRUTH, labels, lines
from gpufair import Graph, InputError, detect, evaluate, generate, load
from samples import SCORE_COLUMNS, cliques
from standins import cupy

BARBELL = Graph.from_edges(EDGES)
WORKED = [0, 0, 0, 0, 1, 1]


def test_the_three_tables_carry_the_users_names(save):
    data = load(save(lines("n{} n{}")), truth=save(labels("n{} {}", ["west"] * 3 + ["east"] * 3)))
    scores = evaluate(data.graph, data.truth, np.array([WORKED, TRUTH]), names=["worked", "right"])
    assert scores.summary.columns.tolist() == ["name", *SCORE_COLUMNS]
    assert scores.summary["ib_g"].tolist() == pytest.approx([0.2089596973, 0])
    communities = scores.communities.set_index(["name", "community"])["fcce"]
    assert communities.to_dict() == {
        ("worked", "east"): 1 / 3,
        ("worked", "west"): 1,
        ("right", "east"): 1,
        ("right", "west"): 1,
    }
    assert scores.nodes.iloc[3, :4].tolist() == ["worked", "n3", "east", pytest.approx(1 - 12**-0.5)]
    assert len(scores.nodes) == 12


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint8, np.uint64, ">i8"])
def test_later_tables_ignore_changes_to_the_callers_arrays(dtype):
    truth, predicted = np.array(TRUTH, dtype), np.array([WORKED], dtype)
    scores = evaluate(BARBELL, truth, predicted)
    truth[:], predicted[:] = 0, 0
    assert scores.nodes["ib"].mean() == pytest.approx(0.2467092487)
    assert scores.communities["overlap"].tolist() == [3, 2]


def test_integer_batches_are_not_sorted_or_read_row_by_row(monkeypatch):
    monkeypatch.setattr("gpufair.formats.labels.predictions.read_predictions", None)
    monkeypatch.setattr("gpufair.formats.labels.truths.read_truths", None)
    monkeypatch.setattr(np, "unique", None)
    assert (
        evaluate(BARBELL, np.array(TRUTH) + 1, np.array([TRUTH] * 3), device="cpu").summary["nmi"].tolist() == [1] * 3
    )


def test_gpu_labels_stay_on_the_gpu(emulated):
    n_nodes = 3000
    graph, truth = Graph.from_edges(np.arange(n_nodes - 1)[:, None] + [0, 1]), np.arange(n_nodes) // 1000
    predicted = cupy.asarray(np.stack([truth, np.where(truth == 0, -1, 1)]))
    before = cupy.gpu.bytes_to_host
    summary = evaluate(graph, truth, predicted, device="cuda").summary
    assert cupy.gpu.bytes_to_host - before < 4 * n_nodes
    assert summary["n_communities"].tolist() == [3, 2]
    assert predicted.get().min() == -1
    with pytest.raises(InputError, match="node 5"):
        evaluate(cupy.asarray(EDGES), cupy.asarray(TRUTH), cupy.asarray([0, 0, 0, 1, 1, -1]), device="cuda")
    assert evaluate(graph, truth, predicted, device="cpu").summary["nmi"].tolist() == pytest.approx(summary["nmi"])


@pytest.mark.parametrize("form", [np.array, list])
def test_the_policy_for_minus_one(form):
    graph, truth = Graph.from_edges(EDGES, 7), [*TRUTH, 2]
    sides, isolated, nothing = [-1, -1, -1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, -1], [-1] * 7
    scores = evaluate(graph, truth, form([sides, isolated, nothing]))
    assert scores.summary["n_unassigned"].tolist() == [0, 1, 7]
    assert scores.summary["n_communities"].tolist() == pytest.approx([2, 3, np.nan], nan_ok=True)
    assert "assigns no node" in scores.notes[-1]
    gap = form([sides, [-1, -1, -1, 0, 0, 0, 0]])
    with pytest.raises(InputError, match=r"node 0 \(and 2 more\)"):
        evaluate(graph, truth, gap)
    assert evaluate(graph, truth, gap, unassigned="singleton").summary["n_communities"].tolist() == [2, 4]


def test_unlabelled_nodes_are_named_or_dropped(save):
    truth = dict(enumerate(TRUTH[:5]))
    with pytest.raises(InputError, match=r"no label for node 5\. .*--unlabelled keep") as refusal:
        load(EDGES, truth=truth)
    assert 'unlabelled="keep"' in refusal.value.__notes__[0]
    data = load(EDGES, truth=truth, unlabelled="drop")
    assert (data.graph.n_nodes, data.graph.n_edges) == (5, 5)
    assert "1 unlabelled node with 2 edges" in data.notes[0]
    for predicted in (TRUTH, TRUTH[:5], dict(enumerate(TRUTH)), save(labels("{1}"))):
        assert evaluate(data.graph, data.truth, predicted).summary["ari"].tolist() == [1]


def test_the_largest_component_stays_the_graph_when_labels_cover_more():
    edges, truth = [(-2, -1), *EDGES], {-2: 5, -1: 5, **dict(enumerate(TRUTH))}
    data = load(edges, truth=truth, largest_component=True)
    assert (data.graph.node_ids.tolist(), data.community_ids.tolist()) == (list(range(6)), [0, 1])
    assert "2 nodes outside the largest component with 1 edge" in data.notes[0]
    whole = load(edges, truth=truth)
    for scores in (evaluate(data.graph, truth, truth), evaluate(whole, predicted=truth, largest_component=True)):
        assert (len(scores.nodes), scores.summary["ari"][0]) == (6, 1)


def test_scoring_against_another_truth_leaves_the_data_set_as_it_was():
    data = load("karate")
    assert evaluate(data.graph, ["x"] * 34, data.truth).communities["community"].tolist() == ["x"]
    assert evaluate(data.graph, data.truth, data.truth).communities["community"].tolist() == ["Mr. Hi", "Officer"]


def test_tie_seeds_break_ties():
    # One predicted community meets a triangle and a path of three equally well.
    edges = [(0, 1), (0, 2), (1, 2), (3, 4), (4, 5)]
    batch = np.zeros((16, 6), int)
    phi = evaluate(edges, TRUTH, batch, tie_seed=range(16)).summary["phi_density_fccn"]
    assert set(phi.round(6)) == {-0.5, 0.5}
    assert evaluate(edges, TRUTH, batch[0], tie_seed=5).summary["phi_density_fccn"][0] == phi[5]


def test_generate_detect_and_evaluate():
    data = generate("abcd", n=600, xi=0.1, max_community=200, seed=3)
    found = detect(data.graph, "Leiden", seeds=[4, 5, 4], resolution=1)
    assert (found.shape, found.dtype, isinstance(found, np.ndarray)) == ((3, 600), np.int32, True)
    assert (found[0] == found[2]).all()
    assert evaluate(data, predicted=found).summary["nmi"].min() > 0.95
    assert generate("abcd", n=600, xi=0.1, max_community=200, seed=4).graph.digest != data.graph.digest


def test_only_a_data_set_hands_over_the_true_k():
    data = load("karate")
    assert len(np.unique(detect(data, "spectral"))) == 2
    assert len(np.unique(detect(data, "spectral", k=3))) == 3
    with pytest.raises(InputError, match="needs k"):
        detect(data.graph, "spectral")


@pytest.mark.parametrize(("method", "name"), [("fiedler", "kmax"), ("der", "k"), ("spectral", "k")])
def test_the_true_k_can_be_asked_for(method, name):
    data = cliques([9, 8, 7, 6])
    asked = detect(data, method, **{name: "true-k"})
    assert asked.tolist() == detect(data, method, **{name: 4}).tolist() != detect(data, method, **{name: 2}).tolist()
    with pytest.raises(InputError, match=f"no truth to take {name} from"):
        detect(data.graph, method, **{name: "true-k"})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: detect(BARBELL, "leidn"), "Did you mean 'leiden'"),
        (lambda: detect(BARBELL, "leiden", seeds=10), r"range\(10\)"),
        (lambda: detect(BARBELL, "leiden", seeds=[]), "at least one seed"),
        (lambda: load(EDGES, largest=True), "Unknown reading option"),
        (lambda: evaluate(BARBELL, None, TRUTH).nodes, "no true communities"),
        (lambda: evaluate(BARBELL, TRUTH), "nothing to score"),
        (lambda: evaluate(BARBELL, np.array(TRUTH[:5]), TRUTH), "5 labels, but the graph has 6"),
        (lambda: evaluate(BARBELL, [TRUTH, TRUTH], TRUTH), "one partition"),
        (lambda: evaluate(BARBELL, TRUTH, TRUTH, unassigned="drop"), "singleton"),
        (lambda: evaluate(BARBELL, TRUTH, TRUTH, names=["a", "b"]), "a name for each"),
        (lambda: evaluate(np.array(EDGES) + 1, TRUTH, pd.Series(TRUTH)), "numbers the nodes from 0"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(gpufair.InputError, match=message):
        call()


def test_the_calls_import_no_heavy_library():
    code = "import sys, gpufair.api; print(*{'pandas', 'pyarrow', 'igraph', 'networkx'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
