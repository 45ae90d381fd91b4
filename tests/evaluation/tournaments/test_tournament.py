import json

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.cli import main
from fogstrike.envs import simulate
from fogstrike.evaluation import tournament
from fogstrike.evaluation.skill import kronis_totals, ratings
from fogstrike.rounds import Event, Player, Round
from fogstrike.rounds.types import EVENT_DTYPE

RECURRENT_BOT = """
import numpy as np

def spinner(seat):
    steps = np.zeros(len(seat.seeds), int)

    def policy(observations):
        steps[:] = np.where(seat.view.fresh, 0, steps + 1)
        actions = np.zeros((*seat.view.alive.shape, 7), int)
        actions[..., 2] = steps[:, None] % 8
        return actions

    return policy
"""


def test_ratings_recover_the_strengths_behind_the_wins():
    true, advantage = np.array([800, 1000, 1200]), 50
    t, ct = np.nonzero(~np.eye(3, dtype=bool))
    wins = 10_000 / (1 + 10 ** ((true[ct] - true[t] - advantage) / 400))
    found = ratings(t, ct, wins, 10_000)
    assert found[0] == pytest.approx(true, abs=0.1) and found[1] == pytest.approx(advantage, abs=0.1)
    unbeaten = ratings(np.array([0, 1]), np.array([1, 0]), np.array([500, 0]), 500)[0]
    assert 1400 < unbeaten[0] < 2500


def test_kronis_measures_allow_respawns():
    alive = np.ones((11, 3), bool)
    alive[3:6, 0] = alive[8:, 0] = False
    events = np.zeros(3, EVENT_DTYPE)
    events["kind"], events["time"], events["actor"], events["target"] = (
        Event.KILL,
        [2.5, 7.5, 10],
        [2, 1, 1],
        [0, 0, 2],
    )
    players = [Player("a"), Player("b"), Player("c", side=1)]
    one = Round(
        players=players, time=np.arange(11), position=np.zeros((11, 3, 3)), alive=alive, events=events
    )
    assert kronis_totals(one, one.side == 0).tolist() == [[5 + 10, 2], [2.5, 1], [1, 2]]


def test_figures_are_those_of_the_rounds_and_a_twin_draws_even():
    bots = tournament("tiny", ["rusher", "random", "rusher"], 10, seed=3).to_dict()["bots"]
    assert list(bots)[-1] == "random" and bots["rusher"]["against"]["rusher (2)"]["win_rate"] == 0.5
    rounds = simulate("tiny", "rusher", "random", 10, 3)
    assert bots["rusher"]["against"]["random"]["as_t"] == np.mean([one.winner == 0 for one in rounds])
    for key in ("rating", "kills", "time_alive"):
        low, high = bots["rusher"][f"{key}_interval"]
        assert low <= bots["rusher"][key] <= high and bots["rusher"][key] == pytest.approx(
            bots["rusher (2)"][key]
        )


def test_the_command_takes_a_users_recurrent_bot(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(RECURRENT_BOT)
    mine, page = f"{tmp_path / 'mine.py'}:spinner", tmp_path / "page.html"
    assert (
        main(["tournament", mine, "rusher", "--map", "tiny", "--count", "10", "-o", str(page), "--json"]) == 0
    )
    bots = json.loads(capsys.readouterr().out)["bots"]
    assert all((one["rating_interval"] is None) == (one["win_rate"] in (0, 1)) for one in bots.values())
    assert list(bots) == ["rusher", mine] and bots[mine]["kills"] == 0 and "Kronis" in page.read_text()


@pytest.mark.parametrize(
    ("bots", "count", "cause"),
    [(["random"], 10, "2 bots"), (["random"] * 2, 3, "10 rounds"), (["random", "nobody"], 10, "nobody")],
)
def test_bad_tournaments_are_refused(bots, count, cause):
    with pytest.raises(InputError, match=cause):
        tournament("tiny", bots, count)
