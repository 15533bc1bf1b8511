"""A lane as its Dask worker sees it: a child process that is handed batches, and killed if it overruns."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe, wait

from gpufair.sweep.worker.messages import Batch, Began, Died, Done, Ended, Ready, Start
from gpufair.sweep.worker.transit import InTransit

_POLL_SECONDS = 0.25
_START_SECONDS = 900
_MOST_FAILED_STARTS = 5
# Of what one job prints, this much of the start and of the end is kept.
_KEPT_BYTES = 2**16
_OUTSIDE_SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_LAUNCH = "import sys; sys.path[:] = sys.argv[3:]; from gpufair.sweep.worker.child import main; main()"

OnDone = Callable[[Done | InTransit], None]


class Lane:
    """A GPU or a core. Its process starts when needed, and again after it dies.

    Linux ties a child's life to the thread that started it, so that is left to a `launcher`, which lasts.

    Attributes
    ----------
    ready
        What its latest process said of the device.
    problem
        Why it cannot be used.
    """

    def __init__(self, start: Start, launcher: Executor, on_output: Callable[[str], None]) -> None:
        self.start, self._launcher, self._on_output = start, launcher, on_output
        self.ready: Ready | None = None
        self.problem: str | None = None
        self._child: _Child | None = None
        self._in_use = threading.Lock()
        self._is_closed = False

    def open(self) -> bool:
        """Tell whether the lane has a process, after starting one if need be."""
        with self._in_use:
            if self._child and self._child.process.poll() is not None:
                self._stop()
            n_failures = 0
            while not (self._child or self.problem or self._is_closed):
                answer = self._begin()
                if isinstance(answer, Ready):
                    self.ready = answer
                    break
                self._stop()
                n_failures += 1
                if n_failures >= _MOST_FAILED_STARTS or (answer.cause == "no device" and not self.ready):
                    self.problem = answer.reason
            return self._child is not None

    def _begin(self) -> Ready | Died:
        try:
            self._child = _Child(self.start, self._launcher, self._on_output, lambda: self._is_closed)
        except (OSError, RuntimeError) as error:
            return Died("crashed", f"The worker could not start a process: {error}")
        answer = self._child.ask(self.start, Began(0, _START_SECONDS), lambda _: None)
        assert not isinstance(answer, Ended)
        return answer

    def run(self, batch: Batch, graphs: Mapping[str, bytes], on_done: OnDone) -> Ended | Died:
        """Run a batch on an open lane. `graphs` are all of the batch's."""
        with self._in_use:
            if (child := self._child) is None:
                return Died("killed", "The sweep is over.")
            new, child.graphs = {key: graphs[key] for key in graphs.keys() - child.graphs}, set(graphs)
            answer = child.ask(replace(batch, graphs=new), Began(0, math.inf), on_done)
            assert not isinstance(answer, Ready)
            if isinstance(answer, Died):
                self._stop()
                return replace(answer, was_new=child.is_new)
            return answer

    def kill(self) -> None:
        self._is_closed = True
        if child := self._child:
            child.kill()

    def close(self) -> None:
        self.kill()
        with self._in_use:
            self._stop()

    def _stop(self) -> None:
        if child := self._child:
            self._child = None
            with child.process, child.connection:
                child.kill()


class _Child:
    def __init__(
        self, start: Start, launcher: Executor, on_output: Callable[[str], None], is_unwanted: Callable[[], bool]
    ) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self.process = launcher.submit(_launch, start, theirs).result()
        assert self.process.stdout
        self.graphs: set[str] = set()
        self.is_new = True
        self._on_output, self._is_unwanted = on_output, is_unwanted
        self._pipe, self._output, self._n_cut = self.process.stdout.fileno(), b"", 0

    def kill(self) -> None:
        if self.process.returncode is None:
            self._kill_group()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def ask(self, order: Start | Batch, running: Began, on_done: OnDone) -> Ready | Ended | Died:
        """Send an order, and follow the child until it has carried that out, has died or must be killed."""
        with suppress(OSError):
            self.connection.send(order)
        sources: list[Connection | int] = [self.connection, self._pipe]
        since = time.monotonic()
        while not self._is_unwanted():
            left = since + running.limit_seconds - time.monotonic()
            ready = wait(sources, min(max(left, 0), _POLL_SECONDS))
            if self._pipe in ready and not self._read_output():
                sources.remove(self._pipe)
            if self.connection in ready:
                try:
                    message: Began | Done | InTransit | Ready | Ended | Died = self.connection.recv()
                    if isinstance(message, InTransit):
                        message.accept(self.connection)
                except (EOFError, OSError):
                    return self._autopsy(running.n_jobs)
                running, since = message if isinstance(message, Began) else Began(0, math.inf), time.monotonic()
                if not isinstance(message, Began):
                    # Whatever a job printed came before its report, so the wait above has seen it.
                    self._pass_output()
                    if not isinstance(message, Done | InTransit):
                        return message
                    self.is_new = False
                    on_done(message)
            elif self.process.poll() is not None:
                # Processes that the method forked can hold the pipe open.
                return self._autopsy(running.n_jobs)
            elif left <= 0:
                self._pass_output()
                return Died("timeout", f"It was stopped at its limit of {running.limit_seconds:g} s.", running.n_jobs)
        return Died("killed", "The sweep is over.")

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
        self._output, self._n_cut = b"", 0
        if text:
            self._on_output(text)
        return text

    def _autopsy(self, n_suspects: int) -> Died:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self._kill_group()
        code = self.process.wait()
        while wait([self._pipe], 0) and self._read_output():
            pass
        last_words = self._pass_output().partition("Fatal Python error")[0].strip().splitlines()[-1:]
        said = "".join(f" Its last words: {line.strip()[-300:]}" for line in last_words)
        if code >= 0:
            return Died("crashed", f"Its process exited with status {code}.{said}", n_suspects)
        name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
        hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
        reason = f"Its process was ended by {name}{hint}.{said}"
        return Died("killed" if -code in _OUTSIDE_SIGNALS else "crashed", reason, n_suspects)


def _launch(start: Start, connection: Connection) -> subprocess.Popen[bytes]:
    # A fixed hash seed makes the order of sets, and so a method that depends on it, the same in every lane.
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
