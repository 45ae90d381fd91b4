"""What one team can know at one step. `TeamView` is the only door from true state to beliefs and bots."""

from .view import BombState, Sound, TeamView

__all__ = ["BombState", "Sound", "TeamView"]
