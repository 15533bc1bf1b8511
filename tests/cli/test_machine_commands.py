"""`gpufair methods` and `gpufair doctor`."""

import sys

from typer.testing import CliRunner

import standins
from gpufair.backend import unused_gpu_warning
from gpufair.cli.app import app
from gpufair.methods import METHODS


def run(*words):
    result = CliRunner().invoke(app, words)
    return result.exit_code, " ".join(result.output.split())


def test_methods_says_what_runs_here():
    with standins.installed(rapids=False):
        status, output = run("methods")
    assert status == 0
    assert all(name in output for name in METHODS.all())
    assert "louvain modularity kernel igraph (cugraph) yes" in output
    assert "agdl hierarchical numpy weights k yes" in output
    assert "em inference scipy yes k yes" in output
    with standins.installed(rapids=True):
        assert "louvain modularity kernel cugraph igraph" in run("methods")[1]


def test_methods_fits_80_columns_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "leidenalg", None)
    monkeypatch.setitem(sys.modules, "graph_tool", None)
    lines = CliRunner().invoke(app, ["methods"], env={"COLUMNS": "80"}).output.splitlines()
    assert max(map(len, lines)) <= 80
    rows = {line.split()[0]: line.split()[1:] for line in lines[1 : lines.index("")]}
    assert rows.keys() == METHODS.all().keys()
    assert rows["sbm-nested"] == ["inference", "kernel", "(graph-tool)", "yes", "yes"]
    assert "  leidenalg: pip install leidenalg" in lines
    assert "  graph-tool: conda install -c conda-forge graph-tool" in lines


def test_one_method_is_described_with_its_parameters():
    status, output = run("methods", "Walktrap")
    assert status == 0
    assert "Pons and Latapy (2005). It ignores the seed." in output
    assert "steps 4 the length of the walks" in output


def test_doctor_launches_a_kernel_on_each_device(monkeypatch):
    with standins.installed(rapids=True):
        status, output = run("doctor")
        assert status == 0
        assert "cuda works: gpu Emulated GPU" in output
        assert "cpu works" in output
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        status, output = run("doctor")
        assert status == 0
        assert "cuda absent: no GPU is visible" in output


def test_doctor_says_what_a_cuda_12_driver_needs(monkeypatch):
    with standins.installed(rapids=False) as cupy:
        monkeypatch.setattr(cupy.cuda.runtime, "driverGetVersion", lambda: 12040)
        status, output = run("doctor")
        assert status == 0
        assert f"cuda UNUSED: {unused_gpu_warning()}" in output
        assert "[cuda12]" in output


def test_doctor_fails_on_a_broken_gpu(monkeypatch):
    with standins.installed(rapids=False) as cupy:
        monkeypatch.setattr(cupy.RawModule, "get_function", lambda *_: lambda *_: None)
        status, output = run("doctor")
    assert status == 1
    assert "cuda BROKEN" in output
