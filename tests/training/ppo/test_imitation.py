import pytest
import torch
from scipy.special import logit

from fogstrike.training.networks import LAYOUT, Samples
from fogstrike.training.ppo.imitation import CLOCK, TEAMMATES, Survival


def steps_of(*teams):
    """The features of the living, from each team's clock and its number of living players."""
    rows = torch.tensor([(clock, (living - 1) / 4) for clock, living in teams for _ in range(living)])
    features = torch.zeros(len(rows), len(LAYOUT.features))
    features[:, [CLOCK, TEAMMATES]] = rows
    return features


def test_life_is_worth_the_log_odds_by_which_people_outlive_the_bot():
    people = steps_of((1.0, 5), (0.5, 5), (0.5, 3), (0.2, 1))
    survival = Survival(Samples(people, people, people))
    survival.learn(steps_of((1.0, 5), (0.5, 1), (0.5, 2), (0.2, 3), (0.05, 2)))
    rewards = survival.reward(steps_of((1.0, 1), (0.5, 1), (0.2, 1), (0.05, 1)))
    expected = [0, logit(0.8) - logit(0.3), logit(0.2) - logit(0.6), 0]  # no log goes on as long as the last
    assert rewards.tolist() == pytest.approx(expected, abs=1e-4)
