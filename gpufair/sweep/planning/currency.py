"""Whether a stored row was made from what a sweep has today."""

import json
import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gpufair.methods.method import REPAIR
from gpufair.store import Store, read_records
from gpufair.store.graphs import attributes_digest
from gpufair.store.rescoring import OwnScore
from gpufair.store.schema import CODE, SCORES_REVISION, generator_of
from gpufair.store.sources import Source
from gpufair.store.upkeep import Verdict, judged_parts
from gpufair.sweep.planning.graphs import PlannedGraph
from gpufair.sweep.planning.inputs import file_digests
from gpufair.sweep.planning.own_part import LoadedPart, OwnPart

# In `own_parts`, the input that stands for the node attributes of the row's graph.
ATTRIBUTES = "the node attributes of "


@dataclass(frozen=True)
class Holdings:
    """What a store has beside a sweep: who made its other graphs, by name, and the engines of each method's rows."""

    makers: Mapping[str, set[str]]
    engines: Mapping[str, set[str]]


class Currency:
    """A sweep's judgement of stored rows. See `gpufair.store.upkeep.Current`.

    Attributes
    ----------
    read_digests
        Returns the digests of files as the workers see them.
    libraries
        The versions that rows must have, by graph, its parameters and method key, where they would be pooled.
    """

    def __init__(
        self,
        store: Store,
        graphs: Sequence[PlannedGraph],
        typed_names: Mapping[str, str],
        method_revisions: Mapping[str, str],
        parts: Mapping[str, OwnPart],
    ) -> None:
        self.read_digests: Callable[[Sequence[str]], Sequence[str]] = file_digests
        self.libraries: dict[tuple[str, str, str], str] = {}
        self.graph_names = {graph.key: graph.stored_names for graph in graphs}
        self._store, self._method_revisions, self._parts = store, method_revisions, parts
        self._digests: dict[str, str] = {}
        self._recipes = {(graph.maker, graph.parameters_json): graph.revision for graph in graphs if graph.generator}
        loaded = [(graph, graph.source) for graph in graphs if graph.source]
        self._identities = {source.identity for _, source in loaded}
        self._files = {source.files[key]: digest for _, source in loaded for key, digest in source.digests.items()}
        self._typed = {(typed_names[graph.key], _typed_source(graph.table)) for graph, _ in loaded}
        self._attributes = {
            ATTRIBUTES + graph.key: attributes_digest(graph.data.graph) for graph, _ in loaded if graph.data
        }

    def judge(self, row: Mapping[str, Any]) -> Verdict:
        graph, method = row["graph"], row["method"]
        recipe = self._recipes.get((generator_of(row["graph_revision"]), row["graph_parameters"]))
        is_known = (row["is_planned"] or recipe is not None) and method in self._method_revisions
        if not row["is_planned"] and (recipe not in (None, row["graph_revision"]) or self._is_edited(row)):
            return Verdict(graph, is_known)
        if self._method_revisions.get(method, row["method_revision"]) != row["method_revision"]:
            return Verdict(method, is_known)
        version = self.libraries.get((graph, row["graph_parameters"], row["method_key"]))
        if version and row["libraries"] not in (None, version):
            return Verdict(f"The library of {method} (from {row['libraries']} to {version})", is_known)
        own_parts = json.loads(row["own_parts"] or "{}")
        if row["is_planned"] and not own_parts.get(REPAIR, {}).items() <= self._attributes.items():
            return Verdict("A node attribute", is_known)
        # A finished job whose scores have changed is only scored again, if its labels were kept.
        is_redone = row["has_scores_alone"] and is_known
        lacks_score = any(label not in own_parts for label in self._parts if label.startswith("score "))
        if is_redone and (lacks_score or row["scores_revision"] != SCORES_REVISION):
            return Verdict("The set of scores", is_known)
        for label, inputs in own_parts.items():
            is_rescored = row["status"] == "ok" and label.startswith("score ") and not is_redone
            if not is_rescored and (change := self.changed_input(label, inputs)):
                return Verdict(change, is_known)
        return Verdict(None, is_known)

    def changed_input(self, label: str, inputs: Mapping[str, str]) -> str | None:
        """Name the first of these inputs of a user's part that is no longer as it was."""
        if (part := self._parts.get(label)) is None:
            return None
        paths = {key: str(Path(part.folder, key)) for key in inputs if key != CODE and not key.startswith(ATTRIBUTES)}
        if unknown := [path for path in paths.values() if path not in self._digests]:
            self._digests.update(zip(unknown, self.read_digests(unknown), strict=True))
        now: str | None
        for key, digest in inputs.items():
            if key in paths:
                now, subject = self._digests[paths[key]], f"{key}, which {part.name} reads,"
            elif key == CODE:
                now, subject = part.revision, part.name
            else:
                now, subject = self._attributes.get(key, digest), "A node attribute"
            if now != digest:
                return subject
        return None

    def own_scores(self) -> list[OwnScore]:
        """Return the sweep's own scores, ready to score stored labels in this process."""
        return [self._own_score(label, LoadedPart(part)) for label, part in self._parts.items() if part.role == "score"]

    def _own_score(self, label: str, loaded: LoadedPart) -> OwnScore:
        def compute(*arguments: Any) -> Any:
            with loaded.running():
                return loaded.record.compute(*arguments)

        def inputs(graph_key: str) -> dict[str, str]:
            digest = self._attributes.get(key := ATTRIBUTES + graph_key)
            return {**loaded.inputs.found, CODE: loaded.part.revision, **({key: digest} if digest else {})}

        score = replace(loaded.record, compute=compute)
        return OwnScore(score, inputs, lambda read: CODE in read and not self.changed_input(label, read))

    def _is_edited(self, row: Mapping[str, Any]) -> bool:
        """Tell whether the files of a graph that the sweep does not have now hold something else."""
        if row["graph_source"] is None:
            # The first format's rows have no source. The name and the run's sweep file must both match.
            return any((row["graph"], typed) in self._typed for typed in self._sources_of_runs.get(row["run"], ()))
        source = Source.parse(row["graph_source"])
        is_rewritten = any(
            self._files.get(source.files[key], digest) != digest for key, digest in source.digests.items()
        )
        return is_rewritten or source.identity in self._identities

    @cached_property
    def _sources_of_runs(self) -> dict[str, list[str]]:
        sources = {}
        for record in read_records(self._store):
            if "scores" not in record["plan"]:
                typed = map(_typed_source, tomllib.loads(record["sweep_file"])["graphs"])
                sources[record["run"]] = [
                    one for entry in typed for one in (entry if isinstance(entry, list) else [entry])
                ]
        return sources

    def holdings(self, damaged: Collection[Path]) -> Holdings:
        makers: dict[str, set[str]] = defaultdict(set)
        engines: dict[str, set[str]] = defaultdict(set)
        for part in judged_parts(self._store, "results", self, damaged):
            for row, verdict in zip(part.kinds, part.verdicts, strict=True):
                if row["status"] == "ok":
                    engines[row["method"]].add(row["engine"])
                if not (row["is_planned"] or verdict.change):
                    collection = row["graph_source"] and Source.parse(row["graph_source"]).collection
                    makers[row["graph"]].add(collection or generator_of(row["graph_revision"]) or row["graph_revision"])
        return Holdings(makers, engines)


def _typed_source(table: Mapping[str, Any]) -> Any:
    return table.get("file") or table.get("dataset")
