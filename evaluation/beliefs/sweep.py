"""Hladky's experiment (his table 6.1): every configuration of his predictors, scored resumably."""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.archives import load_arrays, save_arrays
from ..._base.digests import code_digest
from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...maps import GameMap
from ...maps.heights import on_floor
from ...predictors import fit_predictor
from ...predictors.hladky.factored import LONGEST_STAY, MAX_STAY, check_count
from ...predictors.hladky.hsmm import Hsmm
from ...predictors.hladky.motion import SHARES, Tracks, learn_motion, read_tracks
from ...predictors.hladky.particles import MOST_PARTICLES, ParticleFilter
from ...predictors.hladky.squares import lay_squares
from ...predictors.protocol import DEFAULT_STEP
from ...rounds import Rounds
from ...viewer.reports.document import Document
from .guesses import EXPERT_YEARS, Guess, Guesses
from .results import CONTROL
from .scoring import Model, check_rounds, predicted_sides, usable_guesses
from .sweep_results import KEPT_GROUPS, Configuration, SweepFigures
from .trials import Perfect, Trial, batches

GRIDS = (550, 450, 400, 350, 325, 300, 275, 255)
PARTICLE_COUNTS = (500, 1000, 2000)
NOISES = (0, 500, 1000, 1500)  # section 6.4.1
FILE_KIND, FILE_VERSION = "sweep", 1
PROGRESS_FILE = "progress.sweep"


class SweepResult(SweepFigures):
    """The result of `sweep_beliefs`: its figures, and their report."""

    def report(self) -> Document:
        """Build a self-contained page; `.save(path)` writes it."""
        from .sweep_report import sweep_report

        return sweep_report(self, self._scores, self._guessed)


def sweep_beliefs(
    game_map: GameMap,
    train: Rounds,
    test: Rounds,
    out: PathLike | None = None,
    *,
    grids: Sequence[float] = GRIDS,
    particles: Sequence[int] = PARTICLE_COUNTS,
    max_stay: int = MAX_STAY,
    guesses: Guesses | PathLike | None = None,
    experience: float = EXPERT_YEARS,
    seed: int = 0,
    workers: int = 1,
    ray_address: str | None = None,
) -> SweepResult:
    """Score each side, model type, order, sharing and grid, with the uniform twins and the controls.

    Args:
        game_map: the map that the rounds were played on.
        train, test: the rounds to fit on, and others to score on.
        out: a folder that keeps finished parts. A second call with the same inputs goes on from them, unless
            fogstrike has changed since.
        grids: the sides of the models' squares, in world units.
        particles: the sizes of the particle filters.
        max_stay: the longest stay in one square that a model knows, in steps.
        guesses: people's guesses from the guess study, or their file. They add the HSE.
        experience: the years of play that a person needs for their guesses to count.
        seed: of every random draw.
        workers: how many processes share the parts.
        ray_address: run on the Ray cluster at this address, or "local" to start one here.

    Returns:
        The figures, with `rows`, `findings`, `to_dict()`, `save_csv()` and `report()`.
    """
    grids, particles = list(dict.fromkeys(grids)), list(dict.fromkeys(particles))
    _check_settings(game_map, grids, particles, max_stay)
    check_rounds(game_map, test, train)
    marks = usable_guesses(guesses, experience, game_map, test)
    controls: dict[str, Model] = {CONTROL: fit_predictor(CONTROL, game_map, train)}
    controls |= {f"perfect(noise={noise})": Perfect(noise) for noise in NOISES}
    tracks = read_tracks(game_map, [on_floor(game_map, one) for one in train], DEFAULT_STEP)
    sides, observed = predicted_sides(test)

    # A part shares its views, and its configurations of one order and share their motion models.
    parts: list[Sequence[Configuration] | Mapping[str, Model]] = [controls]
    parts += [_configurations(grid, order, particles) for grid in grids for order in (1, 2)]
    file = None if out is None else Path(out) / PROGRESS_FILE
    key = _key(game_map, train, test, marks, max_stay, seed)
    done = _resume(file, key)
    todo = [
        (side, part)
        for part in parts
        for side in observed
        if any(f"{side} {name}" not in done for name in part)
    ]
    jobs = [
        (game_map, tracks[side % len(tracks)], test, side, part, marks, max_stay, seed) for side, part in todo
    ]
    for result in progress(run_jobs(_score_part, jobs, workers, ray_address), "Sweep, parts", len(jobs)):
        done |= result
        if file is not None:
            save_arrays(
                file, FILE_KIND, FILE_VERSION, {"inputs": key, "code": code_digest("evaluation")}, done
            )

    sums = {name: np.zeros((len(sides), len(test), len(KEPT_GROUPS), 2)) for part in parts for name in part}
    for (name, total), side in itertools.product(sums.items(), observed):
        total[observed[side]] += done[f"{side} {name}"]
    return SweepResult(game_map, test, sides, sums, max_stay, bool(marks))


def _check_settings(
    game_map: GameMap, grids: Sequence[float], particles: Sequence[int], max_stay: int
) -> None:
    if not grids:
        raise InputError("There are no grid sizes to sweep. Give at least one.")
    for grid in grids:
        lay_squares(game_map, grid)
    for count in particles:
        check_count("particles", count, 1, MOST_PARTICLES)
    check_count("max_stay", max_stay, 1, LONGEST_STAY)


def _configurations(grid: float, order: int, particles: Sequence[int]) -> list[Configuration]:
    # Uniform motion has no order and no data to share, so one twin serves six trained configurations.
    shares = (*SHARES, None) if order == 1 else SHARES
    return [Configuration(count, float(grid), order, share) for share in shares for count in (0, *particles)]


def _key(game_map: GameMap, train: Rounds, test: Rounds, *settings: Any) -> str:
    rounds = [[one.fingerprint for one in part] for part in (train, test)]
    return hashlib.sha256(json.dumps([game_map.hash, rounds, settings], default=float).encode()).hexdigest()


def _resume(file: Path | None, key: str) -> dict[str, np.ndarray]:
    if file is None or not file.exists():
        if file is not None and file.parent.is_file():
            raise InputError(f"{file.parent} is a file. Give a folder for the sweep.")
        return {}
    header, done = load_arrays(file, FILE_KIND, FILE_VERSION)
    if header.get("inputs") != key:
        raise InputError(
            f"{file} belongs to a sweep with another map, other rounds or other settings. Choose another "
            "folder, or delete that file to start again."
        )
    return done if header.get("code") == code_digest("evaluation") else {}


def _score_part(
    game_map: GameMap,
    tracks: Tracks,
    test: Rounds,
    side: int,
    part: Sequence[Configuration] | Mapping[str, Model],
    guesses: Sequence[Guess],
    max_stay: int,
    seed: int,
) -> dict[str, np.ndarray]:
    """Return each model's (rounds, KEPT_GROUPS, 2) counts of opponent-steps and sums of errors."""
    models = part if isinstance(part, Mapping) else _fit(game_map, tracks, part, max_stay, seed)
    sums = {name: np.zeros((len(test), len(KEPT_GROUPS), 2)) for name in models}
    for batch in batches(test, side):
        trial = Trial(game_map, test[batch], side, "sight", DEFAULT_STEP, guesses)
        for name, model in models.items():
            sums[name][batch] = trial.tally(model, seed, distributions=False)[:, KEPT_GROUPS, :2]
    return {f"{side} {name}": total for name, total in sums.items()}


def _fit(
    game_map: GameMap, tracks: Tracks, part: Sequence[Configuration], max_stay: int, seed: int
) -> dict[str, Model]:
    models: dict[str, Model] = {}
    for (grid, order, share), alike in itertools.groupby(part, lambda one: (one.grid, one.order, one.share)):
        known = tracks if share else tracks._replace(by_round=[])
        motion = learn_motion(
            game_map, lay_squares(game_map, grid), known, order, share or "all", max_stay, seed
        )
        for one in alike:
            models[str(one)] = (
                ParticleFilter([motion], grid, DEFAULT_STEP, one.particles)
                if one.particles
                else Hsmm([motion], grid, DEFAULT_STEP)
            )
    return models
