import ast
from pathlib import Path

import numpy as np
import pytest
import torch

import fogstrike.training
from fogstrike.agents import LearnedBot
from fogstrike.envs import demonstration_dataset
from fogstrike.training.cloning import clone
from fogstrike.training.evaluating import win_rates
from fogstrike.training.networks import Samples, action_log_prob, all_log_probs, kl_divergence
from fogstrike.training.ppo import critic
from fogstrike.training.ppo.learner import Learner, Stage
from fogstrike.training.ppo.rollouts import Arena, Rollout, share_out
from fogstrike.training.settings import Settings


def opinionated(game_map, seed=0):
    bot = LearnedBot(game_map, 24, seed)
    bot.set_weights(
        {
            name: layer * (1 if name in ("first", "second") else 4)
            for name, layer in bot.weights._asdict().items()
        }
    )
    return bot


def test_torch_gives_the_probabilities_with_which_the_bot_drew_its_actions(data):
    bot = opinionated(data.game_map)
    for rollout in Arena(data, bot, "self", 0, 4, 0, 1.0).play(60):
        samples = Samples.of(rollout.inputs, rollout.actions, "cpu")
        log_probs = all_log_probs(bot.to_torch(), samples).detach()
        assert rollout.log_probs.std() > 1
        np.testing.assert_allclose(action_log_prob(log_probs, samples), rollout.log_probs, atol=2e-3)
    for name, layer in bot.to_torch().export().items():
        np.testing.assert_array_equal(layer, getattr(bot.weights, name))


def test_choices_are_drawn_as_often_as_torch_says(data):
    bot = opinionated(data.game_map)
    (rollout,) = Arena(data, bot, "idle", 0, 30, 0, 1.0).play(60)
    samples = Samples.of(rollout.inputs, rollout.actions, "cpu")
    samples = samples.take((samples.choices[:, 0] > 0).nonzero()[:, 0])
    expected = all_log_probs(bot.to_torch(), samples).detach().exp().sum(dim=0).numpy()[14:]
    drawn = np.bincount(samples.choices.numpy().ravel(), minlength=97)[14:]
    assert (np.abs(drawn - expected) <= 4.5 * np.sqrt(expected) + 1).all()


def test_the_divergence_is_that_of_torchs_own_distributions():
    ours, anchor = torch.randn(2, 5, 9).log_softmax(dim=2)
    kinds = [torch.distributions.Categorical(logits=one) for one in (anchor, ours)]
    torch.testing.assert_close(kl_divergence(ours, anchor), torch.distributions.kl_divergence(*kinds))


def test_advantages_are_the_sums_that_define_them():
    rng, steps, rollouts = np.random.default_rng(0), 9, []
    for teams in (2, 3):
        ended, alive = rng.random((steps, teams)) < 0.15, np.ones((steps + 1, teams, 2), bool)
        for step in range(steps):
            alive[step + 1] = ended[step, :, None] | (alive[step] & (rng.random((teams, 2)) < 0.8))
        results, own = ended * rng.choice([-1.0, 1.0], ended.shape), rng.normal(size=(steps, teams, 2))
        rollouts.append(
            Rollout("", 0, alive, None, results, own, np.zeros((*own.shape, 4)), ended, None, None, None)
        )
    rows = [(one, *place) for one in rollouts for place in zip(*np.nonzero(one.alive), strict=True)]
    values, likeness = rng.normal(size=(len(rows), 3)), rng.normal(size=len(rows))
    index = {(id(one), *place): row for row, (one, *place) in enumerate(rows)}

    def estimate(one, step, team, mate, kind):
        def value(at):
            mates = [index.get((id(one), at, team, other)) for other in ([mate] if kind else range(2))]
            found = [values[row, kind] for row in mates if row is not None]
            return np.mean(found) if found else 0.0

        if step == steps:
            return 0.0
        own = index.get((id(one), step, team, mate), 0)
        reward = (one.results[step, team], one.rewards[step, team, mate], likeness[own])[kind]
        if one.ended[step, team] or (kind and not one.alive[step + 1, team, mate]):
            return reward - value(step)
        discount = (0.9, critic.OWN_GAMMA, critic.LIKENESS_GAMMA)[kind]
        trace = critic.SHORT_LAMBDA if kind else 0.7 if one.alive[step + 1, team].any() else 1.0
        return (
            reward
            + discount * (value(step + 1) + trace * estimate(one, step + 1, team, mate, kind))
            - value(step)
        )

    expected = [[estimate(*row, kind) for kind in range(3)] for row in rows]
    np.testing.assert_allclose(
        critic.advantages(rollouts, values, likeness, 0.9, 0.7)[0], expected, atol=1e-5
    )


def test_the_luck_of_shots_is_taken_out_and_nothing_else():
    rng = np.random.default_rng(0)
    luck, skill = rng.normal(size=(5000, 4)) * (rng.random((5000, 1)) < 0.3), rng.normal(size=5000)
    surprise = skill + luck @ [3, -2, 0, 1]
    assert np.abs(surprise - critic._explained(surprise, luck) - skill).mean() < 0.03


def test_every_opponent_gets_games_on_both_sides():
    arenas = share_out({"scripted": 300, "self": 99, "past": 1}, 400)
    games = {
        (name, side): sum(size for *who, size in arenas if who == [name, side]) for name, side, _ in arenas
    }
    assert games == {
        ("scripted", 0): 150,
        ("scripted", 1): 150,
        ("self", 0): 99,
        ("past", 0): 1,
        ("past", 1): 1,
    }


@pytest.fixture(scope="module")
def cloned(data):
    bot = LearnedBot(data.game_map, 32)
    people = Samples.of(*bot.study(data.game_map, demonstration_dataset(data.game_map, data.train)), "cpu")
    return clone(bot, people, 3, 0)[0], people


def test_a_clone_foretells_its_teacher_in_held_out_matches(data, cloned):
    shown = demonstration_dataset(data.game_map, data.test)
    held = Samples.of(*LearnedBot(data.game_map).study(data.game_map, shown), "cpu")
    log_probs = all_log_probs(cloned[0].to_torch(), held).detach()
    # A guess that knows how often each choice is made, but nothing of the situation.
    shares = np.bincount(held.choices.numpy().ravel()) / len(held.choices)
    assert -action_log_prob(log_probs, held).mean() < 0.6 * -np.log(shares[held.choices]).sum(axis=1).mean()


def learn(data, cloned, stage, **changes):
    bot = LearnedBot(data.game_map, 32)
    bot.set_weights(cloned[0].weights._asdict())
    learner = Learner(bot, bot, cloned[1], Settings(games=32, batch=512, **changes), "cpu")
    return bot, list(learner.learn(data, stage, 0, 0, None))


@pytest.mark.slow
def test_ppo_wins_more_than_the_clone_and_an_anchor_holds_it_back(data, cloned):
    free, curve = learn(data, cloned, Stage("", 120, {"scripted": 1}, 1.0, 0.0, 1e-6), rate=1e-3)
    before, after = (win_rates(data, bot, "scripted", 200, 0)["mean"] for bot in (cloned[0], free))
    assert after > before + 0.1
    held = learn(data, cloned, Stage("", 40, {"scripted": 1}, 1.0, 0.0, 0.1), rate=1e-3)[1]
    assert held[-1]["kl"] < curve[39]["kl"] / 4


@pytest.mark.slow
def test_the_imitation_reward_alone_cures_a_habit_that_the_logs_lack(data, cloned):
    def spraying(bot):
        (rollout,) = Arena(data, bot, "scripted", 0, 16, 0, 0.0).play(40)
        return np.mean(rollout.actions[:, 4] == 2)

    spoilt = LearnedBot(data.game_map, 32)
    spoilt.set_weights(cloned[0].weights._asdict())
    spoilt.weights.plain[:, 17:20] = 0.0
    cured = learn(data, (spoilt, cloned[1]), Stage("", 60, {"self": 1}, 0.0, 1.0, 0.0), rate=2e-3)[0]
    assert spraying(cured) < spraying(spoilt) / 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="This machine has no GPU.")
def test_a_gpu_gives_the_same_probabilities(cloned):
    actor, people = cloned[0].to_torch(), cloned[1]
    here = all_log_probs(actor, people)
    there = all_log_probs(actor.cuda(), Samples(*(part.cuda() for part in people)))
    torch.testing.assert_close(there.cpu().exp(), here.exp(), atol=1e-3, rtol=0)


def test_learning_takes_only_public_names_from_the_simulator():
    folder = Path(fogstrike.training.__file__).parent
    for file in [*folder.glob("*.py"), *folder.glob("ppo/*.py")]:
        inner = len(file.relative_to(folder).parts)
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if (
                isinstance(node, ast.ImportFrom)
                and node.level == inner + 1
                and node.module.startswith(("envs", "games"))
            ):
                assert {name.name for name in node.names} <= set(getattr(fogstrike, node.module).__all__), (
                    file
                )
