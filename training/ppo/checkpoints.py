"""A learner's networks, optimisers and past selves as plain arrays, from which it can go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .learner import Learner


def to_arrays(learner: Learner) -> dict[str, np.ndarray]:
    tensors = {f"networks/{name}": tensor for name, tensor in learner.state_dict().items()}
    for name, optimizer in learner.optimizers.items():
        for index, state in optimizer.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": tensor for key, tensor in state.items()}
    arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
    kept = {f"past/{index:02}": one for index, one in enumerate(learner.past)}
    kept |= {f"stages/{name}": one for name, one in learner.stages.items()}
    return arrays | {f"{owner}/{name}": array for owner, one in kept.items() for name, array in one.items()}


def restore(learner: Learner, arrays: Mapping[str, np.ndarray]) -> None:
    tree: dict[str, Any] = {}
    for path, array in arrays.items():
        *folders, name = path.split("/")
        branch = tree
        for folder in folders:
            branch = branch.setdefault(folder, {})
        branch[name] = array
    learner.load_state_dict(_tensors(tree["networks"]))
    for name, optimizer in learner.optimizers.items():
        state = {int(index): _tensors(one) for index, one in tree.get(name, {}).items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    learner.past, learner.stages = list(tree["past"].values()), tree["stages"]
    learner.bot.set_weights(learner.actor.export())


def _tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
