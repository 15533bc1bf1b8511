"""Empty, damaged, binary and oversized input is refused before it costs much."""

import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from formats.forms import BINARIES, TEXTS, written
from formats.kit import EDGES, lines
from gpufair import InputError, load
from gpufair.formats import ReadOptions


def zip_of(content, name="edges.txt"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


WHOLE = {
    "gz": lambda: gzip.compress(lines().encode()),
    "bz2": lambda: bz2.compress(lines().encode()),
    "xz": lambda: lzma.compress(lines().encode()),
    "zip": lambda: zip_of(lines()),
    "xlsx": lambda: written(pd.DataFrame(EDGES).to_excel),
    "parquet": lambda: written(pd.DataFrame(EDGES, columns=["u", "v"]).to_parquet),
    "gml": lambda: written(lambda file: nx.write_gml(nx.Graph(EDGES), file)),
    "graphml": lambda: written(lambda file: nx.write_graphml(nx.Graph(EDGES), file)),
    "gexf": lambda: written(lambda file: nx.write_gexf(nx.Graph(EDGES), file)),
    "mtx": lambda: ("%%MatrixMarket matrix coordinate pattern general\n7 7 7\n" + lines().replace("0", "7")).encode(),
    "mat": lambda: written(BINARIES["g.mat"]),
    "npz": lambda: written(BINARIES["g.npz"]),
    "json": lambda: TEXTS["g.json"].encode(),
    "dl": lambda: TEXTS["full.dl"].encode(),
    "graph": lambda: b"4 4\n2 4\n1 3\n2 4\n1 3\n",
}


@pytest.mark.parametrize("suffix", WHOLE)
def test_a_truncated_file_is_refused(save, suffix):
    content = WHOLE[suffix]()
    assert load(save(content, f"whole.{suffix}")).graph.n_edges >= 4
    for share in (0, 0.3, 0.6, 0.85):
        with pytest.raises(InputError, match=f"cut.{suffix}"):
            load(save(content[: int(share * len(content))], f"cut.{suffix}"))


@pytest.mark.parametrize("content", [random.Random(0).randbytes(5000), bytes(100), b"\x89PNG\r\n\x1a\n\0\0"])
def test_binary_is_refused(save, content):
    with pytest.raises(InputError, match="is binary"):
        load(save(content))


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(InputError, match=r"no file .*nothing\.txt"):
        load(tmp_path / "nothing.txt")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'football'"):
        load("footbal")


@pytest.mark.parametrize(
    "bomb",
    [
        lambda: gzip.compress(b"1 2\n" * 2**20) * 1000,
        lambda: bz2.compress(b"\n" * 2**22) * 1000,
        lambda: lzma.compress(b"1 2\n" * 2**18) * 4000,
        lambda: zip_of(b"1 2\n" * 2**23),
        lambda: zip_of(b"1 2\n" * 2**23, "xl/workbook.xml"),
        lambda: written(lambda file: np.savez_compressed(file, A=np.zeros((5000, 5000), bool))),
        lambda: written(lambda file: scipy.io.savemat(file, {"A": np.zeros((2000, 2000))}, do_compression=True)),
        lambda: written(pd.DataFrame({"u": np.zeros(2**22, np.int8), "v": np.int8(1)}).to_parquet),
    ],
)
def test_a_bomb_is_stopped_early(save, bomb):
    path = save(bomb())
    load(EDGES)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="compression bomb"):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("n_nodes", [10**12, 10**9])
@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ("*Vertices {0}\n*Edges\n1 2\n", "net"),
        ("%%MatrixMarket matrix coordinate pattern general\n{0} {0} 1\n1 2\n", "mtx"),
        ("%%MatrixMarket matrix coordinate pattern general\n2 2 {0}\n1 2\n", "mtx"),
        ("%%MatrixMarket matrix array real general\n{0} 2\n1\n", "mtx"),
        ("{0} 1\n2\n1\n", "graph"),
    ],
)
def test_declared_counts_are_checked_first(save, text, suffix, n_nodes):
    with pytest.raises(InputError, match="declares"):
        load(save(text.format(n_nodes), f"huge.{suffix}"))


def test_a_huge_id_is_only_a_name(save):
    one, other = 14 * 10**17 + 1, 14 * 10**17 + 2
    text = f"graph [ node [ id {one} ] node [ id {other} ] edge [ source {one} target {other} ] ]"
    assert load(save(text)).graph.node_ids.tolist() == [one, other]


def test_entity_expansion_is_refused(save):
    entities = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 10))
    for root in ("graphml", "gexf"):
        text = f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><{root}><graph><node id="&e9;"/></graph></{root}>'
        with pytest.raises(InputError, match="Cannot read"):
            load(save(text))


def test_a_sheet_with_two_far_corners(save):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    with pytest.raises(InputError, match="too large for a workbook"):
        load(save(written(book.save)))


def test_a_line_too_long(save):
    with pytest.raises(InputError, match="line 2: a line may hold at most"):
        load(save("0 1\n" + "1 " * 5_000_000))


def test_too_many_columns(save):
    with pytest.raises(InputError, match="the limit is 20,000"):
        load(EDGES, truth=save("id" + ",a" * 30_000 + "\n0,1\n"))


def test_a_file_too_large_for_memory_is_not_opened(save, monkeypatch):
    monkeypatch.setattr("gpufair.core.memory.free_bytes", lambda: 100)
    monkeypatch.setattr("gpufair.core.memory.SMALL_BYTES", 0)
    with pytest.raises(InputError, match="too large"):
        load(save(lines()))


@pytest.mark.parametrize(
    "options",
    [{"format": "csv"}, {"columns": "ab"}, {"columns": [1, 1]}, {"header": "no"}, {"unlabelled": True}, {"sheet": 1}],
)
def test_options_are_checked_when_made(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ReadOptions(**options)
