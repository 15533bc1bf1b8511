"""Grids of parameters, as sweep files, `compare` and the command line give them."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any

from gpufair.core.errors import InputError

MOST_COMBINATIONS = 1_000_000


def grid_points(table: Mapping[str, Any], not_axes: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Yield a dict for every combination of the lists in `table`. The keys in `not_axes` keep a list as their value."""
    axes = {key: value if isinstance(value, list) and key not in not_axes else [value] for key, value in table.items()}
    for key, values in axes.items():
        if not values:
            raise InputError(f"{key} is an empty list, which leaves nothing to run.")
    n_points = math.prod(map(len, axes.values()))
    if n_points > MOST_COMBINATIONS:
        raise InputError(f"The lists make {n_points:,} combinations. The limit is {MOST_COMBINATIONS:,}.")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
