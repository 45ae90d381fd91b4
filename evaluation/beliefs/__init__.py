"""Scores of beliefs."""
