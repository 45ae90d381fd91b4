"""Made-up rounds of aimless walkers, to exercise a predictor on any map without a game."""

from __future__ import annotations

import numpy as np

from ..maps import GameMap
from ..rounds import Player, Round, Rounds

ROUNDS_PER_MATCH = 4
DEATH_PROBABILITY = 0.015  # per step
RESPAWN_STEPS = 4


def wandering_rounds(
    game_map: GameMap,
    count: int,
    seed: int = 0,
    steps: int = 40,
    sizes: tuple[int, ...] = (5, 5),
    respawn: bool = False,
) -> Rounds:
    """Make rounds in which teams of `sizes` walk from their spawns to random cells, and die at random."""
    rng = np.random.default_rng(seed)
    sides = ("t", "ct") if len(sizes) == 2 else tuple(f"side {side}" for side in range(len(sizes)))
    players = tuple(
        Player(f"{name} {slot}", side=side, team=f"{name} walkers")
        for side, (name, size) in enumerate(zip(sides, sizes, strict=True))
        for slot in range(size)
    )
    rounds = []
    for number in range(count):
        tracks = [_walk(game_map, player.side, steps, respawn, rng) for player in players]
        cells, alive = (np.stack(part, axis=1) for part in zip(*tracks, strict=True))
        position = game_map.centers[cells]
        heading = np.diff(position, axis=0, append=position[-1:])
        rounds.append(
            Round(
                match=f"wandering {seed}-{number // ROUNDS_PER_MATCH}",
                number=number % ROUNDS_PER_MATCH + 1,
                map_name=game_map.name,
                game="other",
                sides=sides,
                players=players,
                time=np.arange(steps) * 0.5,
                position=position,
                yaw=np.degrees(np.arctan2(heading[..., 1], heading[..., 0])),
                alive=alive,
            )
        )
    return Rounds(rounds)


def _walk(
    game_map: GameMap, side: int, steps: int, respawn: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    spawns = game_map.locate(game_map.spawns[game_map.spawn_side == side, :3])
    starts = spawns if len(spawns) else np.arange(game_map.n_cells)
    cells, alive = np.zeros(steps, np.int64), np.zeros(steps, bool)
    cell = goal = rng.choice(starts)
    back_at = 0
    for step in range(steps):
        if step and step == back_at:
            cell = rng.choice(starts)
        cells[step], alive[step] = cell, step >= back_at
        if alive[step] and rng.random() < DEATH_PROBABILITY:
            back_at = step + RESPAWN_STEPS if respawn else steps
        elif alive[step]:
            for _ in range(rng.integers(3)):
                goal = rng.integers(game_map.n_cells) if cell == goal else goal
                onward = game_map.exits[cell][game_map.exits[cell] >= 0]
                cell = onward[game_map.travel[goal, onward].argmin()] if len(onward) else cell
    return cells, alive
