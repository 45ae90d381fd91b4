"""A block of the observation is one declaration, and a game is one registration."""

import json

import gymnasium
import numpy as np
import pytest

from fogstrike import envs
from fogstrike._base.compiled import kernel
from fogstrike.cli import main
from fogstrike.envs.adapters.factories import register_games
from fogstrike.games.catalogue import GAMES
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.games.engine.blocks import Layout

LAYOUT = Layout()


@LAYOUT.block("pair", "game", "mate")
def _pair(row, at, view, game, mate, me, gear, tables):
    row[at], row[at + 1] = game, mate


GAP = LAYOUT.add("gap", "left_alone")


@LAYOUT.block("last", "me")
def _last(row, at, view, game, mate, me, gear, tables):
    row[at] = me


_fill = LAYOUT.kernel()


@kernel
def _observe(row):
    _fill(row, 0, 2, 3, 5, 0, 0)


def test_a_declaration_gives_the_names_the_slice_and_the_kernel():
    row = np.full(len(LAYOUT.names), -1.0)
    _observe(row)
    assert dict(zip(LAYOUT.names, row, strict=True)) == {
        "pair.game": 2,
        "pair.mate": 3,
        "gap.left_alone": -1,
        "last.me": 5,
    }
    assert LAYOUT.slices == {"pair": slice(0, 2), "gap": slice(2, 3), "last": slice(3, 4)} and GAP == 2


def test_a_later_layout_extends_a_copy_and_only_at_its_end():
    longer = Layout(after=LAYOUT)
    assert longer.add("last", "more") == longer.column("last.more") == 4
    assert (longer.slices["last"], LAYOUT.slices["last"]) == (slice(3, 5), slice(3, 4))
    with pytest.raises(ValueError, match="pair is closed"):
        longer.add("pair", "third")


class Brawl(Deathmatch):
    name = "brawl"
    default_bot = "random"
    default_map = "tiny"


@pytest.mark.filterwarnings("ignore:.*Overriding")
def test_a_game_in_the_catalogue_is_everywhere(monkeypatch, capsys):
    monkeypatch.setitem(GAMES, "brawl", Brawl)
    register_games()
    assert envs.brawl_v0.parallel_env().metadata["name"] == "brawl_v0"
    single = gymnasium.make("fogstrike.envs:Brawl-v0")
    assert single.reset(seed=0)[0] in single.observation_space
    assert envs.simulate(game="brawl", count=1)[0].game == "brawl"
    assert main(["simulate", "--game", "brawl", "--count", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["kills_per_round"] >= 0
