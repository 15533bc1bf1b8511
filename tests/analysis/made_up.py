"""Stores of rows whose scores the tests choose. They have no graphs and no labels."""

import json

import numpy as np
import pyarrow as pa

from gpufair.store import Store
from gpufair.store.folder import new_part_name
from gpufair.store.parts import write_part
from gpufair.store.records import write_record
from gpufair.store.schema import RESULTS, SCORES_REVISION

GOOD = {"ami": 0.9, "ari": 0.9, "ib_g": 0.1, "ib_mean": 0.05, "ib_rms": 0.11}
WORSE = {"ami": 0.6, "ari": 0.6, "ib_g": 0.2, "ib_mean": 0.2, "ib_rms": 0.28}
UNFIT = {"ami": 0.05, "ari": 0.05, "ib_g": 0.3, "ib_mean": 0.6, "ib_rms": 0.67}


def rows_of(methods, *, graph="g", n_graphs=8, n_seeds=3, noise=0.002, random_seed=0):
    """Return the rows of methods with these true scores. Any other column of a row may stand among the scores."""
    random = np.random.default_rng(random_seed)
    rows = []
    for label, columns in methods.items():
        name, _, setting = label.partition(" ")
        parameters = {key: json.loads(value) for key, value in (one.split("=") for one in setting.split())}
        for number, seed in np.ndindex(n_graphs, n_seeds):
            row = {"graph": graph, "graph_seed": number, "graph_key": f"{graph}{number}".encode().hex().zfill(16)[-16:]}
            row |= {"method": name, "method_key": label, "parameters": json.dumps(parameters), "seed": seed}
            row |= {
                key: value + random.normal(0, noise) if type(value) is float else value
                for key, value in columns.items()
            }
            rows.append({"status": "ok", **row})
    return rows


def without_result(row, status):
    kept = {key: value for key, value in row.items() if type(value) is not float}
    return kept | {"status": status, "reason": f"It {status}."}


def write_store(folder, rows, planned=None):
    """Write rows as a store, whose sweep planned the jobs of `planned` too."""
    usual = {"graph_parameters": "{}", "engine": "custom", "given_true_k": False, "n_nodes": 100}
    usual |= {"used_weights": False, "used_direction": False, "scores_revision": SCORES_REVISION}
    whole = [usual | {"job": f"{row['graph_key']}-{row['method_key']}-{row['seed']}"} | row for row in rows]
    graphs = {}
    methods = {}
    for row in planned or ():
        graphs.setdefault(row["graph"], {})[row["graph_key"]] = None
        setting = {"method": row["method"], "engine": "custom", "parameters": json.loads(row["parameters"])}
        methods[row["method_key"]] = setting | {"method_key": row["method_key"], "seeds": [[0, row["seed"]]]}
    kinds = [{"graph": name, "parameters": {}, "graph_keys": list(keys)} for name, keys in graphs.items()]
    store = Store.at(folder)
    with store.locked():
        write_part(store.part("results", new_part_name()), pa.Table.from_pylist(whole, RESULTS))
        write_record(
            store, "20260101T000000-00000000", "", {"plan": {"graphs": kinds, "methods": list(methods.values())}}
        )
    return folder
