"""Reading, rescoring and merging stores."""

import json
import re
import shutil
from contextlib import chdir
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpufair
from gpufair import Dataset, Graph, InputError, load_results
from gpufair.store import Store, content_digest, load_labels, merge_stores, read_graph, read_records, rescore
from gpufair.store.adding import write_files
from gpufair.store.folder import FORMAT_VERSION
from gpufair.store.graphs import graph_files
from gpufair.store.parts import encode, read_part, write_encoded
from gpufair.store.schema import RESULTS, SCORES_REVISION
from gpufair.store.sources import Source, relative_to, with_moved_sources
from samples import SCORE_COLUMNS
from sweep.kit import ABCD, KARATE, assert_same_rows, fingerprint, method, n_stored, write_network, write_spec


@pytest.fixture(scope="module")
def original(sweep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    methods = method(":scatter", n_groups=[2, 5]), method(":partial"), method(":faulty", fault="raises")
    spec = write_spec(folder, write_network(folder), ABCD + "xi = 0.2\n", *methods)
    sweep(spec, folder / "out")
    return spec, folder / "out"


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original[1], tmp_path / "copy")


def test_pandas_and_duckdb_read_the_folder_directly(original):
    out = original[1]
    expected = load_results(out).set_index("job")
    direct = pd.read_parquet(out / "results").set_index("job").loc[expected.index]
    pd.testing.assert_frame_equal(direct[list(SCORE_COLUMNS)], expected[list(SCORE_COLUMNS)])
    assert all(pq.read_schema(path).equals(RESULTS) for path in out.glob("results/*"))
    duckdb = pytest.importorskip("duckdb").connect(config={"autoinstall_known_extensions": False})
    query = f"""
        select avg(nmi), avg(phi_size_f1), sum(len(labels))
        from '{out}/results/*.parquet' left join '{out}/labels/*.parquet' using (job)
    """
    ok = expected[expected["status"] == "ok"]
    assert duckdb.sql(query).fetchall()[0] == pytest.approx((ok.nmi.mean(), ok.phi_size_f1.mean(), ok.n_nodes.sum()))


def test_a_store_says_what_made_it(original):
    spec, out = original
    assert json.loads((out / "gpufair-store.json").read_text()) == {"format_version": 2}
    (record,) = read_records(Store.open(out))
    assert record["sweep_file"] == (out / "sweeps" / f"{record['run']}.toml").read_text() == spec.read_text()
    (worker,) = record["workers"].values()
    assert (worker["libraries"]["numpy"], list(worker["devices"])) == (np.__version__, ["cpu"])
    assert record["plan"]["n_jobs"] == 24


def test_a_later_format_and_a_plain_folder_are_refused(copy, tmp_path):
    (copy / "gpufair-store.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match="from a later gpufair"):
        load_results(copy)
    with pytest.raises(InputError, match="holds no results"):
        load_results(tmp_path)


def test_a_damaged_part_is_named_when_results_are_loaded(copy):
    path = next(copy.glob("results/*"))
    path.write_bytes(b"")
    with pytest.warns(UserWarning, match=path.name):
        assert len(load_results(copy)) < 24


def test_labels_come_back_by_node_id(original):
    out = original[1]
    rows = load_results(out).query("n_nodes == 6")
    partial = load_labels(out, rows["job"][rows["method"] == "own_methods:partial"].iloc[0])
    assert partial.to_dict() == {10: -1, 11: 70_000, 12: 70_000, 13: 70_000, 14: 70_000, 15: 70_000}
    with pytest.raises(InputError, match=r"has no labels.*no luck"):
        load_labels(out, rows["job"][rows["status"] == "failed"].iloc[0])
    with pytest.raises(InputError, match="has no job 'abc'"):
        load_labels(out, "abc")


@pytest.mark.parametrize("truth", [None, ["x", "=é", "x"], [7, 3, 7], [True, False, True]])
@pytest.mark.parametrize("edges", [[[0, 1], [1, 2], [2, 2]], [["b", "a"], ["c", "a"], ["a", "b"]]])
def test_a_graph_comes_back_whole(tmp_path, edges, truth):
    graph, store = Graph.from_edges(edges), Store.at(tmp_path)
    data = Dataset(graph, name="g") if truth is None else Dataset.from_labels(graph, truth, name="g")
    write_files(graph_files(store, "0" * 16, data))
    back = read_graph(store, "0" * 16)
    assert content_digest(back) == content_digest(data)
    assert (back.name, back.graph.n_self_loops, back.graph.n_duplicates) == (
        "g",
        graph.n_self_loops,
        graph.n_duplicates,
    )
    assert back.graph.node_ids.tolist() == graph.node_ids.tolist()


def test_a_finished_sweep_has_joined_its_small_files(original):
    out = original[1]
    assert [len(list(out.glob(f"{section}/*"))) for section in ("results", "labels")] == [1, 1]
    assert not (out / "superseded").exists()


def test_a_kill_while_small_files_are_joined_loses_nothing(sweep, original, tmp_path, monkeypatch):
    unlink = Path.unlink

    def until_the_second_part(path, **options):
        if path.parent.name == "results" and path.suffix == ".parquet" and next(n_deleted) == 1:
            raise KeyboardInterrupt
        unlink(path, **options)

    n_deleted = count()
    monkeypatch.setattr(Path, "unlink", until_the_second_part)
    with pytest.raises(KeyboardInterrupt):
        sweep(original[0], tmp_path)
    assert n_stored(tmp_path) > len(load_results(tmp_path)) == 24
    assert sweep(original[0], tmp_path).n_run == 0
    assert rescore(tmp_path, device="cpu") == 22
    assert_same_rows(tmp_path, original[1])


def test_a_store_holds_no_absolute_path_of_its_inputs(sweep, tmp_path):
    secret, out = tmp_path / "secret place", tmp_path / "out"
    for folder in (secret, secret / "a", secret / "b"):
        write_network(folder, {"a": "aabbcc", "b": "abcddd"}.get(folder.name, "aaabbb"))
    (secret / "bound.txt").write_text("2")
    (secret / "mine.py").write_text(
        "from pathlib import Path\ndef find(graph, *, seed):\n"
        "    return graph.degrees > int((Path(__file__).parent / 'bound.txt').read_text())\n"
    )
    graphs = [
        {"file": secret / "*/edges.txt", "truth": secret / "*/truth.txt"},
        {"file": secret / "edges.txt", "truth": secret / "truth.txt", "groups": [secret / "a/truth.txt"]},
        {"file": secret / "edges.txt", "truth": secret / "b/truth.txt", "groups": secret / "truth.txt"},
        gpufair.load(secret / "edges.txt"),
    ]
    with chdir(tmp_path):
        outcome = sweep({"python_path": [secret], "graphs": graphs, "methods": ["mine:find"]}, out)
    assert outcome.counts["ok"] == 5
    typed = f"[[graphs]]\nfile = '{secret}/a/edges.txt'\ntruth = [\"{secret}/a/truth.txt\"]\n"
    assert sweep(write_spec(tmp_path, typed, method("cnm")), out).n_run == 1
    for path in filter(Path.is_file, out.rglob("*")):
        if path.suffix == ".parquet":
            content = f"{pq.read_table(path).to_pydict()} {pq.read_schema(path).metadata}"
        else:
            content = path.read_text()
        assert str(tmp_path) not in content, path
    assert any(
        note.startswith("Read edges.txt as") for note in read_graph(Store(out), outcome.results()["graph_key"][0]).notes
    )


def test_an_input_on_another_branch_of_the_file_system_is_known_by_a_hash_of_its_folder():
    store = Store(Path("/scratch/ana/runs"))
    shown = [relative_to(store, Path(f"/home/ana/{folder}/edges.csv")) for folder in ("secret", "other")]
    assert all(re.fullmatch(r"\.\.\./[0-9a-f]{8}/edges\.csv", path) for path in shown)
    assert shown[0] != shown[1]
    assert relative_to(store, Path("/scratch/ana/data/edges.csv")) == "../data/edges.csv"

    # As an earlier version wrote it, and as this one does.
    sources = [Source({}, {"file": path}).text for path in ("../../../home/ana/secret/edges.csv", shown[0])]
    moved = with_moved_sources(pa.table({"graph_source": [*sources, None]}), store, Store(Path("/scratch/all")))
    assert moved["graph_source"].to_pylist() == [sources[1], sources[1], None]


def _as_from_an_earlier_version(folder):
    """Leave out one score, and give another the values and the revision of other code."""
    for path in Store.open(folder).parts("results"):
        rows = read_part(path).drop_columns(["rmi", "nmi", "scores_revision"])
        rows = rows.append_column("nmi", pa.repeat(9.0, len(rows)))
        rows = rows.append_column("scores_revision", pa.repeat(SCORES_REVISION - 1, len(rows)))
        write_encoded(path, encode(rows.schema, [rows], {"revised_scores": {"nmi": 0}}))


def test_an_outdated_score_is_never_shown_and_rescoring_needs_no_input(original, copy):
    _as_from_an_earlier_version(copy)
    with pytest.warns(UserWarning, match="blank in 22 rows.*gpufair rescore"):
        rows = load_results(copy)
    assert rows[["rmi", "nmi"]].isna().all(axis=None)
    assert rows["ari"].equals(load_results(original[1])["ari"])
    assert rescore(copy, device="cpu") == 22
    assert_same_rows(copy, original[1])
    assert pq.read_table(copy / "superseded")["nmi"].to_pylist() == [9.0] * 24


def test_a_sweep_rescores_outdated_rows_and_detects_nothing(sweep, original, copy):
    _as_from_an_earlier_version(copy)
    assert sweep(original[0], copy).n_run == 0
    assert_same_rows(copy, original[1])


def test_merged_stores_equal_one_sweep(sweep, tmp_path):
    a, b, whole, merged = (tmp_path / name for name in ("a", "b", "whole", "merged"))
    needs = method(":needs", file=str(tmp_path / "weights"))
    assert sweep(write_spec(tmp_path, KARATE, needs, seeds=[0, 1, 2]), a).n_failed == 1
    (tmp_path / "weights").touch()
    sweep(write_spec(tmp_path, KARATE + 'name = "club"\n', needs, seeds=[1, 2, 3]), b)
    sweep(spec := write_spec(tmp_path, KARATE, needs, seeds=4), whole)
    before = fingerprint(a), fingerprint(b)
    assert merge_stores([a, b], merged) == 5
    assert merge_stores([b, a, merged], merged) == 0
    assert (fingerprint(a), fingerprint(b)) == before
    shutil.rmtree(a), shutil.rmtree(b)
    assert sweep(spec, merged).n_run == 0
    assert rescore(merged, device="cpu") == 4
    assert_same_rows(merged, whole)


def test_stores_that_disagree_are_not_merged(sweep, original, tmp_path):
    sweep(write_spec(tmp_path, write_network(tmp_path, "aabbcc"), method(":scatter")), tmp_path / "other")
    with pytest.raises(InputError, match="differ in the graph 'edges"):
        merge_stores([original[1], tmp_path / "other"], tmp_path / "merged")
    assert not (tmp_path / "merged").exists()
