"""The server over its sockets, on the loopback address. Scripts are the clients: no person played."""

import json
import os
import runpy
import socket
import subprocess
import sys
import threading
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urljoin

import numpy as np
import pytest
import requests
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from fogstrike.cli import main
from fogstrike.play import app
from fogstrike.play.links import LastingLink
from fogstrike.rounds import InputError, read_rounds

SHORT = {"t_players": 2, "ct_players": 2, "round_seconds": 3}
IDLE = [0] * 7


class Client:
    def __init__(self, stack, link, **options):
        self.link, address = link, link.replace("http", "ws", 1) + "socket"
        self.socket = stack.enter_context(connect(address, proxy=None, max_queue=None, **options))

    def send(self, kind, **fields):
        self.socket.send(json.dumps({"type": kind, **fields}))

    def wait(self, kind, **facts):
        while True:
            message = json.loads(self.socket.recv(30))
            if message["type"] == kind and facts.items() <= message.items():
                return message

    def join(self, **fields):
        self.send("join", **{"agree": True} | fields)
        return self.wait("seated")

    def play(self, action=IDLE, steps=999):
        """The last state."""
        self.send("ready")
        state = self.wait("state", phase="playing")
        while state["phase"] != "over" and (steps := steps - 1) >= 0:
            self.send("act", tick=state["tick"], action=action)
            state = self.wait("state")
        return state


@pytest.fixture
def client():
    with ExitStack() as stack:
        yield lambda link, **options: Client(stack, link, **options)


@pytest.fixture
def web():
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        yield session


def test_nothing_is_served_without_the_token_or_to_another_origin(serving, client, web):
    link = serving()
    root = link.rsplit("/", 2)[0]
    assert root.startswith("http://127.0.0.1:") and "<canvas" in web.get(link).text
    assert "<canvas" in web.get(link[:-1]).text
    for path in ("/", "/socket", "/study/1", "/é/", link[len(root) : -2] + "/"):
        assert web.get(root + path).status_code == 403
    assert web.post(link + "study/1", headers={"Origin": "http://example.invalid"}).status_code == 403
    for address, origin in ((root + "/x/", None), (link, "http://example.invalid"), (link, "null")):
        with pytest.raises(InvalidStatus, match="403"):
            client(address, origin=origin)
    assert client(link, origin=root).wait("lobby") == {"type": "lobby", "games": []}


@pytest.mark.parametrize(
    ("origin", "host", "accepted"),
    [
        ("https://games.invalid", "games.invalid:443", True),
        ("https://games.invalid:8443", "Games.invalid", True),
        ("http://[::1]:81", "[::1]", True),
        ("https://games.invalid:8443", "games.invalid:8444", False),
        ("https://other.invalid", "games.invalid", False),
        ("https://games.invalid:x", "games.invalid", False),
    ],
)
def test_a_proxy_may_add_or_drop_the_port(serving, web, origin, host, accepted):
    assert web.get(serving(), headers={"Origin": origin, "Host": host}).ok == accepted


def test_a_redirect_keeps_a_proxys_scheme_and_prefix(serving, web):
    link = serving()
    public = "https://games.invalid/play/" + link.split("/")[-2]
    for given, meant in (("", "/"), ("/study/1/", "/study/1")):
        reply = web.get(link[:-1] + given, allow_redirects=False)
        assert urljoin(public + given, reply.headers["Location"]) == public + meant


def test_a_folder_keeps_its_link(tmp_path, capsys):
    def link(folder, port=0):
        lasting = LastingLink(tmp_path / folder)
        with lasting.bind("127.0.0.1", port) as listener:
            lasting.save()
            return listener.getsockname()[1], lasting.token

    port, token = link("a")
    assert link("a") == (port, token) and link("b")[1] != token
    assert os.name != "posix" or (tmp_path / "a" / ".link").stat().st_mode & 0o077 == 0
    with socket.create_server(("127.0.0.1", port)):
        assert link("a")[0] != port and f"Port {port} is in use" in capsys.readouterr().err
        with pytest.raises(InputError, match="Cannot listen"):
            link("a", port)
    assert link("a") == (port, token)


def test_a_study_keeps_its_number_whichever_others_are_offered(tmp_path):
    def numbers(*ids):
        lasting = LastingLink(tmp_path)
        numbered = lasting.numbered([SimpleNamespace(id=one) for one in ids])
        lasting.save()
        return list(numbered)

    assert [numbers(*ids) for ids in ("ab", "b", "cba")] == [[1, 2], [2], [3, 2, 1]]


def test_unticking_drops_the_round_though_it_is_ticked_again_at_once(serving, client):
    one = client(serving(rules=SHORT))
    one.join()
    one.play(steps=1)
    one.send("choose", agree=False)
    one.send("choose", agree=True)
    assert [one.play()["result"]["kept"] for _ in range(2)] == [False, True]


def test_two_share_a_game_on_either_side_and_the_round_is_stored_at_once(serving, client, tmp_path):
    link = serving(map="default", rules=SHORT)
    first, second = client(link), client(link)
    second.wait("lobby", games=[])
    first.join(name=" <b>Zoë</b> ", skill=0.2)
    (listed,) = second.wait("lobby")["games"]
    assert (listed["names"], listed["free"]) == (["<b>Zoë</b>"], [1, 2])
    second.join(name="<b>Zoë</b>", game=listed["game"], side="CT")
    with ThreadPoolExecutor() as pool:
        pool.submit(second.play)
        assert first.play([0, 13, 0, 0, 0, 2, 0])["result"]["kept"]
    (one,) = read_rounds(tmp_path / "played")
    assert [stretch["player"] for stretch in one.extra["stretches"]] == [0, 2]
    assert [player.name for player in one.players[::2]] == ["<b>Zoë</b>", "<b>Zoë</b> (2)"]
    assert one.source == "simulated" and one.extra["play"]["skill"] == 0.2 and one.weapon[-1, 0] == 1
    assert np.ptp(one.position, axis=0).any(axis=1)[::2].tolist() == [True, False]


def test_somebody_who_drops_out_comes_back_to_their_slot(serving, client, tmp_path):
    link = serving(map="default", rules=SHORT | {"round_seconds": 15}, mates="idle", opponents=["idle"])
    first, watcher = client(link), client(link)
    seat = first.join()
    watcher.join(game=seat["game"], side="ct")
    watcher.send("ready")
    first.play(steps=2)
    first.socket.close()
    watcher.wait("state", time=5.0)
    again = client(link)
    again.send("return", key=seat["key"][::-1])
    assert "Join another" in again.wait("error")["words"]
    again.send("return", key=seat["key"])
    assert again.wait("seated")["name"] == seat["name"] and again.play()["result"]["kept"]
    (one,) = read_rounds(tmp_path / "played")
    before, after = (stretch for stretch in one.extra["stretches"] if stretch["player"] == 0)
    assert before["start"] == 0 and before["end"] < 5 <= after["start"] < after["end"] == one.duration


@pytest.mark.parametrize(("agree", "room", "why"), [(False, 10**6, "agreed"), (True, 0, "limit of 0 MB")])
def test_a_round_that_is_not_stored_says_why(serving, client, tmp_path, agree, room, why):
    one = client(serving(rules=SHORT, stored=room))
    one.join(agree=agree)
    assert why in one.play()["result"]["why"] and not (tmp_path / "played").exists()


def test_rubbish_and_excess_are_refused_in_words_while_the_games_go_on(serving, client):
    link = serving(rules=SHORT, most=2)
    steady, rude = client(link), client(link)
    steady.join()
    for message, words in [
        ({"type": "ready"}, "Join a game first"),
        ({"type": "join", "name": "x" * 25}, "length <= 24"),
        ({"type": "join", "name": "\x1b[2J"}, "control characters"),
        ({"type": "join", "name": "\ud800"}, "no sense"),
        ({"type": "join", "side": "blue"}, "t, ct"),
        ({"type": "join", "game": "x"}, "has ended"),
        ({"type": "join", "skill": 2}, "<= 1"),
        ({"type": "act", "tick": 1, "action": [0, 14, 0, 0, 0, 0, 0]}, "speed must be from 0 to 13"),
        ({"type": "act", "tick": 1, "action": [-1]}, "7 parts"),
        ({"type": "ready", "pad": "x" * 3000}, "2048 bytes"),
        ([[[]]], "no sense"),
    ]:
        rude.socket.send(json.dumps(message))
        assert words in rude.wait("error")["words"]
    rude.socket.send(b"\xff\x00")
    assert "no sense" in rude.wait("error")["words"]
    rude.join()
    late = client(link)
    late.send("join")
    assert "full" in late.wait("error")["words"]
    late.socket.send("x" * 100_000)
    with pytest.raises(ConnectionClosed, match="message too big"):
        late.wait("error")
    with suppress(ConnectionClosed):
        for _ in range(300):
            rude.send("choose")
    assert "40 messages a second" in rude.wait("closed")["words"]
    assert steady.play()["result"]["kept"]


def test_a_stalled_client_delays_nobody_and_is_let_go(serving, client, monkeypatch):
    send = app.WebSocket.send_text

    async def stall(self, text):
        stalls = '"names":["stalled"' in text and "playing" in text
        await (app.asyncio.sleep(999) if stalls else send(self, text))

    monkeypatch.setattr(app.WebSocket, "send_text", stall)
    monkeypatch.setattr(app, "BACKLOG", 4)
    link = serving(map="default", rules=SHORT | {"round_seconds": 5})
    stalled, steady = client(link), client(link)
    steady.join(game=stalled.join(name="stalled")["game"], side="ct")
    stalled.send("ready")
    assert steady.play()["result"]["kept"] and "too slow" in stalled.wait("closed")["words"]


def test_a_bot_that_fails_ends_only_its_own_game(serving, client):
    def fragile(rows):
        assert not failing
        return np.zeros((*rows.shape[:2], 7), int)

    failing = []
    one = client(serving(rules=SHORT, opponents=[fragile]))
    one.join()
    failing.append(True)
    one.send("ready")
    assert "error on the server" in one.wait("closed")["words"]
    failing.clear()
    one.join()
    assert one.play()["result"]["kept"]


@pytest.fixture
def at_the_browser(monkeypatch, client, tmp_path):
    """Runs `fogstrike play`, with a function of a `Client` in the browser's place."""

    def run(script, rules, *options):
        (tmp_path / "rules.json").write_text(json.dumps(rules))
        done, returned = threading.Event(), []

        def browse(link):
            one = client(link)
            one.join(person=True)  # only sets the flag
            try:
                returned.append(script(one))
            finally:
                done.set()
                with suppress(ConnectionClosed):
                    one.send("leave")

        monkeypatch.setattr(webbrowser, "open", browse)
        assert main(["play", "--rules", tmp_path / "rules.json", "--speed", "8", "--json", *options]) == 0
        return done.wait(10) and returned[0]

    return run


def test_play_keeps_its_flags_and_adds_to_its_file(at_the_browser, tmp_path, capsys):
    options = ["--as", "CT_1", "--count", "1", "-o", tmp_path / "a.parquet"]
    assert at_the_browser(Client.play, SHORT, *options, "--name", "Ann", "--seed", "0")["result"]["last"]
    at_the_browser(Client.play, SHORT, *options, "--against", "random", "--against", "idle")
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == {"path": str(tmp_path / "a.parquet"), "rounds": 1, "player": "Ann"}
    rounds = read_rounds(tmp_path / "a.parquet")
    assert [one.players[3].id for one in rounds] == ["Ann", second["player"]] and len(rounds.matches) == 2
    assert [player.team for player in rounds[1].players] == ["random", "idle", "scripted", "human"]
    assert rounds.source == "mixed" and rounds[0].extra["play"] == {"speed": 8, "aid": None}


def test_a_pause_stops_the_game_and_a_round_left_alive_is_dropped(at_the_browser, tmp_path):
    def pause(one):
        one.play(steps=1)
        one.send("pause")
        one.wait("state", phase="paused")
        with pytest.raises(TimeoutError):
            one.socket.recv(0.3)

    at_the_browser(pause, SHORT | {"round_seconds": 60}, "-o", tmp_path / "a.parquet")
    assert not (tmp_path / "a.parquet").exists()


def test_the_owner_gets_their_seat_back_from_the_bare_link(at_the_browser, client, tmp_path):
    def reopen(one):
        tick = one.play(steps=1)["tick"]
        one.socket.close()
        again = client(one.link)
        again.join()
        assert again.wait("state")["tick"] >= tick
        return again.play()

    options = ["--count", "1", "-o", tmp_path / "a.parquet"]
    assert at_the_browser(reopen, SHORT | {"round_seconds": 8}, *options)["result"]["kept"]


def test_a_course_is_played_and_its_level_is_found_again_by_view(at_the_browser, tmp_path):
    options = ["--game", "course", "--level", "7", "-o", tmp_path / "a"]
    state = at_the_browser(Client.play, {"round_seconds": 1}, *options)
    assert state["result"]["words"] == "Out of time" and "goal" in [mark[0] for mark in state["marks"]]
    (one,) = read_rounds(tmp_path / "a")
    assert (one.extra["level"], one.source) == (7, "human")
    assert main(["view", tmp_path / "a", "-o", tmp_path / "a.html"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("play --game chess", "no game 'chess'"),
        ("play --as spectator", "no side or slot 'spectator'"),
        ("play --against nobody", "no bot or file named 'nobody'"),
        ("serve --belief cheating-oracle", "would show the truth"),
        ("serve --rules rules.toml", "'gravity' is not a rule"),
        ("serve --study rules.toml", "not a page from"),
        ("serve --port {}", "Give another --host or --port"),
        ("play -o rules.toml", "End its name in .parquet"),
    ],
)
def test_bad_options_are_named_before_anything_listens(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.toml").write_text("gravity = 2")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main([*arguments.format(taken.getsockname()[1]).split(), "--map", "tiny"]) == 1
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["rules.toml"]


@pytest.mark.slow
def test_a_killed_server_keeps_what_was_finished_and_train_learns_from_it(client, tmp_path, capsys):
    (tmp_path / "rules.json").write_text('{"round_seconds": 6}')
    command = ["serve", "--json", "--speed", "10", "--map", "tiny", "--rules", "rules.json"]
    start = partial(
        subprocess.Popen, [sys.executable, "-m", "fogstrike.cli", *command], cwd=tmp_path, stdout=-1
    )
    with start() as server:
        try:
            one = client(json.loads(server.stdout.readline())["url"])
            one.join()
            assert all(one.play([0, 5, turn, 0, 1, 0, 0])["result"]["kept"] for turn in (1, 2, 3))
            one.play(steps=2)
        finally:
            server.kill()
    with start() as server:
        try:
            assert json.loads(server.stdout.readline())["url"] == one.link
        finally:
            server.kill()
    rounds = read_rounds(tmp_path / "played")
    assert len(rounds) == 3
    command = [
        "train",
        "--map",
        "tiny",
        "--rounds",
        tmp_path / "played",
        "--belief",
        "none",
        "--updates",
        "0",
    ]
    assert (
        main([*command, "--count", "4", "--against", "idle", "--workers", "1", "--out", tmp_path / "run"])
        == 0
    )
    steps = sum(2 * (part["end"] - part["start"]) for one in rounds for part in one.extra["stretches"])
    assert f"Cloning {steps:.0f} logged steps" in capsys.readouterr().err


@pytest.mark.slow
def test_the_example_learns_from_a_client_and_fields_the_bot(tmp_path, capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "play_and_learn.py"))["main"](tmp_path)
    assert "Stored 8 rounds" in capsys.readouterr().out
    assert read_rounds(tmp_path / "played").source == "simulated"
    assert read_rounds(tmp_path / "rematch")[0].players[-1].team == "kronis"
