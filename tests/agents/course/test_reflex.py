import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.agents import load_bot
from fogstrike.envs import course_v0
from fogstrike.envs.batch import play_rounds
from fogstrike.games import CourseRules, level_map
from fogstrike.games.course.game import ROUTES, Course


def runs(bot, level, count=1):
    return play_rounds(Course, level_map(level), CourseRules(round_seconds=30), bot, range(count), 0)


@pytest.mark.parametrize("bot", ["reflex", "reflex-random"])
def test_they_finish_a_plain_room(bot):
    assert runs(bot, 2)[0].reason == "goal"


def test_only_the_random_one_varies():
    assert len({one.fingerprint for one in runs("reflex", 15, 5)}) == 1
    assert len({one.fingerprint for one in runs("reflex-random", 15, 5)}) > 1
    assert runs("reflex-random(chance=0)", 15)[0].fingerprint == runs("reflex", 15)[0].fingerprint


def test_reflex_has_no_memory_and_reads_no_route():
    env = course_v0.batch_env(1, level=33, bots="reflex")
    history = [env.reset(seed=0)[0], *(env.step(np.zeros((1, 1, 7), int))[0] for _ in range(40))]
    policy = env.shards[0].running[0].policy
    forwards = [policy(observation).tolist() for observation in history]
    for observation in history:
        observation[..., ROUTES:] = 0
    assert [policy(observation).tolist() for observation in history[::-1]] == forwards[::-1]


def test_a_bad_chance_is_refused():
    with pytest.raises(InputError, match="chance"):
        load_bot("reflex-random(chance=2)", "tiny", "course")
