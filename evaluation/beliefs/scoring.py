"""Score predictors on logged rounds, side by side (Hladky, appendix A, and scores of whole distributions)."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...maps import GameMap
from ...predictors import Predictor, as_predictor
from ...predictors.protocol import BeliefLike
from ...predictors.scouting import check_team, faces
from ...predictors.specs import parse_spec, split_specs
from ...rounds import Round, Rounds
from ...rounds.matches import find_copies
from ...viewer.reports.document import Document
from ..overlap import refuse_overlap
from .guesses import EXPERT_YEARS, Guess, Guesses, read_guesses
from .results import CONTROL, ScoreTables
from .trials import GROUPS, MEASURES, Pasts, Perfect, Trial, batches, earlier_occupancies

Model = Predictor | Perfect
Models = BeliefLike | Iterable[BeliefLike | Perfect] | Mapping[str, BeliefLike | Perfect]
PERFECT = "perfect"
POOLED = "opponents"  # the one side that is predicted where there are not just two


class BeliefScores(ScoreTables):
    """The result of `score_beliefs`: its figures, and their report.

    Args:
        game_map, rounds, senses: what was scored on.
        sides: the names of the sides that were predicted.
        sums: for each model, (sides, rounds, groups, 1 + measures): a count of opponent-steps, and sums over
            them.
        people: the same for each participant's guesses.
        predictors: each model as it was fitted.
    """

    def report(self, animation: bool = True) -> Document:
        """Build a page to `save`, or to make part of another. `animation` adds a GIF of one round."""
        from .report import belief_report

        return belief_report(self, animation)


def score_beliefs(
    game_map: GameMap,
    test: Rounds,
    models: Models,
    train: Rounds | None = None,
    senses: str = "sight",
    *,
    guesses: Guesses | PathLike | None = None,
    experience: float = EXPERT_YEARS,
    team: str | None = None,
    seed: int = 0,
    workers: int = 1,
) -> BeliefScores:
    """Score each belief model on the test rounds, given only what each side sensed.

    The main measures are the prediction accuracy error (PAE: the mean walking distance from predicted points
    to the opponents that they are matched with) and the negative log-likelihood of the true cells (NLL).

    Args:
        game_map: the map that the rounds were played on.
        test: the rounds to score on. Any that a model or the map learned from are refused.
        models: a list, a mapping that names them, or text such as "hsmm,pf". Each is anything that
            `as_predictor` takes, or "perfect(noise=500)", the truth with noise in world units.
        train: rounds to fit the models that need it. They also add the control, `clock`.
        senses: "sight", or "all" for sounds and the kill feed too.
        guesses: people's guesses from the guess study, or their file. They add the HSE.
        experience: the years of play that a person needs for their guesses to count.
        team: score only the predictions of this team.
        seed: for models that draw random numbers.
        workers: how many processes share the rounds.

    Returns:
        The scores, which print as a table, with `value()`, `to_dict()` and `report()`.
    """
    check_rounds(game_map, test, train)
    if team is not None:
        check_team(test, team)
    marks = usable_guesses(guesses, experience, game_map, test)
    fitted = fit_models(game_map, models, train, senses)
    for name, model in fitted.items():
        refuse_overlap(test, model.trained_on, f"the rounds that {name} was fitted on")

    sides, observed = predicted_sides(test)
    parts = [
        (side, [index for index in batch if team is None or faces(test[index], side, team)])
        for side in observed
        for batch in batches(test, side)
    ]
    parts = [(side, batch) for side, batch in parts if batch]
    if not parts:
        raise InputError("The test rounds have no opponents to predict. Give rounds with two sides or more.")
    pasts = {
        (side, name): earlier_occupancies(game_map, test, side, senses, model)
        for side in {side for side, _ in parts}
        for name, model in fitted.items()
        if isinstance(model, Predictor) and model.adapts
    }
    jobs = []
    for side, batch in parts:
        own = {name: [past[index] for index in batch] for (of, name), past in pasts.items() if of == side}
        jobs.append((game_map, test[batch], side, fitted, senses, marks, seed, own))
    shape = (len(sides), len(test), len(GROUPS), 1 + len(MEASURES))
    totals: tuple[dict[str, np.ndarray], ...] = ({}, {})
    results = progress(run_jobs(_score_batch, jobs, workers), "Scoring beliefs", len(jobs))
    for (side, batch), result in zip(parts, results, strict=True):
        for total, tallies in zip(totals, result, strict=True):
            for name, sums in tallies.items():
                total.setdefault(name, np.zeros(shape))[observed[side], batch] += sums
    scored = sorted({index for _, batch in parts for index in batch})
    models_sums, people_sums = ({name: sums[:, scored] for name, sums in total.items()} for total in totals)
    return BeliefScores(game_map, test[scored], senses, sides, models_sums, people_sums, fitted)


def fit_models(game_map: GameMap, models: Models, train: Rounds | None, senses: str) -> dict[str, Model]:
    """Fit or load each model under its name, and add the control if there are rounds to fit it on."""
    if isinstance(models, Mapping):
        named: dict[str, Any] = dict(models)
    else:
        listed = split_specs(models) if isinstance(models, str) else models
        named = {}
        for model in listed if isinstance(listed, Iterable) else [listed]:
            name = stem = _name_of(model)
            while name in named and named[name] != model:
                name = f"{stem} ({len(named) + 1})"
            named[name] = model
    if not named:
        raise InputError("There are no models to score. Name some, such as hsmm,pf.")
    if train is not None:
        named.setdefault(CONTROL, CONTROL)
    factory = None if train is None else lambda: train
    return {
        name: _as_perfect(model) or as_predictor(model, game_map, factory, senses)
        for name, model in progress(named.items(), "Fitting beliefs")
    }


def _name_of(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        return os.fspath(model)
    if isinstance(model, Predictor) and model.name != Predictor.name:
        return model.name
    return str(getattr(model, "__name__", type(model).__name__))


def _as_perfect(model: Any) -> Perfect | None:
    if isinstance(model, Perfect):
        return model
    if not isinstance(model, str) or model.partition("(")[0].strip() != PERFECT:
        return None
    options = parse_spec(model)[1]
    noise = options.pop("noise", 0.0)
    if options or not isinstance(noise, int | float) or not 0 <= noise < math.inf:
        raise InputError(f"Cannot read {model!r}. Write {PERFECT}, or {PERFECT}(noise=500) in world units.")
    return Perfect(noise)


def check_rounds(game_map: GameMap, test: Rounds, train: Rounds | None) -> None:
    if not len(test):
        raise InputError("There are no test rounds. Give at least one.")
    game_map.check_rounds(test)
    if train is not None:
        known = [one.fingerprint for one in (*train, *find_copies(test, train))]
        refuse_overlap(test, known, "the training rounds")
        if len(train) and len(test[0].sides) == 2 and test[0].sides[::-1] == train[0].sides:
            raise InputError(
                f"The test rounds have the sides {test[0].sides} and the training rounds {train[0].sides}. "
                "Import both with the sides in one order."
            )
    refuse_overlap(test, game_map.built_from, f"the rounds that the map {game_map.name} was built from")


def predicted_sides(rounds: Rounds) -> tuple[tuple[str, ...], dict[int, int]]:
    """Return the names of the sides that are predicted, and the one that each observing side predicts."""
    names = {one.sides for one in rounds}
    if len(names) == 1 and len(rounds[0].sides) == 2:
        return rounds[0].sides, {1: 0, 0: 1}
    return (POOLED,), dict.fromkeys(range(max(map(len, names))), 0)


def usable_guesses(
    guesses: Guesses | PathLike | None, experience: float, game_map: GameMap, test: Rounds
) -> list[Guess]:
    if guesses is None:
        return []
    source = "The guesses" if isinstance(guesses, Guesses) else f"The guesses in {guesses}"
    stored = guesses if isinstance(guesses, Guesses) else read_guesses(guesses)
    if not game_map.has_hash(stored.map_hash):
        raise InputError(f"{source} were made on another map than {game_map.name}. Give the study's map.")
    frames = stored.experienced(experience).frames
    if stored.frames and not frames:
        raise InputError(
            f"{source} are all by people with under {experience:g} years' play. Lower --experience."
        )
    sides = {one.fingerprint: len(one.sides) for one in test}
    usable = [guess for guess in frames if guess.side < sides.get(guess.fingerprint, 0)]
    if not usable:
        raise InputError(f"{source} are about none of the test rounds. Give the study's rounds as the test.")
    return usable


def _score_batch(
    game_map: GameMap,
    rounds: Sequence[Round],
    side: int,
    models: Mapping[str, Model],
    senses: str,
    guesses: Sequence[Guess],
    seed: int,
    pasts: Mapping[str, Pasts],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    steps = sorted({model.step for model in models.values()})
    trials = {step: Trial(game_map, rounds, side, senses, step, guesses) for step in steps}
    everyone = set(trials[steps[0]].marks.participant)
    people = {name: {name} for name in sorted(everyone)} | ({"": everyone} if everyone else {})
    return (
        {
            name: trials[model.step].tally(model, seed, pasts=pasts.get(name, ()))
            for name, model in models.items()
        },
        {name: trials[steps[0]].tally_people(names) for name, names in people.items()},
    )
