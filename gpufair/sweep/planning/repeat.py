"""The files with which a store can repeat a run elsewhere: its sweep in terms of the store, and the user's code."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gpufair.methods.setting import TRUE_K
from gpufair.store.schema import own_label
from gpufair.sweep.planning.inputs import file_digest, input_path
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.planning.plan import Plan, seed_ranges
from gpufair.sweep.planning.spec import REPEAT_FILE

# Where modules go that were imported from outside the sweep's folder.
_ELSEWHERE = "elsewhere"


def repeat_files(plan: Plan) -> dict[str, bytes]:
    """Return each file's content by its path in the run's folder."""
    parts = plan.parts
    files: dict[str, bytes] = {}
    references: dict[str, Any] = {}
    for number, (label, part) in enumerate(parts.items(), 1):
        for module, (path, source) in part.code.modules.items():
            files[module.replace(".", "/") + ("/__init__.py" if path.endswith("__init__.py") else ".py")] = source
        references[label] = part.source
        if isinstance(part.source, bytes):
            stem = f"{number}-{re.sub('[^A-Za-z0-9_]+', '-', part.name)[:60].strip('-')}"
            files[f"{stem}.pickle"] = part.source
            references[label] = {"name": part.name, "pickle": f"{stem}.pickle"}
            if part.text:
                files[f"{stem}.txt"] = part.text.encode()

    def reference(role: str, name: str) -> Any:
        return references.get(own_label(role, name), name)

    document = {
        **({} if plan.keeps_all else {"keep": plan.keep}),
        "scores": [references[label] for label, part in parts.items() if part.role == "score"],
        "python_path": [_ELSEWHERE],
        "graphs": [
            table | ({"generator": reference("generator", table["generator"])} if "generator" in table else {})
            for table in _graph_tables(plan)
        ],
        "methods": [
            {
                **_as_points(setting.parameters),
                **({setting.true_k_parameter: TRUE_K} if setting.true_k_parameter else {}),
                "name": reference("method", setting.method.name),
                "engine": setting.engine_name,
                "matching": setting.matching,
                "seeds": len(setting.seeds) if setting.seeds[-1] < len(setting.seeds) else setting.seeds.tolist(),
                "timeout": setting.timeout,
            }
            for setting in plan.settings
        ],
    }
    return files | {REPEAT_FILE: f"{json.dumps(document, indent=1, ensure_ascii=False)}\n".encode()}


def _as_points(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Wrap each list in another, because a sweep file reads a plain list as several values to try."""
    return {name: [value] if isinstance(value, list) else value for name, value in parameters.items()}


def _graph_tables(plan: Plan) -> Iterator[dict[str, Any]]:
    for (name, _), run in groupby(plan.graphs, lambda graph: graph.kind):
        first, *others = run
        if first.generator:
            for start, last in seed_ranges(np.array(sorted(graph.seed for graph in (first, *others)))):
                recipe = {"generator": first.generator.name, "seed": start, "instances": last - start + 1}
                yield {**_as_points(first.parameters), "name": name, **recipe}
        else:
            paths = {graph.member: f"../../graphs/{graph.key}.edges.parquet" for graph in (first, *others)}
            yield {"name": name, "file": paths.get(None, paths)}


def imported_files(part: OwnPart, inputs: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """Yield the modules that a part imported as it ran, if this machine has them and they have not changed.

    Data files are not copied: they can be large, and one can hold a secret.
    """
    for name, digest in inputs.items():
        if name.endswith(".py") and file_digest(path := Path(input_path(part.folder, name))) == digest:
            root = path.parent
            while (root / "__init__.py").is_file():
                root = root.parent
            is_outside = Path(name).is_absolute() or ".." in Path(name).parts
            yield f"{_ELSEWHERE}/{path.relative_to(root)}" if is_outside else name, path.read_bytes()
