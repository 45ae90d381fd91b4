"""A Stable-Baselines3 model as a policy: it observes and samples as it did in training."""

from __future__ import annotations

import inspect
import threading
from typing import Any

import numpy as np

from .._base.errors import InputError
from .._base.streams import streams, uniforms
from ..games.engine.actions import SIZES
from .bot import Seat

MASK_KEY, VECTOR_KEYS = "action_mask", {"observation", "observations"}  # of an env with `observe_masks`
_HOOKING = threading.Lock()  # the threads of a batch share the model


class ModelPolicy:
    """Feeds a model one row for each player, with masks and memory if it takes them.

    Stable-Baselines3 samples from the global generators, whose state no env's seed fixes. So its models
    are asked for their likeliest action, and the draws come from each game's own stream.
    """

    def __init__(self, model: Any, seat: Seat) -> None:
        self.model, self.seat, self.memory, self.stream = model, seat, None, streams(seat.seeds)
        self.takes = inspect.signature(model.predict).parameters
        takes, gives = getattr(model, "observation_space", None), getattr(model, "action_space", None)
        keys = set(getattr(takes, "spaces", ()))
        self.vector_keys = sorted(keys & VECTOR_KEYS) if keys - VECTOR_KEYS == {MASK_KEY} else []
        takes = takes[self.vector_keys[0]] if takes is not None and self.vector_keys else takes
        if takes is not None and takes.shape != (len(seat.features),):
            raise InputError(
                f"The model observes {takes.shape or 'a dict'}, and a bot gets ({len(seat.features)},): "
                "one step of this game, with no images. Wrap the model in a function that builds its "
                "input, such as stacked frames."
            )
        if gives is not None and (
            gives.n != len(seat.choices) if seat.choices else gives.shape != SIZES.shape
        ):
            raise InputError(
                f"The model's actions are {gives}, and a bot's are {len(SIZES)} integers or one of the env's "
                "discrete choices. Wrap it in a function that translates them."
            )
        # A saved model may lack the last ones.
        self.choices = len(seat.choices) if seat.choices else int(np.sum(getattr(gives, "nvec", SIZES)))
        self.normaliser = _normaliser_of(model, self.vector_keys)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        games, players, _ = observations.shape
        extras = {
            "state": self.memory,
            "episode_start": np.repeat(self.seat.view.fresh, players),
            "action_masks": self.seat.masks.reshape(games * players, -1)[:, : self.choices],
        }
        options = {name: value for name, value in extras.items() if name in self.takes}
        rows: Any = observations.reshape(games * players, -1)
        if self.vector_keys:
            mask = np.asarray(extras["action_masks"], np.int8)
            rows = dict.fromkeys(self.vector_keys, rows) | {MASK_KEY: mask}
        if self.normaliser is not None:
            rows = self.normaliser.normalize_obs(rows)
        actions, self.memory = self._sample(rows, options, players)
        return actions.reshape(games, players, *actions.shape[1:])

    def _sample(self, rows: Any, options: dict[str, Any], players: int) -> tuple[np.ndarray, Any]:
        model = self.model
        samples = "deterministic" in self.takes and self.takes["deterministic"].default is False
        head = getattr(getattr(model, "policy", model), "action_net", None)
        if samples and head is not None:
            # The greatest of the logits plus Gumbel noise is a sample of their softmax, masked or not.
            gumbel = -np.log(-np.log(self._draw(players, self.choices) + 1e-300))
            with (
                _HOOKING,
                head.register_forward_hook(lambda _, __, logits: logits + logits.new_tensor(gumbel)),
            ):
                return model.predict(rows, deterministic=True, **options)
        if samples and hasattr(model, "exploration_rate"):
            actions, memory = model.predict(rows, deterministic=True, **options)
            explores, choice = self._draw(players, 2).T
            at_random = (choice * self.choices).astype(int)
            return np.where(explores < model.exploration_rate, at_random, actions), memory
        return model.predict(rows, **options)

    def _draw(self, players: int, count: int) -> np.ndarray:
        """(games * players, count) uniform numbers."""
        return uniforms(self.stream, players * count).reshape(-1, count)


def _normaliser_of(model: Any, vector_keys: list[str]) -> Any:
    """The model's `VecNormalize`, or None if it was trained with none.

    A saved model does not hold it. It holds its last observations, which then lie outside the env's range.
    Loaded onto an env it forgets those, but an on-policy one has raw ones only if it had a normaliser.
    """
    normaliser = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    last = getattr(model, "_last_obs", None)
    raw = getattr(model, "_last_original_obs", None) if hasattr(model, "rollout_buffer") else None
    last = last[vector_keys[0]] if last is not None and vector_keys else last
    if normaliser is None and (raw is not None if last is None else np.abs(last).max() > 1):
        raise InputError(
            "The model was trained on normalised observations, and has been loaded without their statistics. "
            "Load it with them: PPO.load(path, env=VecNormalize.load(statistics, env))."
        )
    return normaliser
