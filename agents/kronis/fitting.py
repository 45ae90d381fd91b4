"""Teaching the bot of Kronis et al. from rounds."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...games.defuse.rules import Rules
from ...games.engine.movement import STANDING_SPEED
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...predictors.protocol import DEFAULT_STEP, BeliefLike, Predictor
from ...predictors.registry import as_predictor
from ...rounds import Event, Rounds, read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.stretches import has_people, teachers
from ...rounds.types import TELEPORT_SPEED
from ...senses.logs import LoggedViews
from ...senses.staging import event_steps, player_slots, side_sizes
from .bot import OUTPUTS, Habits, KronisBot, standardised
from .features import CERTAINTY, IN_OWN_SIGHT, Features, sector_of
from .networks import FOLDS, HIDDEN_SIZES, Network, cross_validate, fit_network

GAMES = ("defuse", "deathmatch")
PAPERS_DECISIONS = 8000  # what the paper had; cross-validation takes no more
MOST_DECISIONS, FINAL_ITERATIONS = 60_000, 400
LEAST_DECISIONS = 50
HORIZON = 5.0  # the paper's sampling period


class Decisions(NamedTuple):
    """One row for each step of each living player, by round, and what they did in the next step."""

    features: np.ndarray  # (rows, features)
    move: np.ndarray  # 0 to stand, or a sector
    weapon: np.ndarray  # a `Weapon`
    shoot: np.ndarray
    speed: np.ndarray


def fit_kronis_bot(
    map: MapLike,
    rounds: RoundsLike,
    game: str | None = None,
    *,
    belief: BeliefLike | None = "hsmm",
    hidden: Sequence[int] = HIDDEN_SIZES,
    folds: int = FOLDS,
    horizon: float = HORIZON,
    greedy: bool = False,
    seed: int = 0,
    workers: int = 1,
) -> KronisBot:
    """Fit the bot of Kronis et al.: three networks that choose its move, its weapon and whether to shoot.

    Args:
        map: a bundled name, a path or a `GameMap`.
        rounds: the play to imitate, as anything that `read_rounds` takes.
        game: what the bot will play, "defuse" or "deathmatch"; by default the rounds' own game.
        belief: a model's name, which is fitted on the same rounds, a predictor, or None for sightings alone.
        hidden: sizes of the hidden layer. Each network takes the best; a single size skips the search.
        folds: of the cross-validation that finds the best.
        horizon: seconds that a move lasts, outside fights.
        greedy: take the move with the highest output, in place of drawing in proportion.
        seed: of the folds and the first weights.
        workers: how many processes share the search.

    Returns:
        A bot to play or to `save`. Its `training` holds each network's errors.
    """
    game_map, rounds = load_map(map), read_rounds(rounds)
    _check(rounds, game, hidden, folds, horizon)
    game_map.check_rounds(rounds)
    game = game or (rounds[0].game if rounds[0].game in GAMES else "deathmatch")
    predictor = None if belief is None else as_predictor(belief, game_map, lambda: rounds, "all")
    decisions = read_decisions(game_map, rounds, predictor, horizon)
    if len(decisions.move) < max(LEAST_DECISIONS, folds):
        raise InputError(f"These rounds hold only {len(decisions.move)} decisions. Give more rounds.")
    spread = decisions.features.std(axis=0, dtype=np.float64)
    mean = decisions.features.mean(axis=0, dtype=np.float64)
    scale = np.array([mean, np.where(spread > 1e-6, spread, 1)], np.float32)
    networks, table = {}, {}
    for name, (inputs, targets) in _examples(decisions, scale).items():
        networks[name], table[name] = _best_network(name, inputs, targets, hidden, folds, seed, workers)
    moving = decisions.speed[decisions.speed >= STANDING_SPEED]
    training = {
        "source": "human" if has_people(rounds) else rounds.source,
        "rounds": len(rounds),
        "decisions": len(decisions.move),
        "networks": table,
    }
    speed = float(np.quantile(moving, 0.75)) if len(moving) else 0.0
    habits = Habits(speed, float(horizon), float(decisions.shoot.mean()))
    bot = KronisBot(networks, scale, habits, training, greedy)
    bot.game, bot.map_name, bot.map_hash = game, game_map.name, game_map.hash
    # A belief knows the sides that it was fitted on, so in another game the env fits one by the same name.
    by_name = isinstance(belief, str) and not os.path.exists(belief) and game != rounds[0].game
    bot.belief = belief if by_name else predictor
    return bot


def _check(rounds: Rounds, game: str | None, hidden: Sequence[int], folds: int, horizon: float) -> None:
    if not len(rounds):
        raise InputError("There are no rounds to learn from. Give at least one.")
    if game is not None and game not in GAMES:
        raise InputError(f"game is {game!r}; this bot plays {' or '.join(GAMES)}.")
    if not (isinstance(hidden, Sequence) and hidden and all(isinstance(n, int) and n > 0 for n in hidden)):
        raise InputError(f"hidden is {hidden!r}; give a list of whole numbers of at least 1.")
    if not 0 < horizon <= 60:
        raise InputError(f"horizon is {horizon}; it must be above 0 and at most 60 seconds.")
    if folds < 2:
        raise InputError(f"folds is {folds}; cross-validation needs at least 2.")


def _examples(decisions: Decisions, scale: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each network's inputs and targets. A grenade or the bomb in hand teaches nothing about weapons."""
    inputs, armed = standardised(decisions.features, scale), decisions.weapon < OUTPUTS["weapon"]
    return {
        "move": (inputs, np.eye(OUTPUTS["move"], dtype=np.float32)[decisions.move]),
        "weapon": (inputs[armed], np.eye(OUTPUTS["weapon"], dtype=np.float32)[decisions.weapon[armed]]),
        "shoot": (inputs, decisions.shoot[:, None].astype(np.float32)),
    }


def _best_network(
    name: str,
    inputs: np.ndarray,
    targets: np.ndarray,
    sizes: Sequence[int],
    folds: int,
    seed: int,
    workers: int,
) -> tuple[Network, dict[str, Any]]:
    if len(inputs) < folds:
        shapes = (inputs.shape[1] + 1, 1), (2, targets.shape[1])
        return Network(*(np.zeros(shape, np.float32) for shape in shapes)), {"hidden": 0, "rmse": {}}
    order = np.random.default_rng(seed).permutation(len(inputs))
    few, many = np.sort(order[:PAPERS_DECISIONS]), np.sort(order[:MOST_DECISIONS])
    jobs = [(inputs[few], targets[few], units, folds, seed) for units in sizes if len(sizes) > 1]
    errors = list(progress(run_jobs(cross_validate, jobs, workers), f"Sizing the {name} network", len(jobs)))
    units = sizes[int(np.argmin(errors))] if errors else sizes[0]
    facts = {
        "hidden": units,
        "rmse": {str(size): error for size, error in zip(sizes, errors, strict=False)},
        "constant_rmse": float(np.sqrt(targets[few].var(axis=0).mean())),
    }
    return fit_network(inputs[many], targets[many], units, seed, FINAL_ITERATIONS), facts


def read_decisions(
    game_map: GameMap, rounds: Rounds, predictor: Predictor | None, horizon: float = HORIZON
) -> Decisions:
    """Where people and bots played together, only the people's decisions are taken."""
    sizes, step = side_sizes(rounds), predictor.step if predictor else DEFAULT_STEP
    shots, people_only = _shots(rounds, sizes, step), has_people(rounds)
    teaches, times = np.zeros_like(shots), np.arange(shots.shape[1]) * step
    for row, one in zip(teaches, rounds, strict=True):
        row[:, player_slots(one, sizes)] = teachers(one, times, people_only)
    teams = {side: slice(sum(sizes[:side]), sum(sizes[: side + 1])) for side in range(len(sizes))}
    parts = []
    for side in progress([side for side, team in teams.items() if teaches[..., team].any()], "Reading sides"):
        steps = _read_side(game_map, rounds, predictor, side, step, shots[..., teams[side]])
        parts.append(_decisions(steps, teaches[..., teams[side]], step, max(round(horizon / step), 1)))
    numbers, *columns = map(np.concatenate, zip(*parts, strict=True))
    decisions = Decisions(*(column[np.argsort(numbers, kind="stable")] for column in columns))
    if not shots.any():
        warnings.warn(
            "These rounds record no shots, so the bot learns to fire at whoever it sees.", stacklevel=3
        )
        return decisions._replace(shoot=decisions.features[:, CERTAINTY] == IN_OWN_SIGHT)
    return decisions


def _shots(rounds: Rounds, sizes: list[int], step: float) -> np.ndarray:
    """(rounds, steps, slots) who fired, or else is known to have hit, in the step that ends there."""
    shots = np.zeros((len(rounds), int(max(one.duration for one in rounds) / step) + 3, sum(sizes)), bool)
    for fired, one in zip(shots, rounds, strict=True):
        events = one.events[np.isin(one.events["kind"], (Event.SHOT, Event.DAMAGE, Event.KILL))]
        events = events[(events["actor"] >= 0) & (events["weapon"] < OUTPUTS["weapon"])]
        steps = np.minimum(event_steps(events["time"], step), len(fired) - 1)
        fired[steps, player_slots(one, sizes)[events["actor"]]] = True
    return shots


def _read_side(
    game_map: GameMap, rounds: Rounds, predictor: Predictor | None, side: int, step: float, shots: np.ndarray
) -> tuple[np.ndarray, ...]:
    """(rounds, steps, team, ...) features, presence, position, weapon and shots."""
    views = LoggedViews(game_map, rounds, side, "all", step)
    belief = predictor.start(game_map, side, views.opponents, views.seeds) if predictor else None
    features, steps = Features(game_map, rounds[0].game, (views.games, views.team), Rules(step=step)), []
    for index, (view, truth) in enumerate(views):
        if belief is not None:
            belief.update(view)
        rows = features.update(view, belief, np.ascontiguousarray(shots[:, index]))
        present = view.alive & ~view.blind & truth.active[:, None]
        steps.append((rows, present, view.position.copy(), view.weapon.copy(), shots[:, index]))
    return tuple(np.stack(column, axis=1) for column in zip(*steps, strict=True))


def _decisions(
    steps: tuple[np.ndarray, ...], teaches: np.ndarray, step: float, ahead: int
) -> tuple[np.ndarray, ...]:
    """Each row's round, then the columns of `Decisions`. A move spans `ahead` steps, or up to a fight."""
    rows, present, position, weapon, shots = steps
    moves = np.diff(position[..., :2], axis=1)
    speed = np.linalg.norm(moves, axis=-1) / step
    kept = present[:, :-1] & present[:, 1:] & (speed < TELEPORT_SPEED) & teaches[:, : speed.shape[1]]
    offset, seconds, unbroken = np.zeros_like(moves), np.zeros_like(speed), kept.copy()
    calm = rows[:, :-1, :, CERTAINTY] < IN_OWN_SIGHT
    for later in range(min(ahead, kept.shape[1])):
        now = slice(kept.shape[1] - later)
        unbroken[:, now] &= kept[:, later:] & (calm[:, now] & calm[:, later:] | (later == 0))
        offset[:, now] += moves[:, later:] * unbroken[:, now, :, None]
        seconds[:, now] += step * unbroken[:, now]
    stands = np.linalg.norm(offset, axis=-1) < STANDING_SPEED * seconds
    move = np.where(stands, 0, sector_of(offset[..., 0], offset[..., 1])).astype(np.int64)
    columns = (rows[:, :-1], move, weapon[:, 1:], shots[:, 1:], speed)
    return np.nonzero(kept)[0], *(column[kept] for column in columns)
