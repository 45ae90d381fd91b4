"""Belief scores, skill, human-likeness and openings, with their reports."""
