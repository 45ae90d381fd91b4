"""`BatchEnv`, the vectorised env of many games, which every adapter wraps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from .._base.errors import InputError
from .._base.streams import game_seeds, sealed
from .._base.threads import share_jobs, standing_helpers
from ..agents.bot import BotLike
from ..games.control.choices import check_layout
from ..games.defuse.replay import Logs
from ..games.engine.game import CHANGE_STREAM, USER_STREAM, Game
from ..games.engine.rules import CommonRules
from ..games.recording import numbered
from ..maps import GameMap
from ..rounds.sequence import Rounds
from ..rounds.types import REASONS, Round
from ..senses import TeamView
from .attributes import fixed
from .checking import checked_batch
from .options import Beliefs, Bots, Levels, Maps, ScenarioLike, action_sizes, action_space
from .playouts import play_out
from .rendering import Renderer
from .results import Buffers, Results, result_kinds, results_in
from .rewards import Reward, Transition, checked_weights, own_reward
from .setups import Setup, changed_setup, checked_options, first_setup
from .shards.bot_policy import BotPolicy
from .shards.images import SHAPE
from .shards.shard import ABANDONED, Endings, Shard
from .shards.sharding import Sharding, make_placer
from .tasks import Task

MAX_GAMES = 2**17
Info = dict[str, Any]
Value = TypeVar("Value")


class BatchEnv:
    """A vectorised env of `num_envs` games that step together and reset themselves.

    `batch_env` makes one, and describes the arguments.
    """

    rules: CommonRules = fixed("_game.rules")
    game_map: GameMap = fixed("_game.game_map")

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
        task: str | Task | None = None,
        scenario: ScenarioLike | None = None,
        actions: str = "multidiscrete",
        observe_masks: bool = False,
        reward: Reward | None = None,
    ) -> None:
        for name, value in (("num_envs", num_envs), ("threads", threads), ("max_steps", max_steps)):
            if not (_is_whole(value, 1) or (name, value) == ("max_steps", None)):
                raise InputError(f"{name} is {value!r}; it must be a whole number of at least 1.")
        if num_envs > MAX_GAMES:
            raise InputError(f"num_envs is {num_envs:,}; a batch holds at most {MAX_GAMES:,} games.")
        if not autoreset and num_envs > 1:
            raise InputError("autoreset=False needs num_envs=1.")
        check_layout(actions)
        self.num_envs, self.threads, self.autoreset = int(num_envs), threads, autoreset
        self._setup = first_setup(
            game_type, task, bots, map=map, level=level, rules=rules, logs=logs, scenario=scenario
        )
        self._sharding = Sharding(
            game_type,
            self.num_envs,
            threads,
            belief,
            senses,
            max_steps,
            record,
            actions == "discrete",
            images,
        )
        self.shards, self._spans = self._sharding.make(self._setup, play_rounds)
        self.render_mode, self._renderer = render_mode, Renderer(render_mode, self.rules.step)
        self._describe(actions, images, observe_masks)
        self.np_random = np.random.default_rng()  # for wrappers; the games draw nothing from it
        self._own_weights: dict[str, float] = {}
        self._reward_function = reward if callable(reward) else None
        if reward is not None and not callable(reward):
            self.reward_weights = reward
        self._rounds: list[Round] = []
        self._recorded, self._label = 0, ""
        self._started = self._over = False

    @property
    def _game(self) -> Game:
        return self.shards[0].game

    def _describe(self, actions: str, images: bool, observe_masks: bool) -> None:
        game = self._game
        self.agents, self.sides, self.learners = game.agents, game.sides, self.shards[0].learners
        self.teams, self.event_names = dict(zip(game.sides, game.teams, strict=True)), game.event_names
        self.observation_slices, self.feature_names = dict(game.layout.slices), list(game.layout.names)
        self.single_observation_space = spaces.Box(-1.0, 1.0, (game.features,), np.float32)
        self.single_action_space, self.action_names = action_space(actions, self.feature_names)
        self.single_state_space = spaces.Box(
            -1.0, 1.0, game.true_state(game.every_game[:1]).shape[1:], np.float32
        )
        self._shape, self._sizes = (self.num_envs, len(game.agents)), action_sizes(self.single_action_space)
        self._mask_width = int(self._sizes.sum())
        widths = game.features, self._mask_width, len(self.event_names)
        self._kinds = result_kinds(self._shape, *widths)
        self.single_image_space = spaces.Box(0, 255, SHAPE, np.uint8) if images else None
        extras = {
            "image": self.single_image_space,
            "action_mask": observe_masks and spaces.Box(0, 1, (self._mask_width,), np.int8),
        }
        # The entries of the info that adapters put into observations.
        self.extra_spaces = {key: space for key, space in extras.items() if isinstance(space, spaces.Box)}

    @property
    def reward_weights(self) -> np.ndarray:
        """(events,) what each of `event_names` pays. Assign all of them, or a dict of some by name."""
        weights = self.shards[0].game.reward_weights.copy()
        weights.flags.writeable = False  # a change in place would reach no game
        return weights

    @reward_weights.setter
    def reward_weights(self, given: ArrayLike | Mapping[str, float]) -> None:
        """The reward for each of `event_names`, (events,). Assign all weights, or a dict of some."""
        weights = checked_weights(given, self.event_names, self.reward_weights)
        named = dict(zip(self.event_names, weights.tolist(), strict=True))
        self._own_weights |= {name: named[name] for name in (given if isinstance(given, Mapping) else named)}
        for shard in self.shards:
            shard.game.reward_weights = weights

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None, out: Buffers | None = None
    ) -> tuple[np.ndarray, Info]:
        """Begin a new round in every game.

        Args:
            seed: seeds every game's random streams. With None, they continue.
            options: may have a "task", "bots" and a "scenario", which hold until they are changed again.
            out: arrays to fill, as for `step`.

        Returns:
            Observations (games, agents, features), and an info like that of `step`.
        """
        if seed is not None and not _is_whole(seed, 0):
            raise InputError(f"The seed is {seed!r}; it must be a whole number of at least 0.")
        results = results_in(out, self._kinds)
        if options := checked_options(options):
            self._change(options)
        if seed is not None or not self._started:
            self.seed_games(game_seeds(None if seed is None else int(seed), self.num_envs))
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.reset(Results(*[part[span] for part in results]))
        self._over = False
        if self._reward_function:
            self._before = results.observation.copy()
        return results.observation, self._info(results)

    def _change(self, options: dict[str, Any]) -> None:
        """Apply the options of `reset`. If they are refused, the env stays as it was."""
        setup = changed_setup(type(self._game), self._setup, options)
        team = self.teams[setup.task.side] if setup.task and "task" in options else slice(0, len(self.agents))
        if not all(team.start <= slot < team.stop for slot in self.learners):
            raise InputError("That task is for other learners than this env's. Make a new env.")
        if setup.task is self._setup.task and setup.bots == self._setup.bots:
            self._change_scenario(setup)
        else:
            self._replace_shards(*self._sharding.make(setup, play_rounds))
        self._setup = setup

    def _change_scenario(self, setup: Setup) -> None:
        placers = [make_placer(setup, shard.game, shard.replay) for shard in self.shards]
        before = {id(shard.players): shard.players for shard in self.shards}  # a map's shards share theirs
        after = {key: players.in_setup(setup) for key, players in before.items()}
        for shard, placer in zip(self.shards, placers, strict=True):
            shard.placer, shard.players = placer, after[id(shard.players)]
        if self._started and any(after[key].fitter.differs(before[key].fitter) for key in before):
            self.seed_games(sealed([seed for shard in self.shards for seed in shard.seeds], CHANGE_STREAM))

    def _replace_shards(self, shards: list[Shard], spans: list[slice]) -> None:
        if shards[0].game.features != self._game.features or list(shards[0].learners) != list(self.learners):
            raise InputError("These options would change who learns, or what they observe. Make a new env.")
        seeds = [seed for shard in self.shards for seed in shard.seeds]
        for bot_policy in (one for shard in self.shards for one in shard.bot_policies):
            bot_policy.leave()
        self.shards, self._spans = shards, spans
        self.reward_weights = self._own_weights
        if seeds:
            self.seed_games(sealed(seeds, CHANGE_STREAM))

    def seed_games(self, seeds: Sequence[np.random.SeedSequence]) -> None:
        """Seed each game with its own entry of `seeds`, for a following `reset` that has no seed."""
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.seed(seeds[span])
        self.np_random = np.random.default_rng(sealed(seeds[:1], USER_STREAM)[0])
        self._started, self._over = True, True
        self._recorded, self._label = 0, f"simulated-{seeds[0].entropy}"

    def step(
        self, actions: ArrayLike, out: Buffers | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Play one step of every game. A game whose round ends begins the next.

        Args:
            actions: (games, agents, 7) integers, or (games, agents) if they are discrete. Those of
                agents whom bots or logs move are ignored.
            out: contiguous arrays of your own to fill and return in place of new ones, by any of the names
                "observation", "reward", "terminated", "truncated", "alive", "action_mask" and "events".

        Returns:
            Observations (games, agents, features); rewards, terminations and truncations, each (games,
                agents); and an info. That has `alive`, `action_mask` and `events` by game and agent, the
                indices of the games that `ended`, and for each of those `winner`, `reason`,
                `terminal_observation`, `terminal_action_mask` and `terminal_state`.
        """
        if self._over or not self._started:
            raise InputError("Call reset() first: no round is under way.")
        chosen = checked_batch(actions, self.num_envs, self.agents, self._sizes)
        results = results_in(out, self._kinds)
        if len(self.shards) == 1:
            endings = [self.shards[0].step(chosen, results, self.autoreset)]
        else:
            endings = self._each_shard(
                lambda shard, span: shard.step(chosen[span], Results(*[part[span] for part in results]), True)
            )
        info = self._info(results)
        if any(endings):
            self._over = not self.autoreset
            self._note_endings(endings, info)
        if self._reward_function:
            results.reward[:] = own_reward(self._reward_function, self._transition(results, info))
        return results.observation, results.reward, results.terminated, results.truncated, info

    def _transition(self, out: Results, info: Info) -> Transition:
        before, self._before = self._before, out.observation.copy()
        after, state = out.observation.copy(), self.state()
        after[info["ended"]], state[info["ended"]] = info["terminal_observation"], info["terminal_state"]
        events = dict(zip(self.event_names, np.moveaxis(out.events.copy(), -1, 0), strict=True))
        return Transition(
            events, out.reward.copy(), before, after, state, (out.terminated | out.truncated)[:, 0]
        )

    def _each_shard(self, work: Callable[[Shard, slice], Value]) -> list[Value]:
        jobs = zip(self.shards, self._spans, strict=True)
        return share_jobs(lambda job: work(*job), jobs, standing_helpers(self.threads - 1))

    def _info(self, out: Results) -> Info:
        self._mask, self._events = out.action_mask, out.events
        info = {"alive": out.alive, "action_mask": out.action_mask, "events": out.events}
        if self.single_image_space is not None:
            images = info["image"] = np.zeros((*self._shape, *SHAPE), np.uint8)
            self._each_shard(lambda shard, span: shard.images(shard.game.every_game, images[span]))
            info["terminal_image"] = info["image"][:0].copy()
        return info | self._no_endings

    @property
    def _no_endings(self) -> Info:
        return _no_endings(
            len(self.agents), len(self.feature_names), self._mask_width, self.single_state_space.shape[0]
        )

    def _note_endings(self, endings: list[Endings | None], info: Info) -> None:
        found = [(ending, span.start) for ending, span in zip(endings, self._spans, strict=True) if ending]
        info["ended"] = np.concatenate([ending.games + first for ending, first in found])
        info["terminal_observation"] = np.concatenate([ending.observation for ending, _ in found])
        info["terminal_action_mask"] = np.concatenate([ending.mask for ending, _ in found])
        if "image" in info:
            info["terminal_image"] = np.concatenate([np.asarray(ending.image) for ending, _ in found])
        info["terminal_state"] = np.concatenate([ending.state for ending, _ in found])
        info["winner"] = np.concatenate([ending.winner for ending, _ in found], dtype=np.int64)
        info["reason"] = _REASONS[np.concatenate([ending.reason for ending, _ in found])]
        for played in (played for ending, _ in found for played in ending.rounds):
            self._rounds.append(numbered(played, self._label, self._recorded))
            self._recorded += 1

    def take_rounds(self) -> Rounds:
        """Return the rounds that have ended since the last call, in the order of `info["ended"]`."""
        if self.shards[0].recorder is None:
            raise InputError("This env records nothing. Make it with record=True.")
        rounds, self._rounds = Rounds(self._rounds), []
        return rounds

    def abandon(self, games: np.ndarray) -> None:
        """Truncate the rounds of `games`, (games,) bool, at their next step, without recording them."""
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.round_steps[games[span]] = ABANDONED

    def take_over(self, agents: ArrayLike) -> None:
        """Make `agents`, (games, agents) bool, obey the actions given to `step` instead of their bots.

        The bots keep running, and resume whichever agents the next call leaves out. Seeding hands all back.
        """
        self._check_started()
        taken = np.asarray(agents)
        if taken.shape != self._shape or taken.dtype != bool or self.shards[0].discrete:
            raise InputError(f"take_over needs an array of {self._shape} Booleans, and seven-part actions.")
        for shard, span in zip(self.shards, self._spans, strict=True):
            shard.take_over(taken[span])

    def action_masks(self) -> np.ndarray:
        """Return the legal actions, (games, agents, choices) bool, with the parts' masks concatenated."""
        self._check_started()
        return self._mask

    def events(self) -> np.ndarray:
        """Return how much of each of `event_names` happened in the last step, (games, agents, events)."""
        self._check_started()
        return self._events

    def reward_terms(self) -> np.ndarray:
        """Return what each of `event_names` added to the last reward, (games, agents, events)."""
        return self.events() * self.reward_weights

    def take_luck(self) -> np.ndarray:
        """Return the control variates of gunfire since the last call, and zero them.

        Each is the sum, over shots, of outcome - E[outcome | the state when it was fired]. Its mean is 0
        under any policy, so a learner may subtract any multiple of it from its rewards to reduce their
        variance without bias. It is privileged information, which a policy must not observe.

        Returns:
            (games, agents, 4), for `damage_dealt`, `damage_taken`, `kills` and `deaths`.
        """
        variates = np.concatenate([shard.game.state.control_variates for shard in self.shards])
        for shard in self.shards:
            shard.game.state.control_variates[:] = 0.0
        return variates

    def policy(self, bot: BotLike, side: str) -> BotPolicy:
        """Return `bot` as a function from the observations of `side`, `obs[:, teams[side]]`, to actions.

        It moves nobody itself. It begins with the next `reset`, or now if no step has followed the last.
        """
        return BotPolicy(bot, self._side(side, running=False), self.shards, self._spans)

    def state(self) -> np.ndarray:
        """Return the true state, (games, features), for a centralised critic. A policy must not read it."""
        self._check_started()
        return np.concatenate([shard.game.true_state(shard.game.every_game) for shard in self.shards])

    def view(self, side: str) -> TeamView:
        """Return a copy of what `side` can sense now. On several maps, `seen` is padded to the largest."""
        senses = [shard.game.senses[self._side(side)] for shard in self.shards]
        for one in senses:
            one.update_seen()
        return TeamView(*(_stack(arrays) for arrays in zip(*(one.view for one in senses), strict=True)))

    def belief(self, side: str) -> np.ndarray:
        """Return the belief of `side` as probabilities, (games, opponents, cells), 0 for the dead."""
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
        """Draw the `game` of this index with nothing hidden. Returns an RGB frame, or None with a window."""
        shard, span = next(pair for pair in zip(self.shards, self._spans, strict=True) if game < pair[1].stop)
        return self._renderer.render(shard.game, game - span.start)

    def close(self) -> None:
        """Close the window, if there is one."""
        self._renderer.close()


_REASONS = np.array([*REASONS, "unknown"])  # so that -1, a truncated round, has a name


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool) and bool(value >= least)


@cache
def _no_endings(agents: int, features: int, choices: int, state_features: int) -> Info:
    return {
        "ended": np.zeros(0, np.int64),
        "terminal_observation": np.zeros((0, agents, features), np.float32),
        "terminal_action_mask": np.zeros((0, agents, choices), bool),
        "terminal_state": np.zeros((0, state_features), np.float32),
        "winner": np.zeros(0, np.int64),
        "reason": _REASONS[:0],
    }


def _stack(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenate the shards' arrays, padding the last axis with zeros to the widest."""
    widest = max(array.shape[-1] for array in arrays) if arrays[0].ndim > 1 else 0
    return np.concatenate(
        [
            np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, widest - array.shape[-1])])
            if array.shape[-1] < widest
            else array
            for array in arrays
        ]
    )


play_rounds = partial(play_out, BatchEnv)
