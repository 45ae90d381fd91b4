"""The trained bot at play."""
