"""Rayner's prediction and classification tasks (6.3, 6.4), cross-validated by match."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._base.progress import progress
from ...agents.openings.models import MODELS, classify_openings, fit_openings
from ...agents.openings.trajectories import Openings, paired_distances
from ...maps import GameMap
from ..folds import match_folds
from ..shortage import require

SIZES = (1, 2, 3, 5, 9, 13, 20, 35, 50)  # of his 1 to 50
FOLDS = 10
LEAST_MATCHES = 3
LEAST_OPENINGS = 20
MOST_EXAMPLES = 2000  # to train on: k-medoids takes quadratic time and memory
RESTARTS = 2


@dataclass(frozen=True)
class Curve:
    """One model's score at each size, with its standard error over the folds."""

    sizes: tuple[int, ...]
    mean: np.ndarray
    error: np.ndarray
    best: int  # an index into the sizes
    confusion: np.ndarray | None = None  # (sizes, true set, chosen set)


def prediction_task(
    openings: Openings, sizes: Sequence[int], game_map: GameMap | None, seed: int
) -> dict[str, Curve]:
    """Measure the distance from each opening's second half to the one predicted from its first."""
    whole = _usable("The prediction task", {"rounds": openings})[0]
    known = whole.points.shape[1] // 2
    totals = np.zeros((FOLDS, len(MODELS), len(sizes)))
    counts = np.zeros(FOLDS)
    for fold, (train,), (test,) in progress(list(_splits([whole], seed)), "Predicting openings"):
        counts[fold] += len(test)
        for (row, name), (column, size) in itertools.product(enumerate(MODELS), enumerate(sizes)):
            model = fit_openings(name, train, size, game_map=game_map, restarts=RESTARTS, seed=seed)
            guess = model.predict(test[:, :known])
            totals[fold, row, column] += paired_distances(guess, test[:, known:], game_map).sum()
    require("The prediction task", "matches on one side", 2, {"rounds": int((counts > 0).sum())})
    mean = totals.sum(axis=0) / counts.sum()
    error = _standard_error(totals[counts > 0] / counts[counts > 0, None, None])
    return {
        name: Curve(tuple(sizes), mean[row], error[row], int(mean[row].argmin()))
        for row, name in enumerate(MODELS)
    }


def classification_task(
    humans: Openings, bots: Openings, sizes: Sequence[int], game_map: GameMap | None, seed: int
) -> dict[str, Curve]:
    """Measure the balanced accuracy of telling the sets' openings apart, trained on equally many of each."""
    sets = _usable("The classification task", {"rounds": humans, "bots": bots})
    confusion = np.zeros((FOLDS, len(MODELS), len(sizes), 2, 2), int)
    for fold, trains, tests in progress(list(_splits(sets, seed)), "Classifying openings"):
        for (row, name), (column, size) in itertools.product(enumerate(MODELS), enumerate(sizes)):
            models = [
                fit_openings(name, train, size, game_map=game_map, restarts=RESTARTS, seed=seed)
                for train in trains
            ]
            for truth, test in enumerate(tests):
                confusion[fold, row, column, truth] += np.bincount(
                    classify_openings(models, test), minlength=2
                )
    tested = (confusion[:, 0, 0].sum(axis=-1) > 0).all(axis=-1)
    require("The classification task", "matches on a common side", 2, {"two sets": int(tested.sum())})
    total = confusion.sum(axis=0)
    mean, error = _balanced(total), _standard_error(_balanced(confusion[tested]))
    return {
        name: Curve(tuple(sizes), mean[row], error[row], int(mean[row].argmax()), total[row])
        for row, name in enumerate(MODELS)
    }


def _usable(task: str, sets: dict[str, Openings]) -> list[Openings]:
    whole = {name: found[found.complete] for name, found in sets.items()}
    require(task, "complete openings", LEAST_OPENINGS, {name: len(one) for name, one in whole.items()})
    matches = {name: len(np.unique(one.match)) for name, one in whole.items()}
    require(task, "matches with a complete opening", LEAST_MATCHES, matches)
    return list(whole.values())


def _splits(sets: list[Openings], seed: int) -> Iterator[tuple[int, list[np.ndarray], list[np.ndarray]]]:
    """Yield, for each fold and side, each set's trajectories to train on and to test."""
    rng = np.random.default_rng(seed)
    folds = match_folds([one.match for one in sets], FOLDS, rng)
    for fold, side in itertools.product(np.unique(folds[0]), np.unique(sets[0].side)):
        trains, tests = (
            [
                one.points[(one.side == side) & ((own == fold) == held)]
                for one, own in zip(sets, folds, strict=True)
            ]
            for held in (False, True)
        )
        size = min(MOST_EXAMPLES, *map(len, trains))
        if size and any(map(len, tests)):
            yield fold, [rng.permutation(train)[:size] for train in trains], tests


def _balanced(confusion: np.ndarray) -> np.ndarray:
    return np.asarray((np.diagonal(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=-1)).mean(axis=-1))


def _standard_error(by_fold: np.ndarray) -> np.ndarray:
    return np.asarray(by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold)))
