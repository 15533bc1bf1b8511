"""Blank lines, comments and line ends anywhere in a file give the same result or a refusal."""

import random
from contextlib import suppress

import networkx as nx
import numpy as np
import pytest

from formats.forms import TEXTS
from formats.kit import EDGES, labels, lines, named_edges
from gpufair import InputError, load
from gpufair.store import content_digest

GRAPHS = TEXTS | {
    "pairs.txt": lines(),
    "words.txt": "x y\nx z\na b\nb c\n",
    "adjacency.txt": "0 1 2\n1 2\n2 3\n3 4 5\n4 5\n5\n",
    "g.graph": "4 2\n2\n1 4\n\n2\n",
    "lists.net": '*Vertices 3\n1 "a b"\n2 c\n*Edgeslist\n1 2 3\n*Arcslist\n2 3\n',
    "nodes.dl": "dl n=3 format=nodelist1\nlabels embedded:\ndata:\na b c\nb c\n",
}
TRUTHS = {
    "table.csv": "node,side\n" + labels("{},{}"),
    "pairs.txt": labels(),
    "lines.txt": labels("{1}"),
    "members.txt": "0 1 2 3\n4 5\n",
    "pajek.clu": "*Vertices 6\n" + labels("{1}"),
    "infomap.ftree": "# v2\n# path flow name node_id\n" + labels('{1}:{0} 0.1 "{0}" {0}') + "*Links root\n1 2 0.5\n",
}
INSERTS = ["", "", " ", "\t", "# a remark", "% 1 2", "#", '# "quoted, once', "<!-- 1 2 -->"]


def untidy(text, rng, inserts):
    rows = text.splitlines()
    for _ in range(rng.randrange(4)):
        rows.insert(rng.randint(0, len(rows)), rng.choice(inserts))
    ends = rng.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    return "".join(row + rng.choice(ends) for row in rows[:-1]) + rows[-1] + rng.choice(["", *ends])


@pytest.mark.parametrize(
    ("role", "name"), [*(("graph", name) for name in GRAPHS), *(("truth", name) for name in TRUTHS)]
)
def test_an_untidy_file_is_read_alike_or_refused(save, role, name):
    def read(text):
        return content_digest(load(save(text, name)) if role == "graph" else load(EDGES, truth=save(text, name)))

    text, rng, n_read = (GRAPHS if role == "graph" else TRUTHS)[name], random.Random(name), 0
    expected, inserts = read(text), INSERTS if text.startswith("<") else INSERTS[:-1]
    for _ in range(25):
        changed = untidy(text, rng, inserts)
        with suppress(InputError):
            assert read(changed) == expected, changed
            n_read += 1
    # Only where the format itself forbids blank lines or comments may they be refused.
    assert n_read == 25 or (n_read >= 5 and name.endswith((".json", ".mtx", ".graph", ".graphml", ".gexf")))


@pytest.mark.parametrize("seed", range(60))
def test_an_ordinary_edge_list_is_never_asked_about(save, seed):
    rng = np.random.default_rng(seed)
    n_nodes = int(rng.choice([6, 12, 40, 300]))
    pairs = np.array(nx.gnm_random_graph(n_nodes, int(n_nodes * rng.choice([1.5, 2, 8])), seed).edges) + seed % 2
    pairs = pairs if seed % 3 else rng.permuted(rng.permutation(pairs), axis=1)
    weights = rng.integers(1, rng.choice([3, 8, n_nodes, 1000]), len(pairs)) / rng.choice([1, 1, 4])
    for pattern in ("{} {}", "{} {} {:g}"):
        graph = load(save(lines(pattern, zip(*pairs.T, weights, strict=True)))).graph
        assert named_edges(graph) == set(map(frozenset, pairs.tolist()))
    assert graph.strengths.sum() == 2 * weights.sum()
