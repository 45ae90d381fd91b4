"""`render_mode` for every adapter."""

from __future__ import annotations

import numpy as np

from .._base.errors import InputError
from ..games.engine.game import Game
from ..viewer.frames.painter import Painter
from ..viewer.frames.window import Window

RENDER_MODES = ("human", "rgb_array")


class Renderer:
    def __init__(self, mode: str | None, step: float) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise InputError(f"render_mode is {mode!r}; choose None, 'human' or 'rgb_array'.")
        self.window = Window("fogstrike", round(4 / step)) if mode == "human" else None
        self.painters: dict[str, Painter] = {}

    def render(self, game: Game, index: int) -> np.ndarray | None:
        if game.game_map.hash not in self.painters:
            self.painters[game.game_map.hash] = Painter(game.game_map)
        scene = game.state.scene
        players, smokes = scene.players[index], scene.smokes[index, : scene.round[index]["smokes"]]
        position, target = _points(players), game.state.gear[index]["target"][:, 0]
        scenery, fires = game.scenery(index), scene.fires[index, : scene.round[index]["fires"]]
        scenery["markers"] = {"fire": _points(fires), **scenery.get("markers", {})}
        frame = self.painters[game.game_map.hash].draw(
            position,
            *(players[name] for name in ("yaw", "side", "alive", "health")),
            smokes=_points(smokes),
            shots=np.stack([position, position[target]], axis=1)[target >= 0],
            field_of_view=game.rules.field_of_view,
            caption=f"{scene.round[index]['time']:.1f} s",
            **scenery,
        )
        if self.window is None:
            return frame
        self.window.show(frame)
        return None

    def close(self) -> None:
        if self.window is not None:
            self.window.close()


def _points(records: np.ndarray) -> np.ndarray:
    return np.stack([records[axis] for axis in "xyz"], axis=-1)
