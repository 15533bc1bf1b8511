"""Batch sizes settle where they should."""

import math

import pytest

from gpufair.store import Store
from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.planning.plan import Planner
from gpufair.sweep.planning.spec import read_spec
from gpufair.sweep.scheduling.backlog import Backlog, Capacity
from gpufair.sweep.scheduling.pace import target_seconds
from gpufair.sweep.worker.tasks import Facts

WIDTH = 528


def backlog_of(folder, *, n_edges, seeds=10**6, instances=1, timeout=math.inf):
    graphs = [{"generator": "abcd", "n": 1000, "xi": 0.2, "instances": instances}]
    spec = read_spec({"seeds": seeds, "timeout": timeout, "graphs": graphs, "methods": ["louvain"]})
    states = JobStates(Planner(spec, Store(folder)).plan(has_rapids=False))
    backlog = Backlog(states, lambda graph: Facts(1000, n_edges, 2, 0.2, False, False), score_on_gpu=False)
    for graph in range(instances):
        backlog.add_graph(graph)
    return backlog


def take(backlog, width=1):
    return backlog.take("any", Capacity(width > 1, width, 0.5, 2**30, 2**40))


def batches(backlog, seconds_of, width=1, count=12):
    for _ in range(count):
        yield (batch := take(backlog, width))
        backlog.pace.learn(batch.sizes, batch.launch_load, seconds_of(batch.n_jobs), batch.budget_seconds)


def test_quick_jobs_fill_the_target_time(tmp_path):
    *_, last = batches(backlog_of(tmp_path, n_edges=5000), lambda n: 0.002 + n * 1e-4)
    assert last.n_jobs == pytest.approx(5000, rel=0.02)


def test_slow_jobs_on_a_core_go_one_at_a_time(tmp_path):
    assert {batch.n_jobs for batch in batches(backlog_of(tmp_path, n_edges=10**7), lambda n: 20 * n)} == {1}


@pytest.mark.parametrize("shape", [{}, {"seeds": 10, "instances": 700}, {"timeout": 100}])
def test_slow_jobs_fill_a_gpu_from_the_first_launch_on(tmp_path, shape):
    launches = batches(backlog_of(tmp_path, n_edges=10**7, **shape), lambda n: 60 * math.ceil(n / WIDTH), WIDTH)
    assert {batch.n_jobs for batch in launches} == {WIDTH}


def test_a_launch_of_few_jobs_is_expected_to_last_as_long_as_a_full_one(tmp_path):
    _, last = batches(backlog_of(tmp_path, n_edges=10**7, seeds=WIDTH + 2), lambda n: 60, WIDTH, count=2)
    assert (last.n_jobs, last.seconds) == (2, pytest.approx(60))


def test_launches_are_narrower_once_one_has_run_out_of_time(tmp_path):
    backlog = backlog_of(tmp_path, n_edges=10**7)
    backlog.pace.narrow(*take(backlog, WIDTH).sizes, 66)
    assert take(backlog, WIDTH).n_jobs == 66


def test_a_batch_stays_well_inside_the_time_limit(tmp_path):
    *_, last = batches(backlog_of(tmp_path, n_edges=5000, timeout=0.2), lambda n: n * 1e-3)
    assert 25 <= last.n_jobs <= 50


def test_a_larger_cluster_sends_no_more_batches_a_second():
    assert 256 / target_seconds(256, 60, 0.5) == pytest.approx(1024 / target_seconds(1024, 60, 0.5))


def test_batches_are_shorter_at_both_ends_of_a_sweep():
    assert target_seconds(2, 1, 0.01) == target_seconds(2, 99, 0.99) < target_seconds(2, 50, 0.5)
