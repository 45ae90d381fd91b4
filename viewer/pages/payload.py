"""Maps, tracks and knowledge in the form that the pages' scripts read. Their y runs downwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...rounds.types import TELEPORT_SPEED, Round
from ...senses.vision import FIELD_OF_VIEW, SMOKE_RADIUS
from ..colours import DARK, HEAT_COLOURS, HEAT_LOG_STEP, PLAYER_COLOURS
from ..knowledge import Knowledge
from ..marks import Mark
from ..plan import Label, Plan, ground_colours
from .page import Changes, pack

#: Positions are whole numbers of this many parts of a square.
PRECISION = 16
ABSENT, ALIVE, DEAD = 0, 1, 2


def page_data(plan: Plan) -> dict[str, Any]:
    """Return what every page needs: the map and the colours."""
    game_map = plan.game_map

    def labels(found: Sequence[Label]) -> list[Any]:
        return [(label.text, label.x, plan.height - label.y) for label in found]

    walls = plan.walls.copy()
    walls[:, 1::2] = plan.height - walls[:, 1::2]
    sheet = {
        "width": plan.width,
        "height": plan.height,
        "cellSize": game_map.cell_size,
        "shown": plan.shown.T[::-1],
        "square": ((plan.height - 1 - plan.square[:, 1]) * plan.width + plan.square[:, 0]).astype(np.int32),
        "ground": np.pad(ground_colours(plan), ((0, 0), (0, 0), (0, 1)), constant_values=255),
        "walls": walls,
        "place": game_map.place.astype(np.int32),
        "placeNames": game_map.place_names,
        "places": labels(plan.places),
        "sites": labels(plan.sites),
        "floors": [(plan.floor_name(level), *plan.spans[level]) for level in reversed(range(plan.floors))],
    }
    return {
        "map": pack(sheet),
        "precision": PRECISION,
        "smokeRadius": float(SMOKE_RADIUS),
        "colours": DARK,
        "sideColours": PLAYER_COLOURS,
        "heat": {"colours": HEAT_COLOURS.tolist(), "logStep": HEAT_LOG_STEP},
    }


def clip_data(plan: Plan, one: Round, step: float) -> dict[str, Any]:
    """Return where the players of a round with frames `step` apart stand and look, but not who they are."""
    x, y = (
        np.clip(np.rint(on_page(plan, one.position) * PRECISION), 0, 0xFFFF)
        .astype(np.uint16)
        .transpose(2, 0, 1)
    )
    return {
        "step": step,
        "frames": len(one.time),
        "side": one.side.tolist(),
        "fieldOfView": float(one.extra.get("field_of_view", FIELD_OF_VIEW)),
        "longestMove": TELEPORT_SPEED * step / plan.game_map.cell_size * PRECISION,
        "x": Changes(x),
        "y": Changes(y),
        "yaw": Changes((np.rint(one.yaw / 360 * 256) % 256).astype(np.uint8)),
        "state": np.select([~one.alive, one.valid], [DEAD, ALIVE], ABSENT).astype(np.uint8),
    }


def condition_data(one: Round) -> dict[str, Any]:
    """Return what a clip may add about each player: health, weapon and flags."""
    health = np.clip(np.ceil(one.health), 0, 255).astype(np.uint8)
    return {"health": health, "weapon": one.weapon, "flags": one.flags}


def marks_data(plan: Plan, marks: Sequence[Mark]) -> list[Any]:
    """Return rows of kind, start, until, side, and the two ends' x and y."""
    at = on_page(plan, np.reshape([mark.at for mark in marks], (-1, 3)))
    to = at + np.reshape([mark.reach for mark in marks], (-1, 2)) * (1, -1) / plan.game_map.cell_size
    return [
        (mark.kind, round(float(mark.start), 3), round(float(mark.until), 3), mark.side, *ends)
        for mark, ends in zip(marks, np.hstack([at, to]).round(2).tolist(), strict=True)
    ]


def knowledge_data(plan: Plan, knowledge: Knowledge) -> dict[str, Any]:
    """Return one side's senses through a round."""
    return {
        "side": knowledge.side,
        "rival": knowledge.rival,
        "step": knowledge.step,
        "steps": len(knowledge.seen),
        "seen": knowledge.seen.astype("<u8").view(np.uint8),
        "opponents": knowledge.opponents.astype(np.uint8),
        "marks": marks_data(plan, knowledge.marks),
        "notices": knowledge.notices,
    }


def on_page(plan: Plan, points: np.ndarray) -> np.ndarray:
    return np.asarray(plan.project(points) * (1, -1) + (0, plan.height))
