"""What a run leaves in `sweeps/`: its sweep file, its plan and versions, and all that is needed to repeat it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpufair.store import Store, read_records
from gpufair.store.inventory import RowIndex
from gpufair.store.records import keep_file, write_record
from gpufair.sweep.planning.own_inputs import stored_inputs
from gpufair.sweep.planning.plan import Plan
from gpufair.sweep.planning.repeat import imported_files, repeat_files
from gpufair.sweep.planning.spec import REPEAT_FILE
from gpufair.sweep.worker.survey import library_versions, own_software


@dataclass(frozen=True)
class RunRecord:
    """`sweep_file` is the text of the sweep's TOML file, or empty if it has none."""

    store: Store
    run: str
    plan: Plan
    sweep_file: str
    device: str

    def is_same_as_last(self) -> bool:
        """Tell whether the store's latest run asked for the same as this one."""
        for last in read_records(self.store)[-1:]:
            kept = self.store.path / "sweeps" / last["run"] / REPEAT_FILE
            is_same_plan = kept.is_file() and kept.read_bytes() == self._files[REPEAT_FILE]
            return is_same_plan and bool(last["sweep_file"] == self.sweep_file)
        return False

    def keep_sweep(self, workers: Mapping[str, Any]) -> None:
        if self.sweep_file:
            keep_file(self.store, f"{self.run}.toml", self.sweep_file.encode())
        self._keep(self._files)
        self.keep_facts(workers)

    def keep_facts(self, workers: Mapping[str, Any]) -> None:
        facts = {
            "device": self.device,
            "keep": self.plan.keep,
            "software": own_software(),
            "libraries": library_versions(self.plan.parts.values()),
            "workers": workers,
            "plan": self._described_plan,
        }
        write_record(self.store, self.run, self.sweep_file, facts)

    def keep_imported(self, rows: RowIndex) -> None:
        """Keep the modules that the user's code was seen to import, in this run or an earlier one."""
        files: dict[str, bytes] = {}
        for label, inputs in stored_inputs(rows, self.plan.parts):
            files.update(imported_files(self.plan.parts[label], inputs))
        self._keep(files)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return repeat_files(self.plan)

    @cached_property
    def _described_plan(self) -> dict[str, Any]:
        return self.plan.describe()

    def _keep(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            keep_file(self.store, f"{self.run}/{name}", content)
