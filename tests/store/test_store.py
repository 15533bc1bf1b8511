"""Reading, rescoring and merging stores."""

import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpufair import Dataset, Graph, InputError, load_results
from gpufair.core import LabelBatch
from gpufair.store import (
    FinishedJobs,
    Store,
    Writer,
    content_digest,
    load_labels,
    merge_stores,
    read_graph,
    read_records,
    rescore,
    write_graph,
    writer,
)
from gpufair.store.joining import JoinedFile
from gpufair.store.labels import encode_labels
from gpufair.store.parts import is_intact, read_part, write_part
from gpufair.store.schema import RESULTS, SCORES_REVISION
from gpufair.store.upkeep import find_damage
from samples import SCORE_COLUMNS
from sweep.kit import ABCD, KARATE, assert_same_rows, fingerprint, method, write_network, write_spec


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
    assert json.loads((out / "gpufair-store.json").read_text()) == {"format_version": 1}
    (record,) = read_records(Store.open(out))
    assert record["sweep_file"] == (out / "sweeps" / f"{record['run']}.toml").read_text() == spec.read_text()
    (worker,) = record["workers"].values()
    assert (worker["libraries"]["numpy"], list(worker["devices"])) == (np.__version__, ["cpu"])
    assert record["plan"]["n_jobs"] == 24


def test_a_later_format_and_a_plain_folder_are_refused(copy, tmp_path):
    (copy / "gpufair-store.json").write_text('{"format_version": 2}')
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
    write_graph(store, "0" * 16, data)
    back = read_graph(store, "0" * 16)
    assert content_digest(back) == content_digest(data)
    assert (back.name, back.graph.n_self_loops, back.graph.n_duplicates) == (
        "g",
        graph.n_self_loops,
        graph.n_duplicates,
    )
    assert back.graph.node_ids.tolist() == graph.node_ids.tolist()


def test_parts_grow_to_a_limit_so_that_many_flushes_leave_few_files(tmp_path, monkeypatch):
    for name, value in {"_FLUSH_SECONDS": 0, "_PART_ROWS": 20, "_PART_PARCELS": 15}.items():
        monkeypatch.setattr(writer, name, value)
    monkeypatch.setattr("gpufair.store.parcels._OWN_FILE_ROWS", 10)
    store, labels = Store.at(tmp_path), np.arange(150).reshape(50, 3)
    with store.locked():
        write_graph(store, "0" * 16, Dataset(Graph.from_edges([[0, 1], [1, 2]])))
        adding = Writer(store)
        for seeds in np.split(np.arange(50), range(1, 41)):
            shared = {"graph_key": "0" * 16, "method_key": "m", "status": "ok"}
            rows = FinishedJobs(shared, seeds, {"nmi": np.zeros(len(seeds))}, LabelBatch(labels[seeds]))
            adding.add(adding.packer.pack([rows], adding.new_name()))
            if seeds[0] < 20:
                adding.flush_if_due()
        adding.close()
    assert [len(read_part(path)) for path in store.parts("results")] == [20, 10, 20]
    assert [len(read_part(path)) for path in store.parts("labels")] == [15, 25, 10]
    assert [load_labels(tmp_path, f"{'0' * 16}-m-{seed}").tolist() for seed in range(50)] == labels.tolist()
    assert find_damage(store, thorough=True) == []


def test_joined_labels_are_one_sound_file_to_other_readers(tmp_path):
    import duckdb

    rng, joined = np.random.default_rng(0), JoinedFile()
    batches = [rng.integers(-1, 300, shape) for shape in [(1, 1), (3, 400_000), *[(2, 50)] * 20]]
    for number, batch in enumerate(batches):
        joined.append(encode_labels(pa.array([f"job {number}"] * len(batch)), [LabelBatch(batch)]).content)
    (path := tmp_path / "joined.parquet").write_bytes(b"".join(joined.pieces()))
    expected = [(f"job {number}", row) for number, batch in enumerate(batches) for row in batch.tolist()]
    assert duckdb.read_parquet(str(path)).fetchall() == expected
    assert [tuple(row.values()) for row in read_part(path).to_pylist()] == expected
    assert is_intact(path, thorough=True, n_rows=len(expected))


def _as_from_an_earlier_version(folder):
    """Leave out one score, spoil another, and lower the scores' revision."""
    for path in Store.open(folder).parts("results"):
        rows = read_part(path).drop_columns(["rmi", "nmi", "scores_revision"])
        rows = rows.append_column("nmi", pa.repeat(9.0, len(rows)))
        write_part(path, rows.append_column("scores_revision", pa.repeat(SCORES_REVISION - 1, len(rows))))


def test_rescoring_needs_no_input_and_fills_in_new_scores(original, copy):
    _as_from_an_earlier_version(copy)
    assert load_results(copy)["rmi"].isna().all()
    assert rescore(copy, device="cpu") == 22
    assert_same_rows(copy, original[1])


def test_a_sweep_rescores_outdated_rows_and_detects_nothing(sweep, original, copy):
    _as_from_an_earlier_version(copy)
    assert sweep(original[0], copy).n_run == 0
    assert_same_rows(copy, original[1])


def test_half_rescored_rows_are_never_pooled(original, copy):
    _as_from_an_earlier_version(copy)
    rows = read_part(Store.open(original[1]).parts("results")[0])[:1]
    write_part(Store.open(copy).part("results", "20260101T000000-00000000-0"), rows)
    with pytest.warns(UserWarning, match="gpufair rescore"):
        assert len(load_results(copy)) == 1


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


def test_stores_that_disagree_are_not_merged(sweep, original, copy, tmp_path):
    sweep(write_spec(tmp_path, write_network(tmp_path, "aabbcc"), method(":scatter")), tmp_path / "other")
    with pytest.raises(InputError, match="differ in the graph 'edges"):
        merge_stores([original[1], tmp_path / "other"], tmp_path / "merged")
    _as_from_an_earlier_version(copy)
    with pytest.raises(InputError, match="differ in the revision of the scores"):
        merge_stores([original[1], copy], tmp_path / "merged")
    assert not (tmp_path / "merged").exists()
