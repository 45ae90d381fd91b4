"""An env's maps, rules, bots and starts: from its arguments, and then from the options of `reset`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._base.errors import InputError
from ..games.defuse.game import Defuse
from ..games.defuse.replay import Logs
from ..games.engine.game import Game
from ..games.engine.rules import CommonRules
from ..maps import GameMap
from .tasks import Task, task_named

RESET_OPTIONS = ("task", "bots", "scenario")


@dataclass(frozen=True)
class Setup:
    maps: list[GameMap]
    rules: CommonRules
    bots: Mapping[str, Any]  # by side or agent
    logs: Logs | None
    scenario: Any
    task: Task | None

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number who play on each side. A task may leave some of the env's agents out."""
        return tuple((self.task.rules if self.task else self.rules).sides().values())


def first_setup(game_type: type[Game], task: Any, bots: Any, **given: Any) -> Setup:
    """Build the setup from an env's arguments. `given` has map, level, rules, logs and scenario."""
    _check_game(game_type, {"task": task, **given})
    if task is not None:
        for name in (name for name, value in given.items() if value is not None):
            raise InputError(
                f"A task has its own {name}. For a variant, give task=replace(TASKS[name], ...)."
            )
        setup = _of_task(task_named(task))
        return replace(setup, bots=_merged(setup, bots))
    rules = game_type.rules_type() if given["rules"] is None else given["rules"]
    if not isinstance(rules, game_type.rules_type):
        raise InputError(f"rules is {rules!r}; {game_type.name} takes a {game_type.rules_type.__name__}.")
    setup = Setup(
        game_type.choose_maps(given["map"], given["level"]), rules, {}, given["logs"], given["scenario"], None
    )
    return replace(setup, bots=_merged(setup, bots))


def changed_setup(game_type: type[Game], setup: Setup, options: Mapping[str, Any]) -> Setup:
    _check_game(game_type, options)
    if "task" in options:
        new, own = _of_task(task_named(options["task"])), setup.rules.sides()
        if any(needed > size for needed, size in zip(new.sizes, own.values(), strict=True)):
            raise InputError(
                f"The task is {new.sizes[0]} against {new.sizes[1]}, and this env has {own['t']} against "
                f"{own['ct']}. Make the env with the largest task of the curriculum."
            )
        rules = replace(new.rules, **{f"{side}_players": size for side, size in own.items()})  # type: ignore[arg-type]
        setup = replace(new, rules=rules, bots=_merged(setup, new.bots))
    scenario = options.get("scenario", setup.scenario)
    return replace(setup, bots=_merged(setup, options.get("bots")), scenario=scenario)


def checked_options(options: Any) -> dict[str, Any]:
    """Check the options of `reset`. Only the dummy one of PettingZoo's own tests is ignored."""
    if options is None or options == {"options": 1}:
        return {}
    if not isinstance(options, Mapping) or options.keys() - set(RESET_OPTIONS):
        raise InputError(f"The options of reset() are {', '.join(RESET_OPTIONS)}, but it got {options!r}.")
    return dict(options)


def _check_game(game_type: type[Game], given: Mapping[str, Any]) -> None:
    for name in ("task", "scenario"):
        if given.get(name) is not None and game_type is not Defuse:
            raise InputError(f"Only defuse takes a {name}. Leave it out for {game_type.name}.")


def _of_task(task: Task) -> Setup:
    return Setup(
        [task.game_map()], task.rules, {task.other_side: task.opponent}, task.logs(), task.scenario, task
    )


def _merged(setup: Setup, given: Any) -> Mapping[str, Any]:
    """Merge `given` into the setup's bots. A side's bot replaces that side's others, but not its learners."""
    if given is None:
        return setup.bots
    given = given if isinstance(given, Mapping) else dict.fromkeys(setup.rules.sides(), given)
    return {
        name: bot for name, bot in setup.bots.items() if bot is None or name.rpartition("_")[0] not in given
    } | dict(given)
