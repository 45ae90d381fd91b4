"""Scripted T: spread over a site's approaches, gather, go in together, plant, and guard the bomb."""

from __future__ import annotations

import numpy as np

from ..._base.compiled import i64, large_part, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import CT, T
from ...games.defuse.game import WORK
from ...games.engine.actions import INTERACT, RUN, USE, WALK
from ...senses.sensing import DROPPED, PLANTED
from ..perception.sensed import Agent
from ..steering import look_at
from . import plans
from .plans import RUNNING, Team, run_to, walk_length
from .playbook import SITE_AREA

RETURN_SECONDS = 12.0  # before the attack, at which lurkers head back
SPARE_SECONDS = 8.0  # with less to spare, the carrier does not stop to fight


@part
def plan_attack(team: Team, game: int) -> None:
    view, plan, now, tactics = team.sensed, team.plans[game], team.sensed.time[game], team.tactics
    if view.fresh[game]:
        share = tactics.earliest + (tactics.latest - tactics.earliest) * uniform(team.stream, game)
        plan.go_at = team.round_seconds * share
        _assign_approaches(team, game, below(team.stream, game, len(team.tables.sites)))
    if view.bomb_state[game] == PLANTED:
        if not plan.planted:
            plan.planted, plan.saving = True, False
            for mate, role in enumerate(team.roles[game]):
                plans.guard(role, mate, view.bomb_site[game], CT, team, game)
        return
    for mate, role in enumerate(team.roles[game]):
        if now > plan.go_at - RETURN_SECONDS and role.site != plan.site:
            take_nearest_approach(team, game, mate)
    if view.opponents_alive[game] <= 1:
        plan.go_at = min(plan.go_at, now)
    if len(team.site_threat) and not plan.going and 20.0 < now < plan.go_at:
        threat, weakest = team.site_threat[game], i64(np.argmin(team.site_threat[game]))
        if threat[weakest] + tactics.switch_margin < threat[plan.site]:
            plan.going = True
            _assign_approaches(team, game, weakest)
    needed, left = seconds_to_plant(team, game, plan.site), plans.living(view, game)
    plan.go_at = min(plan.go_at, team.round_seconds - needed - 2 * SPARE_SECONDS)
    hopeless = left < view.alive.shape[1] and view.opponents_alive[game] > left + tactics.hopeless
    plan.saving = (hopeless and now > team.round_seconds / 2) or now + 0.7 * needed > team.round_seconds


@part
def _assign_approaches(team: Team, game: int, site: int) -> None:
    team.plans[game].site, counts = site, team.book.approaches[T]
    main = below(team.stream, game, counts[site])
    for mate in range(team.roles.shape[1]):
        if uniform(team.stream, game) < team.tactics.together or mate == team.sensed.bomb_carrier[game]:
            _take_approach(team, game, mate, site, main)
        else:
            lurks = team.sensed.fresh[game] and uniform(team.stream, game) < team.tactics.lurk
            own = (site + lurks) % len(counts)
            _take_approach(team, game, mate, own, below(team.stream, game, counts[own]))


@large_part
def _take_approach(team: Team, game: int, mate: int, site: int, approach: int) -> None:
    role, stop = team.roles[game, mate], team.book.staging[T, site, approach] + 1
    role.site, role.approach, role.progress = site, approach, 0
    plans.catch_up(role, team.book.path[T, site, approach], team.sensed.cell[game, mate], stop, team)


@part
def take_nearest_approach(team: Team, game: int, mate: int) -> None:
    """Put a player on the approach to the plan's site whose staging point is nearest."""
    book, site, nearest, least = team.book, team.plans[game].site, 0, np.inf
    for approach in range(book.approaches[T, site]):
        staging = book.path[T, site, approach, book.staging[T, site, approach]]
        if walk_length(team, staging, team.sensed.cell[game, mate]) < least:
            nearest, least = approach, walk_length(team, staging, team.sensed.cell[game, mate])
    _take_approach(team, game, mate, site, nearest)


@part
def seconds_to_plant(team: Team, game: int, site: int) -> float:
    bomb = team.sensed.bomb_cell[game]
    if bomb < 0:
        return 0.0
    fetch = plans.nearest_to(team, game, bomb, team.sensed.alive)[1]
    return (fetch + walk_length(team, team.tables.sites[site], bomb)) / RUNNING + 3.0


@part
def attack(action: np.ndarray, row: np.ndarray, me: Agent, team: Team) -> None:
    """One player's move, before they react to what they see."""
    view, book, game, carries = team.sensed, team.book, me.game, team.sensed.bomb_carrier[me.game] == me.mate
    plan, role, now = team.plans[game], team.roles[game, me.mate], view.time[game]
    if plan.planted:
        plans.hold_post(action, me, team)
    elif plan.saving:
        plans.hide_at(action, me, team, team.tables.spawns[T])
    elif view.bomb_state[game] == DROPPED and plans.is_nearest(me, team, view.bomb_cell[game]):
        run_to(action, me, team, view.bomb_cell[game])
    elif now < plan.go_at:
        staging = book.staging[T, role.site, role.approach]
        # Running is heard, so the last stretch is walked if there is time.
        quiet = role.progress > team.tactics.quiet_from * staging and now < plan.go_at - 12.0
        plans.follow_approach(action, me, team, max(staging - me.mate, 0), WALK if quiet else RUN)
        if quiet:
            plans.dawdle(action, me, team)
    elif role.post < 0 or carries:
        plans.follow_approach(action, me, team, book.length[T, role.site, role.approach] - 1, i64(RUN))
        look_at(action, me, team.tables, book.gaze[T, role.site, me.cell])
        left = walk_length(team, team.tables.sites[plan.site], me.cell) / (SITE_AREA * book.scale)
        if carries and left < 0.2:
            calm = now > view.last_sighting[game, 3] + team.tactics.calm_seconds or row[WORK] > 0
            action[USE] = INTERACT * (calm or now > team.round_seconds - SPARE_SECONDS)
        elif left < 0.4 and not carries:
            approach = role.approach
            plans.guard(role, me.mate, role.site, CT, team, game)
            role.approach = approach
    else:
        plans.hold_post(action, me, team)
