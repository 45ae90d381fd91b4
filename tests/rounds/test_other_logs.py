"""ESTA, CSViz and demos."""

import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, Rounds, Weapon, read_rounds
from fogstrike.rounds.repair import finish
from fogstrike.rounds.types import HAS_BOMB, THROUGH_WALL

pytestmark = pytest.mark.filterwarnings("ignore::fogstrike.rounds.reading.LogWarning")
STEAM = 76561198000000000


@pytest.mark.parametrize(("name", "rate"), [("m.json", 64), ("m.json.xz", 128)])
def test_esta(make_match, tmp_path, name, rate):
    match = make_match(rate=rate)
    rounds = read_rounds(match.write_esta(tmp_path / name))
    match.check(rounds)
    one = rounds[1]
    assert (one.source, one.winner, one.reason, one.players[0].team) == ("human", 0, "exploded", "Owls")
    assert one.events["kind"].tolist() == [Event.SMOKE, Event.KILL, Event.PLANT, Event.EXPLODE]
    smoke, kill, plant, explosion = one.events
    assert (smoke["until"], kill["flags"], kill["weapon"]) == (20, THROUGH_WALL, Weapon.RIFLE)
    assert explosion["position"].tolist() == plant["position"].tolist() == match.position(2, 1, 8)


def test_esta_rounds_that_are_not_play_are_dropped(make_match, tmp_path, run_import):
    match = make_match(numbers=range(1, 8))
    game = match.esta()
    warm_up, knife, restarted, replayed, left, good, cut = game["gameRounds"]
    warm_up["isWarmup"] = True
    knife["kills"][0]["weapon"] = "Knife"
    restarted.update({key: replayed[key] for key in ("tScore", "endTScore")})
    game["playerConnections"] = [{"tick": left["endTick"] - 9, "action": "disconnect", "steamID": STEAM}]
    cut.update(winningSide="", roundEndReason="")
    rounds, report = run_import(match.write_esta(tmp_path / "m.json", game))
    assert [one.number for one in rounds] == [4, 6]
    reasons = {one.number: one.reason for one in report.files[0].dropped}
    assert reasons == {1: "warm-up", 2: "knife round", 3: "restarted", 5: "a player left", 7: "cut off"}


def test_a_game_bot_in_esta_is_not_human(match, tmp_path):
    game = match.esta()
    for frame in game["gameRounds"][0]["frames"]:
        for player in frame["t"]["players"][3:]:
            player.update(steamID=0, isBot=True)
    rounds = read_rounds(match.write_esta(tmp_path / "m.json", game))
    assert [one.source for one in rounds] == ["mixed", "human"]
    assert {player.name for player in rounds[0].players if not player.human} == {"cy", "dee"}


@pytest.mark.parametrize("frozen_frames", [0, 6])
def test_csviz(make_match, tmp_path, frozen_frames):
    match = make_match(numbers=(1,), rate=100)
    (tmp_path / "m.csv").write_text(match.csviz(frozen_frames), encoding="cp1252", newline="\r\n")
    rounds = read_rounds(tmp_path / "m.csv")
    match.check(rounds)
    (one,) = rounds
    assert (one.source, one.map_name, one.winner, one.reason) == ("human", "de_test", 0, "exploded")
    damage, kill, plant, _ = one.events
    assert (damage["amount"], kill["time"], kill["weapon"]) == (100, 6.25, Weapon.RIFLE)
    assert (one.players[plant["actor"]].name, plant["position"].tolist()) == ("ana", [1700, -300, 9])
    assert (one.flags[:, plant["actor"]] == HAS_BOMB).tolist() == (one.time < 8).tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("!ROUND_END,2,1, #Target_Bombed", "", "cut off"),
        ("!ROUND_END,2,1", "!ROUND_END,1,10", "cut off"),
        ("*ZOOM", "*QUIT, 7700, 23", "a player left"),
        (
            "*ZOOM",
            "*HURT, 7400, 21, 22, 1, 1, 2, 3, 4, 5, 6\n*KILL, 7401, 21, 22, 1, 1, 2, 3, 4, 5, 6",
            "teammate",
        ),
        ("STEAM_0:0:9, 3,", "STEAM_0:0:9, 1,", "fewer than 5"),
        ("STEAM_0:0:1, 2, 1,", "STEAM_0:0:1, 2.1,", "line 8 .* 11 values"),
        ("!TICKRATE", "!SOMETHING", "no tick rate"),
    ],
)
def test_csviz_faults(match, tmp_path, old, new, message):
    (tmp_path / "m.log").write_text(match.csviz().replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_rounds(tmp_path / "m.log")


def test_csviz_bots_and_shared_names(match, tmp_path):
    text = match.csviz()
    for player, name in enumerate(match.names):
        text = text.replace(f" {name}, STEAM_0:0:{player},", " one, name, BOT,")
    (tmp_path / "m.log").write_text(text, encoding="utf-8")
    (one,) = read_rounds(tmp_path / "m.log")
    assert one.source == "simulated"
    assert len({p.name for p in one.players}) == len({p.id for p in one.players}) == 10


def test_a_demo_needs_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "awpy", None)
    (tmp_path / "m.dem").write_bytes(b"PBDEMS2\0" + bytes(64))
    with pytest.raises(InputError, match="`demos` extra"):
        read_rounds(tmp_path / "m.dem")


@pytest.mark.parametrize("name", ["14065.dem", "14155.dem"])
def test_the_real_demos_open_and_hold_no_round(data_dir, tmp_path, name):
    pytest.importorskip("awpy")
    path = data_dir / "formats" / "demos" / name
    with pytest.raises(InputError, match="opens.*no complete round"):
        read_rounds(path)
    (tmp_path / "cut.dem").write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"cut\.dem"):
        read_rounds(tmp_path / "cut.dem")


def test_a_round_declared_over_a_real_demo(data_dir):
    """Everything but the table of rounds and one row of each kind of event comes from awpy."""
    from fogstrike.rounds.demo import demo_rounds

    real = pytest.importorskip("awpy").Demo(data_dir / "formats" / "demos" / "14155.dem")
    person = {"steamid": 76561197966986733, "name": "Partridge"}
    header = {"freeze_end_tick": 16, "end_tick": 144, "winner": 3, "reason": 7, "is_knife_round": False}
    hit = {f"attacker_{key}": value for key, value in person.items()}
    hit |= {"tick": 80, "victim_steamid": 0, "victim_name": "York", "weapon": "hkp2000"}
    cloud = {"start_tick": 48, "end_tick": 688, "x": 1.0, "y": 2.0, "z": 3.0}
    rows = {
        "rounds": [{**header, "round_num": 0, "end_tick": 9}, {**header, "round_num": 1}],
        "kills": [hit | {"thrusmoke": True}],
        "damages": [hit | {"dmg_health": 140, "health_post": 0}],
        "shots": [person | {"tick": 80, "weapon": "weapon_hkp2000"}],
        "bomb": [person | {"tick": 112, "event": "defuse", "bombsite": "B"}],
        "smokes": [cloud],
        "fires": [],
        "grenades": [
            {"tick": tick, "type": "he", "entity_id": 1, "x": 1.0 * tick, "y": 0.0, "z": 0.0}
            for tick in (20, 32)
        ],
    }
    demo = SimpleNamespace(
        **{name: pl.DataFrame(given, schema=getattr(real, name).schema) for name, given in rows.items()},
        **{name: getattr(real, name) for name in ("header", "tick_rate", "players", "snapshots", "ticks")},
    )
    dropped, draft = demo_rounds(demo, "0" * 64)
    assert dropped.reason == "warm-up"
    one = finish(draft)
    assert (one.map_name, one.winner, one.reason, one.duration) == ("de_dust2", 1, "defused", 2)
    assert one.time.tolist() == (np.arange(16) / 8).tolist()
    (slot,) = [slot for slot, player in enumerate(one.players) if player.human]
    np.testing.assert_allclose(one.position[0, slot], [160.12, 2369.68, -119.92], atol=0.01)
    assert (one.labels[one.place[0, slot]], one.weapon[0, slot]) == ("CTSpawn", Weapon.PISTOL)
    events = Rounds([one]).events_frame()
    assert events["kind"].to_list() == ["grenade", "smoke", "shot", "damage", "kill", "defuse"]
    assert events.select("x", "until").rows()[:2] == [(32, 0), (1, 10.5)]
    assert events["amount"].max() == 100
