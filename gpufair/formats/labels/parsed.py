"""Labels once they are matched to a graph, with what messages and tables say of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpufair.core import Cover, LabelBatch, NodeLabels
from gpufair.core.wording import counted

# The key in the `attrs` of a Series from a store that has a cover, or that leaves nodes out.
STORED_LABELS = "gpufair_labels"


@dataclass(frozen=True)
class ParsedLabels:
    """Labels in the graph's own order, in arrays that the caller does not hold.

    Attributes
    ----------
    names, sources
        What each row is called in tables, and in messages. Rows that have no `sources` go by their names.
    has_own_gaps
        For each row, whether it comes from gpufair with nodes left out, so that those are no mistake.
    is_named
        For each row, the nodes that its source has a label for, even if that is −1. None means all of them.
    """

    batch: LabelBatch
    names: Sequence[str]
    has_own_gaps: Sequence[bool]
    sources: Sequence[str] | None = None
    notes: Sequence[str] = ()
    is_named: Sequence[NDArray[np.bool_]] | None = None

    @classmethod
    def join(cls, by_name: Mapping[str, "ParsedLabels"]) -> "ParsedLabels":
        """Concatenate predictions that were read separately. Each row's name starts with its prediction's key."""
        names = [
            key if len(parsed.names) == 1 else f"{key} {own}" for key, parsed in by_name.items() for own in parsed.names
        ]
        return cls(
            LabelBatch.join([parsed.batch for parsed in by_name.values()]),
            names,
            has_own_gaps=[has for parsed in by_name.values() for has in parsed.has_own_gaps],
            notes=[note for parsed in by_name.values() for note in parsed.notes],
        )

    def source(self, row: int) -> str:
        if self.sources is not None:
            return self.sources[row]
        return "The prediction" if len(self.names) == 1 else f"Partition {self.names[row]}"


def keeps_own_gaps(labels: Any) -> bool:
    """Tell whether these labels come from gpufair, with any nodes that they leave out."""
    if isinstance(labels, NodeLabels):
        return labels.has_gaps
    return isinstance(labels, Cover | LabelBatch) and labels.order is not None


def overlap_note(what: str, cover: Cover) -> str:
    return f"{what} puts {counted(int((cover.counts > 1).sum()), 'node')} in several communities: scored as a cover."
