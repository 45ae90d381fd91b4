"""Discrete actions and observed masks, in every adapter."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_equal
from pettingzoo.test import api_test, parallel_api_test

from fogstrike._base.errors import InputError
from fogstrike.agents import Bot
from fogstrike.envs import defuse_v0


def play(driver, steps, random):
    played = []
    for _ in range(steps):
        mask = driver.mask()
        played.append(driver.step((random.random(mask.shape) * mask).argmax(axis=1)))
    return played


def test_an_adapter_plays_the_batchs_game(drive, game, adapter):
    driver, reference = (
        drive(one, game, actions="discrete", observe_masks=True) for one in (adapter, "batch")
    )
    assert_equal(driver.reset(3), reference.reset(3))
    played = play(driver, 70, np.random.default_rng(0))
    assert_equal(played, play(reference, 70, np.random.default_rng(0)))
    assert any(step.terminated for step in played)
    for step in played:
        assert_equal(step.observation["action_mask"], step.mask)
        assert step.mask[0, 0] and (step.mask.sum() > 1) == step.observation["observation"][0, 0]
        assert step.mask.shape[1] == len(driver.core.action_names) == driver.batch.single_action_space.n


def test_a_choice_that_is_masked_holds(drive, game):
    driver, twin = (drive("batch", game, actions="discrete") for _ in range(2))
    driver.reset(0), twin.reset(0)
    assert_equal(driver.step(driver.mask().argmin(axis=1)), twin.step(np.array([0])))


def test_changing_what_was_returned_changes_no_game(drive):
    driver, twin = (drive("batch", "defuse", actions="discrete") for _ in range(2))
    driver.reset(0), twin.reset(0)
    driver.raw[:], driver.info["action_mask"][:] = 0, False
    choice = np.array([driver.core.action_names.index("run_to_site_0")])
    assert_equal(driver.step(choice), twin.step(choice))


@pytest.mark.parametrize(
    ("actions", "message"), [([49], "from 0 to 48"), ([-1], "is -1"), ([1.0], "integer")]
)
def test_a_wrong_choice_is_named(drive, adapter, actions, message):
    driver = drive(adapter, "defuse", actions="discrete")
    driver.reset(0)
    with pytest.raises(InputError, match=message):
        driver.step(np.array(actions))


def test_an_unknown_layout_is_named():
    with pytest.raises(InputError, match="'multidiscrete' or 'discrete'"):
        defuse_v0.parallel_env(actions="simple")


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_as_the_original_does(drive, clone):
    driver = drive(
        "batch",
        "defuse",
        actions="discrete",
        belief="hsmm",
        scenario={"players": {"t": {"at": "A"}}},
        max_steps=6,
    )
    driver.reset(0)
    play(driver, 4, np.random.default_rng(0))
    assert_equal(play(clone(driver), 9, np.random.default_rng(1)), play(driver, 9, np.random.default_rng(1)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_libraries_own_checks_pass():
    options = {"task": "skirmish-v1", "actions": "discrete", "observe_masks": True}
    parallel_api_test(defuse_v0.parallel_env(**options), num_cycles=50)
    api_test(defuse_v0.env(**options), num_cycles=50)
    check_env(gymnasium.make("fogstrike.envs:Defuse-v0", **options).unwrapped, skip_render_check=True)


@pytest.mark.slow
def test_a_bot_gives_legal_choices_as_a_function(drive, adapter):
    driver = drive(adapter, "defuse", actions="discrete")
    teacher, names = driver.core.policy("rusher", "t"), set()
    driver.reset(0)
    for _ in range(6):
        choice = driver.ask(teacher, "t")
        assert driver.mask()[0, choice[0]]
        names.add(driver.core.action_names[choice[0]])
        driver.step(choice)
    assert any(name.startswith("run_to") for name in names)


@pytest.mark.slow
def test_a_bot_that_makes_choices_gives_its_own_as_a_function():
    class Counter(Bot):
        actions = "discrete"

        def start(self, seat):
            return lambda rows: seat.choices.index("run_to_district_0") + np.arange(10).reshape(2, 5)

    env = defuse_v0.batch_env(2, actions="discrete")
    policy = env.policy(Counter(), "ct")
    names = np.array(env.action_names)[policy(env.reset(seed=0)[0][:, 5:])]
    assert names.ravel().tolist() == [f"run_to_district_{k}" for k in range(10)]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("api", [defuse_v0.parallel_env, defuse_v0.env])
@pytest.mark.parametrize("observe_masks", [False, True])
def test_torchrl_finds_the_masks_and_keeps_to_them(api, observe_masks):
    torchrl = pytest.importorskip("torchrl.envs")
    game = api(task="skirmish-v1", actions="discrete", observe_masks=observe_masks)
    env = torchrl.PettingZooWrapper(game, seed=0, use_mask=True)
    torchrl.check_env_specs(env)
    steps = env.rollout(20)[next(iter(env.group_map))]
    acting = steps["mask"]
    assert not steps["action_mask"][acting].all()
    assert steps["action_mask"].gather(-1, steps["action"][..., None])[acting].all()


@pytest.mark.slow
@pytest.mark.parametrize("adapter", ["parallel", "gym"])
def test_rllibs_own_masking_module_takes_the_observations(drive, adapter):
    masking = pytest.importorskip("ray.rllib.examples.rl_modules.classes.action_masking_rlm")
    from torch.utils.data import default_collate

    driver = drive(adapter, "defuse", actions="discrete", observe_masks=True)
    driver.reset(0)
    space, seen = driver.env.observation_space, driver.raw
    space, seen = (space("t_0"), seen["t_0"]) if adapter == "parallel" else (space, seen)
    module = masking.ActionMaskingTorchRLModule(
        observation_space=space, action_space=driver.batch.single_action_space, model_config={}
    )
    logits = module.forward_inference({"obs": default_collate([seen])})["action_dist_inputs"]
    assert seen in space and not seen["action_mask"].all()
    assert_equal((logits[0] > -1e30).numpy(), seen["action_mask"] > 0)
