"""Running a method's engine, with the two settings that are not the engine's own: `levels` and `repair`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpufair.backend import Device
from gpufair.core import Hierarchy, LabelBatch, Labels
from gpufair.core.arrays import distinct
from gpufair.methods.method import LEVELS, REPAIR, Method, Request, graph_for
from gpufair.methods.repair import repair_labels


def run_method(method: Method, engine: str, requests: Sequence[Request], device: Device) -> list[LabelBatch]:
    """Return each request's labels from one of the method's engines, as a hierarchy or repaired where it asks."""
    flat = [one for one in requests if not method.wants_levels(one.parameters)]
    partitions = iter(_partitions(method, engine, flat, device) if flat else ())
    return [
        _hierarchies(method, engine, one, device) if method.wants_levels(one.parameters) else next(partitions)
        for one in requests
    ]


def _partitions(method: Method, engine: str, requests: Sequence[Request], device: Device) -> list[LabelBatch]:
    wanted = [method.repair_in(one.parameters) for one in requests]
    plain = [
        one if attributes is None else _without(REPAIR, one) for one, attributes in zip(requests, wanted, strict=True)
    ]
    found = [LabelBatch.of(labels) for labels in method.engines[engine].run(plain, device)]
    for index, (one, attributes) in enumerate(zip(requests, wanted, strict=True)):
        if attributes is not None:
            found[index] = LabelBatch(repair_labels(one.graph, found[index], one.seeds, device, attributes))
    return found


def _hierarchies(method: Method, engine: str, request: Request, device: Device) -> LabelBatch:
    if library := method.engines[engine].library:
        library.require()
    graph = graph_for(method.engines[engine], request.graph)
    if graph.n_edges == 0:
        found = [[np.arange(graph.n_nodes, dtype=np.int32)] for _ in request.seeds]
    else:
        found = method.levels[engine](graph, request.seeds, device, **_without(LEVELS, request).parameters)
    return LabelBatch.join([_as_hierarchy(levels) for levels in found], device.arrays)


def _as_hierarchy(levels: Sequence[Labels]) -> Hierarchy:
    """Order nested partitions from the coarsest to the finest. Two with equally many communities are the same one."""
    by_count = {len(names): numbers for names, numbers in map(distinct, levels)}
    return Hierarchy([by_count[count] for count in sorted(by_count)])


def _without(name: str, request: Request) -> Request:
    return replace(request, parameters={key: value for key, value in request.parameters.items() if key != name})
