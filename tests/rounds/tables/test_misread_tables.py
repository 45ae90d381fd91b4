"""Tables that could be read wrongly give the true rounds, or a refusal with the cause and the remedy."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, read_rounds

pytestmark = pytest.mark.filterwarnings("ignore:Kept:fogstrike.rounds.reading.LogWarning")
SIDES = {"ana": "t", "bo": "t", "cy": "ct", "dee": "ct"}
STEAM = {name: 76561198000000011 + 400_002 * index for index, name in enumerate(SIDES)}
TIME, ROUND, X, Y, YAW = (pl.col(name) for name in ("time", "round", "x", "y", "yaw"))
BO, SECOND = pl.col("player") == "bo", ROUND == 2
OTHER_SIDE = pl.col("side").replace({"t": "ct", "ct": "t"})
METRES = {"x": X * 0.0254, "y": Y * 0.0254}


def play(seed=0, numbers=(1, 2), seconds=12):
    """Four players walk and run from their spawns, looking where they go. All survive."""
    random, time, tracks = np.random.default_rng(seed), np.arange(2 * seconds + 1) / 2, []
    for number in numbers:
        for index, (name, side) in enumerate(SIDES.items()):
            ahead = (90 if side == "t" else -90) + (35 if index % 2 else -35)
            yaw = np.rint(ahead + np.cumsum(random.normal(0, 6, len(time))))
            stride = random.choice([65.0, 120.0, 120.0], len(time))
            spawn = (2000 + 96 * index, 200 if side == "t" else 5000)
            moves = stride * [np.cos(np.radians(yaw)), np.sin(np.radians(yaw))]
            x, y = np.round(np.cumsum(moves, axis=1) - moves + np.array(spawn)[:, None], 1)
            track = {"round": number, "time": time, "player": name, "side": side, "x": x, "y": y, "yaw": yaw}
            tracks.append(pl.DataFrame(track))
    return pl.concat(tracks).sort("round", "time", maintain_order=True)


BASE, OTHER = play(), play(1)


def check(rounds, *tables):
    """The rounds hold exactly the rows of these tables, one for each match."""
    assert len(rounds.matches) == len(tables or [BASE])
    for match, table in zip(rounds.matches, tables or [BASE], strict=True):
        found = rounds.filter(lambda one, match=match: one.match == match).to_frame()
        assert found["alive"].all() and found["valid"].all()
        found, table = (one.sort("round", "time", "player") for one in (found, table))
        assert found.select("round", "time", "player", "side").rows() == table[:, :4].rows()
        np.testing.assert_allclose(found.select("x", "y"), table.select("x", "y"), atol=0.01)
        np.testing.assert_allclose((found["yaw"] - table["yaw"] + 180) % 360, 180, atol=0.3)


def change(where, table=BASE, **values):
    return table.with_columns(
        pl.when(where)
        .then(value if isinstance(value, pl.Expr) else pl.lit(value))
        .otherwise(name)
        .alias(name)
        for name, value in values.items()
    )


def shuffled(table):
    return table.sample(fraction=1, shuffle=True, seed=0)


def running(table, start=100, every=200):
    """On a clock that runs through the match."""
    return table.with_columns(time=TIME + start + every * (ROUND - 1))


def written(form, start="2025-03-01T23:59:55", every=0):
    moments = [
        datetime.fromisoformat(start) + timedelta(seconds=seconds)
        for seconds in running(BASE, 0, every)["time"]
    ]
    return BASE.with_columns(
        time=pl.Series([form(one) if callable(form) else one.strftime(form) for one in moments])
    )


def summer_time(moment):
    late = moment.second < 50
    return f"{moment + timedelta(hours=late):%Y-%m-%dT%H:%M:%S.%f}+0{1 + late}:00"


CLOCKS = {
    "offset": written("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "offset to the west": written("%Y-%m-%d %H:%M:%S.%f -0530"),
    "offset that changes": written(summer_time),
    "midnight": written("%H:%M:%S.%f"),
    "midnight between rounds": written("%H:%M:%S.%f", "2025-03-01T23:59:00", 65),
    "midnight, typed": written(datetime.time),
    "midnight, am and pm": written("%I:%M:%S.%f %p"),
    "one o'clock": written("%I:%M:%S.%f", "2025-03-01T12:59:55"),
    "no hours": written("%M:%S.%f", every=300),
    "seconds of the day": BASE.with_columns(time=(TIME + 86_395) % 86_400),
    "the match's": running(BASE),
    "the match's, with no pause": running(BASE, 0, 12.5),
}


@pytest.mark.parametrize("clock", CLOCKS)
def test_clocks(clock):
    check(read_rounds(CLOCKS[clock]))
    check(read_rounds(shuffled(CLOCKS[clock])))


@pytest.mark.parametrize(
    "order",
    [BASE.reverse(), BASE.sort("round", -TIME), BASE.sort("player"), BASE.sort("side", "round", "time")],
)
def test_the_order_of_rows_is_not_taken_for_a_countdown_or_a_second_match(order):
    check(read_rounds(order))


@pytest.mark.parametrize("top", [115, 12])
@pytest.mark.parametrize("order", [lambda table: table, shuffled, lambda table: table.sort("round", "time")])
def test_a_countdown_is_not_played_backwards(top, order):
    table = order(BASE.with_columns(time=top - TIME))
    with pytest.raises(InputError, match='count down.*Set clock to "countdown"'):
        read_rounds(table)
    check(read_rounds(table, clock="countdown"))


def test_ticks_overrule_a_countdown_and_a_countdown_may_not_jump():
    planted = BASE.with_columns(time=115 - TIME - 60 * (TIME > 6), tick=(TIME + 100 * ROUND) * 64)
    check(read_rounds(planted))
    with pytest.raises(InputError, match="countdown of round 1 jumps"):
        read_rounds(planted.drop("tick"), clock="countdown")


def test_a_round_logged_from_its_middle_keeps_its_time():
    late = change(~SECOND, time=TIME + 40)
    rounds = read_rounds(late)
    check(rounds, late)
    even = rounds[0].resample(2)
    assert even.time[even.valid.all(axis=1)].tolist() == list(range(40, 53, 2))


@pytest.mark.parametrize("table", [BASE, BASE.filter(~SECOND)], ids=["two rounds", "one round"])
def test_rounds_that_all_begin_late_need_the_clock_named(table):
    late = table.with_columns(time=TIME + 40)
    with pytest.raises(InputError, match='row 1: round 1 is logged from second 40.*"match".*"round"'):
        read_rounds(late)
    check(read_rounds(late, clock="match"), table)
    check(read_rounds(late, clock="round"), late)


@pytest.mark.parametrize(
    ("columns", "hint", "settings"),
    [
        *[({"time": TIME * n}, f"about {n} ticks a second", {"tick_rate": n}) for n in (2, 8, 32, 128)],
        ({"time": TIME * 1000}, "ms", {"time_unit": "ms"}),
        ({"time": (TIME + 1.7e9 + 100 * ROUND) * 1000}, "ms", {"time_unit": "ms"}),
        (METRES, "metres", {"units": "m"}),
        ({"x": X * 2.54, "y": Y * 2.54}, "cm", {"units": "cm"}),
        ({"x": X / 12, "y": Y / 12}, "feet", {"units": "feet"}),
        ({"time": TIME * 64, **METRES}, "both.*--tick-rate.*--units", {"tick_rate": 64, "units": "m"}),
        ({"yaw": (YAW.radians() % (2 * np.pi)).round(2)}, "radians", {"yaw_unit": "radians"}),
        ({"yaw": YAW.radians() + 4 * np.pi}, "radians", {"yaw_unit": "radians"}),
    ],
)
def test_other_units_are_refused_until_they_are_named(columns, hint, settings):
    table = BASE.with_columns(**columns)
    for partly in [{}, *({name: value} for name, value in settings.items() if len(settings) > 1)]:
        with pytest.raises(InputError, match="unit of time or length" if partly else hint):
            read_rounds(table, **partly)
    check(read_rounds(table, **settings))


def test_a_wrong_tick_rate_is_refused_and_a_slow_game_can_be_vouched_for():
    with pytest.raises(InputError, match="run at 120 units a second.*rate"):
        read_rounds(BASE.with_columns(tick=TIME * 128).drop("time"), tick_rate=64)
    slow = BASE.with_columns(time=TIME * 8)
    check(read_rounds(slow, units="units", time_unit="seconds"), slow)


def as_demoparser(table=BASE):
    """A win raises the count of rounds. The players walk on for 4 s, and then wait 3 s at their spawns."""
    parts = []
    for number in (1, 2):
        one = table.filter(number == ROUND).with_columns(wins=number - 1, is_freeze_period=False)
        spawned = [
            one.filter(TIME == 0).with_columns(time=wait / 2, is_freeze_period=True) for wait in range(-6, 0)
        ]
        after = [
            one.filter(TIME == 12).with_columns(time=12 + step / 2, x=X + 100 * step, wins=number)
            for step in range(1, 9)
        ]
        parts += [*spawned, one, *after]
    ticks = pl.concat(parts).with_columns(tick=(TIME + 19.5 * ROUND) * 64)
    return ticks.rename({"wins": "total_rounds_played"}).drop("round", "time")


@pytest.mark.parametrize(
    "table",
    [
        as_demoparser(),
        shuffled(as_demoparser()),
        as_demoparser().filter(~pl.col("is_freeze_period")),
        as_demoparser().filter(~pl.col("is_freeze_period")).drop("is_freeze_period"),
        as_demoparser().with_columns(round=pl.col("total_rounds_played") + 1).drop("total_rounds_played"),
    ],
    ids=["whole", "shuffled", "without freeze time", "without its column", "under another title"],
)
def test_a_count_of_rounds_that_rises_at_the_win(table):
    check(read_rounds(table, tick_rate=64))


def test_demoparsers_columns_imply_64_ticks_unless_the_speeds_deny_it():
    check(read_rounds(as_demoparser()))
    with pytest.raises(InputError, match="rate of its clock"):
        read_rounds(as_demoparser().with_columns(tick=2 * pl.col("tick")))


def test_unmarked_freeze_time_after_a_reset_and_a_winning_kill_under_the_next_count():
    table = as_demoparser().drop("is_freeze_period").filter(pl.col("tick") >= 19.5 * 64)
    check(read_rounds(table, tick_rate=64))
    kill = {"total_rounds_played": 1, "tick": 31.75 * 64, "attacker_name": "ana", "user_name": "cy"}
    first, second = read_rounds(table, events=pl.DataFrame([kill]), tick_rate=64)
    assert (kills(first), kills(second)) == ([(12.25, "ana", "cy")], [])


def false_start(number, at, seconds=5):
    return play(int(at), (number,), seconds).with_columns(time=TIME + at)


@pytest.mark.parametrize(
    "abandoned",
    [
        [false_start(1, 400)],
        [false_start(1, 494.5)],
        [false_start(1, 490)],
        [false_start(1, 300), false_start(1, 400, 20), false_start(2, 600)],
        [false_start(1, 100).with_columns(x=X + 3000)],
        [false_start(1, 100, 12), false_start(2, 200)],
    ],
    ids=["once", "at once", "soon", "often", "from elsewhere", "from the top"],
)
@pytest.mark.parametrize("order", [lambda table: table.sort("time"), shuffled])
def test_a_restarted_round_is_its_last_attempt(abandoned, order, run_import):
    rounds, report = run_import(order(pl.concat([*abandoned, running(BASE, 500)])))
    check(rounds)
    assert report.reasons == {"restarted": len(abandoned)}


@pytest.mark.parametrize("resumed", [600, 6000])
def test_a_restored_backup_replaces_the_rounds_after_it(resumed):
    whole = play(numbers=(1, 2, 3))
    lost = running(play(5, (2, 3)))
    later = running(whole.filter(ROUND > 1), resumed)
    check(read_rounds(pl.concat([running(whole.filter(ROUND == 1)), lost, later])), whole)


def test_a_gap_in_the_log_is_no_restart():
    one = read_rounds(running(BASE).filter(~TIME.is_between(103, 108)))[0]
    assert (one.duration, one.time[~one.valid[:, 0]].tolist()) == (12, np.arange(3, 8.5, 0.5).tolist())


STRANGERS = OTHER.with_columns(player=pl.col("player") + "2")


@pytest.mark.parametrize(("second", "start"), [(OTHER, 5000), (OTHER, 420), (STRANGERS, 420)])
def test_two_matches_with_no_match_column(second, start):
    table = pl.concat([running(BASE), running(second, start)])
    check(read_rounds(table), BASE, second)
    check(read_rounds(shuffled(table)), BASE, second)


def test_two_matches_whose_clocks_overlap_are_refused():
    with pytest.raises(InputError, match="row 201: round 1 comes again.*add a match column"):
        read_rounds(pl.concat([running(BASE), running(OTHER, 150)]))


@pytest.mark.parametrize(
    "second", [OTHER, OTHER.with_columns(time=TIME + 0.1), STRANGERS, OTHER.filter(~SECOND, TIME < 5)]
)
def test_two_rounds_on_one_clock_are_refused(second):
    with pytest.raises(InputError, match=r"row \d+: .*round 1.*add a match column.*restarted"):
        read_rounds(pl.concat([BASE, second]))


@pytest.mark.parametrize("second", [OTHER, OTHER.with_columns(side=OTHER_SIDE), STRANGERS])
@pytest.mark.parametrize("named", [{"match": pl.lit("final")}, {}])
def test_each_map_of_a_series_is_a_match(second, named):
    maps = [BASE.with_columns(map=pl.lit("de_alpha")), second.with_columns(map=pl.lit("de_beta"))]
    table = pl.concat(maps).with_columns(**named)
    rounds = read_rounds(table)
    check(rounds, BASE, second)
    assert [one.map_name for one in rounds] == ["de_alpha"] * 2 + ["de_beta"] * 2
    events = pl.DataFrame({"round": [1], "time": [5], "attacker": ["ana"], "victim": ["cy"]})
    on_alpha = read_rounds(table, events=events.with_columns(map=pl.lit("de_alpha")))
    assert [len(one.events) for one in on_alpha] == [1, 0, 0, 0]
    with pytest.raises(InputError, match="more than one match"):
        read_rounds(table, events=events)


WITH_IDS = BASE.with_columns(steamid=pl.col("player").replace_strict(STEAM))
SLIPS = {
    "everybody's first side": change(SECOND & (TIME == 0), side=OTHER_SIDE),
    "everybody's first sides": change(SECOND & (TIME < 2), side=OTHER_SIDE),
    "one side in the middle": change(BO & (TIME == 4), side="ct"),
    "one last side": change(BO & (TIME == 12), side="ct"),
    "a first name": change(BO & (TIME == 0), player="bo."),
    "a last name": change(BO & (TIME == 12), player="b0"),
    "two names at once": change(TIME == 3, player=pl.col("player") + "x"),
    "a new name": change(BO & (TIME > 8), player="robert"),
    "an id": change(BO & (TIME == 4), WITH_IDS, steamid=7),
    "blank ids": change(TIME == 4, WITH_IDS, steamid=None),
    "a map": change(BO & (TIME == 4), BASE.with_columns(map=pl.lit("mill")), map="mil"),
    "no height": BASE.with_columns(z=pl.when(~BO).then(64.0)),
    "some heights": BASE.with_columns(z=pl.when(~BO | TIME.is_between(4, 6)).then(64.0)),
    "the next round's first moment": pl.concat([BASE, play(3, (3,), 0)]),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_slips_change_nothing(slip):
    rounds = read_rounds(SLIPS[slip])
    check(rounds)
    assert rounds[0].lacks("z") == (slip != "some heights")
    assert np.all(rounds[0].position[..., 2] == (64 if "height" in slip else 0))


def test_rows_that_run_on_into_the_swap_of_sides_are_left_out():
    check(read_rounds(change(~SECOND & (TIME > 10), side=OTHER_SIDE)), BASE.filter(SECOND | (TIME <= 10)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (change(BO & (TIME > 6), side="ct"), "row 54: 'bo' plays on two sides in round 1"),
        (change(BO & (TIME == 4) & SECOND, player="eve", x=0.0), "row 134: it is the only row of 'eve'"),
        (change(BO & (TIME == 4) & SECOND, round=22), "row 134: it is the only row of round 22"),
        (change(BO, y=None), "row 2: 'bo' plays round 1, and has no position"),
        (change(TIME > 6, time=TIME + 60, x=X + 900), "row 53: nobody is logged for 60 s"),
        (WITH_IDS.drop("player").cast({"steamid": float}), "saved as floats and lost digits"),
    ],
)
def test_what_cannot_be_repaired_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        read_rounds(table)


@pytest.mark.parametrize("sign_of_life", [{"alive": True}, {"health": 100}, {"is_dead": False}])
def test_a_player_whose_rows_stop_has_left_and_not_died(sign_of_life, run_import):
    table = BASE.with_columns(**sign_of_life)
    with pytest.raises(InputError, match="a player left.*'bo' after row 42.*--keep-all"):
        read_rounds(table.filter(~BO | (TIME <= 5)))
    once = table.filter(~BO | (TIME <= 5) | SECOND)
    rounds, report = run_import(once)
    assert ([one.number for one in rounds], report.reasons) == ([2], {"a player left": 1})
    one = read_rounds(once, keep_all=True)[0]
    assert one.alive.all() and one.time[one.valid[:, 1]][-1] == 5
    kill = pl.DataFrame({"round": [1], "time": [5.2], "attacker": ["cy"], "victim": ["bo"]})
    one = read_rounds(once, events=kill)[0]
    assert one.valid.all() and one.time[one.alive[:, 1]][-1] == 5


def test_a_log_of_the_living_alone_shows_deaths():
    hurt = BASE.with_columns(health=100 - 60 * (BO & (TIME > 4))).filter(~BO | (TIME <= 5))
    assert [one.alive[-1].tolist() for one in read_rounds(hurt)] == [[True, False, True, True]] * 2


def test_names_stay_text():
    name, map_name = "=1+1", "mill\x1b[2J"
    one = read_rounds(change(BO, player=name).with_columns(map=pl.lit(map_name)))[0]
    assert (one.players[0].name, one.map_name) == (name, map_name)


def kills(one):
    found = one.events[one.events["kind"] == Event.KILL]
    return [
        (kill["time"], one.players[kill["actor"]].name, one.players[kill["target"]].name) for kill in found
    ]


def events(*rows):
    return pl.DataFrame(
        [(1, *row) for row in rows], ["round", "time", "kind", "actor", "target"], orient="row"
    )


def test_a_player_dies_once():
    kill, hit = (5.0, "kill", "ana", "cy"), (4.0, "damage", "ana", "cy")
    for again in (kill, (5.02, "player_death", "ana", "cy")):
        one = read_rounds(BASE, events=events(hit, hit, (3.0, "shot", "ana", None), kill, again))[0]
        assert (kills(one), len(one.events)) == ([(5, "ana", "cy")], 4)
    assert len(read_rounds(BASE, events=events(hit, kill, hit, kill))[0].events) == 2
    twice = events(kill, (9.0, "kill", "bo", "cy"))
    with pytest.raises(InputError, match="row 2: 'cy' is killed in round 1, but died in row 1"):
        read_rounds(BASE, events=twice)
    assert len(kills(read_rounds(BASE, events=twice, game="deathmatch")[0])) == 2


@pytest.mark.parametrize(
    ("own", "killer", "victim"),
    [
        ("steamid", "attacker_steamid", "victim_steamid"),
        ("player_id", "killer_id", "victim_id"),
        ("xuid", "attacker_xuid", "user_xuid"),
    ],
)
def test_ids_tell_namesakes_apart(own, killer, victim):
    table = change(pl.col("player") == "cy", WITH_IDS, player="ana").rename({"steamid": own})
    names = pl.DataFrame({"round": [1, 2], "time": 5, "attacker_name": ["dee", "bo"]})
    names = names.with_columns(pl.lit("ana").alias(victim.split("_")[0] + "_name"))
    ids = pl.DataFrame({killer: [STEAM["dee"], STEAM["bo"]], victim: [STEAM["ana"], STEAM["cy"]]})
    rounds = read_rounds(table, events=names.hstack(ids))
    assert [one.side[~one.alive[-1]].tolist() for one in rounds] == [[0], [1]]
    grouped = ids.with_columns(pl.Series(victim, [f"{one:,}" for one in ids[victim]]))
    assert read_rounds(table, events=names.hstack(grouped)).to_frame().equals(rounds.to_frame())
    with pytest.raises(InputError, match="2 players of round 1 are called 'ana'.*ids"):
        read_rounds(table, events=names)


@pytest.mark.parametrize(
    "saved", [float(STEAM["ana"]), "7.65612E+16", f"{float(STEAM['ana']):.1f}", int(float(STEAM["ana"]))]
)
def test_ids_that_were_floats_are_named_as_the_cause(saved):
    kill = pl.DataFrame({"round": [1], "time": 5, "attacker_steamid": [saved], "victim_steamid": STEAM["cy"]})
    with pytest.raises(InputError, match="row 1: .*saved as floats and lost digits"):
        read_rounds(WITH_IDS, events=kill)
    named = kill.with_columns(attacker_name=pl.lit("ana"))
    assert kills(read_rounds(WITH_IDS, events=named)[0]) == [(5, "ana", "cy")]


@pytest.mark.parametrize("every", [1, 8])
def test_real_rounds_read_back_from_a_plain_table(dust2_test, every):
    rounds = dust2_test.filter(lambda one: one.match == dust2_test.matches[0] and one.valid.all())
    table = rounds.to_frame().drop("valid", "human").filter(TIME * 8 % every == 0)
    assert [one.fingerprint for one in read_rounds(table)] == [
        one.fingerprint for one in read_rounds(table.with_columns(valid=True, human=False))
    ]
    with pytest.raises(InputError, match="count down"):
        read_rounds(shuffled(table.with_columns(time=155 - TIME)))
