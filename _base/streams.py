"""Random streams, one per game and purpose, so that batch size and threads change no result."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence

import numpy as np

from .compiled import inline

# SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators").
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


def game_seeds(seed: int | None, games: int, first: int = 0) -> list[np.random.SeedSequence]:
    """The seeds of games `first` onwards. Neighbouring values of `seed` share none."""
    entropy = np.random.SeedSequence(seed).entropy
    return [np.random.SeedSequence(entropy, spawn_key=(first + game,)) for game in range(games)]


def branch(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> list[np.random.SeedSequence]:
    """An independent child of each seed. Unlike `spawn`, it is the same on every call."""
    return [np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *purpose)) for seed in seeds]


def sealed(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> list[np.random.SeedSequence]:
    """Like `branch`, for seeds that bots and beliefs get: a hash, which does not name its parent."""
    digests = (
        hashlib.sha256(seed.generate_state(4).astype("<u4").tobytes()) for seed in branch(seeds, *purpose)
    )
    return [np.random.SeedSequence(int(digest.hexdigest()[:32], 16)) for digest in digests]


def streams(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> np.ndarray:
    """(games,) generator states for `uniform`, `normal` and `below`."""
    return np.array([seed.generate_state(1, np.uint64)[0] for seed in branch(seeds, *purpose)], np.uint64)


@inline
def random_bits(states: np.ndarray, game: int) -> np.uint64:
    bits = states[game] + _INCREMENT
    states[game] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(states: np.ndarray, game: int) -> float:
    """A number in [0, 1)."""
    return np.int64(random_bits(states, game) >> np.uint64(11)) * 2.0**-53


@inline
def below(states: np.ndarray, game: int, count: int) -> int:
    """An integer in [0, count)."""
    return int(uniform(states, game) * count)


@inline
def normal(states: np.ndarray, game: int) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(states, game)))
    return radius * math.cos(2.0 * math.pi * uniform(states, game))
