"""The games of one map and thread, with their players, beliefs and image observations."""
