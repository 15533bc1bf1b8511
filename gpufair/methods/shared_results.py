"""Results that all of a graph's seeds need, such as its eigenvectors, kept from one call to the next.

A sweep hands an engine a graph's seeds a few at a time, each time perhaps with a new copy of the graph. So results are
keyed by the graph's content, and outlive the call.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from numpy.typing import NDArray

# Room for a dozen sets of eigenvectors of 10,000 nodes in 270 communities.
_MOST_BYTES = 2**28
_MOST_RESULTS = 64


class SharedResults:
    """Arrays by key, of which the least recently used are dropped first."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, NDArray[Any]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Return the read-only result for a key, computing it unless it is kept. `key` holds all that it depends on."""
        with self._lock:
            result = self._kept.pop(key, None)
        if result is None:
            self.trim()
            result = compute()
            result.flags.writeable = False
        with self._lock:
            self._kept[key] = result
        return result

    def trim(self) -> None:
        """Drop results until the remainder is within the limits.

        Between trims, even a huge result serves more seeds.
        """
        with self._lock:
            while len(self._kept) > _MOST_RESULTS or sum(one.nbytes for one in self._kept.values()) > _MOST_BYTES:
                self._kept.popitem(last=False)

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


SHARED_RESULTS = SharedResults()
