import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, Player, Round, Rounds, read_rounds
from fogstrike.rounds.reading import LogWarning

pytestmark = pytest.mark.filterwarnings("error")
INCHES = 100 / 2.54


@pytest.mark.parametrize("form", ["polars", "lazy", "pandas", "indexed", "csv", "tsv", "gz", "parquet"])
def test_every_container_in_any_order(match, table, tmp_path, form):
    shuffled, path = table.sample(fraction=1, shuffle=True, seed=0), tmp_path / "no suffix"
    frames = {
        "polars": lambda: shuffled,
        "lazy": shuffled.lazy,
        "pandas": shuffled.to_pandas,
        "indexed": lambda: shuffled.to_pandas().set_index(["round", "time"]),
    }
    if form == "parquet":
        shuffled.write_parquet(path)
    elif form not in frames:
        text = shuffled.write_csv(separator="\t" if form == "tsv" else ",").encode()
        path.write_bytes(gzip.compress(text) if form == "gz" else text)
    rounds = read_rounds(frames[form]() if form in frames else path)
    match.check(rounds)
    assert rounds.to_frame().equals(read_rounds(table).to_frame())


def test_six_columns_are_enough(match, table):
    least = table.filter("alive").select("round", "time", "player", "side", "x", "y")
    with pytest.warns(LogWarning, match="facing is inferred"):
        one = read_rounds(least)[0]
    assert one.alive.tolist() == read_rounds(table)[0].alive.tolist()
    np.testing.assert_allclose(one.yaw, np.degrees(np.arctan2(-40, 200)), atol=1e-3)
    assert all(map(one.lacks, ("z", "yaw", "place", "events", "outcome", "human")))


@pytest.mark.parametrize("detail", [False, True])
def test_a_table_from_to_frame_reads_back_the_same(match, tmp_path, detail):
    rounds = read_rounds(match.write_archive(tmp_path / "m.zip"))
    rounds.to_frame(detail).write_csv(tmp_path / "m.csv")
    rounds.events_frame().write_csv(tmp_path / "e.csv")
    again = read_rounds(tmp_path / "m.csv", events=tmp_path / "e.csv")
    assert again.to_frame(detail).equals(rounds.to_frame(detail))
    assert again.events_frame().equals(rounds.events_frame())
    assert [one.fingerprint for one in again] == [one.fingerprint for one in rounds]


@pytest.mark.filterwarnings("ignore::fogstrike.rounds.reading.LogWarning")
@given(st.lists(st.text(min_size=1), min_size=1, max_size=4), st.integers(1, 6), st.integers(0, 2**32))
def test_any_round_survives_its_frame(names, frames, seed):
    random, shape = np.random.default_rng(seed), (frames, len(names))
    death = random.integers(1, frames + 1, len(names))
    # The dead stay as they were in their last frame.
    held = np.minimum(np.arange(frames)[:, None], death - 1), np.arange(len(names))
    one = Round(
        players=[Player(name, side=random.integers(2)) for name in names],
        sides=("Red", "blue"),
        time=np.arange(frames) * random.uniform(0.01, 20),
        position=(random.normal(0, 2000, 3) + random.uniform(-15, 15, (*shape, 3)))[held],
        yaw=random.uniform(-180, 180, shape)[held],
        alive=np.arange(frames)[:, None] < death,
        valid=random.random(shape) < 0.7,
    )
    frame = Rounds([one]).to_frame()
    assert read_rounds(frame.sample(fraction=1, shuffle=True, seed=1)).to_frame().equals(frame)


def test_the_columns_of_awpy_2(match, table):
    ticks = table.select(
        "yaw",
        round_num="round",
        tick=(pl.col("round") * 9000 + pl.col("time") * 128).cast(int),
        steamid=pl.col("player").rank("dense").cast(pl.UInt64) + 76561198000000000,
        name="player",
        side="side",
        X="x",
        Y="y",
        Z="z",
        health=pl.col("alive") * 100,
    )
    with pytest.raises(InputError, match="tick-rate"):
        read_rounds(ticks)
    rounds = read_rounds(ticks, tick_rate=128)
    match.check(rounds)
    assert rounds.source == "human"


def test_the_columns_of_awpy_1_whose_seconds_restart_at_the_plant(match, table):
    frames = table.select(
        *"xyz",
        roundNum="round",
        tick=1000 + pl.col("time") * 128,
        seconds=pl.col("time") % 8,
        name="player",
        side=pl.col("side").str.to_uppercase(),
        teamName=pl.col("side") + " team",
        viewX="yaw",
        isAlive="alive",
    )
    rounds = read_rounds(frames)
    match.check(rounds)
    assert rounds[0].players[0].team == "t team"


def test_other_columns_can_be_named(match, table):
    theirs = table.rename({"time": "Uhr", "player": "who"}).with_columns(time=0)
    with pytest.raises(InputError, match="no column for player.*who"):
        read_rounds(theirs)
    match.check(read_rounds(theirs, columns={"time": "uhr", "player": "who"}))


@pytest.mark.parametrize(
    "clock",
    [
        {"time": pl.col("time") + 1000.1 * pl.col("round")},
        {"time (ms)": pl.col("time") * 1000},
        {"time_ms": pl.col("time") * 1000},
        {"time": pl.duration(milliseconds=pl.col("time") * 1000)},
        {"time": pl.format("0:{}", pl.col("time").cast(str).str.zfill(4))},
        {"timestamp": pl.format("2026-03-01 10:0{}:{}", "round", pl.col("time").cast(str).str.zfill(4))},
    ],
    ids=["match clock", "unit in brackets", "unit as suffix", "duration", "minutes", "date"],
)
def test_ways_to_write_the_time(match, table, clock):
    match.check(read_rounds(table.select(pl.exclude("time"), **clock)))


def test_another_game_in_metres_with_y_up(match, table, tmp_path):
    theirs = table.with_columns(
        x=pl.col("x") / INCHES,
        y=pl.col("z") / INCHES,
        z=pl.col("y") / INCHES,
        yaw=(90 - pl.col("yaw")).radians(),
        side=pl.col("side").replace({"t": "Wolves", "ct": "Sheep"}),
    )
    with pytest.raises(InputError, match="metres would fit.*radians"):
        read_rounds(theirs)
    (tmp_path / "game.toml").write_text(
        'Units = "Metres"\nup-axis = "Y"\nyaw_unit = "radians"\nyaw_zero = 90\nyaw_clockwise = true\n'
        'sides = ["wolves", "sheep"]\nfield_of_view = 110\n',
        encoding="utf-16",
    )
    one, same = read_rounds(theirs, settings=tmp_path / "game.toml")[0], read_rounds(table)[0]
    assert (one.game, one.sides, one.extra["field_of_view"]) == ("other", ("wolves", "sheep"), 110)
    np.testing.assert_allclose(one.position, same.position, atol=1e-3)
    np.testing.assert_allclose(one.yaw, same.yaw, atol=1e-3)
    mirrored = read_rounds(table, mirror=True)[0]
    assert np.array_equal(mirrored.position, same.position * [1, -1, 1])
    assert np.array_equal(mirrored.yaw, -same.yaw)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"unit": "m"}, "Did you mean units"), ({"units": "ells"}, "ells"), ({"tick_rate": 0}, "tick_rate")],
)
def test_bad_settings_are_named(table, options, message):
    with pytest.raises(InputError, match=message):
        read_rounds(table, **options)


def test_a_table_is_human_only_if_something_says_so(table):
    assert read_rounds(table).source == "unknown"
    assert read_rounds(read_rounds(table).to_frame()).source == "unknown"
    assert read_rounds(table, played_by="humans").source == "human"
    bots = read_rounds(table, played_by="bots")
    assert read_rounds(bots.to_frame(), played_by="humans").source == "simulated"
    assert read_rounds(table.with_columns(is_bot=pl.col("player") == "cy")).source == "mixed"


def test_a_free_for_all_has_a_side_for_each_player_and_respawns(table):
    away = (pl.col("player") == "cy") & pl.col("time").is_between(3, 5)
    events = pl.DataFrame({"round": [1], "time": [2.75], "attacker": ["ana"], "victim": ["cy"]})
    one = read_rounds(table.filter(~away).drop("side", "alive"), events=events, game="deathmatch")[0]
    assert [one.sides[player.side] for player in one.players] == [player.name for player in one.players]
    assert one.time[~one.alive[:, one.sides.index("cy")]].tolist() == [3, 3.5, 4, 4.5, 5]
    assert one.valid.all()


def test_the_same_names_on_both_sides(table):
    numbers = {name: str(i % 5) for i, name in enumerate(table["player"][:10])}
    one = read_rounds(table.with_columns(pl.col("player").replace(numbers)))[0]
    assert len({player.id for player in one.players}) == 10
    assert one.fingerprint == read_rounds(table)[0].fingerprint


def test_players_logged_in_turn_are_put_on_one_clock(match, table):
    late = (pl.col("player") == "ana") * 0.2
    staggered = table.with_columns(time=pl.col("time") + late, x=pl.col("x") + 200 * late)
    one = read_rounds(staggered)[0]
    slot = [player.name for player in one.players].index("ana")
    assert one.time.tolist() == match.times
    np.testing.assert_allclose(one.position[1:, slot, 0], 100 + 200 * one.time[1:], atol=1e-3)
    assert one.alive[-1].sum() == 9


def test_events_and_outcomes(match, table):
    events = pl.DataFrame(
        {
            "Round": [1, 1, 1, 9],
            "Seconds": [6.25, 11.9, 3.0, 1.0],
            "Event": ["player_death", "Bomb planted", "chat", "kill"],
            "attacker_name": ["Zoë", "ana", None, "ana"],
            "victim_name": ["gus", None, None, "gus"],
            "site": [None, "b", None, None],
        }
    )
    with pytest.warns(LogWarning) as caught:
        one = read_rounds(
            table.with_columns(winner=pl.lit("CT"), reason=pl.lit("BombDefused")), events=events
        )[0]
    assert ["'chat'" in str(caught[0].message), "round 9" in str(caught[1].message)] == [True, True]
    assert one.events["kind"].tolist() == [Event.KILL, Event.PLANT]
    assert one.events["position"][0].tolist() == match.position(1, 0, 6.25)
    assert (one.winner, one.reason, one.duration, one.labels) == (1, "defused", 11.9, ("B",))
    with pytest.raises(InputError, match="row 1: 'Zoe' is not a player"):
        read_rounds(table, events=events.with_columns(pl.col("attacker_name").replace("Zoë", "Zoe")))
