from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fogstrike._base.errors import InputError
from fogstrike.agents import Trajectory, classify_openings, fit_openings, read_openings
from fogstrike.agents.openings.models import MODELS, catalogue
from fogstrike.maps import draw_map
from fogstrike.rounds import Event, Player, Round
from fogstrike.rounds.types import EVENT_DTYPE


def routes(rng, angle, count=30):
    heading = np.array([np.cos(angle), np.sin(angle), 0])
    return np.arange(1, 11)[:, None] * 100 * heading + rng.normal(0, 10, (count, 10, 3))


def test_operations_give_rayners_examples():
    x, y = Trajectory([(0, 0), (10, 10), (20, 20)]), Trajectory([(10, 10), (15, 10), (20, 10)])
    assert x + y == Trajectory([(10, 10), (25, 20), (40, 30)])
    assert x - 3 * y == x - np.float64(3) * y == Trajectory([(-30, -30), (-35, -20), (-40, -10)])
    assert x.distance(y) == pytest.approx(np.sqrt(200 + 25 + 100))
    x, y = Trajectory([(0, 0), (10, 10)]), Trajectory([(10, 10)])
    assert x.then(y) == Trajectory([(0, 0), (10, 10), (10, 10)])
    assert x - y.then(y) == Trajectory([(-10, -10), (0, 0)])
    assert x.then(Trajectory()) == Trajectory().then(x) == x
    uneven = Trajectory([(1, 4, 0), (3, 2, 0), (5, 3, 0), (6, 4, 0)], [1, 3, 8, 10])
    assert uneven.between(1, 5) == Trajectory([(1, 4, 0), (3, 2, 0)], [1, 3])
    with pytest.raises(InputError, match="same time indices"):
        x + y


def test_walking_distance_goes_round_a_wall():
    game_map = draw_map("#####\n#.#.#\n#.#.#\n#.#.#\n#...#\n#####")
    top = game_map.centers[game_map.centers[:, 1] == game_map.centers[:, 1].max()]
    first, second = Trajectory(top[[0, 0]]), Trajectory(top[[1, 1]])
    assert first.distance(second, game_map) == pytest.approx(np.sqrt(2) * game_map.walk_distance(*top))
    assert first.distance(second, game_map) > 3 * first.distance(second)


def test_the_first_damage_ends_everyones_opening():
    time = np.arange(61) / 2
    events = np.zeros(1, EVENT_DTYPE)
    events["kind"], events["time"] = Event.DAMAGE, 7.3
    players = [Player("a", team="Team One"), Player("b", side=1, team="Oneida")]
    calm = Round(players=players, time=time, position=np.tile(time[:, None, None], (1, 2, 3)), winner=1)
    health = np.where(time[:, None] >= [11, 99], 60, 100)
    found = read_openings([calm, replace(calm, events=events), replace(calm, health=health)])
    assert found.length.tolist() == [10, 10, 3, 3, 5, 5] and found.outcome.tolist() == [0, 1] * 3
    assert found.points[0, :, 0].tolist() == list(range(2, 21, 2)) and found.points[2].max() == 6
    assert read_openings(calm, team="one").team.tolist() == ["Team One"]
    assert read_openings(calm, side="CT").team.tolist() == ["Oneida"]
    with pytest.raises(InputError, match="Choose from Oneida, Team One"):
        read_openings(calm, team="Two")

    filed = catalogue(found, "kmeans", 3, None, 0)
    assert np.array_equal(filed.book.prototypes, found.points[:1]) and len(filed.category) == 6


@pytest.mark.parametrize("name", MODELS)
def test_every_model_predicts_and_classifies(name):
    rng = np.random.default_rng(0)
    model = fit_openings(name, np.vstack([routes(rng, 0), routes(rng, 2)]), 2, restarts=2)
    test = routes(rng, 2, 5)
    assert np.abs(model.predict(test[:, :4]) - test[:, 4:]).max() < 60
    if name != "markov":  # whose likelihood knows transitions, not distances
        models = [model, fit_openings(name, routes(rng, 4), 2, restarts=2)]
        assert classify_openings(models, np.vstack([test, routes(rng, 4, 5)])).tolist() == [0] * 5 + [1] * 5
    same = fit_openings(name, np.ones((4, 10, 3)), 9)
    assert same.predict(np.ones((1, 9, 3))).tolist() == [[[1, 1, 1]]]
    with pytest.raises(InputError, match="1 to 9 points"):
        model.predict(test)


def test_prototypes_are_the_centroid_and_the_medoid():
    examples = np.random.default_rng(0).normal(size=(15, 10, 3))
    assert fit_openings("kmeans", examples, 1).prototypes[0] == pytest.approx(examples.mean(axis=0))
    total = [sum(np.linalg.norm(a - b) for b in examples) for a in examples]
    assert np.array_equal(fit_openings("kmedoids", examples, 1).prototypes[0], examples[np.argmin(total)])


def test_the_markov_model_is_rayners_figure_5_4():
    left, right = [[0, 0], [-3, 3]], [[0, 0], [3, 3]]
    model, mirror = (fit_openings("markov", one, 1) for one in ([left, left, right], [left, right, right]))
    assert model.predict([[[0, 0]]])[0, 0] == pytest.approx([2 / 3 * -3 + 1 / 3 * 3, 3])
    assert np.exp(model.log_likelihood(np.array([left, right], float))) == pytest.approx([2.5 / 4, 1.5 / 4])
    assert classify_openings([model, mirror], [left, right]).tolist() == [0, 1]


def test_neighbours_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    examples, test = rng.normal(size=(60, 10, 3)), rng.normal(size=(20, 10, 3))
    flat, flat_test = examples.reshape(60, -1), test.reshape(20, -1)
    expected = (
        KNeighborsRegressor(5, weights="distance").fit(flat[:, :12], flat[:, 12:]).predict(flat_test[:, :12])
    )
    assert fit_openings("neighbours", examples, 5).predict(test[:, :4]).reshape(20, -1) == pytest.approx(
        expected
    )
    labels = KNeighborsClassifier(4, weights="distance").fit(flat, np.arange(60) // 30).predict(flat_test)
    models = [fit_openings("neighbours", half, 4) for half in (examples[:30], examples[30:])]
    assert np.array_equal(classify_openings(models, test), labels)
