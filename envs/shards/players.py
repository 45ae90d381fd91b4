"""Who plays each slot, and with what belief and senses."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..._base.errors import InputError
from ...agents.bot import NO_BELIEF, Bot, belief_name, borrows_belief, senses_less
from ...agents.defuse.logged import NEEDS_ROUNDS, Logged
from ...agents.registry import load_bot
from ...agents.seating import BotAssignment
from ...games.defuse.game import Defuse
from ...games.defuse.replay import Logs
from ...games.engine.game import Game
from ...predictors.protocol import Predictor
from ...rounds import read_rounds
from ...senses.sensing import check_senses
from ..options import by_name, unobserved
from ..setups import Setup
from .beliefs import Fitter, PlayRounds
from .precompiling import precompile


@dataclass(frozen=True)
class Players:
    """The beliefs of one map's sides, and the bots that are assigned to their slots."""

    fitter: Fitter
    senses: str
    given: list[Any]  # by side: its belief, as the user named it
    beliefs: list[Predictor | None]  # by side: the one in its observations
    assignments: list[BotAssignment]

    def senses_of(self, bot: Bot) -> str:
        return "sight" if bot.senses == "sight" else self.senses

    def assign(self, bot: Bot, side: int, slots: list[int]) -> BotAssignment:
        """Assign a bot to `slots`. If it senses less than its side, it runs its own copy of the belief."""
        borrows, task = borrows_belief(bot), self.fitter.setup.task
        if borrows and (self.given[side] is None or (self.beliefs[side] and not senses_less(bot))):
            return BotAssignment(bot, side, slots, None, True)
        on_task = borrows or bool(task and task.side == self.fitter.game.sides[side])
        belief = self.fitter(self.given[side] if borrows else bot.belief, self.senses_of(bot), on_task)
        return BotAssignment(bot, side, slots, belief)

    def in_setup(self, setup: Setup) -> Players:
        """Return the same players for another scenario, with their beliefs fitted to it."""
        fitter = self.fitter.in_setup(setup)
        pairs = zip(self.given, self.beliefs, strict=True)
        other = replace(
            self, fitter=fitter, beliefs=[had and fitter(one, self.senses, True) for one, had in pairs]
        )
        return replace(
            other, assignments=[other.assign(one.bot, one.side, one.slots) for one in self.assignments]
        )

    def logged(self, logs: Logs | None) -> tuple[Logs | None, list[int]]:
        """Return the logs to play, which the bot `logged` may supply, and the slots that this bot moves."""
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
    """Load a game's bots and fit its beliefs. `belief` is one for all sides, or a mapping by side."""
    check_senses(senses)
    by_side = by_name(belief, game.sides, "belief", "side")
    given = [None if belief_name(by_side.get(name)) == NO_BELIEF else by_side[name] for name in game.sides]
    seated = _seat_bots(game, setup)
    wanted = []
    for side, bots in enumerate(seated):
        precompile(game, [bot for bot, _ in bots], given[side])
        has_learners = sum(len(slots) for _, slots in bots) < game.sizes[side]
        wanted.append(has_learners or any(borrows_belief(bot) for bot, _ in bots))
    # A belief that no player would observe was asked for to be looked at, in the bots' observations.
    for side in range(len(seated)) if by_side is belief or not any(wanted) else ():
        if given[side] is not None and not wanted[side]:
            _refuse_if_replaced(given[side], [bot for bot, _ in seated[side]])
            wanted[side] = True
    fitter = Fitter(game, setup, play)
    beliefs = [
        fitter(one, senses, True) if is_wanted else None for one, is_wanted in zip(given, wanted, strict=True)
    ]
    players = Players(fitter, senses, given, beliefs, [])
    players.assignments.extend(
        players.assign(bot, side, slots) for side, bots in enumerate(seated) for bot, slots in bots
    )
    return players


def _seat_bots(game: Game, setup: Setup) -> list[list[tuple[Bot, list[int]]]]:
    """Return, for each side, its bots and their slots."""
    chosen, logs = by_name(setup.bots, [*game.sides, *game.agents], "bots", "side or agent"), setup.logs
    if logs is not None and not (isinstance(game, Defuse) and isinstance(logs, Logs)):
        raise InputError("logs takes a `Logs`, and works in defuse only.")
    if logs is not None and logs.react:
        chosen = {**chosen, **{game.agents[slot]: Logged.name for slot in logs.slots(game)}}
    seated = []
    for name, team in zip(game.sides, game.teams, strict=True):
        groups: dict[Any, tuple[Any, list[int]]] = {}
        for slot in range(team.start, team.stop):
            given = chosen.get(game.agents[slot], chosen.get(name))
            if given is not None:
                groups.setdefault(given if isinstance(given, str) else id(given), (given, []))[1].append(slot)
        seated.append(
            [(load_bot(given, game.game_map, game.name), slots) for given, slots in groups.values()]
        )
    return seated


def _refuse_if_replaced(belief: Any, bots: list[Bot]) -> None:
    """Refuse a side's belief if a bot there would silently play with its own instead."""
    for bot in bots:
        if bot.reads_belief and bot.belief != belief:
            raise unobserved(belief, [bot])
