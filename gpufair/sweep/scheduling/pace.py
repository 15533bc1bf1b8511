"""How much work makes a task, learnt from the tasks before."""

from collections.abc import Hashable

# A task should take much longer than its overhead, yet be short enough that a kill loses little.
_LEAST_SECONDS = 0.5
_MOST_SECONDS = 10
# A task costs the scheduler and the driver some milliseconds each, so on a large cluster tasks are longer.
_MOST_TASKS_A_SECOND = 100
_MOST_GROWTH = 16


def target_seconds(n_devices: int, seconds_so_far: float, share_done: float) -> float:
    """Return how long a task should take. Near the start and the end that is less, so that devices finish together."""
    seconds_left = seconds_so_far * (1 - share_done) / max(share_done, 1e-9)
    wanted = min(seconds_so_far / 5, _MOST_SECONDS, seconds_left / 10)
    return max(_LEAST_SECONDS, wanted, n_devices / _MOST_TASKS_A_SECOND)


class Pace:
    """The jobs, or the graphs, that a device gets through in a second, for each class of them that cost alike."""

    def __init__(self) -> None:
        self._rates: dict[Hashable, float] = {}

    def rate(self, cost_class: Hashable) -> float | None:
        return self._rates.get(cost_class)

    def size(self, cost_class: Hashable, seconds: float, first_size: int = 1) -> int:
        """Return how many jobs or graphs take this long, or `first_size` if none has been timed."""
        rate = self.rate(cost_class)
        return max(1, first_size if rate is None else int(rate * seconds))

    def learn(self, cost_class: Hashable, count: int, seconds: float, target: float) -> None:
        """Take in that `count` of them took `seconds`, in a task that was meant to take `target`."""
        rate = count / max(seconds, target / _MOST_GROWTH)
        # A short task is mostly overhead, and so is no evidence against larger ones.
        is_short = seconds < target / 2
        self._rates[cost_class] = max(rate, self._rates.get(cost_class, 0)) if is_short else rate
