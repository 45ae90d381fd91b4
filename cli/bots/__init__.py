"""Commands that train, play and judge bots."""
