from dataclasses import replace

import numpy as np
import pytest

from fogstrike.agents import LearnedBot
from fogstrike.training.ppo import league as leagues
from fogstrike.training.ppo.league import League
from fogstrike.training.ppo.learner import Learner, Stage
from fogstrike.training.ppo.rollouts import Pool
from fogstrike.training.settings import Settings


def league_of(data, pool, **changes):
    bot = LearnedBot(data.game_map, 8)
    return League(Learner(bot, bot, None, Settings(games=4, steps=8, batch=64, pool=pool, **changes), "cpu"))


def run(league, data, updates):
    stage = Stage("", updates, league.settings.pool, 1.0, 0.0, 0.0)
    return list(league.learn(data, stage, range(updates), 0, None))


def test_a_past_self_is_drawn_more_often_the_more_it_beats_the_learner(data):
    league = league_of(data, {"past": 1})
    # As T the learner's rates are 1/4, 1/2 and 3/4 by Laplace's rule, and as CT it has met nobody.
    league.record = np.array([[[0, 2], [0, 0]], [[4, 8], [0, 0]], [[5, 6], [0, 0]]], float)
    np.testing.assert_allclose(league.chances(0), np.array([9, 4, 1]) / 14)
    np.testing.assert_allclose(league.chances(1), 1 / 3)


def test_only_whole_rounds_count_against_a_past_self(data):
    bot, settings = LearnedBot(data.game_map, 8), Settings(games=2, steps=8)
    pool = Pool(data, bot, {"past": 1}, settings, np.random.default_rng(0))
    outcomes = pool.begin(None)().outcomes
    outcomes.ended[:], outcomes.results[:] = False, 0
    outcomes.ended[[1, 5], 0], outcomes.results[[1, 5], 0] = True, (-1, 1)

    def met(number):
        if number is not None:
            pool.change_rivals(lambda side: (number + side, bot.weights._asdict()))
        return list(pool.against_past(outcomes))

    assert met(3) == [(3, 0, (1, 2)), (4, 1, (0, 0))]
    assert met(7) == [(7, 0, (1, 1)), (8, 1, (0, 0))]
    assert met(None) == [(7, 0, (1, 2)), (8, 1, (0, 0))]


def test_snapshots_and_exploiters_join_the_past(data, monkeypatch):
    monkeypatch.setattr(leagues, "SNAPSHOTS", 3)
    monkeypatch.setattr(leagues, "EXPLOITERS", 2)
    league = league_of(data, {"past": 1, "exploiter": 1})
    curve = run(league, data, 6)
    assert len(league.past) == len(league.record) == 1 + 2 + 1
    layers = [one["plain"] for one in league.past] + [
        one.bot.weights.plain for one in league.learners.values()
    ]
    assert len({layer.tobytes() for layer in layers}) == len(layers)
    assert set(curve[0]["wins"]) == {"past/t", "past/ct", "exploiter/t", "exploiter/ct"}


def test_each_learns_from_its_own_teams_alone(data, monkeypatch):
    league, update, seen = league_of(data, {"self": 1, "exploiter": 1}), Learner.update, []

    def spied(learner, rollout, stage, own, *rest):
        seen.append((own, update(learner, rollout, stage, own, *rest)))
        return seen[-1][1]

    monkeypatch.setattr(Learner, "update", spied)
    league.exploiter.settings = replace(league.settings, rate=0.0)
    run(league, data, 6)
    (ours, _), (theirs, figures) = seen[-2:]
    assert (ours ^ theirs).all() and (ours.sum(), theirs.sum()) == (6, 2)
    # This exploiter never changes, so a step that it did not draw itself would have another probability.
    assert figures["approx_kl"] < 1e-6 < seen[-2][1]["approx_kl"]


@pytest.mark.slow
def test_the_entropy_bonus_spreads_the_choices(data):
    def entropy(bonus):
        league = league_of(data, {"idle": 1}, entropy=bonus, rate=0.01)
        return run(league, data, 40)[-1]["entropy"]

    assert entropy(0.5) > entropy(0.0) + 0.2
