"""How many graphs and runs of a method are used for the findings that need each node's score."""

MOST_GRAPHS = 3
# Instability is measured on this many runs, however large the graph is.
INSTABILITY_RUNS = 17
_MOST_LABELS = 60_000
_MOST_RUNS = 30


def n_first_runs(n_nodes: int) -> int:
    return int(min(max(_MOST_LABELS // n_nodes, 1), _MOST_RUNS))
