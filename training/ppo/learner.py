"""Stable-Baselines3's PPO, from a drilled clone and held near it, against a pool of opponents."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger

from ...agents.bot import BotLike
from ...agents.policy.bot import PolicyBot
from ...agents.policy.inputs import INPUTS
from ...agents.policy.intents import CHOICES, HEAD_SIZES, HEAD_STARTS
from ...agents.policy.memory import OBSERVED
from ...agents.policy.network import Weights
from ...games.defuse.rules import Rules
from ...maps import GameMap
from ..networks import Actor, ActorCritic
from ..settings import Settings
from .imitation import Discriminator
from .rollouts import TRUTHS, Pool, Rollout, lambda_returns

WARM_UP = 5  # updates in which only the critic learns, while the games drift apart in time
SNAPSHOT_UPDATES, SNAPSHOTS = 20, 10  # how often a past self is kept, and how many at most
LAST_RATE = 0.05  # of the first
AGAINST_OTHERS = 0.1  # the share of the imitation reward that is paid in games against another bot
IS_ALIVE = INPUTS.index(OBSERVED[0])


class Learner:
    """One run of PPO on `actor`, with a penalty for leaving its start. `bot` gets the newest weights.

    SB3's own collector steps every slot at every step, dead or not. Here only decisions are samples,
    so rollouts are gathered apart and handed to `PPO.train`.
    """

    def __init__(
        self,
        game_map: GameMap,
        rules: Rules,
        bot: PolicyBot,
        actor: Actor,
        settings: Settings,
        judge: Discriminator | None = None,
        rival_named: Callable[[str], BotLike] = str,
    ) -> None:
        self.rival_named = rival_named
        self.game_map, self.rules, self.bot, self.settings = game_map, rules, bot, settings
        self.actor, self.start, self.judge = actor, copy.deepcopy(actor), judge
        self.curve: list[dict[str, Any]] = []  # an entry for each update
        self.model = _make_model(self.actor, settings, self._rate)
        self.past = [self.actor.export()]
        self._pool: Pool | None = None

    def update(self, threads: int = 1) -> dict[str, float]:
        """Play a rollout and learn from it. Returns figures for a log."""
        settings, done, model = self.settings, len(self.curve), self.model
        self.bot.weights = self.actor.export()
        if self._pool is None:
            scenery = self.judge.scenery if self.judge else None
            self._pool = Pool(
                self.game_map,
                self.rules,
                self.bot,
                settings.pool,
                settings.games,
                (settings.seed, done),
                scenery,
                self.rival_named,
            )
        self._pool.past.weights = self.past[
            np.random.default_rng([settings.seed, done]).integers(len(self.past))
        ]
        rollout = self._pool.play(settings.steps, threads)
        judged = {"train/discriminator_loss": self._add_imitation(rollout, self.judge)} if self.judge else {}
        model.rollout_buffer = self._buffer(rollout)
        self.actor.requires_grad_(done >= min(WARM_UP, settings.updates // 4))
        np.random.seed([settings.seed, done])  # SB3 shuffles with numpy's global generator
        model.train()
        self.bot.weights = self.actor.export()
        if (done + 1) % SNAPSHOT_UPDATES == 0:
            self.past = [*self.past, self.bot.weights][-SNAPSHOTS:]
        figures = {name: float(value) for name, value in model.logger.name_to_value.items()} | judged
        figures["train/kl_from_start"] = figures.pop("train/entropy_loss")
        self.curve.append(
            {
                "decisions": model.rollout_buffer.size(),
                "kl": figures["train/kl_from_start"],
                "wins": rollout.wins,
            }
        )
        return figures | {f"win_rate/{name}": won / played for name, (won, played) in rollout.wins.items()}

    def _rate(self, _: float) -> float:
        """The learning rate falls with the updates done, which SB3 counts only in its own loop."""
        left = 1 - len(self.curve) / max(self.settings.updates, 1)
        return self.settings.rate * (LAST_RATE + (1 - LAST_RATE) * left)

    def _add_imitation(self, rollout: Rollout, judge: Discriminator) -> float:
        """Teach the discriminator, and pay its reward. Returns its loss.

        Logs show like against like, so it learns from the learner's games against itself, if there are
        any. Those pay nothing else: winning them would only make the two sides deadlier to each other.
        """
        mirrored = [one for one in rollout.shown if one.mirrored]
        rng, first = np.random.default_rng([self.settings.seed, len(self.curve), 1]), 0
        loss = judge.learn(np.concatenate([one.step_features for one in mirrored or rollout.shown]), rng)
        for played, step_features, mirror in rollout.shown:
            own = rollout.rewards[:, first : first + played.shape[1]]
            weight = self.settings.likeness * (AGAINST_OTHERS if mirrored and not mirror else 1.0)
            own *= not mirror
            own[played] += weight * judge.rewards(step_features)
            first += played.shape[1]
        return loss

    @torch.no_grad()
    def _buffer(self, rollout: Rollout) -> RolloutBuffer:
        decisions, settings = rollout.decisions, self.settings
        inputs, offers = self.actor.standardise(decisions.inputs), torch.from_numpy(decisions.offers).float()
        known = torch.hstack([inputs, torch.from_numpy(decisions.truth)])
        values = self.model.policy.critic(known)[:, 0].numpy()
        # What happens after a death is the team's luck, so the critic's word is taken for it.
        returns = lambda_returns(
            rollout, values, settings.discount, settings.trace * decisions.inputs[:, IS_ALIVE]
        )
        kept = np.flatnonzero(~np.isnan(returns))
        kept = kept[len(kept) % settings.batch :] if len(kept) > settings.batch else kept
        taken = (
            self.actor(inputs, offers).gather(1, torch.from_numpy(decisions.chosen + HEAD_STARTS)).sum(dim=1)
        )
        buffer = RolloutBuffer(0, self.model.observation_space, self.model.action_space, "cpu")
        buffer.observations = torch.hstack([known, offers, self.start(inputs, offers)]).numpy()[kept]
        buffer.actions, buffer.log_probs = decisions.chosen[kept], taken.numpy()[kept]
        buffer.values, buffer.returns, buffer.advantages = (
            values[kept],
            returns[kept],
            (returns - values)[kept],
        )
        buffer.buffer_size, buffer.full, buffer.generator_ready = len(kept), True, True
        return buffer

    def _others(self) -> dict[str, torch.nn.Module]:
        return {"start.": self.start, **({"judge.": self.judge} if self.judge else {})}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The networks, the optimiser and the past selves."""
        policy = self.model.policy
        tensors = {f"policy.{name}": value for name, value in policy.state_dict().items()}
        for prefix, module in self._others().items():
            tensors |= {f"{prefix}{name}": value for name, value in module.state_dict().items()}
        for index, moments in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        past = {
            f"past.{name}": np.stack(layers)
            for name, *layers in zip(Weights._fields, *self.past, strict=True)
        }
        return {name: value.numpy().copy() for name, value in tensors.items()} | past

    def restore(self, arrays: dict[str, np.ndarray], curve: list[dict[str, Any]]) -> None:
        """The inverse of `to_arrays`. Games under way are not kept: new ones begin."""

        def under(prefix: str) -> dict[str, torch.Tensor]:
            return {
                name[len(prefix) :]: torch.tensor(arrays[name]) for name in arrays if name.startswith(prefix)
            }

        policy = self.model.policy
        policy.load_state_dict(under("policy."))
        for prefix, module in self._others().items():
            module.load_state_dict(under(prefix))
        moments = {index: under(f"adam.{index}.") for index in range(len(list(policy.parameters())))}
        state = {index: kept for index, kept in moments.items() if kept}
        policy.optimizer.load_state_dict(policy.optimizer.state_dict() | {"state": state})
        stacks = (arrays[f"past.{name}"] for name in Weights._fields)
        self.past, self.curve = [Weights(*layers) for layers in zip(*stacks, strict=True)], curve
        self.bot.weights = self.actor.export()


class _Spaces(gymnasium.Env):
    """Tells PPO the shapes of a sample. It is never stepped."""

    def __init__(self) -> None:
        self.observation_space = spaces.Box(-np.inf, np.inf, (len(INPUTS) + TRUTHS + 2 * CHOICES,))
        self.action_space = spaces.MultiDiscrete(HEAD_SIZES)


def _make_model(actor: Actor, settings: Settings, rate: Callable[[float], float]) -> PPO:
    model = PPO(
        ActorCritic,
        _Spaces(),
        learning_rate=rate,
        n_steps=settings.batch,
        batch_size=settings.batch,
        n_epochs=settings.epochs,
        ent_coef=settings.anchor,
        max_grad_norm=1.0,
        policy_kwargs={"actor": actor, "width": settings.width},
        seed=settings.seed,
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    return model
