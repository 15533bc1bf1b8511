"""Every example in the README, the manual and `examples/` runs, in a folder that has the files that they speak of."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import gpufair

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(python|sh|toml)(?: title="(.+)")?\n((?s:.*?))^```', re.MULTILINE)
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))) if BLOCK.search(page.read_text())]
pytestmark = pytest.mark.slow


def write_inputs(folder):
    data = gpufair.load("karate")
    people = pd.DataFrame({"id": data.graph.node_ids, "department": data.community_ids[data.truth]})
    pd.DataFrame(data.graph.edges, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    people.to_csv(folder / "departments.csv", index=False)
    people.assign(sex=["f", "m"] * 17).to_csv(folder / "people.csv", index=False)
    people[["id"]].assign(sex=["f", "m"] * 17).to_csv(folder / "sex.csv", index=False)
    people[["id"]].assign(found=gpufair.detect(data, "leiden")[0]).to_csv(folder / "found.csv", index=False)


def run(folder, *arguments):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "GPUFAIR_CACHE": str(folder / "cache")}
    done = subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_run(page, tmp_path, request):
    text, steps = page.read_text(), []
    write_inputs(tmp_path)
    if re.search("email-eu-core|football|polbooks", "".join(block[3] for block in BLOCK.finditer(text))):
        real = request.getfixturevalue("test_data") / "real"
        for folder in ("email_eu_core", "football", "polbooks"):
            shutil.copytree(real / folder, tmp_path / "cache", dirs_exist_ok=True, copy_function=shutil.copyfile)
    # One program runs the page, so that its Python blocks share their names.
    for language, title, code in BLOCK.findall(text):
        if title:
            (tmp_path / title).write_text(code)
        if language == "toml":
            tomllib.loads(code)
            steps += [f"subprocess.run('gpufair sweep {title} --out dry --dry-run', shell=True, check=True)"] * bool(
                title
            )
        elif not title:
            steps.append(code if language == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)")
    (tmp_path / "page.py").write_text("\n".join(["import subprocess, gpufair", *steps]))
    printed = run(tmp_path, sys.executable, "page.py")
    if page.stem == "tutorial":
        for shown in re.findall(r"^```text\n((?s:.*?))^```", text, re.MULTILINE):
            assert set(shown.splitlines()) <= set(printed.splitlines())


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_is_in_the_manual(example, tmp_path):
    assert f'--8<-- "examples/{example.name}"' in (ROOT / "docs/guides/examples.md").read_text()
    runner = ["-m", "pytest", "-p", "no:cacheprovider"] if example.name.startswith("test_") else []
    assert run(tmp_path, sys.executable, *runner, shutil.copy(example, tmp_path))
