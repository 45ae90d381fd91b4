from dataclasses import replace

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.rounds import Event, Player, Round, Rounds, read_rounds
from fogstrike.rounds.types import EVENT_DTYPE


def walker(xs, **fields):
    position = np.zeros((len(xs), 1, 3))
    position[:, 0, 0] = xs
    return Round(players=[Player("a")], time=np.arange(len(xs), dtype=float), position=position, **fields)


def test_resampling_interpolates_position_and_takes_the_short_way_round():
    one = walker([0, 100, 300], yaw=[[170], [-170], [-170]], health=[[100], [60], [60]]).resample(0.25)
    assert one.time.tolist() == [0.25 * i for i in range(9)]
    np.testing.assert_allclose(one.position[:, 0, 0], np.interp(one.time, [0, 1, 2], [0, 100, 300]))
    np.testing.assert_allclose(one.yaw[:5, 0], [170, 175, -180, -175, -170])
    assert one.health[:, 0].tolist() == [100] * 4 + [60] * 5


@pytest.mark.parametrize(
    "one",
    [
        walker([0, 100], alive=[[False], [True]]),
        walker([0, 100], valid=[[True], [False]]),
        walker([0, 5000]),
    ],
    ids=["respawn", "masked gap", "teleport"],
)
def test_resampling_invents_no_path(one):
    assert one.resample(0.5).position[1, 0, 0] == 0


def test_resampling_applies_a_kill_after_the_last_frame():
    kill = np.zeros(1, EVENT_DTYPE)
    kill["time"], kill["kind"] = 1.2, Event.KILL
    assert walker([0, 1], events=kill, duration=1.6).resample(0.5).alive[:, 0].tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("logged", ["in the last frame", "as an event"])
def test_resampling_keeps_the_last_death(logged):
    kill = np.zeros(1, EVENT_DTYPE)
    kill["time"], kill["kind"] = 2.0, Event.KILL
    one = walker([0, 1], events=kill, duration=2.0)
    if logged == "in the last frame":
        one = walker([0, 1, 2], alive=[[True], [True], [False]])
    even = one.resample(0.75)
    assert (even.time.tolist(), even.duration) == ([0, 0.75, 1.5, 2.25], 2.25)
    assert even.health[:, 0].tolist() == [100, 100, 100, 0]
    assert even.resample(1).alive[:, 0].tolist() == [1, 1, 1, 0]


def test_resampling_adds_no_frame_to_a_quiet_end_or_to_a_part_of_a_round():
    assert walker([0, 1, 2]).resample(0.75).time[-1] == 1.5
    part = replace(walker([0, 1, 2], alive=[[True], [False], [False]]), duration=1.0)
    assert part.resample(0.75).time.tolist() == [0, 0.75]


@pytest.mark.parametrize("step", [0.125, 0.5])
def test_real_rounds_end_with_the_losers_dead_at_any_step(dust2_test, step):
    wiped_out = dust2_test.filter(lambda one: one.reason == "elimination")
    assert len(wiped_out) > 50
    for one in wiped_out:
        assert not one.resample(step).alive[-1, one.side != one.winner].any(), one


def test_a_wrong_shape_is_named():
    with pytest.raises(InputError, match=r"yaw has shape \(2,\)"):
        walker([0, 1], yaw=[0, 0])


def test_the_fingerprint_follows_the_play_and_not_the_names(table):
    one, other = read_rounds(table)
    renamed = replace(
        one, match="x", players=one.players[::-1], position=one.position[:, ::-1], alive=one.alive[:, ::-1]
    )
    assert renamed.fingerprint == one.fingerprint != other.fingerprint
    assert replace(one, position=one.position + 1).fingerprint != one.fingerprint


def test_rounds_are_a_sequence():
    rounds = Rounds(walker([0, 1], match=match, number=number) for number, match in enumerate("bab"))
    assert rounds.matches == ["b", "a"]
    for chosen in (rounds[::2], rounds[[0, 2]], rounds[np.array([True, False, True])]):
        assert isinstance(chosen, Rounds)
        assert [one.number for one in chosen] == [0, 2]
    assert len(rounds + rounds.filter(lambda one: one.match == "a")) == 4
    assert len(rounds[[]]) == 0
    assert rounds[[]].to_frame().schema == rounds.to_frame().schema


def test_the_source_is_human_only_if_every_player_is():
    bot = walker([0])
    person = replace(bot, players=[Player("a", human=True)])
    assert [Rounds(r).source for r in ([bot], [person], [bot, person])] == ["simulated", "human", "mixed"]
