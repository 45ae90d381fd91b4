"""Exact filtering of a hidden semi-Markov model over (state, remaining stay), sixteen games at a time.

This is the model of Hladky's equations 4.7 and 4.8, with the observations of his equation 5.2. With
b(s, d) the posterior of being in state s with d more steps to stay, one step of the forward algorithm is

    entering(s) = sum_r b(r, 0) T[r, s]
    b(s, d) <- L(s) (b(s, d + 1) + entering(s) stay(s, d)) / Z

T is the transition matrix, `stay` the distribution of durations, and Z the normaliser. The likelihood L(s)
is the unseen share of the state's square for a hidden opponent; for a sighted one it is 1 in their square
and 0 elsewhere.

The games of a block are the SIMD lanes of every array, so each table entry is read once for all of them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel, part, pinned
from ..._base.intrinsics import accessors, bit_counter, count_bits, prefetch
from .roster import HIDDEN, Evidence, Roster, list_reports, manage, prior_row

SIMD_WIDTH = 16
load, store, splat = accessors(SIMD_WIDTH)
count_common = bit_counter(SIMD_WIDTH)

# Less than this is dropped, before it decays to the denormal numbers that processors are slow at.
NEGLIGIBLE = 1e-15
# A model that gave the evidence a lower probability than this has lost its opponent, and starts again.
LOST = 1e-12


class Tables(NamedTuple):
    """A motion model and a map, laid out for the kernels. A patch is a square's cells in one zone."""

    state_square: np.ndarray  # (states,)
    square_states: np.ndarray  # (states,) sorted by square
    square_start: np.ndarray  # (squares + 1,) into `square_states`
    edge_start: np.ndarray  # (models, states + 1) the edges into each state
    edge_source: np.ndarray  # (edges,)
    edge_probability: np.ndarray  # (edges,)
    stay: np.ndarray  # (models, squares, stays)
    prior: np.ndarray  # (2, squares)
    cell_prior: np.ndarray  # (2, cells) the prior of each cell's square
    cell_square: np.ndarray  # (cells,)
    cell_zone: np.ndarray  # (cells,)
    square_cells: np.ndarray  # (squares,) how many it has
    apart: np.ndarray  # (squares, squares) walking distance, in squares
    patch_square: np.ndarray  # (patches,)
    patch_zone: np.ndarray  # (patches,)
    piece_patch: np.ndarray  # (pieces,) a piece is a patch's cells in one word of a bit set
    piece_word: np.ndarray  # (pieces,)
    piece_mask: np.ndarray  # (pieces,)
    step: float


class State(NamedTuple):
    """The filters, by block of games, and room to update one block. Every last axis is SIMD_WIDTH."""

    # (blocks, models, states * stays): first each state's mass in the last step of its stay, and
    # then, state by state, the mass with 1, 2... steps more to go.
    mass: np.ndarray
    scale: np.ndarray  # (blocks, models) normalises `mass`; applied at the next step; 0 clears it
    unseen: np.ndarray  # (blocks, words) bits
    zones: np.ndarray  # (blocks, zones) the density, summed by zone
    patch_unseen: np.ndarray  # (patches,) cells
    square_unseen: np.ndarray  # (squares,) cells
    likelihood: np.ndarray  # (squares,) of seeing nobody there
    target: np.ndarray  # (models,) the square of each model's sighting, or HIDDEN
    leaving: np.ndarray  # (states,)
    predicted: np.ndarray  # (states,) before this step's evidence
    total: np.ndarray  # (1,)
    hidden_mass: np.ndarray  # (squares,) over all hidden opponents
    weights: np.ndarray  # (squares,) of one restart; it has no lanes


@pinned
def advance(tables: Tables, state: State, roster: Roster, evidence: Evidence) -> None:
    """Filter one step of every game, in the order of section 5.2."""
    games = len(roster.alive)
    for block in range(len(state.mass)):
        first = block * SIMD_WIDTH
        lanes = min(SIMD_WIDTH, games - first)
        _read_seen(tables, state, evidence.seen, block, lanes)
        for lane in range(lanes):
            _manage_game(tables, state, roster, evidence, block, lane)
        for square in range(len(tables.square_cells)):
            store(state.hidden_mass, square, splat(0))
        for model in range(roster.alive.shape[1]):
            _predict_and_condition(tables, state, block, model)
            for lane in range(lanes):
                game, total = first + lane, state.total[0, lane]
                if roster.alive[game, model] and not total > LOST:
                    prior = prior_row(evidence, game, tables.step) if roster.born[game, model] else -1
                    _restart(tables, state, block, model, lane, prior)
                    total = np.float32(1)
                state.scale[block, model, lane] = np.float32(1) / total if total > LOST else 0
            _add_hidden_mass(tables, state, block, model)
        _sum_zones(tables, state, roster, block, lanes)


@part
def _read_seen(tables: Tables, state: State, seen: np.ndarray, block: int, lanes: int) -> None:
    """Set the likelihood of equation 5.2: the share of each square that nobody sees."""
    unseen = state.unseen[block]
    for lane in range(lanes):
        row, count = seen[block * SIMD_WIDTH + lane], 0
        for word in range(len(row)):
            unseen[word, lane] = ~row[word]
            count += count_bits(row[word])
        if count >= len(tables.cell_square):  # the hidden have to be somewhere
            for word in range(len(row)):
                unseen[word, lane] = ~np.uint64(0)
    for patch in range(len(tables.patch_square)):
        store(state.patch_unseen, patch, splat(0))
    for piece in range(len(tables.piece_patch)):
        patch = tables.piece_patch[piece]
        cells = count_common(unseen, tables.piece_word[piece], tables.piece_mask[piece])
        store(state.patch_unseen, patch, load(state.patch_unseen, patch) + cells)
    for square in range(len(tables.square_cells)):
        store(state.square_unseen, square, splat(0))
    for patch in range(len(tables.patch_square)):
        square = tables.patch_square[patch]
        store(
            state.square_unseen, square, load(state.square_unseen, square) + load(state.patch_unseen, patch)
        )
    for square in range(len(tables.square_cells)):
        store(
            state.likelihood, square, load(state.square_unseen, square) / splat(tables.square_cells[square])
        )


@part
def _manage_game(
    tables: Tables, state: State, roster: Roster, evidence: Evidence, block: int, lane: int
) -> None:
    game, models = block * SIMD_WIDTH + lane, roster.alive.shape[1]
    deaths, sightings = list_reports(roster, evidence, game)
    for index in range(deaths + sightings):
        cell = roster.reports[index]
        for model in range(models):
            known = cell >= 0 and roster.alive[game, model]
            roster.probability[index, model] = (
                _predictive_probability(tables, state, block, model, lane, cell) if known else 0.0
            )
    prior = tables.cell_prior[prior_row(evidence, game, tables.step)]
    manage(roster, game, evidence.fresh[game], evidence.opponents_alive[game], deaths, sightings, prior)
    for model in range(models):
        cell = roster.sighted[game, model]
        state.target[model, lane] = HIDDEN if cell == HIDDEN else tables.cell_square[cell]
        if roster.born[game, model] or not roster.alive[game, model]:
            state.scale[block, model, lane] = 0


@part
def _predictive_probability(
    tables: Tables, state: State, block: int, model: int, lane: int, cell: int
) -> float:
    """Return P(S[t] = the cell's square | O[1:t-1]) under one model."""
    mass, edge_start = state.mass[block, model], tables.edge_start[model]
    states, later = len(tables.state_square), tables.stay.shape[2] - 1
    square, total = tables.cell_square[cell], 0.0
    for place in range(tables.square_start[square], tables.square_start[square + 1]):
        index = tables.square_states[place]
        for left in range(later):
            total += mass[states + index * later + left, lane]
        for edge in range(edge_start[index], edge_start[index + 1]):
            total += mass[tables.edge_source[edge], lane] * tables.edge_probability[edge]
    return total * state.scale[block, model, lane]


@part
def _predict_and_condition(tables: Tables, state: State, block: int, model: int) -> None:
    """Apply the module's equations to one model in one pass. Z is left in `state.total`, undivided."""
    mass, edge_start, stay = state.mass[block, model], tables.edge_start[model], tables.stay[model]
    states, later = len(tables.state_square), stay.shape[1] - 1
    scale, target = load(state.scale[block], model), load(state.target, model)
    hidden = target == splat(HIDDEN)
    for index in range(states):
        leaving = load(mass, index) * scale
        store(state.leaving, index, leaving * (leaving > splat(NEGLIGIBLE)))
    total = splat(0)
    for index in range(states):
        prefetch(mass, len(mass) + index)  # the next model's: a large batch does not fit in the cache
        entering = splat(0)
        for edge in range(edge_start[index], edge_start[index + 1]):
            entering = entering + load(state.leaving, tables.edge_source[edge]) * splat(
                tables.edge_probability[edge]
            )
        square = tables.state_square[index]
        weight = load(state.likelihood, square) * hidden + (target == splat(square))
        old_weight, new_mass = weight * scale, weight * entering
        staying, row, source = splat(0), index, states + index * later
        for left in range(later):
            prefetch(mass, len(mass) + source + left)
            old = load(mass, source + left)
            staying = staying + old
            store(mass, row, old * old_weight + new_mass * splat(stay[square, left]))
            row = source + left
        store(mass, row, new_mass * splat(stay[square, later]))
        predicted = staying * scale + entering
        store(state.predicted, index, predicted)
        total = total + predicted * weight
    store(state.total, 0, total)


@part
def _restart(tables: Tables, state: State, block: int, model: int, lane: int, prior: int) -> None:
    """Begin a stay at the sighting; else under a row of the prior; else near where the trail was lost."""
    weights, likelihood, target = state.weights, state.likelihood, state.target[model, lane]
    states, later = len(tables.state_square), tables.stay.shape[2] - 1
    total = 0.0
    for square in range(len(weights)):
        if target != HIDDEN:
            weights[square] = square == target
        else:
            weights[square] = tables.prior[prior, square] * likelihood[square, lane] if prior >= 0 else 0.0
        total += weights[square]
    last, most = 0, -1.0
    for index in range(states):
        probability = (
            state.predicted[index, lane] if prior < 0 or index >= len(weights) else tables.prior[prior, index]
        )
        if probability > most:
            last, most = tables.state_square[index], probability
        state.predicted[index, lane] = 0
    if total == 0:
        for square in range(len(weights)):
            weights[square] = likelihood[square, lane] * math.exp(-tables.apart[last, square])
            total += weights[square]
    mass, stay = state.mass[block, model], tables.stay[model]
    for square in range(len(weights)):
        share = weights[square] / total
        if share > NEGLIGIBLE:
            mass[square, lane] = share * stay[square, 0]
            for left in range(later):
                mass[states + square * later + left, lane] = share * stay[square, left + 1]
            if target == HIDDEN:
                state.predicted[square, lane] = share / likelihood[square, lane]


@part
def _add_hidden_mass(tables: Tables, state: State, block: int, model: int) -> None:
    """Add a model's posterior by square, less the likelihood, which all hidden opponents share."""
    scale = load(state.scale[block], model) * (load(state.target, model) == splat(HIDDEN))
    for index in range(len(tables.state_square)):
        square = tables.state_square[index]
        store(
            state.hidden_mass, square, load(state.hidden_mass, square) + load(state.predicted, index) * scale
        )


@part
def _sum_zones(tables: Tables, state: State, roster: Roster, block: int, lanes: int) -> None:
    """Sum the density by zone. A square's mass lies evenly on its unseen cells."""
    zones = state.zones[block]
    for zone in range(len(zones)):
        store(zones, zone, splat(0))
    for square in range(len(tables.square_cells)):
        store(state.hidden_mass, square, load(state.hidden_mass, square) / splat(tables.square_cells[square]))
    for patch in range(len(tables.patch_square)):
        zone, per_cell = tables.patch_zone[patch], load(state.hidden_mass, tables.patch_square[patch])
        store(zones, zone, load(zones, zone) + per_cell * load(state.patch_unseen, patch))
    for lane in range(lanes):
        for cell in roster.sighted[block * SIMD_WIDTH + lane]:
            if cell != HIDDEN:
                zones[tables.cell_zone[cell], lane] += 1


@kernel
def copy_zones(zones: np.ndarray, out: np.ndarray) -> None:
    for game in range(len(out)):
        block, lane = zones[game // SIMD_WIDTH], game % SIMD_WIDTH
        for zone in range(min(len(block), out.shape[1])):
            out[game, zone] = block[zone, lane]


@kernel
def sum_squares(state_square: np.ndarray, mass: np.ndarray, scale: np.ndarray, out: np.ndarray) -> None:
    """Add each model's posterior over squares to `out`, (blocks, models, squares, SIMD_WIDTH)."""
    states = len(state_square)
    later = mass.shape[2] // states - 1
    for block in range(len(mass)):
        for model in range(mass.shape[1]):
            rows, sums, factor = mass[block, model], out[block, model], load(scale[block], model)
            for index in range(states):
                total = load(rows, index)
                for left in range(later):
                    total = total + load(rows, states + index * later + left)
                store(sums, state_square[index], load(sums, state_square[index]) + total * factor)
