"""Jobs that need no detection, because the store has their labels under another matching."""

import json
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpufair.store import Store, read_rows
from gpufair.store.label_lists import from_lists
from gpufair.store.labels import read_labels
from gpufair.store.upkeep import can_be_scored
from gpufair.sweep.planning.job_states import JobStates
from gpufair.sweep.scheduling.backlog import Piece

_DETECTION = ("detect_seconds", "detect_device", "libraries", "own_parts")


def borrow_labels(store: Store, states: JobStates) -> Iterator[Piece]:
    """Mark those jobs as borrowing at once, and return their pieces, whose labels are read as they are taken."""
    twins = {key: index for index, setting in enumerate(states.plan.settings) for key in setting.twin_keys}
    lenders, keys = [], pa.array(twins, pa.string())
    for rows in read_rows(store, ["job", "graph_key", "method_key", "seed", "labels_part", "n_nodes", *_DETECTION]):
        rows = rows.filter(pc.is_in(rows["method_key"], keys))
        rows = rows.filter(can_be_scored(store, rows))
        positions, graphs, settings, columns = states.locate(rows, twins)
        chosen = states.borrow(graphs, columns)
        rows = rows.take(positions[chosen]).append_column("graph", pa.array(graphs[chosen]))
        lenders.append(rows.append_column("setting", pa.array(settings[chosen])))
    return (piece for rows in lenders for piece in _pieces(store, rows))


def _pieces(store: Store, rows: pa.Table) -> Iterator[Piece]:
    for part in rows["labels_part"].unique().to_pylist():
        members = rows.filter(pc.equal(rows["labels_part"], part))
        for positions, labels in read_labels(store.part("labels", part), members["job"].combine_chunks()):
            jobs = zip(members.take(positions).to_pylist(), labels, strict=True)
            for (graph, setting, *detection), run in groupby(
                jobs, lambda job: [job[0][key] for key in ("graph", "setting", *_DETECTION)]
            ):
                found, partitions = zip(*run, strict=True)
                columns = dict(zip(_DETECTION, detection, strict=True))
                columns["own_parts"] = json.loads(columns["own_parts"] or "{}")
                seeds, stacked = (
                    np.array([job["seed"] for job in found]),
                    from_lists(pa.array(partitions, labels.type), found[0]["n_nodes"]),
                )
                yield Piece(graph, setting, seeds, stacked, columns)
