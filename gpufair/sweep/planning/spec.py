"""Reading a sweep from a file, a dict or a store.

An *axis* is a list of values to try. A table with axes is spelt out as one table for each combination of their values.
"""

import json
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gpufair.core import InputError, unknown_name
from gpufair.core.grid import MOST_COMBINATIONS, grid_points
from gpufair.generators import GENERATORS
from gpufair.store import Store

_PRESETS = Path(__file__).parents[1] / "presets"
# A list is these keys' own value, not an axis.
_NOT_AXES = ("seeds", "columns")
FILE_KEYS = ("file", "truth", "groups")
_GRAPH_KEYS = ("generator", "dataset", "file", "data")
# In a store, the folder of each run has this file, which repeats the run with nothing from outside the store.
REPEAT_FILE = "sweep.json"

_Seed = Annotated[int, Field(ge=0, lt=2**63 - MOST_COMBINATIONS)]
_Seeds = Annotated[int, Field(ge=1, le=10**8)] | Annotated[list[_Seed], Field(min_length=1)]
_Seconds = Annotated[float, Field(gt=0)]
_Text = Annotated[str, Field(min_length=1)]
_Tables = Annotated[list[dict[str, Any]], Field(min_length=1)]
_EXPECTED = {
    "seeds": "a number of runs from 1 to 100,000,000, or a list of seeds",
    "seed": "a whole number of 0 or more",
    "instances": f"a whole number from 1 to {MOST_COMBINATIONS:,}",
    "timeout": "a number of seconds above 0, or inf",
    "graphs": "one or more tables headed [[graphs]]",
    "scores": 'a list such as ["module:function"]',
    "keep": '"all" or "scores"',
    "python_path": "a list of folders",
    "file": "a path in quotes",
    "methods": "one or more tables headed [[methods]]",
}


class _Table(BaseModel):
    """Keys beyond the declared ones are parameters or reading options, which their owners check."""

    model_config = ConfigDict(strict=True, extra="allow", frozen=True)

    @property
    def others(self) -> dict[str, Any]:
        return self.model_extra or {}


class _Top(_Table):
    seeds: _Seeds = 1
    timeout: _Seconds = 3600.0
    engine: _Text = "auto"
    keep: Literal["all", "scores"] = "all"
    scores: list[Any] = []
    python_path: list[_Text] = []
    graphs: _Tables
    methods: _Tables


class GeneratedTable(_Table):
    generator: Any
    instances: Annotated[int, Field(ge=1, le=MOST_COMBINATIONS)] = 1
    seed: _Seed = 0
    name: _Text | None = None


class LoadedTable(_Table):
    file: _Text | dict[str, _Text] | None = None
    dataset: _Text | None = None
    data: Any = None
    truth: Any = None
    truth_column: _Text | int | list[_Text | int] | None = None
    name: _Text | None = None


class MethodTable(_Table):
    name: Any
    engine: _Text | None = None
    matching: _Text = "greedy"
    seeds: _Seeds
    timeout: _Seconds


@dataclass(frozen=True)
class Pickled:
    """A function or a record that a store keeps, because it was in no file."""

    name: str
    path: Path


@dataclass(frozen=True)
class Spec:
    """A sweep, with a table for each point of its axes. Each comes with its place in the file, for messages.

    Attributes
    ----------
    text
        The TOML file's text, with absolute paths cut short for the store. None if the sweep has no such file.
    stored_in
        The store that the sweep was read from, if any. It may be someone else's, and so may any code that it names.
    """

    text: str | None
    folder: Path
    engine: str
    keep: str
    scores: list[Any]
    python_path: list[Path]
    graphs: list[tuple[str, GeneratedTable | LoadedTable]]
    methods: list[tuple[str, MethodTable]]
    stored_in: Store | None


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def preset_text(name: str) -> str:
    """Return the sweep file that a preset stands for."""
    if name not in preset_names():
        raise unknown_name("preset", name, preset_names())
    return (_PRESETS / f"{name}.toml").read_text(encoding="utf-8")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Begin the message of any `InputError` with the place in the sweep file that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def read_spec(given: str | os.PathLike[str] | Mapping[str, Any], *, engine: str | None = None) -> Spec:
    """Read a sweep file, a preset, a dict laid out as a file is, or a store's latest sweep."""
    source = "The sweep" if isinstance(given, Mapping) else str(given)
    text, folder, document = (None, Path.cwd(), _plain(given)) if isinstance(given, Mapping) else _read_file(source)
    with located(source):
        for key in document.keys() - _Top.model_fields.keys():
            raise unknown_name("key", key, _Top.model_fields)
        # A dict may list a method, or a graph in memory, without a table around it.
        for section, key in (("graphs", "data"), ("methods", "name")) if isinstance(given, Mapping) else ():
            if isinstance(document.get(section), list):
                document[section] = [one if type(one) is dict else {key: one} for one in document[section]]
        top = _check(_Top, document)
    python_path = [folder / path for path in top.python_path]
    stored_in = None if isinstance(given, Mapping) else _store_around(folder)
    text = text and _without_absolute_paths(text, top)
    spec = Spec(text, folder, engine or top.engine, top.keep, top.scores, python_path, [], [], stored_in)
    for number, table in enumerate(top.graphs, 1):
        with located(place := f"{source}, [[graphs]] {number}"):
            if sum(key in table for key in _GRAPH_KEYS) != 1:
                raise InputError("Give exactly one of generator, dataset and file, or in Python data.")
            grids = (grid_points(_lists_nested(paired), _NOT_AXES) for paired in _pairs(table, folder))
            for point in chain.from_iterable(grids):
                graph = _check(GeneratedTable, point) if "generator" in table else _check(LoadedTable, point)
                spec.graphs.append((place, graph))
    for number, table in enumerate(top.methods, 1):
        with located(place := f"{source}, [[methods]] {number}"):
            for point in grid_points({"seeds": top.seeds, "timeout": top.timeout, **table}, _NOT_AXES):
                spec.methods.append((place, _check(MethodTable, point)))
    return spec


def shortened(value: Any) -> Any:
    """Cut an absolute path so that it begins one folder above its first `*`, or else above its file."""
    if isinstance(value, list):
        return list(map(shortened, value))
    if not (isinstance(value, str) and Path(value).is_absolute()):
        return value
    steps = Path(value).parts[1:]
    first_kept = next((index for index, step in enumerate(steps) if "*" in step), len(steps) - 1) - 1
    return "/".join(steps[max(first_kept, 0) :])


def _without_absolute_paths(text: str, top: _Top) -> str:
    def paths_in(value: Any) -> Iterator[str]:
        if isinstance(value, list | dict):
            for entry in value.values() if isinstance(value, dict) else value:
                yield from paths_in(entry)
        elif isinstance(value, str) and Path(value).is_absolute():
            yield value

    typed = [top.python_path, *(table.get(key) for table in top.graphs for key in FILE_KEYS)]
    for path in paths_in(typed):
        for quote in "\"'":
            text = text.replace(f"{quote}{path}{quote}", f"{quote}.../{shortened(path)}{quote}")
    return text


def _store_around(folder: Path) -> Store | None:
    """Return the store in whose `sweeps/` a folder lies."""
    stores = (Store(one.parent) for one in (folder, *folder.parents) if one.name == "sweeps")
    return next((store for store in stores if store.exists), None)


def _read_file(source: str) -> tuple[str | None, Path, dict[str, Any]]:
    path = Path(source).expanduser()
    if Store(path).exists:
        kept = sorted(
            path.glob(f"sweeps/*/{REPEAT_FILE}"), key=lambda file: (file.parent.name[:15], file.stat().st_mtime)
        )
        if not kept:
            raise InputError(f"{source} cannot repeat its sweep yet. Run that sweep in it once more.")
        path = kept[-1]
    elif path.suffix == ".toml" and path.parent.name == "sweeps" and (path.with_suffix("") / REPEAT_FILE).is_file():
        path = path.with_suffix("") / REPEAT_FILE
    folder = path.absolute().parent
    if not path.is_file():
        if source not in preset_names():
            raise InputError(f"There is no sweep file {source}, and no such preset: {', '.join(preset_names())}.")
        path = _PRESETS / f"{source}.toml"

    def revive(table: dict[str, Any]) -> Any:
        return Pickled(table["name"], folder / table["pickle"]) if table.keys() == {"name", "pickle"} else table

    with located(source):
        try:
            text = path.read_text(encoding="utf-8-sig")
            if path.name == REPEAT_FILE:
                document = json.loads(text, object_hook=revive)
                if document.get("keep") == "scores" and any("file" in table for table in document["graphs"]):
                    raise InputError(
                        'Its sweep had keep = "scores", so it lacks the graphs. Use the sweep file itself.'
                    )
                return None, folder, document
            return text, folder, tomllib.loads(text)
        except InputError:
            raise
        except UnicodeDecodeError:
            raise InputError("This is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, ValueError) as error:
            raise InputError(
                f"This cannot be read as {'JSON' if path.name == REPEAT_FILE else 'TOML'}: {error}."
            ) from None


def _plain(value: Any, key: str = "") -> Any:
    """Return a dict's paths, tuples, ranges and NumPy numbers as a file would have them. Graphs and labels stay."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key in ("data", "truth", "groups"):
        is_paths = isinstance(value, list | tuple) and value and isinstance(value[0], os.PathLike)
        return list(map(os.fspath, value)) if is_paths else value
    if isinstance(value, Mapping):
        return {name: _plain(entry, name) for name, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(map(_plain, value)) if isinstance(value, list | tuple | range) else value


def _pairs(table: Mapping[str, Any], folder: Path) -> Iterator[dict[str, Any]]:
    """Yield a table for each of a list of graphs, with the truth, the groups' file and the name that go with it."""
    key = next(key for key in _GRAPH_KEYS if key in table)
    graphs = table[key]
    is_listed = isinstance(graphs, list | tuple) and key != "generator"
    # A graph in memory may itself be a list, of edges.
    if not is_listed or (key == "data" and graphs and _is_edge(graphs[0])):
        yield {name: [value] if _is_in_memory(name, value, folder) else value for name, value in table.items()}
        return
    if key == "data" and isinstance(table.get("name"), str):
        # Graphs in memory under one name are a collection, and their places in the list are its members.
        listed = (name for name in (key, "truth", "groups") if isinstance(table.get(name), list | tuple))
        by_member = (name for name in listed if name != "groups" or not _are_attributes(table[name], folder))
        yield {**table, **{name: dict(enumerate(table[name])) for name in by_member}}
        return
    paired = {
        name: table[name] for name in (key, "truth", "groups", "name") if isinstance(table.get(name), list | tuple)
    }
    if _are_attributes(paired.get("groups", ()), folder):
        paired.pop("groups", None)
    if not graphs:
        raise InputError(f"{key} is an empty list, which leaves nothing to run.")
    for name, values in paired.items():
        if len(values) != len(graphs) and 1 not in (len(values), len(graphs)):
            raise InputError(
                f"{key} lists {len(graphs):,} and {name} lists {len(values):,}, but they pair up in order."
            )
    for index in range(max(map(len, paired.values()))):
        yield {**table, **{name: [values[index % len(values)]] for name, values in paired.items()}}


def _are_attributes(groups: Iterable[Any], folder: Path) -> bool:
    """Tell whether `groups` names node attributes, which apply to every graph, and not one file for each graph."""
    return all(isinstance(name, str) and not (folder / name).is_file() for name in groups)


def _is_edge(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and len(value) > 0 and np.isscalar(value[0])


def _is_in_memory(key: str, value: Any, folder: Path) -> bool:
    """Tell a list that is a graph or a partition from one that is an axis of files or attributes."""
    if key not in ("data", "truth", "groups") or not isinstance(value, list):
        return False
    if key == "groups" and all(isinstance(entry, list) and set(map(type, entry)) == {str} for entry in value):
        return False
    if key == "data" or not all(isinstance(entry, str) for entry in value):
        return True
    return len(set(value)) < len(value) and not any((folder / entry).is_file() for entry in set(value))


def _lists_nested(table: Mapping[str, Any]) -> dict[str, Any]:
    """Wrap each list that is one value in another, so that it is no axis. These are shares, truths and attributes."""
    if "generator" in table:
        listed = {one.name for model in GENERATORS.all().values() for one in model.all_parameters if one.is_list}
    else:
        keys = "groups", "groups_column", "truth_column"
        listed = {key for key in keys if isinstance(table.get(key), list) and len(table[key]) > 1}
    return {
        key: [value] if key in listed and isinstance(value, list) and list not in map(type, value) else value
        for key, value in table.items()
    }


_Model = TypeVar("_Model", bound=_Table)


def _check(model: type[_Model], table: Mapping[str, Any]) -> _Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        expected = _EXPECTED.get(key, "a name in quotes")
        if key not in table:
            raise InputError(f"{key} is missing. Give {expected}.") from None
        found = "" if isinstance(table[key], dict) else f", not {table[key]!r}"
        raise InputError(f"{key} must be {expected}{found}.") from None
