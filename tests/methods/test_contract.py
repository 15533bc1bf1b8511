"""What every engine of every method promises."""

from dataclasses import replace
from itertools import chain, combinations

import numpy as np
import pytest

import standins
from gpufair import DeviceError, Graph, InputError, detect, load
from gpufair.backend import get_device
from gpufair.core import UNASSIGNED
from gpufair.core.components import component_labels
from gpufair.core.weights import MOST_WEIGHT
from gpufair.methods import METHODS, resolve
from samples import AWKWARD, cliques, noisy_partitions, run_method, same_partition, star


def side_by_side(*graphs):
    starts = np.cumsum([0, *(graph.n_nodes for graph in graphs)])
    return Graph.from_edges(
        np.concatenate([graph.edges + start for graph, start in zip(graphs, starts, strict=False)]), starts[-1]
    )


def random_pieces(seed, *edge_counts):
    rng = np.random.default_rng(seed)
    return [Graph.from_edges(rng.integers(30, size=(count, 2)), 30) for count in edge_counts]


IN_PIECES = {
    "triangles": cliques([3] * 300, linked=False).graph,
    "separate edges": cliques([2] * 60, linked=False).graph,
    "more stars than spins": side_by_side(*[star(4)] * 40),
    "a giant and crumbs": side_by_side(cliques([10] * 6).graph, cliques([2, 3, 1] * 15, linked=False).graph),
    "a clique and crumbs": cliques([70, *[2, 3, 1] * 5], linked=False).graph,
    # Here Infomap's search leaves a separate edge in a module of another component.
    "dense and sparse": side_by_side(*random_pieces(22, 100, 30, 30), cliques([2] * 3, linked=False).graph),
}
LEAST_WEIGHT = np.nextafter(0, 1)
FOUR = cliques([14, 9, 12, 10])
# Those that find covers have a contract of their own.
PARTITIONING = {name: method for name, method in METHODS.all().items() if name not in ("slpa", "ego-splitting")}
ENGINES = [f"{name}/{engine}" for name, method in PARTITIONING.items() for engine in method.engines]
WEIGHTED = [one for one in ENGINES if METHODS.find(one.split("/")[0]).engines[one.split("/")[1]].weighted]
BASELINES = {name for name, method in METHODS.all().items() if method.family == "baseline"}
# Methods that, as published, do not return four cliques joined in a chain, or do so only for some seeds.
MISSES_CLIQUES = {
    **dict.fromkeys(BASELINES, "ignores the edges"),
    "head-tail": "drops the edges around each bridge's ends as well as the bridge",
    "mcode": "grows across a bridge into a clique of similar weight",
}
NEEDS_LUCK = {
    "agdl/numpy": "may take a bridge as a node's nearest neighbour",
    "belief/kernel": "stops adding communities at a poor fixed point",
    "der/scipy": "starts once, from a random partition",
    **dict.fromkeys(("fluid/kernel", "fluid/igraph"), "may start two fluids in one clique"),
    "spinglass/igraph": "can stop before a bridge's end has settled",
}
# What a method that is not handed k must be told, to find four communities.
FOR_FOUR = {"der": {"k": 4}, "fiedler": {"kmax": 4}}
SAME_ON_A_RING = {"kcut": "keeps the best of many splits, and finds the same best for each seed"}
JOINS_COMPONENTS = {
    **{name: "is told how many communities to find" for name, method in METHODS.all().items() if method.takes_k},
    "der": "has a fixed k",
    "single": "is one community by definition",
    **dict.fromkeys(("sbm", "sbm-nested"), "groups nodes that link alike, whether or not they link to each other"),
}
LEAVES_SOME_EMPTY = {
    "der": "loses a community when all its nodes prefer others",
    "em": "can have a group that is no node's likeliest",
    "rsc-v": "can have an axis that is no node's nearest",
}


def engines_of(names):
    return [engine for engine in ENGINES if engine.split("/")[0] in names]


@pytest.fixture(params=ENGINES)
def run(request):
    name, engine = request.param.split("/")
    method = METHODS.find(name)
    if (library := method.engines[engine].library) and not library.is_installed:
        pytest.skip(f"{library.name} is not installed")

    def labels(graph, seeds, true_k=2, **parameters):
        if name.startswith("fair-"):
            graph = replace(graph, groups=np.arange(graph.n_nodes) % 2 * (graph.n_nodes > 4))
        return run_method(name, graph, seeds, device, engine, true_k=true_k, **parameters)

    labels.method, labels.name = method, request.param
    with standins.installed(rapids=True):
        device = get_device("cuda" if engine == "cugraph" else "cpu")
        yield labels


def test_any_graph_gets_a_label_for_each_node(run):
    for name, graph in AWKWARD.items():
        labels = run(graph, [2**63 - 1])
        assert (labels.shape, labels.dtype) == ((1, graph.n_nodes), np.int32), name
        row = labels[0]
        assert set(row) - {UNASSIGNED} == set(range(row.max() + 1)), name
        assert UNASSIGNED not in row or run.method.name == "mcode", name
        for label in row[graph.degrees == 0] if run.method.name not in BASELINES else ():
            assert label == UNASSIGNED or (row == label).sum() == 1, f"{name}: isolated nodes stay alone"


def finds_four(run, graph):
    enough, n_seeds = (any, 8) if run.name in NEEDS_LUCK else (all, 2)
    rows = (run(graph, [seed], 4, **FOR_FOUR.get(run.method.name, {}))[0] for seed in range(n_seeds))
    return enough(same_partition(row, FOUR.truth) for row in rows)


def test_plain_communities_are_found(run):
    assert finds_four(run, FOUR.graph) == (run.method.name not in MISSES_CLIQUES)


@pytest.mark.parametrize("run", WEIGHTED, indirect=True)
def test_equal_weights_find_what_no_weights_find(run):
    assert finds_four(run, replace(FOUR.graph, weights=np.full(FOUR.graph.n_edges, 0.003)))


@pytest.mark.parametrize("run", WEIGHTED, indirect=True)
@pytest.mark.parametrize(("inside", "between"), [(30, 1), (1e6, 1e-6)])
def test_weights_that_alone_hold_the_communities_are_followed(run, inside, between):
    edges = np.array(list(combinations(range(FOUR.graph.n_nodes), 2)))
    weights = np.where(np.equal(*FOUR.truth[edges.T]), inside, between)
    assert finds_four(
        run, Graph.from_edges(edges, weights=weights * np.random.default_rng(0).uniform(0.9, 1, len(edges)))
    )


@pytest.mark.parametrize("run", WEIGHTED, indirect=True)
def test_weights_of_any_range_work_in_any_unit_and_order(run):
    rng, edges = np.random.default_rng(1), load("karate").graph.edges
    weights, order = 10 ** rng.uniform(-6, 6, len(edges)), rng.permutation(len(edges))
    labels = run(Graph.from_edges(edges, 35, weights), [0], 4)[0]
    # Belief propagation finds no significant structure in random weights.
    assert 2 < labels.max() + 1 < 35 or run.method.name == "belief"
    assert np.array_equal(labels, run(Graph.from_edges(edges[order, ::-1], 35, weights[order] / 3600), [0], 4)[0])


@pytest.mark.parametrize("run", WEIGHTED, indirect=True)
@pytest.mark.parametrize("unit", [LEAST_WEIGHT, 1e-20, MOST_WEIGHT / 4])
def test_the_least_and_greatest_units_find_plain_communities(run, unit):
    assert finds_four(run, replace(FOUR.graph, weights=unit * (3 + np.arange(FOUR.graph.n_edges) % 2)))


def with_extreme_weights():
    edges = load("karate").graph.edges
    # An edge that is listed both ways can weigh more than any row may.
    arcs, rng = np.concatenate([edges, edges[:30, ::-1]]), np.random.default_rng(0)
    is_first = np.arange(len(arcs)) == 0
    for weights in (
        rng.choice([LEAST_WEIGHT, MOST_WEIGHT], len(arcs)),
        np.where(is_first, MOST_WEIGHT, LEAST_WEIGHT),
        10 ** rng.uniform(-320, 140, len(arcs)),
    ):
        yield Graph.from_edges(arcs, 35, weights, directed=True)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("run", WEIGHTED, indirect=True)
def test_any_weights_that_a_graph_accepts_are_taken(run):
    for graph in with_extreme_weights():
        labels = run(graph, [0], 3)[0]
        assert set(labels) == set(range(labels.max() + 1))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", sorted(METHODS.all().keys() - PARTITIONING.keys()))
def test_any_weights_that_a_graph_accepts_give_a_cover(name):
    for graph in with_extreme_weights():
        assert detect(graph, name)[0].counts.min() >= 1


@pytest.mark.parametrize("run", engines_of(PARTITIONING.keys() - JOINS_COMPONENTS), indirect=True)
def test_no_community_spans_two_components(run):
    for name, graph in IN_PIECES.items():
        labels = run(graph, [0])[0]
        placed = np.column_stack([labels, component_labels(graph.n_nodes, graph.edges)])[labels != UNASSIGNED]
        assert len(np.unique(placed, axis=0)) == len(np.unique(placed[:, 0])), name


@pytest.mark.parametrize("name", ["belief", "combo", "consensus", "spinglass"])
def test_separate_triangles_are_the_communities(name):
    labels = run_method(name, IN_PIECES["triangles"], [0], get_device("cpu"), "auto")[0]
    assert same_partition(labels, np.arange(900) // 3)


@pytest.mark.parametrize(
    "run", engines_of([name for name, method in METHODS.all().items() if method.takes_k] + ["der"]), indirect=True
)
def test_a_method_that_is_told_k_finds_that_many(run):
    for k in (5, 20):
        n_found = run(load("karate").graph, [0], k=k).max() + 1
        assert k / 2 < n_found <= k if run.method.name in LEAVES_SOME_EMPTY else n_found == k


def test_a_seed_repeats_and_matters_only_if_the_method_says_so(run):
    n_nodes = 30 if run.name == "spinglass/igraph" else 120  # It takes a second for the larger ring.
    graph = Graph.from_edges([(node, (node + step) % n_nodes) for node in range(n_nodes) for step in (1, 2)])
    first, second, again = run(graph, [5, 6, 5], 7)
    assert np.array_equal(first, again)
    others = chain([second], (run(graph, [seed], 7)[0] for seed in (7, 8) if run.method.randomised))
    differs = any(not same_partition(first, row) for row in others)
    assert differs == run.method.randomised or run.method.name in SAME_ON_A_RING


@pytest.mark.parametrize(
    ("name", "given", "where", "engine"),
    [
        ("leiden", {}, {"n_edges": 999_999}, "kernel"),
        ("leiden", {"iterations": 2, "resolution": 3}, {"n_edges": 10**6}, "cugraph"),
        ("leiden", {"iterations": 3}, {"n_edges": 10**6}, "kernel"),
        ("leiden", {}, {"n_edges": 10**6, "has_rapids": False}, "kernel"),
        ("leiden", {}, {"n_edges": 10**6, "stored": ["igraph"]}, "igraph"),
        ("leiden", {}, {"stored": ["cugraph"]}, "cugraph"),
        ("leiden", {}, {"stored": ["cugraph", "kernel"]}, "kernel"),
        ("leiden", {}, {"stored": ["cugraph"], "has_rapids": False}, "kernel"),
        ("spectral", {}, {}, "cugraph"),
        ("infomap", {}, {}, "kernel"),
    ],
)
def test_the_default_engine_follows_the_graph_the_store_and_the_parameters(name, given, where, engine):
    assert resolve(METHODS.find(name), given, **{"has_rapids": True, **where}).engine_name == engine


def test_an_engine_that_cannot_serve_is_refused():
    leiden = METHODS.find("Leiden")
    with pytest.raises(DeviceError, match="can use: kernel, igraph"):
        resolve(leiden, {}, "cugraph")
    with pytest.raises(InputError, match="cannot set iterations"):
        resolve(leiden, {"iterations": 3}, "cugraph", has_rapids=True)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("luvain", {}, "Did you mean 'louvain'"),
        ("louvain", {"resolutoin": 1}, "Did you mean 'resolution'"),
        ("louvain", {"resolution": -1}, "must be a number from 0"),
        ("louvain", {"resolution": float("nan")}, "must be a number"),
        ("louvain", {"resolution": "1"}, "must be a number"),
        ("leiden", {"iterations": 1.5}, "must be a whole number"),
        ("spectral", {}, "spectral needs k"),
    ],
)
def test_bad_names_and_parameters_are_refused(name, parameters, message):
    with pytest.raises(InputError, match=message):
        resolve(METHODS.find(name), parameters).parameters_on(None)


@pytest.mark.parametrize("engine", ["cugraph", "kernel", "igraph"])
@pytest.mark.parametrize("name", ["louvain", "leiden"])
def test_resolution_reaches_every_engine(emulated_rapids, name, engine):
    graph = noisy_partitions(100)[0].graph
    counts = [
        run_method(name, graph, [0], emulated_rapids, engine, resolution=value).max() + 1 for value in (0, 1, 1000)
    ]
    assert 1 == counts[0] < counts[1] < counts[2] == 100


def test_spectral_separates_components_that_lanczos_could_merge():
    first = noisy_partitions(400)[0].graph
    twins = Graph.from_edges(np.concatenate([first.edges + 400 * copy for copy in range(3)]), 1200)
    labels = run_method("spectral", twins, [0], get_device("cpu"), "scipy", k=4)[0].reshape(3, 400)
    labels = labels[:, first.degrees > 0]
    assert len(set(labels.ravel())) == sum(len(set(copy)) for copy in labels) == 4
