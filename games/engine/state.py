"""The true state of a batch of games: the scene that senses read, and what only the rules need."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part
from ..._base.intrinsics import lowest_bit
from ...rounds.types import FULL_HEALTH, Weapon
from ...senses.scene import Record, Scene, empty_scene, spot_of
from .actions import COSINES, SINES

MELEE, PISTOL, SMG, RIFLE, SNIPER = (int(weapon) for weapon in Weapon if weapon != Weapon.OTHER)
NO_EVENT = -1
HITS = 2  # opponents whom one player can hit in a step
LONG_AGO = 1000.0  # seconds
TIME_EPSILON = 1e-3  # seconds; keeps rounding from making a timer run out a step late

BLASTS = 6  # explosions and fires that are recorded as hurting one player in a step
POCKETS = ("smokes", "flashes", "grenades", "molotovs")  # the fields of GEAR, by the kind of grenade
MOST_IN_FLIGHT = 16
# The state of one player that only the rules read: equipment, timers, and what happened in this step.
GEAR = np.dtype(
    [
        ("saw", "u8"),  # `sees`, when this step began
        ("told", "u8"),  # the opponents then in line, whom only teammates saw
        ("logged_aim", "u8"),  # opponents at whom a log aims the player, so no error is added
        ("aim_x", "f4"),  # the facing, when this step began
        ("aim_y", "f4"),
        ("old_speed", "f4"),  # over the step before this one
        ("velocity_x", "f4"),
        ("velocity_y", "f4"),
        ("turned", "f4"),  # degrees anticlockwise, in this step
        ("still", "f4"),  # seconds since the player last moved
        ("since_shot", "f4"),
        ("since_hit", "f4"),  # on `last_victim`
        ("since_hurt", "f4"),
        ("blind_until", "f4"),
        ("work", "f4"),  # seconds spent on the present plant or defuse
        ("potential", "f4"),  # of reward shaping; its change is the event `progress`
        ("handicap", "f4"),  # 1 minus the skill of the bot that plays them; it outlasts a round
        ("dropped_at", "f4"),
        # This step's move: where it began, what was asked, and how far it has got among other players.
        *((name, "f4") for name in ("from_x", "from_y", "from_z", "move_x", "move_y", "at_x", "at_y")),
        ("from_cell", "i4"),
        ("at_cell", "i4"),
        ("held_up", "i1"),  # steps in a row in which somebody has kept them back
        ("passing", "i1"),  # the way round somebody, 1 or -1; twice that once the other way has failed
        ("weapons", "u1"),  # bit c: carries class c
        ("kit", "?"),
        *((name, "i1") for name in POCKETS),
        ("busy", "?"),  # neither moves nor fires in this step
        ("drawing", "?"),  # changes weapon or throws in this step, and cannot fire
        ("last_victim", "i1"),
        ("noticed", "i1"),  # the opponent to whom the player has turned in this step, or -1
        ("stalled", "?"),  # has not noticed in time, and does not turn in this step
        # This step's hits, the earliest first.
        ("target", "i1", (HITS,)),  # or -1
        ("damage", "f4", (HITS,)),
        ("moment", "f4", (HITS,)),  # the fraction of the step at which each lands
        # How many explosions and fires hurt them in this step, whose they were, and how much.
        ("blasts", "i1"),
        ("blasted_by", "i1", (BLASTS,)),
        ("blasted", "f4", (BLASTS,)),
        # Anything else to record of this step: an `Event`, where it took effect, and its label.
        ("event", "i1"),
        ("event_label", "i2"),
        ("event_cell", "i4"),
    ],
    align=True,
)

# A grenade in flight, with where it will land. It spares the players of a bit set.
THROWN = np.dtype(
    [
        *((name, "f4") for name in ("x", "y", "z", "thrown_at", "lands_at")),
        ("cell", "i4"),
        ("spared", "u2"),
        ("kind", "i1"),
        ("thrower", "i1"),
    ],
    align=True,
)

# The share of a body that was hidden, and where the viewer and the hider then stood.
COVER = np.dtype([("feet", "f4", (6,)), ("hidden", "f4")], align=True)

OUTCOME = np.dtype(
    [
        ("steps", "i4"),
        ("flying", "u2"),  # the bit set of the slots of `State.thrown` that are in flight
        ("landed", "u2"),  # and of those that have landed in this step
        ("done", "?"),
        ("winner", "i1"),
        ("reason", "i1"),
    ],
    align=True,
)

# The events that rewards weigh, counted for each player and step. A game uses the first len(rewards).
TALLIES = ("result", "damage_dealt", "damage_taken", "kills", "deaths", "objective", "progress")
RESULT, DAMAGE_DEALT, DAMAGE_TAKEN, KILLS, DEATHS, OBJECTIVE, PROGRESS = range(len(TALLIES))
CONTROL_VARIATES = TALLIES[DAMAGE_DEALT : DEATHS + 1]


class State(NamedTuple):
    """The true state of a batch of games. Every array has a leading game axis."""

    scene: Scene
    gear: np.ndarray  # (games, players) GEAR
    thrown: np.ndarray  # (games, MOST_IN_FLIGHT) THROWN
    covers: np.ndarray  # (games, viewers, hiders) COVER, which spares the rays while neither moves
    watching: np.ndarray  # (games, players, players) seconds of unbroken sight, where `gear.saw` is set
    outcome: np.ndarray  # (games,) OUTCOME; `reason` indexes rounds.types.REASONS
    tally: np.ndarray  # (games, players, len(TALLIES))
    control_variates: np.ndarray  # (games, players, len(CONTROL_VARIATES)) shots' outcomes minus their means
    closed: np.ndarray  # (games, words) bits of cells that nobody may enter; no words if there are none
    play_stream: np.ndarray  # (games,) the random stream of combat
    aim_stream: np.ndarray  # (games, players) the random streams of noticing and aiming
    spawn_stream: np.ndarray  # (games,) the random stream of spawns and loadouts, independent of play


def empty_state(games: int, sizes: tuple[int, ...], closed_words: int = 0) -> State:
    players = sum(sizes)
    scene = empty_scene(games, players)
    scene.players["side"] = np.repeat(np.arange(len(sizes)), sizes)
    return State(
        scene=scene,
        gear=np.zeros((games, players), GEAR),
        thrown=np.zeros((games, MOST_IN_FLIGHT), THROWN),
        covers=np.full((games, players, players), np.nan, COVER),
        watching=np.zeros((games, players, players), np.float32),
        outcome=np.zeros(games, OUTCOME),
        tally=np.zeros((games, players, len(TALLIES)), np.float32),
        control_variates=np.zeros((games, players, len(CONTROL_VARIATES)), np.float32),
        closed=np.zeros((games, closed_words), np.uint64),
        play_stream=np.zeros(games, np.uint64),
        aim_stream=np.zeros((games, players), np.uint64),
        spawn_stream=np.zeros(games, np.uint64),
    )


@part
def face(player: Record, yaw: int) -> None:
    """Set the facing from whole degrees in (-360, 720)."""
    yaw += 360 * (int(yaw < 0) - int(yaw >= 360))
    player.yaw, player.facing_x, player.facing_y = yaw, COSINES[yaw], SINES[yaw]


@part
def forget_step(player: Record, gear: Record) -> None:
    """Clear what a player did and suffered in the last step."""
    player.fired = player.began_bomb_work = player.died = player.respawned = False
    player.hit_by = player.hit_with = gear.target[0] = gear.target[1] = gear.noticed = gear.event_label = -1
    gear.busy = gear.drawing = gear.stalled = False
    gear.told = gear.logged_aim = 0
    gear.event, gear.blasts = NO_EVENT, 0


@part
def spawn(player: Record, gear: Record, spawns: np.ndarray, index: int, cell: int, primary: int) -> None:
    """Bring a player to life at row `index` of a map's spawns, with a knife, a pistol and `primary`."""
    forget_step(player, gear)
    player.x, player.y, player.z, player.cell = spawns[index, 0], spawns[index, 1], spawns[index, 2], cell
    gear.from_x, gear.from_y, gear.from_z, gear.from_cell = spot_of(player)
    gear.move_x = gear.move_y = 0.0
    face(player, math.floor(spawns[index, 3] + 0.5) % 360)
    player.alive, player.blind, player.health = True, False, FULL_HEALTH
    player.weapon, gear.weapons = primary, 1 << MELEE | 1 << PISTOL | 1 << primary
    player.sees = gear.saw = gear.smokes = gear.flashes = gear.grenades = gear.molotovs = gear.passing = (
        gear.held_up
    ) = 0
    player.speed = gear.old_speed = gear.velocity_x = gear.velocity_y = gear.turned = gear.still = 0.0
    gear.blind_until = gear.work = 0.0
    gear.since_shot = gear.since_hit = gear.since_hurt = LONG_AGO
    gear.dropped_at, gear.kit = -np.inf, False


@part
def begin_round(state: State, game: int) -> None:
    now, outcome = state.scene.round[game], state.outcome[game]
    now.time = now.planted_at = 0.0
    now.smokes = now.fires = now.bomb_state = outcome.steps = outcome.flying = outcome.landed = 0
    now.bomb_cell = now.bomb_carrier = now.bomb_site = outcome.winner = outcome.reason = -1
    now.fresh, outcome.done = True, False


@part
def begin_step(state: State, game: int, step: float) -> None:
    """Advance the clock to the step's end, and note what each player saw and aimed at before it."""
    now, outcome = state.scene.round[game], state.outcome[game]
    outcome.steps, outcome.landed = outcome.steps + 1, 0
    now.time, now.fresh = outcome.steps * step, False
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        forget_step(player, gear)
        left = player.sees
        while left:
            other = lowest_bit(left)
            left &= ~bit(other)
            so_far = state.watching[game, index, other] * (gear.saw & bit(other) != 0)
            state.watching[game, index, other] = so_far + step
        gear.saw, gear.old_speed = player.sees, player.speed
        gear.aim_x, gear.aim_y = player.facing_x, player.facing_y
        gear.since_shot, gear.since_hit = gear.since_shot + step, gear.since_hit + step
        gear.since_hurt += step
        for tally in range(len(TALLIES)):
            state.tally[game, index, tally] = 0.0


@part
def end_round(state: State, game: int, winner: int, reason: int) -> None:
    """End a round. Each player's `result`, dead or alive, is 1 for a win, -1 for a loss and 0 for a draw."""
    outcome = state.outcome[game]
    outcome.done, outcome.winner, outcome.reason = True, winner, reason
    for index in range(state.gear.shape[1] if winner >= 0 else 0):
        state.tally[game, index, RESULT] = 1.0 if state.scene.players[game, index].side == winner else -1.0


@part
def pocket(gear: Record, kind: int) -> int:
    """Return how many grenades of a kind a player has."""
    return (gear.smokes, gear.flashes, gear.grenades, gear.molotovs)[kind]


@part
def add_to_pocket(gear: Record, kind: int, count: int) -> None:
    gear.smokes, gear.flashes = gear.smokes + count * (kind == 0), gear.flashes + count * (kind == 1)
    gear.grenades, gear.molotovs = gear.grenades + count * (kind == 2), gear.molotovs + count * (kind == 3)
