"""One table, step by step. Scripts choose the actions: no person played these rounds."""

import json
from dataclasses import replace

import numpy as np
import pytest

from fogstrike.agents.kronis.fitting import read_decisions
from fogstrike.envs import defuse_v0, demonstration_dataset, simulate
from fogstrike.evaluation import compare
from fogstrike.games import Rules
from fogstrike.games.catalogue import game_named
from fogstrike.play.messages import Act
from fogstrike.play.offer import make_offer
from fogstrike.play.table import Guest, Table
from fogstrike.rounds import InputError, Rounds

RULES = Rules(t_players=2, ct_players=2, round_seconds=6)
STILL, TURNING = [0] * 7, [0, 0, 1, 0, 0, 0, 0]


def seated(*guests, game="defuse", map="default", rules=RULES, **options):
    offer = make_offer(game_named(game), rules, map, **options)
    table = Table(offer, offer.make_env(0, None), 0, None)
    for guest in guests:
        table.seat(guest, 0)
    return table


def guest(name="a", person=True, agrees=True, **more):
    return Guest(name, person, agrees, print, **more)


def idle(rows):
    return np.zeros((*rows.shape[:2], 7), int)


def play_out(table, plays=lambda step: True):
    """The first guest turns by a degree in the steps that they play."""
    one = table.guests[0]
    for step in range(99):
        one.send = print if plays(step) else None
        table.hear(one, Act(table.tick, TURNING))
        if played := table.step():
            return played
    pytest.fail("The round did not end.")


def test_a_bot_stands_in_and_the_round_says_when():
    played = play_out(seated(guest()), lambda step: not 3 <= step < 7)
    assert [(one["start"], one["end"]) for one in played.extra["stretches"]] == [(0, 1.5), (3.5, 6)]
    moved = np.linalg.norm(np.diff(played.position[:, 0], axis=0), axis=1) > 0
    assert moved[3] and not moved[:3].any() and not moved[7:].any()
    assert (played.players[0].name, played.players[0].human) == ("a and scripted", False)


@pytest.mark.parametrize(
    ("person", "source", "team"), [(True, "mixed", "human"), (False, "simulated", "client")]
)
def test_only_a_person_is_called_human(person, source, team):
    played = play_out(seated(guest(person=person)))
    assert (played.source, played.players[0].team) == (source, team)
    assert played.extra["stretches"] == [{"player": 0, "name": "a", "human": person, "start": 0, "end": 6}]


@pytest.mark.parametrize(("inputs", "ends"), [((), []), ((0, 1, 3), [1.0, 2.0])])
def test_a_bot_takes_over_from_a_quiet_client_whose_silence_is_not_play(inputs, ends):
    table = seated(one := guest())
    for step in range(12):
        if step in inputs:
            table.hear(one, Act(table.tick, TURNING))
        played = table.step()
    assert [stretch["end"] for stretch in played.extra["stretches"]] == ends and played.source == "simulated"


def long_round(act, seconds=40):
    """`act` makes a step's message from the step and its tick. Gives the guest's stretches, and the round."""
    table = seated(
        one := guest(), rules=replace(RULES, round_seconds=seconds), opponents=["idle"], mates=walker
    )
    for step in range(999):
        table.hear(one, act(step, table.tick))
        if played := table.step():
            return [(each["start"], each["end"]) for each in played.extra["stretches"]], played
    pytest.fail("The round did not end.")


def walker(rows):
    return np.broadcast_to([0, 2, 5, 0, 0, 0, 0], (*rows.shape[:2], 7))


def test_actions_that_come_late_are_no_play():
    stretches, played = long_round(lambda step, tick: Act(tick - 1, TURNING, touched=True))
    assert not stretches and played.source == "simulated" and np.ptp(played.position[6:, 0]) > 0
    stretches, played = long_round(lambda step, tick: Act(tick - (step in (4, 5)), TURNING, touched=True))
    assert stretches == [(0, 2), (3, 40)] and not played.players[0].human


@pytest.mark.parametrize("touched", [False, None])
@pytest.mark.parametrize(
    ("active", "expected"),
    [
        ((), []),
        (range(10), [(0, 5)]),
        ([*range(10), *range(30, 80)], [(0, 40)]),
        ([*range(10), *range(60, 80)], [(0, 5), (30, 40)]),
        (range(70), [(0, 35)]),
        (range(78), [(0, 40)]),
    ],
    ids=["never", "walks away", "holds an angle", "comes back", "leaves near the end", "stops at the end"],
)
def test_an_open_tab_that_nobody_touches_is_no_play(active, expected, touched):
    def act(step, tick):
        return Act(tick, TURNING, touched=True) if step in active else Act(tick, STILL, touched=touched)

    stretches, played = long_round(act)
    assert stretches == expected and played.players[0].human == (expected == [(0, 40)])


def test_nor_is_it_in_a_very_short_round():
    assert not long_round(lambda step, tick: Act(tick, TURNING, touched=False), 1)[0]


def test_a_bot_that_stood_in_is_no_part_of_the_human_reference():
    whole = [play_out(seated(guest(name))) for name in "ab"]
    partly = play_out(seated(guest()), lambda step: step < 2)
    bots = simulate("default", count=4, rules=RULES)
    compared = compare("default", Rounds([*whole, partly]), bots, measures=["occupancy"])
    assert len(compared.humans) == 2


def test_learners_take_the_steps_of_people_alone():
    partly = play_out(seated(guest()), lambda step: not 3 <= step < 7)
    by_program = replace(play_out(seated(guest(person=False))), number=2)
    game_map = seated().env.game_map
    for rounds, steps in ([partly, by_program], 8), ([by_program], 12):
        shown = demonstration_dataset(game_map, Rounds(rounds), rules=RULES)
        assert shown.acted.sum() == steps and not shown.actions[shown.acted, 1].any()
        with pytest.warns(match="no shots"):
            decisions = read_decisions(game_map, Rounds(rounds), None)
        assert len(decisions.speed) == steps and not decisions.speed.any()


def test_one_refusal_at_any_step_keeps_the_round_out():
    first, second = guest(), guest("b", agrees=False)
    table = seated(first, second)
    assert table.keeps  # nobody has played yet
    table.hear(second, Act(table.tick, TURNING))
    table.step()
    second.agrees = True
    assert not table.keeps
    table.begin()
    table.hear(second, Act(table.tick, TURNING))
    table.step()
    assert table.keeps
    table.unseat(second)
    second.agrees = False
    assert not table.keeps
    with pytest.raises(InputError, match="full"):  # the slot is theirs until the round ends
        table.seat(guest("c"), 0)


@pytest.mark.parametrize("game", ["defuse", "deathmatch"])
def test_moving_a_hidden_silent_opponent_changes_no_byte_that_is_sent(game):
    sent = []
    for shift in ("nowhere", "hidden", "into sight"):
        rules = RULES if game == "defuse" else game_named(game).rules_type(players=2)
        table = seated(
            one := guest(heat=True), game=game, rules=rules, belief="uniform", mates=idle, opponents=[idle]
        )
        game_map, players = table.env.game_map, table.env.shards[0].game.state.scene.players[0]
        own, rival = players[players["side"] == 0], players[-1]
        visible = game_map.can_see(game_map.centers[:, None], game_map.centers[own["cell"]]).any(axis=1)
        assert not visible[rival["cell"]]
        if shift != "nowhere":
            seen = np.unpackbits(table.sights[0].view.seen.view("u1"), count=len(visible), bitorder="little")
            rival["cell"] = cell = np.flatnonzero(~visible if shift == "hidden" else seen)[7]
            rival["x"], rival["y"], rival["z"] = game_map.centers[cell]
        sent.append(json.dumps([table.step() or table.sight(one) for _ in range(3)]))
    assert sent[0] == sent[1] != sent[2]


def test_a_slot_that_is_taken_over_has_a_persons_hands():
    env = defuse_v0.batch_env(2, "tiny", bots="scripted(skill=0.25)")
    env.reset(seed=0)
    env.take_over(taken := np.arange(20).reshape(2, 10) == 13)
    assert np.array_equal(env.shards[0].game.state.gear["handicap"], 0.75 * ~taken)
    with pytest.raises(InputError, match="Booleans"):
        env.take_over([3])
