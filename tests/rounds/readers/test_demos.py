"""Demos. The real ones hold no round, so a round is declared over their tracks."""

import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, Rounds, Weapon, read_rounds
from fogstrike.rounds.readers.demo import demo_rounds
from fogstrike.rounds.repair import finish
from fogstrike.rounds.types import FLASHED

PERSON = {"steamid": 76561197966986733, "name": "Partridge"}
ROUND = {"round_num": 1, "freeze_end_tick": 16, "end_tick": 144, "winner": 3, "reason": 7}
TICK, IS_PERSON = pl.col("tick"), pl.col("name") == PERSON["name"]


@pytest.fixture
def declare(data_dir):
    """Reads the real demo with these rows in its tables, these game events, and an edit to its tracks."""
    real = pytest.importorskip("awpy").Demo(data_dir / "formats" / "demos" / "14155.dem")

    def read(edit=lambda states: states, events=None, convars=None, **rows):
        rows = dict.fromkeys(("kills", "damages", "shots", "bomb", "smokes", "fires", "grenades"), []) | rows
        rows.setdefault("rounds", [ROUND])
        demo = SimpleNamespace(
            **{name: pl.DataFrame(given, schema=getattr(real, name).schema) for name, given in rows.items()},
            **{name: getattr(real, name) for name in ("header", "tick_rate", "players", "ticks")},
            snapshots=lambda ticks: edit(real.snapshots(ticks=ticks)),
            convars=real.convars | (convars or {}),
            events={
                name: pl.DataFrame(given).with_columns(pl.exclude("tick").cast(pl.String))
                for name, given in (events or {}).items()
            },
        )
        return list(demo_rounds(demo, "0" * 64))

    return read


def person(one):
    (slot,) = [slot for slot, player in enumerate(one.players) if player.human]
    return slot


def setting(when, **values):
    """An edit that gives the person's rows these values."""
    return lambda states: states.with_columns(
        pl.when(IS_PERSON & when).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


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


def test_tracks_and_events(declare):
    hit = {f"attacker_{key}": value for key, value in PERSON.items()}
    hit |= {"tick": 80, "victim_steamid": 0, "victim_name": "York", "weapon": "hkp2000"}
    dropped, draft = declare(
        rounds=[ROUND | {"round_num": 0, "end_tick": 9}, ROUND],
        kills=[hit | {"thrusmoke": True}],
        damages=[hit | {"dmg_health": 140, "health_post": 0}],
        shots=[PERSON | {"tick": 80, "weapon": "weapon_hkp2000"}],
        bomb=[PERSON | {"tick": 112, "event": "defuse", "bombsite": "B"}],
        smokes=[{"start_tick": 48, "end_tick": 688, "x": 1.0, "y": 2.0, "z": 3.0}],
        grenades=[
            {"tick": tick, "type": "he", "entity_id": 1, "x": 1.0 * tick, "y": 0.0, "z": 0.0}
            for tick in (20, 32)
        ],
    )
    assert (dropped.reason, draft.fault) == ("warm-up", None)
    one = finish(draft)
    assert (one.map_name, one.winner, one.reason, one.duration) == ("de_dust2", 1, "defused", 2)
    assert one.time.tolist() == (np.arange(16) / 8).tolist()
    slot = person(one)
    np.testing.assert_allclose(one.position[0, slot], [160.12, 2369.68, -119.92], atol=0.01)
    assert (one.labels[one.place[0, slot]], one.weapon[0, slot]) == ("CTSpawn", Weapon.PISTOL)
    events = Rounds([one]).events_frame()
    assert events["kind"].to_list() == ["grenade", "smoke", "shot", "damage", "kill", "defuse"]
    assert events.select("x", "until").rows()[:2] == [(32, 0), (1, 10.5)]
    assert events["amount"].max() == 100


def test_smokes_and_fires_with_no_logged_end_are_kept(declare):
    at = {"x": 1.0, "y": 2.0, "z": 3.0}
    (draft,) = declare(
        smokes=[{"start_tick": 48, "end_tick": 688, "entity_id": 7, **at}],
        grenades=[{"tick": 70, "type": "smoke", "entity_id": 8, "thrower_steamid": PERSON["steamid"]}],
        events={
            "smokegrenade_detonate": [{"tick": 48, "entityid": 7, **at}, {"tick": 80, "entityid": 8, **at}],
            "inferno_startburn": [{"tick": 112, "entityid": 9, **at}],
        },
    )
    one = finish(draft)
    assert one.events[["kind", "time", "until", "actor"]].tolist() == [
        (Event.SMOKE, 0.5, 10.5, -1),
        (Event.SMOKE, 1, 23, person(one)),
        (Event.FIRE, 1.5, 8.5, -1),
    ]
    assert one.events["position"].tolist() == [[1, 2, 3]] * 3


def test_a_flash_blinds_for_its_duration(declare):
    one = finish(*declare(setting(TICK >= 48, flash_duration=0.5)))
    frames, slots = np.nonzero(one.flags & FLASHED)
    assert (one.time[frames].tolist(), set(slots)) == ([0.5, 0.625, 0.75, 0.875], {person(one)})


@pytest.mark.parametrize("lost", [TICK.is_between(48, 64), TICK >= 128])
def test_rows_with_no_id_add_no_player_and_kill_none(declare, lost):
    (draft,) = declare(setting(lost, steamid=None, name=None))
    one, whole = finish(draft), finish(*declare())
    assert (draft.fault, one.players) == (None, whole.players)
    assert one.alive.all()
    np.testing.assert_allclose(one.position, whole.position, atol=0.01)


def test_a_player_whose_rows_stop_has_left_unless_killed(declare):
    def vanish(states):
        return states.filter(~(IS_PERSON & (TICK > 40)))

    assert declare(vanish)[0].fault == "a player left"
    assert declare(vanish, kills=[{"tick": 44, "victim_steamid": PERSON["steamid"]}])[0].fault is None


@pytest.mark.parametrize(
    ("who", "dies", "fault"),
    [(PERSON["steamid"], 120, "a player left"), (PERSON["steamid"], 24, None), (5, 120, None)],
)
def test_only_a_living_player_who_disconnects_spoils_the_round(declare, who, dies, fault):
    events = {"player_disconnect": [{"tick": 120, "xuid": who, "name": "somebody"}]}
    assert declare(setting(pl.col("tick") >= dies, health=0), events)[0].fault == fault


@pytest.mark.parametrize(
    ("number", "dropped"),
    [
        (2, [(1, "played before a restored backup"), (2, "played before a restored backup"), (3, "cut off")]),
        (1, [(1, "restarted"), (1, "restarted"), (2, "cut off")]),
    ],
)
def test_rounds_that_awpy_forgets_are_reported(declare, number, dropped):
    events = {"round_freeze_end": [{"tick": tick} for tick in (1, 10, 101, 900)]}
    *lost, draft = declare(events=events, rounds=[ROUND | {"round_num": number, "freeze_end_tick": 100}])
    assert [(one.number, one.reason) for one in lost] == dropped
    assert draft.number == number


def test_a_deathmatch_is_named(declare):
    with pytest.raises(InputError, match="demo of a deathmatch"):
        declare(rounds=[], convars={"game_type": "1", "game_mode": "2"})
