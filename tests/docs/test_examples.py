"""Every example in the README, the manual and `examples/` runs, and prints what its page shows.

docs/contributing/development.md has the rules for a page's blocks.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from subprocess import PIPE, STDOUT

import pandas as pd
import pytest

import gpufair

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(python|sh|toml)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)
SHOWN = re.compile(r"^```text\n((?s:.*?))^```", re.MULTILINE)
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in MANUAL if BLOCK.search(page.read_text())]
DOWNLOADED = re.compile("email-eu-core|football|polbooks|high-school|primary-school|workplace")
# The reader's part after `gpufair sample edges.csv`: giving each node in the table its department.
FILL_IN = """
import pandas
to_label = pandas.read_csv("to_label.csv")
departments = pandas.read_csv("departments.csv", index_col="id")["department"]
to_label.assign(truth=to_label["id"].map(departments)).to_csv("to_label.csv", index=False)
"""


def write_inputs(folder):
    """Write the files that the pages speak of as the reader's own. They hold the karate club."""
    data = gpufair.load("karate")
    people = pd.DataFrame({"id": data.graph.node_ids, "department": data.community_ids[data.truth]})
    pd.DataFrame(data.graph.edges, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    people.to_csv(folder / "departments.csv", index=False)
    people.assign(sex=["f", "m"] * 17).to_csv(folder / "people.csv", index=False)
    people[["id"]].assign(sex=["f", "m"] * 17).to_csv(folder / "sex.csv", index=False)
    people[["id"]].assign(found=gpufair.detect(data, "leiden")[0]).to_csv(folder / "found.csv", index=False)


def run(folder, *arguments):
    """Return what a command shows in a terminal: its results and its notes, in order."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "GPUFAIR_CACHE": str(folder / "cache"), "PYTHONUNBUFFERED": "1"}
    done = subprocess.run(arguments, cwd=folder, env=environment, stdout=PIPE, stderr=STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def program_of(text):
    """Return one Python program that runs all of a page's blocks, so that they share their names."""
    steps = ["import pathlib, subprocess, gpufair"]
    for language, title, code in BLOCK.findall(text):
        if language == "toml":
            tomllib.loads(code)
        if title:
            steps.append(f"pathlib.Path({title!r}).write_text({code!r})")
            if language == "toml":
                steps.append(f"subprocess.run('gpufair sweep {title} --out dry --dry-run', shell=True, check=True)")
        elif language == "python":
            steps.append(code)
        elif language == "sh":
            steps.append(f"subprocess.run(['bash', '-ec', {code!r}], check=True)")
            if "gpufair sample edges.csv" in code:
                steps.append(FILL_IN)
    return "\n".join(steps)


def not_printed(text, printed):
    """Return the passages that a page shows as output and that were not printed. Spaces and line breaks are alike."""
    passages = [passage for shown in SHOWN.findall(text) for passage in re.split("\n\n|…", shown)]
    words = f" {' '.join(printed.split())} "
    return [passage for passage in passages if passage.strip() and f" {' '.join(passage.split())} " not in words]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run_and_print_what_it_shows(page, tmp_path, request):
    text = page.read_text()
    program = program_of(text)
    write_inputs(tmp_path)
    if DOWNLOADED.search(program):
        real = request.getfixturevalue("test_data") / "real"
        for folder in ("email_eu_core", "football", "polbooks", "sociopatterns"):
            shutil.copytree(real / folder, tmp_path / "cache", dirs_exist_ok=True, copy_function=shutil.copyfile)
    (tmp_path / "page.py").write_text(program)
    printed = run(tmp_path, sys.executable, "page.py")
    assert not_printed(text, printed) == [], printed


def test_output_that_was_not_printed_is_found():
    printed = "leiden   0.614\n\nUse leiden.\n  Why: It is the\n    best. It is fast.\n"
    assert not_printed("```text\nleiden 0.614\n\nWhy: It is the best. …\n```", printed) == []
    assert not_printed("```text\nleiden 0.61\n\nUse leiden.\n```", printed) == ["leiden 0.61"]


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_is_in_the_manual(example, tmp_path):
    assert any(f"examples/{example.name}" in page.read_text() for page in MANUAL)
    runner = ["-m", "pytest", "-p", "no:cacheprovider"] if example.name.startswith("test_") else []
    assert run(tmp_path, sys.executable, *runner, shutil.copy(example, tmp_path))
