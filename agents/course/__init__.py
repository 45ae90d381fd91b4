"""Scripted bots for the course."""
