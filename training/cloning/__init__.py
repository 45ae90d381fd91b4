"""Behaviour cloning, and the drill that follows it."""
