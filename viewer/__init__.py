"""Drawing: frames, plots, the replay page and the study pages."""
