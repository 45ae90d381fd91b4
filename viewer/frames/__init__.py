"""Pictures of play: RGB frames, GIFs and a window."""
