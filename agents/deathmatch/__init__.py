"""Scripted bots for deathmatch, and their opponent models."""
