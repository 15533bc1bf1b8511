"""Whether the inputs of the user's own code have changed since a row was made.

A row's `own_parts` has an entry for each of the user's parts that helped to make it. The entry gives a digest for each
input: a file that the part read, the node attributes of the graph, or for a score its own code.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gpufair.metrics import Score
from gpufair.store.inventory import Inventory, RowIndex
from gpufair.store.rescoring import OwnScore
from gpufair.store.schema import CODE, own_label
from gpufair.sweep.planning.inputs import input_path
from gpufair.sweep.planning.own_part import ATTRIBUTES, LoadedPart, OwnPart
from gpufair.sweep.planning.plan import Plan

ReadDigests = Callable[[Sequence[str]], Sequence[str]]


def stored_inputs(rows: RowIndex, parts: Mapping[str, OwnPart]) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Yield the label and the inputs of each entry that the rows have for one of these parts."""
    for text in rows.blocks["own_parts"].unique().drop_null().to_pylist():
        yield from ((label, inputs) for label, inputs in json.loads(text).items() if label in parts)


def graph_inputs(inventory: Inventory, plan: Plan) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """Yield the key of each stored graph that a user's generator made, with that generator's label and inputs."""
    for graph in plan.graphs:
        label = own_label("generator", graph.generator.name) if graph.generator else ""
        if label in plan.parts and graph.key in inventory.graphs:
            yield graph.key, label, inventory.graphs[graph.key]["inputs"] or {}


@dataclass(frozen=True)
class OwnInputs:
    """The present digests of the files that stored rows name, by path, and of each graph's node attributes."""

    parts: Mapping[str, OwnPart]
    files: Mapping[str, str]
    attributes: Mapping[str, str | None]

    @classmethod
    def read(
        cls, plan: Plan, entries: Iterator[tuple[str, Mapping[str, str]]], read_digests: ReadDigests
    ) -> "OwnInputs":
        """Hash the files that these entries name. An entry is a part's label with its stored inputs."""
        named = {(label, name) for label, inputs in entries for name in inputs if _is_file(name)}
        paths = sorted({input_path(plan.parts[label].folder, name) for label, name in named})
        files = dict(zip(paths, read_digests(paths), strict=True)) if paths else {}
        attributes = {ATTRIBUTES + graph.key: graph.attributes for graph in plan.graphs if graph.data}
        return cls(plan.parts, files, attributes)

    def change(self, label: str, inputs: Mapping[str, str]) -> str | None:
        """Name the first of these inputs of a user's part that is no longer as it was."""
        if (part := self.parts.get(label)) is None:
            return None
        for name, digest in inputs.items():
            if name == CODE and digest != part.revision:
                return part.name
            if name.startswith(ATTRIBUTES) and digest != self.attributes.get(name, digest):
                return "A node attribute"
            if _is_file(name) and digest != self.files.get(input_path(part.folder, name)):
                return f"{name}, which {part.name} reads,"
        return None

    def scores(self) -> list[OwnScore]:
        """Return the sweep's own scores, as rescoring in this process needs them."""
        return [self._score(label, LoadedPart(part)) for label, part in self.parts.items() if part.role == "score"]

    def _score(self, label: str, loaded: LoadedPart) -> OwnScore:
        def compute(*arguments: Any) -> Any:
            with loaded.running():
                return loaded.record.compute(*arguments)

        def load() -> Score:
            record: Score = loaded.record
            return replace(record, compute=compute)

        def inputs(graph_key: str) -> dict[str, str]:
            found = {**loaded.inputs.found, CODE: loaded.part.revision}
            if digest := self.attributes.get(ATTRIBUTES + graph_key):
                found[ATTRIBUTES + graph_key] = digest
            return found

        return OwnScore(loaded.part.name, load, inputs, lambda read: CODE in read and not self.change(label, read))


def _is_file(name: str) -> bool:
    return name != CODE and not name.startswith(ATTRIBUTES)
