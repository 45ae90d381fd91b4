import numpy as np
import pytest

from fogstrike.agents.policy import intents
from fogstrike.agents.policy.bot import PolicyBot
from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.rounds import Event
from fogstrike.training.cloning.examples import prepare

DUELS = Rules(t_players=1, ct_players=1, loadout="rifle", grenades=False)
AIMS = (intents.LOOK_AT + intents.AT_SIGHTING, 40), (intents.LOOK_AT + intents.AT_COURSE, 20)
ADVANCES = (intents.GO_AT + intents.TO_THEIR_SPAWN, 10), (intents.PACE_AT + 2, 10)
HOLDS_FIRE = intents.TRIGGER_AT + intents.HOLD_FIRE, 10


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


def preferring(tiny, *choices, frames=None):
    """A bot that takes the highest of these choices that is on offer, and otherwise does nothing."""
    blank = PolicyBot.blank(tiny, Rules())
    blank.weights.last[-1] = -20.0
    blank.weights.last[-1, intents.HEAD_STARTS] = -5.0
    for choice, logit in choices:
        blank.weights.last[-1, choice] = logit
    return blank if frames is None else PolicyBot(blank.weights, frames, tiny.n_cells, 0.5)


def aim_errors(rounds):
    """Degrees between T's aim and CT as the rules judge it, in steps in which T hit."""
    errors = []
    for one in rounds:
        hits = one.events[(one.events["kind"] == Event.DAMAGE) & (one.events["actor"] == 0)]
        dx, dy, _ = (hits["target_position"] - hits["position"]).T
        aim = one.yaw[np.searchsorted(one.time, hits["time"]) - 1, 0]
        errors += np.abs((np.degrees(np.arctan2(dy, dx)) - aim + 180) % 360 - 180).tolist()
    return errors


def test_footwork_brings_the_crosshair_nearer_than_turning_alone(tiny):
    target = preferring(tiny, HOLDS_FIRE)
    errors = []
    for choices in ([(intents.GO_AT + intents.DUEL, 30)], [(intents.GO_AT + intents.ONWARD, 30)]):
        rounds = simulate(tiny, preferring(tiny, *AIMS, *ADVANCES, *choices), target, 40, rules=DUELS)
        assert not any(1 in one.events["actor"][one.events["kind"] == Event.SHOT] for one in rounds)
        errors.append(np.median(aim_errors(rounds)))
    assert errors[0] < errors[1] / 2


def test_cover_is_out_of_the_opponents_sight(tiny):
    bot = preferring(tiny, *AIMS, *ADVANCES)
    env, checked = defuse_v0.batch_env(90, tiny, rules=DUELS, bots={"t": bot, "ct": "scripted"}), []
    env.reset(seed=0)
    for _ in range(60):
        theirs = env.view("ct").position[:, 0]
        env.step(np.zeros((90, 2, 7), int))
        me = env.shards[0].running[0].policy.squad.bodies[:, 0]
        found = me["alive"] & me["exposed"] & (me["cover"] >= 0)
        checked += tiny.can_see(theirs[found], tiny.centers[me["cover"][found]]).tolist()
    assert len(checked) > 20 and np.mean(checked) < 0.05


def test_a_guided_bot_takes_logged_tracks_to_a_goal_of_its_own(tiny):
    frames = prepare(tiny, simulate(tiny, count=20, seed=1), None, Rules(), 0)[1]
    bot = preferring(tiny, (intents.GO_AT + intents.TO_SITE_1, 10), HOLDS_FIRE, frames=frames)
    env, led = defuse_v0.batch_env(10, tiny, bots={"t": bot, "ct": preferring(tiny, HOLDS_FIRE)}), []
    env.reset(seed=0)
    for _ in range(24):
        env.step(np.zeros((10, 10, 7), int))
        bodies = env.shards[0].running[0].policy.squad.bodies
        led.append(bodies["led"].mean())
    assert led[1] > 0.5 and np.mean(tiny.site[bodies["cell"][bodies["alive"]]] == 1) > 0.9
