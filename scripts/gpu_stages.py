"""The stages of `gpu_check`, which runs each in a process of its own.

A stage prints what it found, or raises. One with several cases yields a name and a function for each.
"""

import argparse
import faulthandler
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

import gpufair
from benchmarks.measuring import DENSE_ABCD, machine, median_seconds
from gpufair import Cover, Dataset, DeviceError, Graph
from gpufair.backend import Device, check_launch, get_device, slpa_memories, to_host
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.backend.devices.host import HostDevice
from gpufair.backend.launch.source import load_program, program_names, variants_of
from gpufair.core import MAX_COUNT
from gpufair.generators import GENERATORS
from gpufair.methods import METHODS, Request, resolve
from gpufair.metrics import Scorer, measure_instability

BLOCK_SIZES = (64, 128, 256, 512, 1024)
# Enough to reach all of a kernel's code, in a fraction of the time.
BRIEF = {"spinglass": {"sweeps": 1}, "ecg": {"ensemble": 3}, "combo": {"starts": 1}}
SOME_FAILED = 3

Cases = Iterator[tuple[str, Callable[[], str | None]]]


@cache
def abcd(n_nodes: int, xi: float = 0.4, **shape: float) -> Dataset:
    small = {"max_degree": 40, "min_community": 10, "max_community": 60} if n_nodes < 1000 else {}
    return GENERATORS.find("abcd").generate({"n": n_nodes, "xi": xi, **shape, **small}, seed=0)


def partitions(data: Dataset, count: int) -> np.ndarray:
    """Return partitions like those that methods find: communities merged, and from none to half of the nodes astray."""
    rng, truth = np.random.default_rng(0), data.truth
    merged = truth // rng.integers(1, 9, size=(count, 1))
    astray = rng.random(merged.shape) < 0.5 * np.linspace(0, 1, count)[:, np.newaxis] ** 4
    return np.where(astray, rng.integers(-1, truth.max() + 1, size=merged.shape), merged).astype(np.int32)


@cache
def with_groups(graph: Graph) -> Graph:
    return replace(graph, groups=np.arange(graph.n_nodes, dtype=np.int32) % 3)


def with_weights(data: Dataset, *, directed: bool = False) -> Dataset:
    rng, graph = np.random.default_rng(0), data.graph
    arcs, weights = rng.permuted(graph.edges, axis=1), 10 ** rng.uniform(-3, 3, graph.n_edges)
    return replace(data, graph=Graph.from_edges(arcs, graph.n_nodes, weights, directed=directed))


def all_scores(device: Device, data: Dataset, labels: np.ndarray) -> dict[str, Any]:
    scorer, seeds = Scorer(replace(data, graph=with_groups(data.graph)), device), range(len(labels))
    instability = measure_instability(np.vstack([labels, data.truth]), device)[0]
    return {
        **scorer.summary(labels, seeds),
        **scorer.communities(labels, seeds),
        "ib": scorer.node_bias(labels),
        "instability": instability,
    }


def largest_difference(found: dict[str, Any], expected: dict[str, Any]) -> float:
    """Return how far two sets of scores lie apart. Raise if that is more than rounding explains."""
    largest = 0.0
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-12, atol=1e-9, err_msg=name)
        largest = max(largest, np.nanmax(np.abs(found[name] - values), initial=0))
    return largest


def detect(device: Device, name: str, engine: str, data: Dataset, n_seeds: int) -> Any:
    method = METHODS.find(name)
    parameters = resolve(method, BRIEF.get(name, {})).parameters_on(data.n_true_communities or 3)
    graph = with_groups(data.graph) if method.uses_groups else data.graph
    return method.engines[engine].run([Request(graph, range(n_seeds), parameters)], device)[0]


def kernel_labels(device: Device, name: str, data: Dataset, n_seeds: int) -> np.ndarray:
    """Return all that a method's kernel finds. For `slpa` that is every label that each node took."""
    if name == "slpa":
        return to_host(slpa_memories(device, data.graph, range(n_seeds), rounds=21))
    return to_host(detect(device, name, "kernel", data, n_seeds))


def kernel_methods() -> list[str]:
    """Return the method that each detection kernel is named after."""
    kernels = {METHODS.find(name).engines[engine].kernel for name, engine in gpu_engines("kernel")}
    return sorted([*(kernel.replace("_", "-") for kernel in kernels), "fair-leiden", "slpa"])


def many_block_methods() -> list[str]:
    """Return the methods whose kernel can give one job to several blocks."""
    programs = [load_program(name) for name in program_names() if "TOGETHER" in variants_of(name)]
    kernels = {kernel for program in programs for kernel in program.kernels}
    return [name for name in kernel_methods() if name.replace("-", "_") in kernels]


def host() -> HostDevice | None:
    try:
        # More threads would need a workspace large enough to ask psutil for the free memory.
        return HostDevice(n_threads=None if find_spec("psutil") else min(8, os.cpu_count() or 1))
    except DeviceError:
        return None


def launch(small: bool) -> None:
    facts = get_device("cuda").describe()
    print(f"{facts.pop('gpu')}, beside {machine()}")
    print(", ".join(f"{name} {version}" for name, version in facts.items()))


def scoring(small: bool) -> Cases:
    def compare(n_nodes: int, count: int, weighted: bool = False) -> str:
        data = with_weights(abcd(n_nodes), directed=True) if weighted else abcd(n_nodes)
        labels = partitions(data, count + 1)[1:]
        found = all_scores(CudaDevice(), data, labels)
        distance = largest_difference(found, all_scores(get_device("numpy"), data, labels))
        for block_size in (32, 1024):
            np.testing.assert_equal(all_scores(CudaDevice(block_size=block_size), data, labels), found)
        return f"within {distance:.0e} of numpy, and the same at every block size"

    # The last case has few partitions of a large graph, which the whole grid shares.
    for n_nodes, count in [(100, 3), (1500, 1)] if small else [(100, 700), (10_000, 24), (500_000, 2)]:
        yield f"{n_nodes:,} nodes", partial(compare, n_nodes, count)
    yield "weights and direction", partial(compare, 100 if small else 10_000, 3, weighted=True)


def covers(small: bool) -> Cases:
    def scores(device: str, graph: Graph, truth: Cover, predicted: list[Cover]) -> dict[str, np.ndarray]:
        found = gpufair.evaluate(graph, truth, predicted, groups=np.arange(graph.n_nodes) % 3, device=device)
        tables = {"summary": found.summary, "communities": found.communities, "nodes": found.nodes}
        return {
            f"{title}.{name}": column.to_numpy(float)
            for title, table in tables.items()
            for name, column in table.select_dtypes("number").items()
            if not name.endswith("seconds")
        }

    def compare(change: Callable[[Dataset], Dataset]) -> str:
        data = change(abcd(100 if small else 10_000))
        # Each cover overlays two partitions, of which the second keeps every fifth node.
        first, *others = np.maximum(partitions(data, 4), 0)
        truth = overlay(data.truth, first)
        predicted = [overlay(*pair) for pair in pairwise(others)]
        found = scores("cuda", data.graph, truth, predicted)
        distance = largest_difference(found, scores("numpy", data.graph, truth, predicted))
        np.testing.assert_equal(scores("cuda", data.graph, truth, predicted), found, err_msg="in a second run")
        return f"within {distance:.0e} of numpy, and the same in a second run"

    yield "plain", partial(compare, lambda data: data)
    yield "weights", partial(compare, with_weights)
    yield "weights and direction", partial(compare, partial(with_weights, directed=True))


def overlay(labels: np.ndarray, further: np.ndarray) -> Cover:
    """Return a partition as a cover, in which every fifth node is also in its community of a further partition."""
    nodes = np.arange(len(labels))
    communities = np.concatenate([labels, labels.max() + 1 + further[::5]])
    return Cover.from_pairs(np.concatenate([nodes, nodes[::5]]), communities, len(labels))


def star(n_leaves: int) -> Dataset:
    """Return a hub with a few edges among its leaves, and some isolated nodes."""
    edges = [(0, leaf) for leaf in range(1, n_leaves)] + [(1, 2), (2, 3)]
    return Dataset(Graph.from_edges(edges, len(edges) + 3))


def detection(small: bool) -> Cases:
    reference = host() or CudaDevice(block_size=64)

    def compare(name: str, change: Callable[[Dataset], Dataset] = lambda data: data) -> str:
        # Combo shifts nodes one at a time, which a block of one warp would take too long over.
        n_nodes = 900 if name == "combo" else 5000
        for data, n_seeds in [(star(40), 1)] if small else [(star(3000), 4), (abcd(100), 600), (abcd(n_nodes), 4)]:
            run = partial(kernel_labels, name=name, data=change(data), n_seeds=n_seeds)
            expected = run(reference)
            # With no size given, the blocks are fitted to the card.
            for block_size in (32,) if small else (32, None, 1024):
                found = run(CudaDevice(block_size=block_size))
                np.testing.assert_array_equal(found, expected, err_msg=f"with block_size={block_size}")
        return f"the labels of {reference.name} at every block size"

    for name in kernel_methods():
        yield name, partial(compare, name)
    for name in ("leiden",) if small else ("leiden", "infomap", "label-propagation", "slpa", "combo"):
        yield f"{name} with weights", partial(compare, name, with_weights)
    for name in ("leiden",) if small else ("louvain", "leiden", "infomap"):
        yield f"{name} with direction", partial(compare, name, partial(with_weights, directed=True))


def many_blocks(small: bool) -> Cases:
    """Give single jobs several blocks, which wait for each other. No emulator shows what a GPU's caches do to that."""
    reference = host()
    if reference is None:
        reference = CudaDevice()
        vars(reference)["blocks_together"] = lambda *_: 1

    def compare(name: str, data: Dataset) -> str:
        device = CudaDevice(block_size=32 if small else None)
        # Each of two jobs gets the blocks that it would on a graph of any size.
        blocks_each = 2 if small else device.blocks_together(2, MAX_COUNT)
        if blocks_each == 1:
            return "not tried, since this GPU cannot give two jobs several blocks each"
        vars(device)["blocks_together"] = lambda *_: blocks_each
        np.testing.assert_array_equal(*(kernel_labels(place, name, data, 2) for place in (device, reference)))
        return f"the labels of {reference.name} from {blocks_each} blocks a job"

    plain = star(40) if small else abcd(100_000)
    for name in many_block_methods():
        yield name, partial(compare, name, plain)
    weighted = with_weights(plain)
    for name in ("leiden",) if small else many_block_methods():
        yield f"{name} with weights", partial(compare, name, weighted)


def exercises(small: bool) -> Cases:
    """Run the tests' exercise for every kernel and variant, so that none goes untried."""
    from backend.exercise_kernels import GPU_BUILDS, exercise_program

    if host() is None:
        print("not tried, since there is no cpu device to compare with")
        return
    builds = GPU_BUILDS[:2] if small else GPU_BUILDS
    for name, variants in builds:
        yield load_program(name, *variants).name, partial(exercise_program, name, variants)
    print(f"{len(builds)} programs and variants tried")


def show_rates(title: str, n_items: int, runs: dict[int, Any], aim: int) -> None:
    rates = {block_size: n_items / seconds for block_size, seconds in median_seconds(runs, 2).items()}
    print(f"{title}: {rates[CudaDevice().block_size]:,.0f} a second (the aim on an H100 is {aim:,})")
    print("by block size: " + ", ".join(f"{size} {rate:,.0f}" for size, rate in rates.items()))


def scoring_speed(small: bool) -> None:
    data = abcd(100) if small else abcd(10_000, **DENSE_ABCD)
    labels = np.tile(partitions(data, 2 if small else 240), (1 if small else 50, 1))
    resident = CudaDevice().to_device(labels)
    scorers = {size: Scorer(data, CudaDevice(block_size=size)) for size in BLOCK_SIZES}
    runs = {size: partial(scorer.summary, resident) for size, scorer in scorers.items()}
    show_rates("partitions scored", len(labels), runs, 200_000)
    others = {"with labels sent from the host": (Scorer(data, CudaDevice()), labels)}
    if device := host():
        others[f"on {device.n_threads} CPU threads"] = Scorer(data, device), labels[:960]
    for title, (scorer, batch) in others.items():
        print(f"{title}: {len(batch) / median_seconds({0: partial(scorer.summary, batch)}, 2)[0]:,.0f}")


def beside_cpu(name: str, engine: str, data: Dataset, *, in_batches: bool = False) -> str:
    """Time an engine on the GPU and on the CPU, and require an NMI there that is near the CPU's."""
    engines = METHODS.find(name).engines
    on_cpu = next(key for key in engines if key != "cugraph") if engine == "cugraph" else engine
    # With RAPIDS, this is the device that a user gets.
    gpu, cpu = get_device("cuda"), host()
    scorer, parts, nmis = Scorer(data, gpu), [], []
    for device, key in [(gpu, engine), (cpu, on_cpu)] if cpu else [(gpu, engine)]:
        # CuPy compiles each of its own kernels at first use.
        detect(device, name, key, abcd(100), 1)
        seconds, labels = timed(device, name, key, data, 1)
        summary = scorer.summary(labels)
        nmis.append(summary.get("onmi", summary["nmi"])[0])
        parts.append(f"{device.name} {1e3 * seconds:,.1f} ms")
        if in_batches:
            n_seeds = device.n_resident_blocks if device is gpu else 2 * device.n_threads
            parts[-1] += f" alone and {n_seeds / timed(device, name, key, data, n_seeds)[0]:,.0f} a second"
    found = f"{', '.join(parts)} ({data.graph.n_nodes:,} nodes, NMI {' and '.join(f'{nmi:.2f}' for nmi in nmis)})"
    if nmis[0] < nmis[-1] - 0.1:
        raise AssertionError(f"less accurate on the GPU: {found}")
    return found


def timed(device: Device, *job: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    labels = detect(device, *job)
    device.synchronise()
    return time.perf_counter() - started, labels


def gpu_engines(kind: str) -> list[tuple[str, str]]:
    """Return each method and engine of one kind: a `kernel` of its own, `cugraph`, or `arrays`."""
    return [
        (name, key)
        for name, method in METHODS.all().items()
        for key, engine in method.engines.items()
        if engine.uses_gpu
        and kind == ("kernel" if hasattr(engine, "kernel") else "cugraph" if key == "cugraph" else "arrays")
    ]


def detection_speed(small: bool) -> Cases:
    def by_block_size() -> None:
        data, n_seeds = (abcd(100), 1) if small else (abcd(10_000), 4224)

        def scored(device: Device) -> Any:
            scorer = Scorer(data, device)
            return lambda: scorer.summary(detect(device, "louvain", "kernel", data, n_seeds))

        runs = {size: scored(CudaDevice(block_size=size)) for size in BLOCK_SIZES}
        show_rates("Louvain jobs, scored", n_seeds, runs, 20_000)

    yield "block sizes", by_block_size
    for name, engine in gpu_engines("kernel"):
        data = abcd(100 if small else 900 if name == "combo" else 10_000)
        yield name, partial(beside_cpu, name, engine, data, in_batches=name == "louvain" or not small)
    if not small:
        yield "leiden on the whole GPU", lambda: beside_cpu("leiden", "kernel", abcd(1_000_000))


def methods(small: bool) -> Cases:
    # Those that are not expected to gain from a GPU go last, and on a small graph.
    gains = {(name, key): METHODS.find(name).engines[key].gpu_edges < inf for name, key in gpu_engines("arrays")}
    for name, engine in sorted(gains, key=gains.get, reverse=True)[: 2 if small else None]:
        data = abcd(100 if small else 10_000 if gains[name, engine] else 900, 0.1)
        yield name, partial(beside_cpu, name, engine, data)


def rapids(small: bool) -> Cases:
    data = abcd(100 if small else 900, 0.1)
    # cuGraph drops isolated nodes unless it is told of them.
    graph = Graph.from_edges(data.graph.edges, data.graph.n_nodes + 1)
    padded = Dataset.from_labels(graph, [*data.truth, data.truth.max() + 1])
    for name, engine in gpu_engines("cugraph"):
        yield name, partial(beside_cpu, name, engine, padded)

    def one_job(name: str, n_nodes: int) -> str:
        gpu, data = get_device("cuda"), abcd(n_nodes)
        runs = {engine: partial(timed, gpu, name, engine, data, 1) for engine in ("cugraph", "kernel")}
        return ", ".join(f"{engine} {seconds:.3f} s" for engine, seconds in median_seconds(runs, 1).items())

    # The middle one has about the million edges from which `auto` takes cuGraph.
    for n_nodes in (100,) if small else (10_000, 200_000, 1_000_000):
        for name in ("louvain", "leiden"):
            yield f"one {name} job at {n_nodes:,} nodes", partial(one_job, name, n_nodes)


def sweep(small: bool) -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile("w", suffix=".toml") as spec:
        n_nodes, n_seeds = (200, 2) if small else (10_000, 1000)
        spec.write(f'seeds = {n_seeds}\n[[graphs]]\ngenerator = "abcd"\nn = {n_nodes}\nxi = 0.4\ninstances = 2\n')
        spec.write('[[methods]]\nname = "louvain"\nengine = "kernel"\n')
        spec.flush()
        gpufair.run_sweep(spec.name, folder, device="cuda", progress=False)
        rows = gpufair.load_results(folder)
    if len(rows) != 2 * n_seeds or set(zip(rows["status"], rows["device"], strict=True)) != {("ok", "cuda")}:
        raise AssertionError(rows[["status", "device", "reason"]].value_counts(dropna=False))
    print(f"{len(rows):,} jobs ran on cuda")


def sanitized(small: bool) -> None:
    device = CudaDevice(block_size=64)
    # With an allocation for each array, an overrun cannot hide inside CuPy's pool.
    device.arrays.cuda.set_allocator(None)
    check_launch(device)
    for data, count in ((abcd(100), 3), (abcd(3000), 1)):
        all_scores(device, data, partitions(data, count + 1)[1:])
    for name in kernel_methods():
        is_slow = name in ("spinglass", "combo")
        data = Dataset(Graph.from_edges([(0, 1), (1, 2), (2, 0), (2, 3)])) if is_slow else abcd(100)
        kernel_labels(device, name, data, 2)
    if device.blocks_together(1, MAX_COUNT) > 1:
        vars(device)["blocks_together"] = lambda *_: 2
        kernel_labels(device, "leiden", abcd(100), 1)
    print("no fault found")


def run_cases(cases: Cases, begun: Path, limit_seconds: float) -> int:
    """Run the cases that no earlier process began, and return the exit status."""
    status, earlier = 0, begun.read_text().splitlines()
    for name, run in cases:
        if name in earlier:
            continue
        with begun.open("a") as file:
            print(name, file=file)
        # Unlike a signal's handler, this also ends a hang in native code.
        faulthandler.dump_traceback_later(limit_seconds, exit=True)
        try:
            if found := run():
                print(f"{name}: {found}")
        except Exception as error:
            status = SOME_FAILED
            print(f"{name}: FAILED: {type(error).__name__}: {' '.join(str(error).split())[:200]}")
            traceback.print_exc(-4)
            # After a fault on the GPU this raises too, and the other cases need a new process.
            CudaDevice().synchronise()
        faulthandler.cancel_dump_traceback_later()
    return status


if __name__ == "__main__":
    checks = (launch, scoring, covers, detection, many_blocks, exercises, sweep, sanitized)
    benchmarks = (scoring_speed, detection_speed, methods, rapids)
    by_name = {stage.__name__.replace("_", "-"): stage for stage in (*checks, *benchmarks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=by_name)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--begun", type=Path, default=os.devnull, help="a file that lists the cases begun so far")
    parser.add_argument("--case-seconds", type=float, default=600)
    options = parser.parse_args()
    faulthandler.enable()
    sys.exit(run_cases(by_name[options.stage](options.small) or iter([]), options.begun, options.case_seconds))
