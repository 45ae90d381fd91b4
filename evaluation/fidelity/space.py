"""How rounds use the map's space: time in sight, players who overlap, and where grenades land."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...games.engine.bodies import BODY_HEIGHT
from ...games.engine.terms import FITTED_STEP, HALF_BODY
from ...games.engine.throws import SMOKE
from ...maps import GameMap
from ...rounds.types import Event, Round
from ...senses.staging import side_sizes, stage
from ...senses.vision import FIELD_OF_VIEW, look, make_optics

SAME_PLACE = 150.0
SPACE_MEASURES = {
    "seconds_in_sight": ("Seconds a round with an opponent in sight, for all players", ".0f"),
    "overlapping": ("Steps within 32 units of a teammate", ".1%"),
    "smokes": ("Smokes a round", ".1f"),
    "usual_smokes": ("Smokes that land where people's do", ".0%"),
    "fires": ("Fires a round", ".1f"),
}


def space_cases(game_map: GameMap, one: Round) -> Iterator[tuple[str, float]]:
    """Yield a name of SPACE_MEASURES and a value, for each case in a round that has half-second steps."""
    scene = stage(game_map, one, FITTED_STEP, side_sizes([one]))[0]
    look(
        make_optics(game_map, one.extra.get("field_of_view", FIELD_OF_VIEW)),
        scene,
        np.arange(len(scene.round)),
    )
    yield "seconds_in_sight", np.count_nonzero(scene.players["sees"]) * FITTED_STEP
    present, offset = one.alive & one.valid, one.position[:, :, None] - one.position[:, None]
    near = (np.linalg.norm(offset[..., :2], axis=-1) < 2 * HALF_BODY) & (np.abs(offset[..., 2]) < BODY_HEIGHT)
    near &= present[:, None] & (one.side[:, None] == one.side) & ~np.eye(len(one.side), dtype=bool)
    if present.any():
        yield "overlapping", float(near.any(axis=2)[present].mean())
    smokes = one.events["position"][one.events["kind"] == Event.SMOKE]
    yield from (("smokes", len(smokes)), ("fires", int(np.sum(one.events["kind"] == Event.FIRE))))
    known = game_map.lineups[game_map.lineups[:, 0] == SMOKE, 4:7]
    for smoke in smokes if len(known) else ():
        yield "usual_smokes", np.linalg.norm(known - smoke, axis=1).min() <= SAME_PLACE
