"""PPO against a pool, with an imitation reward."""
