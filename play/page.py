"""The page on which people play."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..games.engine import actions as parts
from ..viewer.pages.page import Page, pack
from ..viewer.pages.payload import page_data
from .host import FREEZE
from .messages import LONGEST_NAME
from .offer import Offer


def play_page(offer: Offer, studies: Mapping[int, str], own_name: str | None) -> Page:
    """Build the page of play. `studies` are titles by number; `own_name` is for one person's server."""
    game = offer.game
    data: dict[str, Any] = {
        **page_data(offer.plan),
        "exits": pack(game.game_map.exits),
        "game": game.name,
        "sides": game.sides,
        "side": offer.side_of(offer.slot),
        "step": game.rules.step,
        "speed": offer.speed,
        "freeze": FREEZE,
        "fieldOfView": game.rules.field_of_view,
        "walk": float(parts.SPEEDS[parts.WALK]),
        "turns": parts.TURNS.tolist(),
        "directions": parts.DIRECTIONS,
        "belief": offer.belief.name if offer.belief else None,
        "studies": list(studies.items()),
        "ownName": own_name,
        "longestName": LONGEST_NAME,
    }
    return Page(
        f"fogstrike: {game.game_map.name}",
        "play.html",
        ["play.css", "controls.js", "play.js"],
        data,
        served=True,
    )
