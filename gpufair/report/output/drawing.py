"""Drawing charts as SVG on several cores, and the script that draws them in the page.

A process has one Vega engine, so each core gets a process. Unlike those of `multiprocessing`, these do not run the
caller's script again.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import vl_convert

from gpufair.core import InputError
from gpufair.core.files import replacing
from gpufair.formats.datasets import cache_folder

VEGA_LITE = "6.4"
# Starting a process costs as much as a few charts, and each holds a few hundred megabytes.
_LEAST_CHARTS, _MOST_PROCESSES, _MOST_AHEAD = 10, 4, 2
_started: list["subprocess.Popen[bytes]"] = []


@contextmanager
def starting_ahead() -> Iterator[None]:
    """Have processes start their engines while the caller works, ready for the next `draw_svgs`."""
    _started.extend(_start() for _ in range(min(os.cpu_count() or 1, _MOST_AHEAD)))
    try:
        yield
    finally:
        while _started:
            with _started.pop() as unused:
                unused.kill()


def draw_svgs(specs: Sequence[dict[str, Any]]) -> list[str]:
    """Return each Vega-Lite specification's picture."""
    n_processes = max(1, len(_started), min(os.cpu_count() or 1, _MOST_PROCESSES, len(specs) // _LEAST_CHARTS))
    processes = [_started.pop() if _started else _start() for _ in range(n_processes)]
    with ThreadPoolExecutor(n_processes) as threads:
        shares = list(threads.map(_draw, processes, [specs[first::n_processes] for first in range(n_processes)]))
    return [shares[index % n_processes][index // n_processes] for index in range(len(specs))]


def _start() -> "subprocess.Popen[bytes]":
    # -P keeps this folder's modules from hiding those of the standard library.
    command = [sys.executable, "-P", str(Path(__file__).with_name("draw_svgs.py")), VEGA_LITE]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def _draw(process: "subprocess.Popen[bytes]", specs: Sequence[dict[str, Any]]) -> list[str]:
    pictures, errors = process.communicate(f"{json.dumps(specs)}\n".encode())
    if process.returncode:
        raise RuntimeError(f"Drawing ended with status {process.returncode}: {errors.decode(errors='replace')}")
    return list(json.loads(pictures.splitlines()[-1]))


@cache
def vega_script() -> str:
    """Return Vega and Vega-Lite as one script. Bundling takes longer than a small report does, so it is kept."""
    kept = cache_folder() / f"vega-lite-{VEGA_LITE}-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    script = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
    with suppress(InputError), replacing(kept) as draft:
        draft.write_text(script, encoding="utf-8")
    return script
