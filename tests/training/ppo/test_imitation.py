from dataclasses import replace

import numpy as np
import pytest
import torch

from fogstrike.envs import defuse_v0, simulate
from fogstrike.evaluation.discretisation import Discretisation
from fogstrike.evaluation.likeness.detector import area_under_curve
from fogstrike.maps import load_map
from fogstrike.rounds import Rounds
from fogstrike.training.ppo.imitation import Discriminator
from fogstrike.training.ppo.step_features import (
    CLOCK,
    FIGHT,
    MEMORY,
    describe,
    live_moments,
    logged_moments,
    make_scenery,
)


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


def taught(tiny, logged, played):
    torch.manual_seed(0)
    judge, rng = Discriminator(tiny, logged, 0.5), np.random.default_rng(0)
    for _ in range(10):
        judge.learn(played, rng)
    return judge


def steps_of(tiny, rounds):
    return Discriminator(tiny, rounds, 0.5).logged


def test_live_play_and_its_log_have_the_same_step_features(tiny):
    env, scenery = defuse_v0.batch_env(1, tiny, bots="scripted", record=True), make_scenery(tiny)
    env.reset(seed=5)
    moments = [live_moments(env.shards[0].game.state)]
    while not len(env.step(np.zeros((1, 10, 7), int))[-1]["ended"]):
        moments.append(live_moments(env.shards[0].game.state))
    rounds = env.take_rounds()
    (play,) = Discretisation.shared_by(tiny, rounds).plays(rounds, False)
    live, logged = (
        describe(some, np.zeros((1, 10), MEMORY), scenery)
        for some in (np.stack(moments), logged_moments(play)[:, None])
    )
    np.testing.assert_array_equal(live[0], logged[0])
    np.testing.assert_allclose(live[1], logged[1])
    assert np.stack(moments)["hit"].any() and not live[0][-1].all()


def test_steps_like_the_logged_ones_are_paid_more(tiny, played):
    alike, unlike = steps_of(tiny, played[16:]), steps_of(tiny, simulate(tiny, "random", "random", 8))
    rewards = taught(tiny, played[:16], unlike[::2]).rewards(np.vstack([alike, unlike[1::2]]))
    assert area_under_curve(rewards, np.arange(len(rewards)) < len(alike)) > 0.8


def test_those_who_die_too_soon_are_paid_for_staying_alive(tiny, played):
    lasting = simulate(tiny, "random", "random", 8)
    cut = [one.resample(0.5) for one in lasting[:6]]
    brief = Rounds([*(replace(one, alive=one.alive & (one.time < 10)[:, None]) for one in cut), *lasting[6:]])
    for logged, own, sign in ((lasting, brief, 1), (brief, lasting, -1)):
        steps = steps_of(tiny, own)
        rewards, late = taught(tiny, logged, steps).rewards(steps), steps[:, CLOCK] ** 2 > 45
        assert sign * rewards[late].mean() > 0.5 and abs(rewards[steps[:, CLOCK] ** 2 < 19.5].mean()) < 0.01


def test_logs_without_events_do_not_teach_holding_fire(tiny, played):
    silent = Rounds(replace(one, events=one.events[:0], extra={"missing": ["events"]}) for one in played[:16])
    steps = steps_of(tiny, played[16:])
    judge, unfired = taught(tiny, silent, steps), steps.copy()
    unfired[:, FIGHT : FIGHT + 2] = 0
    assert (steps != unfired).any()
    np.testing.assert_array_equal(judge.rewards(steps), judge.rewards(unfired))
