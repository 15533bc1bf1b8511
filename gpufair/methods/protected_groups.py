"""The groups that a method which optimises fairness is given."""

from gpufair.core import Graph, NotApplicableError
from gpufair.core.groups import Grouping, groupings_of


def first_grouping(name: str, graph: Graph) -> Grouping:
    """Return the first protected attribute, or refuse on behalf of the method `name`."""
    grouping = next(groupings_of(graph), None)
    if grouping is None:
        raise NotApplicableError(
            f"{name} needs protected groups, and this graph has none. Give them with --groups, "
            "or as `groups` in Python or a sweep file. A generator takes group_shares."
        )
    if not grouping.is_known[grouping.of_node].any():
        raise NotApplicableError(f"{name} needs protected groups, and no node's {grouping.attribute} is known.")
    return grouping
