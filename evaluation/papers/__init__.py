"""The experiments on the papers' bots."""
