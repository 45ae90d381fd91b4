"""Readers of Counter-Strike's own log formats."""
