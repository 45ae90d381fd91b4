"""A scripted player's grenades: to stall opponents who come, to cross their view, and to enter a site."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import T
from ...games.engine.actions import FLASH, GRENADE, MOLOTOV, SMOKE_FAR, SPEED, TURN, TURNS, USE, USE_MASK
from ...games.engine.map_tables import landing_after
from ...games.engine.throws import kind_of
from ...maps.footing import Spot
from ...maps.ground import next_hop
from ...senses.view import own_spot
from ..perception.sensed import Agent
from .plans import Team, is_pressing, walk_length
from .playbook import POSTS, SITE_AREA

# By kind of grenade: how far from its target one may land, and the seconds for which it serves there.
TOLERANCE, SERVES = (320.0, 400.0, 200.0, 220.0), (16.0, 3.0, 1.0, 6.0)
SAME_TARGET = 400.0
SAFE = 120.0  # beyond a fire's edge, from every teammate
NEWS_SECONDS = 2.0  # after which an opponent may have left the place where they were sensed
LEAD = 300.0  # how far a runner comes while a grenade flies
LONG_ANGLE = 900.0  # an opponent who is further off is smoked off, and a nearer one flashed


@part
def use_grenades(action: np.ndarray, me: Agent, team: Team) -> None:
    """Stop and throw, if the player has a grenade for the moment and a throw that lands near its target."""
    role, tactics, now = team.roles[me.game, me.mate], team.tactics, team.sensed.time[me.game]
    news = now < min(role.attention_until, role.attention_until - tactics.attention_seconds + NEWS_SECONDS)
    rate = tactics.eagerness if news or _is_entering(me, team) else tactics.idle_throws
    if team.plans[me.game].saving or uniform(team.stream, me.game) >= rate * team.tables.step:
        return
    pressing = is_pressing(team, me.game)
    for use in (SMOKE_FAR, MOLOTOV, FLASH, GRENADE) if pressing else (MOLOTOV, GRENADE, SMOKE_FAR, FLASH):
        if team.masks[me.game, me.mate, USE_MASK + use]:
            target = _at_opponent(me, team, use) if news else _at_usual_place(me, team, use)
            near = target >= 0 and walk_length(team, target, me.cell) < tactics.throwing_range
            if near and _throw(action, me, team, use, target):
                return


@part
def _is_entering(me: Agent, team: Team) -> bool:
    plan, now = team.plans[me.game], team.sensed.time[me.game]
    going = now > plan.go_at - NEWS_SECONDS if team.side == T else plan.going
    return is_pressing(team, me.game) and going


@part
def _at_opponent(me: Agent, team: Team, use: int) -> int:
    """Those who wait throw into the opponent's way, and those who press at the opponent. -1 for no throw."""
    theirs, pressing = team.roles[me.game, me.mate].attention, is_pressing(team, me.game)
    if pressing and use == (SMOKE_FAR if walk_length(team, theirs, me.cell) < LONG_ANGLE else FLASH):
        return -1
    cell = theirs
    while (use == SMOKE_FAR or not pressing) and cell != me.cell and walk_length(team, cell, theirs) < LEAD:
        cell = next_hop(team.tables.ground, cell, me.cell)[0]
    return cell


@part
def _at_usual_place(me: Agent, team: Team, use: int) -> int:
    """Smoke goes where opponents come in by, and the rest where they wait or come into view."""
    book, plan, role = team.book, team.plans[me.game], team.roles[me.game, me.mate]
    if not is_pressing(team, me.game):
        return role.watch if role.post >= 0 and use != GRENADE else -1
    site, entering = plan.site if plan.planted else role.site, _is_entering(me, team)
    if use == SMOKE_FAR and entering and team.side == T:
        approach = below(team.stream, me.game, book.approaches[1 - T, site])
        for cell in book.path[1 - T, site, approach]:
            if walk_length(team, team.tables.sites[site], cell) < 0.7 * SITE_AREA * book.scale:
                return cell
    posts = book.posts if entering else book.outposts
    return posts[team.side, site, role.approach, below(team.stream, me.game, POSTS), 0]


@part
def _throw(action: np.ndarray, me: Agent, team: Team, use: int, target: int) -> bool:
    """Take the turn that lands nearest to the cell `target`, if any will do. A smoke wants a line-up."""
    plan, tables, kind, now = team.plans[me.game], team.tables, kind_of(use), team.sensed.time[me.game]
    if (
        now < plan.thrown_at[kind] + SERVES[kind]
        and walk_length(team, target, plan.thrown_to[kind]) < SAME_TARGET
    ):
        return False
    start, least = own_spot(team.sensed, me.game, me.mate), TOLERANCE[kind]
    for turn in range(len(TURNS)):
        spot, _, lined_up = landing_after(tables, i64(use), start, me.yaw + TURNS[turn])
        miss = min(walk_length(team, target, spot[3]), walk_length(team, spot[3], target))
        suits = lined_up or use != SMOKE_FAR or not len(tables.lineups.listed)
        if miss < least and suits and not _is_in_the_way(me, team, use, spot):
            least, plan.thrown_at[kind], plan.thrown_to[kind] = miss, now, spot[3]
            action[USE], action[TURN], action[SPEED] = use, turn, 0
    return least < TOLERANCE[kind]


@part
def _is_in_the_way(me: Agent, team: Team, use: int, spot: Spot) -> bool:
    """Whether a smoke or a fire would land on a teammate, or on a smoke that is there already."""
    view, found = team.sensed, False
    for mate, at in enumerate(view.position[me.game]):
        near = math.hypot(at[0] - spot[0], at[1] - spot[1]) < team.tables.fire_radius + SAFE
        found |= near and view.alive[me.game, mate]
    for at in view.smoke_position[me.game, : view.smokes[me.game]]:
        found |= math.hypot(at[0] - spot[0], at[1] - spot[1]) < TOLERANCE[0] / 2
    return found and use in (SMOKE_FAR, MOLOTOV)
