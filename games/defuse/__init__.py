"""Defuse, and logged rounds inside it."""
