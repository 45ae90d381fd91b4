"""What a user sets on an env either works or is refused."""

import gymnasium
import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike._base.streams import game_seeds
from fogstrike.agents import Bot, believing
from fogstrike.envs import defuse_v0
from fogstrike.games import CourseRules, DeathmatchRules, Rules
from fogstrike.maps import draw_map

THREE_SITES = """
X = site C

###############
#A.....T.....B#
#.............#
#X.....C......#
###############
"""


def outermost(driver, adapter):
    """Gymnasium's wrappers forward no attribute."""
    return driver.env.env if adapter == "aec" else driver.core


def test_assigned_reward_weights_are_paid(drive, adapter):
    driver = drive(adapter, "defuse")
    env = outermost(driver, adapter)
    env.reward_weights = np.zeros(7)
    env.reward_weights = {"result": 7}
    driver.reset(seed=0)
    rewards = [driver.step(np.zeros((1, 7), int)).reward[0] for _ in range(70)]
    assert {abs(one) for one in rewards} == {0, 7}
    assert env.reward_weights.tolist() == [7, 0, 0, 0, 0, 0, 0]
    for wrong in ([1, 2], {"fame": 1}, [np.nan] * 7, "high"):
        with pytest.raises(InputError, match="(a number for each of|no event .fame.. Choose from) result"):
            env.reward_weights = wrong
    with pytest.raises(ValueError, match="read-only"):
        env.reward_weights[0] = 1
    with pytest.raises(InputError, match="rules cannot be changed"):
        env.rules = Rules()


def test_unknown_options_of_reset_are_refused(drive, adapter):
    env = outermost(drive(adapter, "defuse"), adapter)
    reset = env.set_options if adapter == "sb3" else env.reset
    reset(options={})
    with pytest.raises(InputError, match="options of reset.* are task, bots, scenario"):
        reset(options={"map": "default"})


def test_np_random_follows_the_seed_and_changes_no_game(drive, adapter):
    driver, draws, seen = drive(adapter, "defuse"), [], []
    for seed, size in ((1, 1), (1, 50), (2, 1)):
        driver.reset(seed=seed)
        draws.append(outermost(driver, adapter).np_random.random(size)[0])
        seen.append(driver.reset())
    assert draws[0] == draws[1] != draws[2]
    np.testing.assert_array_equal(seen[0], seen[1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: defuse_v0.batch_env(10**7), "at most 131,072 games"),
        (lambda: defuse_v0.batch_env(True), "num_envs is True"),
        (lambda: defuse_v0.batch_env(None), "num_envs is None"),
        (lambda: Rules(t_players=True), "t_players is True"),
        (lambda: Rules(round_seconds=True), "round_seconds is True"),
        (lambda: Rules(grenades=3), "True or False"),
        (lambda: DeathmatchRules(teams=False), "teams is False"),
        (lambda: CourseRules(step="fast"), "step is 'fast'"),
    ],
)
def test_a_bad_number_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_root_seed_reaches_no_bot_and_no_belief():
    given = []

    class Nosy(Bot):
        def start(self, seat):
            given.extend(seat.seeds)
            return lambda rows: np.zeros((*rows.shape[:2], 7), int)

    class NosyBelief:
        def start(self, game_map, side, opponents, seeds):
            given.extend(seeds)
            self.shape = len(seeds), game_map.n_cells
            return self

        def update(self, view):
            pass

        def density(self):
            return np.ones(self.shape)

    defuse_v0.batch_env(2, "tiny", NosyBelief(), bots={"ct": Nosy()}).reset(seed=1234)
    assert len({seed.entropy for seed in given} - {game_seeds(1234, 1)[0].entropy}) == len(given) == 6


def test_a_third_site_is_observed_as_the_first_two_are():
    game_map = draw_map(THREE_SITES)
    env = defuse_v0.batch_env(1, game_map, rules=Rules(t_players=1, ct_players=1))
    row = dict(zip(env.feature_names, env.reset(seed=0)[0][0, 0], strict=True))
    assert env.single_observation_space.shape == (149,) and env.observation_slices["objectives"].stop == 140
    view = env.view("t")
    for site in range(3):
        (cell,) = np.flatnonzero(game_map.site == site)
        walk = game_map.distance[view.cell[0, 0], cell]
        dx, dy = (game_map.centers[cell] - view.position[0, 0])[:2]
        angle = np.arctan2(dy, dx) - np.radians(view.yaw[0, 0])
        cos, sin, farness = (row[f"objectives.site_{site}_{name}"] for name in ("cos", "sin", "farness"))
        assert farness == pytest.approx(walk / (walk + 1000), abs=1e-3)
        assert cos * np.cos(angle) + sin * np.sin(angle) > 0.8
    with pytest.raises(InputError, match="differ in their sites"):
        defuse_v0.batch_env(2, [game_map, "tiny"])


def test_a_cached_belief_is_fitted_again_after_the_code_changes(monkeypatch):
    defuse_v0.batch_env(1, "tiny", "clock")
    fit, fitted = believing.fit_predictor, []
    monkeypatch.setattr(believing, "fit_predictor", lambda *a, **k: fitted.append(a[0]) or fit(*a, **k))
    defuse_v0.batch_env(1, "tiny", "clock")
    assert not fitted
    monkeypatch.setattr(believing, "code_digest", lambda _: "edited")
    defuse_v0.batch_env(1, "tiny", "clock")
    assert fitted == ["clock"]


def test_a_cap_under_two_names_is_refused():
    with pytest.raises(InputError, match="max_cycles is another name"):
        defuse_v0.parallel_env(max_cycles=5, max_steps=6)
    with pytest.raises(InputError, match="max_episode_steps is another name"):
        gymnasium.make_vec("Defuse-v0", 1, max_episode_steps=5, max_steps=6)


@pytest.mark.parametrize("belief", ["clock", "hsmm", "tactical"])
@pytest.mark.parametrize("at_reset", [False, True])
def test_a_belief_that_is_named_knows_where_the_scenario_starts(belief, at_reset):
    scenario, bot = {"players": {"t": {"at": "A"}}}, Believer(belief)
    env = defuse_v0.batch_env(1, "tiny", belief, bots={"ct_1": bot}, scenario=None if at_reset else scenario)
    game_map = env.game_map
    near = game_map.distance[game_map.site == 0].min(axis=0) < 300
    assert not near[game_map.locate(game_map.spawns[game_map.spawn_side == 0, :3])].any()

    def shares():
        beliefs = env.belief("ct"), bot.seat.belief.probabilities()
        return np.array([one[..., near].sum() / one.sum() for one in beliefs])

    env.reset(seed=0, options={"scenario": scenario} if at_reset else None)
    assert (shares() > 0.8).all()
    env.reset(options={"scenario": None})
    assert (shares() < 0.2).all()


class Believer(Bot):
    def __init__(self, belief):
        self.belief = belief

    def start(self, seat):
        self.seat = seat
        return lambda rows: np.zeros((*rows.shape[:2], 7), int)
