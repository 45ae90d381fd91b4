"""Logged rounds as the frames of guides."""

from __future__ import annotations

import numpy as np

from ..._base.compiled import i64, kernel
from ..._base.errors import InputError
from ..._base.progress import progress
from ...games.defuse.bomb import T
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine.points import HALF_FAR
from ...games.engine.threats import site_weights
from ...games.logged import playable
from ...maps import GameMap
from ...maps.ground import site_centres
from ...predictors.protocol import Predictor
from ...rounds import Event, Round, Rounds
from ...senses.logs import LoggedViews
from ...senses.sensing import CARRIED, PLANTED
from ...senses.staging import side_sizes, stage
from ...senses.vision import FIELD_OF_VIEW, look, make_optics
from ..perception.memory import CLOSE_RANGE
from ..perception.watching import Watch, greatest_threat, list_likely, make_watch
from .guides import FRAME

SIZES, STEP = (MAX_TEAM, MAX_TEAM), Rules().step
BATCH_ROUNDS, MOST_ROUNDS = 128, 512


def cut_frames(game_map: GameMap, rounds: Rounds, belief: Predictor) -> np.ndarray:
    """Every player's track, up to where they die or the log first loses them."""
    if any(len(one.sides) != 2 or one.lacks("yaw") for one in rounds) or max(side_sizes(rounds)) > MAX_TEAM:
        raise InputError("`spliced` needs rounds of defuse that have yaw, and at most five players a side.")
    game_map.check_rounds(rounds)
    rounds, found = rounds[:MOST_ROUNDS], []
    for first in progress(range(0, len(rounds), BATCH_ROUNDS), "Cutting tracks to splice"):
        batch = rounds[first : first + BATCH_ROUNDS]
        leans, dangers = zip(*(_believed(game_map, batch, belief, side) for side in range(2)), strict=True)
        for game, one in enumerate(batch):
            frames, tracked = _frames(game_map, one)
            frames["round"], steps = first + game, len(frames)
            frames["lean"] = np.stack(leans, axis=2)[:steps, game, :, None]
            frames["danger"] = np.stack([danger[:steps, game] for danger in dangers], axis=1)
            frames["left"] = tracked.sum(axis=0) - tracked.cumsum(axis=0)
            found.append(frames.transpose(1, 2, 0)[tracked.transpose(1, 2, 0)])
    return np.concatenate(found, dtype=FRAME)


def _frames(game_map: GameMap, one: Round) -> tuple[np.ndarray, np.ndarray]:
    """(steps, sides, players) all that the round itself shows, and which of them belong to a track."""
    scene, shape = playable(game_map, one, STEP, SIZES), (-1, 2, MAX_TEAM)
    look(make_optics(game_map, FIELD_OF_VIEW), scene, np.arange(len(scene.round)))
    players, now = scene.players.reshape(shape), scene.round[:, None, None]
    frames, alive = np.zeros(players.shape, FRAME), players["alive"]
    for name in ("x", "y", "z", "yaw", "cell", "side", "weapon"):
        frames[name] = players[name]
    living, points = alive.sum(axis=2, keepdims=True), players["x"] + 1j * players["y"]
    for axis in "xy":
        frames[f"velocity_{axis}"][1:] = np.diff(players[axis], axis=0) / STEP
        frames[f"team_{axis}"] = (players[axis] * alive).sum(axis=2, keepdims=True) / np.maximum(living, 1)
    others = alive[:, :, None] & ~np.eye(MAX_TEAM, dtype=bool)
    apart = np.where(others, np.abs(points[..., None] - points[:, :, None]), np.inf)
    frames["nearest_mate"] = 1 - HALF_FAR / (HALF_FAR + apart.min(axis=3))
    frames["close_mates"], frames["mates"] = (apart < CLOSE_RANGE).sum(axis=3), living - 1
    frames["opponents"], planted = living[:, ::-1], now["bomb_state"] == PLANTED
    frames["phase"] = planted * (1 + (now["bomb_site"] == 1))
    frames["clock"] = now["time"] - planted * now["planted_at"]
    frames["carries"] = (now["bomb_state"] == CARRIED) & (now["bomb_carrier"] == np.arange(10).reshape(2, -1))
    frames["sprays"][1:] = players["fired"][1:] & (players["sees"][:-1] | players["sees"][1:] == 0)
    # In hindsight, T's plan: the site of the plant and its time, or else where and when they ended.
    plants = one.events[one.events["kind"] == Event.PLANT]
    places = plants["position"][:1] if len(plants) else one.position[-1, one.side == T]
    walks = game_map.distance[np.ix_(site_centres(game_map)[:2], game_map.locate(places))].sum(axis=1)
    frames["target"] = walks.argmin()
    frames["strike"] = one.clock_start + (plants["time"][0] if len(plants) else one.duration)
    valid = stage(game_map, one, STEP, SIZES)[1].reshape(shape)
    return frames, np.logical_and.accumulate(alive & valid)


def _believed(
    game_map: GameMap, rounds: Rounds, belief: Predictor, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """By step and round: how the side's belief leaned between the sites, and each player's danger."""
    views = LoggedViews(game_map, rounds, side, "all", STEP, SIZES)
    running, watch = belief.start(game_map, side, MAX_TEAM, views.seeds), make_watch(game_map, len(rounds))
    weights = np.resize(site_weights(game_map)[:2], (2, game_map.n_cells))
    leans, dangers = [], np.zeros((len(views), len(rounds), MAX_TEAM), np.float32)
    for step, (view, truth) in enumerate(views):
        running.update(view)
        watch.density[:] = running.density()
        mass = np.einsum("gc,sc->sg", watch.density, weights)
        leans.append(np.subtract(*(mass / (mass + 1))))
        _put_dangers(watch, view.cell, view.alive & truth.active[:, None], dangers[step])
    return np.array(leans), dangers


@kernel
def _put_dangers(watch: Watch, cells: np.ndarray, alive: np.ndarray, out: np.ndarray) -> None:
    for game in range(len(cells)):
        likely = list_likely(watch, game)
        for mate in range(cells.shape[1]):
            if alive[game, mate]:
                out[game, mate] = greatest_threat(watch, game, likely, i64(cells[game, mate]))[1]
