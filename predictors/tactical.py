"""`tactical`, the best of the built-in predictors. docs/tactical.md tells how it works."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..maps import GameMap
from ..senses.logs import LoggedViews
from .clock import check_step, observing_sides
from .protocol import DEFAULT_STEP, Predictor
from .tactical_belief import TacticalBelief
from .tactical_context import context_kinship, fronts, read_contexts
from .tactical_motion import Motion, Tracks, fit_motion, lay_patches
from .tactical_settings import Settings

if TYPE_CHECKING:
    from ..rounds import Round


class Tactical(Predictor):
    name = "tactical"

    def __init__(self, motions: Sequence[Motion], settings: Settings, senses: str, step: float) -> None:
        self.motions, self.settings, self.senses, self.step = list(motions), settings, senses, step

    @classmethod
    def fit(
        cls,
        game_map: GameMap,
        rounds: Sequence[Round],
        senses: str = "sight",
        step: float = DEFAULT_STEP,
        **options: Any,
    ) -> Tactical:
        step, settings = check_step(step), Settings(**options)
        motions = []
        for side in observing_sides(rounds):
            tracks = read_tracks(game_map, LoggedViews(game_map, rounds, side, senses, step), settings)
            motions.append(
                fit_motion(game_map, *lay_patches(game_map, tracks, settings.patches), tracks, step, settings)
            )
        return cls(motions, settings, senses, step)

    def start(
        self, game_map: GameMap, side: int, opponents: int, seeds: Sequence[np.random.SeedSequence]
    ) -> TacticalBelief:
        self.check_map(game_map)
        motion = self.motions[side % len(self.motions)]
        return TacticalBelief(
            game_map, opponents, len(seeds), motion, self.settings, self.senses == "all", self.step
        )

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {
            f"{side}.{key}": value
            for side, motion in enumerate(self.motions)
            for key, value in motion._asdict().items()
        }
        return {**self.describe(), "sides": len(self.motions), "settings": self.settings._asdict()}, arrays

    @classmethod
    def from_arrays(cls, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Tactical:
        motions = [
            Motion(*(np.array(arrays[f"{side}.{key}"]) for key in Motion._fields))
            for side in range(header["sides"])
        ]
        return cls(motions, Settings(**header["settings"]), header["senses"], header["step"])


def read_tracks(game_map: GameMap, views: LoggedViews, settings: Settings) -> Tracks:
    front_of, contexts = fronts(game_map), len(context_kinship(game_map, settings)[0])
    front, context = np.zeros((2, views.games), np.int64)
    steps = []
    for view, truth in views:
        read_contexts(front_of, view, settings.focus, contexts, front, context)
        steps.append(
            (
                truth.cell,
                truth.position[..., :2],
                truth.alive & truth.valid & truth.active[:, None],
                context.copy(),
            )
        )
    return Tracks(*(np.stack(arrays, axis=1) for arrays in zip(*steps, strict=True)))
