"""People's limits of notice and aim, crowds and grenades, each against its model worked out by hand."""

import numpy as np
import pytest
from scipy.special import expit

from fogstrike.games import Physics
from fogstrike.games.engine import actions as act
from fogstrike.games.engine.physics import AimWeights, DuelWeights

GAMES = 4000
FIRE = {"fire": act.AT_WILL}
HARMLESS, SCRATCH = DuelWeights((-99,) * 4, (0,) * 4), DuelWeights((0,) * 4, (0,) * 4)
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


def test_a_grenade_bursts_after_its_fuse_and_hurts_a_clump_but_no_teammate(duel):
    game = duel([(10, 0), (20, 180)], [(20, 0), (21, 0), (23, 0), (40, 0)])
    game.game.state.gear["grenades"] = [1, 0, 0, 0, 0, 0]
    game.step({"use": act.GRENADE}, times=2)
    assert (game.players["health"] == 100).all()
    assert not game.info["action_mask"][0, 0, act.USE_MASK + act.GRENADE]
    game.step(times=2)
    bell = Physics().blast_damage * np.exp(-((np.array([0, 64, 192, 1280]) / Physics().blast_radius) ** 2))
    assert 100 - game.players["health"][0] == pytest.approx([0, 0, *bell], abs=0.6)
