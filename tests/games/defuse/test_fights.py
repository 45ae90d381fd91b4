"""People's limits of notice and aim, crowds and cover, each against its model worked out by hand."""

import numpy as np
import pytest
from scipy.special import expit

from fogstrike.envs import defuse_v0
from fogstrike.games import Physics, Rules
from fogstrike.games.engine import actions as act
from fogstrike.games.engine.physics import AimWeights, DuelWeights
from fogstrike.maps import draw_map

GAMES = 4000
FIRE = {"fire": act.AT_WILL}
HARMLESS, SCRATCH = DuelWeights((-99,) * 4, (0,) * 4), DuelWeights((0,) * 4, (0,) * 4)
SURE = DuelWeights((99,) * 4, (0,) * 4)
ALERT = AimWeights(base=99)


def off_target(game):
    """Degrees between the first player's facing and the hall's far end, where the opponents are."""
    return np.abs((game.players["yaw"][:, 0] + 180) % 360 - 180)


def test_a_perfect_turn_ends_at_the_fitted_error(duel):
    physics = Physics(hit=HARMLESS, notice=ALERT, aim=AimWeights(base=np.log(6)), aim_spread=0.5)
    game = duel((10, 30), (20, 0), games=GAMES, physics=physics).step(FIRE | {"turn": act.turn_choice(-30)})
    assert np.quantile(off_target(game), [0.16, 0.5, 0.84]) == pytest.approx([3.4, 5.8, 9.7], abs=0.75)


@pytest.mark.parametrize("action", [FIRE, {"fire": act.SPRAY}, {"speed": 1}])
def test_no_way_of_acting_keeps_a_perfect_aim(duel, action):
    physics = Physics(hit=HARMLESS, aim=AimWeights(base=np.log(8.2)), aim_spread=0)
    assert (off_target(duel((10, 0), (20, 0), games=20, physics=physics).step(action)) == 8).all()


def test_unseeing_fire_gains_nothing_from_a_perfect_facing_and_hits_less_than_aimed_fire(duel):
    def hits(yaw, blind_until):
        game = duel((10, yaw), (20, 0), games=GAMES)
        game.game.state.gear["blind_until"][:, 0], game.players["blind"][:, 0] = blind_until, blind_until > 0
        game.game.look(game.game.every_game)
        return np.mean(game.step({"fire": act.SPRAY}).players["health"][:, 1] < 100)

    assert 0 == hits(12, 9) < hits(0, 9) == hits(8, 9) < 0.6 * hits(0, 0)


def test_nobody_is_limited_by_an_opponent_whom_the_team_does_not_see(duel):
    game = duel((10, 180), (20, 0), games=20, physics=Physics(notice=AimWeights(base=-99)))
    assert (off_target(game.step(FIRE | {"turn": act.turn_choice(100)})) == 80).all()


@pytest.mark.parametrize("step", [0.5, 0.25])
def test_a_turn_to_an_opponent_waits_until_they_are_noticed(duel, step):
    physics = Physics(hit=HARMLESS, notice=AimWeights(base=0.4), aim=AimWeights(base=-9))
    game = duel((10, 40), (20, 0), games=GAMES, physics=physics, step=step)
    game.step({"turn": act.turn_choice(-40)})
    assert set(off_target(game)) == {0, 40}
    assert np.mean(off_target(game) == 40) == pytest.approx(expit(-0.4) ** (step / 0.5), abs=0.025)


def test_an_opponent_whom_only_a_teammate_sees_takes_longer_to_notice(duel):
    physics = Physics(hit=HARMLESS, notice=AimWeights(base=0.4, told=-1.5))
    game = duel([(10, 100), (5, 0)], (20, 0), games=GAMES, physics=physics)
    game.step({"turn": act.turn_choice(-100)})
    assert np.mean(off_target(game) < 100) == pytest.approx(expit(0.4 - 1.5), abs=0.025)
    assert Physics().notice.told < -0.5  # and so it is among people


@pytest.mark.parametrize("crowd", [1, 2, 3])
def test_each_opponent_in_sight_adds_to_the_probability_of_a_hit(duel, crowd):
    physics = Physics(hit=DuelWeights((-1.5,) * 4, (0,) * 4), damage=SCRATCH, damage_spread=(0,) * 4)
    game = duel((10, 0), [(20 + k, 0) for k in range(crowd)], games=GAMES, physics=physics).step(FIRE)
    hit = (game.players["health"][:, 1:] < 100).any(axis=1)
    assert hit.mean() == pytest.approx(1 - expit(1.5) ** crowd, abs=0.025)


def test_nobody_shoots_through_a_teammate(duel, at):
    def hit(aside):
        game = duel([(10, 0), (15, 180)], (20, 0), games=50, physics=Physics(hit=SURE, damage=SCRATCH))
        game.players["y"][:, 1] += aside
        return (game.step(FIRE).players["health"][:, 2] < 100).mean()

    assert [hit(0), hit(15), hit(17)] == [0, 0, 1]


def test_the_more_of_a_body_shows_the_more_often_it_is_hit():
    corner = draw_map("T.........A\n#####.#####\nC..........")
    weights = DuelWeights((0,) * 4, (0,) * 4, cover=-4)
    rules = Rules(t_players=1, ct_players=1, loadout="rifle", physics=Physics(hit=weights, damage=SCRATCH))
    # The gap is from 320 to 384. Head, chest and both shoulders show; all but one shoulder; that alone.
    for x, cover in ((352, 0), (380, 0.25), (392, 0.75)):
        players = {"t": {"at": (352, 190), "yaw": 275}, "ct": {"at": (x, 62), "yaw": 270}}
        env = defuse_v0.batch_env(GAMES, corner, rules=rules, scenario={"players": players})
        env.reset(seed=0)
        actions = np.zeros((GAMES, 2, 7), int)
        actions[:, 0, act.FIRE] = act.AT_WILL
        env.step(actions)
        assert np.mean(env.view("ct").health < 100) == pytest.approx(expit(-4 * cover), abs=0.025)
