"""The pages of the two studies. What goes into them is chosen, and scored, in evaluation/."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...rounds import Round
from ..knowledge import Knowledge, own_tracks
from ..marks import side_name
from ..plan import Plan
from .page import Page, pack
from .payload import clip_data, condition_data, knowledge_data, page_data

#: Hladky's participants annotate every fifth frame (6.2.2).
FRAMES_PER_QUESTION = 5


class StudyPage(NamedTuple):
    """A page, and the id that the files it gives to participants will carry."""

    page: Page
    study: str


def question_steps(knowledge: Knowledge) -> list[int]:
    """Return the steps at which a participant is asked: every fifth, while both sides have someone alive."""
    steps = range(FRAMES_PER_QUESTION, len(knowledge.opponents), FRAMES_PER_QUESTION)
    return [step for step in steps if knowledge.teammates[step] and knowledge.opponents[step]]


def guess_task(plan: Plan, one: Round, knowledge: Knowledge, practice: bool) -> str:
    """Make one round to annotate. Outside practice it holds the team's own tracks and knowledge alone."""
    tracks = (one if practice else own_tracks(one, knowledge.side)).resample(knowledge.step)
    questions = [
        {"time": step * knowledge.step, "hidden": knowledge.hidden[step]}
        for step in question_steps(knowledge)
    ]
    return pack(
        {
            "round": one.fingerprint,
            "team": side_name(one, knowledge.side),
            "duration": questions[-1]["time"],
            "clip": {**clip_data(plan, tracks, knowledge.step), **condition_data(tracks)},
            "knowledge": knowledge_data(plan, knowledge),
            "questions": questions,
        }
    )


def spot_task(plan: Plan, kind: str, tracks: Round, answer: int | None = None) -> str:
    """Make one "lineup" or "clip" of evenly sampled tracks. Only practice gives the `answer`."""
    clip = clip_data(plan, tracks, float(tracks.time[1]))
    return pack({"kind": kind, "duration": tracks.duration, "clip": clip, "answer": answer})


def study_page(
    plan: Plan,
    kind: str,
    title: str,
    header: Mapping[str, Any],
    tasks: Sequence[str],
    practice: Sequence[str],
    **more: Any,
) -> StudyPage:
    """Make the page of a "guess" or "spot" study. `header` opens each participant's file."""
    study = hashlib.sha256(json.dumps([kind, header, tasks]).encode()).hexdigest()[:16]
    data = {"kind": kind, "study": study, "header": header, "tasks": tasks, "practice": practice}
    page = Page(title, "study.html", ["study.js", f"{kind}.js"], {**page_data(plan), **data, **more})
    return StudyPage(page, study)
