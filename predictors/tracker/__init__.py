"""A belief inside another game's loop."""
