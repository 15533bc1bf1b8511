"""What the driver knows of a job's row before the job runs."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from gpufair.methods.method import REPAIR
from gpufair.store import as_json, with_matching
from gpufair.store.graphs import attributes_digest
from gpufair.store.schema import CODE, own_label
from gpufair.store.upkeep import GRAPH_NAMES
from gpufair.sweep.planning.currency import ATTRIBUTES
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.planning.plan import Plan
from gpufair.sweep.scheduling.backlog import Piece
from gpufair.sweep.scheduling.graph_supply import GraphSupply


class Rows:
    def __init__(
        self, plan: Plan, graphs: GraphSupply, parts: Mapping[str, OwnPart], libraries: Mapping[str, str]
    ) -> None:
        self._plan, self._graphs, self._parts, self._libraries = plan, graphs, parts, libraries
        self._attributes = cache(lambda index: (data := plan.graphs[index].data) and attributes_digest(data.graph))

    def planned(self, piece: Piece) -> dict[str, Any]:
        """Return the columns of jobs that cannot run."""
        assert piece.setting is not None
        graph, setting = self._plan.graphs[piece.graph], self._plan.settings[piece.setting]
        return {
            **dict(zip(GRAPH_NAMES, graph.stored_names, strict=True)),
            "graph_key": graph.key,
            "graph_revision": graph.revision,
            "graph_parameters": graph.parameters_json,
            "graph_seed": graph.seed,
            "method": setting.method.name,
            "method_key": setting.key,
            "method_revision": setting.revision,
            "engine": setting.engine_name,
            "parameters": as_json(setting.shown_parameters),
            "given_true_k": setting.given_true_k,
            **setting.uses(False, False),
            "own_parts": {},
        }

    def running(self, piece: Piece, parameters: Mapping[str, Any], on_gpu: bool) -> dict[str, Any]:
        """Return the columns of jobs that a lane is to run with these parameters."""
        assert piece.setting is not None
        facts, setting = self._graphs.facts(piece.graph), self._plan.settings[piece.setting]
        return {
            **self.planned(piece),
            **vars(facts),
            **setting.uses(facts.has_weights, facts.has_direction),
            "parameters": as_json(with_matching(parameters, setting.matching)),
            "detect_device": "cuda" if on_gpu else "cpu",
            "libraries": setting.versions(self._libraries),
            **piece.detection,
            "own_parts": self._own_parts(piece, own_label("method", setting.method.name)),
        }

    def _own_parts(self, piece: Piece, method: str) -> dict[str, dict[str, str]]:
        """Return what a row rests on beyond its key: files, node attributes, and the code of the user's scores."""
        graph, parts = self._plan.graphs[piece.graph], {}
        if self._plan.settings[piece.setting or 0].repair and (digest := self._attributes(piece.graph)):
            parts[REPAIR] = {ATTRIBUTES + graph.key: digest}
        for label, part in self._parts.items():
            if label == method or part.role == "score":
                read = piece.detection.get("own_parts", {}).get(label, {})
                parts[label] = {CODE: part.revision} if part.role == "score" else dict(read)
                if digest := self._attributes(piece.graph):
                    parts[label][ATTRIBUTES + graph.key] = digest
            elif graph.generator and label == own_label("generator", graph.generator.name):
                parts[label] = dict(self._graphs.inputs(piece.graph))
        return parts
