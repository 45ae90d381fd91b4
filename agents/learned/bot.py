"""`LearnedBot`: one network for every player of both sides, which plays without torch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..._base.errors import InputError
from ...games.defuse.game import layout_on
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...games.engine.map_tables import make_map_tables
from ...games.engine.reading import ALIVE, SIDE
from ...games.engine.view_tables import make_view_tables
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ..bot import Seat
from ..network import OTHER_LAYERS
from ..player import ObservingBot
from .inputs import RECORD, InputLayout, Inputs, InputTables, empty_inputs
from .network import (
    NAMES,
    NETWORK,
    Weights,
    copied_weights,
    matched_weights,
    random_weights,
    version_1_names,
    without_places,
)
from .plans import TEMPOS, Plans, even_plans, read_plan
from .playing import LearnedPolicy, reread

if TYPE_CHECKING:
    from .torch_network import TorchNetwork


class Episodes(Protocol):
    """`Demonstrations`, with the seven-part actions."""

    @property
    def observations(self) -> np.ndarray: ...
    @property
    def actions(self) -> np.ndarray: ...
    @property
    def acted(self) -> np.ndarray: ...
    @property
    def lengths(self) -> np.ndarray: ...
    @property
    def rounds(self) -> np.ndarray: ...


class LearnedBot(ObservingBot):
    """What `fogstrike train` makes. Open one with `load_bot`.

    A new one is untrained: it is for `map`, has `width` units in a layer, and weights that `seed` draws.

    Attributes:
        weights: the network's arrays, as a named tuple. Whoever plays the bot uses the latest ones.
        layout: where things lie in the network's inputs.
        training: the settings, data and versions that it was made with.
        trained_on: the fingerprints of the rounds that it, or any bot that it went on from, has learned from.
    """

    kind, name = "learned", "learned"
    layout = InputLayout()
    step: float
    weights: Weights
    trained_on: tuple[str, ...] = ()

    def __init__(self, map: MapLike, width: int = 128, seed: int = 0) -> None:
        game_map = load_map(map)
        if not game_map.site_names:
            raise InputError(f"The map {game_map.name} has no bomb site, which a learned bot needs.")
        self.weights = matched_weights(random_weights(width, seed), NAMES)
        low, high = game_map.centers[:, :2].min(axis=0), game_map.centers[:, :2].max(axis=0)
        self.square = np.array([*low - game_map.cell_size, max(high - low) + 2 * game_map.cell_size], "f4")
        self.plans, self.step = even_plans(len(game_map.site_names)), Rules().step
        self.map_name, self.map_hash = game_map.name, game_map.hash
        self.training: dict[str, Any] = {}

    def set_weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take a copy of `arrays`, which have the names and shapes of `weights`."""
        self.weights = copied_weights(arrays, self.weights)

    def to_torch(self) -> TorchNetwork:
        """A copy of the network as a torch module. Its `export()` gives what `set_weights` takes."""
        from .torch_network import TorchNetwork

        return TorchNetwork(self.weights._asdict())

    def moved_to(self, map: MapLike) -> LearnedBot:
        """A bot for another `map`, which keeps all that does not depend on a place or on the world's axes."""
        bot = LearnedBot(map, self.weights.second.shape[1])
        bot.set_weights(without_places(self.weights))
        bot.name, bot.step, bot.training = self.name, self.step, self.training
        bot.trained_on = self.trained_on
        return bot

    def _policy(
        self, game_map: GameMap, rules: Rules, stream: np.ndarray, fresh: np.ndarray, seat: Seat | None
    ) -> LearnedPolicy:
        if self.plans.sites.shape[1] != len(game_map.site_names):
            raise InputError(f"The bot {self.name} was not made on the map {game_map.name}.")
        return LearnedPolicy(self, self._tables(game_map, rules), stream, fresh)

    def _tables(self, game_map: GameMap, rules: Rules) -> InputTables:
        return InputTables(make_map_tables(game_map, rules), make_view_tables(game_map), self.square)

    def study(self, map: MapLike, episodes: Episodes) -> tuple[Inputs, np.ndarray]:
        """The inputs and the actions, where `acted`, of the `episodes` of `demonstration_dataset` on `map`.

        Each team's plan is read in hindsight, and from now on the bot draws its plans as often as these.
        """
        game_map = load_map(map)
        tables, sites = self._tables(game_map, Rules(step=self.step)), len(game_map.site_names)
        rows, starts = episodes.observations, np.cumsum(episodes.lengths) - episodes.lengths
        actions = episodes.actions.astype(np.int64)
        if actions.shape[1:] != SIZES.shape or ((actions < 0) | (actions >= SIZES)).any():
            raise InputError("A learned bot studies the env's seven-part actions, and these are others.")
        if rows.shape[1] != len(layout_on(game_map).names) or not -1 <= rows.min() <= rows.max() <= 1:
            raise InputError(f"These are not the env's observations on the map {game_map.name}.")
        lives = np.add.reduceat(rows[:, ALIVE] > 0, starts)
        spans = [slice(start, start + life) for start, life in zip(starts, lives, strict=True)]
        sides, memory = (rows[starts, SIDE] > 0).astype(int), np.zeros(len(starts), RECORD)
        teams, counts, tempos = np.where(lives > 0, 2 * episodes.rounds + sides, -1), np.ones((2, sites)), []
        rng = np.random.default_rng(0)
        for team in np.unique(teams[teams >= 0]):
            members = np.flatnonzero(teams == team)
            site, roles, tempo = read_plan([rows[spans[member]] for member in members], sites, rng)
            memory["site"][members], memory["role"][members], memory["tempo"][members] = site, roles, tempo
            counts[team % 2, site] += 1
            tempos += [] if team % 2 else [tempo]
        quantiles = np.quantile(tempos or self.plans.tempos, np.linspace(0.02, 0.98, TEMPOS))
        self.plans = Plans((counts / counts.sum(axis=1, keepdims=True)).astype("f4"), quantiles.astype("f4"))
        inputs = empty_inputs(len(rows))
        for me, span in zip(memory, spans, strict=True):
            reread(rows[span], actions[span], me, tables, Inputs(*(part[span] for part in inputs)))
        return Inputs(*(part[episodes.acted] for part in inputs)), actions[episodes.acted]

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        names = {"inputs": NETWORK.inputs, "outputs": NETWORK.outputs, "layers": list(NETWORK.layers)}
        facts = {"step": self.step, "training": self.training, "trained_on": self.trained_on}
        return {**names, **facts}, {**self.weights._asdict(), **self.plans._asdict(), "square": self.square}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> LearnedBot:
        if set(header.get("layers", ())) - set(NETWORK.layers):
            raise InputError(OTHER_LAYERS)
        bot, inputs = cls.__new__(cls), header["inputs"]
        names = version_1_names(inputs, arrays) if isinstance(inputs, list) else inputs | header["outputs"]
        bot.weights = matched_weights(arrays, names)
        sites, tempos, square = (np.array(arrays[name], np.float32) for name in (*Plans._fields, "square"))
        whole = (sites.shape[:-1], tempos.shape, square.shape) == ((2,), (TEMPOS,), (3,))
        if not (whole and np.isfinite([*square, *tempos, *sites.flat]).all() and square[2] > 0):
            raise InputError("The bot's plans are damaged. Copy it or train it again.")
        bot.plans, bot.square, bot.step = Plans(sites, tempos), square, header["step"]
        bot.training, bot.trained_on = header["training"], tuple(header.get("trained_on", ()))
        return bot
