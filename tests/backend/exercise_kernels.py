"""An exercise for every kernel: a small piece of work whose results on `cuda` must be those of the `cpu` device.

To add a kernel, add a row to `DETECTION_JOBS`, or a function under `@exercises`. test_ptx.py then runs NVRTC's output
for it in every variant, scripts/gpu_check runs it on a real GPU, and test_sanitizers.py runs this file as a script so
that a sanitizer can watch.
"""

import sys
from dataclasses import astuple, replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

import standins
from gpufair import Cover, Dataset, Graph
from gpufair.backend import (
    KernelJobs,
    Transporter,
    detect_with_kernel,
    edge_betweenness,
    get_device,
    k_means_labels,
    louvain_passes,
    nested_blocks,
    random_walks,
    slpa_memories,
    to_host,
    walktrap_mergers,
    word2vec,
)
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.launch.source import Program, join_source, load_program, program_names, variants_of
from gpufair.core import LabelBatch
from gpufair.methods.catalogue.sbm import szekeres_table
from gpufair.metrics import Scorer, measure_instability
from samples import BARBELL, cliques, noisy_partitions

# The `cuda` device never launches these programs, so they need no exercise.
ONLY_ON_THE_HOST = {"assignment", "belief", "hich_ba", "planted", "scoring-TOGETHER", "sparse_product", "walktrap"}

# The name of each program that it does launch, with each subset of the program's variants.
GPU_BUILDS = [
    (name, variants)
    for name in program_names()
    for count in range(len(variants_of(name)) + 1)
    for variants in combinations(variants_of(name), count)
    if load_program(name, *variants).name not in ONLY_ON_THE_HOST
]

# By the name of a kernel, a function that launches it and checks the results. It takes the variants to run it in.
EXERCISES = {}


def exercises(*kernels):
    def register(function):
        EXERCISES.update(dict.fromkeys(kernels, function))
        return function

    return register


def exercise_program(name, variants):
    kernels = load_program(name, *variants).kernels
    for exercise in dict.fromkeys(EXERCISES[kernel] for kernel in kernels if kernel in EXERCISES):
        exercise(variants)


def small_gpu(variants, block_size=64):
    """Return a device with two blocks for jobs, so that each reuses its memory. With TOGETHER, three share a job."""
    if "TOGETHER" in variants:
        device = CudaDevice(block_size=32)
        device.blocks_together = lambda n_jobs, n_items: 3
    else:
        device = CudaDevice(block_size=block_size)
    device.blocks_for_jobs = lambda n_jobs, n_items: min(n_jobs, 2)
    return device


def graph_for(variants, graph):
    """Return the graph, with uneven weights if the variants include WEIGHTED."""
    if "WEIGHTED" not in variants:
        return graph
    return Graph.from_edges(graph.edges, graph.n_nodes, np.arange(graph.n_edges) + 1)


def assert_same_as_on_the_cpu(work, device):
    """`work(device)` returns an array, or a list of them."""
    found, expected = ([to_host(part) for part in work(place)] for place in (device, get_device("cpu")))
    np.testing.assert_equal(found, expected)


# A hub has more neighbours than a warp has lanes, and ECG peels the tail.
_SPOKES_AND_TAIL = [*((0, leaf) for leaf in range(1, 41)), (40, 41), (41, 42)]
HUB = Graph.from_edges([*noisy_partitions(40, 1)[0].graph.edges.tolist(), *_SPOKES_AND_TAIL], 44)
DIRECTED = Graph.from_edges(np.random.default_rng(0).permuted(HUB.edges, axis=1), 44, directed=True)
# On a long path few nodes move at a time, so fluid's sweeps skip the rest.
PATH = Graph.from_edges([(node, node + 1) for node in range(130)] + [(0, leaf) for leaf in range(2, 40)])

_ON_BARBELL = KernelJobs(BARBELL, [2, 3], n_spins=3, width=2)
_ON_HUB = KernelJobs(HUB, [0], resolution=3, n_rounds=2, n_spins=3, width=2)
_WITH_GROUPS = KernelJobs(HUB, [0], alpha=0.5, group=np.arange(44, dtype=np.int32) % 3 - 1, n_spins=2, width=3)

# The kernels that `detect_with_kernel` launches. Write their graphs without weights.
DETECTION_JOBS = {
    "louvain": [_ON_BARBELL, _ON_HUB],
    "leiden": [_ON_BARBELL, _ON_HUB],
    "infomap": [_ON_BARBELL, _ON_HUB],
    "directed_louvain": [KernelJobs(DIRECTED, [0])],
    "directed_leiden": [KernelJobs(DIRECTED, [0])],
    "directed_infomap": [KernelJobs(DIRECTED, [0], width=3)],
    "ecg": [_ON_BARBELL, _ON_HUB],
    "label_propagation": [_ON_BARBELL, _ON_HUB],
    "chinese_whispers": [_ON_BARBELL, _ON_HUB],
    "significance": [_ON_BARBELL, _ON_HUB],
    "surprise": [_ON_BARBELL, _ON_HUB],
    "sbm": [KernelJobs(HUB, [0], n_spins=12, width=2, table=szekeres_table())],
    # The path is too sparse to be searched as a matrix of bits.
    "combo": [_ON_BARBELL, _ON_HUB, KernelJobs(PATH.subgraph(range(39, 131)), [0], resolution=0.1)],
    "balance_leiden": [_WITH_GROUPS],
    "proportional_leiden": [_WITH_GROUPS],
    # Annealing takes hundreds of sweeps.
    "spinglass": [_ON_BARBELL],
    "fluid": [_ON_BARBELL, _ON_HUB, KernelJobs(PATH, [4], n_spins=2)],
}


def detection(kernel, variants):
    jobs = [replace(group, graph=graph_for(variants, group.graph)) for group in DETECTION_JOBS[kernel]]
    work = partial(detect_with_kernel, kernel=kernel.removeprefix("directed_"), job_sets=jobs)
    assert_same_as_on_the_cpu(work, small_gpu(variants))
    if kernel.endswith("louvain"):
        assert_same_as_on_the_cpu(partial(louvain_passes, jobs=jobs[0]), small_gpu(variants))
    if kernel == "louvain" and "TOGETHER" not in variants:
        # Blocks this wide leave a warp too few slots for the hub.
        assert_same_as_on_the_cpu(partial(work, job_sets=jobs[1:]), small_gpu(variants, block_size=1024))


EXERCISES.update({kernel: partial(detection, kernel) for kernel in DETECTION_JOBS})


@exercises("slpa")
def slpa(variants):
    graph = graph_for(variants, HUB)
    assert_same_as_on_the_cpu(lambda device: slpa_memories(device, graph, [1, 2, 3], 4), small_gpu(variants))


@exercises("sbm_nested")
def nested_block_model(variants):
    # These cliques get two levels above their own.
    jobs = KernelJobs(cliques([7] * 10).graph, [0], n_spins=70, width=2, table=szekeres_table())
    assert_same_as_on_the_cpu(partial(nested_blocks, jobs=jobs), small_gpu(variants))


@exercises("profile_products")
def walktrap(variants):
    def mergers(device, n_steps):
        return astuple(walktrap_mergers(device, get_device("cpu"), graph_for(["WEIGHTED"], HUB), n_steps))

    # Only the longer walks take steps in single precision.
    for n_steps in (2, 4):
        assert_same_as_on_the_cpu(partial(mergers, n_steps=n_steps), small_gpu(variants))


@exercises("list_arcs")
def arcs(variants):
    def sorted_arcs(device):
        graph = graph_for(["WEIGHTED"], HUB)
        sources = np.repeat(np.arange(graph.n_nodes), graph.degrees)
        targets, weights = to_host(device.arcs(graph)["target"]), to_host(device.arc_weights(graph))
        order = np.lexsort((targets, sources))
        return targets[order], weights[order]

    assert_same_as_on_the_cpu(sorted_arcs, small_gpu(variants))


def assert_close(found, expected):
    """Compare two dicts of scores. CUDA's logarithms can differ from the host's in the last bit."""
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-13, atol=1e-13, err_msg=name)


@exercises("count_inside", "group_edges", "score_by_block", "score_graphs", "score_step")
def scoring(variants):
    def scores(device, data, labels):
        # Two graphs are measured in one launch.
        scorer, _ = Scorer.for_each([data, noisy_partitions(20)[0]], device)
        return {**scorer.summary(labels), **scorer.communities(labels), "node_bias": scorer.node_bias(labels)}

    # More partitions than blocks, so that scratch memory is used again; then few, so that blocks share one.
    for n_nodes, n_partitions in ((150, 5), (2500, 2)):
        data, labels = noisy_partitions(n_nodes, n_partitions)
        if n_partitions > 2:
            weights = np.arange(data.graph.n_edges) + 1
            data = replace(data, graph=Graph.from_edges(data.graph.edges, n_nodes, weights, directed=True))
        data = replace(data, graph=replace(data.graph, groups=np.arange(n_nodes, dtype=np.int32) % 3))
        assert_close(scores(small_gpu(variants), data, labels), scores(get_device("cpu"), data, labels))


@exercises("sum_enclosed_edges", "sum_inside_edges")
def scoring_covers(variants):
    rng = np.random.default_rng(0)
    truth, predicted = (Cover.from_pairs(rng.integers(44, size=90), rng.integers(5, size=90), 44) for _ in range(2))
    for graph in (HUB, graph_for(["WEIGHTED"], HUB)):
        scorers = (Scorer(Dataset(graph, truth), device) for device in (small_gpu(variants), get_device("cpu")))
        assert_close(*(scorer.summary(LabelBatch.of(predicted)) for scorer in scorers))


@exercises("sum_pair_bias", "add_rows")
def instability(variants):
    assert_same_as_on_the_cpu(partial(measure_instability, noisy_partitions(150, 4)[1]), small_gpu(variants))


def _walks(device, **bias):
    edges = noisy_partitions(30, 1)[0].graph.edges
    graph = Graph.from_edges(edges, 30, weights=1 + edges[:, 0] % 3)
    # There are enough steps for two blocks of 32 threads.
    return random_walks(device, graph, np.arange(210, dtype=np.int32) % 30, length=20, seed=1, **bias)


@exercises("random_walks")
def walking(variants):
    for bias in ({}, {"p": 2, "q": 0.5}, {"groups": np.arange(30, dtype=np.int32) % 3}):
        assert_same_as_on_the_cpu(partial(_walks, **bias), small_gpu(variants, block_size=32))


@exercises("word2vec")
def embedding(variants):
    walks = _walks(get_device("cpu"))
    options = {"n_nodes": 30, "dimensions": 144, "window": 11, "epochs": 2, "sample": 0.001}
    for skip_gram in (False, True):
        work = partial(word2vec, corpora=[walks[:2], walks[2:3]], seeds=[2, 3], skip_gram=skip_gram, **options)
        assert_same_as_on_the_cpu(work, small_gpu(variants, block_size=32))


@exercises("tile_points", "k_means")
def k_means(variants):
    points = np.random.default_rng(0).normal(size=(100, 35)) + np.arange(100)[:, np.newaxis] % 7
    assert_same_as_on_the_cpu(
        lambda device: [k_means_labels(device, points, 11, n_starts=3, seed=1)], small_gpu(variants)
    )


# It has two strips and two blocks of sources, and two hubs with more sinks than a warp has lanes.
TWO_HUBS = Graph.from_edges(
    [(0, 1), *((node % 2, node) for node in range(2, 72)), *((node, node + 1) for node in range(2, 20))]
)


@exercises("edge_betweenness")
def betweenness(variants):
    # In a tree every edge is a step from every source, which fills the list of steps.
    for graph in (BARBELL, Graph.from_edges([(0, 1), (1, 2), (1, 3)]), TWO_HUBS):
        assert_same_as_on_the_cpu(partial(edge_betweenness, graph=graph), small_gpu(variants))


@exercises("all_distances", "transport_costs")
def transport(variants):
    def costs(device):
        transporter = Transporter(device, TWO_HUBS)
        masses = 1 / np.bincount(transporter.centres)[transporter.centres]
        return transporter.costs(np.random.default_rng(0).random(TWO_HUBS.n_edges), masses)

    assert_same_as_on_the_cpu(costs, small_gpu(variants))


def run_fault(kernel):
    device = CudaDevice(block_size=64)
    counts = device.arrays.zeros(4, np.int32)
    program = Program(join_source(Path(__file__).with_name("faults.cu")))
    device.launch(program, kernel, 4, counts=counts, workspace=device.workspace(program, "Pair", 4, room=100)[1])
    assert to_host(counts).tolist() == [64] * 4, "wrong result"


def run_for_a_sanitizer():
    """Run every exercise. A sanitizer's build is slow, so only the kernels with most code for a variant run in it."""
    for exercise in dict.fromkeys(EXERCISES.values()):
        exercise(())
    for kernel in ("leiden", "combo"):
        EXERCISES[kernel](("WEIGHTED",))
    for kernel in ("leiden", "label_propagation"):
        EXERCISES[kernel](("TOGETHER",))


if __name__ == "__main__":
    with standins.installed(rapids=False):
        # An argument names a kernel of faults.cu.
        if sys.argv[1:]:
            run_fault(sys.argv[1])
        else:
            run_for_a_sanitizer()
