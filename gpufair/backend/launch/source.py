"""Finding the kernels' source, and reading from it the layout of their arguments."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpufair.core import DeviceError

_SCALARS = {
    "float": np.float32,
    "int": np.int32,
    "u32": np.uint32,
    "i64": np.int64,
    "u64": np.uint64,
    "double": np.float64,
}
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_FIELD = re.compile(r"(?:const )?(\w+)(\*?) (\w+)(?:\[(\d+)\])?(?: of (.+))?")


def installed_folder() -> Path | None:
    """Return where the build put the host library and the source that it was made from."""
    spec = find_spec("gpufair_kernels")
    return Path(next(iter(spec.submodule_search_locations))) if spec and spec.submodule_search_locations else None


def source_folder() -> Path:
    """Return the checkout's `kernels/` when running from one, else the installed copy."""
    checkout = Path(__file__).parents[3] / "kernels"
    folder = checkout if (checkout / "scoring.cu").is_file() else installed_folder()
    if folder is None:
        raise DeviceError("The kernels' source is missing from this installation. Install gpufair again.")
    return folder


def program_names() -> list[str]:
    return sorted(path.stem for path in source_folder().glob("*.cu"))


def join_source(path: Path) -> str:
    """Return a file with its headers pasted in, each once. CuPy's compile cache would not see a header change."""
    seen = set()

    def expand(file: Path) -> str:
        if file in seen:
            return ""
        seen.add(file)
        text = file.read_text(encoding="utf-8").replace("#pragma once\n", "")
        return _INCLUDE.sub(lambda include: expand((file.parent / include[1]).resolve()), text)

    return expand(path.resolve())


class Field(NamedTuple):
    name: str
    type: str
    is_pointer: bool
    shape: tuple[int, ...]
    row_length: list[str]  # for a workspace's array, the factors of its length


class Program:
    """The joined source of one `.cu` file.

    A struct that Python fills or reads declares one field per line, before any blank line or function.
    """

    def __init__(self, source: str, name: str = "") -> None:
        self.source = source
        self.name = name
        self.defined = frozenset(re.findall(r"^#define (\w+)$", source, re.MULTILINE))
        self.kernels: dict[str, str] = dict(re.findall(r"^KERNEL\((\w+), (\w+)\)", source, re.MULTILINE))
        self.fields = cache(self._fields)
        self.dtype = cache(self._dtype)
        self.constant = cache(self._constant)

    def source_of(self, kernel: str) -> str:
        """Return the source with no other kernel, which compiles in a fraction of the time."""
        return re.sub(
            rf"^KERNEL\((?!{kernel},)(\w+), (\w+)\)", r"DEVICE void \1(const \2& args)", self.source, flags=re.MULTILINE
        )

    def _constant(self, name: str) -> int:
        return int(self._find(rf"^constexpr int {name} = (\d+);"))

    def _fields(self, struct: str) -> list[Field]:
        body = re.sub(r" *//.*", "", self._find(rf"^struct {struct} {{\n((?:.+\n)+?)(?:\n|}};)"))
        body = re.sub(r"ARRAY\((\w+), (\w+), (.+)\)", r"\1* \2 of \3", re.sub(r"SIZE\((\w+)\)", r"i64 \1", body))
        fields = []
        for declaration in body.split(";")[:-1]:
            matched = _FIELD.fullmatch(declaration.strip())
            if matched is None:
                raise TypeError(f"Cannot read the field {declaration.strip()!r} of {struct}.")
            kind, star, name, count, length = matched.groups()
            shape = (int(count),) if count else ()
            row_length = length.split(" * ") if length else []
            fields.append(Field(name, kind, bool(star), shape, row_length))
        return fields

    def _dtype(self, name: str) -> np.dtype[Any]:
        if name == "Weight":
            name = "i64" if "WEIGHTED" in self.defined else "u32"
        if name in _SCALARS:
            return np.dtype(_SCALARS[name])
        fields = [(f.name, np.uint64 if f.is_pointer else self.dtype(f.type), f.shape) for f in self.fields(name)]
        return np.dtype(fields, align=True)

    def _find(self, pattern: str) -> str:
        found = re.search(pattern, self.source, re.MULTILINE)
        if found is None:
            raise LookupError(f"Nothing in the kernels' source matches {pattern}")
        return found[1]


@cache
def load_program(name: str, *wanted: str) -> Program:
    """Return a program, built with those of the `wanted` names that are among its variants."""
    variants = [variant for variant in variants_of(name) if variant in wanted]
    if tuple(variants) != wanted:
        return load_program(name, *variants)
    source = "".join(f"#define {variant}\n" for variant in variants) + join_source(source_folder() / f"{name}.cu")
    return Program(source, "-".join([name, *variants]))


@cache
def variants_of(name: str) -> list[str]:
    """Return the macros that a program can be built with or without, from its "Variants:" line."""
    text = (source_folder() / f"{name}.cu").read_text(encoding="utf-8")
    return " ".join(re.findall(r"^// Variants:(.*)", text, re.MULTILINE)).split()


@cache
def program_with(kernel: str) -> str:
    """Return the name of the program that has a kernel."""
    declared = f"\nKERNEL({kernel},"
    return next(path.stem for path in source_folder().glob("*.cu") if declared in path.read_text(encoding="utf-8"))
