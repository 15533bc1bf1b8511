"""A child process as its Dask worker sees it: it is handed orders, and killed if it overruns."""

import math
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait

from gpufair.sweep.worker.batches import Death, Done
from gpufair.sweep.worker.messages import Began, Ended, Ready, Start, receive, send

_START_SECONDS = 900
# Processes that a method has forked can hold the connection open, so a death does not always end a wait.
_CHECK_SECONDS = 1
# Of what one job prints, this much of the start and of the end is kept.
_KEPT_BYTES = 2**16
_OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_LAUNCH = "import sys; sys.path[:] = sys.argv[3:]; from gpufair.sweep.worker.child import main; main()"
_NOTHING_RUNNING = Began(0, math.inf)


class ChildProcess:
    """The process that computes on one GPU or one core.

    Linux kills a child when the thread that started it ends, so `launcher` is a thread that outlasts every task.

    Attributes
    ----------
    graphs
        The graphs of the child's last batch, which need not be sent again.
    """

    def __init__(self, start: Start, launcher: Executor, on_output: Callable[[str], None]) -> None:
        self.graphs: set[int] = set()
        self._start = start
        self._on_output = on_output
        self._connection, theirs = socket.socketpair()
        with theirs:
            self._process = launcher.submit(_launch, start, theirs).result()
        assert self._process.stdout
        self._pipe = self._process.stdout.fileno()
        self._output = b""
        self._n_cut = 0
        self._is_new = True

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def open_device(self) -> Ready | Death:
        _, answer = self._follow(self._start, Began(0, _START_SECONDS))
        assert not isinstance(answer, Ended)
        return answer

    def run(self, order: object) -> tuple[list[Done], Ended | Death]:
        """Return what the child finished of an order, and how that ended."""
        finished, answer = self._follow(order, _NOTHING_RUNNING)
        assert not isinstance(answer, Ready)
        return finished, answer

    def kill(self) -> None:
        """Kill the child, with any process that it has started. Any thread may call this."""
        if self._process.returncode is None:
            self._kill_group()

    def close(self) -> None:
        with self._process, self._connection:
            self.kill()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def _follow(self, order: object, running: Began) -> tuple[list[Done], Ready | Ended | Death]:
        with suppress(OSError):
            send(self._connection, order)
        finished: list[Done] = []
        while True:
            message = self._next_message(running)
            if isinstance(message, Began):
                running = message
                continue
            # Whatever a job printed came before its report, so it has been read by now.
            self._pass_output()
            if isinstance(message, Death):
                self.kill()
                self._process.wait()
                return finished, replace(message, was_new=self._is_new)
            if not isinstance(message, Done):
                return finished, message
            finished.append(message)
            running = _NOTHING_RUNNING
            self._is_new = False

    def _next_message(self, running: Began) -> Began | Done | Ready | Ended | Death:
        """Wait for the child to send a message, to die or to overrun, and meanwhile read what it prints."""
        deadline = time.monotonic() + running.limit_seconds
        sources: list[socket.socket | int] = [self._connection, self._pipe]
        while True:
            seconds_left = deadline - time.monotonic()
            readable = wait(sources, min(max(seconds_left, 0), _CHECK_SECONDS))
            if self._pipe in readable and not self._read_output():
                sources.remove(self._pipe)
            if self._connection in readable:
                try:
                    message: Began | Done | Ready | Ended | Death = receive(self._connection)
                except (EOFError, OSError):
                    return self._cause_of_death(running.n_jobs)
                return message
            if not self.is_alive:
                return self._cause_of_death(running.n_jobs)
            if seconds_left <= 0:
                return Death("timeout", f"It was stopped at its limit of {running.limit_seconds:g} s.", running.n_jobs)

    def _read_output(self) -> bool:
        chunk = os.read(self._pipe, 2**16)
        self._output += chunk
        if (excess := len(self._output) - 2 * _KEPT_BYTES) > 0:
            self._output = self._output[:_KEPT_BYTES] + self._output[-_KEPT_BYTES:]
            self._n_cut += excess
        return bool(chunk)

    def _pass_output(self) -> str:
        mark = f"\n[gpufair: {self._n_cut:,} bytes of output are cut here.]\n".encode() if self._n_cut else b""
        text = (self._output[:_KEPT_BYTES] + mark + self._output[_KEPT_BYTES:]).decode(errors="replace")
        self._output = b""
        self._n_cut = 0
        if text:
            self._on_output(text)
        return text

    def _cause_of_death(self, n_suspects: int) -> Death:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(10)
        self._kill_group()
        code = self._process.wait()
        while wait([self._pipe], 0) and self._read_output():
            pass
        last_lines = self._pass_output().partition("Fatal Python error")[0].strip().splitlines()[-1:]
        last_words = "".join(f" Its last words: {line.strip()[-300:]}" for line in last_lines)
        if code >= 0:
            return Death("crashed", f"Its process exited with status {code}.{last_words}", n_suspects)
        name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
        hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
        reason = f"Its process was ended by {name}{hint}.{last_words}"
        return Death("killed" if -code in _OUTSIDE_SIGNALS else "crashed", reason, n_suspects)


def _launch(start: Start, connection: socket.socket) -> subprocess.Popen[bytes]:
    # A fixed hash seed makes the order of sets, and so a method that depends on it, the same in every child.
    environment = {**os.environ, **dict.fromkeys(_THREAD_VARIABLES, "1"), "PYTHONHASHSEED": "0"}
    # Dask sets this for its own workers. It would make every large array a fresh request to the system.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    if start.gpu is not None:
        environment["CUDA_VISIBLE_DEVICES"] = start.gpu
    return subprocess.Popen(
        [sys.executable, "-u", "-c", _LAUNCH, str(connection.fileno()), str(os.getpid()), *map(str, sys.path)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[connection.fileno()],
        env=environment,
        # Its own process group keeps Ctrl-C from it, and lets one signal end whatever it has started.
        process_group=0,
    )
