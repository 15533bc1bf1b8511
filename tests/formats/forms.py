"""One weighted, directed graph in every format that holds one."""

import io
import json

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from formats.kit import lines

ARCS = [(1, 2, 1.0), (1, 3, 4.0), (3, 2, 7.0), (3, 4, 0.5), (5, 4, 2.0), (4, 6, 2.0), (5, 6, 9.0), (6, 5, 1.0)]
FRAME = pd.DataFrame(ARCS, columns=["source", "target", "Weight"])
NETWORK = nx.DiGraph()
NETWORK.add_nodes_from(range(1, 7))
NETWORK.add_weighted_edges_from(ARCS)
MATRIX = nx.to_numpy_array(NETWORK)
SQUARE = lines("{:g} " * 6, MATRIX)


def written(write):
    write(content := io.BytesIO())
    return content.getvalue()


def gml(key):
    edges = lines(f"edge [ source {{}} target {{}} {key} {{}} ]", ARCS)
    return "graph [\ndirected 1\n" + lines("node [ id {} ]", zip(NETWORK)) + edges + "]\n"


TEXTS = {
    "edges.txt": lines("{} {} {}", ARCS),
    "edges.csv": "source,target,weight,year\n" + lines("{},{},{},2020", ARCS),
    "excel.csv": "From;To;WEIGHT\n" + lines("{};{};{}", ARCS).replace(".", ","),
    "names.tsv": lines('"n {}"\t"n {}"\t{}', ARCS),
    "pandas.csv": pd.DataFrame(ARCS).to_csv(),
    "out.konect": "% asym posweighted\n% 8 6 6\n" + lines("{} {} {} 1234567890", ARCS),
    "networkx.txt": "\n".join(nx.generate_edgelist(NETWORK)) + "\n",
    "numpy values.txt": lines("{} {} {{'kind': 'a, b', 'weight': np.float64({})}}", ARCS),
    "matrix.txt": SQUARE,
    "matrix.csv": pd.DataFrame(MATRIX, list("abcdef"), list("abcdef")).to_csv(),
    "weight.gml": gml("weight"),
    "value.gml": gml("value"),
    "g.graphml": written(lambda file: nx.write_graphml(NETWORK, file)).decode(),
    "g.gexf": written(lambda file: nx.write_gexf(NETWORK, file)).decode().replace(' weight="1.0"', ""),
    "g.net": written(lambda file: nx.write_pajek(NETWORK, file)).decode(),
    "defaults.net": "*Vertices 6\n*Arcs\n" + lines("{} {} {}", ARCS).replace(" 1.0", ""),
    "matrix.net": "*Vertices 6\n*Matrix\n" + SQUARE,
    "g.mtx": written(lambda file: scipy.io.mmwrite(file, sparse.coo_array(MATRIX))).decode(),
    "g.json": json.dumps(nx.node_link_data(NETWORK, edges="links"), indent=1),
    "positions.json": json.dumps(
        {
            "nodes": [{"name": name} for name in "abcdef"],
            "edges": [{"source": one - 1, "target": other - 1, "weight": weight} for one, other, weight in ARCS],
        },
        indent=1,
    ),
    "full.dl": "DL N=6\nDATA:\n" + SQUARE,
    "embedded.dl": "dl n = 6, format = fullmatrix\nlabels embedded\ndata:\n" + pd.DataFrame(MATRIX).to_csv(sep=" "),
    "edges.dl": "dl n 6 format edgelist1\nlabels:\na,b,c\nd e f\ndata:\n" + lines("{} {} {}", ARCS),
}
SPARSE = sparse.csr_array(MATRIX)
PARTS = {f"adj_{part}": getattr(SPARSE, part) for part in ("data", "indices", "indptr", "shape")}
BINARIES = {
    "g.xlsx": lambda file: FRAME.to_excel(file, index=False),
    "g.parquet": FRAME.to_parquet,
    "g.mat": lambda file: scipy.io.savemat(file, {"A": SPARSE, "note": "x"}, do_compression=True),
    "suitesparse.mat": lambda file: scipy.io.savemat(file, {"Problem": {"name": "x", "A": SPARSE}}),
    "g.npz": lambda file: sparse.save_npz(file, SPARSE),
    "parts.npz": lambda file: np.savez(file, labels=np.arange(6) // 3, names=np.array([{}]), **PARTS),
    "g.npy": lambda file: np.save(file, MATRIX),
}
OBJECTS = {
    "list": ARCS,
    "list with dicts": list(NETWORK.edges(data=True)),
    "array": np.array(ARCS),
    "frame": FRAME,
    "frame with numbered columns": pd.DataFrame(ARCS),
    "networkx": NETWORK,
    "multigraph": nx.MultiDiGraph([(*arc[:2], {"weight": arc[2] / 2}) for arc in ARCS * 2]),
    "igraph": igraph.Graph.from_networkx(NETWORK),
    "dense matrix": MATRIX,
    "sparse matrix": SPARSE,
}
