"""How like the real game the simulator is."""
