"""Scores the spot-the-bot study: how often each bot was caught, against chance."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binomtest, fisher_exact

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..intervals import CONFIDENCE, percentile_interval
from .answers import merge_answers, read_study_file, whole_number

RESAMPLES = 2000


class _Entry(NamedTuple):
    kind: str
    bot: str | None
    answer: int
    choices: int


def score_spotting(
    answers: PathLike | Iterable[PathLike], key: PathLike, min_years: float = 0.0
) -> dict[str, Any]:
    """Merge participants' files and score them against the study's key.

    `bots[name]["lineup" | "clip"]` has `caught` (a share of `answers`), its 95% `interval`,
    `chance`, an exact test's `p` and a `verdict`. In a line-up, chance is one in its size. For clips
    it is how often people's clips were called bots, so that always answering "bots" catches nobody.
    """
    study, entries = _read_key(key)

    def parse(path: Path, content: dict[str, Any]) -> Iterator[tuple[int, int]]:
        if content["study"] != study:
            raise InputError(
                f"{path} answers study {content['study']}, but {key} is the key of {study}. Leave it out."
            )
        for answer in content["answers"]:
            task = whole_number(answer["task"], len(entries))
            yield task, whole_number(answer["choice"], entries[task].choices)

    everyone = merge_answers(answers, "spot answers", parse)
    people = [person for person in everyone if person.years_game >= min_years]
    if not people:
        raise InputError(
            f"None of the {len(everyone)} participants has played for {min_years:g} years. Ask for fewer."
        )
    choices = np.array([[person.answers.get(task, -1) for task in range(len(entries))] for person in people])
    right = np.where(choices >= 0, choices == [entry.answer for entry in entries], np.nan)

    def columns(kind: str, bot: str | None) -> np.ndarray:
        return np.array([(entry.kind, entry.bot) == (kind, bot) for entry in entries])

    false_alarms = _Rate(1 - right[:, columns("clip", None)])
    bots: dict[str, Any] = {}
    for name in sorted({entry.bot for entry in entries if entry.bot is not None}):
        bots[name] = {}
        for kind in ("lineup", "clip"):
            tasks = columns(kind, name)
            caught = _Rate(right[:, tasks])
            if caught.answers and kind == "lineup":
                blind = np.broadcast_to([1 / entry.choices for entry in entries], right.shape)
                chance = float(blind[(choices >= 0) & tasks].mean())
                p = _two_sided(partial(binomtest, caught.hits, caught.answers, chance))
                bots[name][kind] = caught.against(chance, (chance, chance), p)
            elif caught.answers:
                counts = [[rate.hits, rate.answers - rate.hits] for rate in (caught, false_alarms)]
                p = _two_sided(partial(fisher_exact, counts))
                bots[name][kind] = caught.against(false_alarms.share, false_alarms.interval, p)
    return {"participants": len(people), "answers": int((choices >= 0).sum()), "bots": bots}


def _two_sided(test: Callable[..., Any]) -> float:
    """Return twice the smaller tail of an exact test, which agrees with the exact interval."""
    return min(1.0, 2 * min(float(test(alternative=tail).pvalue) for tail in ("less", "greater")))


class _Rate:
    """A share of outcomes (participants, tasks), NaN where unanswered, with its interval.

    One person's answers are alike, and so are the answers to one task. So both are resampled
    (the pigeonhole bootstrap), and the interval is never narrower than Clopper and Pearson's.
    """

    def __init__(self, outcomes: np.ndarray) -> None:
        given = np.isfinite(outcomes)
        outcomes = outcomes[given.any(axis=1)][:, given.any(axis=0)]
        given, hits = np.isfinite(outcomes), np.nan_to_num(outcomes)
        self.hits, self.answers = int(hits.sum()), int(given.sum())
        self.share, self.interval = float("nan"), (0.0, 1.0)
        if self.answers:
            self.share = self.hits / self.answers
            exact = binomtest(self.hits, self.answers).proportion_ci(CONFIDENCE)
            rng = np.random.default_rng(0)
            people, tasks = (rng.multinomial(n, np.full(n, 1 / n), RESAMPLES) for n in outcomes.shape)
            top, bottom = (((people @ table) * tasks).sum(axis=1) for table in (hits, given))
            low, high = percentile_interval(top[bottom > 0] / bottom[bottom > 0])
            self.interval = min(low, float(exact.low)), max(high, float(exact.high))

    def against(self, chance: float, chance_interval: tuple[float, float], p: float) -> dict[str, Any]:
        """A verdict needs the exact test, and also Newcombe's interval for the difference.

        The test takes answers as independent. The interval, made from the two resampled ones, does not.
        """
        (low, high), gap = self.interval, self.share - chance
        verdict, significant = "not told from chance", p < 1 - CONFIDENCE
        if significant and gap > np.hypot(self.share - low, chance_interval[1] - chance):
            verdict = "above chance"
        elif significant and -gap > np.hypot(high - self.share, chance - chance_interval[0]):
            verdict = "below chance"
        return {
            "answers": self.answers,
            "caught": self.share,
            "interval": [low, high],
            "chance": None if np.isnan(chance) else chance,
            "p": None if np.isnan(chance) else p,
            "verdict": verdict,
        }


def _read_key(path: PathLike) -> tuple[str, list[_Entry]]:
    key = read_study_file(path, "spot key")
    try:
        return key["study"], [
            _Entry(task["kind"], task["bot"], whole_number(task["answer"], task["choices"]), task["choices"])
            for task in key["tasks"]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Give the key as it was written.") from None
