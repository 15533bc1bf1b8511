#!/usr/bin/env python
"""Set the IB_G of a store from `gpufair sweep individual` beside Corriera, Takes and Saxena's table, cell by cell.

Only runs with default parameters count. A cell fits if our mean lies within two of the published standard deviations of
the published mean.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import gpufair
from benchmarks.measuring import markdown
from gpufair.methods import METHODS, resolve


def is_default(name: str, parameters: str) -> bool:
    given = json.loads(parameters)
    return name in METHODS.all() and given == resolve(METHODS.all()[name], {}).parameters_on(given.get("k", 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("table", type=Path, help="a CSV file with the columns method, xi, ib_g_mean and ib_g_sd")
    options = parser.parse_args()
    published = pd.read_csv(options.table).set_index(["method", "xi"])
    rows = gpufair.load_results(options.store).query("graph == 'abcd' and status == 'ok'")
    rows = rows[list(map(is_default, rows["method"], rows["parameters"]))]
    mixed = rows.groupby(["method", "graph_parameters", "graph_seed", "seed"]).size().groupby("method").max() > 1
    if mixed.any():
        parser.error(f"the store has several engines of {', '.join(mixed.index[mixed])}")
    by_graph = rows.groupby(["method", "xi", "graph_seed"])["ib_g"].mean()
    cells = published.join(by_graph.groupby(["method", "xi"]).agg(["mean", "size"]), how="outer")
    # The table's 1e-16 is rounding error around an exact 0.
    cells["misses"] = (cells["mean"] - cells["ib_g_mean"]).abs() > 2 * cells["ib_g_sd"] + 1e-12

    mixings = published.index.unique("xi")
    lines = []
    for method in published.index.unique("method"):
        own = cells.loc[method].reindex(mixings)
        counts = own["size"].fillna(0).astype(int).astype(str)
        lines.append([f"`{method}`", counts.iloc[0] if counts.nunique() == 1 else "/".join(counts)])
        for cell in own.itertuples():
            ours = "–" if pd.isna(cell.mean) else f"**{cell.mean:.3f}**" if cell.misses else f"{cell.mean:.3f}"
            lines[-1] += [ours, "–" if pd.isna(cell.ib_g_mean) else f"{cell.ib_g_mean:.3f} ± {cell.ib_g_sd:.3f}"]
    print(markdown(["Method", "Graphs", *(title for xi in mixings for title in (f"ξ = {xi}", "Published"))], lines))
    compared = cells.dropna(subset=["mean", "ib_g_mean"])
    print(f"{(~compared['misses']).sum()} of the {len(compared)} cells compared fit. The table has {len(published)}.")


if __name__ == "__main__":
    main()
