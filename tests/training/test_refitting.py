import numpy as np
import pytest

from fogstrike.agents import LearnedBot, load_bot
from fogstrike.envs import simulate
from fogstrike.evaluation import score_beliefs
from fogstrike.games import Rules
from fogstrike.predictors import load_predictor
from fogstrike.training.data import fit_belief
from fogstrike.training.refitting import refit, refittable
from fogstrike.training.runs import Run
from fogstrike.training.settings import choose_settings


def test_a_refitted_belief_places_the_pools_players_better(data):
    first, second = fit_belief(data, "clock"), refit(data, "clock", LearnedBot("tiny"), {"idle": 1}, 0)
    assert {*first.trained_on} < {*second.trained_on}

    def errors(rounds):
        scores = score_beliefs(
            data.game_map, rounds, {"first": first, "second": second}, data.train
        ).to_dict()
        return np.array([scores["models"][name]["mean"]["pae"] for name in ("first", "second")])

    # Idle rounds repeat, and one that was fitted on is refused. These are shorter.
    before, after = errors(simulate("tiny", "idle", "idle", 6, 5, rules=Rules(round_seconds=60)))
    assert after < 0.8 * before


def test_only_a_model_that_the_run_has_fitted_is_fitted_again(data, tmp_path):
    fitted = fit_belief(data, "clock")
    fitted.save(stored := tmp_path / "stored")
    assert refittable(data, "clock", fitted) == "clock"
    others = refit(data, "clock", LearnedBot("tiny"), {"idle": 1}, 0)
    for name, belief in ((str(stored), fitted), ("clock", others), ("none", None), ("cheating-oracle",) * 2):
        assert refittable(data, name, belief) is None


@pytest.mark.slow
def test_a_run_stores_its_last_belief_and_resumes_with_it(data, small, tmp_path):
    settings, fitted = choose_settings("quick", small | {"refits": 1}), fit_belief(data, "clock")
    last = Run(tmp_path, data, "clock", settings, "test").train(fitted).belief.trained_on
    assert len(last) == 1.5 * len(fitted.trained_on)
    assert load_predictor(tmp_path / "belief", data.game_map).trained_on == last
    Run(tmp_path, data, "clock", settings, "test").train(fitted)
    assert load_bot(tmp_path / "bot", "tiny").belief.trained_on == last
