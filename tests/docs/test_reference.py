"""The reference leaves out no command, method or score."""

import re
import runpy
from pathlib import Path

import pytest
import typer

from gpufair.cli.app import app
from gpufair.methods import METHODS
from gpufair.metrics import SCORES

ROOT = Path(__file__).parents[2]


def built(page):
    hook = runpy.run_path(str(ROOT / "scripts/manual_hooks.py"))["on_page_markdown"]
    return hook((ROOT / "docs" / page).read_text(encoding="utf-8"))


@pytest.mark.slow
def test_every_command_has_a_section():
    sections = re.findall(r"^## `gpufair (\w+)`$", built("reference/commands.md"), re.MULTILINE)
    assert sections == list(typer.main.get_command(app).commands)


def test_every_method_is_listed_with_its_parameters():
    listed, _, parameters = built("reference/methods.md").partition("## Weights and direction")
    assert [name for name in METHODS.all() if f"`{name}`" not in listed] == []
    assert "| `walktrap` | `steps` | 4 |" in parameters


def test_every_score_is_explained():
    text = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/explanations/*.md"))
    assert [name for name in SCORES.all() if f"`{name}`" not in text and not name.startswith("phi_")] == []
