"""What a scripted team has decided and remembers, and the moves that both sides share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ..._base.streams import below, uniform
from ...games.engine.actions import RUN, SPEED, TURN, WALK, turn_choice
from ...games.engine.observation import COMMON
from ...games.engine.points import HALF_FAR
from ...maps.ground import Ground
from ...maps.locating import locate_point
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.scene import Record
from ..steering import go_to, look_at
from .playbook import POSTS, Playbook
from .tactics import Tactics

BEST_WEAPON, SMOKES, WAS_HIT = (COMMON.column(f"self.{name}") for name in ("best_weapon", "smokes", "hit"))
PATH_AHEAD, GAZE_AHEAD = 5, 10  # cells
RUNNING = 210.0  # units a second, allowing for corners

PLAN = np.dtype(
    [
        ("site", "i8"),  # T: the site to take. CT: the site under attack, or -1
        ("go_at", "f8"),  # T: when to leave the staging points. CT: when the alarm lapses
        ("alarm", "f8"),  # CT: the weight of recent evidence at `site`
        ("flashed_until", "f8"),  # no second flash is thrown before then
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
    ],
    align=True,
)


class Team(NamedTuple):
    """One side of a batch, as the scripted kernels take it."""

    side: int
    step: float
    top: float  # speed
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
def take_post(role: Record, posts: np.ndarray, side: int, team: Team, game: int) -> None:
    """Choose one of the posts against `side` on the role's site and approach."""
    post = below(team.stream, game, POSTS)
    role.post, role.watch = (
        posts[side, role.site, role.approach, post, 0],
        posts[side, role.site, role.approach, post, 1],
    )


@part
def hold_post(
    action: np.ndarray, view: TeamView, game: int, mate: int, role: Record, ground: Ground, team: Team
) -> None:
    left = ground.travel[role.post, view.cell[game, mate]]
    speed = RUN if left > 3 * ground.cell_size else WALK
    go_to(action, view, game, mate, ground, role.post, speed, team.step, team.top)
    if left < 5 * ground.cell_size:
        look_at(action, view, game, mate, ground.centers[role.watch, 0], ground.centers[role.watch, 1])


@part
def follow_approach(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Playbook,
    team: Team,
    stop: int,
    speed: int,
) -> None:
    """Go along the role's approach as far as place `stop` on its path, looking further along it."""
    role, cell = team.roles[game, mate], view.cell[game, mate]
    path = book.path[team.side, role.site, role.approach]
    for place in range(role.progress + 1, min(role.progress + 2 * PATH_AHEAD, len(path))):
        if ground.travel[path[place], cell] < ground.travel[path[role.progress], cell]:
            role.progress = place
    goal = path[min(role.progress + PATH_AHEAD, stop)]
    go_to(action, view, game, mate, ground, goal, speed, team.step, team.top)
    ahead = path[min(role.progress + GAZE_AHEAD, len(path) - 1)]
    if ground.travel[ahead, cell] > 2 * ground.cell_size:
        look_at(action, view, game, mate, ground.centers[ahead, 0], ground.centers[ahead, 1])


@part
def check_angles(
    action: np.ndarray, view: TeamView, game: int, mate: int, ground: Ground, gaze: np.ndarray
) -> None:
    cell = gaze[view.cell[game, mate]]
    if cell >= 0:
        look_at(action, view, game, mate, ground.centers[cell, 0], ground.centers[cell, 1])


@part
def dawdle(action: np.ndarray, view: TeamView, game: int, role: Record, team: Team) -> None:
    """Stop now and then to watch, so that timings vary."""
    if view.time[game] < role.wait_until:
        action[SPEED] = 0
    elif uniform(team.stream, game) < 0.1 * team.step:
        role.wait_until = view.time[game] + 4.0 * uniform(team.stream, game)


@part
def hide_at(
    action: np.ndarray, view: TeamView, game: int, mate: int, ground: Ground, goal: int, team: Team
) -> None:
    """Go and stay at `goal`, sweeping the surroundings once there."""
    go_to(action, view, game, mate, ground, goal, RUN, team.step, team.top)
    if action[SPEED] == 0:
        action[TURN] = turn_choice(160.0 * team.step)


@part
def source_of(view: TeamView, game: int, slot: int, ground: Ground, book: Playbook) -> int:
    """The cell from which a sound seems to come."""
    bearing, origin = np.radians(view.sound_bearing[game, slot]), view.sound_origin[game, slot]
    reach = HALF_FAR if view.sound_kind[game, slot] == HIT else view.sound_distance[game, slot]
    grid, origin_x, origin_y, cell_size = book.columns
    u = (origin[0] + reach * np.cos(bearing) - origin_x) / cell_size
    v = (origin[1] + reach * np.sin(bearing) - origin_y) / cell_size
    return locate_point(grid, ground.centers, u, v, origin[2], cell_size)


@part
def living(view: TeamView, game: int) -> int:
    count = 0
    for mate in range(view.alive.shape[1]):
        count += view.alive[game, mate]
    return count


@part
def nearest_to(view: TeamView, game: int, ground: Ground, goal: int, among: np.ndarray) -> tuple[int, float]:
    """The living teammate with the shortest walk to `goal`, of those that `among` marks, and its length."""
    nearest, least = -1, np.inf
    for mate in range(view.alive.shape[1]):
        if (
            view.alive[game, mate]
            and among[game, mate]
            and ground.travel[goal, view.cell[game, mate]] < least
        ):
            nearest, least = mate, float(ground.travel[goal, view.cell[game, mate]])
    return nearest, least
