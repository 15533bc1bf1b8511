"""How many jobs make a batch, learnt from the batches before."""

from collections.abc import Hashable, Mapping

# Long beside a round trip to the worker, yet short enough that a kill loses little and the last work is shared.
_LEAST_SECONDS, _USUAL_SECONDS = 0.5, 1.5
# A batch costs the scheduler and the driver some milliseconds each, so on a large cluster batches are longer.
_MOST_BATCHES_A_SECOND = 100
_MOST_GROWTH = 16


def target_seconds(n_lanes: int, seconds_so_far: float, share_done: float) -> float:
    """Return how long a batch should take. Near the start and the end that is less, so that lanes finish together."""
    seconds_left = seconds_so_far * (1 - share_done) / max(share_done, 1e-9)
    wanted = min(seconds_so_far / 10, _USUAL_SECONDS, seconds_left / 20)
    return max(_LEAST_SECONDS, wanted, n_lanes / _MOST_BATCHES_A_SECOND)


class Pace:
    """The number of jobs of each sort that fill a batch. Below 1, a single job overruns it."""

    def __init__(self) -> None:
        self._sizes: dict[Hashable, float] = {}
        self._widths: dict[Hashable, int] = {}

    def size(self, sort: Hashable) -> float | None:
        return self._sizes.get(sort)

    def width(self, sort: Hashable, device_width: int) -> int:
        """Return the jobs that a launch takes however long they last: side by side, they last about as long as one."""
        return min(device_width, self._widths.get(sort, device_width))

    def narrow(self, sort: Hashable, width: int) -> None:
        """Take in that a wider launch ran out of time."""
        self._widths[sort] = self.width(sort, width)

    def learn(self, sizes: Mapping[Hashable, float], load: float, seconds: float, budget: float) -> None:
        """Take in that `load` of a full batch, when the sorts in it had these `sizes`, took `seconds`."""
        for sort, size in sizes.items():
            fitting = size * load * min(budget / max(seconds, 1e-9), _MOST_GROWTH)
            # A small batch is mostly overhead, and so is no evidence against larger ones.
            self._sizes[sort] = fitting if seconds > budget else max(fitting, self._sizes.get(sort, size))
