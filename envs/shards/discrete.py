"""A shard's discrete actions: its learners' action masks, and their choices as seven-part actions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...games.control.choices import list_choices
from ...games.control.controller import carry_out, mask_choices
from ...games.control.explaining import explain
from ...games.control.places import make_control_tables
from ...games.engine.actions import SIZES
from ...games.engine.game import Game
from ...maps.game_map import ZONES

Masses = Sequence[np.ndarray | None]  # by side, the belief's (games, ZONES)


class DiscreteActions:
    """Runs the controller for the `sides` that have learners. Other players' masks allow only choice 0."""

    def __init__(self, game: Game, sides: Sequence[int]) -> None:
        self.game, names = game, game.layout.names
        self.tables = {side: make_control_tables(game.game_map, game.rules, names, side) for side in sides}
        shape = (game.games, len(game.agents))
        # Copies of the last ones, since the user may change theirs.
        self.rows = np.zeros((*shape, game.features), np.float32)
        self.choice_mask = np.zeros((*shape, len(list_choices(names))), bool)
        self._no_mass = np.zeros((game.games, ZONES), np.float32)

    def mask_choices(
        self, games: np.ndarray, masses: Masses, rows: np.ndarray, masks: np.ndarray, out: np.ndarray
    ) -> None:
        """Fill the action masks `out[k]` of game `games[k]`, from its observations and seven-part masks."""
        for side, team in enumerate(self.game.teams):
            if side in self.tables:
                view, believes = self.game.senses[side].view, masses[side] is not None
                mask_choices(self.tables[side], view, believes, games, team.start, rows, masks, out)
            else:
                out[:, team] = np.arange(out.shape[2]) == 0

    def keep(self, rows: np.ndarray, choice_mask: np.ndarray) -> None:
        """Remember the observations and masks on which the next choices will be made."""
        self.rows[:], self.choice_mask[:] = rows, choice_mask

    def actions(self, chosen: np.ndarray, masses: Masses) -> np.ndarray:
        """Convert choices, (games, players), to actions, (games, players, parts)."""
        actions = np.zeros((*chosen.shape, len(SIZES)), np.int64)
        for side, tables in self.tables.items():
            view, first = self.game.senses[side].view, self.game.teams[side].start
            carry_out(
                tables, view, self._mass(masses[side]), first, self.rows, self.choice_mask, chosen, actions
            )
        return actions

    def nearest(
        self, side: int, actions: np.ndarray, masses: Masses, later: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the choices that come nearest to one side's `actions`. See `explain` for `later`."""
        team, view = self.game.teams[side], self.game.senses[side].view
        chosen = np.zeros(view.alive.shape, np.int64)
        if side in self.tables:
            rows, choice_mask = self.rows[:, team].copy(), self.choice_mask[:, team].copy()
            actions, cells = actions.astype(np.int64, "C"), (view.cell if later is None else later).copy()
            mass, scratch = self._mass(masses[side]), np.zeros(len(SIZES), np.int64)
            explain(self.tables[side], view, mass, rows, choice_mask, actions, cells, scratch, chosen)
        return chosen

    def _mass(self, mass: np.ndarray | None) -> np.ndarray:
        return self._no_mass if mass is None else mass
