"""Time reading edges, graph files, a table of labels and a workbook, against the fastest library's bare parse.

    python scripts/benchmarks/bench_read.py [--edges 10000000] [--repeats 3] [--cases spaces,commas,gml,labels,...]

Each case runs in a fresh process, where the two take turns after a warm-up. The times are the least user CPU
time. System time is left out: on a virtual machine it is mostly page faults, and swings tenfold between runs.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import in_new_process, machine, markdown, peak_megabytes

# The header and the pattern of a row.
EDGE_LISTS = {
    "spaces": ("", "%d %d\n"),
    "commas": ("source,target\n", "%d,%d\n"),
    "weights": ("source,target,weight\n", "%d,%d,0.%d\n"),
    "names": ("source\ttarget\n", "user%d\tuser%d\n"),
}
GRAPH_FILES = ("gml", "graphml", "pajek")
N_LABELLED, N_PARTITIONS, N_SHEET_ROWS, N_FILE_EDGES = 10_000, 500, 20_000, 200_000


def write(case: str, path: Path, n_edges: int) -> None:
    import igraph
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    if case == "labels":
        frame = pd.DataFrame(rng.integers(200, size=(N_LABELLED, N_PARTITIONS))).add_prefix("run")
        frame.sample(frac=1, random_state=0).to_csv(path, index_label="node")
    elif case in GRAPH_FILES:
        edges = rng.integers(N_FILE_EDGES // 10, size=(N_FILE_EDGES, 2))
        igraph.Graph(edges.tolist(), edge_attrs={"weight": rng.random(N_FILE_EDGES).tolist()}).write(str(path), case)
    elif case == "workbook":
        frame = pd.DataFrame(rng.integers(2000, size=(N_SHEET_ROWS, 2)), columns=["source", "target"])
        with path.open("wb") as file:
            frame.assign(weight=rng.random(N_SHEET_ROWS)).to_excel(file, index=False)
    else:
        header, row = EDGE_LISTS[case]
        with path.open("w") as file:
            file.write(header)
            for start in range(0, n_edges, 200_000):
                cells = rng.integers(max(n_edges // 10, 10), size=(min(200_000, n_edges - start), row.count("%")))
                file.write(row * len(cells) % tuple(cells.ravel().tolist()))


def contenders(case: str, path: Path) -> tuple[Callable[[], object], Callable[[], object]]:
    """Return gpufair's reading and the peer's."""
    import igraph
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    from python_calamine import CalamineWorkbook

    import gpufair
    from gpufair.formats.labels.parsing import parse_labels

    def parse_and_build() -> gpufair.Graph:
        header, row = EDGE_LISTS[case]
        reading = pyarrow.csv.ReadOptions(autogenerate_column_names=not header)
        table = pyarrow.csv.read_csv(path, reading, pyarrow.csv.ParseOptions(delimiter=row.split("%d")[1][0]))
        ends = table.columns[:2]
        if case == "names":
            codes = pa.chunked_array(ends[0].chunks + ends[1].chunks).dictionary_encode().combine_chunks().indices
            ends = [codes[: len(table)], codes[len(table) :]]
        weights = table[2].to_numpy() if case == "weights" else None
        return gpufair.Graph.from_edges(np.stack([column.to_numpy() for column in ends], axis=1), weights=weights)

    def read_labels() -> object:
        return parse_labels(path, gpufair.Dataset(gpufair.Graph.from_edges([], N_LABELLED)), as_listed=False)

    def parse_sheet() -> object:
        with path.open("rb") as file:
            return CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()

    if case in GRAPH_FILES:
        return lambda: gpufair.load(path), lambda: igraph.Graph.Read(str(path), case)
    if case == "labels":
        return read_labels, lambda: pyarrow.csv.read_csv(path)
    return lambda: gpufair.load(path), parse_sheet if case == "workbook" else parse_and_build


def measure(case: str, path: Path, n_repeats: int) -> tuple[float, float, float]:
    """Return the seconds of gpufair and of the peer, and gpufair's peak memory in megabytes."""
    ours, peer = contenders(case, path)
    ours()
    peak, seconds = peak_megabytes(), {ours: [], peer: []}
    peer()
    # The clock ticks a hundred times a second.
    n_calls = {"labels": 5, "workbook": 20}.get(case, 1)
    for _ in range(n_repeats):
        for contender, times in seconds.items():
            started = os.times().user
            for _ in range(n_calls):
                contender()
            times.append((os.times().user - started) / n_calls)
    return min(seconds[ours]), min(seconds[peer]), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", default=",".join([*EDGE_LISTS, *GRAPH_FILES, "labels", "workbook"]))
    arguments = parser.parse_args()

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for case in arguments.cases.split(","):
            in_new_process(write, case, path, arguments.edges)
            ours, peer, peak = in_new_process(measure, case, path, arguments.repeats)
            size = f"{path.stat().st_size / 1e6:.1f} MB"
            rows.append([case, size, f"{peer:.3f} s", f"{ours:.3f} s", f"{ours / peer:.2f}", f"{peak / 1e3:.2f} GB"])
    print(f"{arguments.edges:,} edges, on {machine()}")
    print(markdown(["Case", "Size", "Peer", "gpufair", "Ratio", "Peak memory"], rows))


if __name__ == "__main__":
    main()
