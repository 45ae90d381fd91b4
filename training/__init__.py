"""Cloning, PPO, self-play, and the main job that joins it all."""

from .datasets import load_dataset

__all__ = ["load_dataset"]
