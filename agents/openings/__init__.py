"""Rayner's openings, and a bot that plays them."""
