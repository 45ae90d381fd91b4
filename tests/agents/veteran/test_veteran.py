import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fogstrike.agents import load_bot
from fogstrike.agents.veteran import intents
from fogstrike.agents.veteran.bot import Veteran
from fogstrike.agents.veteran.deciding import NETWORK
from fogstrike.agents.veteran.guides import ELBOW_ROOM
from fogstrike.envs import defuse_v0, simulate
from fogstrike.evaluation import compare
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.rounds import Event, InputError

DUELS = Rules(t_players=1, ct_players=1, loadout="rifle", grenades=False)
AIMS = (intents.LOOK_AT + intents.AT_SIGHTING, 40), (intents.LOOK_AT + intents.AT_COURSE, 20)
ADVANCES = (intents.GO_AT + intents.TO_THEIR_SPAWN, 10), (intents.PACE_AT + 2, 10)
HOLDS_FIRE = intents.TRIGGER_AT + intents.HOLD_FIRE, 10


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="module")
def spliced(tiny, tmp_path_factory):
    path, rounds = tmp_path_factory.mktemp("spliced") / "rounds.parquet", simulate(tiny, count=20, seed=1)
    rounds.save(path)
    return rounds, load_bot(f"spliced(rounds={str(path)!r}, belief=clock)", tiny)


def preferring(tiny, *choices, frames=None):
    """A bot that takes the highest of these choices that is not masked, and otherwise does nothing."""
    blank = Veteran(None)
    blank.weights = {name: np.zeros(shape, np.float32) for name, shape in NETWORK.shapes(1).items()}
    biases = blank.weights["last"][-1]
    biases[:] = -20.0
    biases[intents.HEAD_STARTS] = -5.0
    for choice, logit in choices:
        biases[choice] = logit
    blank.frames = blank.frames if frames is None else frames
    return blank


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
        found = me["alive"] & me["has_target"] & (me["cover"] >= 0)
        checked += tiny.can_see(theirs[found], tiny.centers[me["cover"][found]]).tolist()
    assert len(checked) > 20 and np.mean(checked) < 0.05


def test_a_guided_bot_takes_logged_tracks_to_a_goal_of_its_own(tiny, spliced):
    bot = preferring(tiny, (intents.GO_AT + intents.TO_SITE_1, 10), HOLDS_FIRE, frames=spliced[1].frames)
    env, led = defuse_v0.batch_env(10, tiny, bots={"t": bot, "ct": preferring(tiny, HOLDS_FIRE)}), []
    env.reset(seed=0)
    for _ in range(24):
        env.step(np.zeros((10, 10, 7), int))
        bodies = env.shards[0].running[0].policy.squad.bodies
        led.append(bodies["led"].mean())
    to_site = tiny.distance[tiny.site == 1].min(axis=0)[bodies["cell"][bodies["alive"]]]
    assert led[1] > 0.5 and np.mean(to_site <= tiny.cell_size) > 0.9  # five crowd a site of four cells


def test_the_drill_alone_wins_on_both_sides(tiny):
    assert np.mean([one.winner == 0 for one in simulate(tiny, "veteran(belief=hsmm)", "random", 100)]) > 0.7
    assert np.mean([one.winner == 1 for one in simulate(tiny, "random", "veteran(belief=None)", 100)]) > 0.8


def test_five_who_wait_for_each_other_do_not_jam(dust2):
    rounds = simulate(dust2, "veteran(belief=None)", "idle", 60)
    planted = [one.events["time"][one.events["kind"] == Event.PLANT].min(initial=np.inf) for one in rounds]
    assert np.percentile(planted, 90, method="higher") < 45  # the longer way is a run of about 30 s


def test_spliced_goes_where_its_rounds_went_and_can_be_stored(tiny, spliced, tmp_path):
    def early(rounds):
        return np.concatenate([one.position[4:12, 5:, :2][one.alive[4:12, 5:]] for one in rounds])

    spliced[1].save(tmp_path / "bot")
    # Against opponents who stay away, no fight takes it off its tracks.
    bots, rules = (spliced[1], tmp_path / "bot", Veteran(None)), Rules(round_seconds=8)
    played = [simulate(tiny, "idle", bot, 30, seed=2, rules=rules) for bot in bots]
    assert [one.fingerprint for one in played[0]] == [one.fingerprint for one in played[1]]
    # Only making room for a teammate then moves it off a logged spot. The drill alone goes elsewhere.
    ours, _, drill = (cdist(early(one), early(spliced[0])).min(axis=1) <= ELBOW_ROOM for one in played)
    assert ours.mean() > 0.95 and drill.mean() < 0.5
    with pytest.raises(InputError, match="needs rounds"):
        load_bot("spliced", tiny)


def test_the_copy_check_catches_spliced_but_neither_other_people_nor_a_learned_bot(
    dust2, dust2_train, dust2_test, tmp_path
):
    dust2_train.save(tmp_path / "train.parquet")
    bots = [
        load_bot(name, dust2)
        for name in (f"spliced(rounds={str(tmp_path / 'train.parquet')!r})", "humanlike")
    ]
    sets = [*(simulate(dust2, bot, bot, 20) for bot in bots), dust2_test]
    found = [compare(dust2, dust2_test, one, train=dust2_train, measures=["copies"]).copies for one in sets]
    assert [one.passed for one in found] == [False, True, True]
    assert found[0].spliced > 0.25 > found[0].copied
