"""Run kernels on the emulator, in a process of their own so that a sanitizer can watch.

With no argument, run the real ones and compare with the `cpu` device. With one, run that kernel of faults.cu.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import standins
from gpufair import Graph
from gpufair.backend import (
    KernelJobs,
    Transporter,
    detect_with_kernel,
    edge_betweenness,
    get_device,
    random_walks,
    to_host,
    word2vec,
)
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.launch.source import Program, join_source
from gpufair.methods.catalogue.sbm import szekeres_table
from gpufair.metrics import Scorer, measure_instability
from samples import BARBELL, noisy_partitions
from standins.cupy import gpu


def run_fault(kernel):
    device = CudaDevice(block_size=64)
    counts = device.arrays.zeros(4, np.int32)
    program = Program(join_source(Path(__file__).with_name("faults.cu")))
    device.launch(program, kernel, 4, counts=counts, workspace=device.workspace(program, "Pair", 4, room=100)[1])
    assert to_host(counts).tolist() == [64] * 4, "wrong result"


def run_scoring():
    device = CudaDevice(block_size=64)
    # More partitions than blocks, so that scratch memory is used again; then few, so that blocks share one.
    for n_nodes, n_partitions, device.n_resident_blocks in ((150, 5, 2), (2500, 2, 4)):
        data, labels = noisy_partitions(n_nodes, n_partitions)
        if n_partitions > 2:
            weights = np.arange(data.graph.n_edges) + 1
            data = replace(data, graph=Graph.from_edges(data.graph.edges, n_nodes, weights, directed=True))
        data = replace(data, graph=replace(data.graph, groups=np.arange(n_nodes, dtype=np.int32) % 3))
        results = [
            (scorer.summary(labels), scorer.communities(labels), scorer.node_bias(labels))
            for scorer in (Scorer(data, device), Scorer(data, get_device("cpu")))
        ]
        np.testing.assert_equal(*results)
    runs = noisy_partitions(150, 4)[1]
    np.testing.assert_equal(measure_instability(runs, device), measure_instability(runs, get_device("cpu")))
    assert {"score_by_block", "score_step"} <= {name for name, _ in gpu.launches}


def run_detection():
    device = CudaDevice(block_size=64)
    device.n_resident_blocks = 2
    # A hub has more neighbours than a warp has lanes, and ECG peels the tail.
    edges = (
        noisy_partitions(40, 1)[0].graph.edges.tolist() + [(0, leaf) for leaf in range(1, 41)] + [(40, 41), (41, 42)]
    )
    graph = Graph.from_edges(edges, 44)
    path = Graph.from_edges([(node, node + 1) for node in range(130)] + [(0, leaf) for leaf in range(2, 40)])
    weighted = Graph.from_edges(edges, 44, np.arange(len(edges)) + 1)
    directed = Graph.from_edges(edges, 44, directed=True)
    fair = {"alpha": 0.5, "group": np.arange(44, dtype=np.int32) % 3 - 1, "n_spins": 2}
    usual = [KernelJobs(BARBELL, [2, 3], n_spins=3, width=2), KernelJobs(graph, [0], 3, n_rounds=2, n_spins=3, width=2)]
    cases = dict.fromkeys(
        ("louvain", "ecg", "label_propagation", "chinese_whispers", "significance", "surprise"), usual
    )
    cases |= {
        "leiden": [*usual, KernelJobs(weighted, [0]), KernelJobs(directed, [0])],
        "infomap": usual,
        "sbm": [KernelJobs(graph, [0], n_spins=12, width=2, table=szekeres_table())],
        "combo": [*usual, KernelJobs(weighted, [0])],
        "proportional_leiden": [KernelJobs(graph, [0], width=3, **fair)],
        # Annealing takes hundreds of sweeps.
        "spinglass": usual[:1],
        # On a long path few nodes move at a time, so fluid's sweeps skip the rest.
        "fluid": [*usual, KernelJobs(path, [4], n_spins=2)],
    }
    shared = CudaDevice(block_size=32)
    shared.blocks_together = lambda n_jobs, n_items: 3
    # Blocks this wide leave a warp too few slots for the hub.
    crowded = CudaDevice(block_size=1024)
    others = [(shared, "leiden"), (shared, "label_propagation"), (crowded, "louvain")]
    for place, kernel in [*((device, kernel) for kernel in cases), *others]:
        groups = cases[kernel] if place is device else usual[1:]
        np.testing.assert_equal(
            *(list(map(to_host, detect_with_kernel(one, kernel, groups))) for one in (place, get_device("cpu")))
        )


def run_walks():
    devices = CudaDevice(block_size=32), get_device("cpu")
    edges = noisy_partitions(30, 1)[0].graph.edges
    graph = Graph.from_edges(edges, weights=1 + edges[:, 0] % 3)
    # Enough steps for two blocks.
    starts = np.arange(210, dtype=np.int32) % graph.n_nodes
    for bias in ({}, {"p": 2, "q": 0.5}, {"groups": starts[: graph.n_nodes] % 3}):
        walks = [to_host(random_walks(place, graph, starts, length=20, seed=1, **bias)) for place in devices]
        np.testing.assert_equal(*walks)
    assert ("random_walks", 2) in gpu.launches
    for skip_gram in (False, True):
        options = {"dimensions": 44, "window": 3, "epochs": 2, "sample": 0.001, "skip_gram": skip_gram}
        corpora = [walks[0][:2], walks[0][2:3]]
        np.testing.assert_equal(
            *(list(map(to_host, word2vec(place, corpora, [2, 3], graph.n_nodes, **options))) for place in devices)
        )


def run_paths():
    # In a tree every edge is a step from every source, which fills the list of steps.
    for graph in (BARBELL, Graph.from_edges([(0, 1), (1, 2), (1, 3)])):
        np.testing.assert_equal(*(edge_betweenness(place, graph) for place in (CudaDevice(), get_device("cpu"))))
    # Two strips and two blocks of sources, and two hubs with more sinks than a warp has lanes.
    graph = Graph.from_edges(
        [(0, 1), *((node % 2, node) for node in range(2, 72)), *((node, node + 1) for node in range(2, 20))]
    )
    devices, lengths = (CudaDevice(block_size=64), get_device("cpu")), np.random.default_rng(0).random(graph.n_edges)
    np.testing.assert_equal(*(edge_betweenness(place, graph) for place in devices))
    transporters = [Transporter(place, graph) for place in devices]
    masses = 1 / np.bincount(transporters[0].centres)[transporters[0].centres]
    np.testing.assert_equal(*(transporter.costs(lengths, masses) for transporter in transporters))


if __name__ == "__main__":
    with standins.installed(rapids=False):
        if sys.argv[1:]:
            run_fault(sys.argv[1])
        else:
            run_scoring()
            run_detection()
            run_walks()
            run_paths()
