"""The difficulty dial."""

import numpy as np
import pytest

from fogstrike.agents import Bot, LearnedBot, load_bot
from fogstrike.envs import defuse_v0, simulate
from fogstrike.rounds import InputError


@pytest.mark.slow
def test_wins_rise_with_skill():
    shares = []
    for bot in ("scripted(skill=0.2)", "scripted(skill=0.6)", "scripted"):
        played = [simulate("default", *[bot, "scripted"][::order], 400) for order in (1, -1)]
        shares.append(np.mean([one.winner == side for side, rounds in enumerate(played) for one in rounds]))
    assert np.diff(shares).min() > 0.1


def test_full_skill_changes_nothing():
    first, second = (simulate("tiny", bot, count=4) for bot in ("scripted", "scripted(skill=1)"))
    assert [one.fingerprint for one in first] == [one.fingerprint for one in second]


def test_a_poor_player_senses_less_and_never_more():
    seats = []

    class Spy(Bot):
        def start(self, seat):
            seats.append(seat)
            policy = load_bot("rusher").start(seat)
            return lambda rows: seats.append(rows) or policy(rows)

    env = defuse_v0.batch_env(8, "default", bots={"t": load_bot(Spy(), skill=0.2), "ct": "scripted"})
    env.reset(seed=0)
    counts, sound = np.zeros((2, 2)), env.observation_slices["sound"]
    for _ in range(200):
        full, own = env.view("t"), seats[0].view.copy()
        env.step(np.zeros((8, 10, 7), int))
        assert not (own.seen & ~full.seen).any()
        assert ((own.sounds == full.sounds) | (own.sounds == 0)).all()
        assert np.array_equal(own.sighting_position, full.sighting_position)
        assert not seats[-1][own.sounds == 0][..., sound].any()
        counts += [[view.sounds.sum(), (view.last_sighting[:, 3] >= 0).sum()] for view in (own, full)]
    heard, remembered = counts[0] / counts[1]
    assert 0.25 < heard < 0.5 and 0.1 < remembered < 0.95


def test_every_way_to_name_a_bot_takes_a_skill(tmp_path):
    bot = LearnedBot("tiny", 8)
    bot.save(tmp_path / "bot")
    for name in ("hunter(belief=hsmm, skill=0.4)", "veteran(skill=0.4)", f"{tmp_path / 'bot'}(skill=0.4)"):
        assert load_bot(name, "tiny").skill == 0.4
    assert load_bot(bot, "tiny", skill=0.4).skill == 0.4 and bot.skill == 1


@pytest.mark.parametrize("skill", ["1.5", "-0.1", "easy", "true"])
def test_a_skill_out_of_range_is_refused(skill):
    with pytest.raises(InputError, match="from 0 to 1"):
        load_bot(f"scripted(skill={skill})")
