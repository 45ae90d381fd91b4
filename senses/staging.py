"""A logged round as a series of scenes, one for each step."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._base.errors import InputError
from ..maps import GameMap
from ..maps.heights import on_floor
from ..rounds.types import FLASHED, HAS_BOMB, TELEPORT_SPEED, TIME_TOLERANCE, Event, Round, Weapon
from .scene import MAX_PLAYERS, Scene, empty_scene
from .view import BombState

PLANT_SECONDS = 3.2  # logs seldom record the start of a plant, so it is counted back from the end


def side_sizes(rounds: Sequence[Round]) -> list[int]:
    """Return how many slots each side needs, to hold any of `rounds`."""
    sides = max(len(one.sides) for one in rounds)
    sizes = np.max([np.bincount(one.side, minlength=sides) for one in rounds], axis=0)
    if sizes.sum() > MAX_PLAYERS:
        raise InputError(f"These rounds need {sizes.sum()} players' slots; senses allow {MAX_PLAYERS}.")
    return sizes.tolist()


def player_slots(one: Round, sizes: Sequence[int]) -> np.ndarray:
    """Return (players,): the slot of each of a round's players, in a scene with sides of `sizes`."""
    rank = np.tril(one.side[:, None] == one.side, -1).sum(axis=1)
    return np.cumsum([0, *sizes])[one.side] + rank


def event_steps(times: np.ndarray, step: float) -> np.ndarray:
    """Return the first step at or after each time, which is when an event becomes known."""
    return np.maximum(np.ceil(times / step - TIME_TOLERANCE), 0).astype(np.int64)


def stage(game_map: GameMap, one: Round, step: float, sizes: Sequence[int]) -> tuple[Scene, np.ndarray]:
    """Return a round as a scene whose leading axis is time, and (steps, slots) whether each player is logged.

    The scene's times are those of the round's clock, as they are in play.
    """
    one = on_floor(game_map, one).resample(step)
    scene = empty_scene(len(one.time), sum(sizes))
    slots = player_slots(one, sizes)
    scene.players["side"] = np.repeat(np.arange(len(sizes)), sizes)
    scene.round["time"] = one.time
    scene.round["fresh"][0] = True
    _stage_tracks(game_map, one, step, slots, scene.players)
    _stage_gunfire(one, step, slots, scene.players)
    _stage_bomb(game_map, one, step, slots, scene)
    _stage_areas(game_map, one, Event.SMOKE, slots, scene.smokes, scene.round["smokes"])
    _stage_areas(game_map, one, Event.FIRE, slots, scene.fires, scene.round["fires"])
    scene.round["time"] += one.clock_start
    scene.round["planted_at"] += one.clock_start - one.extra.get("fuse_burnt", 0.0)
    valid = np.zeros(scene.players.shape, bool)
    valid[:, slots] = one.valid
    return scene, valid


def _stage_tracks(game_map: GameMap, one: Round, step: float, slots: np.ndarray, players: np.ndarray) -> None:
    was_alive = np.vstack([one.alive[:1], one.alive[:-1]])
    speed = (
        np.linalg.norm(np.diff(one.position[..., :2], axis=0, prepend=one.position[:1, :, :2]), axis=-1)
        / step
    )
    steady = one.alive & was_alive & one.valid & np.vstack([one.valid[:1], one.valid[:-1]])
    columns = {
        **dict(zip("xyz", np.moveaxis(one.position, -1, 0), strict=True)),
        "cell": game_map.locate(one.position),
        "yaw": one.yaw,
        "facing_x": np.cos(np.radians(one.yaw)),
        "facing_y": np.sin(np.radians(one.yaw)),
        "speed": np.where(steady & (speed < TELEPORT_SPEED), speed, 0.0),
        "health": one.health * one.alive,
        "weapon": one.weapon,
        "alive": one.alive,
        # Nobody knows what a player saw while the log had lost them.
        "blind": one.alive & ((one.flags & FLASHED != 0) | ~one.valid),
        "died": was_alive & ~one.alive,
        "respawned": one.alive & ~was_alive,
    }
    for name, values in columns.items():
        players[name][:, slots] = values


def _events(one: Round, step: float, *kinds: Event) -> tuple[np.ndarray, np.ndarray]:
    events = one.events[np.isin(one.events["kind"], kinds)]
    steps = event_steps(events["time"], step)
    return events[steps < len(one.time)], steps[steps < len(one.time)]


def _stage_gunfire(one: Round, step: float, slots: np.ndarray, players: np.ndarray) -> None:
    events, steps = _events(one, step, Event.SHOT, Event.DAMAGE, Event.KILL)
    gun = (events["weapon"] >= Weapon.PISTOL) & (events["weapon"] <= Weapon.SNIPER) & (events["actor"] >= 0)
    players["fired"][steps[gun], slots[events["actor"][gun]]] = True
    # A grenade's damage does not point at its thrower.
    hit = (events["kind"] == Event.DAMAGE) & (events["weapon"] != Weapon.OTHER) & (events["actor"] >= 0)
    for event, at in zip(events[hit], steps[hit], strict=True):
        if event["target"] >= 0:
            victim = players[at, slots[event["target"]]]
            victim["hit_by"], victim["hit_with"] = slots[event["actor"]], event["weapon"]
    for event in events[(events["kind"] == Event.KILL) & (events["target"] >= 0)]:
        # A track can show a death one frame after its event.
        slot = slots[event["target"]]
        deaths = np.flatnonzero(players["died"][:, slot])
        for at in deaths[one.time[deaths] > event["time"] - step][:1]:
            victim = players[at, slot]
            victim["hit_by"] = slots[event["actor"]] if event["actor"] >= 0 else -1
            victim["hit_with"] = event["weapon"]


def _stage_bomb(game_map: GameMap, one: Round, step: float, slots: np.ndarray, scene: Scene) -> None:
    now, players = scene.round, scene.players
    holds = (one.flags & HAS_BOMB != 0) & one.alive & (one.side == 0)
    carried = holds.any(axis=1)
    carrier = slots[holds.argmax(axis=1)]
    last_held = np.maximum.accumulate(np.where(carried, np.arange(len(now)), -1))
    now["bomb_state"] = np.select([carried, last_held >= 0], [BombState.CARRIED, BombState.DROPPED])
    now["bomb_carrier"] = np.where(carried, carrier, -1)
    now["bomb_cell"] = np.where(last_held >= 0, players["cell"][last_held, carrier[last_held]], -1)
    for event, at in zip(*_events(one, step, Event.BOMB_DROP), strict=True):
        if event["position"].any():
            lying = ~carried & (np.arange(len(now)) >= at) & (last_held <= at)
            lying &= (last_held >= 0) | (event["actor"] < 0)  # as a scenario may begin
            now["bomb_state"][lying], now["bomb_cell"][lying] = (
                BombState.DROPPED,
                game_map.locate(event["position"]),
            )
    for event, at in zip(*_events(one, step, Event.PLANT), strict=True):
        cell = int(game_map.locate(event["position"]))
        sites = np.flatnonzero(game_map.site >= 0)
        planted = now[at:]
        planted["bomb_state"], planted["bomb_carrier"], planted["bomb_cell"] = BombState.PLANTED, -1, cell
        planted["bomb_site"] = (
            game_map.site[sites[game_map.distance[cell, sites].argmin()]] if len(sites) else -1
        )
        planted["planted_at"] = event["time"]
        if event["actor"] >= 0:
            players["began_bomb_work"][
                event_steps(event["time"] - PLANT_SECONDS, step), slots[event["actor"]]
            ] = True
    events, steps = _events(one, step, Event.DEFUSE_BEGIN)
    players["began_bomb_work"][steps[events["actor"] >= 0], slots[events["actor"][events["actor"] >= 0]]] = (
        True
    )


def _stage_areas(
    game_map: GameMap, one: Round, kind: Event, slots: np.ndarray, areas: np.ndarray, count: np.ndarray
) -> None:
    for event in one.events[one.events["kind"] == kind]:
        lasting = (one.time >= event["time"]) & (one.time < event["until"])
        steps, cell = np.flatnonzero(lasting & (count < areas.shape[1])), game_map.locate(event["position"])
        owner = slots[event["actor"]] if event["actor"] >= 0 else -1
        areas[steps, count[steps]] = (*event["position"], event["until"] + one.clock_start, cell, owner, 0)
        count[steps] += 1
