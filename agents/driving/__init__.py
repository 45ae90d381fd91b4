"""A bot inside another game's loop."""
