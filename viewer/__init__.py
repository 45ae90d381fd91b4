"""Drawing: frames, plots, the replay page and the study pages."""

from .animation import round_gif
from .frames import Painter
from .replay import replay_page

__all__ = ["Painter", "replay_page", "round_gif"]
