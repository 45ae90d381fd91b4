"""Scripted bots for defuse."""
