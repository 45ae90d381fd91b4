"""`tactical` against brute force, on made-up worlds with a known answer, and on real matches."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fogstrike._base.bits import pack, unpack
from fogstrike._base.errors import InputError
from fogstrike._base.streams import game_seeds
from fogstrike.evaluation.beliefs.scoring import score_beliefs
from fogstrike.maps import build_map, load_map
from fogstrike.predictors import check_predictor, fit_predictor, load_predictor
from fogstrike.predictors.registry import predictor_from_arrays
from fogstrike.predictors.tactical import cues
from fogstrike.predictors.tactical.filter import STRAY
from fogstrike.predictors.tactical.likelihoods import THROUGH_COVER
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import Player, Round, Rounds, read_rounds
from fogstrike.senses import Sound
from fogstrike.senses.logs import LoggedViews
from fogstrike.senses.view import empty_view

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="module")
def rounds(tiny):
    return wandering_rounds(tiny, 24)


@pytest.fixture(scope="module")
def fitted(tiny, rounds):
    return {senses: fit_predictor("tactical", tiny, rounds, senses) for senses in ("sight", "all")}


def blindfolded(predictor, game_map, opponents, side=1):
    """A belief after its first step, with a view in which one teammate sees nothing."""
    view = empty_view(1, 1, opponents, game_map.n_cells)
    view.fresh[:], view.alive[:], view.opponents_alive[:] = True, True, opponents
    view.position[:] = game_map.centers[0]
    belief = predictor.start(game_map, side, opponents, game_seeds(0, 1))
    belief.update(view)
    view.fresh[:] = False
    return belief, view


def dense_chain(motion, phase):
    states = len(motion.holds)
    chain = np.zeros((states, states))
    chain[motion.source, np.repeat(np.arange(states), np.diff(motion.first_move))] = motion.probability[phase]
    return (1 - STRAY) * chain + STRAY * motion.usual[phase]


@pytest.mark.parametrize("opponents", [1, 11])
def test_the_filter_is_the_dense_chain(tiny, fitted, opponents):
    belief, view = blindfolded(fitted["sight"], tiny, opponents)
    motion = belief.motion
    expected = motion.spawn.astype(float)
    for step in range(1, 12):
        chain = dense_chain(motion, phase=step // 6)
        assert chain.sum(axis=1) == pytest.approx(1, abs=1e-5)
        expected = expected @ chain
        view.time[:] = step / 2
        belief.update(view)
    last = opponents - 1
    assert belief.filters.mass[0, last // 8, :, last % 8] == pytest.approx(expected, abs=1e-6)


def test_the_forecast_is_what_blind_updates_come_to(tiny, fitted):
    untilted = pickle.loads(pickle.dumps(fitted["sight"]))
    untilted.models[1] = untilted.models[1]._replace(weights=cues.no_weights())
    belief, view = blindfolded(untilted, tiny, 3)
    now, forecast = belief.density(), belief.forecast(7.0)
    for _ in range(14):
        view.time[:] += 0.5
        belief.update(view)
    assert forecast == pytest.approx(belief.density(), abs=2e-3)
    assert np.abs(forecast - now).sum() > 1


def test_soft_matching_gives_the_density_of_the_exact_joint_posterior(tiny, fitted):
    """One of three opponents has shot our teammate."""
    belief, view = blindfolded(fitted["sight"], tiny, 3)
    motion, states = belief.motion, len(belief.motion.holds)
    priors = np.random.default_rng(0).dirichlet(np.full(states, 0.1), 3)
    belief.filters.mass[0, 0, :, :3] = priors.T
    view.alive[:] = False
    belief.update(view)

    in_view = np.bincount(motion.patch, motion.share * unpack(tiny.sight[0], tiny.n_cells))
    shot = np.minimum(2 * in_view, 1) + THROUGH_COVER
    patch = belief.tables.state_patch
    a, b, c = (np.bincount(patch, (1 - STRAY) * prior + STRAY * motion.usual[0]) for prior in priors)
    joint = np.einsum("i,j,k->ijk", a, b, c) * (shot[:, None, None] + shot[:, None] + shot)
    expected = (joint.sum(axis=(1, 2)) + joint.sum(axis=(0, 2)) + joint.sum(axis=(0, 1))) / joint.sum()
    assert np.bincount(patch, belief.filters.mass[0, 0].sum(axis=1)) == pytest.approx(expected, abs=1e-5)


def test_seen_cells_empty_and_a_sighting_is_remembered(tiny, fitted):
    belief, view = blindfolded(fitted["sight"], tiny, 2)
    far = int(tiny.distance[belief.density().argmax()].argmax())
    seen = tiny.distance[far] <= 200
    before = belief.density()[0, seen].sum()
    view.time[:], view.seen[:], view.sightings[:], view.sighting_cell[0, 0] = 0.5, pack(seen), 1, far
    belief.update(view)
    assert belief.density()[0, far] == pytest.approx(1, abs=1e-3)
    assert belief.density()[0, seen].sum() == pytest.approx(1, abs=1e-3)
    view.time[:], view.seen[:], view.sightings[:], view.sighting_cell[:] = 1.0, 0, 0, -1
    belief.update(view)
    assert belief.density()[0, seen].sum() > 0.8 > 0.1 > before


def test_a_sound_draws_an_opponent_only_for_those_who_listen(tiny, fitted):
    source, masses = tiny.n_cells // 2, {}
    dx, dy, _ = tiny.centers[source] - tiny.centers[0]
    for senses, predictor in fitted.items():
        belief, view = blindfolded(predictor, tiny, 1, side=0)
        view.time[:], view.sounds[:], view.sound_kind[0, 0], view.sound_listener[0, 0] = (
            8.0,
            1,
            Sound.GUNFIRE,
            0,
        )
        view.sound_origin[0, 0], view.sound_distance[0, 0] = tiny.centers[0], np.hypot(dx, dy)
        view.sound_bearing[0, 0] = np.degrees(np.arctan2(dy, dx))
        belief.update(view)
        masses[senses] = belief.density()[0] @ np.linalg.norm(tiny.centers - tiny.centers[source], axis=1)
    assert masses["all"] < 0.7 * masses["sight"]


@pytest.mark.parametrize("table", [0, 1], ids=cues.Weights._fields)
def test_the_cues_gradient_is_that_of_their_kernel(tiny, fitted, table):
    """The fit, in numpy, and the tilt, in a kernel, are one model: check by finite differences."""
    belief, view = blindfolded(fitted["sight"], tiny, 2)
    view.time[:] = 5.0
    belief.update(view)
    tables, zone = belief.cues, int(belief.cues.zone_mass.argmax())
    hidden = belief.filters.zones[:, 0, :, :2].transpose(0, 2, 1)
    batch = cues.Examples(tables.traces, tables.gates, hidden, np.eye(64, dtype=np.float32)[[zone]])
    slope = cues.loss_gradient(tables.weights, tables.spreads, batch)[table]
    losses = []
    for sign in (1, -1):
        nudged = pickle.loads(pickle.dumps(fitted["sight"]))
        nudged.models[1].weights[table][:] += sign * 1e-3 * slope / np.linalg.norm(slope)
        other, view = blindfolded(nudged, tiny, 2)
        view.time[:] = 5.0
        other.update(view)
        losses.append(-np.log(other.cues.zone_mass[0, zone]))
    assert (losses[0] - losses[1]) / 2e-3 == pytest.approx(np.linalg.norm(slope), rel=0.02)


def test_cues_learn_what_no_chain_can():
    """T lurks at one of two places, out of sight, and CT always stands on the side where T is."""
    game_map = load_map("default")
    lurks = [int(np.flatnonzero(game_map.site == site)[0]) for site in (0, 1)]
    unseen = [~game_map.can_see(game_map.centers, game_map.centers[cell]) for cell in lurks]
    posts = [
        int(np.where(out, game_map.distance[cell], 9999).argmin())
        for cell, out in zip(lurks, unseen, strict=True)
    ]
    players = Player("t", side=0), Player("ct", side=1)
    played = Rounds(
        Round(
            match=str(number // 2),
            players=players,
            time=np.arange(10) / 2,
            position=np.tile(game_map.centers[[lurks[number % 2], posts[number % 2]]], (10, 1, 1)),
        )
        for number in range(24)
    )
    predictor = fit_predictor("tactical", game_map, played)
    for lurk, post in zip(lurks, posts, strict=True):
        belief, view = blindfolded(predictor, game_map, 1)
        view.fresh[:], view.cell[:] = True, post
        belief.update(view)
        assert belief.density()[0, game_map.zone == game_map.zone[lurk]].sum() > 0.9


@pytest.mark.parametrize(
    ("count", "sizes", "respawn"), [(6, (5, 5), False), (1, (2, 1), False), (3, (1,) * 11, True)]
)
def test_it_conforms_for_any_sides_with_respawns_and_on_one_round(tiny, count, sizes, respawn):
    check_predictor("tactical", tiny, wandering_rounds(tiny, count, steps=20, sizes=sizes, respawn=respawn))


@pytest.mark.parametrize("senses", ["sight", "all"])
def test_ten_thousand_steps_of_nonsense_leave_a_distribution(tiny, fitted, senses):
    rng, opponents = np.random.default_rng(0), 3
    belief, view = blindfolded(fitted[senses], tiny, opponents)
    sights = [pack(rng.random(tiny.n_cells) < share) for share in (0.0, 0.5, 0.99, 1.0)]
    draws = rng.integers(1 << 30, size=(10_000, 8))
    for step, (sight, alive, sighted, cell, kind, bearing, distance, mate) in enumerate(draws):
        view.time[:] += 0.5
        view.seen[:] = sights[sight % 4 if step < 5000 else 3]
        view.opponents_alive[:], view.alive[:] = alive % (opponents + 1), mate % 2
        view.sightings[:] = min(sighted % 2, view.opponents_alive[0])
        view.sighting_cell[0, 0] = cell % tiny.n_cells if view.sightings[0] else -1
        view.sounds[:], view.sound_kind[0, :2], view.sound_listener[0, :2] = 2, kind % 4, 0
        view.sound_bearing[0, :2], view.sound_distance[0, :2] = bearing % 360, distance % 3000
        belief.update(view)
        density = belief.density()
        assert density.min() >= 0
        assert abs(density.sum() - view.opponents_alive[0]) < 0.01


def test_a_view_of_other_games_is_refused(tiny, fitted):
    belief, _ = blindfolded(fitted["sight"], tiny, 2)
    with pytest.raises(InputError, match="2 opponents in 1 games"):
        belief.update(empty_view(3, 1, 2, tiny.n_cells))


def test_it_survives_storage_and_refuses_tables_that_disagree(tiny, fitted, tmp_path):
    fitted["all"].save(tmp_path / "belief")
    loaded = load_predictor(tmp_path / "belief", tiny)
    assert np.array_equal(*(blindfolded(one, tiny, 2)[0].forecast(3.0) for one in (loaded, fitted["all"])))
    header, arrays = loaded.to_arrays()
    for key, spoilt in [("0.source", arrays["0.source"] + 5000), ("1.chance", arrays["1.chance"][:, 1:])]:
        with pytest.raises(InputError, match="damaged"):
            predictor_from_arrays(header, {**arrays, key: spoilt}, tiny)


def test_a_version_1_file_gives_what_release_0_1_gave():
    game_map = load_map(FIXTURES / "map-v1.map")
    stored = load_predictor(FIXTURES / "tactical-v1.belief", game_map)
    views = LoggedViews(game_map, wandering_rounds(game_map, 1, seed=3, steps=16), 1, stored.senses)
    belief = stored.start(game_map, 1, 5, views.seeds)
    for view, _ in views:
        # That release counted a cell as seen by its centre.
        offset = game_map.centers[:, None, :2] - view.position[0, :, :2]
        off = np.angle((offset @ (1, 1j)) / np.exp(1j * np.radians(view.yaw[0])), deg=True)
        faced = (np.abs(off) <= 45.005) | (np.arange(game_map.n_cells)[:, None] == view.cell[0])
        seen = unpack(game_map.sight[view.cell[0]], game_map.n_cells).T & faced & view.alive[0]
        view.seen[0] = pack(seen.any(axis=1))
        belief.update(view)
    assert belief.points()[0].tolist() == [79, 2, 38, 24, 73]
    assert belief.density()[0] @ game_map.centers[:, :2] == pytest.approx([2356.39, 1803.17], abs=0.02)


@pytest.mark.parametrize("name", ["clock-v1", "tactical-v1", "tactical-v2"])
def test_files_of_each_version_open(name):
    game_map = load_map(FIXTURES / "map-v1.map")
    belief, _ = blindfolded(load_predictor(FIXTURES / f"{name}.belief", game_map), game_map, 5)
    spawns = game_map.locate(game_map.spawns[game_map.spawn_side == 0, :3])
    assert belief.density().sum() == pytest.approx(5, abs=1e-3)
    assert game_map.distance[np.ix_(belief.points()[0], spawns)].min(axis=1).max() < 150


def test_a_game_in_metres_with_no_bomb_and_no_map():
    """From a table alone: three against two, y up, and a map built from the tracks."""
    played = wandering_rounds(load_map("arena"), 36, steps=50, sizes=(3, 2))
    metres = 0.0254
    table = Rounds(replace(one, sides=("red", "blue")) for one in played).to_frame()
    table = table.with_columns(x=pl.col("x") * metres, y=pl.col("z") * metres, z=pl.col("y") * metres)
    read = read_rounds(table, units="metres", up_axis="y", sides=["red", "blue"])
    train, test = read[:28], read[28:]
    game_map = build_map(rounds=train)
    assert not game_map.site_names
    scores = score_beliefs(game_map, test, ["tactical"], train)
    assert scores.value("tactical") < 0.92 * scores.value("clock")
    assert scores.value("tactical", measure="nll") < scores.value("clock", measure="nll")


@pytest.mark.slow
def test_it_beats_the_clock_on_a_held_out_match_and_is_calibrated(data_dir, dust2_train):
    held_out = dust2_train.matches[-1]
    train = dust2_train.filter(lambda one: one.match != held_out)
    dust2 = build_map(data_dir / "dust2" / "de_dust2.nav.json", train)
    scores = score_beliefs(dust2, dust2_train.filter(lambda one: one.match == held_out), ["tactical"], train)
    assert scores.value("tactical") < 0.85 * scores.value("clock")
    assert 0.85 < scores.value("tactical", measure="coverage_90") < 0.95
