"""Interactive pages: the replay and the studies."""
