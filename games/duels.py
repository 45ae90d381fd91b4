"""The data for fitting `Physics`: logged shots and turns, as the simulator sees them."""

from __future__ import annotations

from dataclasses import fields
from typing import NamedTuple

import numpy as np

from .._base.bits import bit, unpack
from .._base.compiled import kernel
from .._base.progress import progress
from ..maps import GameMap
from ..rounds.sequence import Rounds
from ..rounds.types import TIME_TOLERANCE, Event, Round, Weapon
from ..senses.staging import event_steps, player_slots, side_sizes
from ..senses.vision import FIELD_OF_VIEW, look, make_optics
from .engine.aiming import told_of
from .engine.combat import in_the_way, unscreened
from .engine.physics import GUNS, AimWeights, DuelWeights, Physics
from .engine.state import LONG_AGO, State, empty_state
from .engine.terms import (
    FITTED_STEP,
    ON_TARGET,
    Arms,
    aim_terms,
    duel_terms,
    error_before,
    error_now,
    make_arms,
    nearest_to_facing,
)
from .logged import carried_weapons, playable

DUEL_TERMS, AIM_TERMS = len(fields(DuelWeights)) - 1, len(fields(AimWeights))


class Shots(NamedTuple):
    """One row for each opponent whom a player with a gun could hit in a half second."""

    gun: np.ndarray  # 0 for a pistol
    terms: np.ndarray  # (rows, DUEL_TERMS) as `duel_terms` gives them
    sighted: np.ndarray  # or else they are near the crosshair, but behind smoke or a flash
    aimed_at: np.ndarray  # the nearest to the crosshair: one row of each player's half second
    damage: np.ndarray  # 0 for a miss
    killed: np.ndarray  # if so, the damage was cut short by the victim's health
    fired: np.ndarray
    lasted: np.ndarray  # the share of the half second for which both lived
    where: np.ndarray  # (rows, 4) the round's index, the step, and the slots of the two

    def design(self) -> np.ndarray:
        """Return the design matrix, (rows, weights), which `DuelWeights.as_array` multiplies."""
        guns = np.eye(GUNS)[self.gun]
        return np.hstack([guns, guns * self.terms[:, :1], self.terms[:, 1:]])

    def groups(self) -> np.ndarray:
        """Return (rows,) group numbers from 0. A group is the adjacent rows of one player's half second."""
        return np.cumsum(np.diff(self.where[:, :3], axis=0, prepend=-1).any(axis=1)) - 1

    def only(self, rows: np.ndarray) -> Shots:
        return Shots(*(column[rows] for column in self))


class Turns(NamedTuple):
    """One row for each half second in which a player had an opponent in line whom the team saw."""

    terms: np.ndarray  # (rows, AIM_TERMS) as `aim_terms` gives them, of the one nearest to the crosshair
    before: np.ndarray  # degrees off that opponent
    after: np.ndarray
    sees: np.ndarray  # at the end

    def to_notice(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of players who began off target, and whether they ended on it."""
        rows = self.before > ON_TARGET
        return self.terms[rows], self.after[rows] <= ON_TARGET

    def aiming(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the features and final error of players who began or ended on an opponent in sight."""
        rows = self.sees & (np.minimum(self.before, self.after) <= ON_TARGET)
        return self.terms[rows], self.after[rows]


class Duels(NamedTuple):
    shots: Shots
    turns: Turns


def join_duels(parts: list[Duels]) -> Duels:
    tables = zip((Shots, Turns), zip(*parts, strict=True), strict=True)
    return Duels(*(kind(*map(np.concatenate, zip(*rows, strict=True))) for kind, rows in tables))


def find_duels(game_map: GameMap, rounds: Rounds) -> Duels:
    arms = make_arms(game_map, Physics())  # of which the terms read only the map
    found = enumerate(progress(rounds, "Finding duels"))
    return join_duels([_duels(game_map, one, index, arms) for index, one in found])


def _duels(game_map: GameMap, one: Round, number: int, arms: Arms) -> Duels:
    sizes, optics = side_sizes([one]), make_optics(game_map, one.extra.get("field_of_view", FIELD_OF_VIEW))
    scene = playable(game_map, one, FITTED_STEP, sizes)
    players, steps = scene.players, np.arange(len(scene.round))
    look(optics, scene, steps)
    before = np.concatenate([players[:1], players[:-1]])
    damage, killed, lived = _outcomes(one, player_slots(one, sizes), players.shape)
    state = empty_state(len(steps), tuple(sizes))._replace(scene=scene)
    _note_starts(state, before, damage)
    # In a live step, those who are about to die still look and shoot.
    dying = players["died"].copy()
    for name in ("speed", "blind", "alive"):
        players[name][dying] = before[name][dying]
    # Snipers put their rifle away after a shot, so the weapon is the one that the step began with.
    players["weapon"] = before["weapon"]
    look(optics, scene, steps)
    targets, aimed_at = np.zeros(players.shape, np.uint64), np.zeros(players.shape, np.int64)
    turns = np.full((*players.shape, AIM_TERMS + 3), np.nan)
    _find_targets_and_turns(
        state._replace(scene=scene._replace(players=before)), state, arms, targets, aimed_at, turns
    )
    targets[(players["weapon"] < Weapon.PISTOL) | (players["weapon"] > Weapon.SNIPER)] = 0
    pairs = np.ascontiguousarray(np.argwhere(_members(targets)))
    terms, (at, shooter, target) = np.empty((len(pairs), DUEL_TERMS)), pairs.T
    _fill_duel_terms(state, pairs, arms, terms)
    shots = Shots(
        gun=players["weapon"][at, shooter] - Weapon.PISTOL,
        terms=terms,
        sighted=(players["sees"] | state.gear["saw"])[at, shooter] != 0,
        aimed_at=aimed_at[at, shooter] == target,
        damage=damage[at, shooter, target],
        killed=killed[at, shooter, target],
        fired=players["fired"][at, shooter],
        lasted=np.minimum(lived[at, shooter], lived[at, target]),
        where=np.column_stack([np.full(len(pairs), number), pairs]),
    )
    rows = turns[~np.isnan(turns[..., 0])]
    return Duels(shots, Turns(rows[:, :AIM_TERMS], rows[:, -3], rows[:, -2], rows[:, -1] > 0))


def _outcomes(one: Round, slots: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Return guns' damage and kills, (steps, shooter, target), and the share of each step that each lived."""
    damage, killed, lived = np.zeros((*shape, shape[1])), np.zeros((*shape, shape[1]), bool), np.ones(shape)
    events = one.events[np.isin(one.events["kind"], [Event.DAMAGE, Event.KILL]) & (one.events["target"] >= 0)]
    for event, at in zip(events, event_steps(events["time"], FITTED_STEP), strict=True):
        if at >= shape[0]:
            continue
        target, share = slots[event["target"]], event["time"] / FITTED_STEP - at + 1
        if event["kind"] == Event.KILL:  # a log that dates it by the step's end does not say when it was
            lived[at, target] = share if share < 1 - TIME_TOLERANCE else 0.5
        if event["actor"] >= 0 and Weapon.PISTOL <= event["weapon"] <= Weapon.SNIPER:
            damage[at, slots[event["actor"]], target] += event["amount"] * (event["kind"] == Event.DAMAGE)
            killed[at, slots[event["actor"]], target] |= event["kind"] == Event.KILL
    return damage, killed, lived


def _note_starts(state: State, before: np.ndarray, damage: np.ndarray) -> None:
    """Fill in from the log what `begin_step` and the moves would have put in `state`."""
    players, gears, steps = state.scene.players, state.gear, np.arange(len(before))[:, None, None]
    for name, source in {
        "saw": "sees",
        "aim_x": "facing_x",
        "aim_y": "facing_y",
        "old_speed": "speed",
    }.items():
        gears[name] = before[source]
    for axis in "xy":
        gears[f"velocity_{axis}"] = (players[axis] - before[axis]) / FITTED_STEP
    gears["weapons"] = carried_weapons(players)
    state.watching[:] = (steps - np.maximum.accumulate(~_members(gears["saw"]) * steps)) * FITTED_STEP
    lately = np.roll(damage, 1, axis=0)
    gears["last_victim"] = lately.argmax(axis=2)
    happened = {"shot": before["fired"], "hit": lately.any(axis=2), "hurt": lately.any(axis=1)}
    for name, just_now in happened.items():
        gears[f"since_{name}"] = np.where(just_now, FITTED_STEP, LONG_AGO)


def _members(sets: np.ndarray) -> np.ndarray:
    """Unpack (steps, players) bit sets of players into (steps, players, players) bool."""
    return unpack(sets[..., None], sets.shape[1])


@kernel
def _find_targets_and_turns(
    began: State,
    state: State,
    arms: Arms,
    targets: np.ndarray,
    aimed_at: np.ndarray,
    turns: np.ndarray,
) -> None:
    """For each step and player, fill in whom they could hit, whom they aim at, and their turn.

    `began` is the state at each step's start. A row of `turns` is `aim_terms`, then the columns of `Turns`.
    """
    before, players, gears = began.scene.players, state.scene.players, state.gear
    for step in range(1, len(players)):
        for index in range(players.shape[1]):
            player, gear = players[step, index], gears[step, index]
            found = player.sees | gear.saw
            if player.alive and not found:
                found = in_the_way(players, step, index, arms)
            found = targets[step, index] = unscreened(players, step, index, found)
            aimed_at[step, index] = nearest_to_facing(
                players, step, index, found, player.facing_x, player.facing_y
            )[0]
            if not before[step, index].alive or before[step, index].blind or player.died:
                continue
            gear.told = told_of(before, step, index, arms)
            known = gear.saw | gear.told
            other = nearest_to_facing(players, step, index, known | player.sees, gear.aim_x, gear.aim_y)[0]
            if other < 0 or players[step, other].died:
                continue
            was_known, target, row = known & bit(other) != 0, players[step, other], turns[step, index]
            angle = error_before(player, gear, target, gears[step, other], FITTED_STEP * was_known)
            terms = aim_terms(began if was_known else state, step, index, other, arms, angle)
            for term in range(AIM_TERMS):
                row[term] = terms[term]
            row[-3], row[-2], row[-1] = angle, error_now(player, target), player.sees & bit(other) != 0


@kernel
def _fill_duel_terms(state: State, pairs: np.ndarray, arms: Arms, out: np.ndarray) -> None:
    for row in range(len(pairs)):
        terms = duel_terms(state, pairs[row, 0], pairs[row, 1], pairs[row, 2], arms, FITTED_STEP)
        for term in range(DUEL_TERMS):
            out[row, term] = terms[term]
