"""Belief scores against plain loops over frames and permutations. All guesses here are made up."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fogstrike._base.errors import InputError
from fogstrike.evaluation import BeliefScores, score_beliefs
from fogstrike.evaluation.beliefs.guesses import Guess, Guesses, read_guesses
from fogstrike.evaluation.beliefs.measures import in_region, pareto_front, rank_cells
from fogstrike.evaluation.beliefs.trials import GROUPS, MEASURES
from fogstrike.maps import build_map, load_map
from fogstrike.predictors import fit_predictor
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import Event, Rounds, read_rounds
from fogstrike.rounds.types import EVENT_DTYPE
from fogstrike.senses.logs import LoggedViews

SPOTS = [3, 30, 60, 10, 45]


class Fixed:
    """Always names the same cells, and prefers high cell numbers."""

    def reset(self, game_map, side, opponents, rng):
        self.cells, self.opponents = game_map.n_cells, opponents

    def update(self, view):
        pass

    def density(self):
        return np.arange(self.cells)

    def points(self):
        return SPOTS[: self.opponents]


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="module")
def train(tiny):
    return wandering_rounds(tiny, 10, seed=1, steps=20)


@pytest.fixture(scope="module")
def test(tiny):
    """Rounds of unequal length and team size, with a plant and a gap in the log."""
    rounds = [*wandering_rounds(tiny, 3, seed=2, steps=50), *wandering_rounds(tiny, 2, 3, 12, sizes=(3, 4))]
    plant = np.zeros(1, EVENT_DTYPE)
    plant["time"], plant["kind"], plant["position"] = 22, Event.PLANT, tiny.centers[tiny.site == 0][0]
    valid = np.ones_like(rounds[1].valid)
    valid[5:15, [0, 7]] = False
    return Rounds([replace(rounds[0], events=plant), replace(rounds[1], valid=valid), *rounds[2:]])


def best_matching(game_map, points, cells):
    return min(
        game_map.distance[list(order), cells].sum() for order in itertools.permutations(points, len(cells))
    )


def frames_of(game_map, one, side):
    for step, (view, truth) in enumerate(LoggedViews(game_map, [one], side)):
        yield step / 2, view, type(truth)(*(field[0] for field in truth))


@pytest.mark.parametrize(("side", "predicted"), [(1, "t"), (0, "ct")])
def test_pae_and_nll_follow_appendix_a(tiny, test, side, predicted):
    scores = score_beliefs(tiny, test, [Fixed])
    weights = np.arange(tiny.n_cells)
    surprise = -np.log(0.99 * weights / weights.sum() + 0.01 / tiny.n_cells)
    pae, nll, hidden, planted, recent = [], [], [], [], []
    for one in test:
        errors, losses, unseen, last_seen = 0, [], [], -np.inf
        for time, _, truth in frames_of(tiny, one, side):
            scored = truth.alive & truth.valid
            errors += best_matching(tiny, SPOTS[: truth.alive.sum()], truth.cell[scored])
            last_seen = np.where(truth.sighted, time, last_seen)
            losses += list(surprise[truth.cell[scored]])
            unseen += list(surprise[truth.cell[scored & ~truth.sighted]])
            planted += list(surprise[truth.cell[scored]]) if len(one.events) and time >= 22 else []
            recent += list(surprise[truth.cell[scored & (time - last_seen > 2) & (time - last_seen <= 5)]])
        pae, nll, hidden = [*pae, errors / len(losses)], [*nll, np.mean(losses)], [*hidden, np.mean(unseen)]
    assert scores.value("Fixed", predicted) == pytest.approx(np.mean(pae))
    for among, expected in (
        ("all", nll),
        ("hidden", hidden),
        ("after the plant", planted),
        ("2 to 5 s", recent),
    ):
        assert scores.value("Fixed", predicted, "nll", among) == pytest.approx(np.mean(expected), rel=1e-5)


@pytest.mark.parametrize("weights", [np.ones(40), np.repeat([9.0, 1, 0], 8), np.geomspace(1, 50, 30)])
def test_a_calibrated_belief_scores_its_level_and_a_bold_one_less(weights):
    def coverage(belief, level):
        ranks = np.zeros((1, len(weights), 3), np.float32)
        rank_cells(belief[None].astype(np.float32), np.arange(len(weights), dtype=np.int32)[None], ranks)
        return np.average(in_region(ranks[0], level), weights=weights)

    assert [coverage(weights, level) for level in (0.5, 0.9)] == pytest.approx([0.5, 0.9], abs=1e-5)
    assert coverage((weights + np.arange(len(weights))[::-1] % 2) ** 6, 0.9) < 0.8


def test_the_perfect_predictor_worsens_with_noise(tiny, test):
    names = ["perfect", "perfect(noise=60)", "perfect(noise=400)"]
    scores = score_beliefs(tiny, test, names)
    assert 0 == scores.value(names[0]) < scores.value(names[1]) < scores.value(names[2])
    assert scores.value(names[1]) == pytest.approx(60 * np.sqrt(np.pi / 2), rel=0.3)  # a Rayleigh mean


def test_intervals_resample_matches_and_differences_are_paired(tiny):
    rounds, rng = wandering_rounds(tiny, 24, steps=2), np.random.default_rng(0)
    by_match, gain = rng.normal(1000, 100, 6), rng.normal(-20, 5, 6)
    sums = {name: np.ones((1, 24, len(GROUPS), 1 + len(MEASURES))) for name in "ab"}
    sums["a"][0, :, 0, 1], sums["b"][0, :, 0, 1] = np.repeat(by_match, 4), np.repeat(by_match + gain, 4)
    scores = BeliefScores(tiny, rounds, "sight", ["t"], sums)
    assert scores.interval("a") == pytest.approx(stats.ttest_1samp(by_match, 0).confidence_interval(), abs=5)
    difference, interval = scores.difference("b", "a")
    assert difference == pytest.approx(gain.mean())
    assert interval == pytest.approx(stats.ttest_1samp(gain, 0).confidence_interval(), abs=0.3)
    assert BeliefScores(tiny, rounds[:4], "sight", ["t"], {"a": sums["a"][:, :4]}).interval("a") is None


def test_pareto_front():
    assert pareto_front([[1, 5], [2, 2], [2, 3], [5, 1], [2, 2], [6, 6]]).tolist() == [1, 1, 0, 1, 1, 0]


def test_the_control_joins_and_order_changes_nothing(tiny, train, test):
    scores = score_beliefs(tiny, test[:3], "hsmm(grid=200),pf(particles=20)", train)
    assert scores.models == ("hsmm(grid=200)", "pf(particles=20)", "clock") and "clock" in str(scores)
    apart = [score_beliefs(tiny, test[[index]], scores.predictors) for index in (2, 0, 1)]
    for model in scores.models:
        assert scores.value(model) == pytest.approx(np.mean([part.value(model) for part in apart]))


def test_training_rounds_are_refused_under_any_name(tiny, train, test):
    players = [replace(player, name="x", id=str(index)) for index, player in enumerate(train[3].players)]
    leaked = test + [replace(train[3], match="the final", number=9, players=players)]
    with pytest.raises(InputError, match="1 test round of the match the final is also among the training"):
        score_beliefs(tiny, leaked, "hsmm", train)
    with pytest.raises(InputError, match="the final .* that mine was fitted on"):
        score_beliefs(tiny, leaked, {"mine": fit_predictor("hsmm", tiny, train)})


def test_a_copy_with_rounded_positions_is_refused_too(tiny, train, test):
    def exported(rounds):
        table = rounds.to_frame().select("match", "round", "time", "player", "side", "x", "y", "yaw", "alive")
        return read_rounds(table.with_columns(table["x"].round(), table["y"] + 0.6))

    copy = exported(train[3:4])
    assert copy[0].fingerprint != train[3].fingerprint
    with pytest.raises(InputError, match="1 test round of the match .* is also among the training"):
        score_beliefs(tiny, test + copy, "perfect", train)
    assert score_beliefs(tiny, exported(test), "perfect", train).value("perfect") == 0


def test_a_free_for_all_is_scored_as_one_side():
    arena = load_map("arena")
    train, test = (wandering_rounds(arena, 2, seed, 20, (1,) * (3 + seed), respawn=True) for seed in (0, 1))
    scores = score_beliefs(arena, test, "hsmm,perfect", train)
    assert scores.sides == ("opponents",) and scores.value("hsmm") > scores.value("perfect") == 0


def test_one_team_can_be_scored_alone(tiny, test):
    everyone, alone = (score_beliefs(tiny, test, [Fixed], team=team) for team in (None, "ct walkers"))
    assert alone.value("Fixed") == everyone.value("Fixed", "ct") and np.isnan(alone.value("Fixed", "t"))


def made_up_guesses(game_map, rounds, name, years, shift):
    """Every fifth frame, marks `shift` cell numbers away from each hidden opponent; and the errors."""
    guesses, own_errors, hse = [], [], []
    for one in rounds:
        own = fixed = count = 0
        for time, _, truth in itertools.islice(frames_of(game_map, one, 1), 0, None, 5):
            marks = np.where(truth.sighted, truth.cell, (truth.cell + shift) % game_map.n_cells)
            points = game_map.centers[marks[truth.alive & ~truth.sighted]].tolist()
            guesses.append(Guess(name, years, one.fingerprint, 1, time, tuple(map(tuple, points))))
            own += best_matching(game_map, marks[truth.alive], truth.cell[truth.alive])
            fixed += best_matching(game_map, SPOTS[: truth.alive.sum()], marks[truth.alive])
            count += truth.alive.sum()
        own_errors, hse = [*own_errors, own / count], [*hse, fixed / count]
    return guesses, np.mean(own_errors), np.mean(hse)


def test_hse_uses_the_guesses_of_experienced_players(tiny, test, tmp_path):
    expert, expert_pae, hse = made_up_guesses(tiny, test[2:4], "expert", 1, 3)
    novice, novice_pae, _ = made_up_guesses(tiny, test[2:4], "<b>novice", 0.5, 30)
    for name, guesses in (("a", expert), ("b", novice), ("again", expert)):
        Guesses(tiny.hash, tuple(guesses)).save(tmp_path / f"{name}.json")
    assert len(read_guesses(tmp_path).frames) == len(expert) + len(novice)

    scores = score_beliefs(tiny, test, [Fixed, "perfect"], guesses=tmp_path)
    assert scores.value("Fixed", "t", "hse") == pytest.approx(hse)
    assert scores.people() == pytest.approx({"": expert_pae, "expert": expert_pae})
    assert scores.value("perfect", "t", "hse") == pytest.approx(expert_pae)  # his figure 6.4
    assert scores.value("Fixed", "t", "guessed_pae") + hse >= expert_pae  # his theorem 6.4.1
    assert scores.pareto() == ["perfect"]

    everyone = score_beliefs(tiny, test, [Fixed], guesses=tmp_path, experience=0)
    assert everyone.people()["<b>novice"] == pytest.approx(novice_pae)
    page = everyone.report(animation=False).to_html()
    assert "Participant &lt;b&gt;novice" in page and "HSE" in page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": ()}, "has 0 marks, but 5 opponents were hidden"),
        ({"time": 500.0}, "outside the round"),
        ({"fingerprint": "other"}, "none of the test rounds"),
        ({"experience_years": 0}, "under 1 years' play"),
    ],
)
def test_guesses_that_do_not_fit_are_refused(tiny, test, change, message):
    guess = Guess("a", 2, test[0].fingerprint, 1, 0.0, (tuple(tiny.centers[0]),) * 5)._replace(**change)
    with pytest.raises(InputError, match=message):
        score_beliefs(tiny, test[:1], "perfect", guesses=Guesses(tiny.hash, (guess,)))
    with pytest.raises(InputError, match="another map"):
        score_beliefs(tiny, test[:1], "perfect", guesses=Guesses("other", (guess,)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2"),
        ("fogstrike guesses", "other", "not a file of fogstrike guesses"),
        ("}]}]}]}", "", "cut short"),
        ('"time"', '"when"', "lacks 'time'"),
        ("7.5", "NaN", "coordinate is 'nan'"),
        ("7.5, ", "", r"not \[x, y, z\]"),
        ('"side": 1', '"side": "ct"', "side is 'ct'"),
    ],
)
def test_bad_guess_files_are_named(tmp_path, old, new, message):
    path = tmp_path / "mine.json"
    Guesses("hash", (Guess("a", 2, "round", 1, 0.0, ((7.5, 1, 2),)),)).save(path)
    assert json.loads(path.read_text())["participants"][0]["id"] == "a"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"mine.json.*{message}"):
        read_guesses(path)


def test_version_1_guesses_open():
    guesses = read_guesses(Path(__file__).parents[2] / "fixtures" / "made-up-guesses-v1.json")
    assert guesses.map_hash == "a5ed348b32650f5b" and len(guesses.frames) == 2
    assert guesses.frames[1][:5] == ("made-up", 2.0, "4925b55d1fc8afc0ab14144d82f74186", 1, 2.5)
    assert guesses.frames[1].points[4] == (288, 224, 0)


@pytest.mark.slow
def test_the_thesis_on_dust2(dust2, dust2_train, dust2_test):
    scores = score_beliefs(dust2, dust2_test, "hsmm,uniform", dust2_train)
    assert scores.value("clock") < scores.value("hsmm") < scores.value("uniform")
    assert 1100 < scores.value("hsmm") < 1450  # Hladky's best, on his own logs, was 1145


def test_a_stray_guess_that_fits_no_frame_is_left_out(tiny, test):
    guesses, *_ = made_up_guesses(tiny, test[2:4], "expert", 1, 3)
    stray = guesses[0]._replace(participant="other", points=[(0.0, 0.0, 0.0)] * 9)
    with pytest.warns(match="Guessed frames left out: 1"):
        found = score_beliefs(tiny, test, [Fixed], guesses=Guesses(tiny.hash, (*guesses, stray)))
    clean = score_beliefs(tiny, test, [Fixed], guesses=Guesses(tiny.hash, tuple(guesses)))
    assert found.value("Fixed", "t", "hse") == clean.value("Fixed", "t", "hse")


def test_a_map_that_was_built_from_the_test_rounds_is_refused(train, tmp_path):
    build_map(rounds=train, name="walked").save(tmp_path / "map")
    with pytest.raises(InputError, match="the rounds that the map walked was built from"):
        score_beliefs(load_map(tmp_path / "map"), train[:2], "uniform")
