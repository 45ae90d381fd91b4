"""`Veteran`: a bot that keeps the drill, and that may splice logged tracks for its moves and its gaze."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base.errors import InputError
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine.actions import SIZES
from ...games.engine.map_tables import entry_cells, make_map_tables
from ...games.engine.points import SITES
from ...games.engine.terms import make_arms
from ...maps import GameMap
from ...predictors import as_predictor
from ...predictors.protocol import BeliefLike
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ..bot import Policy, Seat
from ..perception.watching import make_watch
from ..player import ObservingBot
from .actions import carry_out
from .deciding import NETWORK, decide, prepare
from .drill import drill
from .guides import FRAME, frames_from_columns, index_guides
from .inputs import INPUTS
from .intents import CHOICES, HEADS, choice_names
from .splicing import cut_frames
from .squad import BODY, PLAN, Squad

GUIDE_PREFIX = "guides."


class Veteran(ObservingBot):
    """A stored one may have `weights`: a network that was taught the drill, and chooses in its place.

    As a `player` it lacks the whole belief, to aim by.
    """

    kind, name = "policy", "veteran"

    def __init__(self, belief: BeliefLike | None = "tactical") -> None:
        self.belief, self.frames = belief, np.zeros(0, FRAME)
        self.weights: dict[str, np.ndarray] | None = None
        self.cells: int | None = None  # of the map that the frames lie on
        self.training: dict[str, Any] = {}

    def _policy(
        self, game_map: GameMap, rules: Rules, stream: np.ndarray, fresh: np.ndarray, seat: Seat | None
    ) -> Policy:
        if self.cells not in (None, game_map.n_cells):
            raise InputError(f"The bot {self.name} was not made on the map {game_map.name}.")
        _check_sites(game_map)
        return _VeteranPolicy(self, game_map, rules, stream, fresh, seat)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        header = {key: getattr(self, key) for key in ("cells", "step", "training")}
        header |= {"inputs": INPUTS.names, "heads": HEADS, "drills": not self.weights}
        guides = {GUIDE_PREFIX + name: self.frames[name] for name in FRAME.names or ()}
        return header, guides | (self.weights or {})

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Veteran:
        bot, names = cls(), {"inputs": header["inputs"], "last": choice_names(header["heads"])}
        bot.weights = None if header.get("drills") else NETWORK.match(arrays, names)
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
            f"The map {game_map.name} has {len(game_map.site_names)} bomb sites, and the rules of "
            "`veteran` and `spliced` know one or two. Choose another bot."
        )


class _VeteranPolicy:
    def __init__(
        self, bot: Veteran, game_map: GameMap, rules: Rules, stream: np.ndarray, fresh: np.ndarray, seat: Any
    ) -> None:
        self.fresh, self.belief = fresh, seat and seat.belief
        self.layers = tuple((bot.weights or {}).values())
        self.executor = NETWORK.executor(self.layers) if self.layers else None
        tables, shape = make_map_tables(game_map, rules), (len(stream), MAX_TEAM)
        self.squad = Squad(
            tables._replace(sites=np.resize(tables.sites, SITES)),
            entry_cells(game_map, tables.spawns),
            make_arms(game_map, rules.physics),
            float(rules.round_seconds),
            float(rules.fuse_seconds),
            float(rules.flash_seconds),
            guides=index_guides(bot.frames, game_map.n_cells),
            watch=make_watch(game_map, len(stream) if self.belief else 0),
            stream=stream,
            plans=np.zeros(len(stream), PLAN),
            scratch=np.zeros(2, BODY),
            fire=np.zeros((1, 3), np.float32),
            moves=seat.moves if seat else np.ones(shape, bool),
            bodies=np.zeros((0, 0), BODY),
            inputs=np.zeros((*shape, len(INPUTS.names)), np.float32),
            masks=np.zeros((*shape, CHOICES), bool),
        )

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        rows, shape = np.ascontiguousarray(observations, np.float32), observations.shape[:2]
        if self.squad.bodies.shape != shape:  # a `player` learns the size of its team only now
            self.squad = self.squad._replace(bodies=np.zeros(shape, BODY))
        squad, actions = self.squad, np.zeros((*shape, len(SIZES)), np.int64)
        if self.belief:
            squad.watch.density[:] = self.belief.density()
        prepare(rows, self.fresh, squad)
        if self.executor:
            decide(self.layers, self.executor, squad)
        else:
            due, guided = squad.bodies["due"].nonzero(), len(squad.guides.order) > 0
            squad.bodies["intent"][due] = drill(squad.inputs[due], squad.masks[due], guided)
        carry_out(rows, squad, actions)
        return actions
