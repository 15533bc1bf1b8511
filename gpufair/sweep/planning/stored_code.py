"""The code that a store's sweep names. It may be someone else's, so it runs only with --trust-code."""

import json
from typing import Any

from gpufair.api.own_parts import as_generator
from gpufair.core import InputError
from gpufair.generators import Generator
from gpufair.methods import Method
from gpufair.metrics import Score
from gpufair.store import Store, read_rows
from gpufair.store.schema import CODE, distinct_rows, generator_of, own_label
from gpufair.sweep.planning.own_part import OwnPart
from gpufair.sweep.planning.spec import GeneratedTable, Pickled, Spec
from gpufair.sweep.planning.user_code import UserCode


def is_code(given: Any) -> bool:
    """Tell whether a method, generator or score of a sweep file would have to be imported or unpickled."""
    return isinstance(given, Pickled) or (isinstance(given, str) and ":" in given)


def stored_code(spec: Spec) -> list[str]:
    """Name the code that a sweep would run, if the sweep comes from a store."""
    generators = [table.generator for _, table in spec.graphs if isinstance(table, GeneratedTable)]
    named = [*(table.name for _, table in spec.methods), *generators, *spec.scores] if spec.stored_in else []
    return list(dict.fromkeys(_name_of(given) for given in named if is_code(given)))


def refuse_stored_code(spec: Spec) -> None:
    if names := stored_code(spec):
        raise InputError(
            f"This sweep comes from a store, and would run its code: {', '.join(names)}. That code is in "
            f"{spec.folder}. If you trust it, add --trust-code, or in Python trust_code=True."
        )


def stand_in(role: str, given: str | Pickled, spec: Spec, store: Store) -> tuple[OwnPart, Any]:
    """Return a part and a record that let a dry run list the jobs of stored code without loading that code."""
    name = _name_of(given)
    record: Method | Generator | Score
    if role == "method":
        engines = [table.engine or "custom" for _, table in spec.methods if table.name == given]
        record = Method(name=name, engines=dict.fromkeys(engines, _not_loaded))
    elif role == "generator":
        record = Generator(name=name, sample=_not_loaded)
    else:
        name = name.rpartition(":")[2].rpartition(".")[2]
        record = Score(name=name, compute=_not_loaded)
    part = OwnPart(role, name, "", UserCode([], {}), str(spec.folder), _stored_revision(role, name, store))
    return part, as_generator(record) if role == "generator" else record


def _name_of(given: str | Pickled) -> str:
    return given.name if isinstance(given, Pickled) else given


def _not_loaded(graph: object = None, *, seed: int, **parameters: Any) -> Any:
    raise AssertionError("A stand-in for a store's code is only for listing jobs.")


def _stored_revision(role: str, name: str, store: Store) -> str:
    """Return the revision that a store's rows give a user's part, or "" if there are no such rows."""
    columns = ["method", "method_revision", "graph_revision", "own_parts"]
    for rows in read_rows(store, columns):
        for row in distinct_rows(rows)[0]:
            own_parts = json.loads(row["own_parts"] or "{}")
            if role == "method" and row["method"] == name:
                return str(row["method_revision"])
            if role == "generator" and generator_of(row["graph_revision"]) == name:
                return str(row["graph_revision"].rpartition("-")[2])
            if role == "score" and own_label(role, name) in own_parts:
                return str(own_parts[own_label(role, name)].get(CODE, ""))
    return ""
