"""Tactical-shooter rounds under fog of war, for bots that do not cheat."""
