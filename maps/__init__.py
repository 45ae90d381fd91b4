"""Maps: cells, moves, walking distance, sight and places, and the ways to make them."""

from .building.builder import build_map
from .drawing import draw_map
from .game_map import GameMap
from .loading import load_map

__all__ = ["GameMap", "build_map", "draw_map", "load_map"]
