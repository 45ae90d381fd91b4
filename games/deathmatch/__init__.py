"""Deathmatch: its rules, spawns, pick-ups and observation."""
