"""Hladky's algorithm 4: a bootstrap particle filter, whose particles glide from square to square.

    predict:   a particle that has reached its target square s draws the next, t ~ T[s, :], and a duration
               d ~ stay(t, :), and takes the velocity (centre(t) - position) / d; then every particle moves
    weigh:     w_i = 1 if particle i's cell is unseen, and 0 if it is seen
    resample:  each particle with w_i = 0 becomes a copy of a random one with w_i = 1

The posterior of a cell is the share of the particles in it. A sighting puts all of a model's particles in
its cell.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel, part, pinned
from ..._base.intrinsics import count_bits, lowest_bit
from ..._base.streams import below, random_bits, uniform
from .roster import HIDDEN, Evidence, Roster, list_reports, manage, prior_row

# Rows of Cloud.real: a particle's place and its movement vector, in squares from the map's origin.
X, Y, DX, DY = 0, 1, 2, 3
# Rows of Cloud.whole: the state that it heads for, that square's key, and the cell that it is in.
TARGET, TARGET_KEY, CELL = 0, 1, 2

_HALF_WORD = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_SIX, _SIXTY_THREE, _ONE = np.uint32(6), np.uint32(63), np.uint64(1)
_GATHER_BYTES = np.uint64(0x0102040810204080)  # multiplying puts eight 0-or-1 bytes in the top byte's bits
RESTART_TRIES = 16


class AliasTable(NamedTuple):
    """Rows of weighted options, as alias tables (Walker's method), for draws in constant time."""

    threshold: np.ndarray  # (rows, options) out of 2 ** 32
    outcome: np.ndarray  # (rows, options, 2) below the threshold, and above


class Tables(NamedTuple):
    """A motion model and a map, laid out for the kernels."""

    moves: AliasTable  # a row per model and state: the next state
    stays: AliasTable  # a row per model and square: how many steps it takes to get there
    models: int
    state_square: np.ndarray  # (states,)
    centre: np.ndarray  # (squares, 2)
    square_key: np.ndarray  # (squares,) x * keys_per_x + y
    keys_per_x: int
    columns_per_square: float
    floors: np.ndarray  # (nx, ny, slots) the cells of the nearest column that has any, equally often
    floor_cycle: np.ndarray  # (particles + slots,) 0, 1... slots - 1, 0, 1...
    cell_place: np.ndarray  # (cells, 2)
    cell_square: np.ndarray  # (cells,)
    cell_prior: np.ndarray  # (2, cells) the prior of each cell's square
    prior_sums: np.ndarray  # (2, cells) the cumulative prior of the cells
    distance: np.ndarray  # (cells, cells)
    grid: float
    step: float


class Cloud(NamedTuple):
    """The particles, and room to update one game's."""

    real: np.ndarray  # (games, models, 4, particles)
    whole: np.ndarray  # (games, models, 3, particles)
    key: np.ndarray  # (models, particles) the key of the square that each is in
    slot: np.ndarray  # (models, particles) its index in the flattened `floors`
    flags: np.ndarray  # (particles, rounded up to whole words) bytes that mark some of them
    marked: np.ndarray  # (words,) the same as bits
    kept: np.ndarray  # (particles,)
    sums: np.ndarray  # (cells,)


@pinned
def advance(tables: Tables, cloud: Cloud, roster: Roster, evidence: Evidence) -> None:
    """Filter one step of every game, in the order of section 5.2."""
    games, models = roster.alive.shape
    for game in range(games):
        deaths, sightings = list_reports(roster, evidence, game)
        for model in range(models):
            if roster.alive[game, model] and not evidence.fresh[game]:
                _move(tables, cloud, roster.random, game, model)
                for index in range(deaths + sightings):
                    roster.probability[index, model] = _share(tables, cloud.key[model], roster.reports[index])
        row = prior_row(evidence, game, tables.step)
        living, seen = evidence.opponents_alive[game], evidence.seen[game]
        manage(roster, game, evidence.fresh[game], living, deaths, sightings, tables.cell_prior[row])
        for model in range(models):
            real, whole = cloud.real[game, model], cloud.whole[game, model]
            if roster.sighted[game, model] != HIDDEN:
                for particle in range(real.shape[1]):
                    _put(tables, real, whole, particle, roster.sighted[game, model])
            elif roster.born[game, model]:
                _scatter(tables, real, whole, tables.prior_sums[row], seen, roster.random, game)
            elif roster.alive[game, model] and not _resample(tables, cloud, seen, roster.random, game, model):
                _weigh_unseen(tables, seen, whole[CELL, 0], cloud.sums)
                _scatter(tables, real, whole, cloud.sums, seen, roster.random, game)


@part
def _is_seen(seen: np.ndarray, cell: int) -> np.uint64:
    return (seen[np.uint32(cell) >> _SIX] >> np.uint64(np.uint32(cell) & _SIXTY_THREE)) & _ONE


@part
def _draw(table: AliasTable, row: np.uint64, half_word: np.uint64) -> np.uint32:
    scaled = half_word * np.uint64(table.threshold.shape[1])
    option = scaled >> _HALF_WORD
    return table.outcome[row, option, np.uint64((scaled & _LOW_HALF) >= table.threshold[row, option])]


@part
def _key(x: np.float32, y: np.float32, keys_per_x: np.int32) -> np.uint32:
    return np.uint32(np.int32(x) * keys_per_x + np.int32(y))


@part
def _mark(cloud: Cloud) -> int:
    """Pack the flags into bits, and count them. Visiting set bits beats a branch for each particle."""
    octets, count = cloud.flags.view(np.uint64), 0
    for word in range(len(cloud.marked)):
        bits = np.uint64(0)
        for octet in range(8):
            bits |= (octets[np.uint64(8 * word + octet)] * _GATHER_BYTES >> np.uint64(56)) << np.uint64(
                8 * octet
            )
        cloud.marked[word] = bits
        count += count_bits(bits)
    return count


@part
def _move(tables: Tables, cloud: Cloud, random: np.ndarray, game: int, model: int) -> None:
    """Predict (lines 2 to 7): a particle in its target's square draws a new target, and all move."""
    real, whole = cloud.real[game, model], cloud.whole[game, model]
    x, y, dx, dy = real[X], real[Y], real[DX], real[DY]
    target, target_key = whole[TARGET], whole[TARGET_KEY]
    key, slot, keys_per_x = cloud.key[model], cloud.slot[model], np.int32(tables.keys_per_x)
    for particle in range(len(x)):
        cloud.flags[particle] = _key(x[particle], y[particle], keys_per_x) == target_key[particle]
    _mark(cloud)
    first_move = np.uint64(model % tables.models * len(tables.state_square))
    first_stay = np.uint64(model % tables.models * len(tables.square_key))
    for word in range(len(cloud.marked)):
        arrived = cloud.marked[word]
        while arrived:
            mover, bits = np.uint64(64 * word + lowest_bit(arrived)), random_bits(random, game)
            arrived &= arrived - _ONE
            state = _draw(tables.moves, first_move + np.uint64(target[mover]), bits & _LOW_HALF)
            square = tables.state_square[state]
            steps = _draw(tables.stays, first_stay + np.uint64(square), bits >> _HALF_WORD)
            pace = np.float32(1) / np.float32(steps)
            target[mover], target_key[mover] = state, tables.square_key[square]
            dx[mover] = (tables.centre[square, 0] - x[mover]) * pace
            dy[mover] = (tables.centre[square, 1] - y[mover]) * pace
    for particle in range(len(x)):
        x[particle] += dx[particle]
        y[particle] += dy[particle]
    _, rows, slots = tables.floors.shape
    columns, floor = np.float32(tables.columns_per_square), tables.floor_cycle[below(random, game, slots) :]
    for particle in range(len(x)):
        key[particle] = _key(x[particle], y[particle], keys_per_x)
        column = _key(x[particle] * columns, y[particle] * columns, np.int32(rows))
        slot[particle] = column * np.uint32(slots) + floor[particle]


@part
def _share(tables: Tables, key: np.ndarray, cell: int) -> float:
    """Return the share of a model's particles that are in a cell's square."""
    if cell < 0:
        return 0.0
    wanted, count = tables.square_key[tables.cell_square[cell]], 0
    for particle in range(len(key)):
        count += key[particle] == wanted
    return count / len(key)


@part
def _resample(
    tables: Tables, cloud: Cloud, seen: np.ndarray, random: np.ndarray, game: int, model: int
) -> bool:
    """Weigh and resample (lines 8 to 15). Return False if no particle is left.

    A particle stands on a random floor of its column, so it is unseen with the probability of
    equation 5.3. The unseen stay, and the rest become copies of them: the same expectation as multinomial
    resampling, with less variance and less copying.
    """
    real, whole, slot = cloud.real[game, model], cloud.whole[game, model], cloud.slot[model]
    cell, floors, flags = whole[CELL], tables.floors.flat, cloud.flags
    for particle in range(len(cell)):
        here = floors[slot[particle]]
        cell[particle], flags[particle] = here, _is_seen(seen, here)
    survivors = len(cell) - _mark(cloud)
    if not survivors:
        return False
    few = survivors < len(cell) // 2  # while most survive, trying at random finds one sooner than a list
    if few:
        listed = 0
        for particle in range(len(cell)):
            if not flags[particle]:
                cloud.kept[listed] = particle
                listed += 1
    for word in range(len(cloud.marked)):
        dropped = cloud.marked[word]
        while dropped:
            copy = source = np.uint64(64 * word + lowest_bit(dropped))
            dropped &= dropped - _ONE
            while flags[source]:
                drawn = np.uint64(below(random, game, survivors if few else len(cell)))
                source = np.uint64(cloud.kept[drawn]) if few else drawn
            for row in range(DY + 1):
                real[row, copy] = real[row, source]
            for row in range(CELL + 1):
                whole[row, copy] = whole[row, source]
    return True


@part
def _put(tables: Tables, real: np.ndarray, whole: np.ndarray, particle: int, cell: int) -> None:
    """Place a particle in a cell, as if it had just arrived there."""
    square = tables.cell_square[cell]
    real[X, particle], real[Y, particle] = tables.cell_place[cell, 0], tables.cell_place[cell, 1]
    whole[TARGET, particle], whole[TARGET_KEY, particle] = square, tables.square_key[square]
    whole[CELL, particle] = cell


@part
def _scatter(
    tables: Tables,
    real: np.ndarray,
    whole: np.ndarray,
    sums: np.ndarray,
    seen: np.ndarray,
    random: np.ndarray,
    game: int,
) -> None:
    """Draw every particle from cumulative weights on the cells, avoiding those in sight."""
    for particle in range(real.shape[1]):
        cell = 0
        for _ in range(RESTART_TRIES):
            wanted, cell, end = uniform(random, game) * sums[-1], 0, len(sums) - 1
            while cell < end:
                middle = (cell + end) // 2
                cell, end = (cell, middle) if sums[middle] > wanted else (middle + 1, end)
            if not _is_seen(seen, cell):
                break
        _put(tables, real, whole, particle, cell)


@part
def _weigh_unseen(tables: Tables, seen: np.ndarray, lost_at: int, sums: np.ndarray) -> None:
    """Fill `sums`, (cells,), with cumulative weights for a lost opponent: unseen, and not far away."""
    total = 0.0
    for cell in range(len(sums)):
        nearness = tables.grid / (tables.grid + tables.distance[lost_at, cell])
        total += nearness**6 * (1e-12 if _is_seen(seen, cell) else 1.0)
        sums[cell] = total


@kernel
def count_particles(whole: np.ndarray, alive: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Overwrite `out`, (games, 1 or models, n), with the shares of living particles by `bins[cell]`."""
    for game in range(len(whole)):
        for row in out[game]:
            for index in range(len(row)):
                row[index] = 0
        for model in range(whole.shape[1]):
            if alive[game, model]:
                row = out[game, model % out.shape[1]]
                for cell in whole[game, model, CELL]:
                    row[bins[cell]] += np.float32(1)
        for row in out[game]:
            for index in range(len(row)):
                row[index] /= np.float32(whole.shape[3])
