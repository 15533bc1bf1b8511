"""A method, a score and a generator that are each added as one file appear everywhere."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

FILES = {
    "methods": "from gpufair import Method\n"
    "METHOD = Method(name='thirds', engines={'numpy': lambda graph, *, seed: graph.degrees % 3})",
    "metrics": "from gpufair import Score\n"
    "SCORE = Score(name='cells', title='overlaps', family='quality', better='lower', needs='truth', batched=True,"
    " compute=lambda batch: batch.found.n_cells)",
    "generators": "import numpy as np\nfrom gpufair import Generator, Parameter\n"
    "GENERATOR = Generator(name='chain', parameters=[Parameter('n', int, 12, 'nodes')],"
    " sample=lambda rng, *, n: (np.column_stack([np.arange(n - 1), np.arange(1, n)]), np.arange(n) // 4))",
}
SWEEP = '[[graphs]]\ngenerator = "chain"\n[[methods]]\nname = ["thirds", "cnm"]\n'


@pytest.mark.slow
def test_one_file_each_is_enough(tmp_path):
    # This puts the files in the catalogues of every process, without touching the checkout.
    startup = ""
    for package, source in FILES.items():
        (tmp_path / package).mkdir()
        (tmp_path / package / "added.py").write_text(source)
        startup += f"import gpufair.{package}.catalogue as c; c.__path__ = [*c.__path__, {str(tmp_path / package)!r}]\n"
    (tmp_path / "startup").mkdir()
    (tmp_path / "startup/sitecustomize.py").write_text(startup)
    (tmp_path / "old.toml").write_text('[[graphs]]\ndataset = "karate"\n[[methods]]\nname = "cnm"\n')
    (tmp_path / "new.toml").write_text(SWEEP)

    def run(command, *, added=True):
        environment = os.environ | ({"PYTHONPATH": str(tmp_path / "startup")} if added else {})
        arguments = [sys.executable, "-m", "gpufair", *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "thirds" in run("methods")
    assert "chain" in run("generate --help")
    assert "overlaps" in run("evaluate karate --method thirds --all")
    assert json.loads(run("evaluate karate --method single --json"))["partitions"][0]["cells"] == 2
    run("sweep old.toml --out out --no-report", added=False)
    assert "overlaps" in run("sweep new.toml --out out --no-report --all")
    rows = pd.read_parquet(tmp_path / "out/results")
    assert (len(rows), rows["cells"].notna().all()) == (3, True)
    assert "overlaps" in run("report out --quality cells --all")
