"""`Veteran`: a bot that keeps the drill, and that may splice logged tracks for its moves and its gaze."""

from __future__ import annotations

from functools import partial
from typing import Any, cast

import numpy as np

from ..._base.errors import InputError
from ..._base.streams import streams
from ...games.defuse.rules import Rules
from ...games.engine.actions import SIZES
from ...games.engine.points import SITES
from ...maps import GameMap, load_map
from ...maps.loading import MapLike
from ...predictors import as_predictor
from ...predictors.protocol import BeliefLike
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ..bot import Policy, Seat, StoredBot
from ..player import Player
from ..watching import make_watch
from .actions import carry_out
from .drill import drill
from .guides import FRAME, frames_from_columns, index_guides
from .inputs import INPUTS, make_squad, no_watch, perceive
from .intents import HEADS
from .memory import make_chart
from .network import Weights, decide
from .splicing import cut_frames

GUIDE_PREFIX = "guides."


class Veteran(StoredBot):
    """A stored one may have `weights`: a network that was taught the drill, and chooses in its place."""

    kind, name = "policy", "veteran"
    reads_seen_cells = False

    def __init__(self, belief: BeliefLike | None = "tactical") -> None:
        self.belief, self.frames = belief, np.zeros(0, FRAME)
        self.weights: Weights | None = None
        self.cells: int | None = None  # of the map that the frames lie on
        self.step: float | None = None  # that they or the weights were made for
        self.training: dict[str, Any] = {}

    def start(self, seat: Seat) -> Policy:
        return Controller(self, seat.game_map, cast(Rules, seat.rules), seat.seeds, seat.view.fresh, seat)

    def player(self, map: MapLike, seed: int = 0, rules: Rules | None = None) -> Player:
        """A function from one side's observations to its actions. It lacks the whole belief, to aim by."""
        game_map, chosen = load_map(map), rules or Rules()
        self.check(game_map, self.game)
        return Player(self, partial(Controller, self, game_map, chosen), game_map, chosen, seed)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {key: getattr(self, key) for key in ("cells", "step", "training")}
        guides = {GUIDE_PREFIX + name: self.frames[name] for name in FRAME.names or ()}
        weights = self.weights._asdict() if self.weights else {}
        return header | _layout() | {"drills": not weights}, weights | guides

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Veteran:
        if any(header[key] != value for key, value in _layout().items()):
            raise InputError("The bot has inputs or choices that this fogstrike lacks. Upgrade fogstrike.")
        bot = cls()
        if not header.get("drills"):
            bot.weights = Weights(
                *(np.array(arrays[name], np.float32, order="C") for name in Weights._fields)
            )
            if not bot.weights.fit_together():
                raise InputError("The bot's network is damaged. Copy it or train it again.")
        bot.cells, bot.step, bot.training = header["cells"], header["step"], header["training"]
        columns = {name: arrays[GUIDE_PREFIX + name] for name in FRAME.names or ()}
        bot.frames = frames_from_columns(columns, bot.cells or 0)
        return bot


def fit_spliced(
    game_map: GameMap, rounds: RoundsLike | None = None, belief: BeliefLike = "tactical"
) -> Veteran:
    """The bot `spliced`, which holds the tracks of `rounds`."""
    if rounds is None or not len(logged := read_rounds(rounds)):
        raise InputError(
            "The bot `spliced` needs rounds to take its tracks from: \"spliced(rounds='FOLDER')\"."
        )
    _check_sites(game_map)
    predictor = as_predictor(belief, game_map, lambda: logged, "all")
    bot = Veteran(predictor)
    bot.name, bot.senses, bot.map_name, bot.map_hash = "spliced", "all", game_map.name, game_map.hash
    bot.frames, bot.cells, bot.step = cut_frames(game_map, logged, predictor), game_map.n_cells, Rules().step
    return bot


def _check_sites(game_map: GameMap) -> None:
    if not 1 <= len(game_map.site_names) <= SITES:
        raise InputError(
            f"The map {game_map.name} has {len(game_map.site_names)} bomb sites, and the drill of "
            "`veteran` and `spliced` knows one or two. Choose another bot."
        )


def _layout() -> dict[str, Any]:
    return {"inputs": list(INPUTS), "heads": {head: list(choices) for head, choices in HEADS.items()}}


class Controller:
    """A `Veteran` at play in a batch of games. `fresh` (games,) marks, in place, where a round begins."""

    def __init__(
        self,
        bot: Veteran,
        game_map: GameMap,
        rules: Rules,
        seeds: list[np.random.SeedSequence],
        fresh: np.ndarray,
        seat: Seat | None = None,
    ) -> None:
        if bot.step not in (None, rules.step):
            raise InputError(
                f"The bot {bot.name} needs steps of {bot.step:g} s, but the rules have {rules.step:g} s."
            )
        if bot.cells not in (None, game_map.n_cells):
            raise InputError(f"The bot {bot.name} was not made on the map {game_map.name}.")
        _check_sites(game_map)
        self.weights, self.guides = bot.weights, index_guides(bot.frames, game_map.n_cells)
        self.chart, self.fresh = make_chart(game_map, rules), fresh
        self.belief = seat.belief if seat else None
        watch = no_watch() if self.belief is None else make_watch(game_map, len(seeds))
        self.squad = make_squad(streams(seeds), seat.moves.shape[1] if seat else 0, watch)
        if seat:
            self.squad = self.squad._replace(moves=seat.moves)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(observations, np.float32)
        if self.squad.due.shape != rows.shape[:2]:
            self.squad = make_squad(self.squad.stream, rows.shape[1], self.squad.watch)
        squad, actions = self.squad, np.zeros((*rows.shape[:2], len(SIZES)), np.int64)
        if self.belief is not None:
            squad.watch.density[:] = self.belief.density()
        perceive(rows, self.fresh, squad, self.chart, self.guides)
        if self.weights:
            decide(self.weights, self.weights.workspace(), squad)
        else:
            due, guided = squad.due, bool(len(self.guides.order))
            squad.bodies["intent"][due] = drill(squad.inputs[due], squad.offers[due], guided)
        carry_out(rows, squad, self.chart, self.guides, actions)
        return actions
