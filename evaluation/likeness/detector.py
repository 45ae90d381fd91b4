"""The detector: a classifier two-sample test on whole tracks, which also says what gives bots away.

Gradient boosting estimates s(x) = P(bot | a track's features x), cross-validated by match. Its score is

    AUC = P(s(bot track) > s(reference track)) + P(the two are equal) / 2

which is 0.5 if the sets cannot be told apart, and 1 if they always can.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._base.progress import progress
from ...maps.game_map import ZONES
from ..discretisation import FACINGS, Discretisation, Play
from ..folds import Tracks, match_folds
from ..intervals import nested_weights, percentile_interval
from .features import CellTables, TrackFeatures

FOLDS = 5
SHORTEST_TRACK = 5.0  # seconds
LEAST_TRACKS = 40
REPLICATES = 200
PRIOR_VISITS = 0.5  # of every cell and gaze, so that one which people never chose is rare, not impossible
BINS = 48
BOOSTING = {"max_iter": 100, "learning_rate": 0.15, "max_leaf_nodes": 10, "max_features": 0.3}


@dataclass(frozen=True)
class Tell:
    """A feature on its own: how well it separates the two sets, and its median in each."""

    group: str
    feature: str
    auc: float
    humans: float
    bots: float


@dataclass(frozen=True)
class Detection:
    """The detector's result: its AUC with a bootstrap interval, and what the AUC rests on."""

    auc: float
    interval: tuple[float, float]
    scores: tuple[np.ndarray, np.ndarray]  # each human's and each bot's held-out probability of being a bot
    importance: dict[str, float]  # by group, the AUC lost when its features are permuted
    tells: list[Tell]  # the strongest first


class Detector:
    """Describes tracks, and tests two sets of them against each other, by match."""

    def __init__(self, discretisation: Discretisation) -> None:
        self.discretisation = discretisation
        self._cell_tables = CellTables(discretisation.game_map)
        self._columns: list[tuple[str, str]] = []  # group and feature
        cells, roles = discretisation.game_map.n_cells, len(discretisation.roles)
        # How usual a track's choices are depends on the people trained on, so it is found per fold.
        self._count_features = {
            ("routes", "how often reference tracks pass the same cells (log ratio)"): cells * roles,
            ("stops", "how often reference tracks stop in the same cells (log ratio)"): cells * roles,
        }
        if "yaw" not in discretisation.lacking:
            self._count_features[
                "looking", "how often reference tracks look the same way there (log ratio)"
            ] = ZONES * FACINGS * roles

    def describe(self, plays: Sequence[Play]) -> Tracks:
        """Return the features of every judged track that is long enough."""
        from scipy import sparse

        parts, visits = [], []
        for play in progress(plays, "Describing tracks"):
            series = TrackFeatures(play, self.discretisation, self._cell_tables)
            groups = series.describe()
            self._columns = [(group, name) for group, features in groups.items() for name in features]
            values = np.column_stack([groups[group][name] for group, name in self._columns])
            usable = (play.present.sum(axis=0) * self.discretisation.step >= SHORTEST_TRACK) & (
                play.role >= 0
            )
            parts.append((values.astype(np.float32), usable))
            visits.append(self._visits(play, series, usable))
        return replace(Tracks.gather(plays, parts), visits=sparse.vstack(visits, format="csr"))

    def auc(self, humans: Tracks, bots: Tracks, rng: np.random.Generator) -> float:
        """Return the cross-validated area under the ROC curve."""
        is_bot, _, scores = self._cross_validate(humans, bots, rng, explain=False)
        return area_under_curve(scores[""], is_bot)

    def detect(self, humans: Tracks, bots: Tracks, rng: np.random.Generator) -> Detection:
        """Return the AUC with its interval, each group's permutation importance, and each feature's AUC."""
        is_bot, values, shuffled = self._cross_validate(humans, bots, rng, explain=True)
        scores = shuffled.pop("")
        auc = area_under_curve(scores, is_bot)
        weights = np.hstack(
            [nested_weights(one.match, one.played, rng, REPLICATES) for one in (humans, bots)]
        )
        interval = percentile_interval(_weighted_areas(scores, is_bot, weights))
        importance = {group: auc - area_under_curve(blind, is_bot) for group, blind in shuffled.items()}
        return Detection(
            auc,
            interval,
            (scores[~is_bot], scores[is_bot]),
            importance,
            self._single_feature_aucs(values, is_bot),
        )

    def _visits(self, play: Play, series: TrackFeatures, usable: np.ndarray) -> Any:
        """Count each track's cells passed, cells stopped in and gazes by zone, in one sparse row for each."""
        from scipy import sparse

        game_map = self.discretisation.game_map
        cell = play.role * game_map.n_cells + play.cell
        gaze = (play.role * ZONES + game_map.zone[play.cell]) * FACINGS + play.facing
        choices = [(cell, series.moved), (cell, series.stopped), (gaze, series.present)]
        rows, columns, offset = [], [], 0
        for (choice, when), width in zip(choices, self._count_features.values(), strict=False):
            rows.append(np.nonzero(when[:, usable])[1])
            columns.append(offset + choice[when & usable])
            offset += width
        index = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.ones(len(index[0]), np.float32), index), shape=(usable.sum(), offset))

    def _log_likelihood_ratios(self, visits: Any, counts: np.ndarray) -> np.ndarray:
        """Return (tracks, count features): the mean of log(p(choice) / uniform) over a track's choices.

        p is in proportion to the reference tracks' `counts` plus PRIOR_VISITS.
        """
        edges = np.cumsum([0, *self._count_features.values()])
        weights = np.zeros((edges[-1], 2, len(self._count_features)), np.float32)
        for feature_index, (start, end) in enumerate(zip(edges, edges[1:], strict=False)):
            seen = counts[start:end] + PRIOR_VISITS
            weights[start:end, 0, feature_index], weights[start:end, 1, feature_index] = (
                np.log(seen / seen.mean()),
                1,
            )
        total, count = np.hsplit(visits @ weights.reshape(edges[-1], -1), 2)
        return total / np.where(count > 0, count, np.nan)

    def _cross_validate(
        self, humans: Tracks, bots: Tracks, rng: np.random.Generator, explain: bool
    ) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Return labels, held-out features, and held-out scores with each group permuted ("" for none)."""
        from scipy import sparse
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import threadpool_limits

        is_bot = np.arange(len(humans) + len(bots)) >= len(humans)
        fold = np.concatenate(match_folds([humans.match, bots.match], FOLDS, rng))
        folds = range(fold.max() + 1)
        fixed = np.vstack([humans.values, bots.values])
        visits = sparse.vstack([humans.visits, bots.visits], format="csr")
        by_fold = [visits[fold == index] for index in folds]
        counts = np.array([visits[(fold == index) & ~is_bot].sum(axis=0) for index in folds])
        group = np.array([name for name, _ in [*self._columns, *self._count_features]])
        scores = {
            name: np.zeros(len(fold)) for name in ["", *(dict.fromkeys(group.tolist()) if explain else ())]
        }
        held_out = np.zeros((len(fold), len(group)), np.float32)
        values = np.hstack([fixed, held_out[:, fixed.shape[1] :]])
        for tested in progress(folds, "Training the detector"):
            for index in folds:  # neither a track's own fold nor the tested one says what is usual
                others = np.delete(counts, [tested, index], axis=0).sum(axis=0)
                values[fold == index, fixed.shape[1] :] = self._log_likelihood_ratios(by_fold[index], others)
            train, test = fold != tested, fold == tested
            held_out[test] = values[test]
            known = ~np.isnan(values[train]).all(axis=0)
            binned = _binned(values[:, known], train)
            model = HistGradientBoostingClassifier(
                **BOOSTING,
                max_bins=BINS,
                min_samples_leaf=int(np.clip(train.sum() // 20, 3, 20)),
                class_weight="balanced",
                early_stopping=False,
                random_state=int(rng.integers(2**31)),
            )
            with threadpool_limits(1, "openmp"):  # on data this small, threads mostly wait for each other
                model.fit(binned[train], is_bot[train])
                for name, score in scores.items():
                    shuffled = np.where(group[known] == name, rng.permutation(binned[test]), binned[test])
                    score[test] = model.predict_proba(shuffled)[:, 1]
        return is_bot, held_out, scores

    def _single_feature_aucs(self, values: np.ndarray, is_bot: np.ndarray) -> list[Tell]:
        tells = []
        for (group, feature), column in zip([*self._columns, *self._count_features], values.T, strict=True):
            known = ~np.isnan(column)
            ours, theirs = column[known & ~is_bot], column[known & is_bot]
            if min(len(ours), len(theirs)) >= LEAST_TRACKS // 2:
                auc = area_under_curve(column[known], is_bot[known])
                medians = float(np.median(ours)), float(np.median(theirs))
                tells.append(Tell(group, feature, max(auc, 1 - auc), *medians))
        return sorted(tells, key=lambda tell: -tell.auc)


def _binned(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return each value's quantile bin among the training rows. scikit-learn's binning is far slower."""
    binned = np.full(values.shape, np.nan)
    for index, column in enumerate(values.T):
        known = ~np.isnan(column)
        ordered = np.sort(column[known & train])
        edges = np.unique(ordered[np.arange(1, BINS) * len(ordered) // BINS])
        binned[known, index] = np.searchsorted(edges, column[known])
    return binned


def area_under_curve(scores: np.ndarray, positive: np.ndarray) -> float:
    """Return the probability that a positive outscores a negative, a tie counting half."""
    return float(_weighted_areas(scores, positive, np.ones((1, len(scores))))[0])


def _weighted_areas(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the AUC for each row of (replicates, tracks) `weights`, with one sort for all of them."""
    levels, rank = np.unique(scores, return_inverse=True)
    areas = np.full(len(weights), np.nan)
    for index, weight in enumerate(weights):
        ones = np.bincount(rank, weight * positive, len(levels))
        zeros = np.bincount(rank, weight * ~positive, len(levels))
        if ones.any() and zeros.any():
            areas[index] = ones @ (zeros.cumsum() - zeros / 2) / (ones.sum() * zeros.sum())
    return areas
