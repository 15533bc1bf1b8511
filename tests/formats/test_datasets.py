"""Named data sets. Downloads are served on loopback."""

import gzip
import hashlib
import socket
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from formats.kit import labels, lines
from gpufair import InputError, load
from gpufair.formats import datasets
from gpufair.sweep.planning.spec import read_spec


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, with every address pointing at a closed port."""
    monkeypatch.setenv("GPUFAIR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_at(monkeypatch, closed.getsockname()[1])
        yield tmp_path / "cache"


def moved_to(file, host):
    return replace(file, url=f"{host}/{file.name}", mirror=file.mirror and f"{host}/mirror/{file.name}")


def point_at(monkeypatch, port):
    for name, dataset in list(datasets.DATASETS.items()):
        files = {role: getattr(dataset, role) for role in ("graph", "truth") if getattr(dataset, role)}
        moved = {role: moved_to(file, f"http://127.0.0.1:{port}") for role, file in files.items()}
        monkeypatch.setitem(datasets.DATASETS, name, replace(dataset, **moved))


@pytest.fixture
def requested(tmp_path, cache, monkeypatch):
    """Serve the test's folder in place of the publishers, and list the paths asked for."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            paths.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(monkeypatch, server.server_port)
        yield paths
        server.shutdown()


def test_karate_needs_no_network():
    data = load("Karate")
    assert (data.name, data.graph.n_nodes, data.graph.n_edges) == ("karate", 34, 78)
    assert data.community_ids.tolist() == ["Mr. Hi", "Officer"]
    assert "Zachary" in data.notes[0]


def test_files_are_downloaded_once(requested, save, monkeypatch):
    dataset, files = datasets.DATASETS["email-eu-core"], {}
    for role, text in {"graph": lines(), "truth": labels()}.items():
        file = getattr(dataset, role)
        content = save(gzip.compress(text.encode()), file.name).read_bytes()
        files[role] = replace(file, sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(datasets.DATASETS, "email-eu-core", replace(dataset, **files))
    for _ in range(2):
        data = load("email-eu-core")
        assert (data.graph.n_edges, data.n_true_communities, len(requested)) == (7, 2, 2)
    assert "Leskovec" in data.notes[0]


def test_the_published_football_passes_its_checksum(requested, save, test_data):
    save((test_data / "real/football/football.zip").read_bytes(), "football.zip")
    assert load("football").n_true_communities == 12


def test_a_wrong_download_is_not_kept(requested, save, cache):
    with pytest.raises(InputError, match="answered 404"):
        load("football")
    save("<html>Sign in</html>", "football.zip")
    with pytest.raises(InputError, match="wrong checksum"):
        load("football")
    assert not list(cache.iterdir())


def test_offline_the_message_says_where_to_put_a_copy(cache):
    with pytest.raises(InputError, match=r"email-Eu-core\.txt\.gz and .*labels\.txt\.gz") as refusal:
        load("email-eu-core")
    assert f" in {cache}" in str(refusal.value)


@pytest.mark.parametrize(("name", "n_edges"), [("football", 613), ("polbooks", 441), ("email-eu-core", 16064)])
def test_an_unpacked_copy_serves(cache, test_data, name, n_edges):
    cache.mkdir()
    for file in (test_data / "real" / name.replace("-", "_")).glob("*.[gt]*"):
        (cache / file.name).write_bytes(file.read_bytes())
    assert load(name).graph.n_edges == n_edges


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges", "levels", "licence"),
    [
        ("high-school", 327, 5818, {"stream": 4, "class": 9, "all": 9}, "CC BY-NC-SA"),
        ("primary-school", 242, 8317, {"grade": 6, "class": 11, "all": 11}, "CC BY-NC-SA"),
        ("workplace", 217, 4274, {None: 12}, "CC0"),
    ],
)
def test_the_contact_networks(requested, save, test_data, name, n_nodes, n_edges, levels, licence):
    for file in (test_data / "real/sociopatterns").iterdir():
        save(file.read_bytes(), file.name)
    data = load(name)
    assert (data.graph.n_nodes, data.graph.n_edges, data.graph.weights, len(requested)) == (n_nodes, n_edges, None, 2)
    assert {level: own.n_true_communities for level, own in data.by_level.items()} == levels
    assert list(data.graph.groupings) == ([] if name == "workplace" else ["gender"])
    assert not {"class", "department"} & set(data.graph.attributes)
    assert "SocioPatterns" in data.notes[0] and licence in data.notes[0]


def test_a_second_address_serves_one_level_with_counts_of_contacts(requested, save, test_data, tmp_path):
    (tmp_path / "mirror").mkdir()
    for file in (test_data / "real/sociopatterns").glob("High*"):
        save(file.read_bytes(), f"mirror/{file.name}")
    data = load("high-school", truth_column="stream", weights="count")
    assert data.community_ids.tolist() == ["BIO", "MP", "PC", "PSI"]
    assert data.graph.weights.sum() == 188_508
    assert sum(data.graph.absent_by_group["gender"].values()) == 2


def test_the_real_preset_has_every_named_data_set():
    assert [table.dataset for _, table in read_spec("real").graphs] == list(datasets.DATASET_NAMES)


def test_a_changed_copy_is_refused_and_left_alone(cache):
    cache.mkdir()
    (cache / "football.zip").write_text("mine")
    with pytest.raises(InputError, match="checksum differs"):
        load("football")
    assert (cache / "football.zip").read_text() == "mine"


def test_a_file_named_like_a_data_set_is_never_taken_for_it(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(lines(), "karate")
    with pytest.raises(InputError, match=r"\./karate"):
        load("karate")
    assert load("./karate").graph.n_nodes == load(Path("karate")).graph.n_nodes == 6
