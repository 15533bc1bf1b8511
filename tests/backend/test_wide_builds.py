"""The host's builds for wider vector registers give exactly the results of the build that every processor runs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import gpufair
from gpufair.backend import get_device, random_walks, sparse_product, walktrap_mergers, word2vec
from gpufair.backend.detection import wide
from gpufair.backend.launch.source import installed_folder, load_program, program_names
from gpufair.methods.catalogue.ricci import ricci_flow

GRAPH = gpufair.generate("abcd", n=300, xi=0.5, min_community=20, max_community=60, max_degree=40).graph


def vectors(skip_gram):
    device = get_device("cpu")
    walks = random_walks(device, GRAPH, np.arange(300, dtype=np.int32), length=20, seed=0)
    return word2vec(device, [walks], [0], 300, dimensions=150, window=4, epochs=2, skip_gram=skip_gram)[0]


def product():
    dense = np.random.default_rng(0).random((300, 70))
    found = sparse_product(get_device("cpu"), GRAPH.adjacency(), dense)
    np.testing.assert_allclose(found, GRAPH.adjacency().toarray() @ dense)
    return found


def detect_with_and_without_weights(method, **parameters):
    graphs = GRAPH, replace(GRAPH, weights=1.0 + np.arange(GRAPH.n_edges) % 7)
    return [gpufair.detect(graph, method, device="cpu", **parameters) for graph in graphs]


# Work that runs each program that has wide builds.
WORK = {
    "walks": lambda: [vectors(skip_gram=False), vectors(skip_gram=True)],
    "k_means": lambda: gpufair.detect(GRAPH, "node2vec", device="cpu", k=40, walks=1),
    "sparse_product": product,
    "profile_products": lambda: walktrap_mergers(get_device("cpu"), get_device("cpu"), GRAPH, 4).costs,
    "paths": lambda: ricci_flow(get_device("cpu"), GRAPH, alpha=0.5, rounds=2),
    "combo": partial(detect_with_and_without_weights, "combo"),
    "spinglass": partial(detect_with_and_without_weights, "spinglass", spins=40, sweeps=1),
}


def test_every_wide_program_has_work_here():
    assert set(WORK) == {name for name in program_names() if wide.has_wide_builds(load_program(name))}


@pytest.mark.parametrize("name", WORK)
def test_every_width_gives_the_same(monkeypatch, name):
    widths = [n_bits for n_bits in (wide.PLAIN_BITS, 256, 512) if n_bits <= wide.widest_register_bits()]
    results = []
    for n_bits in widths:
        monkeypatch.setattr(wide, "widest_register_bits", lambda n_bits=n_bits: n_bits)
        results.append(WORK[name]())
    np.testing.assert_equal(results, results[:1] * len(widths))
    loaded = wide.program_for(get_device("cpu"), name).name
    assert loaded == (f"{name}.{widths[-1]}" if widths[1:] else name)
    assert (installed_folder() / f"{loaded}.so").is_file()
