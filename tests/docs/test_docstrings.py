"""The examples in docstrings give what they show."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import gpufair

PACKAGE = Path(gpufair.__file__).parent
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if ">>>" in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_docstring_examples(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    n_failed, n_tried = doctest.testmod(module, globs={"gpufair": gpufair})
    assert (n_failed, n_tried > 0) == (0, True)


def test_the_reference_has_every_public_name():
    reference = (Path(__file__).parents[2] / "docs/reference/python.md").read_text(encoding="utf-8")
    assert [name for name in gpufair.__all__ if f".{name}\n" not in reference] == ["__version__"]
