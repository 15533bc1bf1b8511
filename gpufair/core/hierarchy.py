"""Several divisions of the same nodes that belong together: the levels of a truth or of a prediction."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core.arrays import UNASSIGNED, Labels, distinct
from gpufair.core.errors import InputError, unknown_name
from gpufair.core.node_order import NodeOrder

# The value of the `level` column for the scores of a whole hierarchy.
WHOLE = "all"


class Levels:
    """Several truths of one graph, by name. They need not nest. Index it by a level's name or position.

    Attributes
    ----------
    names
        Each level's name: its column, or else its position counted from 1.
    levels
        Each level's labels, in any form that `evaluate` takes.
    """

    def __init__(self, levels: Sequence[Any] | Mapping[str, Any], names: Sequence[str] | None = None) -> None:
        if isinstance(levels, Mapping):
            names = list(levels)
            levels = list(levels.values())
        elif hasattr(levels, "columns"):
            raise InputError("Give the levels as a list or a dict, such as [frame['grade'], frame['class']].")
        self.levels = tuple(levels) if hasattr(levels, "__len__") and not isinstance(levels, str) else ()
        if not self.levels or any(np.isscalar(level) and not isinstance(level, str) for level in self.levels):
            raise InputError("Give a list of levels, each with a label for every node.")
        self.names = tuple(map(str, range(1, len(self.levels) + 1) if names is None else names))
        if len(set(self.names) - {WHOLE}) != len(self.levels):
            raise InputError(f"Each level needs a name of its own, and {WHOLE!r} stands for the whole hierarchy.")

    @property
    def order(self) -> NodeOrder | None:
        return getattr(self.levels[0], "order", None)

    @property
    def node_ids(self) -> NDArray[Any] | None:
        """The id of each node, if gpufair made the levels."""
        return None if self.order is None else self.order.ids

    def __len__(self) -> int:
        return len(self.levels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.levels)

    def __getitem__(self, level: int | str) -> Any:
        if isinstance(level, str) and level not in self.names:
            raise unknown_name("level", level, self.names)
        return self.levels[self.names.index(level) if isinstance(level, str) else level]

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.array([np.asarray(level) for level in self.levels], dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.names)})"


class Hierarchy(Levels):
    """Partitions of the same nodes, coarsest first, each dividing the communities of the one before.

    It can be a truth or a prediction. A level is labels in any form that `evaluate` takes. A node that has no label at
    some level, because its branch ends early, stays in its last community.

    Examples
    --------
    >>> truth = gpufair.Hierarchy([[0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 1, 2, 2, 3, 3]])
    >>> found = gpufair.Hierarchy([[0, 0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1, 2, 2]])
    >>> path = [(node, node + 1) for node in range(7)]
    >>> gpufair.evaluate(path, truth, found).summary.set_index("level")["ib_mean"].round(3).to_dict()
    {'1': 0.313, '2': 0.24, 'all': 0.205}
    """

    @classmethod
    def of_labels(cls, labels: Labels, names: Sequence[str] | None = None, what: str = "The hierarchy") -> "Hierarchy":
        """Return [level, node] labels as a hierarchy, continuing each branch that ends early down to the last level.

        A node with −1 at the first level is left out of every level. Labels that do not nest are refused.
        """
        tree = cls(list(labels.copy()), names)
        for position, (coarse, fine) in enumerate(zip(tree.levels, tree.levels[1:], strict=False)):
            if not nests(coarse, fine):
                raise InputError(
                    f"{what} does not nest: a community of level {tree.names[position + 1]} is not inside one of level "
                    f"{tree.names[position]}. List the coarsest level first, and give communities of different parents "
                    "different labels."
                )
            if (has_ended := (fine == UNASSIGNED) & (coarse != UNASSIGNED)).any():
                fine[has_ended] = max(fine.max(), 0) + 1 + distinct(coarse[has_ended])[1]
        return tree


def nests(coarse: Labels, fine: Labels) -> bool:
    """Tell whether each fine community lies inside one coarse community. A node with −1 is in none."""
    if fine.min(initial=0) < 0:
        coarse, fine = coarse[fine != UNASSIGNED], fine[fine != UNASSIGNED]
    names, numbers = distinct(fine)
    parent = np.empty(len(names), coarse.dtype)
    parent[numbers] = coarse
    return bool((parent[numbers] == coarse).all() and (parent != UNASSIGNED).all())
