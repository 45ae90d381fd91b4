"""MAPPO on the batch env, with a reward and an observation of its own.

Teammates share an actor that reads only what their side senses; the critic reads the true state.

python examples/mappo.py [updates]
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from fogstrike.envs import defuse_v0

GAMES, STEPS, EPOCHS = 64, 16, 4
DISCOUNT, TRACE, CLIP = 0.95, 0.9, 0.2
BLOCKS = ("self", "geometry", "sightings", "last_sighting", "sound")
WORTH = {"damage_dealt": 0.01, "damage_taken": -0.005}


def own_observation(env, observation):
    """Some of the built-in blocks, a field of the team's view, and its belief about each district."""
    team, game_map = observation[:, env.teams["t"]], env.game_map
    districts = np.eye(16, dtype=np.float32)[game_map.district[game_map.zone]]
    shared = np.column_stack([env.view("t").sightings, env.belief("t").sum(axis=1) @ districts]) / 5
    parts = [team[..., env.observation_slices[block]] for block in BLOCKS]
    parts.append(np.repeat(shared[:, None], team.shape[1], axis=1))
    return torch.tensor(np.concatenate(parts, axis=-1), dtype=torch.float32)


def own_reward(env, info):
    """One reward for the whole team, from its players' events."""
    weights = np.float32([WORTH.get(name, 0.0) for name in env.event_names])
    return torch.tensor(info["events"][:, env.teams["t"]].sum(axis=1) @ weights)


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs))


class Learner(nn.Module):
    def __init__(self, env, features):
        super().__init__()
        self.sizes = env.single_action_space.nvec.tolist()
        self.actor = network(features, sum(self.sizes))
        self.critic = network(env.single_state_space.shape[0], 1)

    def act(self, seen, mask, actions=None):
        """Legal actions, drawn unless they are given, and their log probability."""
        logits = self.actor(seen).masked_fill(~mask, -1e9).split(self.sizes, dim=-1)
        parts = [Categorical(logits=part, validate_args=False) for part in logits]
        actions = torch.stack([part.sample() for part in parts], dim=-1) if actions is None else actions
        return actions, sum(part.log_prob(actions[..., k]) for k, part in enumerate(parts))

    def value(self, state):
        return self.critic(torch.as_tensor(state))[..., 0]


@torch.no_grad()
def collect(env, learner, observation):
    """STEPS steps of every game, with generalised advantages."""
    steps, everybody = [], np.zeros((GAMES, len(env.agents), len(learner.sizes)), np.int64)
    for _ in range(STEPS):
        seen, state = own_observation(env, observation), torch.tensor(env.state())
        mask = torch.tensor(env.action_masks()[:, env.teams["t"]])
        actions, log_chance = learner.act(seen, mask)
        everybody[:, env.teams["t"]] = actions
        observation, _, terminated, truncated, info = env.step(everybody)
        following = env.state()
        following[info["ended"]] = info["terminal_state"]  # those games have already begun again
        reward, goes_on = own_reward(env, info), torch.tensor(~(terminated | truncated)[:, 0])
        ahead = learner.value(following) * torch.tensor(~terminated[:, 0])
        surprise = reward + DISCOUNT * ahead - learner.value(state)
        steps.append((seen, mask, actions, log_chance, state, surprise, goes_on, reward))
    *rollout, advantage, goes_on, reward = map(torch.stack, zip(*steps, strict=True))
    for step in reversed(range(STEPS - 1)):
        advantage[step] += DISCOUNT * TRACE * goes_on[step] * advantage[step + 1]
    return observation, (*rollout, advantage, advantage + learner.value(rollout[-1])), reward.mean().item()


def improve(learner, optimiser, seen, mask, actions, log_chance, state, advantage, target):
    advantage = ((advantage - advantage.mean()) / (advantage.std() + 1e-8))[..., None]
    for _ in range(EPOCHS):
        ratio = (learner.act(seen, mask, actions)[1] - log_chance).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        optimiser.zero_grad()
        ((learner.value(state) - target).square().mean() - gain.mean()).backward()
        optimiser.step()


def main(updates=100):
    torch.manual_seed(0)
    env = defuse_v0.batch_env(GAMES, map="tiny", belief="hsmm", bots={"ct": "random"}, max_steps=4 * STEPS)
    observation, _ = env.reset(seed=0)
    learner = Learner(env, own_observation(env, observation).shape[-1])
    optimiser = torch.optim.Adam(learner.parameters(), lr=5e-3)
    for update in range(int(updates)):
        observation, rollout, reward = collect(env, learner, observation)
        improve(learner, optimiser, *rollout)
        print(f"update {update + 1}: reward per step {reward:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
