"""Do some openings win more? Rayner's tests (6.2), and a permutation test that respects rounds."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...agents.openings.trajectories import UNDECIDED, WON, Openings
from ..shortage import require

PERMUTATIONS = 4000
LEAST_ROUNDS = 10
LEAST_OF_EACH = 2  # wins and losses


@dataclass(frozen=True)
class PairTest:
    first: int
    second: int
    fisher_p: float
    rounds_p: float


@dataclass(frozen=True)
class SpawnTest:
    """Whether those who won with these openings spawned elsewhere than those who lost."""

    openings: tuple[int, ...]
    axis: str
    shift: float  # the winners' mean less the losers'
    p: float


@dataclass(frozen=True)
class Outcomes:
    """The tests of one side. Every `rounds_p` is from permuting whole rounds, corrected for multiplicity."""

    chi_square: float
    chi_square_p: float
    rounds_p: float
    opening_rounds_p: list[float]  # each opening against the others
    pairs: list[PairTest]  # the most different first
    spawns: list[SpawnTest]


def contingency_table(category: np.ndarray, outcome: np.ndarray, size: int) -> np.ndarray:
    """Count each opening's wins and losses, as (openings, 2)."""
    decided = outcome != UNDECIDED
    return np.bincount(2 * category[decided] + (outcome[decided] != WON), minlength=2 * size).reshape(size, 2)


def fisher_p(table: np.ndarray, first: int, second: int) -> float:
    """Return the two-tailed p-value of Fisher's exact test, for two rows of a contingency table."""
    from scipy.stats import fisher_exact

    return float(fisher_exact(table[[first, second]]).pvalue)


def relate_to_outcomes(
    openings: Openings, category: np.ndarray, size: int, families: int, rng: np.random.Generator
) -> Outcomes:
    """Test one side's openings. `families` is how many sides are tested, which the correction covers too."""
    from scipy.stats import chi2_contingency

    measure = f"Testing the openings of side {openings.side[0]} against outcomes"
    decided = openings.outcome != UNDECIDED
    openings, category = openings[decided], category[decided]
    table = contingency_table(category, openings.outcome, size)
    require(measure, "decided rounds", LEAST_ROUNDS, {"rounds": len(np.unique(openings.round))})
    fewer = min(len(np.unique(openings.round[openings.outcome == result])) for result in (0, 1))
    require(measure, "rounds won and as many lost", LEAST_OF_EACH, {"rounds": fewer})
    require(measure, "different openings", 2, {"rounds": len(np.unique(category))})
    chi = chi2_contingency(table[table.any(axis=1)], correction=False)

    played = table.sum(axis=1)
    rates = _shuffled_wins(openings, category, size, rng) / np.maximum(played, 1)
    pairs = list(itertools.combinations(range(size), 2))
    overall = rates @ played / played.sum()
    differences = np.column_stack([rates[:, first] - rates[:, second] for first, second in pairs])
    unevenness = (rates - overall[:, None]) ** 2 @ played

    def corrected(p: np.ndarray) -> list[float]:
        return list(np.minimum(p * families, 1.0).tolist())

    pair_tests = [
        PairTest(first, second, fisher_p(table, first, second), p)
        for (first, second), p in zip(pairs, corrected(_max_t_p_values(differences)), strict=True)
    ]
    pair_tests.sort(key=lambda test: test.fisher_p)
    groups = [(pair_tests[0].first, pair_tests[0].second), *((one,) for one in range(size))]
    return Outcomes(
        chi_square=float(chi.statistic),
        chi_square_p=float(chi.pvalue),
        rounds_p=corrected(np.mean(unevenness[:, None] >= unevenness[0] - 1e-9, axis=0))[0],
        opening_rounds_p=corrected(_max_t_p_values(rates - overall[:, None])),
        pairs=pair_tests,
        spawns=[test for group in groups for test in _spawn_tests(openings[np.isin(category, group)], group)],
    )


def _shuffled_wins(
    openings: Openings, category: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (1 + permutations, openings) wins: as they were, then with the rounds' results permuted.

    Teammates keep one result. Results move only among one team's rounds of one match, so that a
    strong team's habit does not pass for a strong opening.
    """
    squads = np.column_stack([openings.round, openings.outcome])
    _, first, squad = np.unique(squads, axis=0, return_index=True, return_inverse=True)
    chosen = np.zeros((len(first), size))
    np.add.at(chosen, (squad.ravel(), category), 1)
    strata = np.column_stack([openings.match[first], openings.team[first]])
    stratum = np.unique(strata, axis=0, return_inverse=True)[1].ravel()
    wins = np.zeros((1 + PERMUTATIONS, size))
    for index in range(stratum.max() + 1):
        won = openings.outcome[first][stratum == index]
        shuffled = rng.permuted(np.tile(won, (PERMUTATIONS, 1)), axis=1)
        wins += np.vstack([won, shuffled]) @ chosen[stratum == index]
    return wins


def _max_t_p_values(statistics: np.ndarray) -> np.ndarray:
    """Return two-tailed p-values for the first row, corrected by Westfall and Young's max-T method."""
    spread = statistics.std(axis=0)
    scores = np.abs(statistics - statistics.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    return np.asarray((scores.max(axis=1)[:, None] >= scores[0] - 1e-9).mean(axis=0))


def _spawn_tests(openings: Openings, group: tuple[int, ...]) -> list[SpawnTest]:
    """Run unpaired t-tests of the first coordinates (6.2.2), where there is something to test."""
    from scipy.stats import ttest_ind_from_stats

    tests = []
    for index, axis in enumerate("xy"):
        won, lost = (openings.spawn[(openings.outcome == WON) == result, index] for result in (True, False))
        if min(len(won), len(lost)) >= LEAST_OF_EACH and np.ptp(won) + np.ptp(lost) > 0:
            moments = [value for one in (won, lost) for value in (one.mean(), one.std(ddof=1), len(one))]
            p = float(ttest_ind_from_stats(*moments).pvalue)
            if math.isfinite(p):
                tests.append(SpawnTest(group, axis, float(won.mean() - lost.mean()), p))
    return tests
