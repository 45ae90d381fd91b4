"""Scripted CT: hold posts on every site, rotate on evidence, then retake together or save."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import CT, REACH, T
from ...games.engine.actions import INTERACT, RUN, SPEED, USE
from ...maps.ground import Ground
from ...senses import TeamView
from ...senses.hearing import FOOTSTEP, HIT, RANGE
from ...senses.sensing import PLANTED
from ..steering import go_to
from .plans import RUNNING, Team, check_angles, hide_at, hold_post, living, nearest_to, take_post
from .playbook import STAGING, Playbook

ALARM_MEMORY, ROTATION_SECONDS = 6.0, 25.0
DEFUSE_SECONDS = 8.0  # to allow for, not knowing who will live to defuse


@part
def plan_defence(view: TeamView, game: int, ground: Ground, book: Playbook, team: Team) -> None:
    plan, now, tactics = team.plans[game], view.time[game], team.tactics
    if view.fresh[game]:
        plan.site, plan.alarm = -1, 0.0
        _spread(view, game, book, team, tactics.forward)
    if view.bomb_state[game] == PLANTED:
        _plan_retake(view, game, ground, book, team)
        return
    site, evidence = _evidence(view, game, ground, book, team)
    if len(team.site_threat):
        likeliest = i64(np.argmax(team.site_threat[game]))
        if team.site_threat[game, likeliest] > tactics.expected_attackers:
            site, evidence = likeliest, evidence * (site == likeliest) + tactics.alarm * team.step
    plan.alarm *= math.exp(-team.step / ALARM_MEMORY)
    if evidence > 0:
        plan.alarm += evidence if site == plan.site else -evidence
        if plan.alarm < 0:
            plan.site, plan.alarm, plan.going = site, -plan.alarm, False
    if plan.alarm > tactics.alarm:
        plan.go_at = now + ROTATION_SECONDS
        if not plan.going:
            plan.going = True
            for mate in range(view.alive.shape[1]):
                role = team.roles[game, mate]
                if role.site != plan.site:
                    role.site, role.approach, role.fall_back_at = (
                        plan.site,
                        mate % book.approaches[T, plan.site],
                        math.inf,
                    )
                    take_post(role, book.posts, T, team, game)
    elif plan.going and now > plan.go_at:
        plan.going = False
        _spread(view, game, book, team, 0.0)


@part
def _spread(view: TeamView, game: int, book: Playbook, team: Team, forward: float) -> None:
    sites, turn = len(book.sites), below(team.stream, game, 60)
    for mate in range(view.alive.shape[1]):
        if view.alive[game, mate]:
            role, turn = team.roles[game, mate], turn + 1
            role.site, role.fall_back_at = turn % sites, math.inf
            role.approach = turn // sites % book.approaches[T, role.site]
            if uniform(team.stream, game) < forward:
                role.fall_back_at = (
                    team.round_seconds * team.tactics.forward_until * (0.5 + uniform(team.stream, game))
                )
                take_post(role, book.outposts, T, team, game)
            else:
                take_post(role, book.posts, T, team, game)


@part
def _evidence(view: TeamView, game: int, ground: Ground, book: Playbook, team: Team) -> tuple[int, float]:
    """The site near which most was seen, heard or suffered in this step, and how much."""
    best, most, near = 0, 0.0, team.tactics.alarm_range * book.scale
    for site, centre in enumerate(book.sites):
        weight = 0.0
        for slot in range(view.sightings[game]):
            weight += ground.travel[centre, view.sighting_cell[game, slot]] < near
        for slot in range(view.sounds[game]):
            listener = view.cell[game, view.sound_listener[game, slot]]
            close = view.sound_kind[game, slot] == HIT or view.sound_distance[game, slot] < RANGE[FOOTSTEP]
            weight += team.tactics.sound_weight * (close and ground.travel[centre, listener] < near)
        if weight > most:
            best, most = site, weight
    return best, most


@part
def _bomb_goal(view: TeamView, game: int, book: Playbook) -> int:
    return view.bomb_cell[game] if view.bomb_cell[game] >= 0 else book.sites[view.bomb_site[game]]


@part
def _plan_retake(view: TeamView, game: int, ground: Ground, book: Playbook, team: Team) -> None:
    plan, goal = team.plans[game], _bomb_goal(view, game, book)
    if not plan.planted:
        plan.planted, plan.going, plan.site = True, False, view.bomb_site[game]
    furthest = 0.0
    for mate in range(view.alive.shape[1]):
        furthest = max(furthest, view.alive[game, mate] * float(ground.travel[goal, view.cell[game, mate]]))
    nearest, ours, theirs = (
        nearest_to(view, game, ground, goal, view.alive)[1],
        living(view, game),
        view.opponents_alive[game],
    )
    spare = team.fuse_seconds - view.bomb_time[game] - nearest / RUNNING - DEFUSE_SECONDS
    plan.going |= theirs == 0 or spare < team.tactics.retake_seconds or furthest < 1.2 * STAGING * book.scale
    plan.saving = (
        theirs > 0
        and nearest > 3 * ground.cell_size
        and (theirs > ours + team.tactics.retake_margin or spare < -4.0)
    )


@part
def defend(
    action: np.ndarray,
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Playbook,
    team: Team,
) -> None:
    """One player's move, before they react to what they see."""
    plan, role, cell = team.plans[game], team.roles[game, mate], view.cell[game, mate]
    if not plan.planted:
        if view.time[game] > role.fall_back_at or (plan.going and role.fall_back_at < math.inf):
            role.fall_back_at = math.inf
            take_post(role, book.posts, T, team, game)
        hold_post(action, view, game, mate, role, ground, team)
        if plan.going and ground.travel[role.post, cell] > 5 * ground.cell_size:
            check_angles(action, view, game, mate, ground, book.gaze[CT, role.site])
        return
    goal = _bomb_goal(view, game, book)
    left = ground.travel[goal, cell]
    if plan.saving:
        hide_at(action, view, game, mate, ground, book.sites[(plan.site + 1) % len(book.sites)], team)
        return
    go_to(action, view, game, mate, ground, goal, RUN, team.step, team.top)
    check_angles(action, view, game, mate, ground, book.gaze[CT, plan.site])
    if not plan.going and left < STAGING * book.scale:
        action[SPEED] = 0
    elif left <= REACH * ground.cell_size and nearest_to(view, game, ground, goal, team.moves)[0] == mate:
        action[USE] = INTERACT
    elif left <= 3 * ground.cell_size and nearest_to(view, game, ground, goal, team.moves)[0] != mate:
        hide_at(action, view, game, mate, ground, i64(cell), team)
