"""The replay page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.progress import progress
from ...maps import GameMap, load_map
from ...maps.heights import on_floor
from ...maps.loading import MapLike
from ...predictors import Predictor, as_predictor
from ...predictors.protocol import BeliefLike
from ...rounds import Round, Rounds, read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.types import deaths_in
from ..colours import heat_levels
from ..knowledge import BeliefTrack, follow, observing_sides, watch
from ..marks import fixture_marks, outcome, round_marks, round_notices, side_name
from ..plan import Plan
from .page import Changes, Page, pack
from .payload import clip_data, condition_data, knowledge_data, marks_data, page_data

TRACK_STEP = 0.125
#: Heat is stored less often where a match would otherwise take more than this.
MATCH_BYTES = 9_500_000
HEAT_THINNING = (1, 2, 3, 4, 6, 8, 16, 32)
_WHO_PLAYED = {"human": "human play", "simulated": "simulated play", "mixed": "people and bots"}


def replay_page(
    game_map: MapLike,
    rounds: RoundsLike,
    beliefs: Sequence[BeliefLike] | Mapping[str, BeliefLike] = (),
    *,
    senses: str | None = None,
    title: str | None = None,
) -> Page:
    """Make a page that plays rounds in a browser. `.save(path)` writes it; a notebook shows it inline.

    Args:
        game_map: a bundled name, a path or a `GameMap`.
        rounds: one `Round`, or anything that `read_rounds` takes.
        beliefs: predictors or stored beliefs' paths, in a list or by the names to show.
        senses: what a side's view shows; by default "all" if a belief uses them, and else "sight".
        title: by default it names the map, and says whether people or bots played.
    """
    game_map = load_map(game_map)
    rounds = Rounds([rounds]) if isinstance(rounds, Round) else read_rounds(rounds)
    if not len(rounds):
        raise InputError("There are no rounds to show.")
    game_map.check_rounds(rounds)
    rounds = Rounds(on_floor(game_map, one) for one in rounds)
    predictors = _named_predictors(game_map, beliefs)
    senses = senses or ("all" if any(each.senses == "all" for each in predictors.values()) else "sight")
    plan = Plan(game_map)
    match_seconds: dict[str, float] = dict.fromkeys(rounds.matches, 0.0)
    for one in rounds:
        match_seconds[one.match] += one.duration + 1
    entries = []
    for one in progress(rounds, "Drawing rounds"):
        budget = MATCH_BYTES * (one.duration + 1) / match_seconds[one.match]
        packed = _pack_round(plan, one, list(predictors.values()), senses, budget)
        entries.append(
            {"match": one.match, "label": f"Round {one.number} · {outcome(one)}", "packed": packed}
        )
    title = title or " · ".join(filter(None, (game_map.name, _WHO_PLAYED.get(rounds.source))))
    data = {**page_data(plan), "beliefs": list(predictors), "rounds": entries}
    return Page(title, "replay.html", ["replay.js"], data)


def _named_predictors(game_map: GameMap, beliefs: Any) -> dict[str, Predictor]:
    if isinstance(beliefs, Mapping):
        return {str(name): as_predictor(given, game_map) for name, given in beliefs.items()}
    named, counts = {}, Counter[str]()
    for given in beliefs if isinstance(beliefs, list | tuple) else [beliefs]:
        predictor = as_predictor(given, game_map)
        counts[predictor.name] += 1
        named[predictor.name + (f" ({counts[predictor.name]})" if counts[predictor.name] > 1 else "")] = (
            predictor
        )
    return named


def _pack_round(plan: Plan, one: Round, predictors: Sequence[Predictor], senses: str, budget: float) -> str:
    game_map, smooth, sides = plan.game_map, one.resample(TRACK_STEP), observing_sides(one)
    fallen, times = deaths_in(one)
    views = [knowledge_data(plan, watch(game_map, one, side, senses)) for side in sides]
    for view, side in zip(views, sides, strict=True):
        view["beliefs"] = [_belief_data(follow(game_map, one, side, each)) for each in predictors]
    # A side learns of the last death at its next step, which can follow the round's end.
    end = max([smooth.duration, *((view["steps"] - 1) * view["step"] for view in views)])
    for view in views:
        view["notices"] = [*view["notices"], (end, outcome(one))]
    content = {
        "duration": end,
        "outcome": outcome(one),
        "sides": [side_name(one, side) for side in range(len(one.sides))],
        "teams": [
            next((p.team for p in one.players if p.side == side), "") for side in range(len(one.sides))
        ],
        "clip": {
            **clip_data(plan, smooth, TRACK_STEP),
            **condition_data(smooth),
            "names": [player.name for player in one.players],
        },
        "marks": marks_data(plan, round_marks(one)),
        "fixtures": marks_data(plan, fixture_marks(game_map, one)),
        "notices": round_notices(one),
        "deaths": list(zip(times.round(2), one.side[fallen], strict=True)),
        "views": views,
    }
    beliefs = [(belief, belief["heat"]) for view in views for belief in view["beliefs"]]
    for every in HEAT_THINNING:
        for belief, levels in beliefs:
            belief.update(every=every, heat=Changes(levels[::every]))
        packed = pack(content)
        if len(packed) <= budget or not beliefs:
            break
    return packed


def _belief_data(track: BeliefTrack) -> dict[str, Any]:
    scored = track.error[np.isfinite(track.error)]
    return {
        "step": track.step,
        "steps": len(track.error),
        "heat": heat_levels(track.density),
        "points": track.points,
        "matched": track.matched,
        "error": track.error,
        "meanError": float(scored.mean()) if len(scored) else None,
    }
