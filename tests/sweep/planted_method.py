"""A batched GPU method with faults to order, which logs its calls."""

import ctypes
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpufair.core import Parameter
from gpufair.methods import Method

LOG_VARIABLE = "GPUFAIR_TEST_CALLS"
RAISES, ABORTS, HANGS, POISONS = 1, 2, 3, 4


class Call(NamedTuple):
    process: int
    gpu: int  # -1 on a CPU
    n_graphs: int
    n_jobs: int


def _poisoned():
    raise RuntimeError("an illegal memory access was encountered")


class _Engine:
    lacks = frozenset()
    library, gpu_edges = None, 0
    uses_gpu = batched = True
    weighted = directed = False

    def run(self, requests, device):
        if requests[0].graph.n_nodes != 16:  # not the warm-up
            gpu = os.environ["CUDA_VISIBLE_DEVICES"] if device.name == "cuda" else -1
            n_graphs, n_jobs = len({id(one.graph) for one in requests}), sum(len(one.seeds) for one in requests)
            with Path(os.environ[LOG_VARIABLE]).open("a") as log:
                log.write(f"{os.getpid()} {gpu} {n_graphs} {n_jobs}\n")
            if n_jobs > requests[0].parameters["most_jobs"]:
                raise MemoryError("out of memory")
        for fault in (one.parameters["fault"] for one in requests if 5 in one.seeds):
            if fault == RAISES:
                raise ValueError("seed 5 is unlucky")
            if fault == ABORTS:
                os.abort()
            if fault == HANGS:
                ctypes.PyDLL(None).sleep(600)
            if fault == POISONS:
                device.synchronise = _poisoned
        return [device.stack([labels(one.graph.n_nodes, seed) for seed in one.seeds]) for one in requests]


def labels(n_nodes, seed):
    return np.arange(n_nodes, dtype=np.int32) % (seed % 7 + 2)


METHOD = Method(
    name="planted",
    family="test",
    reference="",
    engines={"kernel": _Engine()},
    parameters=[Parameter("fault", int, 0, "what seed 5 does"), Parameter("most_jobs", int, 10**9, "what fits")],
)
