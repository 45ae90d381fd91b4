"""A learned bot's network as an ONNX graph: the function of `network.py`, for many players at once."""

from __future__ import annotations

import json
from importlib.util import find_spec
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike, atomic_path
from ...games.engine import actions as parts
from ...games.engine.points import map_frame
from ...maps import GameMap
from .bot import LearnedBot
from .features import FEATURES, PLAIN, PLAIN_PARTS, PLAIN_STARTS
from .fields import CUES, MOVE_FIELDS, TURN_FIELDS
from .inputs import DIVISIONS, FIELD_UNIT, GRID_STARTS, HARMONICS, WAVES
from .network import PLACE

OPSET, IR_VERSION, VERSION = 17, 8, 1
NEVER = -1e4  # the logit of a choice that is not on offer
INPUTS = {
    "features": (len(FEATURES),),
    "offers": (PLAIN,),
    "chosen_speed": (len(parts.SPEEDS),),
    "move_fields": (len(MOVE_FIELDS), parts.DIRECTIONS),
    "cues": (len(CUES),),
    "turn_fields": (len(TURN_FIELDS), parts.DIRECTIONS),
}
PLAIN_NAMES = [parts.ACTION_PARTS[part] for part in PLAIN_PARTS]


def write_onnx(bot: LearnedBot, game_map: GameMap, path: PathLike) -> None:
    if not find_spec("onnx"):
        raise InputError("This needs onnx. Install fogstrike with its `onnx` extra: ./run setup onnx")
    from onnx import TensorProto, helper, save_model

    graph = _Graph()
    _build(graph, bot, game_map)
    sizes = {name: (int(size),) for name, size in zip(parts.ACTION_PARTS, parts.SIZES, strict=True)}
    inputs, outputs = (
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["players", *shape])
            for name, shape in one.items()
        ]
        for one in (INPUTS, sizes)
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bot", inputs, outputs, graph.constants),
        producer_name="fogstrike",
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in _describe(bot, game_map).items()})
    with atomic_path(path) as temporary:
        save_model(model, temporary, format="protobuf")


def _describe(bot: LearnedBot, game_map: GameMap) -> dict[str, Any]:
    middle, scale = map_frame(game_map)[:2, :2].tolist()
    return {
        "version": VERSION,
        "map": {
            "name": game_map.name,
            "hash": game_map.hash,
            "sites": game_map.site_names,
            "middle": middle,
            "scale": scale,
        },
        "step": bot.step,
        "features": FEATURES,
        "offers": dict(zip(PLAIN_NAMES, PLAIN_STARTS.tolist(), strict=False)),
        "move_fields": MOVE_FIELDS,
        "cues": CUES,
        "turn_fields": TURN_FIELDS,
        "actions": {
            "direction": (np.arange(parts.DIRECTIONS) * 360 / parts.DIRECTIONS).tolist(),
            "speed": parts.SPEEDS.tolist(),
            "turn": parts.TURNS.tolist(),
            "climb": ["level", "up", "down"],
            "fire": ["hold", "at_will", "spray"],
            "weapon": ["keep", "melee", "pistol", "smg", "rifle", "sniper"],
            "use": ["nothing", "interact", "drop", "smoke_near", "smoke_far", "flash", "grenade"],
        },
        "order": [PLAIN_NAMES, ["direction"], ["turn"]],
        "memory": [name for name in FEATURES if name.startswith(("past.", "news.", "plan."))],
        "plans": {name: array.tolist() for name, array in bot.plans._asdict().items()},
    }


class _Graph:
    """Calling it adds a node, and gives its output's name. Arrays among the inputs become constants."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        from onnx import helper

        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(
            helper.make_node(operator, [self._named(one) for one in inputs], [name], **attributes)
        )
        return name

    def _named(self, value: Any) -> str:
        from onnx import numpy_helper

        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def columns(self, source: str, first: int, count: int) -> str:
        return self("Slice", source, [first], [first + count], [1])

    def layer(self, weights: np.ndarray, *inputs: str) -> str:
        return self("Gemm", self("Concat", *inputs, axis=1), weights[:-1], weights[-1])


def _build(graph: _Graph, bot: LearnedBot, game_map: GameMap) -> None:
    weights, place = bot.weights, _place(graph, bot, game_map)
    trunk = graph(
        "Relu", graph.layer(weights.second, graph("Relu", graph.layer(weights.first, place, "features")))
    )
    plain = graph("Add", graph.layer(weights.plain, trunk), graph("Mul", graph("Sub", 1.0, "offers"), NEVER))
    for name, first, count in zip(PLAIN_NAMES, PLAIN_STARTS, np.diff(PLAIN_STARTS), strict=False):
        graph("Softmax", graph.columns(plain, first, count), name=name, axis=1)

    x, y = (graph.columns("features", FEATURES.index(f"world.facing_{axis}"), 1) for axis in "xy")
    x = graph("Add", x, 1e-20)  # the two-argument arctangent, which ONNX lacks
    facing = graph(
        "Add", graph("Atan", graph("Div", y, x)), graph("Where", graph("Less", x, 0.0), np.pi, 0.0)
    )
    multiples = graph("Mul", facing, np.arange(1.0, HARMONICS + 1))
    cosines, sines = graph("Cos", multiples), graph("Sin", multiples)
    heads = (
        ("direction", weights.move, weights.move_out, "chosen_speed", "move_fields"),
        ("turn", weights.turn, weights.turn_out, "cues", "turn_fields"),
    )
    for (name, hidden, last, given, fields), waves in zip(heads, WAVES, strict=True):
        out = graph.layer(last, graph("Relu", graph.layer(hidden, place, trunk, given)))
        a, b = (graph.columns(out, parts.DIRECTIONS + first, HARMONICS) for first in (0, HARMONICS))
        along = graph("Add", graph("Mul", a, cosines), graph("Mul", b, sines))
        across = graph("Sub", graph("Mul", b, cosines), graph("Mul", a, sines))
        by_waves = graph("MatMul", graph("Concat", along, across, axis=1), waves)
        factors = graph(
            "Div", graph.columns(out, parts.DIRECTIONS + 2 * HARMONICS, INPUTS[fields][0]), FIELD_UNIT
        )
        by_fields = graph("Squeeze", graph("MatMul", graph("Unsqueeze", factors, [1]), fields), [1])
        logits = graph("Sum", graph.columns(out, 0, parts.DIRECTIONS), by_waves, by_fields)
        graph("Softmax", logits, name=name, axis=1)


def _place(graph: _Graph, bot: LearnedBot, game_map: GameMap) -> str:
    """The grids, sampled where the features say that the player is."""
    (middle, scale), corner, side = map_frame(game_map)[:2, :2], bot.square[:2], bot.square[2]
    observed = graph.columns("features", FEATURES.index("world.x"), 2)
    across = graph("Add", graph("Mul", observed, 2 / (scale * side)), 2 * (middle - corner) / side - 1)
    points = graph("Reshape", across, [1, -1, 1, 2])
    samples = [
        graph(
            "GridSample",
            grid.reshape(1, size + 1, size + 1, PLACE).transpose(0, 3, 2, 1),
            points,
            align_corners=1,
            padding_mode="border",
        )
        for size, grid in zip(DIVISIONS, np.split(bot.weights.places, GRID_STARTS[1:-1]), strict=True)
    ]
    return graph("Transpose", graph("Reshape", graph("Sum", *samples), [PLACE, -1]))
