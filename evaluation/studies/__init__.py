"""Studies that people take."""
