"""How the kernel devices shape, check and size their launches."""

import gc
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from gpufair import Dataset, DeviceError, Graph
from gpufair.backend import get_device, reducer_on
from gpufair.backend.devices import kernel_device
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.devices.host import HostDevice
from gpufair.backend.launch.source import installed_folder, load_program
from gpufair.backend.scoring import kernel_reducer
from gpufair.metrics import Scorer
from samples import noisy_partitions
from standins import cudf
from standins.cupy import gpu


def everything(device, data, labels):
    scorer = Scorer(data, device)
    seeds = range(len(labels))
    return {**scorer.summary(labels, seeds), **scorer.communities(labels, seeds), "ib": scorer.node_bias(labels)}


def assert_same_bits(device, data, labels):
    np.testing.assert_equal(everything(device, data, labels), everything(HostDevice(n_threads=1), data, labels))


@pytest.mark.parametrize("block_size", [32, 96, 1024])
def test_block_size_changes_no_bit(emulated, block_size):
    assert_same_bits(CudaDevice(block_size=block_size), *noisy_partitions())


def test_host_threads_change_no_bit():
    device = HostDevice(n_threads=5)
    data, labels = noisy_partitions(5000, 23)
    assert device.blocks_for_jobs(len(labels), len(labels) * (data.graph.n_nodes + data.graph.n_edges)) == 5
    assert_same_bits(device, data, labels)


def test_host_threads_can_score_step_by_step(monkeypatch):
    data, labels = noisy_partitions(5000, 23)
    expected = everything(HostDevice(n_threads=1), data, labels)
    monkeypatch.setattr(kernel_reducer, "_STEPWISE_NODES", 0)
    np.testing.assert_equal(everything(HostDevice(n_threads=5), data, labels), expected)


def test_threads_can_share_a_scorer():
    data, labels = noisy_partitions(4000, 8)
    scorer = Scorer(data, get_device("cpu"))
    expected = scorer.node_bias(labels)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(scorer.node_bias, np.tile(labels, (25, 1))[:, np.newaxis]))
    np.testing.assert_array_equal(np.concatenate(found), np.tile(expected, (25, 1)))


@pytest.mark.parametrize(("n_nodes", "keeps_scratch"), [(1000, True), (5000, False)])
def test_only_small_scratch_outlives_a_call(emulated, n_nodes, keeps_scratch):
    reducer = reducer_on(emulated, Graph.from_edges([], n_nodes), np.zeros(n_nodes, np.int32))
    gc.collect()
    used = gpu.used
    reducer.node_bias(np.zeros((1, n_nodes), np.int32))
    assert (gpu.used > used) == keeps_scratch


def test_a_large_graph_is_spread_over_the_grid(emulated):
    gpu.launches.clear()
    assert_same_bits(CudaDevice(block_size=32), *noisy_partitions(3000, 3))
    assert {name for name, _ in gpu.launches} == {"count_inside", "group_edges", "score_step"}
    assert min(n_blocks for _, n_blocks in gpu.launches) > 3


def test_a_long_batch_goes_in_chunks(emulated, monkeypatch):
    data, labels = noisy_partitions(60, 11)
    expected = everything(emulated, data, labels)
    monkeypatch.setattr(kernel_reducer, "_CHUNK_LABELS", 5 * 60)
    np.testing.assert_equal(everything(emulated, data, labels), expected)


def test_only_summaries_cross_back(emulated):
    data, labels = noisy_partitions(2000, 4)
    (scorer,), on_device = Scorer.for_each([data], emulated), emulated.to_device(labels)
    gpu.bytes_to_host = gpu.bytes_to_device = 0
    scorer.summary(on_device)
    assert gpu.bytes_to_host <= 280 * len(labels)
    assert gpu.bytes_to_device < labels[0].nbytes


def test_edges_move_once_and_leave_with_their_graph(emulated):
    graph = Graph.from_edges([[0, 1], [1, 2]])
    gc.collect()
    used = gpu.used
    assert emulated.edge_list(graph) is emulated.edge_list(graph)
    assert gpu.used == used + graph.edges.nbytes
    del graph
    assert gpu.used == used


def test_with_rapids_edges_and_labels_are_views_of_cudf_columns(emulated_rapids):
    data, labels = noisy_partitions()
    edges = emulated_rapids.edge_list(data.graph)
    for array in (edges.source, edges.target, emulated_rapids.to_device(labels)):
        assert cudf.columns[array.data.ptr].nbytes == array.nbytes


@pytest.mark.parametrize("hidden", [0, 2**29], ids=["known", "out-of-memory"])
def test_the_workspace_shrinks_to_the_memory_that_there_is(emulated, monkeypatch, hidden):
    monkeypatch.setattr(kernel_device, "_SMALL_BYTES", 0)
    data, labels = noisy_partitions(1000, 40)
    scorer = Scorer(data, CudaDevice(block_size=32))
    expected = scorer.summary(labels)
    gc.collect()
    monkeypatch.setattr(gpu, "capacity", gpu.used + hidden + 1_000_000)
    monkeypatch.setattr(gpu, "hidden", hidden)
    np.testing.assert_equal(scorer.summary(labels), expected)
    assert gpu.launches[-1][1] in ([5] if hidden else [4])


def test_a_graph_too_large_for_the_gpu_says_so(emulated, monkeypatch):
    data = Dataset.from_labels(Graph.from_edges([], 50_000), np.arange(50_000) % 2)
    monkeypatch.setattr(gpu, "capacity", gpu.used + 2_000_000)
    with pytest.raises(MemoryError):
        Scorer.for_each([data], emulated)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("change", "error"),
    [
        (lambda device: {"truth": device.to_device(np.zeros(2, np.int64))}, TypeError),
        (lambda device: {"truth": device.to_device(np.zeros(4, np.int32))[::2]}, TypeError),
        (lambda device: {"truth": [0, 0]}, TypeError),
        (lambda device: {"n_edges": 2**31}, OverflowError),
        (lambda device: {"n_edges": 2.0}, TypeError),
        (lambda device: {"extra": 1}, TypeError),
    ],
)
def test_arguments_are_checked_against_the_kernel(emulated, name, change, error):
    device = get_device(name)
    arrays = {key: device.arrays.zeros(2, np.int32) for key in ("source", "target", "truth", "degree", "n_inside")}
    arguments = {"n_edges": 0, **arrays}
    device.launch(load_program("scoring"), "count_inside", 1, **arguments)
    with pytest.raises(error):
        device.launch(load_program("scoring"), "count_inside", 1, **arguments | change(device))


@pytest.mark.parametrize("changed", ["scoring/cells.cuh", "common/host_threads.cpp"])
def test_a_library_built_from_other_source_is_refused(tmp_path, changed):
    folder = shutil.copytree(installed_folder(), tmp_path / "kernels")
    HostDevice(folder=folder)
    with (folder / changed).open("a") as source:
        source.write("// changed\n")
    with pytest.raises(DeviceError, match="out of date"):
        HostDevice(folder=folder)


def test_host_threads_that_share_a_partition_give_the_scores_of_one():
    data, labels = noisy_partitions(5000, 2)
    data = replace(data, graph=replace(data.graph, groups=np.arange(5000, dtype=np.int32) % 3))
    shared = HostDevice(n_threads=1)
    shared.blocks_together = lambda n_jobs, n_items: 3
    np.testing.assert_equal(*(Scorer(data, device).summary(labels) for device in (shared, HostDevice(n_threads=1))))
