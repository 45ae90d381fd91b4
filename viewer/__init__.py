"""Drawing: frames, plots, the replay page and the study pages."""

from .frames.animation import round_gif
from .frames.painter import Painter
from .pages.replay import replay_page

__all__ = ["Painter", "replay_page", "round_gif"]
