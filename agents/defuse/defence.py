"""Scripted CT: hold posts on every site, rotate on evidence, then retake together or save."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import CT, REACH, T
from ...games.engine.actions import INTERACT, SPEED, USE
from ...senses.hearing import FOOTSTEP, HIT, RANGE
from ...senses.sensing import PLANTED
from ..perception.sensed import Agent
from ..steering import look_at
from . import plans
from .plans import RUNNING, Team, take_post, walk_length
from .playbook import STAGING

ALARM_MEMORY, ROTATION_SECONDS = 6.0, 25.0
DEFUSE_SECONDS = 8.0  # to allow for, not knowing who will live to defuse


@part
def plan_defence(team: Team, game: int) -> None:
    plan, now, tactics = team.plans[game], team.sensed.time[game], team.tactics
    if team.sensed.fresh[game]:
        plan.site, plan.alarm = -1, 0.0
        _spread(team, game, tactics.forward)
    if team.sensed.bomb_state[game] == PLANTED:
        _plan_retake(team, game)
        return
    site, evidence = _evidence(team, game)
    likeliest = i64(np.argmax(team.site_threat[game])) if len(team.site_threat) else -1
    if likeliest >= 0 and team.site_threat[game, likeliest] > tactics.expected_attackers:
        site, evidence = likeliest, evidence * (site == likeliest) + tactics.alarm * team.tables.step
    plan.alarm *= math.exp(-team.tables.step / ALARM_MEMORY)
    if evidence > 0:
        plan.alarm += evidence if site == plan.site else -evidence
        if plan.alarm < 0:
            plan.site, plan.alarm, plan.going = site, -plan.alarm, False
    if plan.alarm > tactics.alarm:
        if not plan.going:
            _rotate(team, game)
        plan.going, plan.go_at = True, now + ROTATION_SECONDS
    elif plan.going and now > plan.go_at:
        plan.going = False
        _spread(team, game, 0.0)


@part
def _rotate(team: Team, game: int) -> None:
    """Send all to the site under attack, but for one of several, who stays in case it is a feint."""
    site, anchored = team.plans[game].site, plans.living(team.sensed, game) == 1
    for mate, role in enumerate(team.roles[game]):
        if role.site != site and team.sensed.alive[game, mate]:
            if anchored:
                plans.guard(role, mate, site, T, team, game)
            anchored = True


@part
def _spread(team: Team, game: int, forward: float) -> None:
    """Share the sites out among the living. Each takes an outpost with the probability `forward`."""
    book, sites, turn = team.book, len(team.tables.sites), below(team.stream, game, 60)
    for mate, role in enumerate(team.roles[game]):
        if team.sensed.alive[game, mate]:
            turn += 1
            role.site, role.fall_back_at = turn % sites, math.inf
            role.approach = turn // sites % book.approaches[T, role.site]
            if uniform(team.stream, game) < forward:
                usual = team.round_seconds * team.tactics.forward_until
                role.fall_back_at = usual * (0.5 + uniform(team.stream, game))
            take_post(role, book.outposts if role.fall_back_at < math.inf else book.posts, T, team, game)


@part
def _evidence(team: Team, game: int) -> tuple[int, float]:
    """The site near which most was seen, heard or suffered in this step, and how much."""
    view, best, most, near = team.sensed, 0, 0.0, team.tactics.alarm_range * team.book.scale
    for site, centre in enumerate(team.tables.sites):
        weight = 0.0
        for slot in range(view.sightings[game]):
            weight += walk_length(team, centre, view.sighting_cell[game, slot]) < near
        for slot in range(view.sounds[game]):
            listener = view.cell[game, view.sound_listener[game, slot]]
            close = view.sound_kind[game, slot] == HIT or view.sound_distance[game, slot] < RANGE[FOOTSTEP]
            weight += team.tactics.sound_weight * (close and walk_length(team, centre, listener) < near)
        if weight > most:
            best, most = site, weight
    return best, most


@part
def _bomb_goal(team: Team, game: int) -> int:
    known = team.sensed.bomb_cell[game]
    return known if known >= 0 else team.tables.sites[team.sensed.bomb_site[game]]


@part
def _plan_retake(team: Team, game: int) -> None:
    view, plan, goal, furthest = team.sensed, team.plans[game], _bomb_goal(team, game), 0.0
    if not plan.planted:
        plan.planted, plan.going, plan.site = True, False, view.bomb_site[game]
    for mate, cell in enumerate(view.cell[game]):
        furthest = max(furthest, view.alive[game, mate] * walk_length(team, goal, cell))
    nearest, theirs = plans.nearest_to(team, game, goal, view.alive)[1], view.opponents_alive[game]
    spare = team.fuse_seconds - view.bomb_time[game] - nearest / RUNNING - DEFUSE_SECONDS
    gathered = furthest < 1.2 * STAGING * team.book.scale
    plan.going |= theirs == 0 or spare < team.tactics.retake_seconds or gathered
    lost = theirs > plans.living(view, game) + team.tactics.retake_margin or spare < -4.0
    plan.saving = theirs > 0 and nearest > 3 * team.tables.ground.cell_size and lost


@part
def defend(action: np.ndarray, me: Agent, team: Team) -> None:
    """One player's move, before they react to what they see."""
    plan, role, tables, book = team.plans[me.game], team.roles[me.game, me.mate], team.tables, team.book
    if not plan.planted:
        if team.sensed.time[me.game] > role.fall_back_at or (plan.going and role.fall_back_at < math.inf):
            role.fall_back_at = math.inf
            take_post(role, book.posts, T, team, me.game)
        plans.hold_post(action, me, team)
        if plan.going and walk_length(team, role.post, me.cell) > 5 * tables.ground.cell_size:
            look_at(action, me, tables, book.gaze[CT, role.site, me.cell])
    elif plan.saving:
        plans.hide_at(action, me, team, tables.sites[(plan.site + 1) % len(tables.sites)])
    else:
        goal = _bomb_goal(team, me.game)
        left, defuses = walk_length(team, goal, me.cell), plans.is_nearest(me, team, goal)
        plans.run_to(action, me, team, goal)
        look_at(action, me, tables, book.gaze[CT, plan.site, me.cell])
        if not plan.going and left < STAGING * book.scale:
            action[SPEED] = 0
        elif defuses and left <= REACH * tables.ground.cell_size:
            action[USE] = INTERACT
        elif not defuses and left <= 3 * tables.ground.cell_size:
            plans.hide_at(action, me, team, me.cell)
