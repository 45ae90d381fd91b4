"""PettingZoo, Gymnasium and Sshard-Baselines3 over the batch."""
