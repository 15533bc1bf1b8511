"""The barbell, as text and as an answer, and a way to put text in files."""

import re
import shlex
from itertools import count

import pytest

EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
TRUTH = [0, 0, 0, 1, 1, 1]


def lines(pattern="{} {}", rows=EDGES):
    return "".join(pattern.format(*row) + "\n" for row in rows)


def labels(pattern="{} {}", values=TRUTH):
    return lines(pattern, list(enumerate(values)))


def named_edges(graph):
    return {frozenset(pair) for pair in graph.node_ids[graph.edges].tolist()}


def groups(data):
    """Return the true communities as sets of ids."""
    return {frozenset(data.graph.node_ids[data.truth == number].tolist()) for number in range(data.n_true_communities)}


def true_sets(data):
    """Return the true communities as sets of ids, whether or not they overlap."""
    return set(map(frozenset, data.truth.sets(data.graph.node_ids))) if data.overlaps else groups(data)


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a new file, and return its path."""
    numbers = count()

    def write(content, name=None):
        path = tmp_path / (name or f"file{next(numbers)}.txt")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def as_options(words):
    """Parse options as the command line does, and return those that were given as keywords of `evaluate`."""
    words, options = shlex.split(words), {}
    while words:
        name = words.pop(0).removeprefix("--").replace("-", "_")
        is_switch = not words or words[0].startswith("--")
        options[name.removeprefix("no_")] = not name.startswith("no_") if is_switch else words.pop(0)
    if "columns" in options:
        options["columns"] = options["columns"].split(",")
    if "predicted_column" in options:
        options["predicted_columns"] = options.pop("predicted_column")
    return options


def advice_in(refusal):
    """Return what a message says that each set of options reads, by those options."""
    message = str(refusal.value)
    advice = dict(re.findall(r"(--[\w-]+(?: '[^']*'| [^\s.]\S*)*?) reads (.*?)\.(?= |$)", message))
    assert set(re.findall(r"--[\w-]+", message)) == set(re.findall(r"--[\w-]+", " ".join(advice))), "untried advice"
    return advice
