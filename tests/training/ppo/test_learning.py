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
from fogstrike.training.networks import ORDER, STARTS, Samples, action_log_prob, all_log_probs, kl_divergence
from fogstrike.training.ppo import critic
from fogstrike.training.ppo.league import League
from fogstrike.training.ppo.learner import Learner, Stage, keep_telling
from fogstrike.training.ppo.rollouts import Pool, share_out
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


def steps_played(data, bot, opponent, games, steps):
    """The samples of the living, and their log-probabilities. They are from a second rollout."""
    pool = Pool(data, bot, {opponent: 1}, Settings(games=games, steps=steps), np.random.default_rng(0))
    rollout = [pool.begin(None)() for _ in range(2)][-1]
    *parts, log_probs = (
        torch.from_numpy(part[rollout.outcomes.alive])
        for part in (*rollout.inputs, rollout.choices, rollout.log_probs)
    )
    return Samples(*parts), log_probs


def test_torch_gives_the_probabilities_with_which_the_bot_drew_its_actions(data):
    bot = opinionated(data.game_map)
    samples, drawn_with = steps_played(data, bot, "self", 4, 40)
    log_probs = all_log_probs(bot.to_torch(), samples).detach()
    assert drawn_with.std() > 1
    np.testing.assert_allclose(action_log_prob(log_probs, samples), drawn_with, atol=2e-3)
    for name, layer in bot.to_torch().export().items():
        np.testing.assert_array_equal(layer, getattr(bot.weights, name))


def test_the_kernels_give_the_gradients_of_torchs_own_operations(data):
    bot = opinionated(data.game_map)
    samples = steps_played(data, bot, "self", 2, 20)[0]
    by_kernels, by_torch = bot.to_torch(), bot.to_torch().double()  # the kernels take float32 alone
    for actor, values in ((by_kernels, samples.values), (by_torch, samples.values.double())):
        action_log_prob(all_log_probs(actor, samples._replace(values=values)), samples).mean().backward()
    for ours, theirs in zip(by_kernels.parameters(), by_torch.parameters(), strict=True):
        assert theirs.grad.any()
        torch.testing.assert_close(ours.grad, theirs.grad.float(), atol=1e-4, rtol=1e-3)


def test_a_rollout_begins_with_the_step_that_followed_the_last(data):
    settings = Settings(games=4, steps=8)
    pool = Pool(data, opinionated(data.game_map), {"self": 1, "idle": 1}, settings, np.random.default_rng(0))
    one, two = (pool.begin(None)() for _ in range(2))
    alive = one.outcomes.alive[-1]
    np.testing.assert_array_equal(two.outcomes.alive[0], alive)
    for before, after in zip((*one.inputs, *one[1:4]), (*two.inputs, *two[1:4]), strict=True):
        np.testing.assert_array_equal(after[0][alive], before[-1][alive])


def test_choices_are_drawn_as_often_as_torch_says(data):
    bot = opinionated(data.game_map)
    samples = steps_played(data, bot, "idle", 30, 60)[0]
    samples = samples.take((samples.choices[:, 0] > 0).nonzero()[:, 0])
    expected = all_log_probs(bot.to_torch(), samples).detach().exp().sum(dim=0).numpy()[14:]
    drawn = np.bincount(samples.choices.numpy().ravel(), minlength=97)[14:]
    assert (np.abs(drawn - expected) <= 4.5 * np.sqrt(expected) + 1).all()


def test_the_divergence_is_that_of_torchs_own_distributions():
    ours, anchor = torch.randn(2, 5, 9).log_softmax(dim=2)
    kinds = [torch.distributions.Categorical(logits=one) for one in (anchor, ours)]
    torch.testing.assert_close(kl_divergence(ours, anchor), torch.distributions.kl_divergence(*kinds))


def test_advantages_are_the_sums_that_define_them():
    rng, steps, teams = np.random.default_rng(0), 9, 5
    ended, alive = rng.random((steps + 1, teams)) < 0.15, np.ones((steps + 1, teams, 2), bool)
    for step in range(steps):
        alive[step + 1] = ended[step, :, None] | (alive[step] & (rng.random((teams, 2)) < 0.8))
    results = (ended * rng.choice([-1, 1], ended.shape)).astype(np.float32)
    own, no_luck = rng.standard_normal(alive.shape, np.float32), np.zeros((*alive.shape, 4), np.float32)
    rows = list(zip(*np.nonzero(alive), strict=True))
    values, likeness = (rng.standard_normal(shape, np.float32) for shape in ((len(rows), 3), len(rows)))
    index = {place: row for row, place in enumerate(rows)}

    def estimate(step, team, mate, kind):
        def value(at):
            mates = [index.get((at, team, other)) for other in ([mate] if kind else range(2))]
            found = [values[row, kind] for row in mates if row is not None]
            return np.mean(found) if found else 0.0

        if step == steps:
            return 0.0
        row = index.get((step, team, mate), 0)
        reward = (results[step, team], own[step, team, mate], likeness[row])[kind]
        if ended[step, team] or (kind and not alive[step + 1, team, mate]):
            return reward - value(step)
        discount = (0.9, critic.OWN_GAMMA, critic.LIKENESS_GAMMA)[kind]
        trace = critic.SHORT_LAMBDA if kind else 0.7 if alive[step + 1, team].any() else 1.0
        later = value(step + 1) + trace * estimate(step + 1, team, mate, kind)
        return reward + discount * later - value(step)

    expected = [[estimate(*row, kind) for kind in range(3)] for row in rows]
    outcomes = critic.Outcomes(alive, ended, results, own, no_luck)
    np.testing.assert_allclose(
        critic.advantages(outcomes, values, likeness, 0.9, 0.7)[0], expected, atol=1e-5
    )


def test_the_luck_of_shots_is_taken_out_and_nothing_else():
    rng, shape = np.random.default_rng(0), (2, 5000, 1)  # rounds of one step and one player
    luck = rng.standard_normal((*shape, 4), np.float32) * (rng.random((*shape, 1)) < 0.3)
    skill = rng.standard_normal(shape, np.float32)
    paid, alive = skill + luck @ np.float32([3, -2, 0, 1]), np.ones(shape, bool)
    outcomes = critic.Outcomes(alive, alive[..., 0], paid[..., 0], paid, luck)
    values = np.zeros((alive.size, 3), np.float32)
    found = critic.advantages(outcomes, values, values[:, 0].copy(), 0.9, 0.7)[0]
    assert np.abs(found[:5000, [critic.RESULT, critic.OWN]] - skill[0]).mean() < 0.03


def test_the_decisions_that_are_kept_stand_for_all_and_miss_less_than_an_even_draw():
    torch.manual_seed(0)
    advantages, gradients = torch.randn(2000) ** 3, torch.randn(2000) + 1
    draws = [keep_telling(advantages, 0.4) for _ in range(400)]
    assert 0.25 < np.mean([len(kept) for kept, _ in draws]) / 2000 <= 0.4
    for terms in (torch.ones(2000), advantages * gradients):
        sums = torch.stack([terms[kept] @ counts for kept, counts in draws])
        assert abs(sums.mean() - terms.sum()) < 4 * sums.std() / 20
    assert sums.var() < 0.1 * terms.square().sum() * (1 / 0.4 - 1)  # the variance of an even draw
    kept, counts = keep_telling(advantages, 1.0)
    assert kept.tolist() == list(range(2000)) and (counts == 1).all()
    assert all(len(keep_telling(torch.zeros(2), 0.05)[0]) for _ in range(20))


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
    return bot, list(League(learner).learn(data, stage, range(stage.updates), 0, None))


def test_an_update_that_moves_nothing_reports_the_policy_as_it_played(data, cloned):
    settings = Settings(games=8, steps=20, rate=1e-12, epochs=2, batch=128)
    rollout = Pool(data, cloned[0], {"self": 1}, settings, np.random.default_rng(0)).begin(None)()
    learner, stage = Learner(cloned[0], cloned[0], None, settings, "cpu"), Stage("", 1, {}, 1.0, 0.0, 0.0)
    figures = learner.update(rollout, stage, *np.ones((2, 16), bool), 1.0, None)
    drawn_with = rollout.log_probs[:-1][rollout.outcomes.alive[:-1]]
    assert figures["decisions"] == len(drawn_with) and figures["clipped"] == 0
    assert abs(figures["approx_kl"]) < 1e-5 and abs(figures["kl"]) < 1e-5
    # The entropy is the mean surprise of the choices that are drawn.
    assert figures["entropy"] == pytest.approx(-drawn_with.mean(), rel=0.1)
    assert abs(figures["explained_variance"]) < 0.2  # by a critic that knows nothing yet


@pytest.mark.slow
def test_ppo_wins_more_than_the_clone_and_an_anchor_holds_it_back(data, cloned):
    free, curve = learn(data, cloned, Stage("", 120, {"scripted": 1}, 1.0, 0.0, 1e-6), rate=1e-3)
    before, after = (win_rates(data, bot, "scripted", 200, 0)["mean"] for bot in (cloned[0], free))
    assert after > before + 0.1
    first, last = (np.mean([one["explained_variance"] for one in some]) for some in (curve[:3], curve[-20:]))
    assert first < last < 1
    held = learn(data, cloned, Stage("", 40, {"scripted": 1}, 1.0, 0.0, 0.1), rate=1e-3)[1]
    assert held[-1]["kl"] < curve[39]["kl"] / 4


@pytest.mark.slow
def test_the_imitation_reward_alone_cures_a_habit_that_the_logs_lack(data, cloned):
    def spraying(bot):
        fire = ORDER.index("fire")
        chosen = steps_played(data, bot, "scripted", 16, 40)[0].choices[:, fire] - STARTS[fire]
        return (chosen == 2).float().mean()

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
