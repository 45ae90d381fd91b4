"""Hladky's predictors: the hidden semi-Markov model and the particle filter."""
