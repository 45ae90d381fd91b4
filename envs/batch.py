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
from numpy.typing import ArrayLike

from .._base.errors import InputError
from .._base.streams import game_seeds, sealed
from ..agents.bot import BotLike
from ..games.defuse.replay import Logs, Replay
from ..games.engine.actions import ACTION_PARTS, MASK_WIDTH, SIZES
from ..games.engine.game import USER_STREAM, Game, in_range
from ..games.engine.rules import CommonRules
from ..games.engine.state import TALLIES
from ..maps import GameMap
from ..rounds.sequence import Rounds
from ..rounds.types import REASONS, Round
from ..senses import TeamView
from .attributes import fixed
from .bot_policy import BotPolicy
from .images import SHAPE
from .options import ActionSpace, Beliefs, Bots, Levels, Maps, check_options
from .players import assign_players
from .rendering import Renderer
from .shard import ABANDONED, TERMINATED, TRUNCATED, Endings, Results, Shard

MATCH_ROUNDS = 20
MAX_GAMES = 2**17
Info = dict[str, Any]
Value = TypeVar("Value")


class BatchEnv:
    """`num_envs` games that step together and reset themselves. `batch_env` describes the arguments."""

    event_names = TALLIES
    rules: CommonRules = fixed()
    game_map: GameMap = fixed()

    def __init__(
        self,
        game_type: type[Game],
        num_envs: int = 64,
        map: Maps | None = None,
        belief: Beliefs | None = None,
        *,
        level: Levels | None = None,
        rules: CommonRules | None = None,
        senses: str = "all",
        bots: Bots | None = None,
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
        self.shards: list[Shard] = []
        self._spans: list[slice] = []
        for game_map, games in zip(maps, np.array_split(np.arange(num_envs), len(maps)), strict=True):
            players = None
            for share in np.array_split(games, min(-(-threads // len(maps)), len(games))):
                game = game_type(game_map, rules, len(share))
                players = players or assign_players(game, belief, senses, bots, play_rounds, logs)
                played, reacting = players.logged(logs)
                replay = Replay(played, game, reacting, share, num_envs) if played else None
                self.shards.append(Shard(game, players, max_steps, record, replay))
                self._spans.append(slice(int(share[0]), int(share[-1]) + 1))
        if len({shard.game.features for shard in self.shards}) > 1:
            raise InputError(
                "The maps differ in their sites, and so in their observations. Give each its own env."
            )
        self._describe(self.shards[0])
        self.np_random = np.random.default_rng()  # for wrappers; the games draw nothing from it
        self.single_image_space = spaces.Box(0, 255, SHAPE, np.uint8) if images else None
        for shard in self.shards if images else ():
            shard.pictured = self.learners
        self._rounds: list[Round] = []
        self._recorded, self._label = 0, ""
        self._started = self._over = False

    def _describe(self, shard: Shard) -> None:
        game = shard.game
        self.game_map, self.agents, self.sides = game.game_map, game.agents, game.sides
        self.teams = dict(zip(game.sides, game.teams, strict=True))
        taken = [slot for assigned in shard.players.assignments for slot in assigned.slots]
        self.learners = np.setdiff1d(
            np.arange(len(game.agents)), taken + (shard.replay.followers if shard.replay else [])
        )
        self.observation_slices, self.feature_names = dict(game.layout.slices), list(game.layout.names)
        self.single_observation_space = spaces.Box(-1.0, 1.0, (game.features,), np.float32)
        self.single_action_space = ActionSpace(SIZES)
        self.single_state_space = spaces.Box(
            -1.0, 1.0, game.true_state(game.every_game[:1]).shape[1:], np.float32
        )
        self._shape = (self.num_envs, len(game.agents))

    @property
    def reward_weights(self) -> np.ndarray:
        """(events,) what each of `event_names` pays. Assign all of them, or a dict of some by name."""
        weights = self.shards[0].game.reward_weights.copy()
        weights.flags.writeable = False  # a change in place would reach no game
        return weights

    @reward_weights.setter
    def reward_weights(self, given: ArrayLike | Mapping[str, float]) -> None:
        if isinstance(given, Mapping):
            given = list((dict(zip(TALLIES, self.reward_weights, strict=True)) | dict(given)).values())
        try:
            weights = np.array(given, np.float32)
        except (TypeError, ValueError):
            weights = np.zeros(0, np.float32)
        if weights.shape != (len(TALLIES),) or not np.isfinite(weights).all():
            raise InputError(f"reward_weights needs a number for each of {', '.join(TALLIES)}, and no more.")
        for shard in self.shards:
            shard.game.reward_weights = weights

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[np.ndarray, Info]:
        """Begin a new round in every game. Without a `seed`, the random streams go on.

        `options` must be empty. Returns observations (games, agents, features) and an info like that of
        `step`.
        """
        check_options(options)
        if seed is not None or not self._started:
            if seed is not None and not _is_whole(seed, 0):
                raise InputError(f"The seed is {seed!r}; it must be a whole number of at least 0.")
            self.seed_games(game_seeds(None if seed is None else int(seed), self.num_envs))
        out = self._new_results()
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.restart(shard.game.every_game)
            shard.observe(out.observation[span], out.mask[span])
        self._over, out.events[:] = False, 0.0
        return out.observation, self._info(out)

    def seed_games(self, seeds: Sequence[np.random.SeedSequence]) -> None:
        """Give each game its own of `seeds`, for the next `reset` without one."""
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.seed(seeds[span])
        self.np_random = np.random.default_rng(sealed(seeds[:1], USER_STREAM)[0])
        self._started, self._over = True, True
        self._recorded, self._label = 0, f"simulated-{seeds[0].entropy}"

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Play one step of every game. A game whose round ends begins the next.

        Args:
            actions: (games, agents, 7) integers. Those of agents whom bots or logs move are ignored.

        Returns:
            Observations (games, agents, features); rewards, terminations and truncations, each (games,
                agents); and an info. That has `alive`, `action_mask` and `events` by game and agent, the
                indices of the games that `ended`, and for each of those `winner`, `reason`,
                `terminal_observation` and `terminal_state`.
        """
        if self._over or not self._started:
            raise InputError("Call reset() first: no round is under way.")
        actions, out = self._checked(actions), self._new_results()
        if len(self.shards) == 1:
            endings = [self._step_shard(self.shards[0], actions, out)]
        else:
            endings = self._each_shard(
                lambda shard, span: self._step_shard(
                    shard, actions[span], Results(*(part[span] for part in out))
                )
            )
        info = self._info(out)
        terminated, truncated = np.zeros((2, *self._shape), bool)
        if any(endings):
            terminated[out.status == TERMINATED], truncated[out.status == TRUNCATED] = True, True
            self._note_endings(endings, info)
        return out.observation, out.reward, terminated, truncated, info

    def _step_shard(self, shard: Shard, actions: np.ndarray, out: Results) -> Endings | None:
        endings = shard.play(actions, out)
        if endings and not self.autoreset:
            out.observation[:], out.mask[:], self._over = endings.observation, endings.mask, True
            return endings
        if endings:
            shard.restart(endings.games)
        shard.observe(out.observation, out.mask)
        return endings

    def _each_shard(self, work: Callable[[Shard, slice], Value]) -> list[Value]:
        jobs = list(zip(self.shards, self._spans, strict=True))
        if self.threads == 1:
            return [work(*job) for job in jobs]
        others = [_pool(os.getpid(), self.threads - 1).submit(work, *job) for job in jobs[1:]]
        return [work(*jobs[0]), *(future.result() for future in others)]

    def _new_results(self) -> Results:
        return Results(
            np.empty((*self._shape, len(self.feature_names)), np.float32),
            np.empty((*self._shape, MASK_WIDTH), np.bool_),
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
            info["image"] = np.concatenate(self._each_shard(lambda one, _: one.images(one.game.every_game)))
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
        if self.shards[0].recorder is None:
            raise InputError("This env records nothing. Make it with record=True.")
        rounds, self._rounds = Rounds(self._rounds), []
        return rounds

    def abandon(self, games: np.ndarray) -> None:
        """Let the rounds of `games`, (games,) bool, end with their next step, unrecorded."""
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.ages[games[span]] = ABANDONED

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

    def policy(self, bot: BotLike, side: str) -> BotPolicy:
        """`bot` as a function from the observations of `side`, `obs[:, teams[side]]`, to its actions.

        It moves nobody itself. It begins with the next `reset`, or now if no step has followed the last.
        """
        return BotPolicy(bot, self._side(side, running=False), self.shards, self._spans, play_rounds)

    def state(self) -> np.ndarray:
        """(games, features) the TRUE state, for central critics. A policy that reads it cheats."""
        self._check_started()
        return np.concatenate([shard.game.true_state(shard.game.every_game) for shard in self.shards])

    def view(self, side: str) -> TeamView:
        """A copy of what `side` can sense now. On several maps, `seen` is padded to the largest."""
        senses = [shard.game.senses[self._side(side)] for shard in self.shards]
        for one in senses:
            one.update_seen()
        return TeamView(*(_stack(arrays) for arrays in zip(*(one.view for one in senses), strict=True)))

    def belief(self, side: str) -> np.ndarray:
        """(games, opponents, cells) where `side` believes its opponents are; zeros for the dead."""
        beliefs_by_side = [shard.beliefs_by_side[self._side(side)] for shard in self.shards]
        if not all(beliefs_by_side):
            raise InputError(f"The side {side} has no belief. Make the env with belief=...")
        return _stack([side_belief.belief.probabilities() for side_belief in beliefs_by_side if side_belief])

    def _side(self, side: str, running: bool = True) -> int:
        if side not in self.sides:
            raise InputError(f"There is no side {side!r}. Choose from {', '.join(self.sides)}.")
        if running:
            self._check_started()
        return self.sides.index(side)

    def _check_started(self) -> None:
        if not self.shards[0].observed:
            raise InputError("Call reset() first: no round is under way.")

    def render(self, game: int = 0) -> np.ndarray | None:
        """The `game` of this index, with nothing hidden: an RGB frame, or None once shown in a window."""
        shard, span = next(pair for pair in zip(self.shards, self._spans, strict=True) if game < pair[1].stop)
        return self._renderer.render(shard.game, game - span.start)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


_REASONS = np.array([*REASONS, "unknown"])  # so that -1, a truncated round, has a name


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= least)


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


def play_rounds(
    game_type: type[Game],
    game_map: GameMap,
    rules: CommonRules,
    bots: Any,
    indices: range,
    seed: int,
    options: dict[str, Any] | None = None,
) -> Rounds:
    batch = BatchEnv(game_type, len(indices), game_map, rules=rules, bots=bots, record=True, **options or {})
    if len(batch.learners):
        raise InputError(f"No bot plays {batch.agents[batch.learners[0]]}. Name one for every side.")
    batch.seed_games(game_seeds(seed, len(indices), indices.start))
    batch.reset()
    idle = np.zeros((len(indices), len(batch.agents), len(SIZES)), np.int64)
    first: dict[int, Round] = {}
    while len(first) < len(indices):
        ended = batch.step(idle)[-1]["ended"].tolist()
        first = dict(zip(ended, batch.take_rounds(), strict=True)) | first if ended else first
    teams = "-".join(dict.fromkeys(player.team for player in first[0].players))
    return Rounds(
        numbered(first[game], f"simulated-{teams}-{seed}", index) for game, index in enumerate(indices)
    )
