"""The functions that every env module has, made once for all of the games, and their registered ids."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import update_wrapper
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import gymnasium
import pettingzoo

from ...games.catalogue import GAMES
from ...games.defuse.replay import Logs
from ...games.engine.game import Game
from ...games.engine.rules import CommonRules
from ..batch import BatchEnv
from ..options import Beliefs, Bots, Levels, Maps, ScenarioLike
from ..rewards import Reward
from ..tasks import Task
from .aec import AECEnv, OrderedEnv
from .parallel import ParallelEnv

if TYPE_CHECKING:
    from .sb3 import SB3VecEnv


Parameters = ParamSpec("Parameters")
Inner = TypeVar("Inner")
Outer = TypeVar("Outer")

_ARGUMENTS = """
    map: a bundled name, a path or a `GameMap`; by default the game's own. A batch also takes a list,
        whose maps share the games equally.
    belief: where each side believes its opponents are, summed up in the observation's `threat` and
        `places`. It is a model's name ("tactical", "hsmm", "pf", "clock"), which is fitted on scripted
        play from the env's starts, a stored belief's path, or a predictor; or a dict of them by side. None
        leaves zeros. Bots that bring no belief observe it too.
    level: in the course, a level from 1 to 100 in place of `map`.
    rules: a `Rules`, `DeathmatchRules` or `CourseRules`. A step is `rules.step` seconds, 0.5 by default.
    senses: "all", or "sight" for no sounds and no kill feed, for learners and bots alike.
    bots: the players that bots control, by side or agent, as in {"ct": "scripted"}: a built-in name, a
        stored bot's path, a `Bot`, a policy function or a Stable-Baselines3 model. The rest are learners.
    images: give each learner a top-down image of the map around them too, (6, 44, 44) uint8.
    max_steps: a cap, in steps, that truncates rounds.
    record: keep each finished round for `take_rounds()`.
    logs: a `Logs`, to start from logged rounds and let players follow their tracks.
    render_mode: None, "rgb_array" or "human".
    threads: how many threads share the games.
    task: in defuse, a name of `TASKS` or a `Task`. It sets the map, rules, opponent and starts.
    scenario: in defuse, a `Scenario` or a dict of its fields: who starts where, the bomb and the clock.
    actions: "multidiscrete", or "discrete" for one of the choices that `action_names` lists.
    observe_masks: make each observation a dict, with its "action_mask" beside the "observation". For
        RLlib, PettingZoo's and Gymnasium's envs also give that as "observations".
    reward: a dict of weights for some of `event_names`, or a function from a `Transition` to rewards.

An observation is (features,) float32 in [-1, 1], and `feature_names` names each feature. An action is by
default seven integers, one for each of `fogstrike.games.ACTION_PARTS`, and zeros do nothing. Its action
mask concatenates those of the parts. An episode is one round, and the dead stay until it ends.
"""


def _documented(method: Callable[Parameters, Inner]) -> Callable[Parameters, Inner]:
    """End the docstring, whose last section is its `Args`, with the arguments that all envs take."""
    method.__doc__ = inspect.cleandoc(method.__doc__ or "") + _ARGUMENTS
    return method


def _adapted(
    make: Callable[Parameters, Inner], adapt: Callable[[Inner], Outer]
) -> Callable[Parameters, Outer]:
    """Make a function with the name, summary and result of `adapt`, and the arguments of `make`."""

    def made(*arguments: Parameters.args, **options: Parameters.kwargs) -> Outer:
        return adapt(make(*arguments, **options))

    update_wrapper(made, make)
    made.__name__ = adapt.__name__.lstrip("_")
    made.__qualname__ = f"Factories.{made.__name__}"
    made.__doc__ = f"{adapt.__doc__}\n\nArgs:{(make.__doc__ or '').partition('Args:')[2]}"
    made.__annotations__ = make.__annotations__ | {"return": adapt.__annotations__["return"]}
    vars(made)["__signature__"] = inspect.signature(make).replace(
        return_annotation=made.__annotations__["return"]
    )
    return made


def _raw_env(parallel: ParallelEnv) -> AECEnv:
    """Make one game in PettingZoo's turn-by-turn (AEC) API, with no wrapper."""
    return AECEnv(parallel)


def _env(parallel: ParallelEnv) -> OrderedEnv:
    """Make one game in PettingZoo's turn-by-turn (AEC) API, wrapped to catch calls out of order."""
    return OrderedEnv(AECEnv(parallel))


def _vec_env(batch: BatchEnv) -> SB3VecEnv:
    """Make `num_envs` games as a Stable-Baselines3 `VecEnv`, with a slot for each learner. It loads torch."""
    from .sb3 import SB3VecEnv

    return SB3VecEnv(batch)


class Factories:
    """Makes one game's envs."""

    def __init__(self, game_type: type[Game]) -> None:
        self._game_type = game_type

    @_documented
    def batch_env(
        self,
        num_envs: int = 64,
        map: Maps | None = None,
        belief: Beliefs | None = None,
        *,
        level: Levels | None = None,
        rules: CommonRules | None = None,
        senses: str = "all",
        bots: Bots | None = None,
        images: bool = False,
        max_steps: int | None = None,
        record: bool = False,
        logs: Logs | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        autoreset: bool = True,
        task: str | Task | None = None,
        scenario: ScenarioLike | None = None,
        actions: str = "multidiscrete",
        observe_masks: bool = False,
        reward: Reward | None = None,
    ) -> BatchEnv:
        """Make a vectorised env of `num_envs` games, which step together and reset themselves.

        `reset(seed)` gives observations (games, agents, features) and an info. `step(actions)` takes
        (games, agents, 7), and gives observations, then rewards, terminations and truncations, each
        (games, agents), and an info with `alive`, `action_mask`, and the games that `ended`.

        Args:
            num_envs: how many games, 131,072 at most.
            autoreset: with False, which needs one game, a finished round stays until `reset`.
        """
        return BatchEnv(self._game_type, **_without_self(locals()))

    @_documented
    def parallel_env(
        self,
        map: Maps | None = None,
        belief: Beliefs | None = None,
        *,
        level: Levels | None = None,
        rules: CommonRules | None = None,
        senses: str = "all",
        bots: Bots | None = None,
        images: bool = False,
        max_steps: int | None = None,
        record: bool = False,
        logs: Logs | None = None,
        render_mode: str | None = None,
        threads: int = 1,
        max_cycles: int | None = None,
        task: str | Task | None = None,
        scenario: ScenarioLike | None = None,
        actions: str = "multidiscrete",
        observe_masks: bool = False,
        reward: Reward | None = None,
    ) -> ParallelEnv:
        """Make one game in PettingZoo's parallel API. Agents are named by side and slot, as in "ct_4".

            observations, infos = env.reset(seed=0)
            while env.agents:
                actions = {agent: env.action_space(agent).sample() for agent in env.agents}
                observations, rewards, terminations, truncations, infos = env.step(actions)

        Each info has `alive`, `events`, `winner` and, unless the observation has it, `action_mask`.

        Args:
            max_cycles: PettingZoo's name for `max_steps`.
        """
        return ParallelEnv(self._game_type, **_without_self(locals()))

    raw_env, env = _adapted(parallel_env, _raw_env), _adapted(parallel_env, _env)
    vec_env = _adapted(batch_env, _vec_env)


def _without_self(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "self"}


def register_games() -> None:
    for game in GAMES:
        gymnasium.register(
            f"{game.capitalize()}-v0",
            entry_point=f"{__package__}.gym_env:GymEnv",
            vector_entry_point=f"{__package__}.gym_vector:GymVectorEnv",
            kwargs={"game": game},
        )
        if hasattr(pettingzoo, "register"):  # older versions have no registry
            for api, factory in (("aec", "env"), ("parallel", "parallel_env")):
                pettingzoo.register(api, f"fogstrike/{game}-v0", getattr(Factories(GAMES[game]), factory))
