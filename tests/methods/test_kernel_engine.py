"""The kernel engine gives the same labels everywhere, and they are those of the published algorithms."""

import gc

import igraph
import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from gpufair import Graph
from gpufair.backend import KernelJobs, detect_with_kernel, get_device, slpa_memories, to_host
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.devices.host import HostDevice
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS, Request
from gpufair.methods.kernel_engine import KernelEngine
from gpufair.metrics import Scorer
from samples import BARBELL, cliques, noisy_partitions, run_method, same_partition, star
from standins.cupy import gpu
from strategies import graphs

KERNEL_METHODS = [
    name
    for name, method in METHODS.all().items()
    if isinstance(method.engines.get("kernel"), KernelEngine) and not method.uses_groups
]
QUICK = {
    "fluid": {"k": 5},
    "spinglass": {"sweeps": 1},
    "ecg": {"ensemble": 3},
    "combo": {"starts": 1},
    "chinese-whispers": {"rounds": 4},
}
# Dense enough for some nodes to have more neighbours than a warp has lanes.
HUBS = Graph.from_edges(np.concatenate([noisy_partitions(70)[0].graph.edges, star(69).edges, star(40).edges + 9]), 72)


def on_cpu(name, graph, seeds, **parameters):
    return run_method(name, graph, seeds, get_device("cpu"), **parameters)


def abcd(xi, seed=0, n=2000):
    return GENERATORS.find("abcd").generate({"n": n, "xi": xi, "min_community": 30, "max_community": 200}, seed=seed)


def as_igraph(graph):
    return igraph.Graph(n=graph.n_nodes, edges=graph.edges)


@pytest.mark.parametrize("block_size", [32, 128, 1024])
@pytest.mark.parametrize("name", KERNEL_METHODS)
def test_cuda_and_cpu_agree_for_any_block_size(emulated, name, block_size):
    # These pass tens of thousands of barriers, each of which the emulator takes every thread through.
    graph = BARBELL if name in ("spinglass", "sbm", "sbm-nested") and block_size == 1024 else HUBS
    options = QUICK.get(name, {})
    labels = run_method(name, graph, [3], CudaDevice(block_size=block_size), **options)
    np.testing.assert_array_equal(labels, on_cpu(name, graph, [3], **options))


@settings(max_examples=15)
@given(graph=graphs(), seed=st.integers(0, 2**63 - 1))
@pytest.mark.parametrize("name", KERNEL_METHODS)
def test_cuda_and_cpu_agree_on_any_graph(emulated, name, graph, seed):
    options = QUICK.get(name, {})
    labels = run_method(name, graph, [seed], CudaDevice(block_size=32), **options)
    np.testing.assert_array_equal(labels, on_cpu(name, graph, [seed], **options))


@pytest.mark.parametrize(
    ("name", "directed"),
    [
        (name, way)
        for name in KERNEL_METHODS
        for way in (False, True)
        if way <= METHODS.find(name).engines["kernel"].directed
    ],
)
def test_cuda_and_cpu_agree_with_weights_and_direction(emulated, name, directed):
    rng = np.random.default_rng(0)
    graph = Graph.from_edges(
        rng.permuted(HUBS.edges, axis=1), 72, 10 ** rng.uniform(-6, 6, HUBS.n_edges), directed=directed
    )
    graph = graph.subgraph(range(20)) if name == "spinglass" else graph
    labels = run_method(name, graph, [3], CudaDevice(block_size=32), **QUICK.get(name, {}))
    np.testing.assert_array_equal(labels, on_cpu(name, graph, [3], **QUICK.get(name, {})))


@pytest.mark.parametrize("n_threads", [2, 30], ids=["tables", "hashing"])
@pytest.mark.parametrize("name", ["louvain", "leiden", "infomap", "label-propagation", "chinese-whispers"])
def test_threads_that_share_a_job_find_the_labels_of_one(name, n_threads):
    # The hub has more neighbours than a thread's hash table takes.
    edges = np.concatenate([abcd(0.3, n=3000).graph.edges, star(2500).edges])
    device = HostDevice(n_threads=n_threads)
    device.blocks_together = lambda n_jobs, n_items: n_threads
    weights = None if n_threads > 2 else np.arange(len(edges)) % 5 + 1
    graph, options = Graph.from_edges(edges, weights=weights), QUICK.get(name, {})
    np.testing.assert_array_equal(run_method(name, graph, [1], device, **options), on_cpu(name, graph, [1], **options))


def test_blocks_that_share_a_job_find_the_labels_of_one(emulated):
    device = CudaDevice(block_size=64)
    device.blocks_together = lambda n_jobs, n_items: 3
    np.testing.assert_array_equal(run_method("leiden", HUBS, [1, 2], device), on_cpu("leiden", HUBS, [1, 2]))
    assert gpu.launches[-1] == ("leiden", 6)


def test_slpa_takes_only_labels_that_neighbours_hold_and_agrees_on_every_device(emulated):
    lists = slpa_memories(get_device("cpu"), HUBS, [1, 2], 4)
    np.testing.assert_array_equal(to_host(slpa_memories(CudaDevice(block_size=64), HUBS, [1, 2], 4)), lists)
    for node, row in enumerate(HUBS.adjacency().toarray() > 0):
        for step in range(1, 5):
            assert lists[0, node, step] in (lists[0, row, : step + 1] if row.any() else [node])


def test_few_jobs_get_wide_blocks(emulated):
    widths = [emulated.with_wide_blocks(*wanted).block_size for wanted in ((1, 5000), (2, 5000), (3, 5000), (1, 600))]
    assert widths == [1024, 512, 256, 512]


@pytest.mark.parametrize("name", KERNEL_METHODS)
def test_labels_depend_on_neither_batch_nor_threads_nor_edge_order(name):
    method, large = METHODS.find(name), abcd(0.3, n=600).graph
    shuffled = Graph.from_edges(np.random.default_rng(0).permutation(large.edges)[:, ::-1], large.n_nodes)
    members = [(BARBELL, [1]), (shuffled, [4, 5, 6]), (Graph.from_edges([]), [0]), (HUBS, []), (HUBS, [2, 1])]
    requests = [Request(graph, seeds, method.check(QUICK.get(name, {}))) for graph, seeds in members]
    together = method.engines["kernel"].run(requests, HostDevice(n_threads=3))
    for (graph, seeds), labels in zip(members, together, strict=True):
        alone = [
            on_cpu(name, large if graph is shuffled else graph, [seed], **QUICK.get(name, {}))[0] for seed in seeds
        ]
        assert labels.tolist() == [row.tolist() for row in alone]


def test_different_graphs_share_a_launch_and_labels_stay_on_the_device(emulated):
    data = cliques([5, 6, 7])
    scorer = Scorer(data, emulated)
    requests = [Request(data.graph, range(6), {"resolution": 1.0}), Request(HUBS, range(2), {"resolution": 2.0})]
    gpu.launches.clear()
    gpu.bytes_to_host = 0
    labels = METHODS.find("louvain").engines["kernel"].run(requests, emulated)
    assert [name for name, _ in gpu.launches].count("louvain") == 1
    assert gpu.bytes_to_host == 0
    assert scorer.summary(labels[0])["nmi"].tolist() == [1] * 6
    np.testing.assert_array_equal(to_host(labels[1]), on_cpu("louvain", HUBS, range(2), resolution=2))


def test_running_out_of_memory_takes_fewer_blocks(emulated, monkeypatch):
    gc.collect()
    monkeypatch.setattr(gpu, "capacity", gpu.used + 280_000)
    labels = run_method("louvain", HUBS, range(16), CudaDevice(block_size=32))
    assert gpu.launches[-1] == ("louvain", 4)
    np.testing.assert_array_equal(labels, on_cpu("louvain", HUBS, range(16)))


@pytest.mark.parametrize("name", ["louvain", "leiden"])
@pytest.mark.parametrize("xi", [0.2, 0.4, 0.6])
def test_modularity_is_as_high_as_igraphs(name, xi):
    graph = abcd(xi).graph
    theirs = run_method(name, graph, range(10), get_device("cpu"), "igraph")
    ours, theirs = (
        np.mean([as_igraph(graph).modularity(row) for row in rows.tolist()])
        for rows in (on_cpu(name, graph, range(10)), theirs)
    )
    assert ours == pytest.approx(theirs, abs=0.005)


@given(graph=graphs(40), resolution=st.sampled_from([0.1, 0.5, 1]), name=st.sampled_from(["leiden", "rber", "cpm"]))
def test_leiden_communities_are_connected(graph, resolution, name):
    for labels in on_cpu(name, graph, range(30), resolution=resolution):
        inside = graph.edges[labels[graph.edges[:, 0]] == labels[graph.edges[:, 1]]]
        assert len(igraph.Graph(n=graph.n_nodes, edges=inside).connected_components()) == labels.max() + 1


@given(graph=graphs(30), resolution=st.sampled_from([0.05, 0.3, 1]), name=st.sampled_from(["louvain", "leiden", "cpm"]))
def test_no_two_communities_gain_by_merging(graph, resolution, name):
    for labels in on_cpu(name, graph, range(10), resolution=resolution):
        between = np.zeros((labels.max() + 1,) * 2)
        np.add.at(between, tuple(labels[graph.edges].T), 1)
        mass = (
            np.bincount(labels)
            if name == "cpm"
            else np.bincount(labels, graph.degrees) / max(2 * graph.n_edges, 1) ** 0.5
        )
        assert np.triu(between + between.T - resolution * np.outer(mass, mass), 1).max() <= 1e-9


def test_the_potts_objectives_agree_where_they_should():
    graph = abcd(0.3).graph
    np.testing.assert_array_equal(on_cpu("rb", graph, [0], resolution=2), on_cpu("leiden", graph, [0], resolution=2))
    np.testing.assert_array_equal(
        on_cpu("rber", graph, [0], resolution=2), on_cpu("cpm", graph, [0], resolution=2 * graph.density)
    )
    np.testing.assert_array_equal(on_cpu("rber", graph, [0]), on_cpu("cpm", graph, [0]))
    assert on_cpu("cpm", graph, [0], resolution=1).max() + 1 == graph.n_nodes


def test_cpm_has_no_resolution_limit():
    data = cliques([4] * 100)
    assert same_partition(on_cpu("cpm", data.graph, [0], resolution=0.3)[0], data.truth)
    assert on_cpu("leiden", data.graph, [0]).max() < 60


@given(graph=graphs(40))
def test_label_propagation_ends_with_every_node_holding_a_commonest_label(graph):
    for labels in on_cpu("label-propagation", graph, range(5)):
        counts = np.zeros((graph.n_nodes, labels.max() + 1), int)
        for source, target in (graph.edges.T, graph.edges.T[::-1]):
            np.add.at(counts, (source, labels[target]), 1)
        assert (counts[np.arange(graph.n_nodes), labels] == counts.max(axis=1)).all()


@pytest.mark.parametrize("name", ["spinglass", "leiden", "combo"])
def test_the_karate_clubs_best_modularity_is_reached(name, best_club_modularity):
    graph = Graph.from_edges(list(networkx.karate_club_graph().edges))
    found = [as_igraph(graph).modularity(row) for row in on_cpu(name, graph, range(9)).tolist()]
    assert np.median(found) == pytest.approx(best_club_modularity)


def test_spinglass_uses_more_spins_than_a_warp_scores_at_once():
    data = cliques([12] * 40)
    labels = on_cpu("spinglass", data.graph, [0], spins=300)[0].reshape(40, 12)
    assert (labels == labels[:, :1]).all()
    # Cliques that freeze at once can land on one spin.
    assert len(set(labels[:, 0])) > 32


def test_spinglass_finds_no_more_communities_than_it_has_spins():
    assert on_cpu("spinglass", cliques([6] * 10).graph, [0], spins=4).max() + 1 == 4


def test_components_are_split_after_one_shared_launch(emulated):
    data = cliques([2, 3, 4], linked=False)
    method = METHODS.find("spinglass")
    parameters = method.check({"spins": 2, "sweeps": 1})
    gpu.launches.clear()
    found = method.engines["kernel"].run([Request(one, [0, 1], parameters) for one in (data.graph, BARBELL)], emulated)
    assert [name for name, _ in gpu.launches].count("spinglass") == 1
    assert all(same_partition(row, data.truth) for row in to_host(found[0]))
    assert Scorer(data, emulated).summary(found[0])["nmi"].tolist() == [1, 1]


def test_ecgs_weights_beat_plain_louvain():
    data = abcd(0.45)
    ecg, louvain = (
        np.mean([normalized_mutual_info_score(data.truth, row) for row in on_cpu(name, data.graph, range(4))])
        for name in ("ecg", "louvain")
    )
    assert ecg > louvain + 0.05


@pytest.mark.parametrize("name", ["louvain", "leiden", "ecg", "label-propagation", "chinese-whispers"])
def test_gains_do_not_overflow_on_huge_hubs(name):
    # The product of the hubs' degrees passes 2^32.
    edges = star(70_000).edges
    graph = Graph.from_edges(np.concatenate([edges, edges + 70_001, [(0, 70_001)]]))
    assert same_partition(on_cpu(name, graph, [0])[0], np.arange(graph.n_nodes) // 70_001)


def test_louvain_writes_no_passes_beyond_a_single_row_of_labels(monkeypatch):
    device = get_device("cpu")
    memory = np.full((2, HUBS.n_nodes), -7, np.int32)
    empty = np.empty
    monkeypatch.setattr(
        np, "empty", lambda shape, *rest: memory[:1] if shape == (1, HUBS.n_nodes) else empty(shape, *rest)
    )
    (labels,) = detect_with_kernel(device, "louvain", [KernelJobs(HUBS, [0], n_rounds=2)])
    assert np.shares_memory(labels, memory)
    assert (memory[1] == -7).all()
