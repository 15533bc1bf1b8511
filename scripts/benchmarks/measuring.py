"""What the benchmarks share: timing, fresh processes and tables."""

import os
import platform
import re
import resource
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

# The graphs of de Vink, Takes and Saxena's study: 105,000 edges and 265 communities at 10,000 nodes.
DENSE_ABCD = {"gamma": 2, "min_degree": 8, "max_degree": 100, "beta": 2.5, "min_community": 20, "max_community": 120}


def use_one_thread() -> None:
    """Call this before NumPy, gpufair or a peer is loaded."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def study_graphs(seed: int = 0, only: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the names and data sets of each generator's graphs, and of the real networks in GPUFAIR_TEST_DATA."""
    import gpufair

    generate = partial(partial, gpufair.generate, seed=seed)
    makers = {f"ABCD, ξ = {xi}": generate("abcd", n=10_000, xi=xi) for xi in (0.2, 0.4, 0.6)}
    makers |= {f"LFR, μ = {mu}": generate("lfr", n=5000, mu=mu) for mu in (0.2, 0.4, 0.6)}
    makers["LFR, weighted"] = generate("lfr", n=5000, mu=0.6, weight_mu=0.4)
    makers["HICH-BA"] = generate("hich-ba", n=5000, shares=[0.3, 0.03, 0.003] * 3)
    if folder := os.environ.get("GPUFAIR_TEST_DATA"):
        real, load = Path(folder, "real"), partial(partial, gpufair.load)
        for name in ("football", "polbooks", "polblogs"):
            makers[name] = load(real / name / f"{name}.gml", truth_column="value")
        makers["polblogs, directed"] = partial(makers["polblogs"], directed=True)
        email = real / "email_eu_core" / "email-Eu-core"
        makers[email.name] = load(f"{email}.txt", truth=f"{email}-department-labels.txt")
        makers[f"{email.name}, directed"] = partial(makers[email.name], directed=True)
        for name, column in {"primary_school": "class", "twitch_de": "mature"}.items():
            makers[name] = load(real / name / "edges.csv", truth=real / name / "nodes.csv", truth_column=column)
        makers["primary_school, weighted"] = partial(makers["primary_school"], weights="duration")
    return ((name, make()) for name, make in makers.items() if re.search(only, name))


def group_study_graphs(seed: int = 0, only: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the names and data sets of the `group` preset's kinds of generated graph, which have 10,000 nodes."""
    import gpufair

    generate = partial(partial, gpufair.generate, n=10_000, seed=seed)
    makers = {f"LFR, μ = {mu}": generate("lfr", mu=mu) for mu in (0.2, 0.4, 0.6)}
    makers |= {f"ABCD, ξ = {xi}": generate("abcd", xi=xi, **DENSE_ABCD) for xi in (0.2, 0.4, 0.6)}
    makers["Many majorities"] = generate("hich-ba", shares=[0.3] * 3 + [0.03] * 3 + [0.003] * 3)
    makers["Many minorities"] = generate("hich-ba", shares=[0.9] + [0.02] * 3 + [0.01] * 3 + [0.005] * 3)
    return ((name, make()) for name, make in makers.items() if re.search(only, name))


def median_seconds(
    contenders: Mapping[Any, Callable[[], object]], n_rounds: int, clock: Callable[[], float] = time.perf_counter
) -> dict[Any, float]:
    """Return each contender's median time. They take turns, so that a busy spell slows all alike, after a warm-up."""
    times: dict[Any, list[float]] = {name: [] for name in contenders}
    for _ in range(n_rounds + 1):
        for name, contender in contenders.items():
            started = clock()
            contender()
            times[name].append(clock() - started)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    if platform.system() != "Linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, getrusage carries over the peak of the process that started this one.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def machine() -> str:
    details = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.+)", details.read_text()) if details.exists() else []
    return f"{os.cpu_count()} cores of {names[0] if names else platform.machine()}"


def markdown(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    titles = list(header)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [titles, ["---"] * len(titles), *rows]) + "\n"
