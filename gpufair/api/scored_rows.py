"""A batch of labels that was scored against one truth, with helpers for building its tables as frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpufair.backend import get_device
from gpufair.core import Counts, Dataset, Floats, LabelBatch
from gpufair.metrics import Scorer, measure_instability

if TYPE_CHECKING:
    import pandas as pd

_PIECE_LABELS = 2**23


@dataclass(eq=False)
class ScoredRows:
    """Everything that the tables of one truth are worked out from.

    Attributes
    ----------
    scores
        The summary's scores, with an entry per row.
    is_empty
        Marks the rows that assign no node. They get no scores.
    methods
        Each row's method. The rows of one method are its runs.
    """

    data: Dataset
    batch: LabelBatch
    names: Sequence[str]
    tie_seeds: Counts
    matching: str
    scores: Mapping[str, NDArray[Any]]
    is_empty: NDArray[np.bool_]
    methods: Sequence[str]

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "batch": self.batch.on_host()}
        state.pop("scorer", None)
        return state

    @cached_property
    def scorer(self) -> Scorer:
        """The scorer of the rows.

        `Scores` assigns it, so this code runs only after unpickling, perhaps on another machine.
        """
        return Scorer(self.data, get_device())

    @cached_property
    def name_column(self) -> "pd.Index[str]":
        import pandas as pd

        return pd.Index(list(self.names), dtype="str")

    @cached_property
    def instability(self) -> tuple[dict[str, Floats], Floats]:
        """A pair: the instability of each node under each method with several runs, and the instability of each row."""
        methods = np.array(self.methods)
        by_method = {}
        by_run = np.full(len(methods), np.nan)
        for method in dict.fromkeys(self.methods):
            if len(rows := np.flatnonzero((methods == method) & ~self.is_empty)) > 1:
                # Selecting rows by a slice does not copy the labels off the GPU or out of their file.
                are_consecutive = rows[-1] - rows[0] < len(rows)
                runs = self.batch.rows(slice(int(rows[0]), int(rows[-1]) + 1) if are_consecutive else rows)
                by_method[method], by_run[rows] = measure_instability(runs, self.scorer.device)
        return by_method, by_run

    def pieces(self) -> Iterator[LabelBatch]:
        """Yield the batch a few rows at a time, to bound the memory of work that needs several [row, node] arrays."""
        step = max(1, _PIECE_LABELS // self.batch.n_nodes)
        return (self.batch.rows(slice(start, start + step)) for start in range(0, len(self.batch), step))

    def table(self, described: Mapping[str, NDArray[Any]], scored: Mapping[str, NDArray[Any]]) -> "pd.DataFrame":
        """Return a frame with a line for each row and item, such as a community or a group.

        `described` has columns with a value for each item, and `scored` has columns as [row, item].
        """
        import pandas as pd

        n_rows, n_items = next(iter(scored.values())).shape
        items = np.tile(np.arange(n_items), n_rows)
        columns: dict[str, Any] = {"name": self.name_column.repeat(n_items)}
        columns |= {name: pd.Index(values).take(items) for name, values in described.items()}
        columns |= {name: self.blanked(values).reshape(-1) for name, values in scored.items()}
        return pd.DataFrame(columns, copy=False)

    def blanked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return scores with NaN for the rows that assign no node."""
        return np.where(self.is_empty, np.nan, values.T).T if self.is_empty.any() else values

    def interleaved(self, tables: Sequence["pd.DataFrame"]) -> "pd.DataFrame":
        """Join tables so that all lines about one row are together.

        Within a table, every row has equally many lines.
        """
        import pandas as pd

        owners = [np.arange(len(self.names)).repeat(len(table) // len(self.names)) for table in tables]
        return pd.concat(tables).iloc[np.argsort(np.concatenate(owners), kind="stable")].reset_index(drop=True)

    def summary(self) -> "pd.DataFrame":
        scores = dict(self.scores)
        if self.is_empty.any():
            scores |= {name: self.blanked(values) for name, values in scores.items() if name != "n_unassigned"}
        if self.data.truth is None:
            scores["instability"] = self.instability[1]
        return _frame(self.names, scores)


def _frame(names: Sequence[str], scores: Mapping[str, NDArray[Any]]) -> "pd.DataFrame":
    """Build the summary frame from one block per dtype.

    pandas's usual constructor takes longer than scoring a small graph does.
    """
    import pandas as pd
    import pyarrow as pa
    from pandas.api.internals import create_dataframe_from_blocks

    places: dict[str, list[int]] = {}
    columns = list(scores.values())
    for place, values in enumerate(columns):
        places.setdefault(values.dtype.char, []).append(place)
    blocks: list[Any] = [(np.array([columns[at] for at in own]), np.add(own, 1)) for own in places.values()]
    titles = _titles(("name", *scores))
    blocks.append((titles.dtype.__from_arrow__(pa.array(names, pa.large_string())), np.zeros(1, np.intp)))
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(len(names)), titles.view())
    return frame


@lru_cache(maxsize=8)
def _titles(names: tuple[str, ...]) -> Any:
    import pandas as pd

    return pd.Index(names, dtype="str")
