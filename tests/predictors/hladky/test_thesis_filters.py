"""Hladky's filters against sums over every possible path, and his training against counts done by hand."""

import itertools
import pickle
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from fogstrike._base.bits import pack
from fogstrike._base.streams import game_seeds
from fogstrike.maps import draw_map, load_map
from fogstrike.predictors import check_predictor, fit_predictor
from fogstrike.predictors.assignment import match, new_matcher
from fogstrike.predictors.hladky.motion import share_rounds
from fogstrike.predictors.hladky.particles import alias_tables
from fogstrike.predictors.hladky.squares import lay_squares
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import Player, Round, Rounds
from fogstrike.senses.logs import LoggedViews
from fogstrike.senses.view import empty_view

GRID = 192  # three cells


@pytest.fixture(scope="module")
def room():
    return draw_map("########\n#T....C#\n#......#\n#......#\n#......#\n########")


@pytest.fixture(scope="module")
def hall():
    return draw_map("#" * 18 + "\n#T" + "." * 14 + "C#\n" + "#" * 18)


def hall_cells(hall):
    return np.argsort(hall.centers[:, 0])


def walk_in(hall, places, number=1):
    """A round in which the one T visits these places along the hall."""
    cells = hall_cells(hall)
    position = hall.centers[np.stack([cells[places], np.full(len(places), cells[-1])], axis=1)]
    players = (Player("t", side=0), Player("ct", side=1))
    return Round(players=players, time=np.arange(len(places)) / 2, position=position, number=number)


def view_of(game_map, step, seen=(), sighted=(), died=(), alive=1, opponents=1):
    view = empty_view(1, 1, opponents, game_map.n_cells)
    view.fresh[0], view.time[0], view.opponents_alive[0] = step == 0, step / 2, alive
    view.seen[0] = pack(np.isin(np.arange(game_map.n_cells), [*seen, *sighted]))
    view.sightings[0], view.deaths[0] = len(sighted), len(died)
    view.sighting_cell[0, : len(sighted)], view.death_cell[0, : len(died)] = sighted, died
    return view


def started(predictor, game_map, opponents=1, seed=0):
    return predictor.start(game_map, 1, opponents, game_seeds(seed, 1))


def onward(motion, state):
    own = (motion.edges[:, 0] == 0) & (motion.edges[:, 1] == state)
    return zip(motion.edges[own, 2], motion.probability[own], strict=True)


def enumerate_paths(motion, prior, steps):
    """Every sequence of `steps` squares with its probability, built stay by stay."""

    def extend(path, state, chance):
        square = motion.state_square[state]
        for length, likely in enumerate(motion.stay[0, square], 1):
            longer = path + (square,) * length
            if likely and len(longer) >= steps:
                yield longer[:steps], chance * likely
            elif likely:
                for entered, move in onward(motion, state):
                    yield from extend(longer, entered, chance * likely * move)

    for square in np.flatnonzero(prior):
        yield from extend((), square, float(prior[square]))


@pytest.mark.parametrize(("order", "max_stay"), [(1, 3), (2, 3), (1, 1)])
def test_hsmm_equals_brute_force_enumeration(room, order, max_stay):
    rounds = wandering_rounds(room, 8, sizes=(2, 2))
    predictor = fit_predictor("hsmm", room, rounds, grid=GRID, order=order, max_stay=max_stay, share="all")
    squares, motion, rng = lay_squares(room, GRID), predictor.motions[1], np.random.default_rng(1)
    observed, ahead = 5, 2
    prior = np.bincount(squares.of_cell, motion.prior[0], squares.total)
    paths, weights = map(np.array, zip(*enumerate_paths(motion, prior, observed + ahead), strict=True))
    belief = started(predictor, room)
    for step in range(observed):
        seen = np.flatnonzero(rng.random(room.n_cells) < 0.4)
        unseen = ~np.isin(np.arange(room.n_cells), seen)
        sighted = [squares.middle[paths[weights.argmax(), step]]] if step == 2 else []
        belief.update(view_of(room, step, seen, sighted))
        cells = np.eye(room.n_cells)[sighted[0]] if sighted else unseen
        in_square = np.bincount(squares.of_cell, cells)
        weights = weights * (in_square / np.bincount(squares.of_cell))[paths[:, step]]
        posterior = np.bincount(paths[:, step], weights, squares.total) / weights.sum()
        assert belief.square_probabilities()[0, 0] == pytest.approx(posterior, abs=1e-5)
        spread = (posterior / np.maximum(in_square, 1))[squares.of_cell] * cells
        assert belief.density()[0] == pytest.approx(spread, abs=1e-5)
        assert belief.points()[0, 0] == squares.middle[posterior.argmax()]
    later = np.bincount(paths[:, -1], weights, squares.total) / weights.sum()
    assert np.bincount(squares.of_cell, belief.forecast(ahead / 2)[0]) == pytest.approx(later, abs=1e-5)


def exact_particle_law(game_map, squares, motion, views):
    """Algorithm 4 with infinitely many particles: every (place, movement, target) and its weight."""
    law = {}
    for cell in np.flatnonzero(motion.prior[0]):
        place = (game_map.centers[cell, :2] - game_map.origin) / GRID
        law[(*place, 0.0, 0.0, squares.of_cell[cell])] = motion.prior[0, cell]
    for seen in views:
        moved, cells = defaultdict(float), np.zeros(game_map.n_cells)
        for (x, y, dx, dy, state), weight in law.items():
            options = [(dx, dy, state, 1.0)]
            if (int(x), int(y)) == tuple(squares.corner[motion.state_square[state]]):
                options = [
                    (
                        *(squares.corner[motion.state_square[target]] + 0.5 - (x, y)) / steps,
                        target,
                        move * stay,
                    )
                    for target, move in onward(motion, state)
                    for steps, stay in enumerate(motion.stay[0, motion.state_square[target]], 1)
                ]
            for dx, dy, target, chance in options:
                point = game_map.origin + np.array([x + dx, y + dy]) * GRID
                cell = game_map.locate([*point, 0])
                if chance and cell not in seen:
                    moved[x + dx, y + dy, dx, dy, target] += weight * chance
                    cells[cell] += weight * chance
        law = moved
    return cells / cells.sum()


@pytest.mark.parametrize("order", [1, 2])
def test_particle_filter_converges_to_the_exact_law(hall, order):
    """Stays of 1 and 3 steps keep every particle off the cells' borders, where rounding would decide."""
    rng = np.random.default_rng(0)
    to_and_fro = np.abs((np.cumsum([0, *rng.choice([1, 1, -1], 200)]) + 4) % 8 - 4)
    rounds = Rounds([walk_in(hall, np.repeat(3 * to_and_fro, rng.choice([1, 3], 201)))])
    cells, squares = hall_cells(hall), lay_squares(hall, GRID)
    views = [cells[[4]], cells[[1, 6]], cells[[2, 3, 4]], cells[[9]]]
    errors = []
    for count in (100, 1600, 25600):
        predictor = fit_predictor("pf", hall, rounds, grid=GRID, order=order, share="all", particles=count)
        exact = exact_particle_law(hall, squares, predictor.motions[1], views)
        runs = []
        for seed in range(8):
            belief = started(predictor, hall, seed=seed)
            for step, seen in enumerate([(), *views]):
                belief.update(view_of(hall, step, seen))
            runs.append(np.abs(belief.density()[0] - exact).sum() / 2)
        errors.append(np.mean(runs))
    assert (exact > 0.02).sum() >= 4
    assert errors[0] > 2.5 * errors[1] > 6 * errors[2]  # sixteen times the particles, a quarter of the error
    assert errors[2] < 0.012


def test_pf_predicts_a_random_particle(hall):
    predictor = fit_predictor("pf", hall, wandering_rounds(hall, 8), grid=GRID, share="all", particles=200)
    belief = predictor.start(hall, 1, 1, game_seeds(0, 1500))
    for step in range(6):
        belief.update(view_of(hall, step)._make(np.repeat(field, 1500, 0) for field in view_of(hall, step)))
    named = np.bincount(belief.points()[:, 0], minlength=hall.n_cells) / 1500
    assert named == pytest.approx(belief.density().mean(axis=0), abs=0.04)


def test_training_counts_stays_in_the_square_that_was_left(hall):
    # The wall's column is part of the first square, so the squares begin at places 0, 2, 5 and 8.
    rounds = Rounds([walk_in(hall, [0, 1, 2, 5, 6, 6, 6, 6, 2, 3]), walk_in(hall, [2, 2, 2, 0], 2)])
    motion = fit_predictor("hsmm", hall, rounds, grid=GRID, max_stay=4, share="all").motions[1]
    assert motion.stay[0, :4] * 12 == pytest.approx(
        np.array([[6, 6, 0, 0], [4, 4, 4, 0], [0, 0, 0, 12], [3] * 4])
    )
    moves = [dict(onward(motion, square)) for square in range(4)]
    assert moves == [{1: 1}, {0: 0.5, 2: 0.5}, {1: 1}, {2: 0.5, 4: 0.5}]  # the last was never visited
    assert motion.prior[0, hall_cells(hall)[[0, 2]]].tolist() == [0.5, 0.5]


def test_second_order_keeps_a_walker_going(hall):
    places = list(range(16))
    rounds = Rounds([walk_in(hall, places), walk_in(hall, places[::-1], 2)])
    cells, behind = hall_cells(hall), {}
    for order in (1, 2):
        belief = started(fit_predictor("hsmm", hall, rounds, grid=GRID, order=order, share="all"), hall)
        for step in range(7):
            belief.update(view_of(hall, step, sighted=[cells[step]]))
        behind[order] = belief.forecast(1.5)[0, cells[:5]].sum()
    assert behind == pytest.approx({1: 0.5, 2: 0}, abs=1e-6)


def test_uniform_needs_no_rounds_and_has_no_preference(room):
    motion = fit_predictor("uniform", room, Rounds(), grid=GRID).motions[1]
    assert (motion.stay == motion.stay[0, 0, 0]).all()
    assert all(len({chance for _, chance in onward(motion, state)}) == 1 for state in motion.state_square)
    assert motion.prior[0, room.locate(room.spawns[room.spawn_side == 0, :3])].min() > 0


def test_sharing_divides_the_rounds_as_in_the_thesis():
    for share, each, common in (("none", 28, 0), ("half", 84, 70), ("all", 140, 140)):
        groups = [set(group) for group in share_rounds(140, share, 0)]
        assert {len(group) for group in groups} == {each}
        assert len(set.intersection(*groups)) == common and len(set.union(*groups)) == 140


def test_the_plain_names_mean_the_fixed_settings(room):
    rounds = wandering_rounds(room, 10, steps=5)
    hsmm, pf = (fit_predictor(name, room, rounds) for name in ("hsmm", "pf"))
    assert (hsmm.grid, pf.grid, pf.particles) == (450, 450, 1000)
    for motion in (hsmm.motions[0], pf.motions[0]):
        assert motion.stay.shape == (5, len(motion.state_square), 10)


@pytest.mark.parametrize("name", ["hsmm", "pf"])
def test_reports_go_to_the_likeliest_models(hall, name):
    cells = hall_cells(hall)
    belief = started(fit_predictor(name, hall, wandering_rounds(hall, 8), grid=GRID, share="all"), hall, 3)

    def places(step, **report):
        belief.update(view_of(hall, step, opponents=3, **report))
        rows = belief.probabilities()[0]
        return np.where(rows.any(axis=1), rows[:, cells] @ np.arange(16), -1)

    order = np.argsort(places(0, alive=3, sighted=cells[[0, 8, 15]]))
    assert places(1, alive=3, sighted=cells[[14, 1]])[order][[0, 2]] == pytest.approx([1, 14])
    after = places(2, alive=2, died=cells[[14]])[order]
    assert after[2] == -1 and 0 <= after[0] < 5 < after[1]
    assert places(3, alive=3)[order][2] == pytest.approx(0.5, abs=0.51)  # back to life, at the spawn


def test_a_sighting_that_no_model_expects_goes_to_a_random_one(hall):
    predictor, chosen = fit_predictor("hsmm", hall, Rounds([walk_in(hall, [0, 0, 0])]), grid=GRID), set()
    for seed in range(20):
        belief = started(predictor, hall, 3, seed)
        belief.update(view_of(hall, 0, alive=3, opponents=3))
        belief.update(view_of(hall, 1, sighted=hall_cells(hall)[[12]], alive=3, opponents=3))
        chosen.add(belief.probabilities()[0, :, hall_cells(hall)[12]].argmax())
    assert chosen == {0, 1, 2}


@pytest.mark.parametrize("name", ["hsmm", "pf"])
def test_a_lost_opponent_is_looked_for_nearby(hall, name):
    cells = hall_cells(hall)
    belief = started(fit_predictor(name, hall, Rounds([walk_in(hall, [0] * 9)]), grid=GRID), hall)
    belief.update(view_of(hall, 0))
    belief.update(view_of(hall, 1, seen=cells[:5]))
    density = belief.density()[0, cells]
    assert density[:5].sum() == 0 and density[5:8].sum() > 0.6 and density.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["uniform", "hsmm", "hsmm(order=2, grid=192)", "pf(particles=70, order=2)"])
def test_conformance(name):
    check_predictor(name)


@pytest.mark.parametrize("name", ["hsmm(grid=192)", "pf(particles=50, grid=192)"])
def test_ten_thousand_steps_of_arbitrary_evidence(name):
    game_map, rng, steps = load_map("tiny"), np.random.default_rng(0), 10_000
    belief = fit_predictor(name, game_map, wandering_rounds(game_map, 5)).start(
        game_map, 0, 5, game_seeds(0, 2)
    )
    view, zones = empty_view(2, 5, 5, game_map.n_cells), np.zeros((2, 64), np.float32)
    seen = pack(rng.random((steps, game_map.n_cells)) < rng.choice([0, 0.3, 0.9, 1], (steps, 1)))
    cells, counts = rng.integers(game_map.n_cells, size=(steps, 2, 5)), rng.integers(1, 6, (steps, 3))
    view.seen[1], view.opponents_alive[1] = seen[:, 0].min() or 5, 5  # the second game never sees anybody
    totals, living = np.zeros((2, steps, 2))
    for step in range(steps):
        view.fresh[:], view.seen[0], view.opponents_alive[0] = step == 0, seen[step], counts[step, 0]
        view.sightings[0], view.deaths[0] = min(counts[step, :2]) - 1, counts[step, 2] // 4
        view.sighting_cell[0], view.death_cell[0] = cells[step]
        belief.update(view)
        belief.zone_mass(zones)
        totals[step], living[step] = zones.sum(axis=1), view.opponents_alive
    assert np.abs(totals - living).max() < 1e-3
    assert belief.density().sum(axis=1) == pytest.approx(view.opponents_alive, abs=1e-3)


@pytest.mark.parametrize("name", ["hsmm", "pf(particles=30)"])
def test_any_sides_with_respawns_in_a_large_batch_or_alone(name):
    game_map = load_map("arena")
    rounds = wandering_rounds(game_map, 18, steps=25, sizes=(1,) * 7, respawn=True)
    predictor, logged = fit_predictor(name, game_map, rounds), LoggedViews(game_map, rounds, 4)
    batch = predictor.start(game_map, 4, 6, logged.seeds)
    alone, respawns = predictor.start(game_map, 4, 6, logged.seeds[17:]), 0
    for step, (view, _) in enumerate(logged):
        batch.update(view)
        alone.update(view._make(field[17:] for field in view)._replace(sightings=view.sightings[17:] * 1.0))
        batch = pickle.loads(pickle.dumps(batch)) if step == 10 else batch
        respawns += view.respawns.sum()
        assert batch.density().sum(axis=1) == pytest.approx(view.opponents_alive, abs=1e-3)
        assert np.array_equal(batch.probabilities()[17:], alone.probabilities())
        assert np.array_equal(batch.points()[17:], alone.points())
    assert respawns > 5


def test_stacked_floors_share_a_square_and_the_busier_one_is_named(room):
    below, above = room.centers, room.centers + np.float32([0, 0, 300])
    stacked = replace(room, centers=np.vstack([below, above]))
    for visits, floor in (([2, 1], 0), ([1, 2], 1)):
        squares = lay_squares(stacked, GRID, np.repeat(visits, room.n_cells))
        assert np.array_equal(*squares.of_cell.reshape(2, -1))
        assert (squares.middle // room.n_cells == floor).all()


def test_matching_agrees_with_scipy():
    rng, matcher = np.random.default_rng(0), new_matcher(7)
    for (rows, columns), _ in itertools.product(
        itertools.combinations_with_replacement(range(1, 8), 2), range(5)
    ):
        cost = matcher.cost[:rows, :columns] = rng.integers(-4, 9, (rows, columns))
        match(matcher, rows, columns)
        assert len(set(matcher.column[:rows])) == rows
        assert cost[range(rows), matcher.column[:rows]].sum() == cost[linear_sum_assignment(cost)].sum()


def test_alias_tables_keep_every_probability():
    rng = np.random.default_rng(0)
    chance = rng.dirichlet(np.ones(6), 50) * (rng.random((50, 6)) < 0.7) + np.eye(6)[rng.integers(6, size=50)]
    tables = alias_tables(chance, np.tile(np.arange(6), (50, 1)))
    for wanted, threshold, outcome in zip(chance, tables.threshold / 2**32, tables.outcome, strict=True):
        drawn = np.bincount(outcome.T.ravel(), np.concatenate([threshold, 1 - threshold]), 6) / 6
        assert drawn == pytest.approx(wanted / wanted.sum(), abs=1e-8)
