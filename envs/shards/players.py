"""Who plays each slot, and with what belief and senses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.errors import InputError
from ...agents.custom import ENVS_BELIEF
from ...agents.defuse.logged import NEEDS_ROUNDS, Logged
from ...agents.registry import load_bot
from ...agents.seating import BotAssignment
from ...games.defuse.game import Defuse
from ...games.defuse.replay import Logs
from ...games.engine.game import Game
from ...predictors.protocol import Predictor
from ...rounds import read_rounds
from ...senses.sensing import check_senses
from ..setups import Setup
from ..tasks import Task
from .beliefs import PlayRounds, resolve_belief
from .rehearsals import rehearse


@dataclass(frozen=True)
class Players:
    senses: list[str]  # by side
    beliefs: list[Predictor | None]  # by side: what its learners observe
    assignments: list[BotAssignment]

    def logged(self, logs: Logs | None) -> tuple[Logs | None, list[int]]:
        """The logs that the games play, which `logged` may bring with it, and the slots that it moves."""
        found = [(one.bot, one.slots) for one in self.assignments if isinstance(one.bot, Logged)]
        brought = [bot.rounds for bot, _ in found if bot.rounds is not None]
        if found and logs is None and not brought:
            raise InputError(NEEDS_ROUNDS)
        logs = logs or (Logs(brought[0]) if brought else None)
        given = [read_rounds(logs.rounds), *brought] if logs and brought else []
        if len({tuple(one.fingerprint for one in rounds) for rounds in given}) > 1:
            raise InputError("A game plays one logged round at a time, so give the same rounds everywhere.")
        return logs, [slot for _, slots in found for slot in slots]


def assign_players(game: Game, belief: Any, senses: str, setup: Setup, play: PlayRounds) -> Players:
    """`belief` is one for all or a mapping by side."""
    bots, logs = setup.bots, setup.logs
    check_senses(senses)
    beliefs = _by_name(belief, game.sides, "belief", "side")
    chosen = _by_name(bots, [*game.sides, *game.agents], "bots", "side or agent")
    if logs is not None and not (isinstance(game, Defuse) and isinstance(logs, Logs)):
        raise InputError("logs takes a `Logs`, and works in defuse only.")
    if logs is not None and logs.react:
        chosen = {**chosen, **{game.agents[slot]: Logged.name for slot in logs.slots(game)}}
    players = Players([], [], [])
    resolved: dict[tuple[int, str, bool], Predictor | None] = {}

    def predictor(given: Any, side_senses: str, task: Task | None = None) -> Predictor | None:
        key = id(given), side_senses, task is None
        if key not in resolved:
            resolved[key] = resolve_belief(given, game, side_senses, play, task)
        return resolved[key]

    for side, (name, team) in enumerate(zip(game.sides, game.teams, strict=True)):
        groups: dict[Any, tuple[Any, list[int]]] = {}
        for slot in range(team.start, team.stop):
            given = chosen.get(game.agents[slot], chosen.get(name))
            if given is not None:
                groups.setdefault(given if isinstance(given, str) else id(given), (given, []))[1].append(slot)
        running = [(load_bot(given, game.game_map, game.name), slots) for given, slots in groups.values()]
        rehearse(game, [bot for bot, _ in running], beliefs.get(name))
        has_learners = sum(len(slots) for _, slots in running) < game.sizes[side]
        side_senses = senses if has_learners else running[0][0].senses or senses
        shares = [bot.belief is ENVS_BELIEF for bot, _ in running]
        players.senses.append(side_senses)
        players.beliefs.append(
            predictor(beliefs.get(name), side_senses, setup.task) if has_learners or any(shares) else None
        )
        for (bot, slots), shared in zip(running, shares, strict=True):
            own = None if shared else predictor(bot.belief, side_senses)
            players.assignments.append(BotAssignment(bot, side, slots, own, shared))
    return players


def _by_name(given: Any, names: Any, argument: str, kind: str) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, given)
    for key in given:
        if key not in names:
            raise InputError(
                f"{argument} has the key {key!r}, which is no {kind}. Choose from {', '.join(names)}."
            )
    return given
