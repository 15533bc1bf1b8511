"""Methods that a library backs: what the wrappers add, and what happens without the library or the memory."""

import re
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import psutil
import pytest

import gpufair
from gpufair import Graph
from gpufair.core import GpufairError, MissingLibraryError, memory
from gpufair.methods import METHODS, resolve
from gpufair.methods.dendrograms import Dendrogram
from gpufair.methods.igraph_calls import igraph_labels
from samples import BARBELL, cliques, noisy_partitions, same_partition


def modularity(graph, labels):
    network = nx.empty_graph(graph.n_nodes)
    network.add_edges_from(graph.edges.tolist())
    return nx.community.modularity(network, [np.flatnonzero(labels == label) for label in set(labels)])


def test_auto_passes_over_an_engine_whose_library_is_missing(monkeypatch):
    rb = METHODS.find("rb")
    library_first = replace(rb, engines=dict(reversed(rb.engines.items())))
    assert resolve(library_first, {}).engine_name == "leidenalg"
    monkeypatch.setitem(sys.modules, "leidenalg", None)
    assert resolve(library_first, {}).engine_name == "kernel"


@pytest.mark.parametrize(
    ("module", "name", "engine", "command"),
    [
        ("graph_tool", "sbm-nested", "graph-tool", "conda install -c conda-forge graph-tool"),
        ("sknetwork", "paris", "auto", "pip install scikit-network"),
        ("leidenalg", "rb", "leidenalg", "pip install leidenalg"),
    ],
)
def test_a_missing_library_is_named_with_its_install_command(monkeypatch, module, name, engine, command):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingLibraryError, match=f"`{command}`"):
        gpufair.detect(BARBELL, name, engine=engine)


@pytest.mark.parametrize(
    ("name", "engine"), [("combo", "pycombo"), ("ricci", "auto"), ("walktrap", "kernel"), ("walktrap", "igraph")]
)
def test_a_graph_too_large_for_memory_is_refused_at_once(monkeypatch, name, engine):
    graph = gpufair.generate("abcd", n=30_000, xi=0.4).graph
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e9))
    with pytest.raises(GpufairError, match=rf"{name} needs about [\d.]+ GB .* 2.0 GB is free"):
        gpufair.detect(graph, name, engine=engine)


@pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")
def test_a_containers_memory_limit_counts(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "missing", tmp_path / "memory.max"])
    (tmp_path / "memory.max").write_text("max\n")
    memory.require_memory("walktrap", 2e8)
    (tmp_path / "memory.max").write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    with pytest.raises(GpufairError, match=r"0\.2 GB .* 0\.1 GB is free"):
        memory.require_memory("walktrap", 2e8)


@pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")
def test_a_batch_jobs_own_memory_limit_counts():
    code = (
        "import resource, gpufair; resource.setrlimit(resource.RLIMIT_RSS, (10**9, 10**9));"
        "gpufair.detect(gpufair.generate('abcd', n=20_000, xi=0.4), 'walktrap')"
    )
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60, check=False)
    assert re.search(r"walktrap needs about 1\.6 GB .* (0\.\d|1\.0) GB is free", ended.stderr)


def test_cnm_gives_networkxs_partition_of_the_karate_club():
    graph = gpufair.load("karate").graph
    labels, theirs = gpufair.detect(graph, "cnm")[0], nx.community.greedy_modularity_communities(graph.to_networkx())
    assert {frozenset(graph.node_ids[labels == label].tolist()) for label in labels} == set(theirs)


def test_combo_finds_the_karate_clubs_best_modularity(best_club_modularity):
    graph = gpufair.load("karate").graph
    assert modularity(graph, gpufair.detect(graph, "combo")[0]) == pytest.approx(best_club_modularity)


@pytest.mark.parametrize(
    "data", [gpufair.load("karate"), gpufair.generate("abcd", n=400, xi=0.1, min_community=40, max_community=100)]
)
def test_our_leading_eigenvector_is_igraphs(data):
    graph = data.graph
    ours, igraphs = gpufair.detect(graph, "eigenvector")[0], igraph_labels(graph, "community_leading_eigenvector", 0)
    assert ours.max() > 2
    assert same_partition(ours, igraphs)


@pytest.mark.parametrize(("name", "high"), [("rb", 1000), ("rber", 1000), ("cpm", 1)])
def test_resolution_reaches_leidenalg(name, high):
    graph = noisy_partitions(100)[0].graph
    counts = [
        gpufair.detect(graph, name, engine="leidenalg", **given).max() + 1
        for given in ({"resolution": 0}, {}, {"resolution": high})
    ]
    assert 1 == counts[0] < counts[1] < counts[2]


def test_spinglass_on_components_keeps_the_whole_graphs_null_model():
    # Alone, the barbell splits in two. Beside a larger clique, modularity is highest with it whole.
    graph = Graph.from_edges(np.concatenate([BARBELL.edges, cliques([12]).graph.edges + 6]))
    assert same_partition(gpufair.detect(graph, "spinglass", engine="igraph")[0], np.arange(18) < 6)


def test_fluid_shares_k_among_components_by_size():
    paths = Graph.from_edges([(node, node + 1) for node in range(39) if node != 29], 41)
    labels = gpufair.detect(paths, "fluid", k=4)[0]
    assert [len(set(part)) for part in np.split(labels, [30, 40])] == [3, 1, 1]
    assert labels.max() == 4


def test_paris_is_cut_at_its_best_level():
    from scipy.cluster.hierarchy import fcluster
    from scipy.sparse import csr_matrix
    from sknetwork.hierarchy import Paris

    graph = gpufair.load("karate").graph
    tree = Paris().fit_predict(csr_matrix(nx.to_numpy_array(nx.Graph(graph.edges.tolist()), range(34))))
    best = max(modularity(graph, fcluster(tree, height, "distance")) for height in tree[:, 2])
    assert modularity(graph, gpufair.detect(graph, "paris")[0]) == pytest.approx(best)


def test_a_cut_never_separates_equal_heights():
    assert Dendrogram(BARBELL, BARBELL.edges, np.ones(7)).best_cut().tolist() == [0] * 6
    is_bridge = (BARBELL.edges == [2, 3]).all(axis=1)
    assert Dendrogram(BARBELL, BARBELL.edges, 1.0 + is_bridge).best_cut().tolist() == [0, 0, 0, 1, 1, 1]


def test_the_baselines():
    assert gpufair.detect(BARBELL, "single").tolist() == [[0] * 6]
    assert gpufair.detect(BARBELL, "singletons").tolist() == [list(range(6))]
    assert np.bincount(gpufair.detect(BARBELL, "random", k=3)[0]).tolist() == [2, 2, 2]
