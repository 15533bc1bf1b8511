"""Count what one job's kernel would cost a GPU, on the tests' emulator. Needs g++, and no GPU.

    python scripts/benchmarks/count_cycles.py [louvain leiden scoring] [--blocks 256 512 1024] [--nodes 10000]

This is a model, for comparing two versions of a kernel. A warp waits for each of its memory requests in turn, and the
block for its slowest warp at each barrier; arithmetic and contention are left out. count_cycles.cpp has the assumed
times. Blocks of different sizes compare by the last column: the cycles of a multiprocessor that holds 1,024 threads.
"""

import argparse
import ctypes
import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gpufair
from gpufair.backend.devices.cuda import CudaDevice
from gpufair.methods import METHODS, Request, resolve
from gpufair.metrics import Scorer
from measuring import markdown

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))
standins, emulator = import_module("standins"), import_module("standins.emulator")


class Counts(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_long)
        for name in ("requests", "lanes", "l2_sectors", "memory_sectors", "barriers", "cycles", "warp_cycles")
    )


@contextmanager
def counting() -> Iterator[list[Counts]]:
    """Give gpufair an emulated GPU, and yield a list to which each launch adds its counts."""
    source = HERE / "count_cycles.cpp"
    model = emulator._CACHE / f"{hashlib.sha256(source.read_bytes()).hexdigest()[:24]}.o"
    model.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["g++", "-std=c++17", "-O2", "-fPIC", "-c", source, "-o", model], check=True)
    options = [
        f"-Demulator_{name}=counted_{name}" for name in ("shared", "sync_block", "sync_warp", "shuffle", "prefetch")
    ]
    # The model takes the order of instructions for that of the source.
    options += ["-D__global__=__attribute__((flatten))", "-fno-reorder-blocks", "-fno-tree-ch", "-fno-thread-jumps"]
    # Without the default libraries, the sanitizer's own is left out.
    flags = [
        "-fsanitize=thread",
        *options,
        str(model),
        "-nodefaultlibs",
        "-Wl,--no-as-needed",
        "-lstdc++",
        "-lm",
        "-lc",
    ]
    launch, launches = emulator.Module.launch, list[Counts]()

    def counted(module: Any, *arguments: object) -> None:
        launch(module, *arguments)
        launches.append(Counts())
        module._library.take_counts(ctypes.byref(launches[-1]))

    with (
        standins.installed(rapids=False),
        patch.dict(emulator._SANITIZERS, counting=(flags, None)),
        patch.dict(os.environ, {emulator.SANITIZER_VARIABLE: "counting"}),
        patch.object(emulator.Module, "launch", counted),
    ):
        yield launches


def run_job(name: str, data: gpufair.Dataset, block_size: int) -> None:
    """Run one job on one block, so that its launch is the last."""
    device = CudaDevice(block_size=block_size)
    vars(device).update(blocks_for_items=lambda *_: 1, blocks_together=lambda *_: 1)
    if name == "scoring":
        Scorer(data, device).summary(gpufair.detect(data.graph, "louvain", seeds=[0], device="cpu"))
    else:
        method = METHODS.find(name)
        request = Request(data.graph, [0], resolve(method, {}).parameters_on(data.n_true_communities))
        method.engines["kernel"].run([request], device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", default=["louvain", "leiden", "scoring"], help="methods, or scoring")
    parser.add_argument("--blocks", type=int, nargs="+", default=[256], help="threads to a block")
    parser.add_argument("--nodes", type=int, default=10_000, help="of the ABCD graph")
    arguments = parser.parse_args()
    data, rows = gpufair.generate("abcd", n=arguments.nodes, xi=0.4), []
    with counting() as launches:
        for name in arguments.jobs:
            for size in arguments.blocks:
                run_job(name, data, size)
                last = launches[-1]
                traffic = (last.requests / 1e6, last.lanes / last.requests, last.l2_sectors / 1e6)
                cycles = (f"{last.cycles / 1e6 * share:.3g}" for share in (1, size / 1024))
                busy = f"{last.warp_cycles / (last.cycles * size / 32):.0%}"
                amounts = (f"{amount:.3g}" for amount in (*traffic, last.memory_sectors * 32 / 1e6))
                rows.append([name, size, *amounts, f"{last.barriers:,}", busy, *cycles])
    print(f"A model, not a measurement. ABCD with {data.graph.n_nodes:,} nodes and {data.graph.n_edges:,} edges.\n")
    header = "Job, Block, M requests, Lanes in each, M L2 sectors, Memory MB, Barriers, Warps busy, M cycles"
    print(markdown([*header.split(", "), "M cycles of a multiprocessor"], rows))


if __name__ == "__main__":
    main()
