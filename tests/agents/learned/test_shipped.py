from dataclasses import replace

import numpy as np
import pytest

from fogstrike._base.archives import load_arrays
from fogstrike.agents import adapt_bot, load_bot
from fogstrike.agents.learned.network import Weights
from fogstrike.agents.learned.shipped import FOLDER, KIND, MAPS, SHIPPED, VERSION
from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.maps import build_map
from fogstrike.rounds import InputError
from fogstrike.training.settings import PRESETS, Settings


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("dataset", MAPS)
def test_a_file_is_small_holds_only_weights_and_came_of_the_preset(name, dataset):
    path = FOLDER / f"{name}-{dataset}.npz"
    header, arrays = load_arrays(path, KIND, VERSION)
    assert path.stat().st_size < 1_000_000
    assert set(arrays) == {*Weights._fields, "sites", "tempos", "square"}
    training = header["training"]
    assert Settings(**training["settings"]) == replace(PRESETS[name], refits=0)
    assert training["init"] is None
    assert training["updates_done"] == PRESETS[name].updates and dataset in training["data"]["map"]


@pytest.mark.parametrize("name", SHIPPED)
def test_another_map_is_refused_with_the_command_that_adapts_the_bot(name):
    with pytest.raises(InputError, match=f"fogstrike train --init {name} --preset {name} --map"):
        load_bot(name, "tiny")
    assert len(simulate("tiny", adapt_bot(name, "tiny"), count=1)) == 1


def test_a_users_own_file_of_that_name_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    adapt_bot("humanlike", "tiny").save("strong")
    assert load_bot("strong", "tiny").name == "humanlike"


@pytest.mark.slow
def test_they_win_on_a_build_that_they_were_not_trained_on(data_dir, dust2_train, tmp_path):
    game_map = build_map(nav=data_dir / "dust2" / "de_dust2.nav.json", rounds=dust2_train[:60], cell_size=80)
    game_map.save(tmp_path / "other.map")
    strong = load_bot("strong", game_map)
    assert strong.belief.name == "tactical" and len(strong.belief.trained_on) == len(dust2_train)

    def wins(bot):
        won = [one.winner == 0 for one in simulate(game_map, bot, "scripted", 150)]
        return np.mean(won + [one.winner == 1 for one in simulate(game_map, "scripted", bot, 150)])

    # A share of these 300 rounds has a standard error of 3 points, and another build costs a few more.
    assert wins(strong) > 0.70 and wins("humanlike") > 0.33
    assert main(["simulate", "--map", tmp_path / "other.map", "--t", "humanlike", "--count", 2]) == 0
