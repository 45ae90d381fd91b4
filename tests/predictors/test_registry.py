"""Fitting by name, storage, scouting, and users' own predictors."""

import pickle
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike._base.errors import InputError
from fogstrike.maps import load_map
from fogstrike.predictors import Belief, as_predictor, check_predictor, fit_predictor, load_predictor
from fogstrike.predictors.specs import parse_spec, split_specs
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import Rounds
from fogstrike.senses.logs import LoggedViews

EXAMPLE = Path(__file__).parents[2] / "examples" / "numpy_predictor.py"


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="module")
def rounds(tiny):
    return wandering_rounds(tiny, 8, steps=16)


def final_density(predictor, game_map, rounds, side=1):
    logged = LoggedViews(game_map, rounds[:3], side)
    belief = predictor.start(game_map, side, logged.opponents, logged.seeds)
    for view, _ in logged:
        belief.update(view)
    return belief.density()


@pytest.mark.parametrize(
    "name", ["uniform", "hsmm(order=2, grid=200)", "pf(particles=40)", "hsmm(team='T walkers')"]
)
def test_a_stored_belief_behaves_as_the_fitted_one(tiny, rounds, tmp_path, name):
    fitted = fit_predictor(name, tiny, rounds, "all")
    fitted.save(tmp_path / "my (old) belief")
    stored = as_predictor(str(tmp_path / "my (old) belief"), tiny)
    assert stored.describe() == fitted.describe() and stored.senses == "all"
    assert np.array_equal(final_density(stored, tiny, rounds), final_density(fitted, tiny, rounds))


@pytest.mark.parametrize(("name", "order"), [("hsmm", 2), ("pf", 1)])
def test_version_1_files_open(name, order):
    fixtures = Path(__file__).parents[1] / "fixtures"
    game_map = load_map(fixtures / "map-v1.map")
    predictor = load_predictor(fixtures / f"{name}-v1.belief", game_map)
    assert (predictor.name, predictor.grid, len(predictor.trained_on)) == (name, 128, 6)
    assert [motion.stay.shape for motion in predictor.motions] == [(5, 40, 10)] * 2
    assert (len(predictor.motions[0].state_square) > 40) == (order == 2)
    assert final_density(predictor, game_map, wandering_rounds(game_map, 3, steps=2)).sum() > 10


def test_bad_files_are_named(tiny, rounds, tmp_path):
    path = tmp_path / "a.belief"
    fit_predictor("hsmm", tiny, rounds).save(path)
    header, arrays = load_arrays(path, "belief", 2)
    with pytest.raises(InputError, match="a.belief was fitted on the map 'tiny'.*not on 'arena'"):
        load_predictor(path, load_map("arena"))
    for version, changes, kept, message in (
        (3, {}, arrays, "version 3"),
        (1, {"name": "oracle"}, arrays, "unknown model 'oracle'"),
        (1, {}, {}, "a.belief is damaged"),
        (1, {}, arrays | {"1.edges": arrays["1.edges"] + 1000}, "a.belief is damaged"),
        (1, {}, arrays | {"0.stay": arrays["0.stay"] * np.float32("nan")}, "a.belief is damaged"),
    ):
        save_arrays(path, "belief", version, header | changes, kept)
        with pytest.raises(InputError, match=message):
            load_predictor(path, tiny)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("hsm", "neither a model nor a file"),
        ("missing.belief", "does not exist"),
        ("hsmm(grit=3)", "no option 'grit'.*grid"),
        ("hsmm(grid=3)", "grid is 3"),
        ("hsmm(grid=big)", "grid is 'big'"),
        ("hsmm(300)", "Cannot read the arguments"),
        ("hsmm(grid=300", "Cannot read the arguments"),
        ("hsmm(order=3)", "order is 3"),
        ("hsmm(share=some)", "none, half, all"),
        ("pf(particles=0)", "particles is 0"),
        ("hsmm(team=Nobody)", "No team 'Nobody'.*ct walkers"),
        ("no_such_module:Belief", "Cannot import no_such_module"),
        ("json:Nothing", "defines no 'Nothing'"),
        ("json:JSONDecoder", "not a predictor"),
        ("gone.py:Belief", "gone.py does not exist"),
        (f"{EXAMPLE}:Drift(sped=3)", "unexpected keyword argument 'sped'"),
        (7, "not a predictor"),
    ],
)
def test_bad_names_say_what_is_wrong(tiny, rounds, given, message):
    with pytest.raises(InputError, match=message):
        as_predictor(given, tiny, lambda: rounds)


def test_specs():
    assert split_specs("hsmm, pf(grid=300,order=2),a.b:C(x=(1, 2)),") == [
        "hsmm",
        "pf(grid=300,order=2)",
        "a.b:C(x=(1, 2))",
    ]
    options = {"share": "none", "x": None, "on": True, "team": "G2 (A)"}
    assert parse_spec("my (1)/b.py:C(share=none, x=None, on=true, team='G2 (A)')") == (
        "my (1)/b.py:C",
        options,
    )


def test_scouting_learns_from_the_named_team_alone(tiny, rounds):
    def renamed(one, side):
        return replace(one, players=[replace(p, team="Owls") if p.side == side else p for p in one.players])

    as_t, as_ct = (
        Rounds(renamed(one, 0) for one in rounds[:3]),
        Rounds(renamed(one, 1) for one in rounds[3:5]),
    )
    scout = fit_predictor("hsmm", tiny, as_t + as_ct + rounds[5:], team="owls", grid=200)
    assert len(scout.trained_on) == 5
    for side, own in ((1, as_t), (0, as_ct)):
        expected = final_density(fit_predictor("hsmm", tiny, own, grid=200), tiny, rounds, side)
        assert np.array_equal(final_density(scout, tiny, rounds, side), expected)
    with pytest.raises(InputError, match="never played against side 0"):
        final_density(fit_predictor("hsmm", tiny, as_t, team="Owls"), tiny, rounds, 0)


class Tally:
    """One game: opponents are where they have been seen."""

    def __init__(self, floor=0.01):
        self.floor, self.sightings = floor, []

    def reset(self, game_map, side, opponents, rng):
        self.cells, self.rng = game_map.n_cells, rng
        self.sightings.clear()

    def update(self, view):
        self.sightings += view.sighting_cell[: view.sightings].tolist()

    def density(self):
        return np.bincount(np.array(self.sightings, int), minlength=self.cells) + self.floor


class BatchedTally:
    def start(self, game_map, side, opponents, seeds):
        return TallyBelief(game_map, opponents, len(seeds))


class TallyBelief(Belief):
    counts = 0

    def update(self, view):
        sighted = (view.sighting_cell[..., None] == np.arange(self.game_map.n_cells)).sum(axis=1)
        self.counts = self.counts * ~view.fresh[:, None] + sighted

    def density(self):
        return self.counts + 0.01


def test_single_and_batched_classes_agree(tiny, rounds):
    densities = [final_density(as_predictor(given, tiny), tiny, rounds) for given in (Tally, BatchedTally())]
    assert densities[0] == pytest.approx(densities[1]) and densities[0].max() > 0.3
    check_predictor(Tally)
    check_predictor(lambda: BatchedTally())


def test_a_class_is_fitted_here_and_an_instance_is_left_alone(tiny, rounds, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    drift = runpy.run_path(str(EXAMPLE))["Drift"](moves_per_step=1)
    drift.fit(tiny, rounds)
    expected = final_density(as_predictor(drift, tiny, lambda: pytest.fail("fitted again")), tiny, rounds)
    for spec in (f"{EXAMPLE}:Drift(moves_per_step=1)", "numpy_predictor:Drift(moves_per_step=1)"):
        predictor = as_predictor(spec, tiny, lambda: rounds)
        assert np.array_equal(final_density(predictor, tiny, rounds), expected)
        assert len(predictor.trained_on) == len(rounds)
    with pytest.raises(InputError, match="has to be fitted"):
        as_predictor(spec, tiny)
    with pytest.raises(InputError, match="cannot be stored"):
        predictor.to_arrays()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["drifting.py", "2-drifting.py"])
def test_a_class_from_a_file_reaches_another_process(tiny, rounds, tmp_path, monkeypatch, name):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / name).write_bytes(EXAMPLE.read_bytes())
    predictor = as_predictor(f"{tmp_path / name}:Drift", tiny, lambda: rounds)
    code = f"import pickle, sys; sys.path = {sys.path!r}; print(pickle.load(sys.stdin.buffer).name)"
    child = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(predictor), capture_output=True)
    assert child.stdout.strip() == predictor.name.encode()


def test_a_file_named_like_an_installed_module_hides_nothing(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "json.py").write_text("class Mine:\n    def start(self, *_): ...")
    assert type(as_predictor(f"{tmp_path}/json.py:Mine", tiny).model).__name__ == "Mine"
    assert hasattr(sys.modules["json"], "loads")


def test_the_example_conforms(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "conforms" in capsys.readouterr().out


def test_large_arrays_are_shared_between_games_and_small_state_is_not(tiny, rounds):
    model = Tally()
    model.weights = np.zeros(100_000)
    logged = LoggedViews(tiny, rounds[:2], 0)
    first, second = as_predictor(model, tiny).start(tiny, 0, 5, logged.seeds).members
    assert np.shares_memory(first.weights, second.weights) and first.sightings is not second.sightings


def forgetful_reset(self, game_map, side, opponents, rng):
    self.cells = game_map.n_cells


def bold_update(self, view):
    self.sightings = np.flatnonzero(
        ~np.unpackbits(view.seen.view("u1"), bitorder="little")[: self.cells].view(bool)
    )
    self.floor = 0


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"density": lambda self: np.ones(3)}, r"returned shape \(3,\)"),
        ({"density": lambda self: None}, "returned a NoneType"),
        ({"density": lambda self: np.full(self.cells, np.nan)}, "NaN"),
        ({"density": None}, "needs update"),
        ({"density": lambda self: np.random.default_rng().random(self.cells)}, "same seeds"),
        ({"density": lambda self: self.rng.random(self.cells)}, "must sum to density"),
        ({"forecast": lambda self, _: self.sightings.append(0) or self.density()}, "must sum to density"),
        ({"points": lambda self: self.sightings.append(0) or np.zeros(5, int)}, "must not change the belief"),
        ({"points": lambda self: np.full(5, 10_000)}, "cell number for each"),
        (
            {"probabilities": lambda self: np.ones((5, self.cells)) * [[1], [0], [0], [0], [0]]},
            "non-zero row",
        ),
        ({"reset": forgetful_reset}, "must start a round anew"),
        ({"reset": lambda self: None}, "too many positional"),
        (
            {"update": bold_update, "reset": lambda self, m, *_: setattr(self, "cells", m.n_cells)},
            "all zeros",
        ),
    ],
)
def test_the_conformance_check_catches(flaw, message):
    with pytest.raises(InputError, match=message):
        check_predictor(type("Flawed", (Tally,), flaw))


def test_the_conformance_check_catches_games_that_mix():
    class Mixing(TallyBelief):
        def density(self):
            return self.counts + self.counts.mean(axis=0) + 0.01

    class Start:
        def start(self, game_map, side, opponents, seeds):
            return Mixing(game_map, opponents, len(seeds))

    with pytest.raises(InputError, match="others in its batch"):
        check_predictor(Start)
