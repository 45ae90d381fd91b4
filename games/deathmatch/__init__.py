"""Deathmatch."""
