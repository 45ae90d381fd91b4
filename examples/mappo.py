"""MAPPO in one file, on the batch env: three learn to find and beat three.

Teammates share an actor that reads only what their side senses; the critic reads the true state.

python examples/mappo.py [updates]
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from fogstrike.envs import defuse_v0

TASK, SIDE, ROUNDS, SEED = "skirmish-v0", "t", 200, 0
GAMES, STEPS, EPOCHS = 64, 16, 4
DISCOUNT, TRACE, CLIP, ENTROPY = 0.97, 0.9, 0.2, 0.01


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs))


class Learner(nn.Module):
    def __init__(self, env):
        super().__init__()
        self.actor = network(env.single_observation_space.shape[0], env.single_action_space.n)
        self.critic = network(env.single_state_space.shape[0], 1)
        for weights in self.actor[-1].parameters():
            nn.init.zeros_(weights)  # so it begins as random legal play

    def policy(self, seen, mask):
        return Categorical(logits=self.actor(seen).masked_fill(~mask, -1e9), validate_args=False)

    def value(self, state):
        return self.critic(torch.as_tensor(state))[..., 0]


def act(env, learner, observation):
    """Actions for every agent, of which the bots' are ignored, and what PPO must remember of the team's."""
    team = env.teams[SIDE]
    seen, mask = torch.tensor(observation[:, team]), torch.tensor(env.action_masks()[:, team])
    policy, everybody = learner.policy(seen, mask), np.zeros(observation.shape[:2], np.int64)
    everybody[:, team] = actions = policy.sample()
    return everybody, (seen, mask, actions, policy.log_prob(actions))


@torch.no_grad()
def collect(env, learner, observation):
    """STEPS steps of every game, with generalised advantages of the team's mean reward."""
    steps = []
    for _ in range(STEPS):
        state = torch.tensor(env.state())
        actions, choice = act(env, learner, observation)
        observation, rewards, terminated, truncated, info = env.step(actions)
        following = env.state()
        following[info["ended"]] = info["terminal_state"]  # those games have already begun again
        reward = torch.tensor(rewards[:, env.teams[SIDE]]).mean(dim=1)
        ahead = learner.value(following) * torch.tensor(~terminated[:, 0])
        surprise = reward + DISCOUNT * ahead - learner.value(state)
        steps.append((*choice, state, surprise, torch.tensor(~(terminated | truncated)[:, 0])))
    *rollout, advantage, goes_on = map(torch.stack, zip(*steps, strict=True))
    for step in reversed(range(STEPS - 1)):
        advantage[step] += DISCOUNT * TRACE * goes_on[step] * advantage[step + 1]
    return observation, (*rollout, advantage, advantage + learner.value(rollout[-1]))


def improve(learner, optimiser, seen, mask, actions, log_chance, state, advantage, target):
    advantage = ((advantage - advantage.mean()) / (advantage.std() + 1e-8))[..., None]
    for _ in range(EPOCHS):
        policy = learner.policy(seen, mask)
        ratio = (policy.log_prob(actions) - log_chance).exp()
        gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        error = (learner.value(state) - target).square()
        optimiser.zero_grad()
        (error.mean() - (gain + ENTROPY * policy.entropy()).mean()).backward()
        optimiser.step()


@torch.no_grad()
def wins(learner):
    """How many of ROUNDS new games the team wins. Only first rounds count, or short ones would weigh more."""
    env = defuse_v0.batch_env(ROUNDS, task=TASK, actions="discrete")
    observation, winners = env.reset(seed=SEED + 1)[0], {}
    while len(winners) < ROUNDS:
        observation, *_, info = env.step(act(env, learner, observation)[0])
        winners = dict(zip(info["ended"], info["winner"], strict=True)) | winners
    return list(winners.values()).count(env.sides.index(SIDE))


def main(updates=100):
    torch.manual_seed(SEED)
    env = defuse_v0.batch_env(GAMES, task=TASK, actions="discrete")
    observation, _ = env.reset(seed=SEED)
    learner = Learner(env)
    optimiser = torch.optim.Adam(learner.parameters(), lr=3e-3)
    print(f"before: won {wins(learner)} of {ROUNDS}")
    for _ in range(int(updates)):
        observation, rollout = collect(env, learner, observation)
        improve(learner, optimiser, *rollout)
    print(f"after: won {wins(learner)} of {ROUNDS}")


if __name__ == "__main__":
    main(*sys.argv[1:])
