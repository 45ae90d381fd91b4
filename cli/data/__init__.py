"""Commands that make rounds, maps and physics."""
