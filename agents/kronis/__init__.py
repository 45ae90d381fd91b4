"""The imitating bot of Kronis et al."""
