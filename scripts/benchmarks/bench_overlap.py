"""Time the scores of covers against CluSim's Omega, `slpa` against CDlib's, and scoring at a million nodes.

Usage: python scripts/benchmarks/bench_overlap.py [peers] [scale]

The peers are `pip install cdlib clusim`. They run on Lancichinetti and Fortunato's `lfr_overlap_10k` under
GPUFAIR_TEST_DATA/real or, without that, on a graph drawn like it. Times are CPU seconds, the least of a few.
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import in_new_process, machine, markdown, peak_megabytes, use_one_thread


def timed(function: Callable[[], Any], n_rounds: int) -> tuple[float, Any]:
    times = []
    for _ in range(n_rounds):
        started = time.process_time()
        result = function()
        times.append(time.process_time() - started)
    return min(times), result


def against_peers() -> str:
    from cdlib import algorithms
    from clusim import clustering, sim

    import gpufair

    if root := os.environ.get("GPUFAIR_TEST_DATA"):
        folder = Path(root, "real", "lfr_overlap_10k")
        data = gpufair.load(folder / "g.nse", truth=folder / "g.cnl", weights="none")
    else:
        data = gpufair.generate("lfr", n=10_000, mu=0.3, n_overlapping=1000)
    network = data.graph.to_networkx()
    found_seconds, (found,) = timed(lambda: gpufair.detect(data, "slpa"), 5)
    cdlib_seconds, cdlib_found = timed(lambda: algorithms.slpa(network, t=21, r=0.1), 1)
    score_seconds, scores = timed(lambda: gpufair.evaluate(data, predicted=found).summary, 7)
    assert isinstance(data.truth, gpufair.Cover)
    both = [clustering.Clustering().from_cluster_list(list(map(list, one.sets()))) for one in (data.truth, found)]
    omega_seconds, omega = timed(lambda: sim.omega_index(*both), 3)
    cdlib_onmi = gpufair.evaluate(data, predicted=cdlib_found, unassigned="singleton").summary["onmi"][0]
    rows = [
        ("Every score; CluSim's Omega", score_seconds, omega_seconds, f"Omega {scores['omega'][0]:.6f}; {omega:.6f}"),
        ("`slpa`; CDlib's", found_seconds, cdlib_seconds, f"ONMI {scores['onmi'][0]:.3f}; {cdlib_onmi:.3f}"),
    ]
    return markdown(
        ["Task; peer", "gpufair, s", "Peer, s", "Ratio", "Results"],
        [(task, f"{own:.3f}", f"{peer:.2f}", f"{peer / own:.0f}", results) for task, own, peer, results in rows],
    )


def score_large(n_nodes: int) -> tuple[float, float]:
    """Score communities of about 12 nodes, a fifth of them in two, against a copy with a tenth of the seats moved."""
    import numpy as np

    import gpufair

    rng, n_communities = np.random.default_rng(0), n_nodes // 10
    nodes = np.concatenate([rng.permutation(n_nodes), rng.choice(n_nodes, n_nodes // 5, replace=False)])
    true = np.arange(len(nodes)) % n_communities
    found = np.where(rng.random(len(nodes)) < 0.1, rng.integers(n_communities, size=len(nodes)), true)
    # Each seat is joined to the next three of its community, and each node to one at random.
    inside = [np.column_stack([nodes, np.roll(nodes, step * n_communities)]) for step in (1, 2, 3)]
    graph = gpufair.Graph.from_edges(np.concatenate([*inside, rng.integers(n_nodes, size=(n_nodes, 2))]), n_nodes)
    truth, predicted = (gpufair.Cover.from_pairs(nodes, own, n_nodes) for own in (true, found))
    data = gpufair.Dataset(graph, truth)
    return timed(lambda: gpufair.evaluate(data, predicted=predicted).summary, 2)[0], peak_megabytes()


def at_scale() -> str:
    rows = [(n_nodes, *in_new_process(score_large, n_nodes)) for n_nodes in (10**5, 10**6)]
    return markdown(
        ["Nodes", "Communities", "Seconds", "Against the first", "Peak memory, MB"],
        [(f"{n:,}", f"{n // 10:,}", f"{own:.2f}", f"{own / rows[0][1]:.1f}", f"{peak:,.0f}") for n, own, peak in rows],
    )


if __name__ == "__main__":
    use_one_thread()
    print(machine())
    for name in sys.argv[1:] or ["peers", "scale"]:
        print({"peers": against_peers, "scale": at_scale}[name](), flush=True)
