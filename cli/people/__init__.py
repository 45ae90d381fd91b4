"""Commands that show games to people."""
