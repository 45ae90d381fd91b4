"""The sweep against scoring each configuration by name."""

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.evaluation import score_beliefs, sweep_beliefs
from fogstrike.evaluation.beliefs import sweep
from fogstrike.evaluation.beliefs.guesses import Guess, Guesses
from fogstrike.maps import load_map
from fogstrike.predictors.wandering import wandering_rounds

SMALL = {"grids": [300], "particles": [20]}


@pytest.fixture(scope="module")
def inputs():
    tiny = load_map("tiny")
    return tiny, wandering_rounds(tiny, 10, seed=1, steps=20), wandering_rounds(tiny, 6, seed=2, steps=10)


@pytest.fixture(scope="module")
def result(inputs):
    return sweep_beliefs(*inputs, **SMALL)


def test_the_defaults_are_the_384_of_table_6_1():
    parts = [
        sweep._configurations(grid, order, sweep.PARTICLE_COUNTS) for grid in sweep.GRIDS for order in (1, 2)
    ]
    assert 2 * len({one for part in parts for one in part if one.share}) == 384


def test_rows_equal_the_scores_of_the_named_variants(inputs, result):
    game_map, train, test = inputs
    rows = {(row["side"], row["type"], row["order"], row["share"]): row["pae"] for row in result.rows}
    variants = {
        "hsmm(grid=300, order=2, share=half)": ("hsmm", 2, "half"),
        "pf(grid=300, particles=20)": ("pf20", 1, "none"),
        "uniform(grid=300)": ("hsmm", 1, "uniform"),
    }
    scores = score_beliefs(game_map, test, variants.keys(), train)
    for side in ("t", "ct"):
        assert [rows[side, *key] for key in variants.values()] == [
            scores.value(name, side) for name in variants
        ]
        assert result.to_dict()["controls"]["clock"][side]["pae"] == scores.value("clock", side)


def test_findings_are_differences_of_the_rows(result):
    def mean(order):
        chosen = [row for row in result.to_dict()["configurations"] if row["type"] == "hsmm"]
        return np.mean([row["pae"] for row in chosen if (row["side"], row["order"]) == ("t", order)])

    (found,) = (one for one in result.findings if one["side"] == "t" and "HSMM: first" in one["comparison"])
    assert found["difference"] == pytest.approx(mean(1) - mean(2))
    assert (found["verdict"] == "holds") == (found["interval"][1] < 0)


def test_a_stopped_sweep_resumes(inputs, result, tmp_path, monkeypatch):
    score_part, calls = sweep._score_part, []

    def stop_at_the_fourth(*job):
        calls.append(job)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return score_part(*job)

    monkeypatch.setattr(sweep, "_score_part", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        sweep_beliefs(*inputs, tmp_path, **SMALL)
    assert str(sweep_beliefs(*inputs, tmp_path, **SMALL).rows) == str(result.rows)
    assert len(calls) == 6 + 1
    with pytest.raises(InputError, match="other settings"):
        sweep_beliefs(*inputs, tmp_path, **SMALL, max_stay=4)
    with pytest.raises(InputError, match="also among the training rounds"):
        sweep_beliefs(inputs[0], inputs[1], inputs[1], **SMALL)


@pytest.mark.slow
def test_made_up_guesses_give_fronts_over_pae_and_hse(inputs):
    game_map, _, test = inputs
    points = tuple(map(tuple, game_map.centers[::15][:5].tolist()))
    guesses = Guesses(game_map.hash, tuple(Guess("a", 3, one.fingerprint, 1, 0.0, points) for one in test))
    result = sweep_beliefs(*inputs, guesses=guesses, **SMALL)
    rows = [row for row in result.to_dict()["configurations"] if (row["side"], row["type"]) == ("t", "pf20")]
    assert all(
        min(rows, key=lambda row: (row[a], row[b]))["pareto"] for a, b in (("pae", "hse"), ("hse", "pae"))
    )
    assert "Pareto" in result.report().to_html()


@pytest.mark.slow
def test_workers_change_nothing(inputs, result):
    assert str(sweep_beliefs(*inputs, **SMALL, workers=2).to_dict()) == str(result.to_dict())
