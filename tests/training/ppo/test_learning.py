import numpy as np
import pytest
import torch

from fogstrike._base.streams import game_seeds, streams
from fogstrike.agents.policy import intents
from fogstrike.agents.policy.bot import PolicyBot
from fogstrike.agents.policy.inputs import INPUTS, make_squad, no_watch
from fogstrike.agents.policy.network import decide
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.training.judging import win_rates
from fogstrike.training.networks import Actor
from fogstrike.training.ppo.learner import LAST_RATE, Learner
from fogstrike.training.ppo.rollouts import Decisions, Rollout, lambda_returns
from fogstrike.training.settings import Settings


def test_play_draws_from_the_distribution_that_torch_trains():
    torch.manual_seed(0)
    rng, actor = np.random.default_rng(0), Actor(16)
    actor.calibrate(rng.normal(0.3, 0.5, (50, len(INPUTS))).astype(np.float32))
    actor.layers[-1].weight.data *= 30
    inputs, offers = (
        rng.uniform(-1, 1, (1, len(INPUTS))).astype(np.float32),
        rng.random(intents.CHOICES) < 0.7,
    )
    offers[intents.HEAD_STARTS], offers[[intents.FOLLOW_AT + 1, intents.GAZE_AT + 1]] = True, False
    squad = make_squad(streams(game_seeds(0, 4000)), 5, no_watch())
    squad.due[:], squad.inputs[:], squad.offers[:] = True, inputs, offers
    weights = actor.export()
    decide(weights, weights.workspace(), squad)
    expected = (
        actor(actor.standardise(inputs), torch.tensor(offers).float())[0].exp().detach().numpy() * offers
    )
    for head in (intents.GO, intents.LOOK, intents.ITEM):
        drawn = (
            np.bincount(squad.chosen[..., head].ravel(), minlength=intents.HEAD_SIZES[head]) / squad.due.size
        )
        np.testing.assert_allclose(drawn, expected[intents.head_slice(head)], atol=0.015)
    held = np.isin(squad.chosen[..., intents.GO], [intents.HOLD, intents.DUEL])
    assert squad.offers[held][:, intents.head_slice(intents.PACE)].sum() == held.sum() > 0


def test_returns_agree_with_their_definition():
    rng = np.random.default_rng(1)
    rewards, ended, due = rng.normal(size=(30, 4)), rng.random((30, 4)) < 0.08, rng.random((30, 4)) < 0.4
    step, slot = np.nonzero(due)
    values, trace = rng.normal(size=len(step)), rng.random(len(step))
    index = {pair: k for k, pair in enumerate(zip(step, slot, strict=True))}

    def expected(k):
        total = 0.0
        for later in range(step[k], 30):
            total += 0.9 ** (later - step[k]) * rewards[later, slot[k]]
            if ended[later, slot[k]]:
                return total
            if (after := index.get((later + 1, slot[k]))) is not None:
                onward = values[after] if np.isnan(expected(after)) else expected(after)
                return total + 0.9 ** (later + 1 - step[k]) * (
                    values[after] + trace[after] * (onward - values[after])
                )
        return np.nan

    rollout = Rollout(Decisions(step, slot, *[None] * 4), rewards, ended, {}, [])
    found = lambda_returns(rollout, values, 0.9, trace)
    np.testing.assert_allclose(found, [expected(k) for k in range(len(step))], atol=1e-5)
    assert 0 < np.isnan(found).sum() <= 4


def from_scratch(**changes):
    torch.manual_seed(0)
    settings, tiny, actor = Settings(width=16, batch=256, rate=3e-3, **changes), load_map("tiny"), Actor(16)
    learner = Learner(tiny, Rules(), PolicyBot.blank(tiny, Rules()), actor, settings)
    for _ in range(settings.updates):
        learner.update()
    return learner


@pytest.mark.slow
def test_ppo_learns_to_win_from_nothing(data):
    before = win_rates(data, PolicyBot.blank(data.game_map, Rules()), "scripted", 150, 0)
    after = win_rates(data, from_scratch(updates=70, games=32, steps=48).bot, "scripted", 150, 0)
    assert after["mean_interval"][0] > before["mean_interval"][1] + 0.1


def test_sb3_learns_from_every_decision_handed_to_it_at_a_falling_rate():
    learner = from_scratch(updates=1, games=6, steps=48, epochs=1)
    optimizer = learner.model.policy.optimizer
    steps = {int(moments["step"]) for moments in optimizer.state.values()}
    assert steps == {learner.curve[0]["decisions"] // 256} != {0}
    assert optimizer.param_groups[0]["lr"] == pytest.approx(3e-3)
    learner.update()
    assert optimizer.param_groups[0]["lr"] == pytest.approx(3e-3 * LAST_RATE)


def test_the_anchor_holds_the_policy_near_its_start():
    free, held = (from_scratch(updates=8, games=8, anchor=weight).curve[-1]["kl"] for weight in (0.0, 3.0))
    assert 0 < held < free / 3


def test_the_pool_has_the_learner_its_past_and_bots():
    learner = from_scratch(updates=21, games=6, steps=24, epochs=1, pool={"self": 1, "past": 1, "rusher": 1})
    met = {name for update in learner.curve for name in update["wins"]}
    assert met == {f"{rival}/{side}" for rival in ("self", "past", "rusher") for side in ("t", "ct")}
    assert len(learner.past) == 2 and not np.array_equal(learner.past[0].last, learner.past[1].last)
