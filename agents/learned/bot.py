"""`LearnedBot`: one network for every player of both sides, which plays without torch."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol, cast

import numpy as np

from ..._base.errors import InputError
from ..._base.streams import streams
from ...games.defuse.game import layout_on
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ..bot import Policy, Seat, StoredBot
from ..player import Player
from ..reading import ALIVE, SIDE
from .fields import CUES
from .inputs import LAYOUT, Inputs, empty_inputs
from .memory import MEMORY
from .network import Weights, fit_together, shapes, without_places
from .plans import TEMPOS, Plans, even_plans, read_plan
from .playing import Playing, make_lookout, reread
from .terrain import make_terrain

INPUT_NAMES = [*LAYOUT.features, *LAYOUT.move_fields, *LAYOUT.turn_fields, *CUES]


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


class LearnedBot(StoredBot):
    """What `fogstrike train` makes. Open one with `load_bot`.

    A new one is untrained: it is for `map`, has `width` units in a layer, and weights that `seed` draws.

    Attributes:
        weights: the network's arrays, as a named tuple. Whoever plays the bot uses the latest ones.
        layout: where things lie in the network's inputs.
        training: the settings, data and versions that it was made with.
        trained_on: the fingerprints of the rounds that it, or any bot that it went on from, has learned from.
    """

    kind, name = "learned", "learned"
    reads_seen_cells = False
    layout = LAYOUT
    weights: Weights
    trained_on: tuple[str, ...] = ()

    def __init__(self, map: MapLike, width: int = 128, seed: int = 0) -> None:
        game_map, rng = load_map(map), np.random.default_rng(seed)
        if not game_map.site_names:
            raise InputError(f"The map {game_map.name} has no bomb site, which a learned bot needs.")
        arrays = {name: rng.normal(0, shape[0] ** -0.5, shape) for name, shape in shapes(width).items()}
        for name in ("places", "plain", "move_out", "turn_out"):
            arrays[name] *= 0.1
        self.set_weights(arrays)
        low, high = game_map.centers[:, :2].min(axis=0), game_map.centers[:, :2].max(axis=0)
        self.square = np.array(
            [*low - game_map.cell_size, max(high - low) + 2 * game_map.cell_size], np.float32
        )
        self.plans, self.step = even_plans(len(game_map.site_names)), Rules().step
        self.map_name, self.map_hash = game_map.name, game_map.hash
        self.training: dict[str, Any] = {}

    def set_weights(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take a copy of `arrays`, which have the names and shapes of `weights`."""
        if not (arrays.keys() >= set(Weights._fields) and fit_together(arrays)):
            raise InputError("The bot's network is damaged. Copy it or train it again.")
        if hasattr(self, "weights") and np.shape(arrays["second"]) != self.weights.second.shape:
            raise InputError("These weights are of another width. Make a new bot for them.")
        self.weights = Weights(*(np.array(arrays[name], np.float32, order="C") for name in Weights._fields))

    def moved_to(self, map: MapLike) -> LearnedBot:
        """A bot for another `map`, which keeps all that does not depend on a place or on the world's axes."""
        bot = LearnedBot(map, self.weights.second.shape[1])
        bot.set_weights(without_places(self.weights))
        bot.name, bot.step, bot.training = self.name, self.step, self.training
        bot.trained_on = self.trained_on
        return bot

    def start(self, seat: Seat) -> Policy:
        return self._playing(seat.game_map, cast(Rules, seat.rules), seat.seeds, seat.view.fresh)

    def player(self, map: MapLike, seed: int = 0, rules: Rules | None = None) -> Player:
        """A function from one side's observations on `map` to its actions. Give the env `belief=bot.belief`.

        `seed` is that of its choices, and `rules` are the env's.
        """
        game_map, chosen = load_map(map), rules or Rules()
        self.check(game_map, self.game)
        return Player(self, partial(self._playing, game_map, chosen), game_map, chosen, seed)

    def _playing(
        self, game_map: GameMap, rules: Rules, seeds: list[np.random.SeedSequence], fresh: np.ndarray
    ) -> Playing:
        if rules.step != self.step:
            raise InputError(
                f"The bot {self.name} needs steps of {self.step:g} s, but the rules have {rules.step:g} s."
            )
        if self.plans.sites.shape[1] != len(game_map.site_names):
            raise InputError(f"The bot {self.name} was not made on the map {game_map.name}.")
        return Playing(
            self, make_lookout(make_terrain(game_map), self.square, self.step), streams(seeds), fresh
        )

    def study(self, map: MapLike, episodes: Episodes) -> tuple[Inputs, np.ndarray]:
        """The inputs and the actions, where `acted`, of the `episodes` of `demonstration_dataset` on `map`.

        Each team's plan is read in hindsight, and from now on the bot draws its plans as often as these.
        """
        game_map = load_map(map)
        lookout, sites = (
            make_lookout(make_terrain(game_map), self.square, self.step),
            len(game_map.site_names),
        )
        rows, starts = episodes.observations, np.cumsum(episodes.lengths) - episodes.lengths
        if (
            episodes.actions.shape[1:] != SIZES.shape
            or ((episodes.actions < 0) | (episodes.actions >= SIZES)).any()
        ):
            raise InputError("A learned bot studies the env's seven-part actions, and these are others.")
        if rows.shape[1] != len(layout_on(game_map).names) or not -1 <= rows.min() <= rows.max() <= 1:
            raise InputError(f"These are not the env's observations on the map {game_map.name}.")
        lives = np.add.reduceat(rows[:, ALIVE] > 0, starts)
        spans = [slice(start, start + life) for start, life in zip(starts, lives, strict=True)]
        sides, memory = (rows[starts, SIDE] > 0).astype(int), np.zeros(len(starts), MEMORY)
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
        inputs, actions = empty_inputs(len(rows)), episodes.actions.astype(np.int64)
        for index, span in enumerate(spans):
            own = Inputs(*(part[span] for part in inputs))
            reread(rows[span], actions[span], memory[index : index + 1], lookout, own)
        return Inputs(*(part[episodes.acted] for part in inputs)), actions[episodes.acted]

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {"inputs": INPUT_NAMES, "step": self.step, "training": self.training}
        header["trained_on"] = self.trained_on
        return header, {**self.weights._asdict(), **self.plans._asdict(), "square": self.square}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> LearnedBot:
        if header["inputs"] != INPUT_NAMES:
            raise InputError("The bot has inputs that this fogstrike lacks. Upgrade fogstrike.")
        bot = cls.__new__(cls)
        bot.set_weights(arrays)
        sites, tempos, square = (np.array(arrays[name], np.float32) for name in (*Plans._fields, "square"))
        whole = (sites.ndim, tempos.shape, square.shape) == (2, (TEMPOS,), (3,))
        if not (
            whole and len(sites) == 2 and np.isfinite([*square, *tempos, *sites.flat]).all() and square[2] > 0
        ):
            raise InputError("The bot's plans are damaged. Copy it or train it again.")
        bot.plans, bot.square, bot.step, bot.training = (
            Plans(sites, tempos),
            square,
            header["step"],
            header["training"],
        )
        bot.trained_on = tuple(header.get("trained_on", ()))
        return bot
