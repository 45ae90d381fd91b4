"""Bots that give one of the discrete choices, which the controller turns into actions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._base.errors import InputError
from ..games.control.choices import check_layout, list_choices
from ..games.control.controller import carry_out, mask_choices
from ..games.control.places import make_control_tables
from ..games.engine.actions import SIZES
from ..maps.game_map import ZONES
from .bot import Bot, Policy, Seat


def start_policy(bot: Bot, seat: Seat) -> Policy:
    """The policy of any bot, as one that gives the seven parts."""
    check_layout(bot.actions)
    return Controlled(bot, seat) if bot.actions == "discrete" else bot.start(seat)


class Controlled:
    """The policy of a bot with discrete actions. `chosen` (games, players) are its last choices."""

    def __init__(self, bot: Bot, seat: Seat) -> None:
        self.name, self.seat, names = bot.name, seat, list(list_choices(seat.features))
        self.tables = make_control_tables(seat.game_map, seat.rules, seat.features, seat.side)
        self.choice_mask = np.ones((*seat.view.alive.shape, len(names)), bool)
        self.mass = np.zeros((len(seat.seeds), ZONES), np.float32)
        self.policy = bot.start(replace(seat, masks=self.choice_mask, choices=names))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seat, rows, games = self.seat, np.array(observations, np.float32), np.arange(len(observations))
        mask_choices(self.tables, seat.view, bool(seat.belief), games, 0, rows, seat.masks, self.choice_mask)
        choice_mask, chosen = self.choice_mask.copy(), np.asarray(self.policy(observations))
        are_choices = chosen.dtype.kind in "iu" and np.isin(chosen, range(choice_mask.shape[2])).all()
        if chosen.shape != rows.shape[:2] or not are_choices:
            raise InputError(
                f"The bot {self.name} returned {chosen.dtype} of shape {chosen.shape}; choices are integers "
                f"from 0 to {choice_mask.shape[2] - 1}, of shape {rows.shape[:2]}."
            )
        if seat.belief:
            seat.belief.zone_mass(self.mass)
        actions = np.zeros((*chosen.shape, len(SIZES)), np.int64)
        carry_out(self.tables, seat.view, self.mass, 0, rows, choice_mask, chosen.astype(np.int64), actions)
        self.chosen = chosen
        return actions
