"""Cloning, PPO, self-play, and the main job that joins it all."""

from ..maps.datasets import load_dataset
from .job import train

__all__ = ["load_dataset", "train"]
