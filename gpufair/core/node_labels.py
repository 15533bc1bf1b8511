"""The array in which gpufair returns labels. It remembers which nodes they are about."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core.arrays import UNASSIGNED
from gpufair.core.errors import InputError
from gpufair.core.node_order import NodeOrder

_JOINING_ROWS = {np.concatenate, np.stack, np.vstack}
_KEEPING_PLACES = {np.atleast_2d, np.copy, np.squeeze, np.where}


class NodeLabels(np.ndarray[Any, np.dtype[np.int32]]):
    """A NumPy array with a label for each node along its last axis. It is used like any other array.

    gpufair matches it to a graph by `node_ids`, so it is read rightly beside any form of the graph that it came from.
    Rows, copies, stacks and arithmetic keep the ids. Whatever picks or reorders nodes gives an array without them.

    Examples
    --------
    >>> labels = gpufair.detect([("b", "c"), ("a", "b")], "single", seeds=range(2))
    >>> labels[0].node_ids.tolist(), labels[0].tolist()
    (['a', 'b', 'c'], [0, 0, 0])
    """

    order: NodeOrder | None = None
    # Whether gpufair itself gave some node −1. If so, −1 is read as "no label" without any option from the user.
    has_gaps: bool = False
    # For a truth only: the name of each community, and the column that the truth was read from.
    names: NDArray[Any] | None = None
    column: str | None = None

    @classmethod
    def of(cls, labels: NDArray[Any], order: NodeOrder, *, has_gaps: bool | None = None) -> "NodeLabels":
        """Return a view of labels that are in this order."""
        view = labels.view(cls)
        view.order = order
        view.has_gaps = bool((np.asarray(labels) == UNASSIGNED).any()) if has_gaps is None else has_gaps
        return view

    @property
    def node_ids(self) -> NDArray[Any] | None:
        """The id of the node at each position of the last axis."""
        return None if self.order is None else self.order.ids

    def __array_finalize__(self, parent: Any) -> None:
        # These attributes hold for any selection of the array.
        # `order` does not, so the methods below pass it on when it still holds.
        if isinstance(parent, NodeLabels):
            self.has_gaps = parent.has_gaps
            self.names = parent.names
            self.column = parent.column

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if isinstance(found, NodeLabels) and _leaves_last_axis(key, self.ndim):
            found.order = self.order
        return found

    def __setitem__(self, key: Any, value: Any) -> None:
        if getattr(value, "order", None) and not _leaves_last_axis(key, self.ndim):
            # An assignment such as `moved[new_numbers] = labels` moves labels to other nodes,
            # so the order no longer holds.
            self.order = None
        super().__setitem__(key, value)

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self)) if self.ndim < 2 else map(self.__getitem__, range(len(self)))

    def copy(self, *arguments: Any, **options: Any) -> Any:
        return self._passing_order(super().copy(*arguments, **options))

    def astype(self, *arguments: Any, **options: Any) -> Any:
        return self._passing_order(super().astype(*arguments, **options))

    def reshape(self, *arguments: Any, **options: Any) -> Any:
        return self._passing_order(super().reshape(*arguments, **options))

    def ravel(self, *arguments: Any, **options: Any) -> Any:
        return self._passing_order(super().ravel(*arguments, **options))

    def squeeze(self, *arguments: Any, **options: Any) -> Any:
        return self._passing_order(super().squeeze(*arguments, **options))

    def sort(self, *arguments: Any, **options: Any) -> None:
        self.order = None
        super().sort(*arguments, **options)

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if return_scalar:
            return array[()]
        is_elementwise = context is not None and context[0].signature is None
        return _about_same_nodes(np.asarray(array), context[1] if is_elementwise else ())

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, arguments, options)
        if function in _JOINING_ROWS:
            _refuse_mixed_orders(arguments[0])
            axis = options.get("axis", arguments[1] if len(arguments) > 1 else 0)
            return _about_same_nodes(np.asarray(result), arguments[0] if axis == 0 else ())
        if function in _KEEPING_PLACES and type(result) is np.ndarray:
            return _about_same_nodes(result, arguments)
        return result

    def __reduce__(self) -> Any:
        return _restored, (np.asarray(self), vars(self))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _passing_order(self, result: Any) -> Any:
        if isinstance(result, NodeLabels) and result.shape[-1:] == self.shape[-1:]:
            result.order = self.order
        return result


def _restored(labels: NDArray[Any], facts: dict[str, Any]) -> NodeLabels:
    view = labels.view(NodeLabels)
    vars(view).update(facts)
    return view


def _leaves_last_axis(key: Any, n_axes: int) -> bool:
    """Tell whether an index takes the last axis whole, and leaves it last."""
    entries = key if isinstance(key, tuple) else (key,)
    if entries and (entries[-1] is Ellipsis or (isinstance(entries[-1], slice) and entries[-1] == slice(None))):
        return True
    if any(entry is Ellipsis for entry in entries):
        return False
    n_indexed = 0
    for entry in entries:
        is_mask = getattr(entry, "dtype", None) == np.bool_
        if entry is not None:
            n_indexed += entry.ndim if is_mask else 1
    return n_indexed < n_axes


def _ordered_among(operands: Iterable[Any]) -> list[tuple[NodeLabels, NodeOrder]]:
    return [(one, one.order) for one in operands if isinstance(one, NodeLabels) and one.order]


def _about_same_nodes(result: NDArray[Any], operands: Iterable[Any]) -> NDArray[Any]:
    """Give a result the order of its operands, if they agree on one and the result has an entry for each node."""
    ordered = _ordered_among(operands)
    if not ordered or result.shape[-1:] != ordered[0][0].shape[-1:]:
        return result
    first = ordered[0][1]
    if not all(first.is_same(order) for _, order in ordered):
        return result
    return NodeLabels.of(result, first, has_gaps=any(labels.has_gaps for labels, _ in ordered))


def _refuse_mixed_orders(operands: Iterable[Any]) -> None:
    orders = [order for _, order in _ordered_among(operands)]
    for order in orders[1:]:
        if not orders[0].is_same(order) and order.within(orders[0].graph):
            raise InputError(
                "These labels list the same nodes in different orders, so one array cannot hold them. "
                "Pass them to gpufair as a list, and it matches each by node id."
            )
