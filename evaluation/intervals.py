"""Confidence intervals."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

CONFIDENCE = 0.95


def wilson(successes: float, trials: int, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Return Wilson's score interval for k successes in n trials. With no trials it is (0, 1).

        (k + z^2 / 2 -+ z sqrt(k (n - k) / n + z^2 / 4)) / (n + z^2)

    z is the normal quantile of (1 + confidence) / 2.
    """
    if trials <= 0:
        return 0.0, 1.0
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    centre = successes + z * z / 2
    reach = z * math.sqrt(successes * (trials - successes) / trials + z * z / 4)
    low, high = (centre - reach) / (trials + z * z), (centre + reach) / (trials + z * z)
    return (low if successes > 0 else 0.0), (high if successes < trials else 1.0)


def student(shares: Sequence[float]) -> tuple[float, float]:
    """Return Student's interval for the mean of n runs' shares: mean -+ t(n - 1) s / sqrt(n), within 0 to 1.

    s is their sample standard deviation. Of one run, the interval has no width.
    """
    from scipy.stats import t

    mean, runs = float(np.mean(shares)), len(shares)
    reach = (
        float(t.ppf((1 + CONFIDENCE) / 2, runs - 1) * np.std(shares, ddof=1) / math.sqrt(runs))
        if runs > 1
        else 0.0
    )
    return max(mean - reach, 0.0), min(mean + reach, 1.0)


def over_seeds(rates: Sequence[float], count: int) -> dict[str, Any]:
    """Average several seeds' win rates, each over `count` rounds.

    The interval spans both Wilson's over the rounds and Student's over the seeds, so it covers the variance
    of training too.
    """
    mean, played = float(np.mean(rates)), count * len(rates)
    lows, highs = zip(wilson(mean * played, played), student(rates), strict=True)
    return {"mean": mean, "mean_interval": [min(lows), max(highs)], "by_seed": list(rates)}


def percentile_interval(replicates: np.ndarray, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Return the percentile bootstrap interval: the central range of a statistic's replicates."""
    low, high = np.nanquantile(replicates, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def nested_weights(match: np.ndarray, played: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Return (count, rows) weights of a cluster bootstrap, which resamples both matches and rounds.

    `match` and `played` give each row's match and round. A row's weight is the number of draws of its match
    times that of its round. Rows of one round are not independent, and a handful of matches alone would make
    an interval too narrow.
    """
    weights = np.ones((count, len(match)), np.float32)
    for level in (match, played):
        names, index = np.unique(level, return_inverse=True)
        weights *= rng.multinomial(len(names), np.full(len(names), 1 / len(names)), count)[:, index]
    return weights


def show_interval(value: float, interval: tuple[float, float], form: str = ".2f") -> str:
    """Format a value with its interval, as in "0.61 (0.55 to 0.66)"."""
    return f"{value:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"


def show_share(figures: Mapping[str, Any], key: str) -> str:
    """Format the share under `key` with the interval under `key`_interval; a dash if there is none."""
    return "–" if figures[key] is None else show_interval(figures[key], figures[f"{key}_interval"], ".0%")
