"""Random streams, one per game and purpose, so that batch size and threads change no result.

A stream is one uint64 of state in an array, which kernels advance by SplitMix64, modulo 2 ** 64:

    state += INCREMENT
    z = (state ^ state >> 30) * FIRST_FACTOR
    z = (z ^ z >> 27) * SECOND_FACTOR
    output = z ^ z >> 31

Its first state comes from numpy's `SeedSequence(seed, spawn_key=(game, *purpose))`.
"""

from __future__ import annotations

import hashlib
import math
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from .compiled import inline, kernel

# SplitMix64 (Steele, Lea and Flood, "Fast Splittable Pseudorandom Number Generators").
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_FACTOR = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_FACTOR = np.uint64(0x94D049BB133111EB)


def game_seeds(seed: int | None, games: int, first: int = 0) -> list[np.random.SeedSequence]:
    """Return a seed for each of `games` games, numbered from `first`. Different `seed`s share none."""
    entropy = np.random.SeedSequence(seed).entropy
    return [np.random.SeedSequence(entropy, spawn_key=(first + game,)) for game in range(games)]


def branch(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> list[np.random.SeedSequence]:
    """Return an independent child of each seed. Unlike with `spawn`, every call gives the same."""
    return [np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *purpose)) for seed in seeds]


def sealed(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> list[np.random.SeedSequence]:
    """Branch and then hash each seed, so that a bot or belief cannot recover the game's seed from its own."""
    digests = (
        hashlib.sha256(seed.generate_state(4).astype("<u4").tobytes()) for seed in branch(seeds, *purpose)
    )
    return [np.random.SeedSequence(int(digest.hexdigest()[:32], 16)) for digest in digests]


def streams(seeds: Sequence[np.random.SeedSequence], *purpose: int) -> np.ndarray:
    """Return a random stream for each seed: (games,) uint64 states for `uniform`, `normal` and `below`."""
    return np.array([seed.generate_state(1, np.uint64)[0] for seed in branch(seeds, *purpose)], np.uint64)


@contextmanager
def seeded_globals(seed: np.random.SeedSequence) -> Iterator[None]:
    """Seed the global generators of Python, numpy and torch, for users' bots, and then restore them."""
    number = int(seed.generate_state(1)[0])
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(number)
        np.random.seed(number)
        if torch := sys.modules.get("torch"):
            on_gpu = torch.cuda.is_initialized()  # asking for a GPU's generator would start the GPU
            stack.enter_context(torch.random.fork_rng(None if on_gpu else []))
            (torch if on_gpu else torch.default_generator).manual_seed(number)
        yield


@inline
def random_bits(states: np.ndarray, game: int) -> np.uint64:
    """Advance the stream `states[game]`, and return 64 random bits."""
    bits = states[game] + _INCREMENT
    states[game] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_FACTOR
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_FACTOR
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(states: np.ndarray, game: int) -> float:
    """Draw a float from [0, 1)."""
    return np.int64(random_bits(states, game) >> np.uint64(11)) * 2.0**-53


@inline
def below(states: np.ndarray, game: int, count: int) -> int:
    """Draw an integer from [0, count)."""
    return int(uniform(states, game) * count)


@inline
def quantile_index(weights: np.ndarray, level: float) -> int:
    """The index at which the running sum of `weights` passes `level`, or the last of positive weight."""
    chosen = 0
    for index in range(len(weights)):
        chosen = index if level >= 0 and weights[index] > 0 else chosen
        level -= weights[index]
    return chosen


@inline
def normal(states: np.ndarray, game: int) -> float:
    """Draw from the standard normal distribution, by the Box-Muller transform."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(states, game)))
    return radius * math.cos(2.0 * math.pi * uniform(states, game))


def uniforms(states: np.ndarray, count: int) -> np.ndarray:
    """Draw (games, count) floats from [0, 1), each row from its game's stream."""
    out = np.empty((len(states), count))
    _fill_uniform(states, out)
    return out


@kernel
def _fill_uniform(states: np.ndarray, out: np.ndarray) -> None:
    for game in range(len(out)):
        for index in range(out.shape[1]):
            out[game, index] = uniform(states, game)
