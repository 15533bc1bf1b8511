from itertools import count

import pytest

import gpufair
from analysis.made_up import write_store
from sweep.kit import command, sweep  # noqa: F401


@pytest.fixture
def store_of(tmp_path):
    """Return a function that writes rows as a new store."""
    numbers = count()
    return lambda rows: write_store(tmp_path / str(next(numbers)), rows)


@pytest.fixture
def report_on(store_of):
    return lambda rows: gpufair.Report(store_of(rows))
