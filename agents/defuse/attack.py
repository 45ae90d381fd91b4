"""Scripted T: spread over a site's approaches, gather, go in together, plant, and guard the bomb."""

from __future__ import annotations

import numpy as np

from ..._base.compiled import i64, part
from ..._base.streams import below, uniform
from ...games.defuse.bomb import CT, T
from ...games.defuse.game import WORK
from ...games.engine.actions import INTERACT, RUN, SMOKE_FAR, SPEED, USE, WALK
from ...maps.ground import Ground
from ...senses import TeamView
from ...senses.sensing import DROPPED, PLANTED
from ..steering import go_to
from .plans import (
    RUNNING,
    SMOKES,
    Team,
    check_angles,
    dawdle,
    follow_approach,
    hide_at,
    hold_post,
    living,
    nearest_to,
    take_post,
)
from .playbook import SITE_AREA, Playbook

RETURN_SECONDS = 12.0  # before the attack, at which lurkers head back
SPARE_SECONDS = 8.0  # with less to spare, the carrier does not stop to fight


@part
def plan_attack(view: TeamView, game: int, ground: Ground, book: Playbook, team: Team) -> None:
    plan, now, tactics = team.plans[game], view.time[game], team.tactics
    if view.fresh[game]:
        plan.go_at = team.round_seconds * (
            tactics.earliest + (tactics.latest - tactics.earliest) * uniform(team.stream, game)
        )
        _assign_approaches(view, game, ground, book, team, below(team.stream, game, len(book.sites)))
    if view.bomb_state[game] == PLANTED:
        if not plan.planted:
            plan.planted, plan.saving = True, False
            for mate in range(view.alive.shape[1]):
                role = team.roles[game, mate]
                role.site, role.approach = (
                    view.bomb_site[game],
                    mate % book.approaches[CT, view.bomb_site[game]],
                )
                take_post(role, book.posts, CT, team, game)
        return
    for mate in range(view.alive.shape[1] if now > plan.go_at - RETURN_SECONDS else 0):
        if team.roles[game, mate].site != plan.site:
            take_approach(
                view,
                game,
                mate,
                ground,
                book,
                team,
                plan.site,
                nearest_approach(view.cell[game, mate], ground, book, plan.site),
            )
    if view.opponents_alive[game] <= 1:
        plan.go_at = min(plan.go_at, now)
    if len(team.site_threat) and not plan.going and now < plan.go_at:
        weakest = i64(np.argmin(team.site_threat[game]))
        if (
            team.site_threat[game, weakest] + tactics.switch_margin < team.site_threat[game, plan.site]
            and now > 20.0
        ):
            plan.going = True
            _assign_approaches(view, game, ground, book, team, weakest)
    needed = seconds_to_plant(view, game, ground, book.sites[plan.site])
    plan.go_at = min(plan.go_at, team.round_seconds - needed - 2 * SPARE_SECONDS)
    left = living(view, game)
    hopeless = left < view.alive.shape[1] and view.opponents_alive[game] > left + tactics.hopeless
    plan.saving = (hopeless and now > team.round_seconds / 2) or now + 0.7 * needed > team.round_seconds


@part
def _assign_approaches(
    view: TeamView, game: int, ground: Ground, book: Playbook, team: Team, site: int
) -> None:
    team.plans[game].site = site
    main = below(team.stream, game, book.approaches[T, site])
    for mate in range(view.alive.shape[1]):
        if uniform(team.stream, game) < team.tactics.together or mate == view.bomb_carrier[game]:
            take_approach(view, game, mate, ground, book, team, site, main)
        else:
            lurks = view.fresh[game] and uniform(team.stream, game) < team.tactics.lurk
            own = (site + lurks) % len(book.sites)
            take_approach(
                view, game, mate, ground, book, team, own, below(team.stream, game, book.approaches[T, own])
            )


@part
def take_approach(
    view: TeamView, game: int, mate: int, ground: Ground, book: Playbook, team: Team, site: int, approach: int
) -> None:
    role, path, cell = team.roles[game, mate], book.path[T, site, approach], view.cell[game, mate]
    role.site, role.approach, role.progress = site, approach, 0
    for place in range(book.staging[T, site, approach] + 1):
        if ground.travel[path[place], cell] < ground.travel[path[role.progress], cell]:
            role.progress = place


@part
def nearest_approach(cell: int, ground: Ground, book: Playbook, site: int) -> int:
    nearest, least = 0, np.inf
    for approach in range(book.approaches[T, site]):
        distance = ground.travel[book.path[T, site, approach, book.staging[T, site, approach]], cell]
        if distance < least:
            nearest, least = approach, float(distance)
    return nearest


@part
def seconds_to_plant(view: TeamView, game: int, ground: Ground, site: int) -> float:
    if view.bomb_cell[game] < 0:
        return 0.0
    return (
        nearest_to(view, game, ground, view.bomb_cell[game], view.alive)[1]
        + ground.travel[site, view.bomb_cell[game]]
    ) / RUNNING + 3.0


@part
def attack(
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
    plan, role, now = team.plans[game], team.roles[game, mate], view.time[game]
    site, cell = book.sites[plan.site], view.cell[game, mate]
    if plan.planted:
        hold_post(action, view, game, mate, role, ground, team)
    elif plan.saving:
        hide_at(action, view, game, mate, ground, book.homes[T], team)
    elif (
        view.bomb_state[game] == DROPPED
        and nearest_to(view, game, ground, view.bomb_cell[game], team.moves)[0] == mate
    ):
        go_to(action, view, game, mate, ground, view.bomb_cell[game], RUN, team.step, team.top)
    elif now < plan.go_at:
        staging = book.staging[T, role.site, role.approach]
        # Running is heard, so the last stretch is walked if there is time.
        quiet = role.progress > team.tactics.quiet_from * staging and now < plan.go_at - 12.0
        follow_approach(
            action, view, game, mate, ground, book, team, max(staging - mate, 0), WALK if quiet else RUN
        )
        if quiet:
            dawdle(action, view, game, role, team)
    elif role.post < 0 or view.bomb_carrier[game] == mate:
        follow_approach(
            action, view, game, mate, ground, book, team, book.length[T, role.site, role.approach] - 1, RUN
        )
        check_angles(action, view, game, mate, ground, book.gaze[T, role.site])
        left = ground.travel[site, cell] / (SITE_AREA * book.scale)
        if view.bomb_carrier[game] == mate and left < 0.2:
            calm = now > view.last_sighting[game, 3] + team.tactics.calm_seconds or row[WORK] > 0
            action[USE] = INTERACT * (calm or now > team.round_seconds - SPARE_SECONDS)
        elif left < 0.4 and view.bomb_carrier[game] != mate:
            approach = role.approach
            role.approach = mate % book.approaches[CT, role.site]
            take_post(role, book.posts, CT, team, game)
            role.approach = approach
    else:
        hold_post(action, view, game, mate, role, ground, team)
    if (
        plan.planted
        and action[SPEED] == 0
        and row[SMOKES] > 0
        and uniform(team.stream, game) < 0.05 * team.step
    ):
        action[USE] = SMOKE_FAR
