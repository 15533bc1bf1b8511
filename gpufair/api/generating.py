"""Data sets from random models."""

from typing import Any

from gpufair.api.own_parts import as_generator
from gpufair.core import Dataset


def generate(model: Any, *, seed: int = 0, **parameters: Any) -> Dataset:
    """Draw a benchmark graph with planted communities. The same arguments give the same graph.

    Parameters
    ----------
    model
        `abcd`, `lfr`, `hich-ba` or a registered name; or your own `function(*, seed, **parameters)`, which returns a
        `Dataset`, or a graph and its truth in any form that `load` reads.
    **parameters
        The model's own. A built-in model refuses those that it cannot deliver.

    Notes
    -----
    `xi` is the share of edges that ignore the communities. Some of those fall inside one by chance, so the share of
    edges between communities, `Dataset.mixing`, is lower, and much lower where there are few communities.

    Examples
    --------
    >>> data = gpufair.generate("abcd", n=2000, xi=0.4, seed=0)
    >>> data.graph.n_nodes, data.n_true_communities, round(data.mixing, 2)
    (2000, 6, 0.29)
    """
    return as_generator(model).generate(parameters, seed=seed)
