"""Recording simulated play as `Round`s."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..rounds.throws import GRENADES
from ..rounds.types import (
    DECISION_DTYPE,
    EVENT_DTYPE,
    FLASHED,
    HAS_BOMB,
    HAS_KIT,
    REASONS,
    Event,
    Player,
    Round,
    Weapon,
)
from ..senses.view import BombState
from ..senses.vision import FIELD_OF_VIEW
from .engine.game import Game
from .engine.state import BLASTS, MOST_IN_FLIGHT, NO_EVENT, POCKETS

CARRIED = ("weapons", *POCKETS, "work")  # of the gear, in decisions


def numbered(played: Round, label: str, index: int) -> Round:
    """Give a simulated round its match and number, since evaluation splits rounds by match."""
    return replace(
        played, match=f"{label}-{index // Game.match_rounds + 1}", number=index % Game.match_rounds + 1
    )


def name_players(game: Game, teams: Sequence[str]) -> list[Player]:
    """Name each player by their bot, in `teams`, and their slot, so that ids last across rounds."""
    sides = np.repeat(np.arange(len(game.sizes)), game.sizes).tolist()
    return [
        Player(agent, f"{team}/{agent}", side, team)
        for agent, side, team in zip(game.agents, sides, teams, strict=True)
    ]


class Recorder:
    """Keeps each game's steps since its round began, as bytes, which copy far faster than records.

    Attributes:
        chosen: (games, players) set its `action` and `choice` to those of the step to be recorded.
    """

    def __init__(self, game: Game) -> None:
        self.game, self._rules = game, game.rules.to_dict()
        self.chosen = np.zeros(game.state.gear.shape, DECISION_DTYPE)
        self.chosen["action"] = self.chosen["choice"] = -1
        self._tapes = [np.zeros((game.games, 64, now[0].nbytes), np.uint8) for now in self._live()]
        self._lengths = np.zeros(game.games, np.int64)

    def _live(self) -> tuple[np.ndarray, ...]:
        state = self.game.state
        return state.scene.players, state.gear, state.scene.round, self.chosen, state.thrown, state.outcome

    def begin(self, games: np.ndarray) -> None:
        """Forget the listed games' past, and note their first step."""
        self._lengths[games] = 0
        self.record(games)

    def record(self, games: np.ndarray) -> None:
        if (steps := self._tapes[0].shape[1]) == self._lengths.max():
            for index, tape in enumerate(self._tapes):
                self._tapes[index] = np.empty((len(tape), 2 * steps, tape.shape[2]), np.uint8)
                self._tapes[index][:, :steps] = tape
        for tape, now in zip(self._tapes, self._live(), strict=True):
            tape[games, self._lengths[games]] = now.view(np.uint8).reshape(len(now), -1)[games]
        self._lengths[games] += 1

    def finish(self, index: int, players: Sequence[Player], scenario: Any = None) -> Round:
        """Return the round that game `index` has played so far. `scenario` is from `plain_scenario`."""
        game, outcome = self.game, self.game.state.outcome[index]
        bodies, gear, now, chosen, thrown, outcomes = (
            tape[index, : self._lengths[index]].view(live.dtype)
            for tape, live in zip(self._tapes, self._live(), strict=True)
        )
        now = now[:, 0]
        position = np.stack([bodies[axis] for axis in "xyz"], axis=-1)
        time = np.round(now["time"].astype(np.float64), 4)
        reason = REASONS[outcome["reason"]] if outcome["done"] else "unknown"
        carries = now["bomb_carrier"][:, None] == np.arange(len(players))
        events = [_grenade_events(game, time, thrown, outcomes["landed"])]
        events += [*_gunfire_events(time, bodies, gear, position), _blast_events(time, gear, position)]
        events.sort(key=lambda some: len(some) > 0 and some["kind"][0] == Event.KILL)
        events.append(_other_events(game, time, gear))
        events += _handovers(time, now, position)
        site, bomb = now["bomb_site"][0], game.game_map.centers[now["bomb_cell"][0]]
        if kind := {BombState.PLANTED: Event.PLANT, BombState.DROPPED: Event.BOMB_DROP}.get(
            now["bomb_state"][0]
        ):
            events.append(_events(kind, time[:1], -1, bomb, label=site))
        if reason == "exploded":
            events.append(_events(Event.EXPLODE, time[-1:], -1, game.game_map.centers[now["bomb_cell"][-1]]))
        unusual = {
            "field_of_view": game.rules.field_of_view * (game.rules.field_of_view != FIELD_OF_VIEW),
            "start": time[0].item(),
            "fuse_burnt": round(float(time[0] - now["planted_at"][0]), 4) * (kind == Event.PLANT),
            "scenario": scenario,
        }
        return Round(
            map_name=game.game_map.name,
            game=game.name,
            sides=game.sides,
            players=tuple(players),
            time=time - time[0],
            position=position,
            yaw=(bodies["yaw"] + 180) % 360 - 180,
            health=bodies["health"].copy(),
            alive=bodies["alive"].copy(),
            weapon=bodies["weapon"].copy(),
            flags=HAS_BOMB * carries + HAS_KIT * gear["kit"] + FLASHED * bodies["blind"],
            place=game.game_map.place[bodies["cell"]] + len(game.labels),
            labels=(*game.labels, *game.game_map.place_names),
            events=_from_start(np.concatenate(events, dtype=EVENT_DTYPE), time[0]),
            winner=outcome["winner"],
            reason=reason,
            extra={
                "physics": game.rules.physics.hash,
                "rules": dict(self._rules),
                **{name: value for name, value in unusual.items() if value},
                **game.round_extra(index),
            },
            decisions=_decisions(chosen, gear),
        )


def _decisions(chosen: np.ndarray, gear: np.ndarray) -> np.ndarray:
    """Shift the actions back a frame: each is recorded with its outcome, but was chosen before it."""
    decisions = np.roll(chosen, -1, axis=0)
    decisions["action"][-1] = decisions["choice"][-1] = -1
    for name in CARRIED:
        decisions[name] = gear[name]
    return decisions


def _from_start(events: np.ndarray, start: float) -> np.ndarray:
    events["time"] -= start
    events["until"] = np.maximum(events["until"] - start, 0)
    return events


def _events(
    kind: object, time: np.ndarray, actor: object, position: np.ndarray, **more: object
) -> np.ndarray:
    events = np.zeros(len(time), EVENT_DTYPE)
    columns = {"target": -1, "label": -1, "weapon": Weapon.OTHER, **more}
    for name, values in {"kind": kind, "time": time, "actor": actor, "position": position, **columns}.items():
        events[name] = values
    return events


def _gunfire_events(
    time: np.ndarray, bodies: np.ndarray, gear: np.ndarray, position: np.ndarray
) -> list[np.ndarray]:
    shots = np.nonzero(bodies["fired"])
    landed = gear["target"] >= 0
    hits, victims = np.nonzero(landed)[:2], gear["target"][landed]
    deaths = np.nonzero(bodies["died"])
    killers = bodies["hit_by"][deaths]
    respawns = np.nonzero(bodies["respawned"])
    return [
        _events(Event.SHOT, time[shots[0]], shots[1], position[shots], weapon=bodies["weapon"][shots]),
        _events(
            Event.DAMAGE,
            time[hits[0]],
            hits[1],
            position[hits],
            target=victims,
            target_position=position[hits[0], victims],
            weapon=bodies["weapon"][hits],
            amount=gear["damage"][landed],
        ),
        _events(
            Event.KILL,
            time[deaths[0]],
            killers,
            position[deaths[0], np.where(killers >= 0, killers, deaths[1])],
            target=deaths[1],
            target_position=position[deaths],
            weapon=np.where(killers >= 0, bodies["hit_with"][deaths], Weapon.OTHER),
        ),
        _events(Event.SPAWN, time[respawns[0]], respawns[1], position[respawns]),
    ]


def _grenade_events(game: Game, time: np.ndarray, thrown: np.ndarray, landed: np.ndarray) -> np.ndarray:
    steps, slots = np.nonzero(landed >> np.arange(MOST_IN_FLIGHT) & 1)
    thrown, when = thrown[steps, slots], time[steps]
    lasts = np.array([game.rules.smoke_seconds, 0.0, 0.0, game.rules.fire_seconds])[thrown["kind"]]
    return _events(
        np.take(GRENADES, thrown["kind"]),
        when,
        thrown["thrower"],
        np.stack([thrown[axis] for axis in "xyz"], axis=-1),
        amount=when - thrown["thrown_at"],
        until=(when + lasts) * (lasts > 0),
    )


def _blast_events(time: np.ndarray, gear: np.ndarray, position: np.ndarray) -> np.ndarray:
    hits = np.nonzero(np.arange(BLASTS) < gear["blasts"][..., None])
    throwers = gear["blasted_by"][hits]
    return _events(
        Event.DAMAGE,
        time[hits[0]],
        throwers,
        position[hits[0], np.where(throwers >= 0, throwers, hits[1])],
        target=hits[1],
        target_position=position[hits[:2]],
        amount=gear["blasted"][hits],
    )


def _handovers(time: np.ndarray, now: np.ndarray, position: np.ndarray) -> list[np.ndarray]:
    """Return the events of the bomb being dropped and picked up."""
    carrier = now["bomb_carrier"]
    changes = np.flatnonzero((carrier[1:] != carrier[:-1]) & (now["bomb_state"][1:] != BombState.PLANTED)) + 1
    drops, takes = changes[carrier[changes - 1] >= 0], changes[carrier[changes] >= 0]
    return [
        _events(kind, time[steps], actors, position[steps, actors])
        for kind, steps, actors in (
            (Event.BOMB_DROP, drops, carrier[drops - 1]),
            (Event.BOMB_PICKUP, takes, carrier[takes]),
        )
    ]


def _other_events(game: Game, time: np.ndarray, gear: np.ndarray) -> np.ndarray:
    steps, actors = np.nonzero(gear["event"] != NO_EVENT)
    noted = gear[steps, actors]
    where = game.game_map.centers[noted["event_cell"]]
    return _events(noted["event"], time[steps], actors, where, label=noted["event_label"])
