"""What a server offers: a game, its map and rules, the bots and the belief."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._base.errors import InputError
from ..agents import Bot, load_bot
from ..agents.believing import belief_for
from ..agents.bot import NO_BELIEF, cheats
from ..envs.batch import BatchEnv
from ..games.engine.game import Game
from ..games.engine.rules import CommonRules
from ..predictors import Predictor
from ..senses.sensing import check_senses
from ..viewer.plan import Plan

USUAL_BELIEF = "tactical"


@dataclass(frozen=True)
class Offer:
    game: Game  # never played
    plan: Plan
    slot: int  # that a person takes, if they choose no side and it is free
    mates: Bot
    opponents: Sequence[Bot]
    belief: Predictor | None  # for people's heat, and no bot's
    senses: str
    speed: float

    def side_of(self, slot: int) -> int:
        return int(self.game.state.scene.players["side"][0, slot])

    def make_env(self, side: int, skill: float | None) -> BatchEnv:
        """A game with a bot in every slot. `skill` is that of those who face `side`."""
        game = self.game
        own = game.agents[game.teams[side]]
        others = [name for name in game.agents if name not in own]
        rivals = (load_bot(bot, game.game_map, game.name, skill=skill) for bot in self.opponents if others)
        bots = dict.fromkeys(own, self.mates) | dict(zip(others, itertools.cycle(rivals)))
        options: dict[str, Any] = {"rules": game.rules, "senses": self.senses, "bots": bots}
        return BatchEnv(type(game), 1, game.game_map, record=True, autoreset=False, **options)


def make_offer(
    game_type: type[Game],
    rules: CommonRules,
    map: Any = None,
    *,
    level: int | None = None,
    role: str | None = None,
    mates: Any = "scripted",
    opponents: Sequence[Any] = ("scripted",),
    belief: Any = NO_BELIEF,
    senses: str = "all",
    speed: float = 1.0,
) -> Offer:
    """`role` is a side or a slot. A `belief` of None is the usual one, in a game with opponents."""
    check_senses(senses)
    game_map = game_type.choose_maps(map, level)[0]
    game = game_type(game_map, rules, 1)
    slots = {name: team.start for name, team in zip(game.sides, game.teams, strict=True)}
    slots |= {name: slot for slot, name in enumerate(game.agents)}
    if role is not None and role.lower() not in slots:
        raise InputError(f"There is no side or slot {role!r} to play. Choose from {', '.join(slots)}.")
    if len(game.sides) == 1 and list(opponents) != [game.default_bot]:
        raise InputError(f"{game.name} has no opponents for a bot to play. Leave out --against.")
    belief = belief or (USUAL_BELIEF if len(game.sides) > 1 else NO_BELIEF)
    if belief != NO_BELIEF and (len(game.sides) == 1 or cheats(belief)):
        cause = "would show the truth" if len(game.sides) > 1 else "has no opponents to track in this game"
        raise InputError(f"The belief {belief} {cause}. Play without it.")
    own, *rivals = (load_bot(bot, game_map, game.name) for bot in (mates, *opponents))
    for bot in (own, *rivals):
        if cheats(bot.belief):
            raise InputError(
                f"The bot {bot.name} cheats: it is told where its opponents are. Give it another belief."
            )
    predictor = belief_for(belief, game, senses)
    return Offer(
        game, Plan(game_map), slots[role.lower()] if role else 0, own, rivals, predictor, senses, speed
    )
