"""Users' own predictors, which need inherit nothing.

A single one has `reset(game_map, side, opponents, rng)`, `update(view)` and `density()` or
`probabilities()`, all for one game. A batched one has `start(game_map, side, opponents, seeds)`,
which returns such an object for many games. Either may have `fit(game_map, rounds)`.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._base.errors import InputError
from ..maps.heights import on_floor
from ..rounds import Rounds
from ..senses import TeamView
from .protocol import DEFAULT_STEP, Belief, Predictor

if TYPE_CHECKING:
    from ..maps import GameMap

SHARED_BYTES = 1 << 18  # fitted arrays larger than this are shared by the games' copies


def adopt(
    given: Any,
    options: Mapping[str, Any],
    name: str | None,
    game_map: GameMap,
    rounds_factory: Callable[[], Rounds] | None,
    senses: str,
) -> Predictor:
    """Wrap a user's class, factory or instance. A class is fitted here; the others come fitted."""
    name = name or getattr(given, "__name__", None) or type(given).__name__
    trained_on: tuple[str, ...] = ()
    if inspect.isclass(given) and hasattr(given, "fit"):
        if rounds_factory is None:
            raise InputError(f"{name} has to be fitted. Give training rounds, or a fitted instance.")
        rounds = Rounds(on_floor(game_map, one) for one in rounds_factory())
        model = _fit(given, options, name, game_map, rounds, senses)
        trained_on = tuple(one.fingerprint for one in rounds)
    elif inspect.isclass(given) or (callable(given) and not _is_predictor(given)):
        model = _call(given, name, **options)
    elif options:
        raise InputError(f"{name} is an instance, so it takes no arguments. Name its class instead.")
    else:
        model = given
    if not _is_predictor(model):
        raise InputError(
            f"{name} is not a predictor: it needs reset() and update(), or start(). Give such a class, "
            "a model's name, or a stored belief."
        )
    if isinstance(model, Predictor) and type(model).__module__.startswith(f"{__package__}."):
        predictor = model
    else:
        predictor = Custom(model, name, getattr(model, "senses", senses))
    predictor.check_map(game_map)
    if trained_on:
        predictor.trained_on, predictor.map_hash, predictor.map_name = (
            trained_on,
            game_map.hash,
            game_map.name,
        )
    return predictor


def _is_predictor(model: Any) -> bool:
    return hasattr(model, "start") or (hasattr(model, "reset") and hasattr(model, "update"))


def _fit(
    cls: Any, options: Mapping[str, Any], name: str, game_map: GameMap, rounds: Rounds, senses: str
) -> Any:
    asked = {"senses": senses} if "senses" in inspect.signature(cls.fit).parameters else {}
    if isinstance(inspect.getattr_static(cls, "fit"), classmethod | staticmethod):
        return _call(cls.fit, name, game_map, rounds, **{**asked, **options})
    model = _call(cls, name, **options)
    _call(model.fit, name, game_map, rounds, **asked)
    return model


def _call(function: Any, name: str, /, *arguments: Any, **options: Any) -> Any:
    """Call the user's function. Wrong arguments get a short message; a mistake in it keeps its traceback."""
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        label = getattr(function, "__qualname__", "it")
        raise InputError(f"{name}: {error}. {label} takes {inspect.signature(function)}.") from None
    return function(*arguments, **options)


class Custom(Predictor):
    """Wraps a user's fitted model as a `Predictor`."""

    def __init__(self, model: Any, name: str, senses: str) -> None:
        self.model, self.name, self.senses = model, name, senses
        self.step = getattr(model, "step", DEFAULT_STEP)
        if not isinstance(self.step, int | float):  # the user means something else by it
            self.step = DEFAULT_STEP
        self.map_hash, self.map_name = getattr(model, "map_hash", ""), getattr(model, "map_name", "")
        self.trained_on = tuple(getattr(model, "trained_on", ()))

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> Belief:
        self.check_map(game_map)
        if hasattr(self.model, "start"):
            inner = _call(self.model.start, self.name, game_map, side, opponents, seeds)
            return Batched(inner, self.name, game_map, opponents, len(seeds))
        return Singles(self.model, self.name, game_map, side, opponents, seeds)


class _Checked(Belief):
    """Checks what a user's belief returns, and derives what it leaves out."""

    def __init__(self, sample: Any, name: str, game_map: GameMap, opponents: int, games: int) -> None:
        super().__init__(game_map, opponents, games)
        self.name = name
        self.living = np.zeros(games, np.int64)
        methods = ("update", "density", "probabilities", "points", "forecast", "zone_mass")
        self.offers = {
            method
            for method in methods
            if callable(getattr(sample, method, None))
            and getattr(type(sample), method, None) is not getattr(Belief, method)
        }
        if "update" not in self.offers or not self.offers & {"density", "probabilities"}:
            raise InputError(f"The belief {name} needs update(view), and density() or probabilities().")

    def tells_opponents_apart(self) -> bool:
        return "probabilities" in self.offers

    def ask(self, method: str, shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
        """Call the user's method for every game, and return its answers as (games, *shape)."""
        raise NotImplementedError

    def shaped(self, method: str, answer: Any, shape: tuple[int, ...]) -> np.ndarray:
        array = np.asarray(answer)
        if array.shape != shape or array.dtype.kind not in "biuf":
            found = f"shape {array.shape}" if array.dtype.kind in "biuf" else f"a {type(answer).__name__}"
            raise InputError(
                f"{self.name}.{method}() returned {found}; it must return numbers of shape {shape}."
            )
        return array

    def density(self) -> np.ndarray:
        if "density" not in self.offers:
            return self.probabilities().sum(axis=1)
        return self._scaled("density", self.ask("density", (self.game_map.n_cells,)), self.living)

    def forecast(self, seconds: float) -> np.ndarray:
        if "forecast" not in self.offers:
            return self.density()
        return self._scaled("forecast", self.ask("forecast", (self.game_map.n_cells,), seconds), self.living)

    def probabilities(self) -> np.ndarray:
        if "probabilities" not in self.offers:
            return super().probabilities()
        rows = self.ask("probabilities", (self.opponents, self.game_map.n_cells))
        used = (rows != 0).any(axis=2) & (self.living > 0)[:, None]
        if (used.sum(axis=1) != self.living).any():
            raise InputError(
                f"{self.name}.probabilities() must have one non-zero row for each living opponent."
            )
        return self._scaled("probabilities", rows, used)

    def points(self) -> np.ndarray:
        if "points" not in self.offers:
            return super().points()
        points = self.ask("points", (self.opponents,))
        needed = np.arange(self.opponents) < self.living[:, None]
        if points.dtype.kind == "f" or ((points < 0) | (points >= self.game_map.n_cells))[needed].any():
            raise InputError(f"{self.name}.points() must begin with a cell number for each living opponent.")
        return np.where(needed, points, -1).astype(np.int32)

    def _scaled(self, method: str, weights: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Normalise the last axis to sum to `total`, so that the user need not count the living."""
        weights = np.where((total > 0)[..., None], weights, 0)
        sums = weights.sum(axis=-1, dtype=np.float64)
        if not (np.isfinite(sums).all() and weights.min() >= 0):
            raise InputError(f"{self.name}.{method}() returned NaN, infinity or a negative number.")
        if (sums[total > 0] == 0).any():
            raise InputError(
                f"{self.name}.{method}() returned all zeros while opponents were alive. On evidence that "
                "it thought impossible, it must start again from some spread of cells."
            )
        return (weights / np.where(sums > 0, sums, 1)[..., None] * total[..., None]).astype(np.float32)


class Batched(_Checked):
    """Wraps a user's belief that follows a whole batch of games itself."""

    def __init__(self, inner: Any, name: str, game_map: GameMap, opponents: int, games: int) -> None:
        super().__init__(inner, name, game_map, opponents, games)
        self.inner = inner

    def update(self, view: TeamView) -> None:
        self.living[:] = view.opponents_alive
        self.inner.update(view.copy())

    def ask(self, method: str, shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
        return self.shaped(method, getattr(self.inner, method)(*arguments), (self.games, *shape))

    def zone_mass(self, out: np.ndarray) -> None:
        if "zone_mass" in self.offers:
            self.inner.zone_mass(out)
        else:
            super().zone_mass(out)


class Singles(_Checked):
    """Makes a batch of a user's one-game belief, by keeping a copy of it for each game."""

    def __init__(
        self,
        model: Any,
        name: str,
        game_map: GameMap,
        side: int,
        opponents: int,
        seeds: Sequence[np.random.SeedSequence],
    ) -> None:
        super().__init__(model, name, game_map, opponents, len(seeds))
        self.side = side
        shared = _shared_parts(model, game_map)
        self.members = [copy.deepcopy(model, dict(shared)) for _ in seeds]
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.begun = np.zeros(len(seeds), bool)

    def update(self, view: TeamView) -> None:
        self.living[:] = view.opponents_alive
        view = view.copy()  # the user may keep or change it
        for game, member in enumerate(self.members):
            if view.fresh[game] or not self.begun[game]:
                _call(
                    member.reset, self.name, self.game_map, self.side, self.opponents, self.generators[game]
                )
                self.begun[game] = True
            member.update(TeamView(*[field[game] for field in view]))

    def ask(self, method: str, shape: tuple[int, ...], *arguments: Any) -> np.ndarray:
        return np.stack(
            [
                self.shaped(method, getattr(member, method)(*arguments), shape)
                if living
                else np.zeros(shape, bool)
                for member, living in zip(self.members, self.living, strict=True)
            ]
        )


def _shared_parts(model: Any, game_map: GameMap) -> dict[int, Any]:
    """Return a memo for `deepcopy` that shares the map and large arrays, made read-only, among games."""
    shared: dict[int, Any] = {id(part): part for part in (game_map, *vars(game_map).values())}
    for value in getattr(model, "__dict__", {}).values():
        items = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple)
            else [value]
        )
        for item in items:
            if isinstance(item, np.ndarray) and item.nbytes > SHARED_BYTES and id(item) not in shared:
                shared[id(item)] = item.view()
                shared[id(item)].flags.writeable = False
    return shared
