"""Notes and the progress bar, on standard error."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

import rich.progress
from rich.console import Console

from gpufair.store import FAILURES

# A log file gets a line at most this often, in place of a bar.
_LINE_SECONDS = 30


class Progress:
    def __init__(self, *, shown: bool = True) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, quiet=not shown)
        self._is_live = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._bar = rich.progress.Progress(
            rich.progress.BarColumn(),
            rich.progress.TextColumn("{task.description}"),
            rich.progress.TimeElapsedColumn(),
            rich.progress.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=1,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", start=False)
        self.n_finished = 0
        self._n_planned = 0
        self._n_failed = 0
        self._shown_at = time.monotonic()

    def note(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def running(self, n_finished: int, n_planned: int) -> Iterator[None]:
        self.n_finished = n_finished
        self._n_planned = n_planned
        self._bar.reset(self._task, total=n_planned, completed=n_finished, description=self._describe())
        with self._bar if self._is_live else nullcontext():
            yield

    def advance(self, counts: Mapping[str, int]) -> None:
        """Count finished jobs, by their status."""
        self.n_finished += sum(counts.values())
        self._n_failed += sum(counts.get(status, 0) for status in FAILURES)
        if self._is_live:
            self._bar.update(self._task, completed=self.n_finished, description=self._describe())
        elif time.monotonic() - self._shown_at >= _LINE_SECONDS:
            self._shown_at = time.monotonic()
            self.note(self._describe())

    def _describe(self) -> str:
        failed = f", {self._n_failed:,} failed" if self._n_failed else ""
        return f"{self.n_finished:,} of {self._n_planned:,} jobs{failed}"
