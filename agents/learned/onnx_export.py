"""A learned bot's network as an ONNX file, for many players at once."""

from __future__ import annotations

import json
import logging
import warnings
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from ..._base.files import PathLike, atomic_path
from ...games.engine.actions import ACTION_PARTS, CHOICE_NAMES, DIRECTIONS
from ...games.engine.points import map_frame
from ...maps import GameMap
from .bot import LearnedBot
from .inputs import BLOCKS, DIVISIONS, GRID_STARTS, HARMONICS
from .network import PLACE, TRUNK_NAMES

VERSION, OPSET, IR_VERSION = 1, 18, 8
LAYOUT = LearnedBot.layout
POSITION = [LAYOUT.features.index(f"world.{name}") for name in ("x", "y")]
FACING_X, FACING_Y = (LAYOUT.features.index(f"world.facing_{axis}") for axis in "xy")
# A remembered feature's name begins with one of these, or ends in "trend".
REMEMBERED = ("past.", "news.", "plan.", "quarry.new", "quarry.fresh")


class _Exported(nn.Module):
    """It works out the place and the Fourier features itself, so that an engine need not."""

    def __init__(self, bot: LearnedBot, game_map: GameMap) -> None:
        super().__init__()
        (middle, scale), corner, side = map_frame(game_map)[:, :2], bot.square[:2], bot.square[2]
        self.network = bot.to_torch()
        self.scale = torch.tensor(2 / (scale * side))
        self.shift = torch.tensor(2 * (middle - corner) / side - 1)

    def forward(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        features, mask, speed, moves, cues, turns = inputs
        points, place = (features[:, POSITION] * self.scale + self.shift).view(1, -1, 1, 2), 0
        for size, first in zip(DIVISIONS.tolist(), GRID_STARTS.tolist(), strict=False):
            grid = self.network.places[first : first + (size + 1) ** 2].view(1, size + 1, size + 1, PLACE)
            samples = functional.grid_sample(grid.permute(0, 3, 2, 1), points, "bilinear", "border", True)
            place = place + samples[0, ..., 0].T
        facing = torch.atan2(features[:, FACING_Y, None], features[:, FACING_X, None] + 1e-20)
        multiples = facing * torch.arange(1, HARMONICS + 1)
        signals = {"features": features, "offers": mask, "speed": speed, "cues": cues, "place": place}
        signals["waves"] = torch.cat([multiples.cos(), multiples.sin()], dim=1)
        logits = self.network.logits(signals, torch.cat([moves, turns], dim=1))
        return [logits[name].softmax(dim=1) for name in ACTION_PARTS]


def write_onnx(bot: LearnedBot, game_map: GameMap, path: PathLike) -> None:
    width = {name: (block.stop - block.start,) for name, block in BLOCKS.items()}
    shapes: dict[str, Any] = {
        "features": width["features"],
        "offers": width["offers"],
        "chosen_speed": width["speed"],
    }
    shapes |= {"move_fields": (len(LAYOUT.move_fields), DIRECTIONS), "cues": width["cues"]}
    shapes |= {"turn_fields": (len(LAYOUT.turn_fields), DIRECTIONS)}
    # The exporter talks of its own internals, and of libraries that this network does not use.
    with warnings.catch_warnings(action="ignore"), ExitStack() as restore:
        restore.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.WARNING)
        program = torch.onnx.export(
            _Exported(bot, game_map).eval(),
            tuple(torch.zeros(2, *shape) for shape in shapes.values()),
            input_names=list(shapes),
            output_names=list(ACTION_PARTS),
            dynamic_shapes=[tuple({0: torch.export.Dim("players")} for _ in shapes)],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto
    graph = model.graph
    # Its notes hold this machine's paths, and need a later IR version than older runtimes read.
    for one in (
        model,
        graph,
        *graph.node,
        *graph.value_info,
        *graph.initializer,
        *graph.input,
        *graph.output,
    ):
        del one.metadata_props[:]
    model.ir_version = IR_VERSION
    for key, value in _describe(bot, game_map).items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    with atomic_path(path) as temporary:
        temporary.write_bytes(model.SerializeToString())


def _describe(bot: LearnedBot, game_map: GameMap) -> dict[str, Any]:
    frame = dict(zip(("middle", "scale"), map_frame(game_map)[:, :2].tolist(), strict=True))
    return {
        "version": VERSION,
        "map": {"name": game_map.name, "hash": game_map.hash, "sites": game_map.site_names, **frame},
        "step": bot.step,
        **{name: getattr(LAYOUT, name) for name in ("features", "move_fields", "cues", "turn_fields")},
        "offers": dict(zip(TRUNK_NAMES, LAYOUT.plain_starts, strict=False)),
        "actions": CHOICE_NAMES,
        "order": [TRUNK_NAMES, ["direction"], ["turn"]],
        "memory": [name for name in LAYOUT.features if name.startswith(REMEMBERED) or name.endswith("trend")],
        "plans": {name: array.tolist() for name, array in bot.plans._asdict().items()},
    }
