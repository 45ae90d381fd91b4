"""Guess where they are (Hladky, 6.2): makes the study, merges its files, and ranks people and predictors."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.progress import progress
from ...maps import GameMap
from ...maps.heights import on_floor
from ...rounds import Rounds
from ...senses.scene import MAX_PLAYERS
from ...viewer.knowledge import observing_sides, side_index, watch
from ...viewer.pages.page import Page
from ...viewer.pages.study_pages import guess_task, question_steps, study_page
from ...viewer.plan import Plan
from ..beliefs.guesses import LARGEST, Guess, Guesses
from ..beliefs.scoring import PERFECT, score_beliefs
from .answers import file_header, merge_answers, whole_number

PEOPLE = "people"
#: Progress is shown against one rounded bound for all rounds: a round's own count would give away its end.
PROGRESS_ROUNDING = 5
Marks = tuple[tuple[float, tuple[int, ...]], ...]  # each question's time, and the cells marked


class GuessAnswers(NamedTuple):
    """Merged guesses, and the senses that their pages showed."""

    guesses: Guesses
    senses: str


def guess_study(
    game_map: GameMap,
    rounds: Rounds,
    *,
    count: int = 6,
    practice: int = 1,
    side: str | None = None,
    senses: str = "sight",
    seed: int = 0,
    title: str = "Guess where they are",
    note: str = "",
) -> Page:
    """Make a page of `count` rounds to annotate, and `practice` other rounds whose opponents can be shown.

    Each round is watched from one side only, since the other would give its answers away. The
    sides take turns, unless `side` names the one to watch.
    """
    if count < 1 or practice < 0:
        raise InputError(
            f"Cannot make {count} rounds and {practice} for practice. Ask for at least one round."
        )
    game_map.check_rounds(rounds)
    distinct = list({one.fingerprint: one for one in rounds}.values())
    plan, tasks, questions = Plan(game_map), list[str](), list[int]()
    for index in np.random.default_rng(seed).permutation(len(distinct)):
        one = on_floor(game_map, distinct[index])
        sides = [each for each in observing_sides(one) if side is None or each == side_index(one, side)]
        if sides:
            knowledge = watch(game_map, one, sides[len(tasks) % len(sides)], senses)
            if asked := int(np.count_nonzero(knowledge.hidden[question_steps(knowledge)])):
                questions.append(asked)
                tasks.append(guess_task(plan, one, knowledge, practice=len(tasks) >= count))
        if len(tasks) == count + practice:
            header = {**file_header("guess answers"), "map_hash": game_map.hash, "senses": senses}
            most = math.ceil(max(questions) / PROGRESS_ROUNDING) * PROGRESS_ROUNDING
            return study_page(
                plan, "guess", title, header, tasks[:count], tasks[count:], note=note, mostQuestions=most
            ).page
    raise InputError(
        f"The study needs {count} rounds and {practice} for practice, but only {len(tasks)} have a hidden "
        "opponent to ask about. Give more rounds, or ask for fewer."
    )


def merge_guesses(answers: PathLike | Iterable[PathLike], game_map: GameMap) -> GuessAnswers:
    """Read participants' files, or folders of them, as the guesses that `score_beliefs` takes."""
    senses: dict[str, Path] = {}

    def parse(path: Path, content: dict[str, Any]) -> Iterator[tuple[tuple[str, int], Marks]]:
        if not game_map.has_hash(content["map_hash"]):
            raise InputError(
                f"{path} is from a study on another map than {game_map.name}. Give the study's map."
            )
        senses.setdefault(content["senses"], path)
        if len(senses) > 1:
            raise InputError(
                f"{' and '.join(map(str, senses.values()))} show different senses. Score them apart."
            )
        for answer in content["answers"]:
            marks = tuple(
                (
                    _seconds(guess["time"]),
                    tuple(whole_number(cell, game_map.n_cells) for cell in guess["cells"]),
                )
                for guess in answer["guesses"]
            )
            yield (str(answer["round"]), whole_number(answer["side"], MAX_PLAYERS)), marks

    frames = [
        Guess(person.id, person.years_game, fingerprint, side, time, tuple(map(tuple, points)))
        for person in merge_answers(answers, "guess answers", parse)
        for (fingerprint, side), marks in person.answers.items()
        for time, cells in marks
        for points in [game_map.centers[list(cells)].tolist()]
    ]
    return GuessAnswers(Guesses(game_map.hash, tuple(frames)), next(iter(senses)))


def rank_guesses(
    game_map: GameMap,
    rounds: Rounds,
    answers: GuessAnswers,
    predictors: Mapping[str, Any] | None = None,
    min_years: float = 0.0,
) -> dict[str, Any]:
    """Return people's PAE, together and one by one, each beside the predictors' on the very same frames.

    `ranking` lists "people" and the predictors, best first, each predictor with its HSE.
    `participants[id]` has `pae`, the predictors' `models`, and its `rank` among them.
    """
    frames = answers.guesses.experienced(min_years).frames
    if not frames:
        raise InputError(f"No participant has played for {min_years:g} years. Ask for fewer.")
    by_fingerprint = {one.fingerprint: one for one in rounds}
    missing = {guess.fingerprint for guess in frames} - set(by_fingerprint)
    if missing:
        raise InputError(
            f"{len(missing)} of the annotated rounds are not among the rounds given. "
            "Give the rounds that the study was made from."
        )
    predictors = dict(predictors or {})

    def rank(guesses: tuple[Guess, ...]) -> list[dict[str, Any]]:
        annotated = Rounds(
            by_fingerprint[key] for key in dict.fromkeys(guess.fingerprint for guess in guesses)
        )
        scores = score_beliefs(
            game_map,
            annotated,
            predictors or [PERFECT],  # scoring needs some model to run
            senses=answers.senses,
            guesses=Guesses(game_map.hash, guesses),
            experience=0,
        )
        rows: list[dict[str, Any]] = [{"name": PEOPLE, "pae": scores.people()[""], "hse": None}]
        for name in predictors:
            pae, hse = (scores.value(name, measure=measure) for measure in ("guessed_pae", "hse"))
            rows.append({"name": name, "pae": pae, "hse": hse})
        return sorted(rows, key=lambda row: row["pae"])

    participants = {}
    for name in progress(sorted({guess.participant for guess in frames}), "Scoring participants"):
        own = tuple(guess for guess in frames if guess.participant == name)
        errors = {row["name"]: row["pae"] for row in rank(own)}
        participants[name] = {
            "years": own[0].experience_years,
            "rounds": len({guess.fingerprint for guess in own}),
            "rank": list(errors).index(PEOPLE) + 1,
            "pae": errors.pop(PEOPLE),
            "models": errors,
        }
    return {
        "rounds": len({guess.fingerprint for guess in frames}),
        "frames": len(frames),
        "ranking": rank(frames),
        "participants": dict(sorted(participants.items(), key=lambda entry: entry[1]["pae"])),
    }


def _seconds(value: Any) -> float:
    if not 0 <= value <= LARGEST:
        raise ValueError(f"{value!r} is not a time")
    return float(value)
