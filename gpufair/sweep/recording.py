"""What a run leaves in `sweeps/`: its sweep file, its plan and versions, and all that is needed to repeat it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpufair.store import Store, read_records, read_rows
from gpufair.store.records import keep_file, write_record
from gpufair.sweep.planning.plan import Plan, Planner
from gpufair.sweep.planning.repeat import imported_files, repeat_files
from gpufair.sweep.planning.spec import REPEAT_FILE
from gpufair.sweep.worker.survey import library_versions, own_software


@dataclass(frozen=True)
class RunRecord:
    store: Store
    run: str
    planner: Planner
    plan: Plan
    device: str

    def keep_if_new(self) -> None:
        """Record a run that had nothing to do, but only if it asked for something else than the last one."""
        for last in read_records(self.store)[-1:]:
            kept = self.store.path / "sweeps" / last["run"] / REPEAT_FILE
            is_same = kept.is_file() and kept.read_bytes() == self._files[REPEAT_FILE]
            if is_same and last["sweep_file"] == (self.planner.spec.text or ""):
                return
        self.keep_sweep({})
        self.keep_imported()

    def keep_sweep(self, machines: Mapping[str, Any]) -> None:
        if text := self.planner.spec.text:
            keep_file(self.store, f"{self.run}.toml", text.encode())
        self._keep(self._files)
        self.keep_facts(machines)

    def keep_facts(self, machines: Mapping[str, Any]) -> None:
        facts = {
            "device": self.device,
            "keep": self.plan.keep,
            "software": own_software(),
            "libraries": library_versions(self.planner.parts.values()),
            "workers": machines,
            "plan": self.plan.describe(),
        }
        write_record(self.store, self.run, self.planner.spec.text or "", facts)

    def keep_imported(self) -> None:
        """Keep the modules that the user's code was seen to import, in this run or an earlier one."""
        parts, files = self.planner.parts, dict[str, bytes]()
        for rows in read_rows(self.store, ["own_parts"]) if parts else ():
            for read in map(json.loads, rows["own_parts"].unique().drop_null().to_pylist()):
                for label in read.keys() & parts.keys():
                    files.update(imported_files(parts[label], read[label]))
        self._keep(files)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return repeat_files(self.plan, self.planner.parts)

    def _keep(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            keep_file(self.store, f"{self.run}/{name}", content)
