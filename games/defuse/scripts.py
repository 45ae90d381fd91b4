"""A logged round made ready for the game: its starting moment, its cues, and what each side knew."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._base.compiled import f32
from ...maps.heights import on_floor
from ...rounds.throws import GRENADES, throws_in
from ...rounds.types import HAS_KIT, Event, Round
from ...senses.scene import Scene
from ...senses.sensing import PLANTED, Team, sense
from ...senses.staging import event_steps, player_slots, stage
from ...senses.view import BombState, empty_view
from ...senses.vision import look
from ..engine.grenades import FIRE_MARGIN
from ..engine.state import MOST_IN_FLIGHT, THROWN
from ..engine.throws import SMOKE
from ..logged import carried_weapons, playable, throw_steps
from .bomb import CT, T
from .following import CUE
from .game import Defuse
from .rules import MAX_TEAM
from .trimming import trimmed

# What a side knew or had in line at a step of the log, to tell when a live round departs from it.
KNOWN = np.dtype(
    [
        ("sighting_position", "f4", (MAX_TEAM, 2)),
        ("sightings", "i1"),
        ("teammates_alive", "i1"),
        ("opponents_alive", "i1"),
        ("bomb_state", "i1"),
        ("bomb_site", "i1"),
        ("bomb_cell", "i4"),
        # T's plan.
        ("site", "i1"),  # the one at which they planted, or to which they came nearest
        ("plant_cell", "i4"),
        ("plant_at", "f4"),  # infinite if they never did
    ],
    align=True,
)


class Script(NamedTuple):
    """One logged round, from its starting moment."""

    round: Round
    scene: Scene  # that moment, with a leading axis of one
    step: int
    weapons: np.ndarray  # (players,) as in GEAR
    kits: np.ndarray
    spent: np.ndarray  # (players, kinds) the grenades that each has thrown by then
    to_throw: np.ndarray  # and those that their cues go on to throw
    flying: np.ndarray  # THROWN
    cues: np.ndarray  # (steps, players); the last is for ever after
    known: np.ndarray  # (steps, sides)


def make_script(
    game: Defuse, whole: Round, start: float, sizes: Sequence[int], follows: np.ndarray, reacts: np.ndarray
) -> Script | None:
    """Prepare a logged round from the second `start`, or return None if it is over by then.

    At most `sizes` of each side play. `follows` and `reacts` are (players,) bool.
    """
    one = trimmed(whole, start, game.rules.step, sizes)
    step, slots = game.rules.step, player_slots(one, game.sizes)
    scene, first = playable(game.game_map, one, step, game.sizes), int(event_steps(np.array(start), step))
    if first >= len(scene.round) - 1:
        return None
    moment = Scene(*(part[first : first + 1].copy() for part in scene))
    for name in ("fired", "began_bomb_work", "died", "respawned"):
        moment.players[name] = False
    moment.round["fires"] *= game.rules.grenades
    moment.players["hit_by"], moment.round["fresh"] = -1, True
    if one is not whole:  # whoever dropped the bomb may have been left out
        logged = stage(game.game_map, whole, step, (MAX_TEAM, MAX_TEAM))[0].round[first]
        for name in ("bomb_state", "bomb_carrier", "bomb_cell") * int(
            logged["bomb_state"] == BombState.DROPPED
        ):
            moment.round[name] = logged[name]
    if moment.round["bomb_state"] == BombState.UNKNOWN:
        carrier = moment.players["alive"][0, : game.sizes[0]].argmax()
        moment.round["bomb_state"], moment.round["bomb_carrier"] = BombState.CARRIED, carrier
        moment.round["bomb_cell"] = moment.players["cell"][0, carrier]
    kits = np.zeros(len(game.agents), bool)
    kits[slots] = one.flags[one.frames_at(np.array(start))] & HAS_KIT
    cues = _track_cues(scene, follows, reacts)
    _add_events(game, one, scene, slots, cues)
    cues["braves"][:-1] = _near_fire(scene, game.rules.physics.fire_radius + FIRE_MARGIN)
    known = _known(game, scene) if reacts.any() else np.zeros((len(cues), 2), KNOWN)
    throws = throws_in(on_floor(game.game_map, one))
    throws["actor"] = slots[throws["actor"]]
    steps = throw_steps(throws, step)
    _add_throws(game, throws[steps > first], steps[steps > first], cues)
    spent = np.zeros((len(game.agents), len(GRENADES)), np.int8)
    np.add.at(spent, (throws["actor"][steps <= first], throws["kind"][steps <= first]), 1)
    to_throw = (cues["throws"][first:, :, None] == np.arange(len(GRENADES))).sum(axis=0)
    flying = _in_flight(game, throws[steps <= first], first * step, one.clock_start)
    flying["spared"] = moment.fires["spared"] = (1 << np.flatnonzero(follows)).sum()
    weapons = carried_weapons(scene.players)[first]
    return Script(one, moment, first, weapons, kits, spent, to_throw, flying, cues[first:], known[first:])


def _track_cues(scene: Scene, follows: np.ndarray, reacts: np.ndarray) -> np.ndarray:
    players, steps = scene.players, np.arange(len(scene.round))[:, None]

    def held(present: np.ndarray) -> np.ndarray:
        last = np.maximum.accumulate(present * steps)
        return np.take_along_axis(players, np.vstack([last, last[-1:]]), axis=0)

    lives = players["alive"] | players["died"]
    living, moving = held(players["alive"]), held(lives)
    cues = np.zeros(living.shape, CUE)
    for name in ("x", "y", "z", "cell", "yaw"):
        cues[name] = moving[name]
    cues["follows"], cues["reacts"], cues["lives"][:-1] = follows, reacts, lives
    cues["timely"] = cues["lives"] | ~reacts
    gone = np.vstack([~players["alive"], np.ones_like(lives[:1])])
    weapons = carried_weapons(players)
    best = np.log2(weapons[-1]).astype(np.int8)
    # A reacting player fights a step with the weapon that they began it with, as everybody does.
    began_with = np.vstack([living["weapon"][:1], living["weapon"][:-1]])
    cues["weapon"] = np.where(reacts, began_with, np.where(gone, best, living["weapon"]))
    # Against anybody else, the log's opponents are not there to throw flashes or to be shot at.
    side = players["side"][0]
    as_logged = np.array([follows[side != own].any() for own in side])
    cues["blind"] = living["blind"] & np.where(reacts, cues["lives"] & as_logged, ~gone)
    cues["fires"][:-1] = players["fired"] & reacts & as_logged
    cues["carries"][:-1] = scene.round["bomb_carrier"][:, None] == np.arange(players.shape[1])
    cues["works"] = gone & (side == CT) & ~reacts
    return cues


def _add_events(game: Defuse, one: Round, scene: Scene, slots: np.ndarray, cues: np.ndarray) -> None:
    rules, steps = game.rules, len(scene.round)
    cues["plants"], kinds = -1, [Event.DEFUSE, Event.PLANT]
    for event in one.events[np.isin(one.events["kind"], kinds) & (one.events["actor"] >= 0)]:
        at, own = int(event_steps(event["time"], rules.step)), cues[:, slots[event["actor"]]]
        if event["kind"] == Event.DEFUSE:
            kit = (one.flags[:, event["actor"]] & HAS_KIT).any()
            seconds = rules.kit_seconds if kit else rules.defuse_seconds
            own["works"][max(at + own["reacts"][0] - round(seconds / rules.step), 0) :] = True
        elif at < steps and event["kind"] == Event.PLANT:
            own["plants"][at] = scene.round["bomb_site"][at]
            own["works"][max(at + 1 - round(rules.plant_seconds / rules.step), 0) : at + 1] = own["reacts"][0]


def _add_throws(game: Defuse, throws: np.ndarray, steps: np.ndarray, cues: np.ndarray) -> None:
    """Followers who do not react throw only their smokes."""
    cues["throws"] = -1
    for throw, at in zip(throws, steps, strict=True):
        own = cues[:, throw["actor"]]
        if at < len(own) - 1 and (game.rules.grenades if own["reacts"][0] else throw["kind"] == SMOKE):
            flight = throw["time"] + throw["flight"] - at * game.rules.step
            own["throws"][at] = throw["kind"]
            own["grenade"][at] = (*throw["end"], flight, game.game_map.locate(throw["end"]))


def _in_flight(game: Defuse, throws: np.ndarray, time: float, clock_start: float) -> np.ndarray:
    throws = throws[
        (throws["time"] + throws["flight"] > time) & (game.rules.grenades | (throws["kind"] == SMOKE))
    ]
    flying = np.zeros(len(throws), THROWN)
    flying["x"], flying["y"], flying["z"] = throws["end"].T
    flying["cell"], flying["thrown_at"] = game.game_map.locate(throws["end"]), throws["time"] + clock_start
    flying["lands_at"] = flying["thrown_at"] + throws["flight"]
    flying["kind"], flying["thrower"] = throws["kind"], throws["actor"]
    return flying[:MOST_IN_FLIGHT]


def _near_fire(scene: Scene, reach: float) -> np.ndarray:
    """Return (steps, players) whether each ends within `reach` of a fire that burned as the step began."""
    fires, count = np.roll(scene.fires, 1, axis=0), np.roll(scene.round["fires"], 1)
    x, y = (scene.players[axis][..., None] - fires[axis][:, None] for axis in "xy")
    burning = np.arange(fires.shape[1]) < count[:, None]
    return np.asarray(((np.hypot(x, y) < reach) & burning[:, None]).any(axis=2))


def _known(game: Defuse, scene: Scene) -> np.ndarray:
    """Return what each side knew at each step, (steps + 1, 2) KNOWN. Steps are sensed as a batch of games."""
    steps, optics, now = np.arange(len(scene.round)), game.world.optics._replace(cone=f32(-2.0)), scene.round
    # A smoke or a flash can differ a little in play, and that should not make a stranger of anybody.
    scene.players["blind"], now["smokes"] = False, 0
    look(optics, scene, steps)
    known = np.zeros((len(steps), 2), KNOWN)
    for side, (team, size) in enumerate(zip(game.teams, game.sizes, strict=True)):
        own, opponents = known[:, side], len(game.agents) - size
        view = empty_view(len(steps), size, opponents, game.game_map.n_cells)
        sense(
            optics, scene, Team(team.start, side, False, False), view, np.zeros(len(steps), np.uint64), steps
        )
        for name in ("sightings", "opponents_alive", "bomb_state", "bomb_site", "bomb_cell"):
            own[name] = getattr(view, name)
        own["sighting_position"][:, :opponents] = view.sighting_position[..., :2]
        own["teammates_alive"] = view.alive.sum(axis=1)
    attackers, planted, plan = scene.players[:, game.teams[T]], now["bomb_state"] == PLANTED, known[:, T]
    walks = game.game_map.travel[game.sites.centres][:, attackers["cell"]].min(axis=1).mean(axis=1)
    plan["site"] = now["bomb_site"][-1] if planted.any() else walks.argmin()
    on_site = np.flatnonzero(game.sites.of_cell == plan["site"][0])
    plan["plant_cell"] = on_site[game.game_map.distance[now["bomb_cell"][-1], on_site].argmin()]
    plan["plant_at"] = now["time"][planted].min(initial=np.inf)
    return np.concatenate([known, known[-1:]])
