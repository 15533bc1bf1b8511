"""Interrupt kernels that would each run for minutes, in a process of their own in case one does not stop."""

import os
import signal
import threading
import time
from functools import partial

import numpy as np
import psutil

import gpufair
from gpufair.backend import (
    KernelJobs,
    detect_with_kernel,
    edge_betweenness,
    random_walks,
    reducer_on,
    sum_pair_bias,
    word2vec,
)
from gpufair.backend.devices.host import HostDevice


class SignallingDevice(HostDevice):
    """Sends this process a signal just after a launch of one kernel begins."""

    target = None

    def _run(self, program, kernel, n_blocks, arguments):
        if kernel != self.target:
            return super()._run(program, kernel, n_blocks, arguments)
        self.target = None
        timer = threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        try:
            return super()._run(program, kernel, n_blocks, arguments)
        finally:
            timer.join()


device = SignallingDevice(n_threads=2)
small, large = (gpufair.generate("abcd", n=n, xi=0.5).graph for n in (5000, 100_000))
edge = gpufair.Graph.from_edges([(0, 1)])
nodes = np.arange(large.n_nodes, dtype=np.int32)


def detect(kernel, *groups):
    return partial(detect_with_kernel, device, kernel, groups)


def assert_stops(kernel, run):
    device.target = kernel
    try:
        run()
    except KeyboardInterrupt:
        pass
    else:
        raise AssertionError(f"{kernel} was not interrupted")
    started = time.process_time()
    time.sleep(0.05)
    assert time.process_time() - started < 0.02, f"a thread still runs {kernel}"


def assert_ends_early(kernel, run):
    """For kernels that end within seconds by themselves: the handler must find them in mid-run."""
    device.target, n_threads = kernel, []

    def interrupt(*_):
        n_threads.append(psutil.Process().num_threads())
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    assert_stops(kernel, run)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    assert n_threads[0] > psutil.Process().num_threads(), f"{kernel} ran to its end"


signal.signal(signal.SIGINT, signal.default_int_handler)
short = detect("leiden", KernelJobs(small, range(2)))
expected = short()

assert_stops("combo", detect("combo", KernelJobs(large, range(2), n_rounds=10_000)))
assert_stops("spinglass", detect("spinglass", KernelJobs(large, range(2), n_rounds=10_000, n_spins=25)))
assert_stops("leiden", detect("leiden", KernelJobs(small, range(200), n_rounds=10_000)))
# Either thread may be the one that is left with the long job.
assert_stops("ecg", detect("ecg", KernelJobs(small, [0], n_rounds=5), KernelJobs(edge, [0], n_rounds=2**31 - 1)))
assert_stops("edge_betweenness", partial(edge_betweenness, device, large))
options = {"dimensions": 64, "window": 10, "epochs": 10_000, "skip_gram": True}
walks = random_walks(device, small, nodes[: small.n_nodes], length=80, seed=0)
assert_stops("word2vec", partial(word2vec, device, [walks], [0], small.n_nodes, **options))
pairs = np.tile(np.array([0, 1], np.int32), (10**6, 1))
assert_stops("sum_pair_bias", partial(sum_pair_bias, device, np.stack([nodes % 9, nodes % 7]), pairs))
labels, seeds = np.tile(nodes, (300, 1)), np.zeros(300, np.int64)
assert_ends_early("score_by_block", partial(reducer_on(device, large, nodes % 9).match, labels, seeds))
np.testing.assert_equal(short(), expected)

# A handler that does not raise lets the kernel go on, even if it launches another.
longer, inner = detect("leiden", KernelJobs(large, range(2), n_rounds=4)), []
signal.signal(signal.SIGINT, lambda *_: inner.append(short()))
device.target = "leiden"
np.testing.assert_equal(longer(), longer())
np.testing.assert_equal(inner, [expected])
