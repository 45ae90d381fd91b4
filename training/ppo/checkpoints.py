"""A league's networks, optimisers and past selves as plain arrays, from which it can go on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .league import League


def to_arrays(league: League) -> dict[str, np.ndarray]:
    tensors: dict[str, torch.Tensor] = {}
    for owner, learner in league.learners.items():
        tensors |= {f"{owner}/networks/{name}": tensor for name, tensor in learner.state_dict().items()}
        for name, optimizer in learner.optimizers.items():
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{owner}/{name}/{index}/{key}": tensor for key, tensor in state.items()}
    arrays = {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
    kept = {f"past/{index:02}": one for index, one in enumerate(league.past)}
    kept |= {f"stages/{name}": one for name, one in league.stages.items()}
    arrays |= {f"{owner}/{name}": array for owner, one in kept.items() for name, array in one.items()}
    return arrays | {"record": league.record.copy()}


def restore(league: League, arrays: Mapping[str, np.ndarray]) -> None:
    tree: dict[str, Any] = {}
    for path, array in arrays.items():
        *folders, name = path.split("/")
        branch = tree
        for folder in folders:
            branch = branch.setdefault(folder, {})
        branch[name] = array
    for owner, learner in league.learners.items():
        learner.load_state_dict(_tensors(tree[owner]["networks"]))
        for name, optimizer in learner.optimizers.items():
            state = {int(index): _tensors(one) for index, one in tree[owner].get(name, {}).items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        learner.bot.set_weights(learner.actor.export())
    league.past, league.record = list(tree["past"].values()), np.array(tree["record"])
    league.stages = tree["stages"]


def _tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
