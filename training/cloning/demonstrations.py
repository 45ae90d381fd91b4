"""Logged rounds as the env's own observations and actions, beliefs included."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._base.streams import game_seeds
from ...envs.batch import BatchEnv
from ...games.defuse.game import Defuse
from ...games.defuse.retracing import recover_moves
from ...games.defuse.rules import MAX_TEAM, Rules
from ...games.engine import actions as parts
from ...games.engine.ground import make_ground
from ...games.engine.movement import STANDING_SPEED
from ...games.engine.state import GEAR, PISTOL
from ...games.logged import carried_weapons, playable
from ...maps import GameMap
from ...rounds.sequence import Rounds
from ...rounds.types import HAS_KIT, Event, Round, wrap_degrees
from ...senses.scene import Scene
from ...senses.staging import event_steps, player_slots, side_sizes


class Moment(NamedTuple):
    """One step of a batch of logged rounds. Arrays are (rounds, players, ...) in the env's order."""

    observations: np.ndarray
    actions: np.ndarray  # what each player did next
    known: np.ndarray  # (rounds, players) alive, logged, and with a next step
    density: np.ndarray | None  # (rounds, sides, cells) each side's whole belief


class _Staged(NamedTuple):
    """One round, with time as the leading axis."""

    scene: Scene
    gear: np.ndarray
    actions: np.ndarray
    known: np.ndarray


def unfit_to_clone(rounds: Rounds) -> str | None:
    """Why these rounds cannot show how defuse is played, if so."""
    if any(len(one.sides) != 2 or one.game not in ("defuse", "other") for one in rounds):
        return "they are not rounds of defuse"
    if max(side_sizes(rounds)) > MAX_TEAM:
        return f"their teams have more than {MAX_TEAM} players"
    return "they lack yaw" if any(one.lacks("yaw") for one in rounds) else None


def demonstrate(game_map: GameMap, rounds: Rounds, belief: Any, rules: Rules) -> Iterator[Moment]:
    """Put the env in each logged state in turn. Hits and deaths are the log's, not the simulator's."""
    batch = BatchEnv(Defuse, len(rounds), game_map, belief, rules=rules)
    batch.seed_games(game_seeds(0, len(rounds)))
    shard, ground = batch.shards[0], make_ground(game_map)
    game, staged = shard.game, [_stage(game_map, one, rules, ground) for one in rounds]
    scenes = Scene(*map(np.concatenate, zip(*(one.scene for one in staged), strict=True)))
    gear, actions, known = (np.concatenate(part) for part in list(zip(*staged, strict=True))[1:])
    lengths = np.array([len(one.known) for one in staged])
    for step in range(lengths.max()):
        frames = np.cumsum(lengths) - lengths + np.minimum(step, lengths - 1)
        for source, target in zip((*scenes, gear), (*game.state.scene, game.state.gear), strict=True):
            np.take(source, frames, axis=0, out=target, mode="clip")
        # A round that has ended starts afresh at every step, so that its last deaths do not pile up.
        game.state.scene.round["fresh"] |= step >= lengths
        game.state.scene.players["died"][step >= lengths] = False
        game.look(game.every_game)
        observations = np.empty((*known[frames].shape, game.features), np.float32)
        shard.observe(observations, np.empty((*known[frames].shape, parts.MASK_WIDTH), bool))
        densities = [side.belief.density() for side in shard.beliefs_by_side if side]
        yield Moment(
            observations, actions[frames], known[frames], np.stack(densities, axis=1) if densities else None
        )


def _stage(game_map: GameMap, one: Round, rules: Rules, ground: Any) -> _Staged:
    sizes = list(rules.sides().values())
    scene, slots = playable(game_map, one, rules.step, sizes), player_slots(one, sizes)
    players, own_slots = scene.players, player_slots(one, side_sizes([one]))
    moves, driven = recover_moves(game_map, one, rules, ground)
    for name in ("x", "y", "z", "cell", "yaw", "facing_x", "facing_y"):
        players[name][:, slots] = driven[name][:, own_slots]
    actions = np.zeros((*players.shape, len(parts.SIZES)), np.int64)
    actions[:-1, slots] = moves[:, own_slots]
    actions[:-1, :, parts.FIRE] = players["fired"][1:]
    gear = _gear(one, players, slots, rules.step)
    _add_uses(one, slots, rules, gear, actions[..., parts.USE])
    valid, known = one.resample(rules.step).valid, np.zeros(players.shape, bool)
    known[:-1, slots] = valid[:-1] & valid[1:]
    if one.source == "mixed":
        known[:, slots] &= [player.human for player in one.players]
    return _Staged(scene, gear, actions, known & players["alive"])


def _gear(one: Round, players: np.ndarray, slots: np.ndarray, step: float) -> np.ndarray:
    gear = np.zeros(players.shape, GEAR)
    for axis in "xy":
        gear[f"velocity_{axis}"][1:] = np.diff(players[axis], axis=0) / step
    gear["turned"][1:] = wrap_degrees(np.diff(players["yaw"], axis=0))
    steps = np.arange(len(players))[:, None]
    moved = np.hypot(gear["velocity_x"], gear["velocity_y"]) >= STANDING_SPEED
    gear["still"] = (steps - np.maximum.accumulate(moved * steps)) * step
    gear["weapons"] = carried_weapons(players)
    gear["smokes"] = gear["flashes"] = gear["weapons"] >> (PISTOL + 1) > 0
    gear["kit"][:, slots] = (one.flags & HAS_KIT).any(axis=0)
    return gear


def _add_uses(one: Round, slots: np.ndarray, rules: Rules, gear: np.ndarray, uses: np.ndarray) -> None:
    """Logs give the end of a plant, a defuse or a throw, so the work before it is counted back."""
    throws = {Event.SMOKE: (parts.SMOKE_FAR, "smokes"), Event.FLASH: (parts.FLASH, "flashes")}
    for event in one.events[np.isin(one.events["kind"], [Event.PLANT, Event.DEFUSE, *throws])]:
        at, slot = min(int(event_steps(event["time"], rules.step)), len(uses)), slots[event["actor"]]
        if event["actor"] < 0 or at == 0:
            continue
        if event["kind"] in throws:
            uses[at - 1, slot], pocket = throws[event["kind"]]
            gear[pocket][at:, slot] = 0
            continue
        defusing = rules.kit_seconds if gear["kit"][0, slot] else rules.defuse_seconds
        seconds = rules.plant_seconds if event["kind"] == Event.PLANT else defusing
        first = max(at - round(seconds / rules.step), 0)
        uses[first:at, slot] = parts.INTERACT
        gear["work"][first:at, slot] = np.arange(at - first) * rules.step
