"""Bots on every level of the course, as Youngblood and Holder tried theirs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...envs.batch import play_rounds
from ...games.course.game import Course
from ...games.course.levels import LEVELS, level_map
from ...games.course.rules import CourseRules
from ...rounds import Rounds
from ..summary import summarise_game


def play_levels(
    bot: Any, levels: Sequence[int] = range(1, LEVELS + 1), attempts: int = 1, seed: int = 0, workers: int = 1
) -> Rounds:
    """Play `attempts` runs of each level, in order. Every run has a seed of its own."""
    jobs = [(bot, level, range((level - 1) * attempts, level * attempts), seed) for level in levels]
    played = progress(run_jobs(_play_level, jobs, workers), f"Playing levels with {bot}", len(jobs))
    return Rounds(one for rounds in played for one in rounds)


def _play_level(bot: Any, level: int, runs: range, seed: int) -> Rounds:
    return play_rounds(Course, level_map(level), CourseRules(), bot, runs, seed)


def summarise_levels(rounds: Rounds) -> dict[str, Any]:
    """Return the figures of `summarise_game`, and the levels that were completed at least once."""
    completed = sorted({one.extra["level"] for one in rounds if one.reason == "goal"})
    return {**summarise_game(rounds), "completed": completed}
