"""Downloads go to a server on this machine, never to the real addresses."""

import hashlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.maps import datasets, load_map
from fogstrike.rounds import Player, Round, Rounds, read_rounds

TRAIN = "dust2/train/a.parquet"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:]
        self.server.asked.append(name)
        data, fault = self.server.files[name], self.server.faults.get(name)
        if isinstance(fault, list):
            fault = fault.pop(0) if fault else None
        self.send_response({"missing": 404, "busy": 503}.get(fault, 200))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write({"cut": data[:100], "wrong": data[::-1]}.get(fault, data))

    def log_message(self, *_):
        pass


def list_sources(path, files, port):
    rows = [
        f"{n}\t{hashlib.sha256(data).hexdigest()}\thttp://127.0.0.1:{port}/{n}" for n, data in files.items()
    ]
    path.write_text("\n".join(["file\tsha256\turl", *rows]))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a tiny data set, and stands the bundled tiny map in for the slow build."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.faults, server.asked, server.builds = {"dust2/mesh.json": b"{}"}, {}, [], []
    for match, name in enumerate([TRAIN, "dust2/train/b.parquet", "dust2/test/c.parquet"]):
        one = Round(match=str(match), players=[Player("a")], time=[0], position=np.full((1, 1, 3), match))
        Rounds([one]).save(tmp_path / "made")
        server.files[name] = (tmp_path / "made").read_bytes()
    list_sources(tmp_path / "sources.tsv", server.files, server.server_port)

    def build_map(nav, rounds):
        server.builds.append((nav.name, rounds.matches))
        return load_map("tiny")

    monkeypatch.setattr(datasets, "build_map", build_map)
    monkeypatch.setattr(datasets, "SOURCES", tmp_path / "sources.tsv")
    monkeypatch.setattr(datasets, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("FOGSTRIKE_DATA", raising=False)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_files_are_fetched_once_and_the_map_is_built_once_from_train(server, tmp_path, capsys):
    game_map, train, test = datasets.load_dataset("dust2")
    assert (train.matches, test.matches) == (["0", "1"], ["2"])
    assert main(["dataset", "Dust2", "-o", tmp_path / "out", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert load_map(result["map"]).hash == game_map.hash
    assert [read_rounds(result[split]).matches for split in ("train", "test")] == [["0", "1"], ["2"]]
    assert sorted(server.asked) == sorted(server.files)
    assert server.builds == [("mesh.json", ["0", "1"])]


@pytest.mark.parametrize(("fault", "cause"), [("cut", "cut short"), ("wrong", "SHA-256"), ("missing", "404")])
def test_a_bad_reply_leaves_no_file_and_a_retry_works(server, tmp_path, fault, cause):
    server.faults[TRAIN] = fault
    with pytest.raises(InputError, match=f"{TRAIN}: .*{cause}"):
        datasets.load_dataset("dust2")
    assert not list((tmp_path / "cache/data/dust2/train").iterdir())
    server.faults.clear()
    assert len(datasets.load_dataset("dust2").train) == 2


def test_a_download_is_tried_again_after_passing_faults(server):
    server.faults[TRAIN] = ["busy", "cut", "wrong"]
    assert len(datasets.load_dataset("dust2").train) == 2
    assert server.asked.count(TRAIN) == 4


def test_a_damaged_download_is_fetched_again(server, tmp_path):
    datasets.load_dataset("dust2")
    (tmp_path / "cache/data" / TRAIN).write_bytes(b"rot")
    assert len(datasets.load_dataset("dust2").train) == 2
    assert server.asked.count(TRAIN) == 2


def test_the_users_folder_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    own = tmp_path / "own" / TRAIN
    own.parent.mkdir(parents=True)
    own.write_bytes(server.files[TRAIN])
    monkeypatch.setenv("FOGSTRIKE_DATA", str(tmp_path / "own"))
    assert len(datasets.load_dataset("dust2").train) == 2
    assert TRAIN not in server.asked
    own.write_bytes(b"other")
    with pytest.raises(InputError, match="not the published file"):
        datasets.load_dataset("dust2")


def test_offline_it_says_what_to_fetch_and_where_to_put_it(server, tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        list_sources(datasets.SOURCES, server.files, deaf.getsockname()[1])
        assert main(["dataset", "dust2"]) == 1
    message = capsys.readouterr().err
    assert re.search(
        r"cannot be reached.*http://\S+/dust2/mesh.json.*FOGSTRIKE_DATA.*3 more.*--list", message
    )
    assert str(tmp_path / "cache" / "data" / "dust2" / "mesh.json") in message
    assert main(["dataset", "dust2", "--list"]) == 0
    assert capsys.readouterr().out.count("missing  http://") == 4


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="dust2, mirage, nuke"):
        datasets.load_dataset("inferno")


@pytest.mark.parametrize("name", datasets.DATASETS)
def test_the_listed_hashes_are_those_of_the_real_files(data_dir, name):
    sources = datasets.source_files(name)
    present = [source for source in sources if (data_dir / source.file).exists()]
    if not present:
        pytest.skip(f"FOGSTRIKE_DATA has no {name}")
    assert [datasets.find_file(source).resolve() for source in present] == [
        data_dir / s.file for s in present
    ]
    assert {source.file.split("/")[1] for source in sources} == {"train", "test", f"de_{name}.nav.json"}
