"""MAPPO and QMIX from TorchRL, through its own PettingZoo wrapper, which finds the masks and the state.

The wrapper steps one game at a time, so the task is a short one: two attackers, of whom one has to plant.

python examples/torchrl_training.py [mappo | qmix] [iterations]
"""

import sys
from dataclasses import replace
from itertools import islice

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.collectors import Collector
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type
from torchrl.modules import MLP, EGreedyModule, MaskedCategorical, ProbabilisticActor, QMixer, QValueModule
from torchrl.objectives import SoftUpdate
from torchrl.objectives.multiagent import MAPPOLoss, QMixerLoss

from fogstrike.envs import TASKS, defuse_v0

PLAYERS, ROUNDS, SEED = 2, 40, 0
TASK = replace(TASKS["plant-v1"], rules=replace(TASKS["plant-v1"].rules, t_players=PLAYERS))
STEPS, EPOCHS, REPLAYS = 250, 8, 40  # in an iteration
GAMMA = 0.7  # progress is paid at every step, so a short horizon will do, and it steadies QMIX
OBSERVATION, MASK, ACTION = ("agents", "observation"), ("agents", "action_mask"), ("agents", "action")


def make_env(seed):
    """The learners form one group, under the name that TorchRL's losses expect."""
    game = defuse_v0.parallel_env(task=TASK, actions="discrete")
    return PettingZooWrapper(game, return_state=True, group_map={"agents": game.possible_agents}, seed=seed)


def network(env, source, outputs, target):
    """Teammates share it, since it works on the last axis alone."""
    layers = MLP(env.observation_spec[source].shape[-1], outputs, num_cells=[64])
    return TensorDictModule(layers, [source], [target])


def mappo(env):
    """The policy, how it explores, and a function that learns from a batch of its steps."""
    logits, value = ("agents", "logits"), ("agents", "state_value")
    actor = ProbabilisticActor(
        network(env, OBSERVATION, env.action_spec[ACTION].n, logits),
        in_keys={"logits": logits, "mask": MASK},
        out_keys=[ACTION],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictSequential(
        network(env, "state", 1, "team_value"),
        TensorDictModule(lambda shared: torch.stack([shared] * PLAYERS, -2), ["team_value"], [value]),
    )
    loss = MAPPOLoss(actor, critic)
    loss.set_keys(action=ACTION, value=value, sample_log_prob=actor.log_prob_key)
    loss.make_value_estimator(gamma=GAMMA, lmbda=0.8)
    optimiser = torch.optim.Adam(loss.parameters(), lr=3e-3)

    def learn(steps):
        with torch.no_grad():
            loss.value_estimator(steps, params=loss.critic_network_params)
        for _ in range(EPOCHS):
            terms = loss(steps)
            optimiser.zero_grad()
            (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
            optimiser.step()

    return actor, actor, learn


def qmix(env):
    """The same three. The mixer adds the players' values up, with weights that follow from the true state."""
    values, chosen = ("agents", "action_value"), ("agents", "chosen_action_value")
    greedy = TensorDictSequential(
        network(env, OBSERVATION, env.action_spec[ACTION].n, values),
        QValueModule("categorical", values, MASK, out_keys=[ACTION, values, chosen]),
    )
    explore = EGreedyModule(
        env.action_spec, annealing_num_steps=4000, action_key=ACTION, action_mask_key=MASK
    )
    mixer = QMixer(env.observation_spec["state"].shape, mixing_embed_dim=16, n_agents=PLAYERS, device="cpu")
    mixer = TensorDictModule(mixer, [chosen, "state"], ["chosen_action_value"])
    loss = QMixerLoss(greedy, mixer, action_space="categorical")
    loss.make_value_estimator(gamma=GAMMA)
    optimiser, target = torch.optim.Adam(loss.parameters(), lr=1e-3), SoftUpdate(loss, tau=0.02)
    replay_buffer = ReplayBuffer(storage=LazyTensorStorage(20_000), batch_size=128)

    def learn(steps):
        replay_buffer.extend(steps)
        explore.step(STEPS)
        for _ in range(REPLAYS):
            optimiser.zero_grad()
            loss(replay_buffer.sample())["loss"].backward()
            optimiser.step()
            target.step()

    return greedy, TensorDictSequential(greedy, explore), learn


@torch.no_grad()
@set_exploration_type(ExplorationType.RANDOM)
def wins(policy=None):
    """How many of ROUNDS new rounds the team wins; with no policy, by random legal play."""
    env = make_env(SEED + 1)
    ends = [env.rollout(1000, policy)[-1] for _ in range(ROUNDS)]
    return sum(end["next", "agents", "info", "winner"][0].item() == env.sides.index("t") for end in ends)


def main(name="mappo", iterations=24):
    torch.manual_seed(SEED)
    env = make_env(SEED)
    policy, explorer, learn = {"mappo": mappo, "qmix": qmix}[name](env)
    print(f"before: won {wins()} of {ROUNDS}")
    collector = Collector(env, explorer, frames_per_batch=STEPS, auto_register_policy_transforms=False)
    for steps in islice(collector, int(iterations)):
        steps["next", "reward"] = steps["next", "agents", "reward"].mean(dim=-2)  # one for the team
        learn(steps)
    print(f"after: won {wins(policy)} of {ROUNDS}")


if __name__ == "__main__":
    main(*sys.argv[1:])
