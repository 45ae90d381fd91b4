"""A block of the observation is one declaration, and a game is one registration."""

import json

import gymnasium
import numba
import numpy as np
import pytest

from fogstrike import envs
from fogstrike._base.compiled import kernel
from fogstrike.cli import main
from fogstrike.envs.adapters.factories import register_games
from fogstrike.games.catalogue import GAMES
from fogstrike.games.deathmatch.game import Deathmatch
from fogstrike.games.engine.blocks import Layout

LAYOUT = Layout(context=("game", "mate", "me"))


@LAYOUT.block("pair", "game", "mate")
def _pair(row, at, game, mate):
    row[at], row[at + 1] = game, mate


GAP = LAYOUT.add("gap", "left_alone")


@LAYOUT.values("last", "me")
def _last(me):
    return me


_fill = LAYOUT.kernel()


@kernel
def _observe(row):
    _fill(row, 2, 3, 5)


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


def test_rows_are_named_by_their_kernels_parameters_and_values_must_be_as_many_as_their_names():
    rows, values = Layout(context=("scale",)), Layout()

    @rows.rows
    def _ramps(rising, falling, scale):
        for column in range(3):
            rising[column], falling[column] = scale * column, -scale * column

    values.values("", "one two three")(lambda: (1.0, 2))
    fill_rows, fill_values, out = rows.kernel(), values.kernel(), np.zeros((2, 3))
    kernel(lambda out: fill_rows(out, 2.0))(out)
    assert dict(zip(rows.names, out.tolist(), strict=True)) == {"rising": [0, 2, 4], "falling": [0, -2, -4]}
    with pytest.raises(numba.TypingError, match="wrong tuple length"):
        kernel(lambda out: fill_values(out))(np.zeros(3))
    with pytest.raises(ValueError, match="takes view; choose from scale"):
        rows.values("", "four")(lambda view: 4)
    with pytest.raises(ValueError, match="would never run"):
        rows.values("", "five")(lambda scale: 5)
    with pytest.raises(ValueError, match="rising is declared twice"):
        rows.add("", "rising")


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
