"""The detailed scores of stored jobs, worked out from their labels."""

import os
from collections.abc import Iterable

from gpufair.api import Scores
from gpufair.backend import get_device
from gpufair.core import InputError
from gpufair.metrics import Scorer
from gpufair.store import Store, find_labels, load_results, matching_of, read_graph


def load_scores(folder: str | os.PathLike[str], jobs: Iterable[str] | str, *, device: str = "auto") -> Scores:
    """Return what `evaluate` would for some jobs on one graph, with the tables that a store does not hold.

    `jobs` are values of the `job` column of `load_results`, and name the partitions. One that comes several times,
    as it does among the rows of several truths, counts once.

    Examples
    --------
    >>> outcome = gpufair.run_sweep({"graphs": [{"dataset": "karate"}], "methods": ["cnm"]}, "runs/cnm", progress=False)
    >>> gpufair.load_scores("runs/cnm", outcome.results()["job"]).communities["community"].tolist()
    ['Mr. Hi', 'Officer']
    """
    names = [jobs] if isinstance(jobs, str) else list(dict.fromkeys(jobs))
    if not names:
        raise InputError("Give at least one job.")
    store = Store.open(folder)
    rows = load_results(folder).drop_duplicates("job").set_index("job")
    if unknown := [name for name in names if name not in rows.index]:
        raise InputError(f"{store.path} has no labels for job {unknown[0]}.")
    rows = rows.loc[names]
    matchings = set(map(matching_of, rows["parameters"]))
    if rows["graph_key"].nunique() > 1 or len(matchings) > 1:
        raise InputError("These jobs differ in their graph or their matching. Load those of each apart.")
    runs = rows[["method", "engine", "parameters", "given_true_k", "used_weights", "used_direction", "seed"]].to_dict(
        "list"
    )
    labels = find_labels(store, names)
    data = read_graph(store, rows["graph_key"].iloc[0])
    return Scores(
        Scorer.by_level(data, get_device(device)),
        labels,
        data=data,
        names=names,
        tie_seeds=rows["seed"].to_numpy(),
        matching=matchings.pop(),
        runs={str(name): column for name, column in runs.items()},
    )
