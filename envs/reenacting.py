"""Logged rounds as the env's own observations and actions, beliefs included."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._base.streams import game_seeds
from ..games.defuse.game import Defuse
from ..games.defuse.retracing import recover_moves
from ..games.defuse.rules import MAX_TEAM, Rules
from ..games.defuse.spawning import mean_grenades
from ..games.engine import actions as parts
from ..games.engine import state as tallies
from ..games.engine.map_tables import MapTables, make_map_tables
from ..games.engine.movement import STANDING_SPEED
from ..games.engine.state import GEAR, PISTOL, POCKETS
from ..games.engine.throws import KINDS
from ..games.logged import carried_weapons, playable
from ..games.recording import CARRIED
from ..rounds.sequence import Rounds
from ..rounds.stretches import has_people, teachers
from ..rounds.types import DECISION_DTYPE, HAS_KIT, Event, Round, wrap_degrees
from ..senses.scene import Scene
from ..senses.staging import event_steps, player_slots, side_sizes
from ..senses.vision import look
from .batch import BatchEnv
from .options import action_sizes

HINDSIGHT_SECONDS = 4.0  # how far on a player's track is read, to tell where they were going


class Moment(NamedTuple):
    """One step of a batch of logged rounds. Arrays are (rounds, players, ...) in the env's order."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray  # what each player did next, in the env's layout
    known: np.ndarray  # alive, logged, and with a next step
    events: np.ndarray  # of that step, but for `progress`
    potentials: np.ndarray
    present: np.ndarray  # (rounds,) False once a round is past its last frame


class _Staged(NamedTuple):
    """One round, with time as the leading axis."""

    scene: Scene
    gear: np.ndarray
    actions: np.ndarray
    choices: np.ndarray  # the discrete ones that were really made, or -1
    known: np.ndarray
    events: np.ndarray


def unfit_to_clone(rounds: Rounds) -> str | None:
    """Return why `rounds` cannot give demonstrations for behaviour cloning, or None if they can."""
    if any(len(one.sides) != 2 or one.game not in ("defuse", "other") for one in rounds):
        return "they are not rounds of defuse"
    if max(side_sizes(rounds)) > MAX_TEAM:
        return f"their teams have more than {MAX_TEAM} players"
    return "they lack yaw" if any(one.lacks("yaw") for one in rounds) else None


def reenact(env: BatchEnv, rounds: Rounds) -> Iterator[Moment]:
    """Put `env`, which has a game for each round, in each logged state in turn."""
    env.seed_games(game_seeds(0, len(rounds)))
    shard, game = env.shards[0], env.shards[0].game
    assert isinstance(game, Defuse)
    width = action_sizes(env.single_action_space).sum()
    tables = make_map_tables(game.game_map, game.rules)
    staged = [_stage(game, tables, one) for one in rounds]
    scenes = Scene(*map(np.concatenate, zip(*(one.scene for one in staged), strict=True)))
    gear, actions, choices, known, events = (
        np.concatenate(part) for part in list(zip(*staged, strict=True))[1:]
    )
    lengths, hindsight = (
        np.array([len(one.known) for one in staged]),
        round(HINDSIGHT_SECONDS / game.rules.step),
    )
    for step in range(lengths.max()):
        frames, later = (
            np.cumsum(lengths) - lengths + np.minimum(at, lengths - 1) for at in (step, step + hindsight)
        )
        for source, target in zip((*scenes, gear), (*game.state.scene, game.state.gear), strict=True):
            np.take(source, frames, axis=0, out=target, mode="clip")
        # A round that has ended starts afresh at every step, so that its last deaths do not pile up.
        game.state.scene.round["fresh"] |= step >= lengths
        game.state.scene.players["died"][step >= lengths] = False
        done, shape = actions[frames], known[frames].shape
        observations, masks = np.empty((*shape, game.features), np.float32), np.empty((*shape, width), bool)
        shard.observe(observations, masks)
        if shard.discrete:
            cells = scenes.players["cell"][later]
            done = np.hstack(
                [
                    shard.discrete.nearest(side, done[:, team], shard.masses, cells[:, team])
                    for side, team in enumerate(game.teams)
                ]
            )
            made = choices[frames]
            legal = (made[..., None] == np.arange(width)) & masks
            done = np.where(legal.any(axis=-1), made, done)
        yield Moment(
            observations, masks, done, known[frames], events[frames], game.potentials(), step < lengths
        )


def _stage(game: Defuse, tables: MapTables, one: Round) -> _Staged:
    rules, slots = game.rules, player_slots(one, game.sizes)
    scene, steps = playable(game.game_map, one, rules.step, game.sizes), one.resample(rules.step)
    players = scene.players
    actions, choices = np.zeros((*players.shape, len(parts.SIZES)), np.int64), np.full(players.shape, -1)
    decisions = np.zeros((len(players), 0), DECISION_DTYPE) if steps.decisions is None else steps.decisions
    told = np.flatnonzero(
        ((decisions["action"] >= 0) & (decisions["action"] < parts.SIZES))[:-1].all(axis=(0, 2))
    )
    inferred = np.delete(np.arange(len(slots)), told)
    for axis, name in enumerate("xyz"):  # a simulated player stood just there, however near a wall
        players[name][:, slots[told]] = steps.position[:, told, axis]
    logged = players.copy()
    if len(inferred):
        _infer_moves(game, tables, one, scene, inferred, actions)
    else:
        look(game.world.optics, scene, np.arange(len(players)))
    gear = _gear(one, players, slots, rules)
    _add_bomb_work(one, slots, rules, gear, actions[..., parts.USE])
    working = actions[..., parts.USE] == parts.INTERACT
    for name in ("x", "y", "z", "cell"):  # a retraced track may stop just short of the site, or the bomb
        players[name][working] = logged[name][working]
    _fill_pockets(gear, rules, actions[..., parts.USE])
    actions[:-1, slots[told]], choices[:, slots[told]] = (
        decisions["action"][:-1, told],
        decisions["choice"][:, told],
    )
    for name in CARRIED:
        gear[name][:, slots[told]] = decisions[name][:, told]
    known = np.zeros(players.shape, bool)
    known[:-1, slots] = steps.valid[:-1] & steps.valid[1:]
    known[:, slots] &= teachers(one, np.arange(len(known)) * rules.step, has_people([one]))
    actions *= players["alive"][..., None]
    return _Staged(
        scene, gear, actions, choices, known & players["alive"], _events(one, players, slots, rules.step)
    )


def _infer_moves(
    game: Defuse, tables: MapTables, one: Round, scene: Scene, who: np.ndarray, actions: np.ndarray
) -> None:
    """Give the players `who` the actions that follow their tracks, and put them where those lead."""
    players, slots, own_slots = (
        scene.players,
        player_slots(one, game.sizes)[who],
        player_slots(one, side_sizes([one]))[who],
    )
    moves, driven = recover_moves(one, game.game_map, tables, game.rules.grenades)
    for name in ("x", "y", "z", "cell", "yaw", "facing_x", "facing_y"):
        players[name][:, slots] = driven[name][:, own_slots]
    actions[:-1, slots] = moves[:, own_slots]
    # The duel model allows for the moments at which people hold their fire, so all fire at will.
    look(game.world.optics, scene, np.arange(len(players)))
    blindly = players["fired"][1:] & (players["sees"][:-1] | players["sees"][1:] == 0)
    actions[:-1, :, parts.FIRE] = np.where(blindly, parts.SPRAY, parts.AT_WILL)


def _events(one: Round, players: np.ndarray, slots: np.ndarray, step: float) -> np.ndarray:
    """Return (steps, players, TALLIES): what each player did or suffered in the step that begins there."""
    tally = np.zeros((*players.shape, len(tallies.TALLIES)), np.float32)
    events = one.events[one.events["actor"] >= 0]
    at = np.clip(event_steps(events["time"], step) - 1, 0, max(len(players) - 2, 0))
    hostile = (events["target"] >= 0) & (one.side[events["actor"]] != one.side[events["target"]])
    for term, happened, amounts in (
        (tallies.DAMAGE_DEALT, hostile & (events["kind"] == Event.DAMAGE), events["amount"]),
        (tallies.KILLS, hostile & (events["kind"] == Event.KILL), np.ones(len(events))),
        (tallies.OBJECTIVE, np.isin(events["kind"], [Event.PLANT, Event.DEFUSE]), np.ones(len(events))),
    ):
        np.add.at(tally[..., term], (at[happened], slots[events["actor"][happened]]), amounts[happened])
    tally[:-1, :, tallies.DAMAGE_TAKEN] = np.maximum(-np.diff(players["health"], axis=0), 0)
    tally[:-1, :, tallies.DEATHS] = players["died"][1:]
    if one.winner >= 0:
        tally[-2:-1, :, tallies.RESULT] = np.where(players["side"][0] == one.winner, 1.0, -1.0)
    return tally


def _gear(one: Round, players: np.ndarray, slots: np.ndarray, rules: Rules) -> np.ndarray:
    gear, step = np.zeros(players.shape, GEAR), rules.step
    for axis in "xy":
        gear[f"velocity_{axis}"][1:] = np.diff(players[axis], axis=0) / step
    gear["turned"][1:] = -wrap_degrees(-np.diff(players["yaw"], axis=0))  # a half turn is to the left
    steps = np.arange(len(players))[:, None]
    moved = np.hypot(gear["velocity_x"], gear["velocity_y"]) >= STANDING_SPEED
    gear["still"] = (steps - np.maximum.accumulate(moved * steps)) * step
    gear["weapons"] = carried_weapons(players)
    gear["kit"][:, slots] = (one.flags & HAS_KIT).any(axis=0)
    return gear


def _fill_pockets(gear: np.ndarray, rules: Rules, uses: np.ndarray) -> None:
    """Logs do not say who has what, and hindsight would give a throw away. So all have what any might.

    Only whoever throws more than that is given more.
    """
    usual = np.ceil(mean_grenades(rules))[(gear["weapons"][0] >> (PISTOL + 1) > 0).astype(int)]
    for kind, name in enumerate(POCKETS):
        throws = np.isin(uses, parts.SMOKE_NEAR + np.flatnonzero(np.equal(KINDS, kind)))
        gear[name] = np.maximum(usual[:, kind], throws.sum(axis=0)) - throws.cumsum(axis=0) + throws


def _add_bomb_work(one: Round, slots: np.ndarray, rules: Rules, gear: np.ndarray, uses: np.ndarray) -> None:
    """Logs give only the end of a plant or a defuse, so count back from it."""
    for event in one.events[np.isin(one.events["kind"], [Event.PLANT, Event.DEFUSE])]:
        at, slot = min(int(event_steps(event["time"], rules.step)), len(uses)), slots[event["actor"]]
        if event["actor"] < 0 or at == 0:
            continue
        defusing = rules.kit_seconds if gear["kit"][0, slot] else rules.defuse_seconds
        seconds = rules.plant_seconds if event["kind"] == Event.PLANT else defusing
        first = max(at - round(seconds / rules.step), 0)
        uses[first:at, slot] = parts.INTERACT
        gear["work"][first:at, slot] = np.arange(at - first) * rules.step
