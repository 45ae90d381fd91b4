"""What one person is sent at a step. Of opponents it reads nothing but their side's `TeamView`."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from .._base.streams import game_seeds
from ..envs.batch import BatchEnv
from ..games.deathmatch.game import Deathmatch
from ..games.engine.actions import USE_MASK, speeds_at
from ..rounds.types import FLASHED, HAS_BOMB
from ..senses import BombState, TeamView
from ..viewer.colours import heat_levels
from ..viewer.knowledge import first_game, rival_side, view_marks, view_notices
from ..viewer.marks import TRACER_LENGTH, Mark, heading
from ..viewer.pages.payload import marks_data, on_page
from .offer import Offer

Sight = dict[str, Any]
CARRIED = {"smoke": "smokes", "flash": "flashes", "grenade": "grenades", "molotov": "molotovs", "kit": "kit"}


class SideSight:
    """Follows one side of a game, so that a person may join it at any step."""

    view: TeamView

    def __init__(self, offer: Offer, env: BatchEnv, side: int) -> None:
        self._offer, self._env, self._side, self._game = offer, env, side, env.shards[0].game
        self._team, others = self._game.teams[side], len(env.agents) - self._game.sizes[side]
        self._belief = offer.belief and offer.belief.start(env.game_map, side, others, game_seeds(0, 1))

    def update(self) -> None:
        sensed = self._env.view(self._env.sides[self._side])
        if self._belief:
            self._belief.update(sensed)
        view = first_game(sensed)
        self._before, self.view = view if view.fresh else self.view, view

    def for_person(self, slot: int, with_heat: bool) -> Sight:
        view, game, plan = self.view, self._game, self._offer.plan
        rules: Any = game.rules
        planted = bool(view.bomb_state == BombState.PLANTED)
        flags = FLASHED * view.blind + HAS_BOMB * (np.arange(len(view.alive)) == view.bomb_carrier)
        team = np.column_stack([on_page(plan, view.position), view.yaw, view.health, view.alive, flags])
        sight = {
            "time": round(float(view.time), 3),
            "left": round(
                float(rules.fuse_seconds - view.bomb_time if planted else rules.round_seconds - view.time), 3
            ),
            "planted": planted,
            "opponents": int(view.opponents_alive),
            "team": team.round(3).tolist(),
            "me": self._own(slot),
            "marks": marks_data(plan, self._marks()),
            "notices": list(view_notices(game.game_map, self._before, view)),
            "seen": _text(view.seen.astype("<u8")),
        }
        if isinstance(game, Deathmatch):
            sight["score"] = [int(game.match.score[0, self._side]), rules.score_limit]
        if with_heat and self._belief:
            sight["heat"] = _text(heat_levels(self._belief.density()[0]))
        return sight

    def _own(self, slot: int) -> Sight:
        view, gear, mate = self.view, self._game.state.gear[0, slot], slot - self._team.start
        return {
            "index": mate,
            "cell": int(view.cell[mate]),
            "speed": float(top := self._game.rules.physics.speeds[view.weapon[mate]]),
            "speeds": speeds_at(top).tolist(),
            "weapon": int(view.weapon[mate]),
            "weapons": int(gear["weapons"]),
            "carries": [name for name, field in CARRIED.items() if gear[field]],
            "work": round(float(gear["work"]), 3),
            "uses": np.flatnonzero(self._env.action_masks()[0, slot, USE_MASK:]).tolist(),
        }

    def _marks(self) -> list[Mark]:
        view, game, step = self.view, self._game, self._game.rules.step
        time, rival = round(float(view.time) / step) * step, rival_side(self._side, len(game.sides))
        marks = [
            Mark(kind, time, time + step, at)
            for kind, points in game.scenery(0, self._side).get("markers", {}).items()
            for at in points
        ]
        marks += view_marks(game.game_map, view, step, rival, game.name)
        for mate in np.flatnonzero(game.state.scene.players["fired"][0, self._team]):
            reach = heading(view.yaw[mate], TRACER_LENGTH)
            marks.append(Mark("shot", time, time + step / 2, view.position[mate], reach=reach))
        return marks


def _text(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
