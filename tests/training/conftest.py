import pytest

from fogstrike.envs import simulate
from fogstrike.games import Rules
from fogstrike.training.data import gather


@pytest.fixture(scope="session")
def played():
    """Three matches of scripted play on the tiny map, cut to eight rounds each."""
    return simulate("tiny", count=60, seed=1).filter(lambda one: one.number <= 8)


@pytest.fixture(scope="session")
def data(played):
    return gather("tiny", played, None, None, Rules())


@pytest.fixture
def small():
    """Changes to a preset that make a run take a second."""
    return {
        "updates": 4,
        "games": 4,
        "steps": 32,
        "batch": 128,
        "clone_epochs": 1,
        "width": 16,
        "correcting": 0.25,
    }
