import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike.agents import load_bot
from fogstrike.agents.veteran.guides import FRAME
from fogstrike.envs import Logs, defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.rounds import InputError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "policy-v1.bot"


@pytest.fixture
def bot():
    return load_bot(FIXTURE, "tiny")


def test_the_stored_fixture_opens_whole_and_wins(bot):
    assert bot.belief.name == "hsmm" and bot.training["settings"]["follow"] > 0
    assert bot.frames.dtype == FRAME and len(bot.frames) > 100 and bot.weights
    assert np.mean([one.winner == 0 for one in simulate("tiny", bot, "random", 30)]) > 0.8
    assert np.mean([one.winner == 1 for one in simulate("tiny", "random", bot, 30)]) > 0.8


def test_neither_storing_nor_batch_size_changes_its_play(bot, tmp_path):
    bot.save(tmp_path / "bot")
    few, many = simulate("tiny", bot, bot, 2, seed=3), simulate("tiny", tmp_path / "bot", FIXTURE, 9, seed=3)
    assert [one.fingerprint for one in few] == [one.fingerprint for one in many[:2]]


@pytest.mark.slow
def test_it_plays_without_torch():
    code = (
        "import sys; from fogstrike.envs import simulate; "
        f"simulate('tiny', {str(FIXTURE)!r}, count=1); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_what_players_work_out_from_observations_is_true(bot):
    env = defuse_v0.batch_env(4, "tiny", bots={"t": bot, "ct": "scripted"})
    env.reset(seed=0)
    for _ in range(60):
        view = env.view("t")
        env.step(np.zeros((4, 10, 7), int))
        bodies = env.shards[0].running[0].policy.squad.bodies
        np.testing.assert_array_equal(bodies["alive"], view.alive)
        alive = bodies[view.alive]
        np.testing.assert_allclose(alive["x"], view.position[view.alive][:, 0], atol=0.01)
        np.testing.assert_allclose((alive["yaw"] - view.yaw[view.alive] + 1) % 360, 1, atol=0.01)
        assert np.mean(alive["cell"] == view.cell[view.alive]) > 0.8  # but for those on a border
        games = view.alive.nonzero()[0]
        middle = (view.position[..., 1] * view.alive).sum(axis=1)[games] / view.alive.sum(axis=1)[games]
        np.testing.assert_allclose(alive["team_y"], middle, atol=0.5)


@pytest.mark.parametrize("size", [1, 3])
def test_it_plays_smaller_teams(bot, size):
    rounds = simulate("tiny", bot, "random", 20, rules=Rules(t_players=size, ct_players=size))
    assert np.mean([one.winner == 0 for one in rounds]) > 0.7


def test_observations_in_actions_out(bot):
    env, player, wins = (
        defuse_v0.parallel_env(map="tiny", belief=bot.belief, bots={"ct": "random"}),
        bot.player("tiny"),
        0,
    )
    for seed in range(10):
        observations, _ = env.reset(seed=seed)
        while env.agents:
            actions = player(observations)
            assert all(env.action_space(agent).contains(actions[agent]) for agent in observations)
            observations, rewards, *_ = env.step(actions)
        wins += rewards["t_0"] > 0
    assert wins >= 8
    rows = defuse_v0.batch_env(2, "tiny").reset(seed=0)[0]
    for given in (rows[0, 0], rows[0, 5:], rows[:, :5]):
        assert bot.player("tiny")(given).shape == (*given.shape[:-1], 7)
    for wrong in (rows, rows[0, 0, :-1], np.full_like(rows[0, 0], np.nan)):
        with pytest.raises(InputError, match="Observations"):
            player(wrong)


def test_another_map_or_step_is_refused(bot):
    with pytest.raises(InputError, match="made on the map 'tiny'"):
        bot.player(load_map("default"))
    with pytest.raises(InputError, match="steps of 0.5 s"):
        bot.player("tiny", rules=Rules(step=0.25))(
            np.zeros(len(defuse_v0.batch_env(1, "tiny").feature_names))
        )


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("first", lambda array: array[1:]),
        ("last", lambda array: array * np.nan),
        ("guides.cell", lambda array: array + 10_000),
        ("guides.left", lambda array: array + 1),
        ("guides.x", lambda array: array[1:]),
    ],
)
def test_a_damaged_bot_is_refused(tmp_path, name, spoil):
    header, arrays = load_arrays(FIXTURE, "bot", 1)
    save_arrays(tmp_path / "bot", "bot", 1, header, arrays | {name: spoil(arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        load_bot(tmp_path / "bot", "tiny")


def test_a_player_knows_when_a_round_begins_from_a_log(bot):
    logs = Logs(simulate("tiny", count=12), start=lambda one: one.duration * one.number / 14)
    env = defuse_v0.batch_env(8, "tiny", bot.belief, bots={"ct": "scripted"}, logs=logs)
    player, (rows, _), starts = bot.player("tiny"), env.reset(seed=0), 0
    actions = np.zeros((8, 10, 7), int)
    for step in range(200):
        actions[:, :5] = player(rows[:, :5])
        np.testing.assert_array_equal(player.policy.fresh, env.view("t").fresh)
        starts += step and player.policy.fresh.sum()
        rows = env.step(actions)[0]
    assert starts > 10


OWN_BELIEF = """
import pathlib
import numpy as np

pathlib.Path("imported").touch()

class Even:
    def reset(self, game_map, side, opponents, rng):
        self.cells = game_map.n_cells

    def update(self, view):
        pass

    def density(self):
        return np.ones(self.cells)
"""


@pytest.mark.parametrize("stored", ["{}.py:Even", " {}.py:Even()", "{}:Even"])
def test_a_stored_bot_imports_nothing_until_its_belief_is_handed_back(bot, tmp_path, monkeypatch, stored):
    monkeypatch.chdir(tmp_path)
    name = f"own_{len(stored)}"
    Path(f"{name}.py").write_text(OWN_BELIEF)
    Path("runs").mkdir()
    bot.belief = stored.format(name)
    bot.save("runs/bot")
    for given in ("runs/bot", Path("runs/bot")):
        with pytest.raises(InputError, match=r"stored files run none.*runs/bot\(belief="):
            simulate("tiny", given, count=1)
    assert not Path("imported").exists()
    assert len(simulate("tiny", f"runs/bot(belief='{name}.py:Even')", count=1)) == 1
    assert Path("imported").exists()


def test_a_bot_is_stored_with_an_object_of_the_users_as_its_belief(bot, tmp_path):
    class Mine:
        pass

    bot.belief = mine = Mine()
    bot.save(tmp_path / "bot")
    with pytest.raises(InputError, match="Mine, which is code"):
        load_bot(tmp_path / "bot", "tiny")
    assert load_bot(tmp_path / "bot", "tiny", belief=mine).belief is mine
    with pytest.raises(InputError, match="reads no belief"):
        load_bot("scripted", "tiny", belief=mine)
