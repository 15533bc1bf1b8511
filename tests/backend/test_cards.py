"""Detection on cards unlike an H100: with less shared memory, with a display, or with no cooperative launch."""

from unittest.mock import Mock

import numpy as np
import pytest

from gpufair import DeviceError, Graph
from gpufair.backend import get_device
from gpufair.backend.devices import cuda as cuda_module
from gpufair.backend.devices.cuda import CudaDevice
from samples import BARBELL, cliques, run_method
from standins import cupy, emulator

SMALL = cliques([4, 5, 6]).graph
# It has enough nodes for blocks of 512 threads, and no more edges to emulate.
LARGE = Graph.from_edges(BARBELL.edges, 2048)


@pytest.fixture
def grids(emulated, monkeypatch):
    """The number and the size of the blocks in each launch of Louvain."""
    launched = []
    launch = emulator.Module.launch

    def launch_and_note(module, name, n_blocks, block_size, arguments):
        launch(module, name, n_blocks, block_size, arguments)
        if name == "louvain":
            launched.append((n_blocks, block_size))

    monkeypatch.setattr(emulator.Module, "launch", launch_and_note)
    return launched


def assert_louvain_is_right(device, graph, n_seeds):
    found, expected = (run_method("louvain", graph, range(n_seeds), place) for place in (device, get_device("cpu")))
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("most_blocks", "graph", "grid"),
    [
        pytest.param(8, LARGE, (4, 256), id="H100"),
        pytest.param(3, LARGE, (2, 512), id="sm_86"),
        pytest.param(2, LARGE, (2, 512), id="T4"),
        pytest.param(3, SMALL, (3, 256), id="sm_86-small-graph"),
    ],
)
def test_a_batch_gets_the_blocks_that_fill_the_card(grids, monkeypatch, most_blocks, graph, grid):
    monkeypatch.setattr(cupy.card, "most_blocks", most_blocks)
    assert_louvain_is_right(CudaDevice(), graph, n_seeds=4)
    assert grids == [grid]


def test_blocks_that_wait_for_each_other_are_never_more_than_fit(grids, monkeypatch):
    monkeypatch.setattr(cupy.card, "most_blocks", 3)
    device = CudaDevice(block_size=32)
    device.blocks_together = lambda n_jobs, n_items: 5
    assert_louvain_is_right(device, SMALL, n_seeds=1)
    assert grids == [(2, 32)]


def test_a_cooperative_launch_that_the_driver_refuses_is_halved(grids):
    # The emulator, like a driver that shares its GPU, runs fewer threads at once than the card's figures promise.
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(cupy.card, "n_multiprocessors", 3)
        monkeypatch.setattr(cuda_module, "_ITEMS_PER_BLOCK_TOGETHER", 1)
        assert_louvain_is_right(CudaDevice(block_size=1024), BARBELL, n_seeds=1)
    assert grids == [(1, 1024)]


@pytest.mark.parametrize(("can_cooperate", "n_blocks"), [(True, 3), (False, 1)])
def test_blocks_share_a_job_only_if_the_card_can_run_them_together(grids, monkeypatch, can_cooperate, n_blocks):
    monkeypatch.setattr(cupy.card, "n_multiprocessors", 3)
    monkeypatch.setattr(cupy.card, "can_cooperate", can_cooperate)
    monkeypatch.setattr(cuda_module, "_ITEMS_PER_BLOCK_TOGETHER", 1)
    assert_louvain_is_right(CudaDevice(block_size=32), SMALL, n_seeds=1)
    assert grids == [(n_blocks, 32)]


@pytest.mark.parametrize(("has_time_limit", "n_launches"), [(False, 1), (True, 3)])
def test_with_a_display_a_launch_has_one_job_for_each_block(grids, monkeypatch, has_time_limit, n_launches):
    monkeypatch.setattr(cupy.card, "most_blocks", 2)
    monkeypatch.setattr(cupy.card, "has_time_limit", has_time_limit)
    device = CudaDevice(block_size=32)
    assert_louvain_is_right(device, cliques([2] * 9).graph, n_seeds=5)
    assert grids == [(2, 32)] * n_launches
    assert ("time_limit" in device.describe()) == has_time_limit


def test_a_launch_that_the_display_cut_short_names_the_cause(emulated, monkeypatch):
    timed_out = RuntimeError("cudaErrorLaunchTimeout: the launch timed out and was terminated")
    monkeypatch.setattr(cupy.cuda.runtime, "deviceSynchronize", Mock(side_effect=timed_out))
    with pytest.raises(DeviceError, match=r"drives a display\. Choose the cpu device"):
        run_method("louvain", SMALL, [0], emulated)
