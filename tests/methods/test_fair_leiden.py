"""fair-leiden raises the objective that it states, as the scores measure it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpufair
from gpufair import Graph, InputError
from gpufair.backend import get_device, to_host
from gpufair.backend.detection import jobs
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.launch.source import Program, join_source
from gpufair.backend.launch.units import TOTAL_UNITS
from gpufair.core import NotApplicableError
from samples import noisy_partitions, run_method

SCORES = {"proportional": "group_proportional_balance", "balance": "group_balance"}


def grouped(n_nodes=60, names=("a", "b", "c", "a", "unknown"), weighted=True):
    edges, rng = noisy_partitions(n_nodes)[0].graph.edges, np.random.default_rng(1)
    graph = Graph.from_edges(edges, n_nodes, rng.uniform(1, 9, len(edges)) if weighted else None)
    return replace(graph, groupings={"kind": rng.choice(names, n_nodes)})


def objective_of(graph, labels, objective, alpha):
    scores = gpufair.evaluate(graph, predicted=labels, device="numpy")
    if objective in SCORES:
        fairness = scores.summary[SCORES[objective]].to_numpy()
    else:
        share = graph.strengths[graph.groupings["kind"] == "b"].sum() / graph.strengths.sum()
        fairness = scores.groups.query("group == 'b'")["modularity"].to_numpy() / share
    return alpha * scores.summary["modularity"].to_numpy() + (1 - alpha) * fairness


@pytest.mark.parametrize("objective", SCORES)
def test_the_predicted_gain_of_a_move_is_its_real_gain(emulated, monkeypatch, objective):
    graph, labels = grouped(), np.random.default_rng(2).integers(5, size=60).astype(np.int32)
    program, gains = Program(join_source(Path(__file__).with_name("gains.cu"))), emulated.arrays.zeros(60, np.float64)
    group = (
        gpufair.methods.METHODS.find("fair-leiden")
        .engines["kernel"]
        .jobs(graph, [0], alpha=0.6, objective=objective, protected=None, resolution=1, iterations=1)
    )
    launch = CudaDevice.launch

    def launch_the_probe(device, real, kernel, n_blocks, **arguments):
        if kernel == "list_arcs":
            return launch(device, real, kernel, n_blocks, **arguments)
        detect = {**arguments, "workspace": arguments["workspace"].values}
        options = {"is_proportional": objective == "proportional", "destination": 0, "gains": gains}
        return launch(device, program, "balance_gains", n_blocks, detect=detect, **options)

    monkeypatch.setattr(CudaDevice, "launch", launch_the_probe)
    jobs._launch(emulated, group.kernel, ("WEIGHTED",), [(group, emulated.to_device(labels[None]))])
    movers = np.flatnonzero(labels != 0)
    moved = np.tile(labels, (len(movers), 1))
    moved[np.arange(len(movers)), movers] = 0
    real = objective_of(graph, moved, objective, 0.6) - objective_of(graph, labels, objective, 0.6)
    assert to_host(gains)[movers] / TOTAL_UNITS == pytest.approx(real, abs=1e-12)


@pytest.mark.parametrize("objective", [*SCORES, "group-modularity"])
def test_no_merger_would_raise_the_objective_and_it_beats_leiden(objective):
    graph, options = grouped(), {"objective": objective, "alpha": 0.5, "protected": "b"}
    found = gpufair.detect(graph, "fair-leiden", seeds=range(3), **options)
    values = objective_of(graph, found, objective, 0.5)
    assert values.min() > objective_of(graph, gpufair.detect(graph, "leiden", seeds=range(3)), objective, 0.5).max()
    for labels, value in zip(found, values, strict=True):
        linked = {(a, b) for a, b in labels[graph.edges].tolist() if a != b}
        merged = np.array([np.where(labels == a, b, labels) for a, b in linked])
        assert objective_of(graph, merged, objective, 0.5).max() <= value + 1e-9


@pytest.mark.parametrize(
    ("objective", "weighted"), [("proportional", False), ("balance", True), ("group-modularity", False)]
)
def test_cuda_and_cpu_agree(emulated, objective, weighted):
    graph, options = grouped(weighted=weighted), {"objective": objective, "alpha": 0.5}
    expected = run_method("fair-leiden", graph, [1], get_device("cpu"), **options)
    np.testing.assert_array_equal(run_method("fair-leiden", graph, [1], CudaDevice(block_size=64), **options), expected)


def test_alpha_one_is_plain_leiden():
    graph = grouped(300)
    found = gpufair.detect(graph, "fair-leiden", seeds=range(4), alpha=1)
    np.testing.assert_array_equal(found, gpufair.detect(graph, "leiden", seeds=range(4)))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (noisy_partitions(20)[0].graph, {"alpha": 1}, "Give them with --groups"),
        (grouped(names=("", "unknown")), {}, "no node's kind is known"),
        (grouped(2000, names=[f"g{number}" for number in range(101)]), {}, "1 to 100 groups, but kind has 101"),
    ],
)
def test_it_does_not_apply_to_groups_that_it_cannot_balance(graph, options, message):
    with pytest.raises(NotApplicableError, match=message):
        gpufair.detect(graph, "fair-leiden", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"objective": "balanced"}, "balance"), ({"objective": "group-modularity", "protected": "z"}, "group of kind")],
)
def test_a_misspelt_option_is_the_users_fault_and_not_the_graphs(options, message):
    with pytest.raises(InputError, match=message) as raised:
        gpufair.detect(grouped(), "fair-leiden", **options)
    assert not isinstance(raised.value, NotApplicableError)
