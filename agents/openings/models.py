"""Rayner's models of openings (chapter 5): books, a Markov model and nearest neighbours.

Trajectories are arrays (count, points, dimensions). Given a map, a model measures walking distance.
"""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ...maps import GameMap
from .trajectories import Openings, distances

MODELS = ("kmeans", "kmedoids", "markov", "neighbours")
BOOK_SIZE = 5  # 6.2.1
RESTARTS = 20  # appendix A.1
STATE_GROWTH = 500  # in kappa(t), table 6.3
CLOSEST = 1e-9  # keeps the weight of an identical neighbour finite


class OpeningModel(ABC):
    """Predicts how openings go on. With others of its kind, it classifies them."""

    shape: tuple[int, ...]  # of one whole trajectory

    def predict(self, starts: ArrayLike) -> np.ndarray:
        """The rest (count, later points, dimensions) of the segments `starts` (count, points, dimensions)."""
        given = _as_trajectories(starts)
        if given.shape[2] != self.shape[1] or given.shape[1] >= self.shape[0]:
            raise InputError(
                f"Initial segments need 1 to {self.shape[0] - 1} points of {self.shape[1]} dimensions, "
                f"but their shape is {given.shape}."
            )
        return self._continue(given)

    @abstractmethod
    def _continue(self, starts: np.ndarray) -> np.ndarray: ...

    @classmethod
    @abstractmethod
    def _support(cls, models: Sequence[Self], trajectories: np.ndarray) -> np.ndarray:
        """(models, count) how well each model describes each trajectory."""


class OpeningBook(OpeningModel):
    """Prototypes, each of which stands for the openings nearest to it (5.1)."""

    def __init__(self, prototypes: np.ndarray, game_map: GameMap | None) -> None:
        self.prototypes, self._map, self.shape = prototypes, game_map, prototypes.shape[1:]

    def categorise(self, trajectories: ArrayLike) -> np.ndarray:
        """The nearest prototype to each trajectory or initial segment (equation 5.1)."""
        return self._gaps(_as_trajectories(trajectories)).argmin(axis=1)

    def _gaps(self, given: np.ndarray) -> np.ndarray:
        return distances(given, self.prototypes[:, : given.shape[1]], self._map)

    def _continue(self, starts: np.ndarray) -> np.ndarray:
        """Equation 5.3."""
        return self.prototypes[self.categorise(starts), starts.shape[1] :]

    @classmethod
    def _support(cls, models: Sequence[Self], trajectories: np.ndarray) -> np.ndarray:
        """Equation 5.4."""
        return -np.array([model._gaps(trajectories).min(axis=1) for model in models])


class MarkovModel(OpeningModel):
    """States for each time index, and the transition probabilities between them (5.2)."""

    def __init__(self, examples: np.ndarray, size: int, game_map: GameMap | None, seed: int) -> None:
        self._map, self.shape = game_map, examples.shape[1:]
        self.states, visited = [], []
        for index, points in enumerate(examples.transpose(1, 0, 2), 1):
            kappa = int(np.sqrt(1 + STATE_GROWTH * size * index))
            centres, labels = _k_means(points, kappa, "random", 1, seed)
            self.states.append(centres)
            visited.append(labels)
        self.counts = []
        for before, after in zip(visited, visited[1:], strict=False):
            counts = np.zeros((before.max() + 1, after.max() + 1))
            np.add.at(counts, (before, after), 1)
            self.counts.append(counts)

    def _nearest(self, trajectories: np.ndarray, time: int) -> np.ndarray:
        return distances(trajectories[:, time, None], self.states[time][:, None], self._map).argmin(axis=1)

    def _continue(self, starts: np.ndarray) -> np.ndarray:
        """Algorithm 5.2.3."""
        now = starts.shape[1] - 1
        occupancy = np.eye(len(self.states[now]))[self._nearest(starts, now)]
        points = []
        for counts, states in zip(self.counts[now:], self.states[now + 1 :], strict=True):
            occupancy = occupancy @ (counts / counts.sum(axis=1, keepdims=True))
            points.append(occupancy @ states)
        return np.stack(points, axis=1)

    def log_likelihood(self, trajectories: np.ndarray) -> np.ndarray:
        """Equation 5.5 in logs, with one more visit to each state spread over all of its successors."""
        path = [self._nearest(trajectories, time) for time in range(self.shape[0])]
        total = np.zeros(len(trajectories))
        for counts, before, after in zip(self.counts, path, path[1:], strict=False):
            total += np.log((counts[before, after] + 1 / counts.shape[1]) / (counts.sum(axis=1)[before] + 1))
        return total

    @classmethod
    def _support(cls, models: Sequence[Self], trajectories: np.ndarray) -> np.ndarray:
        return np.array([model.log_likelihood(trajectories) for model in models])


class NearestNeighbours(OpeningModel):
    """The k nearest examples, weighted by distance to the power of minus `falloff` (5.3)."""

    def __init__(self, examples: np.ndarray, k: int, falloff: float, game_map: GameMap | None) -> None:
        self.examples, self.k, self.falloff, self._map = examples, k, falloff, game_map
        self.shape = examples.shape[1:]

    def _weights(self, given: np.ndarray, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each trajectory's neighbours and their weights (equation 5.6)."""
        gaps = distances(given, examples[:, : given.shape[1]], self._map)
        nearest = np.argpartition(gaps, min(self.k, len(examples)) - 1, axis=1)[:, : self.k]
        gaps = np.maximum(np.take_along_axis(gaps, nearest, axis=1), CLOSEST)
        weights = (gaps / gaps.min(axis=1, keepdims=True)) ** -self.falloff
        return nearest, weights / weights.sum(axis=1, keepdims=True)

    def _continue(self, starts: np.ndarray) -> np.ndarray:
        """Equation 5.7."""
        nearest, weights = self._weights(starts, self.examples)
        return np.asarray(np.einsum("nk,nktd->ntd", weights, self.examples[nearest, starts.shape[1] :]))

    @classmethod
    def _support(cls, models: Sequence[Self], trajectories: np.ndarray) -> np.ndarray:
        """The weighted vote of the neighbours among all of the models' examples (5.3.3)."""
        owner = np.repeat(np.arange(len(models)), [len(model.examples) for model in models])
        nearest, weights = models[0]._weights(trajectories, np.vstack([model.examples for model in models]))
        return np.array([(weights * (owner[nearest] == index)).sum(axis=1) for index in range(len(models))])


def fit_openings(
    model: str,
    trajectories: ArrayLike,
    size: int,
    *,
    game_map: GameMap | None = None,
    falloff: float = 1.0,
    restarts: int = RESTARTS,
    seed: int = 0,
) -> OpeningModel:
    """Fit one of Rayner's models, which can `predict` how an opening goes on.

    Args:
        model: "kmeans" or "kmedoids" (a book of prototypes), "markov" or "neighbours".
        trajectories: (count, points, dimensions), such as `read_openings(rounds).points`.
        size: a book's prototypes, or fewer if there are fewer distinct trajectories; his m for "markov"; his
            k for "neighbours".
        game_map: measure walking distance on this map, in place of straight lines.
        falloff: a neighbour weighs its distance to the power of minus this.
        restarts: how often a book is clustered. The best is kept.
        seed: of the clustering.
    """
    examples = _as_trajectories(trajectories)
    if size < 1 or not len(examples):
        raise InputError("A model of openings needs a size of at least 1 and at least one trajectory.")
    if model == "markov":
        return MarkovModel(examples, size, game_map, seed)
    if model == "neighbours":
        return NearestNeighbours(examples, size, falloff, game_map)
    if model not in MODELS:
        raise InputError(f"There is no model of openings {model!r}. Choose from {', '.join(MODELS)}.")
    return _fit_book(model, examples, size, game_map, restarts, seed)


def classify_openings(models: Sequence[OpeningModel], trajectories: ArrayLike) -> np.ndarray:
    """(count,) for each trajectory, the index of the model that describes it best.

    Args:
        models: from `fit_openings`, one for each class and all of one kind.
        trajectories: (count, points, dimensions), shaped like those that the models were fitted on.
    """
    given = _as_trajectories(trajectories)
    if len({(type(model), model.shape) for model in models}) != 1 or given.shape[1:] != models[0].shape:
        raise InputError("Classifying needs models of one kind, and trajectories shaped like their examples.")
    return np.asarray(models[0]._support(models, given).argmax(axis=0))


@dataclass(frozen=True)
class Catalogue:
    """A book, with every opening of one side filed under a prototype, the commonest first."""

    openings: Openings
    book: OpeningBook
    category: np.ndarray


def catalogue(openings: Openings, method: str, size: int, game_map: GameMap | None, seed: int) -> Catalogue:
    """Build a book from the complete openings, then file the shorter ones by the points they have (6.2.1)."""
    if method not in MODELS[:2]:
        raise InputError(f"A book is built by kmeans or kmedoids, not {method!r}.")
    book = _fit_book(method, openings.points[openings.complete], size, game_map, RESTARTS, seed)
    category = np.zeros(len(openings), int)
    for length in np.unique(openings.length):
        rows = openings.length == length
        category[rows] = book.categorise(openings.points[rows, :length])
    counts = np.bincount(category, minlength=len(book.prototypes))
    order = np.argsort(-counts, kind="stable")
    book = OpeningBook(book.prototypes[order[: np.count_nonzero(counts)]], game_map)
    return Catalogue(openings, book, np.argsort(order)[category])


def _fit_book(
    method: str, examples: np.ndarray, size: int, game_map: GameMap | None, restarts: int, seed: int
) -> OpeningBook:
    if method == "kmeans":
        centres, _ = _k_means(examples.reshape(len(examples), -1), size, "k-means++", restarts, seed)
        return OpeningBook(centres.reshape(-1, *examples.shape[1:]), game_map)
    import kmedoids

    gaps = distances(examples, examples, game_map)
    size = min(size, len(np.unique((gaps == 0).argmax(axis=1))))
    tries = (kmedoids.fasterpam(gaps, size, random_state=seed + n, n_cpu=1) for n in range(restarts))
    return OpeningBook(examples[min(tries, key=lambda found: found.loss).medoids.astype(int)], game_map)


def _k_means(
    points: np.ndarray, k: int, init: str, restarts: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The centres of at most k clusters, none of them empty, and each point's cluster."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    distinct, index, count = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    if k >= len(distinct):
        return distinct, index.ravel()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # about empty clusters
        found = KMeans(k, init=init, n_init=restarts, random_state=seed).fit(distinct, sample_weight=count)
    used, labels = np.unique(found.labels_, return_inverse=True)
    return found.cluster_centers_[used], labels[index.ravel()]


def _as_trajectories(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, np.float64)
    if array.ndim != 3 or not array.shape[1] or not np.isfinite(array).all():
        raise InputError(
            f"Trajectories are finite numbers of shape (count, points, dimensions); these have {array.shape}."
        )
    return array
