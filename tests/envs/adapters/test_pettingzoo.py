"""PettingZoo's own tests, and what is particular to its two APIs."""

import numpy as np
import pettingzoo
import pettingzoo.test as official
import pytest
from gymnasium import spaces
from pettingzoo.utils import aec_to_parallel

from fogstrike._base.errors import InputError
from fogstrike.envs import course_v0, deathmatch_v0, defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.maps import build_map
from fogstrike.predictors import fit_predictor

# PettingZoo advises against MultiDiscrete and Dict spaces, and a dead attacker's observation is all zeros.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning",
    "ignore:.*space for each agent probably should be",
    "ignore:Observation is not a NumPy array",
    "ignore:Observation numpy array is all zeros",
)
IDLE = np.zeros(7, int)


def passes_official_tests(module, cycles=45, **options):
    official.api_test(module.env(**options), cycles)
    official.parallel_api_test(module.parallel_env(**options), cycles)
    official.seed_test(lambda: module.env(**options), cycles)
    official.parallel_seed_test(lambda: module.parallel_env(**options), cycles)
    official.state_test(module.env(**options), module.parallel_env(**options))


def test_every_game_passes_with_its_defaults(module):
    passes_official_tests(module, 10)
    assert official.max_cycles_test(module) is None


@pytest.mark.parametrize("options", [{}, {"belief": "hsmm", "images": True}, {"belief": "pf"}])
def test_whole_rounds_pass(module, short, options):
    passes_official_tests(module, **short, **options)


def test_beliefs_and_bots_may_differ_by_side():
    rules = Rules(t_players=3, ct_players=3, round_seconds=20, fuse_seconds=10)
    options = {"map": "tiny", "rules": rules, "belief": {"t": "hsmm"}, "bots": {"ct_1": "scripted"}}
    passes_official_tests(defuse_v0, **options)
    env = defuse_v0.parallel_env(**options)
    observations, _ = env.reset(seed=0)
    assert list(observations) == env.possible_agents == ["t_0", "t_1", "t_2", "ct_0", "ct_2"]
    places = env.observation_slices["places"]
    assert observations["t_0"][places].any() and not observations["ct_0"][places].any()
    assert env.observation_space("t_0") == env.observation_space("ct_0")


@pytest.mark.parametrize("believes", [False, True])
def test_a_map_built_from_rounds_passes(believes, tmp_path):
    rounds = simulate("tiny", count=30)
    game_map = build_map(rounds=rounds)
    game_map.save(tmp_path / "built.map")
    belief = fit_predictor("hsmm", game_map, rounds, "all") if believes else None
    passes_official_tests(defuse_v0, 20, map=tmp_path / "built.map", belief=belief)


@pytest.mark.slow
@pytest.mark.parametrize("belief", [None, "hsmm"])
def test_dust2_passes(dust2, belief):
    passes_official_tests(defuse_v0, 30, map=dust2, belief=belief)


def test_the_raw_env_converts_and_renders():
    official.api_test(defuse_v0.raw_env("tiny"), 5)
    official.parallel_api_test(aec_to_parallel(defuse_v0.env("tiny")), 250)
    official.render_test(lambda render_mode=None: defuse_v0.env("tiny", render_mode=render_mode))
    with pytest.warns(UserWarning, match="without a render_mode"):
        assert defuse_v0.parallel_env("tiny").render() is None


def test_names():
    assert defuse_v0.env().possible_agents == [f"{side}_{k}" for side in ("t", "ct") for k in range(5)]
    assert deathmatch_v0.env().possible_agents == ["red_0", "blue_0", "green_0", "yellow_0"]
    assert course_v0.env().possible_agents == ["runner_0"]
    assert str(defuse_v0.env()) == "defuse_v0"


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_the_registry_makes_every_game(game):
    for api in ("aec", "parallel"):
        assert str(pettingzoo.make(api, f"fogstrike/{game}-v0", max_cycles=3)) == f"{game}_v0"


def test_each_agent_has_spaces_of_its_own():
    env = defuse_v0.parallel_env("tiny")
    for space_of in (env.action_space, env.observation_space):
        space_of("t_0").seed(1), space_of("t_1").seed(1)
        assert np.array_equal(space_of("t_0").sample(), space_of("t_1").sample())


def test_the_action_space_samples_what_a_flat_mask_allows():
    env = defuse_v0.parallel_env("tiny")
    mask, space = env.reset(seed=0)[1]["ct_0"]["action_mask"], env.action_space("ct_0")
    space.seed(0)
    drawn = np.array([space.sample(mask) for _ in range(400)]) + np.cumsum(space.nvec) - space.nvec
    assert not mask.all() and np.array_equal(np.unique(drawn), np.flatnonzero(mask))
    assert space == spaces.MultiDiscrete(space.nvec)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"t_9": IDLE}, "'t_9' is no agent"),
        ({"ct_1": None}, "ct_1 is alive and has no action"),
        ({"ct_1": 3}, "ct_1's action is 3; it must be 7 integers: direction, speed"),
        ({"ct_1": [0] * 6}, "ct_1's action is .* 7 integers"),
        ({"ct_1": [0, [1, 2]]}, "ct_1's action is .* 7 integers"),
        ({"ct_1": [0, 0, 0, 3, 0, 0, 0]}, "ct_1's climb is 3.* from 0 to 2"),
    ],
)
def test_wrong_actions_name_the_agent(change, message):
    env = defuse_v0.parallel_env("tiny")
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(dict.fromkeys(env.agents, IDLE) | change)


def test_steps_need_a_dict_and_a_round():
    env = defuse_v0.parallel_env("tiny", max_cycles=1)
    with pytest.raises(InputError, match="Call reset"):
        env.step({})
    env.reset()
    with pytest.raises(InputError, match="must be a dict by agent"):
        env.step(np.zeros((10, 7), int))
    actions = dict.fromkeys(env.agents, IDLE) | {"t_0": [0] * 7, "t_1": IDLE.astype(np.uint64)}
    env.step(actions)
    assert env.step({}) == ({},) * 5
    with pytest.raises(InputError, match="Call reset"):
        env.step(actions)
    with pytest.raises(InputError, match="nobody to train"):
        defuse_v0.parallel_env("tiny", bots="random")


def test_the_dead_stay_listed_and_may_be_left_out():
    env = defuse_v0.parallel_env("tiny", bots={"ct": "scripted"})
    rush = env.policy("rusher", "t")
    observations, infos = env.reset(seed=0)
    left_out = 0
    while env.agents:
        assert env.agents == env.possible_agents
        actions = {agent: action for agent, action in rush(observations).items() if infos[agent]["alive"]}
        left_out += len(env.agents) - len(actions)
        observations, rewards, _, _, infos = env.step(actions)
    assert left_out and env.reason in ("elimination", "exploded", "defused", "time")
    assert {np.sign(reward) for reward in rewards.values()} == {1 if infos["t_0"]["winner"] == 0 else -1}
