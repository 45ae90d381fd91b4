"""The named tasks, and changing what is played between rounds."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.envs import TASKS, deathmatch_v0, defuse_v0
from fogstrike.evaluation import score_task
from fogstrike.games import Rules, Scenario, Start
from fogstrike.maps import load_map

RANDOM = "random(actions=discrete)"


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * task.downloads) for name, task in TASKS.items()]
)
def test_a_task_plays_to_its_end(name, request):
    task = TASKS[name]
    if task.downloads:
        request.getfixturevalue("data_dir")
    env = defuse_v0.parallel_env(task=name, actions="discrete")
    infos = env.reset(seed=0)[1]
    assert env.agents == [f"{task.side}_{k}" for k in range(task.rules.sides()[task.side])]
    assert env.view(task.side).alive.all() and env.view(task.other_side).alive.all()
    while env.agents:
        infos = env.step(
            {one: env.action_space(one).sample(infos[one]["action_mask"]) for one in env.agents}
        )[-1]
    assert env.reason != "unknown"


def test_the_controller_does_not_win_by_itself():
    assert score_task(replace(TASKS["tiny-scripted-v1"], held_out="rusher"), RANDOM, count=200)["wins"] < 0.15


@pytest.mark.slow
def test_nor_on_a_real_map(data_dir):
    assert score_task("dust2-rusher-v1", RANDOM, count=200)["wins"] < 0.15


def test_a_score_is_the_share_of_first_rounds_against_each_opponent():
    task = replace(
        TASKS["plant-v1"],
        side="ct",
        held_out="rusher",
        map="default",
        scenario=None,
        rules=Rules(t_players=5, ct_players=1, loadout="rifle"),
    )
    figures = score_task(task, "idle", count=260)
    assert (figures["wins"], figures["rounds"]) == (1, 260) and figures["held_out_wins"] < 0.1
    assert figures["wins_interval"] == pytest.approx([260 / (260 + 1.96**2), 1], abs=1e-4)


@pytest.mark.slow
def test_scoring_starts_from_matches_that_training_never_does(data_dir):
    train, test = (
        {script.round.match for script in defuse_v0.batch_env(1, task=task).shards[0].replay.scripts}
        for task in ("retake-2v2-v1", replace(TASKS["retake-2v2-v1"], split="test"))
    )
    assert train and test and not train & test


def test_gymnasiums_learner_is_of_the_tasks_side():
    env = gymnasium.make("fogstrike.envs:Defuse-v0", task=replace(TASKS["skirmish-v1"], side="ct")).unwrapped
    names = [player.team for player in env.batch.shards[0].recorded_players()]
    assert env.agent == "ct_0" and names == ["lurker"] * 3 + ["learner"] + ["scripted"] * 2


def reset(driver, adapter, seed=None, **options):
    if adapter == "sb3":
        driver.env.set_options(options)
        return driver.reset(seed)
    return (driver.env.env if adapter == "aec" else driver.env).reset(seed=seed, options=options)


def test_reset_changes_the_scenario_the_opponent_and_the_task(drive, adapter):
    driver = drive(adapter, "defuse", reward={"kills": 3})
    core = driver.core
    reset(driver, adapter, 0, scenario=Scenario(players={"t": Start(at="B")}))
    driver.reset()
    assert (core.game_map.site[core.view("t").cell] == 1).all()
    reset(driver, adapter, bots={"ct": "idle"}, scenario=None)
    before = core.view("ct").position
    for _ in range(3):
        driver.step(np.zeros((1, 7), int))
    assert (core.view("ct").position == before).all() and (core.game_map.site[core.view("t").cell] < 0).all()
    reset(driver, adapter, task="search-v1")
    assert core.game_map.hash == load_map("default").hash and core.rules.round_seconds == 40
    assert core.view("t").alive[0].tolist() == [True, False, False] and core.view("t").opponents_alive[0] == 1
    assert core.reward_weights[3] == 3


def test_a_curriculum_follows_the_seed_and_plays_the_tasks_own_rounds():
    def states(seed):
        env = defuse_v0.batch_env(4, task="skirmish-v1")
        env.reset(seed=seed)
        return [env.reset(options={"task": name})[0] for name in ("duel-v1", "skirmish-v1", "duel-v1")]

    first = states(1)
    np.testing.assert_array_equal(first, states(1))
    assert (first[0] != first[2]).any() and (first[0] != states(2)[0]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "tiny-scripted-v1"}, "largest task"),
        ({"task": "duel"}, "no task 'duel'.*duel-v1"),
        ({"bots": {"t_0": "scripted"}}, "change who learns"),
        ({"bots": {"ct": "nobody"}}, "no bot"),
        ({"scenario": {"site": "Z"}}, "site is 'Z'"),
    ],
)
def test_bad_options_change_nothing(options, message):
    env, twin = (defuse_v0.batch_env(2, task="skirmish-v1") for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.reset(options=options)
    np.testing.assert_array_equal(env.reset()[0], twin.reset()[0])


def test_a_task_is_not_quietly_overridden():
    with pytest.raises(InputError, match="its own rules"):
        defuse_v0.parallel_env(task="duel-v1", rules=Rules())
    with pytest.raises(InputError, match="Only defuse takes a task"):
        deathmatch_v0.parallel_env(task="duel-v1")
    with pytest.raises(InputError, match="needs a data set"):
        replace(TASKS["duel-v1"], start="plant")


def test_a_task_of_the_other_side_is_refused():
    env = gymnasium.make("fogstrike.envs:Defuse-v0", task="skirmish-v1")
    with pytest.raises(InputError, match="other learners"):
        env.reset(options={"task": replace(TASKS["duel-v1"], side="ct")})


def test_a_task_pays_the_same_in_a_larger_env():
    def first_potential(env, **options):
        env.reset(seed=0, options=options)
        return env.shards[0].game.potentials()[0, 0]

    larger = first_potential(defuse_v0.batch_env(1, task="skirmish-v1"), task="duel-v1")
    assert larger == first_potential(defuse_v0.batch_env(1, task="duel-v1")) == -1


@pytest.mark.parametrize("observe_masks", [False, True])
@pytest.mark.slow
def test_a_models_score_repeats(observe_masks):
    from sb3_contrib import MaskablePPO

    env = defuse_v0.vec_env(1, task="duel-v1", actions="discrete", observe_masks=observe_masks)
    model = MaskablePPO("MultiInputPolicy" if observe_masks else "MlpPolicy", env, seed=0)
    first = score_task("duel-v1", model, count=60)
    assert 0 < first["wins"] < 1 and first == score_task("duel-v1", model, count=60)
    with pytest.raises(InputError, match="bot is None"):
        score_task("duel-v1", None)
