import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.envs import retrace, simulate
from fogstrike.evaluation import compare
from fogstrike.evaluation.discretisation import Discretisation
from fogstrike.evaluation.folds import Tracks, match_folds
from fogstrike.evaluation.intervals import wilson
from fogstrike.evaluation.likeness import compare as likeness
from fogstrike.evaluation.likeness import distributions
from fogstrike.evaluation.likeness.controls import random_gaze, sped_up, turned_gaze, without_stops
from fogstrike.evaluation.likeness.detector import Detector, area_under_curve
from fogstrike.evaluation.likeness.nearest import openings, recognise_openings, track_gaps
from fogstrike.maps import load_map
from fogstrike.rounds import Event, Rounds

HEADLINES = ("opening_accuracy", "detector_auc", "occupancy_emd", "occupancy_emd_floor")


@pytest.fixture(scope="module")
def people(walkers):
    return walkers(0, human=True)


@pytest.fixture(scope="module")
def campers(walkers):
    return walkers(1, goals=[3])


@pytest.fixture(autouse=True)
def one_halving(monkeypatch):
    monkeypatch.setattr(likeness, "FLOOR_HALVINGS", 1)
    monkeypatch.setattr(likeness, "MATCH_RUNS", 10)


@pytest.mark.parametrize(("wins", "trials"), [(0, 7), (3, 10), (260, 500), (20, 20)])
def test_wilson_agrees_with_scipy(wins, trials):
    assert wilson(wins, trials) == pytest.approx(
        tuple(binomtest(wins, trials).proportion_ci(method="wilson"))
    )


def test_auc_agrees_with_scikit_learn_despite_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(200) < 0.3
    scores = rng.integers(0, 6, 200) + positive
    assert area_under_curve(scores, positive) == pytest.approx(roc_auc_score(positive, scores))


def test_folds_keep_a_match_whole_across_sets_and_hold_both_sets():
    first, second = np.repeat(list("abcdefg"), 3), np.repeat(list("abx"), 2)
    for seed in range(10):
        folds = match_folds([first, second], 5, np.random.default_rng(seed))
        assert len(set(zip([*first, *second], np.concatenate(folds), strict=True))) == 8
        assert set(folds[0]) == set(folds[1]) == {0, 1, 2}


def test_transport_agrees_with_a_linear_programme(yard, monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, yard.n_cells, 12), rng.integers(0, yard.n_cells, 9)
    margins = np.vstack([np.kron(np.eye(12), np.ones(9)), np.kron(np.ones(12), np.eye(9))])
    cost = yard.distance[np.ix_(first, second)].ravel()
    exact = linprog(cost, A_eq=margins, b_eq=[1 / 12] * 12 + [1 / 9] * 9).fun
    assert distributions.Transport(yard)(first, second) == pytest.approx(exact)
    assert distributions.Transport(yard)(first, first) == 0
    monkeypatch.setattr(distributions, "MOST_SITES", yard.n_cells // 2)
    assert distributions.Transport(yard)(first, second) == pytest.approx(exact, abs=yard.cell_size)


def test_a_figure_and_its_floor_share_sample_sizes(yard, people, walkers):
    discretisation = Discretisation.shared_by(yard, people)
    humans = discretisation.plays(people, True)
    for bots in (walkers(2, matches=1, each=6), walkers(2, matches=3, each=6)):
        for half, others, theirs in distributions.matched_draws(
            humans, discretisation.plays(bots, False), np.random.default_rng(0)
        ):
            assert len(others) == len(theirs) == min(10, len(bots))
            assert not {humans[i].match for i in half} & {humans[i].match for i in others}


def test_opening_accuracy_agrees_with_brute_force():
    rng = np.random.default_rng(0)
    match = np.repeat(list("abc"), 10)
    sets = [
        Tracks(rng.normal(shift, 1, (30, 10, 3)), np.zeros(30, int), match, np.arange(30))
        for shift in (0, 0.4)
    ]
    right = 0
    for own, other in (sets, sets[::-1]):
        for values, name in zip(own.values, match, strict=True):
            gaps = [
                ((one.values[match != name] - values) ** 2).sum(axis=(1, 2)).min() for one in (own, other)
            ]
            right += gaps[0] < gaps[1]
    assert recognise_openings(*sets, rng).accuracy == pytest.approx(right / 60)


def test_a_larger_set_does_not_win_the_nearest_neighbour():
    rng = np.random.default_rng(0)
    sets = [
        Tracks(rng.normal(size=(n, 2, 3)), np.zeros(n, int), np.arange(n) % 5 + n, np.arange(n))
        for n in (200, 2000)
    ]
    found = recognise_openings(*sets, rng)
    assert found.humans == pytest.approx(0.5, abs=0.08) and found.bots == pytest.approx(0.5, abs=0.08)


def test_only_survivors_have_an_opening(yard, people):
    alive = people[0].alive.copy()
    alive[40:, 1] = alive[41:, 3] = False
    rounds = Rounds([replace(people[0], alive=alive)])
    discretisation = Discretisation.shared_by(yard, rounds)
    found = openings(discretisation.plays(rounds, True), discretisation)
    assert np.array_equal(found.values[:, -1], yard.centers[yard.locate(people[0].position[40, [0, 2, 3]])])


def test_track_gaps_skip_the_times_after_a_death():
    first, second = np.zeros((1, 3, 3)), np.array([[[3.0, 4, 0], [0, 5, 0], [np.nan] * 3]])
    assert track_gaps(first, second) == pytest.approx(5)


def test_no_feature_sees_the_tick_rate_and_only_sight_sees_the_grid(yard, people):
    def as_a_grid_game_would_log(one):
        events = one.events.copy()
        events["time"] = np.ceil(events["time"] * 2) / 2
        position, yaw = yard.centers[yard.locate(one.position)], np.rint(one.yaw / 22.5) * 22.5
        return replace(one, position=position, yaw=yaw, events=events)

    def with_bursts_at_8_hz(one):
        shots = one.events[one.events["kind"] == Event.SHOT]
        return replace(one.resample(0.125), events=np.concatenate([one.events, shots, shots]))

    coarse, fine = (
        Rounds(map(change, people[:3])) for change in (as_a_grid_game_would_log, with_bursts_at_8_hz)
    )
    discretisation = Discretisation.shared_by(yard, coarse, fine)
    plays = [discretisation.plays(rounds, True) for rounds in (coarse, fine)]
    plays[0] = [replace(one, in_line=exact.in_line) for one, exact in zip(*plays, strict=True)]
    tables = [Detector(discretisation).describe(some) for some in plays]
    np.testing.assert_array_equal(tables[0].values, tables[1].values)
    assert Discretisation.shared_by(yard, fine, Rounds(one.resample(1) for one in fine)).step == 1


def test_people_are_not_told_from_people(yard, people, walkers):
    result = compare(yard, people, walkers(5, human=True), train=people)
    found = result.to_dict()
    assert not result.skipped and result.verdict == "No measure tells the other humans from the humans."
    for key in ("detector_auc", "opening_accuracy"):
        low, high = found[f"{key}_interval"]
        assert low < 0.5 < high and abs(found[f"{key}_floor"] - 0.5) < 0.2
    assert found["copy_check"]["passed"]


def test_the_command_catches_campers_and_writes_a_report(tmp_path, capsys, people, campers):
    people.save(tmp_path / "people.parquet")
    campers.save(tmp_path / "bots.parquet")
    files = ["--humans", str(tmp_path / "people.parquet"), "--bots", str(tmp_path / "bots.parquet")]
    assert main(["compare", "--map", "tiny", *files, "-o", str(tmp_path / "report.html"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["detector_auc"] > 0.95 and found["opening_accuracy"] > 0.8
    assert found["occupancy_emd"] > 3 * found["occupancy_emd_floor"] > 0
    assert (
        found["distributions"]["team_spread"]["emd"] > 3 * found["distributions"]["team_spread"]["emd_floor"]
    )
    assert found["copy_check"]["one_behaviour"] and not found["copy_check"]["replays"]
    page = (tmp_path / "report.html").read_text()
    assert (
        "can be told from the humans" in page
        and page.count("<figure>") == 6
        and "http" not in page.split("<img")[0]
    )


def test_the_detector_names_a_random_gaze(yard, people, walkers):
    rng = np.random.default_rng(0)
    bots = Rounds(random_gaze(one, rng) for one in walkers(5))
    found = compare(yard, people, bots, measures=["detector"]).to_dict()
    assert found["detector_auc"] > 0.95 and found["tells"][0]["group"] == "looking"


def test_a_fact_that_a_log_lacks_gives_nothing_away(yard, people, walkers):
    bare = Rounds(
        replace(one, yaw=None, events=None, extra={"missing": ["yaw", "events"]}) for one in walkers(5)
    )
    result = compare(yard, people[:15], bare, measures=["detector", "distributions"])
    assert result.to_dict()["detector_auc"] < 0.7 and "needs events" in result.skipped["kill_distance"]


def test_a_free_for_all_with_respawns_and_gaps_is_one_side(yard, walkers):
    def brawl(one):
        alive, valid = one.alive.copy(), one.valid.copy()
        alive[10:16, 1] = valid[20:30, 3] = False
        players = [replace(player, side=index) for index, player in enumerate(one.players)]
        return replace(one, game="deathmatch", sides=tuple("abcd"), players=players, alive=alive, valid=valid)

    first, second = (Rounds(map(brawl, walkers(seed, 3, 10))) for seed in (8, 9))
    first += [replace(first[0].resample(99), duration=0.0)]  # a round of one frame
    result = compare(yard, first, second)
    found = result.to_dict()
    assert found["detector_auc"] < 0.7 and list(found["copy_check"]["variety"]) == ["all"]
    assert (result.distributions["lifetime"].bots == 5).sum() == 30 and "team_spread" in result.skipped


def test_a_replayer_fails_the_copy_check_under_any_name(yard, people, walkers):
    rng, train = np.random.default_rng(0), walkers(7, human=True)
    copies = Rounds(
        replace(
            one, match=f"copy {one.number}", position=one.position + rng.normal(0, 20, one.position.shape)
        )
        for one in train
    )
    unsure = compare(yard, people, copies, measures=["copies"]).to_dict()
    assert [unsure["copy_check"][key] for key in ("passed", "replays", "copied")] == [None] * 3
    assert "--train" in unsure["skipped"]["copies"]
    assert compare(yard, train, copies, measures=["copies"]).to_dict()["copy_check"]["passed"] is False
    result = compare(yard, people, copies, train=train, measures=["copies"])
    assert result.to_dict()["copy_check"]["copied"] == 1 and "fail the copy check" in result.verdict


def test_a_coin_toss_between_two_routes_is_no_variety(yard, people, walkers):
    bots = walkers(3, 1, 6, goals=[0]) + walkers(4, 1, 6, goals=[yard.distance[0].argmax()])
    result = compare(yard, people, bots, measures=["copies"])
    assert result.to_dict()["copy_check"]["one_behaviour"]
    assert "lack variety" in result.verdict and "copy check" not in result.verdict


def test_renamed_twins_share_a_fold(yard, people):
    twins = Rounds(replace(one, match=one.match[::-1]) for one in people)
    assert compare(yard, people, twins, measures=["openings"]).to_dict()["opening_accuracy"] == pytest.approx(
        0.5
    )


def test_only_the_chosen_side_and_the_bots_of_a_mixed_round_are_judged(yard, people):
    mixed = Rounds(
        [replace(people[0], players=[replace(p, human=p.name == "p0") for p in people[0].players])]
    )
    discretisation = Discretisation.shared_by(yard, mixed)
    assert discretisation.plays(mixed, True)[0].role.tolist() == [0, -1, -1, -1]
    assert discretisation.plays(mixed, False)[0].role.tolist() == [-1, 0, 1, 1]
    assert discretisation.plays(mixed, False, "CT")[0].role.tolist() == [-1, -1, 1, 1]


def test_simulated_play_is_never_called_human(yard, campers):
    result = compare(yard, campers, campers, measures=["occupancy"])
    assert "human" not in result.verdict and "is likeness to other bots" in result.report().to_html()


def test_too_little_gives_a_message_and_no_number(yard, people, campers, tmp_path, capsys):
    result = compare(yard, people, campers[:10], measures=["openings", "detector", "occupancy"])
    found = result.to_dict()
    assert [found[key] is None for key in HEADLINES] == [True, True, False, False]
    assert "10 rounds from 3 matches of the bots, who have 10 from 2" in result.skipped["detector"]
    people[:4].save(tmp_path / "few.parquet")
    few, page = str(tmp_path / "few.parquet"), tmp_path / "report.html"
    assert main(["compare", "--map", "tiny", "--humans", few, "--bots", few, "-o", str(page), "--json"]) == 1
    printed = capsys.readouterr()
    assert not printed.out and "needs at least" in printed.err and not page.exists()


def test_bad_arguments_are_named(people):
    with pytest.raises(InputError, match="do not lie on"):
        compare("tiny", people, Rounds(replace(one, position=one.position + 5000) for one in people))
    with pytest.raises(InputError, match="without a map"):
        compare(None, people, people)
    with pytest.raises(InputError, match="no side 'red'"):
        compare("tiny", people, people, side="red")
    with pytest.raises(InputError, match="no measure 'aim'"):
        compare("tiny", people, people, measures=["aim"])


@pytest.mark.slow
def test_random_is_told_from_scripted():
    game_map = load_map("default")
    scripted, random = (simulate(game_map, name, name, 60) for name in ("scripted", "random"))
    found = compare(game_map, scripted, random, measures=["detector", "openings"]).to_dict()
    assert found["detector_auc"] > 0.95 and found["opening_accuracy"] > 0.9


@pytest.mark.slow
def test_controls_on_real_matches(dust2, dust2_train, dust2_test):
    rng = np.random.default_rng(0)
    for others, most in ((dust2_train, 0.62), (retrace(dust2, dust2_train), 0.65)):
        found = compare(dust2, dust2_test, others, measures=["detector", "openings"]).to_dict()
        assert found["detector_auc"] <= most and found["opening_accuracy"] <= 0.6
    some = dust2_train.filter(lambda one: one.match in dust2_train.matches[:3])
    reference = dust2_test.filter(lambda one: one.match in dust2_test.matches[:3])
    for change in (sped_up, without_stops, lambda one: turned_gaze(one, rng)):
        found = compare(dust2, reference, Rounds(map(change, some)), measures=["detector"]).to_dict()
        assert found["detector_auc"] >= 0.9
