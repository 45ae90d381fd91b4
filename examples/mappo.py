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

TASK, SIDE, ROUNDS, SEED = "skirmish-v1", "t", 200, 0
GAMES, STEPS, EPOCHS = 64, 16, 4
GAMMA, GAE_LAMBDA, CLIP_RANGE, ENTROPY_COEF = 0.97, 0.9, 0.2, 0.01


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, outputs))


class Learner(nn.Module):
    def __init__(self, env):
        super().__init__()
        self.actor = network(env.single_observation_space.shape[0], env.single_action_space.n)
        self.critic = network(env.single_state_space.shape[0], 1)
        for weights in self.actor[-1].parameters():
            nn.init.zeros_(weights)  # so it begins as random legal play

    def policy(self, obs, mask):
        return Categorical(logits=self.actor(obs).masked_fill(~mask, -1e9), validate_args=False)

    def value(self, state):
        return self.critic(torch.as_tensor(state))[..., 0]


def act(env, learner, observation):
    """Actions for every agent, of which the bots' are ignored, and what PPO must remember of the team's."""
    team = env.teams[SIDE]
    obs, mask = torch.tensor(observation[:, team]), torch.tensor(env.action_masks()[:, team])
    policy, everybody = learner.policy(obs, mask), np.zeros(observation.shape[:2], np.int64)
    everybody[:, team] = actions = policy.sample()
    return everybody, (obs, mask, actions, policy.log_prob(actions))


@torch.no_grad()
def collect(env, learner, observation):
    """STEPS steps of every game, with generalised advantage estimates (GAE) of the team's mean reward."""
    steps = []
    for _ in range(STEPS):
        state = torch.tensor(env.state())
        actions, choice = act(env, learner, observation)
        observation, rewards, terminated, truncated, info = env.step(actions)
        next_state = env.state()
        next_state[info["ended"]] = info["terminal_state"]  # those games have already been reset
        reward = torch.tensor(rewards[:, env.teams[SIDE]]).mean(dim=1)
        next_value = learner.value(next_state) * torch.tensor(~terminated[:, 0])
        td_error = reward + GAMMA * next_value - learner.value(state)
        steps.append((*choice, state, td_error, torch.tensor(~(terminated | truncated)[:, 0])))
    *rollout, advantage, not_done = map(torch.stack, zip(*steps, strict=True))
    for step in reversed(range(STEPS - 1)):
        advantage[step] += GAMMA * GAE_LAMBDA * not_done[step] * advantage[step + 1]
    return observation, (*rollout, advantage, advantage + learner.value(rollout[-1]))


def update(learner, optimiser, obs, mask, actions, old_log_probs, state, advantage, returns):
    advantage = ((advantage - advantage.mean()) / (advantage.std() + 1e-8))[..., None]
    for _ in range(EPOCHS):
        policy = learner.policy(obs, mask)
        ratio = (policy.log_prob(actions) - old_log_probs).exp()
        surrogate = torch.min(ratio * advantage, ratio.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE) * advantage)
        value_loss = (learner.value(state) - returns).square()
        optimiser.zero_grad()
        (value_loss.mean() - (surrogate + ENTROPY_COEF * policy.entropy()).mean()).backward()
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
        update(learner, optimiser, *rollout)
    print(f"after: won {wins(learner)} of {ROUNDS}")


if __name__ == "__main__":
    main(*sys.argv[1:])
