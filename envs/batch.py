"""`BatchEnv`: many games in arrays. Every other adapter wraps it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces

from .._base.errors import InputError
from .._base.streams import game_seeds, sealed
from ..games.actions import ACTION_PARTS, MASK_WIDTH, SIZES
from ..games.game import USER_STREAM, Game, in_range
from ..games.observation import block_slices
from ..games.replay import Logs, Replay
from ..games.rules import CommonRules
from ..games.state import TALLIES
from ..maps import GameMap
from ..rounds.types import REASONS, Round, Rounds
from ..senses import TeamView
from .attributes import fixed
from .guests import Guest
from .images import SHAPE
from .lineup import make_lineup
from .options import ActionSpace
from .recycler import Recycler
from .rendering import Renderer
from .table import ABANDONED, TERMINATED, TRUNCATED, Endings, Results, Table

MATCH_ROUNDS = 20
MAX_GAMES = 2**17
Info = dict[str, Any]
Value = TypeVar("Value")


class BatchEnv:
    """`num_envs` games that step together and reset themselves. See docs/rl.md.

    Args:
        map: a bundled name, a path or a `GameMap`; or a list of them, which share the games equally.
        level: in the course, a level from 1 to 100 in place of a map, or a list of them.
        belief: None, a model's name, a stored belief, or a predictor; or a dict of them by side.
        bots: who plays without being asked, as a dict by side or agent. Their rows of the actions
            are ignored, and `learners` lists the others.
        images: add `info["image"]`, a picture of the map around each learner.
        max_steps: a cap that truncates rounds.
        record: keep each finished round for `take_rounds`.
        logs: start rounds from logged ones, and let players follow their tracks.
        autoreset: with False, which needs one game, a finished round stays until `reset`.
    """

    event_names = TALLIES
    rules: CommonRules = fixed()
    game_map: GameMap = fixed()

    def __init__(
        self,
        game_type: type[Game],
        num_envs: int = 64,
        map: Any = None,
        belief: Any = None,
        *,
        level: Any = None,
        rules: CommonRules | None = None,
        senses: str = "all",
        bots: Any = None,
        images: bool = False,
        threads: int = 1,
        max_steps: int | None = None,
        record: bool = False,
        logs: Logs | None = None,
        render_mode: str | None = None,
        autoreset: bool = True,
    ) -> None:
        maps = game_type.choose_maps(map, level)
        rules = game_type.rules_type() if rules is None else rules
        if not isinstance(rules, game_type.rules_type):
            raise InputError(f"rules is {rules!r}; {game_type.name} takes a {game_type.rules_type.__name__}.")
        for name, value in (("num_envs", num_envs), ("threads", threads), ("max_steps", max_steps)):
            if not (_is_whole(value, 1) or (name, value) == ("max_steps", None)):
                raise InputError(f"{name} is {value!r}; it must be a whole number of at least 1.")
        if num_envs > MAX_GAMES:
            raise InputError(f"num_envs is {num_envs:,}; a batch holds at most {MAX_GAMES:,} games.")
        if not 1 <= len(maps) <= num_envs:
            raise InputError(f"There are {len(maps)} maps for {num_envs} games; each map needs a game.")
        if not autoreset and num_envs > 1:
            raise InputError("autoreset=False needs num_envs=1.")
        self.num_envs, self.rules, self.threads, self.autoreset = int(num_envs), rules, threads, autoreset
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, rules.step)
        self.tables: list[Table] = []
        self._spans: list[slice] = []
        for game_map, games in zip(maps, np.array_split(np.arange(num_envs), len(maps)), strict=True):
            lineup = None
            for share in np.array_split(games, min(-(-threads // len(maps)), len(games))):
                game = game_type(game_map, rules, len(share))
                lineup = lineup or make_lineup(game, belief, senses, bots)
                replay = Replay(logs, game, share, num_envs) if logs is not None else None
                self.tables.append(Table(game, lineup, max_steps, record, replay))
                self._spans.append(slice(int(share[0]), int(share[-1]) + 1))
        if len({table.game.features for table in self.tables}) > 1:
            raise InputError(
                "The maps differ in their sites, and so in their observations. Give each its own env."
            )
        self._describe(self.tables[0])
        self.np_random = np.random.default_rng()  # for wrappers; the games draw nothing from it
        self.single_image_space = spaces.Box(0, 255, SHAPE, np.uint8) if images else None
        for table in self.tables if images else ():
            table.pictured = self.learners
        self._rounds: list[Round] = []
        self._recorded, self._label = 0, ""
        self._started = self._over = False

    def _describe(self, table: Table) -> None:
        game = table.game
        self.game_map, self.agents, self.sides = game.game_map, game.agents, game.sides
        self.teams = dict(zip(game.sides, game.teams, strict=True))
        taken = [slot for entry in table.lineup.entries for slot in entry.slots]
        self.learners = np.setdiff1d(
            np.arange(len(game.agents)), taken + (table.replay.followers if table.replay else [])
        )
        self.observation_slices, self.feature_names = block_slices(game.blocks), game.feature_names
        self.single_observation_space = spaces.Box(-1.0, 1.0, (game.features,), np.float32)
        self.single_action_space = ActionSpace(SIZES)
        self.single_state_space = spaces.Box(
            -1.0, 1.0, game.true_state(game.every_game[:1]).shape[1:], np.float32
        )
        self._shape = (self.num_envs, len(game.agents))
        self._observations = Recycler((*self._shape, game.features), np.float32)
        self._masks = Recycler((*self._shape, MASK_WIDTH), np.bool_)

    @property
    def reward_weights(self) -> np.ndarray:
        """(events,) what each of `event_names` pays. Assign all of them, or a dict of some by name."""
        weights = self.tables[0].game.reward_weights.copy()
        weights.flags.writeable = False  # a change in place would reach no game
        return weights

    @reward_weights.setter
    def reward_weights(self, given: Any) -> None:
        if isinstance(given, Mapping):
            given = list((dict(zip(TALLIES, self.reward_weights, strict=True)) | dict(given)).values())
        try:
            weights = np.array(given, np.float32)
        except (TypeError, ValueError):
            weights = np.zeros(0, np.float32)
        if weights.shape != (len(TALLIES),) or not np.isfinite(weights).all():
            raise InputError(f"reward_weights needs a number for each of {', '.join(TALLIES)}, and no more.")
        for table in self.tables:
            table.game.reward_weights = weights

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, Info]:
        """Begin a new round in every game. Without a seed, the random streams go on."""
        check_options(options)
        if seed is not None or not self._started:
            if seed is not None and not _is_whole(seed, 0):
                raise InputError(f"The seed is {seed!r}; it must be a whole number of at least 0.")
            self.seed_games(game_seeds(None if seed is None else int(seed), self.num_envs))
        out = self._new_results()
        for table, span in zip(self.tables, self._spans, strict=True):
            table.restart(table.game.every_game)
            table.observe(out.observation[span], out.mask[span])
        self._over, out.events[:] = False, 0.0
        return out.observation, self._info(out)

    def seed_games(self, seeds: Sequence[np.random.SeedSequence]) -> None:
        """Give each game a seed of its own, for the next `reset` without one."""
        for table, span in zip(self.tables, self._spans, strict=True):
            table.seed(seeds[span])
        self.np_random = np.random.default_rng(sealed(seeds[:1], USER_STREAM)[0])
        self._started, self._over = True, True
        self._recorded, self._label = 0, f"simulated-{seeds[0].entropy}"

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Actions (games, agents, parts) -> observations, (games, agents) rewards and endings, and info."""
        if self._over or not self._started:
            raise InputError("Call reset() first: no round is under way.")
        actions, out = self._checked(actions), self._new_results()
        if len(self.tables) == 1:
            endings = [self._step_table(self.tables[0], actions, out)]
        else:
            endings = self._each_table(
                lambda table, span: self._step_table(
                    table, actions[span], Results(*(part[span] for part in out))
                )
            )
        info = self._info(out)
        terminated, truncated = np.zeros((2, *self._shape), bool)
        if any(endings):
            terminated[out.status == TERMINATED], truncated[out.status == TRUNCATED] = True, True
            self._note_endings(endings, info)
        return out.observation, out.reward, terminated, truncated, info

    def _step_table(self, table: Table, actions: np.ndarray, out: Results) -> Endings | None:
        endings = table.play(actions, out)
        if endings and not self.autoreset:
            out.observation[:], out.mask[:], self._over = endings.observation, endings.mask, True
            return endings
        if endings:
            table.restart(endings.games)
        table.observe(out.observation, out.mask)
        return endings

    def _each_table(self, work: Callable[[Table, slice], Value]) -> list[Value]:
        jobs = list(zip(self.tables, self._spans, strict=True))
        if self.threads == 1:
            return [work(*job) for job in jobs]
        others = [_pool(os.getpid(), self.threads - 1).submit(work, *job) for job in jobs[1:]]
        return [work(*jobs[0]), *(future.result() for future in others)]

    def _new_results(self) -> Results:
        return Results(
            self._observations.take(),
            self._masks.take(),
            np.empty(self._shape, np.float32),
            np.empty((*self._shape, len(TALLIES)), np.float32),
            np.empty(self.num_envs, np.int8),
        )

    def _checked(self, given: Any) -> np.ndarray:
        wanted = (*self._shape, len(SIZES))
        try:
            actions = np.asarray(given)
        except ValueError:
            raise InputError(
                f"Actions are ragged; they need the shape {wanted}: games, agents, parts."
            ) from None
        if actions.shape != wanted:
            raise InputError(f"Actions have shape {actions.shape}; they need {wanted}: games, agents, parts.")
        if actions.dtype.kind not in "iu":
            raise InputError(f"Actions are {actions.dtype}; they must be integers.")
        actions = np.ascontiguousarray(actions, np.int64)
        actions = actions if actions.flags.writeable else actions.copy()
        if not in_range(actions):
            game, agent, part = np.argwhere((actions < 0) | (actions >= SIZES))[0]
            raise InputError(
                f"{self.agents[agent]}'s {ACTION_PARTS[part]} is {actions[game, agent, part]} "
                f"in game {game}; it must be from 0 to {SIZES[part] - 1}."
            )
        return actions

    def _info(self, out: Results) -> Info:
        self._mask, self._events = out.mask, out.events
        info = {"alive": out.observation[..., 0] > 0, "action_mask": out.mask, "events": out.events}
        if self.single_image_space is not None:
            info["image"] = np.concatenate(self._each_table(lambda one, _: one.images(one.game.every_game)))
            info["terminal_image"] = info["image"][:0].copy()
        return info | self._no_endings

    @property
    def _no_endings(self) -> Info:
        return _no_endings(len(self.agents), len(self.feature_names), self.single_state_space.shape[0])

    def _note_endings(self, endings: list[Endings | None], info: Info) -> None:
        found = [(ending, span.start) for ending, span in zip(endings, self._spans, strict=True) if ending]
        info["ended"] = np.concatenate([ending.games + first for ending, first in found])
        info["terminal_observation"] = np.concatenate([ending.observation for ending, _ in found])
        if "image" in info:
            info["terminal_image"] = np.concatenate([np.asarray(ending.image) for ending, _ in found])
        info["terminal_state"] = np.concatenate([ending.state for ending, _ in found])
        info["winner"] = np.concatenate([ending.winner for ending, _ in found], dtype=np.int64)
        info["reason"] = _REASONS[np.concatenate([ending.reason for ending, _ in found])]
        for played in (played for ending, _ in found for played in ending.rounds):
            self._rounds.append(numbered(played, self._label, self._recorded))
            self._recorded += 1

    def take_rounds(self) -> Rounds:
        """The rounds that have ended since the last call, in the order of `info["ended"]`."""
        if self.tables[0].recorder is None:
            raise InputError("This env records nothing. Make it with record=True.")
        rounds, self._rounds = Rounds(self._rounds), []
        return rounds

    def abandon(self, games: np.ndarray) -> None:
        """Let the rounds of these games, (games,) bool, end with their next step, unrecorded."""
        for table, span in zip(self.tables, self._spans, strict=True):
            table.ages[games[span]] = ABANDONED

    def action_masks(self) -> np.ndarray:
        """(games, agents, choices) the legal choices of every part of the action, end to end."""
        self._check_started()
        return self._mask

    def events(self) -> np.ndarray:
        """(games, agents, events) how much of each of `event_names` happened in the last step."""
        self._check_started()
        return self._events

    def reward_terms(self) -> np.ndarray:
        """(games, agents, events) what each of `event_names` added to the last reward."""
        return self.events() * self.reward_weights

    def policy(self, bot: Any, side: str) -> Guest:
        """Any bot as a function from `obs[:, teams[side]]` to those agents' actions. It moves nobody itself.

        It begins with the next `reset`, or now if nothing has been stepped since the last.
        """
        return Guest(bot, self._side(side, running=False), self.tables, self._spans)

    def state(self) -> np.ndarray:
        """(games, features) the TRUE state, for central critics. A policy that reads it cheats."""
        self._check_started()
        return np.concatenate([table.game.true_state(table.game.every_game) for table in self.tables])

    def view(self, side: str) -> TeamView:
        """A copy of what `side` can sense now. On several maps, `seen` is padded to the largest."""
        senses = [table.game.senses[self._side(side)] for table in self.tables]
        for one in senses:
            one.update_seen()
        return TeamView(*(_stack(arrays) for arrays in zip(*(one.view for one in senses), strict=True)))

    def belief(self, side: str) -> np.ndarray:
        """(games, opponents, cells) where `side` believes its opponents are; zeros for the dead."""
        minds = [table.minds[self._side(side)] for table in self.tables]
        if not all(minds):
            raise InputError(f"The side {side} has no belief. Make the env with belief=...")
        return _stack([mind.belief.probabilities() for mind in minds if mind])

    def _side(self, side: str, running: bool = True) -> int:
        if side not in self.sides:
            raise InputError(f"There is no side {side!r}. Choose from {', '.join(self.sides)}.")
        if running:
            self._check_started()
        return self.sides.index(side)

    def _check_started(self) -> None:
        if not self.tables[0].observed:
            raise InputError("Call reset() first: no round is under way.")

    def render(self, game: int = 0) -> np.ndarray | None:
        """One game with nothing hidden: an RGB frame, or None after showing it in a window."""
        table, span = next(pair for pair in zip(self.tables, self._spans, strict=True) if game < pair[1].stop)
        return self._renderer.render(table.game, game - span.start)

    def close(self) -> None:
        self._renderer.close()


_REASONS = np.array([*REASONS, "unknown"])  # so that -1, a truncated round, has a name


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= least)


def check_options(options: Any) -> None:
    """`reset` has no options, and ignores none but the one that PettingZoo's own tests give."""
    if options is not None and not (isinstance(options, Mapping) and dict(options) in ({}, {"options": 1})):
        raise InputError(f"reset() takes no options, but got {options!r}. Give settings when making the env.")


def numbered(played: Round, label: str, index: int) -> Round:
    """Simulated rounds are grouped into matches, by which evaluation splits them."""
    return replace(played, match=f"{label}-{index // MATCH_ROUNDS + 1}", number=index % MATCH_ROUNDS + 1)


@cache
def _no_endings(agents: int, features: int, state_features: int) -> Info:
    return {
        "ended": np.zeros(0, np.int64),
        "terminal_observation": np.zeros((0, agents, features), np.float32),
        "terminal_state": np.zeros((0, state_features), np.float32),
        "winner": np.zeros(0, np.int64),
        "reason": _REASONS[:0],
    }


@cache
def _pool(process: int, workers: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(workers)


def _stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    widest = max(array.shape[-1] for array in arrays) if arrays[0].ndim > 1 else 0
    return np.concatenate(
        [
            np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, widest - array.shape[-1])])
            if array.shape[-1] < widest
            else array
            for array in arrays
        ]
    )
