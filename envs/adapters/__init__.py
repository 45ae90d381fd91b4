"""PettingZoo, Gymnasium and Stable-Baselines3 over the batch."""
