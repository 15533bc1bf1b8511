"""Batch sizes settle where they should."""

import math

import pytest

from gpufair.store import Store
from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.planning.plan import Planner
from gpufair.sweep.planning.spec import read_spec
from gpufair.sweep.scheduling.backlog import Backlog, Capacity
from gpufair.sweep.scheduling.pace import target_seconds
from gpufair.sweep.worker.batches import BatchReport, Death, GraphSize

WIDTH = 528


def backlog_of(folder, *, n_edges, seeds=10**6, instances=1, timeout=math.inf):
    graphs = [{"generator": "abcd", "n": 1000, "xi": 0.2, "instances": instances}]
    spec = read_spec({"seeds": seeds, "timeout": timeout, "graphs": graphs, "methods": ["louvain"]})
    backlog = Backlog(JobStates(Planner(spec, Store(folder)).plan(has_rapids=False)), {})
    for graph in range(instances):
        backlog.add_graph(graph, GraphSize(1000, n_edges, 8 * n_edges), graph_set=0)
    return backlog


def take(backlog, width=1):
    cut = backlog.cut(backlog.waiting_keys()[0], Capacity(width > 1, width, 2**30, 2**40), 0.5)
    return cut, sum(map(len, cut.ranges))


def sizes(backlog, seconds_of, width=1):
    """Return the sizes of a dozen batches, each of which takes as long as `seconds_of` says."""
    found = []
    for _ in range(12):
        cut, n_jobs = take(backlog, width)
        backlog.learn(cut, BatchReport(n_run=n_jobs, seconds=seconds_of(n_jobs)))
        found.append(n_jobs)
    return found


def test_quick_jobs_fill_the_target_time(tmp_path):
    assert sizes(backlog_of(tmp_path, n_edges=5000), lambda n: 0.002 + n * 1e-4)[-1] == pytest.approx(5000, rel=0.02)


def test_slow_jobs_on_a_core_go_one_at_a_time(tmp_path):
    assert set(sizes(backlog_of(tmp_path, n_edges=10**7), lambda n: 20 * n)) == {1}


@pytest.mark.parametrize("shape", [{}, {"seeds": 10, "instances": 700}, {"timeout": 100}])
def test_slow_jobs_fill_a_gpu_from_the_first_launch_on(tmp_path, shape):
    backlog = backlog_of(tmp_path, n_edges=10**7, **shape)
    assert set(sizes(backlog, lambda n: 60 * math.ceil(n / WIDTH), WIDTH)) == {WIDTH}


def test_launches_are_narrower_once_one_has_run_out_of_time(tmp_path):
    backlog = backlog_of(tmp_path, n_edges=10**7)
    cut, _ = take(backlog, WIDTH)
    backlog.learn(cut, BatchReport(deaths=[(Death("timeout", "", WIDTH), cut.ranges)]))
    assert take(backlog, WIDTH)[1] == WIDTH // 8


def test_a_batch_stays_well_inside_the_time_limit(tmp_path):
    assert 25 <= sizes(backlog_of(tmp_path, n_edges=5000, timeout=0.2), lambda n: n * 1e-3)[-1] <= 50


def test_a_larger_cluster_sends_no_more_batches_a_second():
    assert 2048 / target_seconds(2048, 60, 0.5) == pytest.approx(4096 / target_seconds(4096, 60, 0.5))


def test_batches_are_shorter_at_both_ends_of_a_sweep():
    assert target_seconds(2, 1, 0.01) == target_seconds(2, 99, 0.99) < target_seconds(2, 50, 0.5)
