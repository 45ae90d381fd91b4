"""The documents and plots that reports are made of."""
