import numpy as np
import pytest

from fogstrike.maps import load_map


@pytest.fixture(scope="session")
def tiny():
    return load_map("tiny")


@pytest.fixture(scope="session")
def spawned():
    def spawned(game_map, side, count=5):
        return np.resize(game_map.spawns[game_map.spawn_side == side], (count, 4)).astype(float)

    return spawned
