"""AnnData objects, laid out as scanpy leaves them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from formats.kit import EDGES, TRUTH, groups
from gpufair import InputError, compare, detect, evaluate, load

anndata = pytest.importorskip("anndata")

BARCODES = ["TTG-1", "ACC-1", "GGA-1", "CAT-1", "AAC-1", "TCA-1"]
BARBELL = sparse.csr_matrix(nx.to_numpy_array(nx.Graph(EDGES)), dtype=np.float32)


def cells(names=BARCODES, prefix=""):
    columns = {
        "cell_type": pd.Categorical(np.array(["T cell", "B cell"])[TRUTH], ["B cell", "NK cell", "T cell"]),
        "donor": pd.Categorical(["a", "b", "a", "b", None, "b"]),
        "leiden": pd.Categorical(list("000011")),
        "n_genes": pd.array([900, 870, None, 1100, 640, 700]),
    }
    matrices = {f"{prefix}distances": sparse.triu(BARBELL * 9, format="csr"), f"{prefix}connectivities": BARBELL / 2}
    return anndata.AnnData(obs=pd.DataFrame(columns, list(names)), obsp=matrices)


@pytest.mark.parametrize("prefix", ["", "spatial_"])
def test_the_object_holds_graph_truth_and_groups(prefix):
    data = load(cells(prefix=prefix), truth_column="cell_type", groups="donor")
    assert groups(data) == {frozenset(BARCODES[:3]), frozenset(BARCODES[3:])}
    assert data.graph.weights.tolist() == [0.5] * 7
    donors = dict(zip(data.graph.node_ids, data.graph.groupings["donor"], strict=True))
    assert [donors[name] for name in BARCODES] == ["a", "b", "a", "b", "", "b"]
    assert "cell_type" not in data.graph.attributes


def test_labels_come_and_go_in_the_order_of_obs():
    adata = cells()
    adata.obs["found"] = detect(adata, "leiden")[0]
    summary = evaluate(adata, adata.obs["cell_type"], adata.obs[["found", "leiden"]]).summary
    assert summary["ari"].tolist() == pytest.approx([1, 12 / 37])
    assert compare(adata, ["leiden"], truth_column="cell_type", seeds=1).summary["ari"].tolist() == [1]


@pytest.mark.parametrize("names", [BARCODES, "012345", "023579", "917302"])
def test_the_matrix_meets_the_columns_of_obs_row_by_row(names):
    adata = cells(names)
    matrix, obs = adata.obsp["connectivities"], adata.obs
    for options in (
        {"truth": obs["cell_type"], "groups": obs["donor"]},
        {"truth": obs, "truth_column": "cell_type", "groups": "donor"},
    ):
        data = load(matrix, **options)
        assert groups(data) == {frozenset({0, 1, 2}), frozenset({3, 4, 5})}
        assert data.graph.groupings["donor"].tolist() == ["a", "b", "a", "b", "", "b"]
        assert evaluate(data, None, obs["leiden"]).summary["ari"][0] == pytest.approx(12 / 37)


def test_reordered_rows_that_are_named_by_numbers_are_not_guessed_at():
    adata = cells("012345")[[3, 0, 5, 1, 4, 2]]
    matrix, truth = adata.obsp["connectivities"], adata.obs["cell_type"]
    with pytest.raises(InputError, match="reset_index"):
        load(matrix, truth=truth)
    assert load(matrix, truth=truth.reset_index(drop=True)).mixing == load(adata, truth=truth).mixing == 1 / 7


def test_distances_are_used_only_when_asked_for():
    adata = cells()
    del adata.obsp["connectivities"]
    with pytest.raises(InputError, match="--sheet distances"):
        load(adata)
    assert set(load(adata, sheet="distances").graph.weights) == {9}
    del adata.obsp["distances"]
    with pytest.raises(InputError, match="neighbors"):
        load(adata)
