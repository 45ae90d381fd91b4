"""What a scripted team has decided and remembers, and the moves that both sides share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import i64, large_part, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import T
from ...games.engine.actions import RUN, SPEED, TURN, WALK, turn_choice
from ...games.engine.map_tables import MapTables
from ...games.engine.points import HALF_FAR
from ...games.engine.throws import cell_at
from ...rounds.throws import GRENADES
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.scene import Record
from ...senses.sensing import PLANTED
from ..perception.sensed import Agent
from ..steering import go_to, look_at
from .playbook import POSTS, Playbook
from .tactics import Tactics

PATH_AHEAD, GAZE_AHEAD = 5, 10  # cells
HIDDEN = 64
RUNNING = 210.0  # units a second, allowing for corners

PLAN = np.dtype(
    [
        ("site", "i8"),  # T: the site to take. CT: the site under attack, or -1
        ("go_at", "f8"),  # T: when to leave the staging points. CT: when the alarm lapses
        ("alarm", "f8"),  # CT: the weight of recent evidence at `site`
        ("thrown_at", "f8", (len(GRENADES),)),  # when the team last threw each kind of grenade
        ("thrown_to", "i8", (len(GRENADES),)),  # and the cell in which it landed
        ("planted", "?"),  # the team has reacted to the plant
        ("going", "?"),  # CT: the retake has begun
        ("saving", "?"),  # the round is given up, to stay alive
    ],
    align=True,
)
ROLE = np.dtype(
    [
        ("site", "i8"),
        ("approach", "i8"),
        ("progress", "i8"),  # along the approach's path
        ("post", "i8"),  # a cell to hold, or -1
        ("watch", "i8"),
        ("fall_back_at", "f8"),  # when to leave an outpost
        ("wait_until", "f8"),
        ("attention", "i8"),  # the cell in which an opponent was seen or heard
        ("attention_until", "f8"),
        ("calm_at", "f8"),  # when the player last had nobody in sight, or was hit
        ("eye", "f4", (3,)),  # from where the player last looked for a corner
        ("hidden", "i4", (HIDDEN,)),  # 1 + some cells that were out of line from there, by their low bits
    ],
    align=True,
)


class Team(NamedTuple):
    """One side of a batch, as the scripted kernels take it."""

    sensed: TeamView  # numba allows no field named "view"
    tables: MapTables
    book: Playbook
    side: int
    round_seconds: float
    fuse_seconds: float
    plans: np.ndarray  # (games,) PLAN
    roles: np.ndarray  # (games, players) ROLE
    stream: np.ndarray
    masks: np.ndarray  # the seat's
    moves: np.ndarray  # (games, team) only these are sent for the bomb
    tactics: Tactics
    site_threat: np.ndarray  # (games, sites) opponents expected near each site; no games without a belief


@part
def walk_length(team: Team, goal: int, start: int) -> float:
    """The walking distance between two cells."""
    return np.float64(team.tables.ground.travel[goal, start])


@part
def run_to(action: np.ndarray, me: Agent, team: Team, goal: int) -> None:
    go_to(action, me, team.tables, i64(goal), i64(RUN))


@part
def take_post(role: Record, posts: np.ndarray, side: int, team: Team, game: int) -> None:
    """Choose one of the posts against `side` on the role's site and approach, if possible a free one."""
    first, role.post = below(team.stream, game, POSTS), -1
    for offset in range(POSTS):
        post, taken = posts[side, role.site, role.approach, (first + offset) % POSTS], False
        for mate, other in enumerate(team.roles[game]):
            taken |= other.post == post[0] and team.sensed.alive[game, mate]
        if not taken:
            break
    role.post, role.watch = post[0], post[1]


@part
def guard(role: Record, mate: int, site: int, side: int, team: Team, game: int) -> None:
    """Take a post at `site`, against the approach of `side` that falls to the teammate `mate`."""
    role.site, role.approach, role.fall_back_at = site, mate % team.book.approaches[side, site], np.inf
    take_post(role, team.book.posts, side, team, game)


@part
def hold_post(action: np.ndarray, me: Agent, team: Team) -> None:
    role = team.roles[me.game, me.mate]
    cells = walk_length(team, role.post, me.cell) / team.tables.ground.cell_size
    go_to(action, me, team.tables, role.post, RUN if cells > 3 else WALK)
    if cells < 5:
        look_at(action, me, team.tables, role.watch)


@part
def follow_approach(action: np.ndarray, me: Agent, team: Team, stop: int, speed: int) -> None:
    """Go along the role's approach as far as place `stop` on its path, looking further along it."""
    role = team.roles[me.game, me.mate]
    path = team.book.path[team.side, role.site, role.approach]
    catch_up(role, path, me.cell, min(role.progress + 2 * PATH_AHEAD, len(path)), team)
    go_to(action, me, team.tables, path[min(role.progress + PATH_AHEAD, stop)], i64(speed))
    ahead = path[min(role.progress + GAZE_AHEAD, len(path) - 1)]
    if walk_length(team, ahead, me.cell) > 2 * team.tables.ground.cell_size:
        look_at(action, me, team.tables, ahead)


@large_part
def catch_up(role: Record, path: np.ndarray, cell: int, stop: int, team: Team) -> None:
    """Advance `role.progress` to the place on `path`, before `stop`, that is nearest to `cell`."""
    for place in range(role.progress + 1, stop):
        if walk_length(team, path[place], cell) < walk_length(team, path[role.progress], cell):
            role.progress = place


@part
def dawdle(action: np.ndarray, me: Agent, team: Team) -> None:
    """Stop now and then to watch, so that timings vary."""
    role, now = team.roles[me.game, me.mate], team.sensed.time[me.game]
    if now < role.wait_until:
        action[SPEED] = 0
    elif uniform(team.stream, me.game) < 0.1 * team.tables.step:
        role.wait_until = now + 4.0 * uniform(team.stream, me.game)


@part
def hide_at(action: np.ndarray, me: Agent, team: Team, goal: int) -> None:
    """Go and stay at `goal`, sweeping the surroundings once there."""
    run_to(action, me, team, goal)
    if action[SPEED] == 0:
        action[TURN] = turn_choice(160.0 * team.tables.step)


@part
def source_of(team: Team, game: int, slot: int) -> int:
    """The cell from which a sound seems to come."""
    view, tables = team.sensed, team.tables
    bearing, origin = np.radians(view.sound_bearing[game, slot]), view.sound_origin[game, slot]
    reach = HALF_FAR if view.sound_kind[game, slot] == HIT else view.sound_distance[game, slot]
    x, y = origin[0] + reach * np.cos(bearing), origin[1] + reach * np.sin(bearing)
    return cell_at(tables.columns, tables.ground.centers, x, y, origin[2])


@part
def is_pressing(team: Team, game: int) -> bool:
    """Whether the clock is against the team."""
    return (team.side == T) != (team.sensed.bomb_state[game] == PLANTED)


@part
def living(view: TeamView, game: int) -> int:
    return view.alive[game].sum()


@part
def nearest_to(team: Team, game: int, goal: int, among: np.ndarray) -> tuple[int, float]:
    """The living teammate with the shortest walk to `goal`, of those that `among` marks, and its length."""
    nearest, least = -1, np.inf
    for mate, cell in enumerate(team.sensed.cell[game]):
        if team.sensed.alive[game, mate] and among[game, mate] and walk_length(team, goal, cell) < least:
            nearest, least = mate, walk_length(team, goal, cell)
    return nearest, least


@part
def is_nearest(me: Agent, team: Team, goal: int) -> bool:
    """Whether the player is the one to send to `goal`."""
    return nearest_to(team, me.game, goal, team.moves)[0] == me.mate
