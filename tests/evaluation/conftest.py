import numpy as np
import pytest

from fogstrike.maps import load_map
from fogstrike.rounds import Event, Player, Round, Rounds, Weapon
from fogstrike.rounds.types import EVENT_DTYPE


@pytest.fixture(scope="session")
def yard():
    return load_map("tiny")


@pytest.fixture(scope="session")
def walkers(yard):
    """Makes rounds of made-up play: two a side stroll between goals and pause, and one is shot at the end."""

    def track(rng, side, frames, goals, pause):
        cell = yard.locate(rng.permutation(yard.spawns[yard.spawn_side == side, :3])[0])
        cells = []
        while len(cells) < frames:
            goal = rng.choice(goals)
            while cell != goal:
                cells.append(cell)
                exits = yard.moves[yard.moves[:, 0] == cell, 1]
                cell = exits[yard.distance[goal, exits].argmin()]
            cells += [cell] * rng.integers(1, pause + 1)
        return yard.centers[cells[:frames]] + rng.uniform(-20, 20, (frames, 3)) * [1, 1, 0]

    def make(seed, matches=4, each=5, goals=None, pause=8, human=False):
        rng = np.random.default_rng(seed)
        goals = np.arange(yard.n_cells) if goals is None else goals
        players = [
            Player(f"p{i}", side=i // 2, team=("Red Team", "Blue")[i // 2], human=human) for i in range(4)
        ]
        rounds = []
        for index in range(matches * each):
            frames, winner = rng.integers(50, 64), rng.integers(2)
            position = np.stack([track(rng, player.side, frames, goals, pause) for player in players], axis=1)
            events = np.zeros(4, EVENT_DTYPE)
            events["label"] = -1
            events["kind"] = Event.PLANT, Event.SHOT, Event.DAMAGE, Event.KILL
            events["time"] = rng.uniform(5, 20), *[(frames - 2.4) / 2] * 3
            events["actor"], events["target"], events["weapon"] = 2 * winner, 2 - 2 * winner, Weapon.RIFLE
            alive = np.ones((frames, 4), bool)
            alive[-2:, 2 - 2 * winner] = False
            rounds.append(
                Round(
                    match=f"walk-{seed}-{index // each}",
                    number=index % each + 1,
                    players=players,
                    time=np.arange(frames) / 2,
                    position=position,
                    yaw=rng.normal(0, 10, (frames, 4)).cumsum(axis=0),
                    alive=alive,
                    events=events,
                    winner=winner,
                )
            )
        return Rounds(rounds)

    return make
