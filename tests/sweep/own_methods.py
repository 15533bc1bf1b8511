"""Methods as a user would write them, good and bad. Tests copy this file beside their sweep file."""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path

import numpy as np


def scatter(graph, *, seed, n_groups=3, slow_until=None, log=None):
    if slow_until and not Path(slow_until).exists():
        time.sleep(0.15)
    if log:
        with Path(log).open("a") as file:
            file.write(f"{seed} {os.getppid()}\n")
    return np.random.default_rng(seed).integers(n_groups, size=graph.n_nodes)


def stripes(graph, *, seed, k):
    return np.arange(graph.n_nodes) % k


def anything(graph, *, seed, **parameters):
    return [node % 2 for node in range(graph.n_nodes)]


def partial(graph, *, seed):
    return [-1, *[70_000] * (graph.n_nodes - 1)]


def gated(graph, *, seed, gate, first=0):
    """Hold every seed from `first` on, in native code that keeps the GIL, until a file appears."""
    while seed >= first and not Path(gate).exists():
        Path(f"{gate}.reached").touch()
        ctypes.PyDLL(None).usleep(20_000)
    return scatter(graph, seed=seed)


def needs(graph, *, seed, file):
    if seed == 1:
        Path(file).read_text()
    return scatter(graph, seed=seed)


def faulty(graph, *, seed, fault):
    """Misbehave at seed 2."""
    if seed != 2:
        return scatter(graph, seed=seed)
    match fault:
        case "raises":
            raise ValueError("no luck")
        case "exits":
            sys.exit(3)
        case "short":
            return [0, 1]
        case "vandal":
            graph.edges[:] = 0
        case "memory":
            return np.empty(2**60, np.int8)
        case "aborts":
            print("heap is corrupt")
            os.abort()
        case "segfault":
            ctypes.string_at(0)
        case "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        case "parricide":
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)
        case "hangs":
            ctypes.PyDLL(None).sleep(600)
    return None
